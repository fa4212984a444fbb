"""Certificates prove the fewest moves on classic rows that are too long to search."""

import json
import subprocess
import sys

import numpy as np
import pytest

from jumping_pegs import Distances, PegsError, Puzzle, best_known, solve
from jumping_pegs.exact import potential_bound, solver
from jumping_pegs.exact.potential_bound import Potentials
from jumping_pegs.exact.reference import Basis, reference
from jumping_pegs.puzzle.rules import replay
from pegs_experiments import check, evaluate
from pegs_experiments.benchmarking.track import load_track
from support import ROOT

BOARD = "BW_BWBWBWBWBWBWBWWBBBWBWWWBBBWBWWWB"
PUZZLE = Puzzle("17-17").starting_from(BOARD)
LONG_BOARD = "WB" * 31 + "_"
CHECKER = ROOT / "experiments/examples/check_certificate.py"


@pytest.fixture
def no_search(monkeypatch):
    reference.cache_clear()
    monkeypatch.setattr(solver, "_by_search", lambda *_: pytest.fail("it searched"))
    yield
    reference.cache_clear()


@pytest.mark.parametrize("size", ["1-1", "3-1", "2-2", "2-3", "3-3", "4-3"])
def test_the_bound_is_bfs_on_every_board_and_is_never_above_it(size):
    table = Distances(size)
    potentials = Potentials(table.puzzle)
    for board in table.puzzle.texts(table.sample(None)):
        distance = table.distance(board)
        assert potentials.best_bound(board) == distance
        if len(board) <= 5:
            assert potentials.bound(board, potentials.terms_for(board, distance + 1)) <= distance


def test_one_board_is_proved_by_default_with_no_search(pegs, no_search):
    answer = pegs("solve", "17-17", "--from", BOARD, "--json").json
    assert (answer["moves"], answer["proved"], answer["lower_bound"]) == (166, True, 166)

    grade = check(PUZZLE, answer["solution"])
    assert (grade.optimum, grade.excess, grade.best_known) == (166, 0, None)
    (result,) = evaluate("exact", "17-17", board=BOARD)
    assert (result.certified, result.bfs, result.optimum, result.optimal) == (166, None, 166, True)


def test_past_61_cells_a_proof_must_be_asked_for(pegs, no_search):
    row = ("31-31", "--from", LONG_BOARD, "--json")
    answer = pegs("solve", *row).json
    assert not answer["proved"]
    assert pegs("solve", *row, "--prove").json["proved"]

    typed = json.dumps(answer["solution"])
    assert pegs("check", *row, typed=typed).json["optimum"] is None
    assert pegs("check", *row, "--prove", typed=typed).json["excess"] == 0
    (result,) = pegs("evaluate", "exact", *row, "--prove").json["results"]
    assert result["certified"] == answer["moves"]


def test_a_board_near_the_goal_is_exact_on_any_row():
    row = Puzzle("150-150")
    answer = solve(row.starting_from("B" * 148 + "WB_BW" + "W" * 148))
    assert answer.proved
    assert answer.moves == best_known(row, answer.puzzle_keys["start"])[0]


def test_a_lone_board_of_a_middling_row_gets_no_table(pegs, no_search, monkeypatch):
    monkeypatch.setattr(Distances, "__init__", lambda *_: pytest.fail("it made a table"))
    for size, board in {"12-12": "WB" * 12 + "_", "4-56": "WB" * 4 + "_" + "B" * 52}.items():
        answer = solve(Puzzle(size).starting_from(board))
        assert answer.proved
        grade = check(size, answer.solution[:5], board=board)
        assert (grade.optimum, grade.moves_needed) == (answer.moves, answer.moves - 5)


def test_asking_for_a_proof_loses_none():
    board = "B" * 109 + "WB_" + "W" * 109
    assert check("110-110", [], board=board, prove=True).optimum == 2
    assert evaluate("exact", "110-110", board=board, prove=True)[0].optimum == 2


def test_a_batch_counts_optimal_answers_too_and_refuses_only_the_line_past_the_limit(pegs):
    lines = [
        {"puzzle": "17-17", "from": BOARD, "answer": solve(PUZZLE).solution},
        {"puzzle": "17-17", "answer": solve("17-17").solution},
        {"puzzle": "110-110", "from": "WB" * 110 + "_", "answer": []},
    ]
    batch = ("check", "--batch", "-", "--json")
    assert pegs(*batch, typed=json.dumps(lines)).json["summary"][0]["in_best_known_length"] == 2
    first, second, third = pegs(*batch, "--prove", typed=json.dumps(lines)).json["results"]
    assert (first["excess"], second["excess"]) == (0, 0)
    assert "201 cells" in third["error"]


def test_what_cannot_be_proved_is_refused(pegs):
    too_long = ("101-101", "--from", "WB" * 101 + "_", "--prove")
    assert pegs("solve", *too_long).refused("201 cells")
    assert pegs("check", *too_long, typed="[]").refused("201 cells")
    assert pegs("evaluate", "random", "101-101", "--starts", "1", "--prove").refused("201 cells")
    with pytest.raises(PegsError, match="classic row"):
        evaluate("random", "square-7", prove=True)
    assert pegs("solve", "2-2", "--method", "bfs", "--certificate", "x.json").refused("crossings")


def test_many_boards_are_never_searched_and_are_proved_if_asked(pegs, no_search):
    boards = ["".join(np.random.default_rng(seed).permutation(list(BOARD))) for seed in range(3)]
    lines = [json.dumps({"puzzle": "17-17", "from": board, "answer": []}) for board in boards]
    batch = ("check", "--batch", "-", "--json")
    lengths = best_known("17-17", boards).tolist()

    results = pegs(*batch, typed="\n".join(lines)).json["results"]
    assert [row["best_known"] for row in results] == lengths
    results = pegs(*batch, "--prove", typed="\n".join(lines)).json["results"]
    assert [row["optimum"] for row in results] == lengths

    results = evaluate("exact", "17-17", starts=boards, prove=True)
    assert results[0].scrambled.optimal_rate == 1
    results.save("proved.json")
    assert "100%" in pegs("report", "proved.json").out


def test_a_bound_that_falls_short_is_reported_beside_the_length(monkeypatch, no_search):
    monkeypatch.setattr(potential_bound, "_BANDS", [(-1, -1)])
    families = []
    moves = solve(PUZZLE, method="crossings").solution
    monkeypatch.setattr(
        "jumping_pegs.exact.certificates.best_known_moves",
        lambda *_, wide: families.append(wide) or moves,
    )
    known = reference(PUZZLE)
    assert (known.basis, known.best_known, families) == (Basis.BOUND, 166, [True])
    assert 0 < known.lower_bound < 166


def test_the_long_boards_of_the_track_are_proved():
    sizes = [size for size in load_track("size").sizes if size.basis != "search"]
    assert {size.basis for size in sizes} == {"certificate"}
    for size in sizes:
        assert reference(size.puzzle.starting_from(size.boards[0]), True).optimum == size.lengths[0]


def spoil_a_term(proof):
    proof["terms"][17][8][0][1][0] += 2**26


def add_a_detour(proof):
    proof["moves"][:0] = [proof["moves"][0], proof["moves"][0][::-1]]


def list_the_board(proof):
    proof["board"] = list(proof["board"])


def change_the_board(proof):
    proof["board"] = replay(PUZZLE, proof["moves"][:1]).board


@pytest.mark.parametrize(
    "spoil",
    [
        None,
        spoil_a_term,
        add_a_detour,
        list_the_board,
        change_the_board,
        lambda proof: proof["moves"].pop(),
    ],
)
def test_anybody_can_check_a_certificate_and_a_spoiled_one_fails(spoil, pegs, tmp_path):
    assert pegs("solve", "17-17", "--from", BOARD, "--certificate", "proof.json").status == 0
    proof = json.loads((tmp_path / "proof.json").read_text())
    if spoil:
        spoil(proof)
    (tmp_path / "proof.json").write_text(json.dumps(proof))

    command = [sys.executable, "-I", "-S", CHECKER, tmp_path / "proof.json"]
    checked = subprocess.run(command, capture_output=True, text=True)
    assert checked.returncode == (1 if spoil else 0)
    assert "Traceback" not in checked.stderr
    assert ("Proved: 166 moves" in checked.stdout) == (spoil is None)
