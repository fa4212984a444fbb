"""`pegs train` ends by saying how the agent does from the starts that it trained from."""

import re

import pytest

from jumping_pegs import MDP, Distances, Puzzle
from pegs_experiments import evaluate
from pegs_experiments.formatting import percent


def closing_lines(pegs, arguments):
    outcome = pegs("train", *arguments.split(), "--out", "run")
    assert outcome.status == 0, outcome.err
    return outcome.out.splitlines()


@pytest.mark.slow
@pytest.mark.parametrize("algo", ["", "--algo value"])
def test_shuffled_starts_end_optimal_from_every_board_and_both_checks_are_named(algo, pegs):
    first, second, *_ = closing_lines(pegs, f"3-3 --starts shuffled {algo}")
    assert first.startswith("Optimal from every board: BFS confirms")
    assert first.endswith("all 140 solvable boards of 3-3.")
    assert "no board left to improve" in second
    assert pegs("evaluate", "run", "--starts", "all", "--require-optimal").status == 0

    found = pegs("train", "--resume", "run", "--json").json
    assert found["converged"]
    assert (found["starts"]["optimal"], found["starts"]["is_sample"]) == (140, False)


@pytest.mark.slow
def test_the_trained_starts_of_the_named_puzzle_come_first(pegs):
    first, advice, *_ = closing_lines(pegs, "3-3 --starts shuffled --ent-coef 0.02 --steps 16384")
    (result,) = evaluate("run", "3-3", starts="all")
    rate = result.scrambled.optimal_rate
    assert 0 < rate < 1
    assert first.startswith(f"Optimal from {percent(rate)} of all 140 solvable boards of 3-3")
    assert "--algo value --starts shuffled" in advice


def test_an_optimal_sample_is_not_taken_for_every_board(pegs):
    flags = "--algo q-table --starts shuffled --eval-starts 2 --eval-every 2048 --patience 1"
    lines = closing_lines(pegs, f"4-4 {flags}")
    (result,) = evaluate("run", starts="all")
    assert result.scrambled.optimal_rate < 1
    assert lines[0].startswith(f"Optimal from {percent(result.scrambled.optimal_rate)} of all 630")
    assert lines[2].startswith("Stopped early, having played optimally")
    assert not re.search("Optimal (on|from) every", "\n".join(lines))


def test_a_sample_is_called_one_and_the_advice_is_what_works(pegs):
    first, advice, *_ = closing_lines(pegs, "7-7 --algo q-table --starts shuffled --steps 2048")
    assert "of a sample of 1,000 solvable boards of 7-7" in first
    assert "--algo value --starts shuffled" in advice


def test_listed_starts_and_random_walks_are_named(pegs, tmp_path):
    (tmp_path / "near.txt").write_text("BBB_WWW\nBB_BWWW\nB_BBWWW\n")
    first, *_ = closing_lines(pegs, "3-3 --algo q-table --starts near.txt")
    assert first == "Optimal from all 3 listed starts of 3-3."

    walks = pegs("train", "3-3", "--algo", "q-table", "--scramble", 2, "--steps", 8192).out
    assert walks.startswith("Optimal from a sample of 1,000 random walks of 3-3.")


def test_rates_of_a_large_puzzle_claim_no_optimum(pegs):
    flags = "--algo q-table --starts shuffled --eval-starts 0 --steps 0"
    first, *_ = closing_lines(pegs, f"20-20 {flags}")
    assert first.startswith("Solved 0% of a sample of 20 solvable boards of 20-20, whose fewest")


def test_unsolvable_boards_are_not_counted(pegs):
    solvable = Distances(Puzzle("3-3", forward_only=True)).solvable
    flags = "--forward-only --algo q-table --starts shuffled --steps 0"
    first, *_ = closing_lines(pegs, f"3-3 {flags}")
    assert f"all {solvable} solvable boards" in first


@pytest.mark.slow
def test_with_slips_the_best_possible_is_that_of_the_named_puzzle(pegs):
    lines = closing_lines(pegs, "2-2 --slip 0.2 --steps 8192")
    assert any(line.startswith("From the standard start of 2-2, its best") for line in lines)
    assert "The best possible is 10.26 moves on average." in lines


def test_with_slips_the_best_possible_is_that_of_the_listed_starts(pegs, tmp_path):
    boards = ["BB_BWWW", "B_BBWWW"]
    (tmp_path / "near.txt").write_text("\n".join(boards))
    lines = closing_lines(pegs, "3-3 --algo q-table --starts near.txt --slip 0.2 --steps 8192")
    mdp = MDP("3-3", slip=0.2)
    best = -mdp.solve(masked=True).v[mdp.index(boards)].mean()
    assert lines[1].startswith("From the listed starts of 3-3")
    assert lines[2] == f"The best possible is {best:.2f} moves on average."


@pytest.mark.parametrize("puzzles", ["2-2 1-1 4-4", "2-2 --up-to 4"])
def test_every_puzzle_that_was_asked_for_counts(puzzles, pegs):
    first, *_ = closing_lines(pegs, f"{puzzles} --algo q-table --starts shuffled --steps 16384")
    assert re.match(r"Optimal from \d+\.\d+% of all", first)


def test_listed_starts_that_cannot_be_solved_are_mentioned(pegs, tmp_path):
    (tmp_path / "boards.txt").write_text("WW_BB\n_WWBB\nW_WBB")
    first, *_ = closing_lines(pegs, "2-2 --forward-only --algo q-table --starts boards.txt")
    assert (
        first
        == "Optimal from all 2 listed starts of 2-2 --forward-only (1 more cannot reach the goal)."
    )


def test_value_refuses_a_list_of_starts_and_names_learners_that_take_one(pegs, tmp_path):
    (tmp_path / "boards.txt").write_text("W_WBB")
    assert pegs("train", "2-2", "--algo", "value", "--starts", "boards.txt").refused("q-table")


@pytest.mark.parametrize(("row", "up_to"), [("6-6", 5), ("4-4", 4)])
def test_a_run_that_never_met_the_goal_is_not_told_to_train_for_longer(pegs, row, up_to):
    first = pegs("train", row, "--algo", "dqn", "--max-steps", 9, "--steps", 2048).out
    advice = f"No training episode reached the goal. Train on small rows too: --up-to {up_to}"
    assert first.splitlines()[0].endswith(advice)


@pytest.mark.parametrize(
    "command", ["fore-and-aft --algo dqn", "5-5 --algo q-table", "1-1 --algo dqn"]
)
def test_smaller_rows_are_advised_only_where_they_could_help(pegs, command):
    first = pegs("train", *command.split(), "--max-steps", 2, "--steps", 2048).out.splitlines()[0]
    assert "larger budget" in first
