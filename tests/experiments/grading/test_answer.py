"""Boards and answers as people and language models write them."""

import json
import re

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from jumping_pegs import PegsError, solve
from jumping_pegs.exact.search.layers import LayeredSearch
from pegs_experiments import check
from support import DATA

TYPED = json.loads((DATA / "typed-inputs.json").read_text())
CAUSES = (
    "letter case|two different hole marks|a peg is one character|a hole is written _|needs quotes"
)
RIGHT = "[['R', 0, 1], ['B', 2, 0], ['R', 1, 2]]"
WRONG = "[['R', 0, 1], ['B', 2, 1]]"


@pytest.mark.parametrize("case", TYPED, ids=range(len(TYPED)))
def test_each_typed_input_gives_its_right_value(case, pegs, tmp_path):
    if "puzzle_file" in case:
        (tmp_path / "p.toml").write_text(case["puzzle_file"])
    command = (
        ["check", *case["check"]] if "check" in case else ["solve", case.get("board", "p.toml")]
    )
    outcome, right = pegs(*command, "--json", typed=case.get("answer", "")), case["right"]
    if isinstance(right, int):
        assert (outcome.status, outcome.json["moves"]) == (0, right)
    elif right.startswith("refused"):
        assert outcome.refused(re.search(CAUSES, right)[0])
    else:
        assert (outcome.status, outcome.json["legal"]) == (1, False)
        assert re.search("under --one-based|name the board R_B", right)[0] in outcome.json["hint"]


@pytest.mark.parametrize(
    ("text", "form", "lines"),
    [
        (
            f"First try: {WRONG}\nNo. Instead:\nmoves = {RIGHT}\nNote that ['R', 0, 1] is first.",
            "pairs",
            (3, 3),
        ),
        (f"{WRONG}\n{RIGHT}", "pairs", (2, 2)),
        (f"### Answer: **{RIGHT}**\nEach item is [peg, from, to].", "pairs", (1, 1)),
        (
            "So:\n```python\nmoves = [\n ['R', 0, 1],  # (slide)\n"
            " ['B', 2, 0],\n ['R', 1, 2],\n]\n```",
            "pairs",
            (3, 7),
        ),
        (
            r"$\boxed{\left[[\text{R}, 0, 1], [\text{B}, 2, 0], [\text{R}, 1, 2]\right]}$",
            "pairs",
            (1, 1),
        ),
        (
            'Here: {"moves": "[[\\"Red\\", 0, 1], [\\"Blue\\", 2, 0], [\\"Red\\", 1, 2]]"}',
            "pairs",
            (1, 1),
        ),
        ('[{"to": 1, "from": 0},\n{"from": 2, "to": 0},\n{"from": 1, "to": 2}]', "pairs", (1, 3)),
        ("I would play\n\n0 -> 1\n2 -> 0\n1 -> 2\n\n", "pairs", (3, 5)),
        (
            "1. Slide R from position 0 to position 1.\n2. Jump 2 to 0\n3. R: 1 -> 2",
            "pairs",
            (1, 3),
        ),
        ("My moves\nn;To;From;note\n1;1;0;slide\n;;;\n2;0;2;\n3;2.0;1;x", "pairs", (2, 6)),
        (
            "| Move | Peg | From | To |\n|---|---|---|---|\n"
            "| 1 | R | 0 | 1 |\n| 2 | B | 2 | 0 |\n| 3 | R | 1 | 2 |",
            "pairs",
            (1, 5),
        ),
        ("The boards:\n1. _ R B\n2. B R _\n3. B _ R", "boards", (2, 4)),
        ("R_B -> _RB -> BR_ -> B_R", "boards", (1, 1)),
        ("0  R_B  start\n1  _RB  0->1\n2  BR_  2->0\n3  B_R  1->2", "boards", (1, 4)),
        ("moves = [0, 2, 1]", "sources", (1, 1)),
        ("0\n2\n1", "sources", (1, 3)),
        ("r, b, r", "pegs", (1, 1)),
    ],
    ids=range(17),
)
def test_ways_to_write_a_right_answer(text, form, lines):
    result = check("R_B", text)
    assert (result.excess, result.read_as, result.lines) == (0, form, lines)


@pytest.mark.parametrize(
    "text",
    [
        f"{RIGHT}\nOn reflection: {WRONG}",
        f"{RIGHT}\nFinal: [['R', 0, 1], ['B', 2]]",
        f"{RIGHT}\nFinal: [['R', 0], ['B', 2, 0]]",
        "0 1\n1 0 x\n0 1\n2 0\n1 2",
        "0 1\n2 0\n1 2\n2 1 0",
        "1. 0 to 1\n2. 2 to 0\n3. 1 to 2\n4. then some more",
        "from,to\n0,1\n2,0\n1,2\n#N/A,1",
        "step,from\n0,1\n2,0\n1,2",
        "to,from\n0,1\n2,0\n1,2",
        "R_B\nBR_\nB_R",
        "1 3 2",
        "0 2\n1",
        f"{RIGHT}\nAgain: [['R', 0, 1], ['B',",
        "[['R', 0, 1], ['B', 2, 0], ['R', 1, 2]",
    ],
)
def test_a_wrong_answer_never_becomes_a_right_one(text):
    try:
        assert not check("R_B", text).solved
    except PegsError as error:
        assert "line" in str(error)


def test_the_form_and_the_counting_can_be_chosen(pegs):
    assert check("_12", "2 1 2", goal="_21").read_as == "pegs"
    assert not check("_12", "2 1 2", goal="_21", moves_as="sources").solved
    assert check("1-1", [1, 3, 2], one_based=True).solved
    assert "without --one-based" in check("1-1", [(0, 1), (2, 0), (1, 2)], one_based=True).hint
    assert check("1-1", ["W_B", "_WB", "BW_", "B_W"]).excess == 0
    with pytest.raises(PegsError, match="move 1 is ambiguous"):
        check("2-2", "W B B W")
    assert (
        "Read lines 2 to 4 as from-to pairs" in pegs("check", "1-1", typed="So:\n0 1\n2 0\n1 2").out
    )


PIECES = [
    *"[](){},;:|'\"#.-_/ \n012RB`",
    "->",
    "from",
    "to",
    "1. ",
    "2. ",
    "R_B",
    "_RB",
    "[0, 1]",
    "0 1\n",
]


@settings(max_examples=600)
@given(st.text() | st.lists(st.sampled_from(PIECES), max_size=40).map("".join))
def test_any_text_gives_a_grade_or_our_own_one_line_error(text):
    try:
        result = check("R_B", text)
    except PegsError as error:
        assert "\n" not in str(error)
    else:
        assert result.solved == (result.legal and result.final_board == "B_R")


@pytest.mark.parametrize("form", ["```json\n{}\n```", "# a comment\n{},\n", "[\n{}\n]"])
def test_a_batch_as_people_save_it(pegs, form):
    line = '{"puzzle": "1-1", "answer": [[0, 1], [2, 0], [1, 2]]}'
    outcome = pegs("check", "--batch", "-", "--json", typed=form.format(line))
    assert [row["excess"] for row in outcome.json["results"]] == [0]


def test_a_batch_searches_each_puzzle_once_and_keeps_bad_lines(pegs, tmp_path, monkeypatch):
    boards = [f"{'Q' * n}__{'Z' * m}" for n in range(1, 5) for m in range(1, 4)]
    answers = {board: solve(board).solution for board in boards}
    searches, search = [], LayeredSearch.search
    monkeypatch.setattr(
        LayeredSearch, "search", lambda *a, **k: searches.append(1) or search(*a, **k)
    )
    lines = [
        json.dumps({"puzzle": board, "answer": answer, "id": board})
        for cut in (None, 1)
        for board in boards
        for answer in [answers[board][cut:]]
    ]
    lines += ["", "{", '{"puzzle": "3x3", "answer": ""}', '{"puzzle": 1, "answer": "no idea"}']
    (tmp_path / "a.jsonl").write_bytes("\r\n".join(lines).encode("utf-16"))
    outcome = pegs("check", "--batch", "a.jsonl", "--json")
    results, summary = outcome.json["results"], outcome.json["summary"]
    assert (outcome.status, len(searches), len(results)) == (1, 12, 27)
    assert [row["excess"] for row in results[:12]] == [0] * 12
    assert [(row["line"], "error" in row) for row in results[-4:]] == [
        *((24, False), (26, True), (27, True), (28, True))
    ]
    expected = {"puzzle": "QQQQ__ZZZ", "answers": 2, "solved": 1, "optimal": 1, "illegal": 1}
    assert expected.items() <= summary[-1].items()
    assert "Line 26: this line is not JSON" in pegs("check", "--batch", "a.jsonl").out
