"""What `pegs evaluate` prints."""

from pegs_experiments import evaluate

BALLS_RULES = ("--forward-only", "--opposite-only")


def test_the_answer_comes_first(pegs):
    lines = pegs("evaluate", "pretrained", "5-5", "--starts", 1000).out.splitlines()
    (result,) = evaluate("pretrained", "5-5", starts=1000)
    solved, optimal = result.scrambled.solved_rate, result.scrambled.optimal_rate
    assert (
        lines[0]
        == f"From 1,000 shuffled boards of 5-5: {solved:.2%} solved, {optimal:.2%} optimal."
    )
    assert lines[1] == "Optimal from the standard start on 1 of 1 puzzle."
    assert len(lines) < 15


def test_the_answer_is_for_the_worst_puzzle(pegs):
    arguments = ["evaluate", "pretrained", "4-4", "1-1", "--starts", "all"]
    worst = pegs(*arguments, "--json").json["results"][0]
    answer = pegs(*arguments).out.splitlines()[0]
    assert answer.startswith(
        "From all 630 solvable boards of 4-4, with the lowest optimal rate of 2 puzzles: "
    )
    assert answer.endswith(f"{worst['optimal_rate']:.2%} optimal.")


def test_a_proved_and_an_unproved_puzzle_together_keep_the_answer(pegs):
    shown = pegs("evaluate", "pretrained", "3-3", "20-20", "--starts", 5).out
    assert shown.splitlines()[0].endswith("0% in the best known length.")
    assert "--prove" in shown


def test_a_best_known_length_is_not_called_optimal(pegs):
    answer = pegs("evaluate", "exact", "20-20", "--starts", 3).out.splitlines()[0]
    assert answer == "From 3 shuffled boards of 20-20: 100% solved, 100% in the best known length."


def test_listed_boards_are_not_called_shuffled(pegs, tmp_path):
    (tmp_path / "boards.txt").write_text("W_WBB\n_WWBB\n")
    shown = pegs("evaluate", "exact", "2-2", *BALLS_RULES, "--starts", "boards.txt").out
    assert shown.startswith("From 1 given board of 2-2")
    assert "100% optimal. 1 more cannot reach the goal.\n" in shown
    assert "shuffled" not in shown


def test_the_answer_does_not_hide_a_puzzle_that_is_never_solved(pegs):
    answer = pegs("evaluate", "random", "2-2", "40-40", "--ring", "--starts", 3).out.splitlines()[0]
    assert "40-40" in answer
    assert ": 0% solved" in answer


def test_an_unsolvable_puzzle_is_named_beside_the_answer(pegs):
    lines = pegs("evaluate", "exact", "2-2", "--max-jump", 0).out.splitlines()
    assert lines[1].endswith("has no solution.")


def test_the_rates_by_distance_are_shown_on_request(pegs):
    shown = pegs("evaluate", "exact", "1-1", "2-2", "--starts", "all", "--by-distance").out
    assert shown.count("by distance from the goal") == 2
    assert pegs("evaluate", "exact", "1-1", "--by-distance").refused("needs --starts")
