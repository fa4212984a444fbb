import csv
import random

import pytest
from PIL import Image

from jumping_pegs import (
    Family,
    JumpingPegsEnv,
    PegsError,
    Puzzle,
    TooLargeError,
)
from jumping_pegs.exact.conjectures import conjecture
from pegs_experiments import evaluate, train

STRICT = ("--forward-only", "--opposite-only")


def test_templates_give_boards():
    assert Puzzle("W{12}__B{12}").start == "W" * 12 + "__" + "B" * 12
    assert Family("W{n+1}B{n}/W{n}_B{n}/W{n}B{n+1}").member(1) == Puzzle("square-3")
    assert Family("square").member(4) == Puzzle("square-9")
    assert Family("w{ 2N - 1 }_b{m}").member(2, 3).start == "WWWWW_BB"
    assert Family("_W{n}B{n} -> _B{n}W{n}").member(2) == Puzzle("_WWBB", "_BBWW")
    assert JumpingPegsEnv(family="W{n}__B{n}", up_to=3).task.puzzles[2].start == "WWW__BBB"
    with pytest.raises(TooLargeError):
        Puzzle("W{999999999}_B")


@pytest.mark.parametrize(
    ("make", "cause"),
    [
        (lambda: Family("WW_BB"), "no family"),
        (lambda: Family("W{k}_B{n}"), "cannot read the count 'k'"),
        (lambda: Family("{n}_B"), "no cell before"),
        (lambda: Family("W{n-2}_B{n}"), "comes to -1"),
        (lambda: Family("W{n}B{n}"), "no hole"),
        (lambda: Puzzle("W{n}_B{n}"), "is a family"),
        (lambda: JumpingPegsEnv(family="square"), "needs up_to"),
    ],
)
def test_bad_templates_name_their_cause(make, cause):
    with pytest.raises(PegsError, match=cause):
        make()


@pytest.mark.parametrize(
    ("arguments", "moves", "text", "first", "following"),
    [
        (["W{n}__B{n}"], [5, 10, 18, 28, 40, 54], "n^2 + 3n", 2, [70, 88, 108]),
        (["W{n}__B{n}", *STRICT], [5, 12, 21, 32, 45], "n^2 + 4n", 1, [60, 77, 96]),
    ],
)
def test_a_table_finds_the_formula(pegs, arguments, moves, text, first, following):
    found = pegs("table", *arguments, "--up-to", len(moves), "--json").json
    assert [(row["n"], row["moves"]) for row in found["rows"]] == list(enumerate(moves, 1))
    expected = {"text": text, "from": first, "confirmed_on": 2, "next": following}
    assert found["conjecture"] == expected
    assert pegs("table", *arguments, "--up-to", len(moves) - 1, "--json").json["conjecture"] is None


def test_the_papers_formula_is_rediscovered_by_search(pegs, tmp_path):
    out = pegs("table", "W{m}_B{n}", "--up-to", 4, "--csv", "t.csv", "--plot", "t.png").out
    assert "Conjecture, for m, n >= 1: mn + m + n\nIt predicted 10 rows" in out
    rows = list(csv.DictReader((tmp_path / "t.csv").read_text().splitlines()))
    assert rows[-1] == {"m": "4", "n": "4", "moves": "24", "method": "bfs", "conjectured": "24"}
    assert Image.open(tmp_path / "t.png").format == "PNG"


def test_a_formula_is_held_to_the_lower_bound(pegs):
    assert (
        pegs("table", "W{n}_BB", "--max-jump", 5, "--up-to", 14, "--json").json["conjecture"]
        is None
    )
    assert fitted([20 - n for n in range(9)]) is None
    level = {(n,): 4 for n in range(1, 5)}
    assert conjecture(level, ["n"])
    assert not conjecture(level, ["n"], lambda sizes: sizes[0])


def fitted(values):
    return conjecture({(n,): value for n, value in enumerate(values, 1)}, ["n"])


def test_a_formula_needs_rows_that_bear_it_out():
    long_jumps = [3, 5, 10, 16, 24, 33, 44, 55, 68, 83, 98]
    assert [fitted(long_jumps[:count]) for count in range(12)] == [None] * 12
    quarters = fitted([n * n // 4 for n in range(1, 11)])
    assert str(quarters) == "(n^2)/4 if n = 0 (mod 2); (n^2 - 1)/4 if n = 1 (mod 2)"
    assert fitted([n * n for n in range(1, 9)] + [80]) is None
    assert fitted([1, 2, None, 4]) is None
    rng = random.Random(0)
    assert not any(fitted([n * n + rng.randrange(99) for n in range(12)]) for _ in range(50))


@pytest.mark.parametrize(
    ("limit", "cause"),
    [(("--max-memory", 1e-4), "too large"), (("--minutes", 0.01), "out of time")],
)
def test_a_table_stops_at_a_limit_with_what_it_has(pegs, limit, cause):
    outcome = pegs("table", "W{n}__B{n}", "--up-to", 40, *limit, "--json")
    assert (outcome.status, outcome.json["rows"][1]["moves"]) == (0, 10)
    assert f"at n = {len(outcome.json['rows']) + 1}: {cause}" in outcome.json["stopped"]


def test_a_run_remembers_its_family(pegs, tmp_path):
    keys = {"algo": "ppo", "family": "W{n}__B{n}", "up_to": 3, "observation": "window", "steps": 0}
    train(out="run", forward_only=True, opposite_only=True, **keys)
    results = pegs("evaluate", "run", "--json").json["results"]
    assert [r["trained_on"] for r in results] == [True] * 3 + [False] * 3
    assert [(r["bfs"], r["conjectured"], r["formula"]) for r in results[-2:]] == [
        (45, 45, None),
        (60, 60, None),
    ]
    assert evaluate("run", up_to=7)[-1].bfs == 77
    assert "conjecture" in pegs("evaluate", "random", "W{n}__B{n}", "--up-to", 2).out


def test_a_conjecture_reaches_past_the_search_but_proves_nothing(monkeypatch):
    from jumping_pegs.exact import reference
    from jumping_pegs.exact.search import limits

    monkeypatch.setattr(limits, "MAX_SEARCH_STATES", 10**5)
    monkeypatch.setattr(reference, "_TWO_WAY_BYTES", 1000)
    monkeypatch.setattr(reference, "_LOW_WASTE_STATES", (0, 0))
    last = evaluate("random", family="Y{n}__G{n}", up_to=9)[-1]
    assert (last.conjectured, last.formula, last.bfs, last.excess) == (108, None, None, None)


@pytest.mark.slow
def test_families_are_swept(pegs, tmp_path):
    grid = '[grid]\nfamily = ["square", "W{n}__B{n}"]'
    (tmp_path / "s.toml").write_text(f'algo = "q-table"\nup_to = 1\n{grid}')
    assert pegs("sweep", "s.toml", "--out", "sweep").status == 0
    boards = pegs("report", "sweep", "--json").json["boards"]
    assert {("square-3", 11), ("W__B", 5)} <= {(row["puzzle"], row["moves"]) for row in boards}


def test_a_conjecture_is_first_tried_on_further_members(pegs):
    table = pegs("table", "W{n}___B", "--up-to", "5", "--json").json
    assert [row["moves"] for row in table["rows"]][1:] == [8, 11, 14, 17]
    assert table["conjecture"] is None  # 3n + 2 fits these, but n = 6 needs 19.


def test_sizes_with_letters_are_families(pegs):
    assert (Family("n-n"), Family("m-n")) == (Family("W{n}_B{n}"), Family("W{m}_B{n}"))
    assert [row["moves"] for row in pegs("table", "n-n", "--up-to", 2, "--json").json["rows"]] == [
        3,
        8,
    ]
    for family in (["n-n"], ["--family", "n-n"]):
        results = pegs("evaluate", "exact", *family, "--up-to", 2, "--json").json["results"]
        assert [result["puzzle"] for result in results] == ["1-1", "2-2"]
