"""The best known length as the reference, wherever search and formula end."""

import csv
import json
from dataclasses import replace

import pytest

from jumping_pegs import Puzzle, best_known, solve
from jumping_pegs.exact import reference
from jumping_pegs.puzzle.rules import replay
from pegs_agents import Agent
from pegs_agents.baselines import ExactAgent
from pegs_experiments import check, evaluate

BOARD = "WWBWBBWBWWWBBWBWBBBW_WBWWBBWBWBBWWWBBWBWB" + "BW" * 11
"""It has 63 cells, so it is not proved unless that is asked."""
ROW = Puzzle("31-31")
PUZZLE = ROW.starting_from(BOARD)


@pytest.fixture(scope="module")
def moves():
    return solve(PUZZLE, method="crossings").solution


def with_detour(moves, after):
    """The same solution, in which one move is made, undone and made again."""
    source, target = moves[after]
    return [*moves[: after + 1], (target, source), *moves[after:]]


class Scripted:
    """Plays these moves from `BOARD`."""

    def __init__(self, moves):
        self.moves = moves
        self.reset()

    def reset(self):
        self.remaining = iter(self.moves)

    def __call__(self, observation, mask):
        source, target = next(self.remaining, (1, 0))
        return [-2, -1, 1, 2].index(source - target)


class ByLengths(Agent):
    """The exact player's ratings, played side by side like any agent without memory."""

    def scores(self, puzzle, boards, legal):
        return ExactAgent().scores(puzzle, boards, legal)


def test_solve_says_that_it_is_not_proved(pegs, moves):
    answer = pegs("solve", "31-31", "--from", BOARD, "--json").json
    assert (answer["method"], answer["proved"], answer["formula"]) == ("crossings", False, None)
    assert replay(PUZZLE, answer["solution"]).solved
    assert answer["moves"] == len(moves)
    assert "best known, and is not proved" in pegs("solve", "31-31", "--from", BOARD).out
    assert pegs("solve", "2-2", "--json").json["proved"] is True
    assert pegs("solve", "31-31", "--from", BOARD, "--method", "bfs").refused("too large")
    assert pegs("solve", "31-31", "--from", BOARD, "--ring").refused("too large")


def test_the_exact_player_reaches_it_and_nothing_is_called_optimal(pegs, moves):
    arguments = ("evaluate", "exact", "31-31", "--from", BOARD, "--starts", 30)
    (result,) = pegs(*arguments, "--json").json["results"]
    assert (result["moves"], result["best_known"]) == (len(moves), len(moves))
    assert (result["best_known_rate"], result["mean_over_best_known"]) == (1, 0)
    assert result["over_best_known"] == 0
    unproved = ("bfs", "formula", "excess", "optimal_rate", "mean_excess", "optimal_actions")
    assert [result[key] for key in unproved] == [None] * 6
    assert result["mean_lower_bound"] < result["mean_moves"]
    assert "solutions" not in result

    strict = pegs(*arguments, "--require-optimal")
    assert strict.status == 1
    assert "in best known length" in strict.out


def test_proved_rows_and_other_rules_have_no_best_known():
    (small,) = evaluate("exact", "3-3", starts=10)
    (ring,) = evaluate("random", Puzzle("31-31", ring=True), starts=2)
    for result in (small, ring):
        assert (result.best_known, result.scrambled.best_known_rate) == (None, None)


def test_waste_and_failures_count_against_it(moves):
    agent = Scripted(with_detour(moves, 5))
    (result,) = evaluate(agent, ROW, board=BOARD, starts=[BOARD, "_" + "WB" * 31, ROW.goal])
    assert result.over_best_known == 2
    assert result.scrambled.best_known_rate == pytest.approx(1 / 3)
    assert result.scrambled.mean_over_best_known == 1


@pytest.fixture
def weaker_reference(monkeypatch):
    """No episode is known to beat the real reference, so make that two moves too long."""

    def solve_wastefully(*arguments, **options):
        answer = solve(*arguments, **options)
        return replace(answer, moves=answer.moves + 2)

    monkeypatch.setattr(reference, "best_known", lambda *arguments: best_known(*arguments) + 2)
    monkeypatch.setattr(reference, "solve", solve_wastefully)
    reference.reference.cache_clear()
    yield
    reference.reference.cache_clear()


@pytest.mark.parametrize("agent", ["exact", ByLengths()])
def test_a_shorter_episode_reaches_it_and_keeps_its_moves(agent, weaker_reference, pegs, tmp_path):
    results = evaluate(agent, ROW, board=BOARD, starts=2)
    (result,) = results
    assert (result.over_best_known, result.scrambled.mean_over_best_known) == (0, 0)
    assert result.scrambled.best_known_rate == 1
    assert len(result.shorter_than_best_known) == 3
    for episode in result.shorter_than_best_known:
        assert len(episode.solution) == episode.moves == episode.best_known - 2
        assert replay(ROW, episode.solution, episode.board).solved

    results.save("mine.json")
    tables = pegs("report", "mine.json", "--json").json
    assert "beats the best known length in 3 episodes" in tables["warnings"][0]
    assert tables["boards"][0]["shorter_than_best_known"] == 3
    kept = tables["shorter_than_best_known"]
    assert kept == json.loads(json.dumps(result.to_dict()))["shorter_than_best_known"]

    record = json.loads((tmp_path / "mine.json").read_text())
    record["boards"][0]["outcomes"]["greedy"]["scrambled"]["shorter_solutions"]["1"].pop()
    (tmp_path / "mine.json").write_text(json.dumps(record))
    assert "do not give the result" in pegs("report", "mine.json", "--json").out


def test_the_command_shows_a_shorter_episode(weaker_reference, pegs, moves):
    shown = pegs("evaluate", "exact", "31-31", "--from", BOARD).out
    assert f"{len(moves)} moves against {len(moves) + 2}, from {BOARD}" in shown
    assert " ".join(f"{source}->{target}" for source, target in moves) in shown


def test_check_finds_the_first_wasted_move(pegs, moves):
    best = check(ROW, moves, board=BOARD)
    assert (best.best_known, best.over_best_known, best.first_wasted_move) == (len(moves), 0, None)
    assert (best.optimum, best.excess) == (None, None)

    wasteful = with_detour(moves, 100)
    grade = check(ROW, wasteful, board=BOARD)
    assert (grade.over_best_known, grade.first_wasted_move) == (2, 102)
    unfinished = check(ROW, wasteful[:150], board=BOARD)
    assert (unfinished.over_best_known, unfinished.first_wasted_move) == (None, 102)

    shown = pegs("check", "31-31", "--from", BOARD, typed=json.dumps(wasteful)).out
    assert "2 moves longer" in shown
    assert "first to leave the best known solutions" in shown

    lines = [{"puzzle": "31-31", "from": BOARD, "answer": each} for each in (moves, wasteful)]
    (summary,) = pegs("check", "--batch", "-", "--json", typed=json.dumps(lines)).json["summary"]
    assert (summary["optimal"], summary["in_best_known_length"]) == (None, 1)


def test_a_proved_length_is_never_called_best_known(pegs):
    assert solve(ROW, method="crossings").proved
    assert "not proved" not in pegs("solve", "31-31", "--method", "crossings").out
    assert pegs("solve", "31-31", "--wide", "--max-memory", 1).refused("for a search")

    near_goal = "B" * 29 + "WB_WB" + "W" * 29
    shortest = solve(ROW.starting_from(near_goal)).solution
    grade = check(ROW, with_detour(shortest, 0), board=near_goal)
    assert (grade.excess, grade.first_wasted_move, grade.best_known) == (2, 2, None)


def test_no_verdict_is_given_on_optima_that_are_not_known(pegs):
    evaluate("exact", ROW, board=BOARD).save("exact.json")
    answer = pegs("report", "exact.json", "--json").json["summary"][0]["answer"]
    assert "whose optimum is not known" in answer
    assert "optimal" not in answer.lower()


def test_play_and_watch_give_hints(pegs, moves):
    typed = "h\n" + "".join(f"{source} {target}\n" for source, target in moves)
    played = pegs("play", "31-31", "--from", BOARD, typed=typed).out
    hint = played.partition("Hint, by the best known solution: ")[2].splitlines()[0]
    assert "{}->{}".format(*moves[0]) in hint.split()
    assert played.endswith(f"The best known is {len(moves)}.\n")

    watched = pegs("watch", "exact", "31-31", "--from", BOARD, "--delay", 0).out
    played_rows = [line for line in watched.splitlines() if line.endswith("<")]
    assert len(played_rows) == len(moves)
    assert all("yes" in line for line in played_rows)
    assert "optimal" not in watched


@pytest.mark.slow
def test_the_report_charts_it_against_size(pegs, tmp_path):
    sizes = ("3-3", "5-5", "20-20", "25-25")
    pegs("report", "exact", "pretrained", "--on", *sizes, "--out", "r.html", "--csv", "r.csv")
    rows = list(csv.DictReader((tmp_path / "r-boards.csv").read_text().splitlines()))
    exact = [row for row in rows if row["experiment"] == "exact"]
    assert [row["optimal_rate"] for row in exact] == ["1.0", "1.0", "", ""]
    assert [row["best_known_rate"] for row in exact] == ["", "", "1.0", "1.0"]
    page = (tmp_path / "r.html").read_text()
    assert "100% best known" in page
    assert "Measured against the best known length" in page
