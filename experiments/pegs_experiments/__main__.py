from pegs_experiments.cli import main

main()
