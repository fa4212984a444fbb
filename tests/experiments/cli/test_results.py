"""What `pegs evaluate` prints."""

from pegs_experiments import evaluate


def test_the_answer_comes_first(pegs):
    lines = pegs("evaluate", "pretrained", "5-5", "--starts", 1000).out.splitlines()
    (result,) = evaluate("pretrained", "5-5", starts=1000)
    solved, optimal = result.scrambled.solved_rate, result.scrambled.optimal_rate
    assert lines[0] == f"From 1,000 shuffled boards: {solved:.2%} solved, {optimal:.2%} optimal."
    assert lines[1] == "Optimal from the standard start on 1 of 1 puzzle."
    assert len(lines) < 15


def test_the_answer_counts_episodes_and_not_puzzles(pegs):
    arguments = ["evaluate", "pretrained", "1-1", "4-4", "--starts", "all"]
    results = pegs(*arguments, "--json").json["results"]
    optimal = sum(result["optimal_rate"] * result["starts"] for result in results)
    answer = pegs(*arguments).out.splitlines()[0]
    assert answer.startswith("From 636 shuffled boards of 2 puzzles: ")
    assert answer.endswith(f"{optimal / 636:.2%} optimal.")


def test_a_best_known_length_is_not_called_optimal(pegs):
    answer = pegs("evaluate", "exact", "20-20", "--starts", 3).out.splitlines()[0]
    assert answer == "From 3 shuffled boards: 100% solved, 100% in the best known length."


def test_listed_boards_are_not_called_shuffled(pegs, tmp_path):
    (tmp_path / "boards.txt").write_text("WB_WB\n")
    shown = pegs("evaluate", "exact", "2-2", "--starts", "boards.txt").out
    assert shown.startswith("From 1 given board: 100% solved, 100% optimal.")
    assert "shuffled" not in shown


def test_the_rates_by_distance_are_shown_on_request(pegs):
    shown = pegs("evaluate", "exact", "1-1", "2-2", "--starts", "all", "--by-distance").out
    assert shown.count("by distance from the goal") == 2
    assert pegs("evaluate", "exact", "1-1", "--by-distance").refused("needs --starts")
