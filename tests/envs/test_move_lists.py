import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from jumping_pegs.puzzle.move_lists import read_moves

from jumping_pegs import PegsError


@pytest.mark.parametrize(
    "text",
    [
        "[[0, 1], [2, 0], [1, 2]]",
        "[\n  [0,\n 1],\n [2, 0], # jump\n [1, 2],\n]",
        "(0, 1) (2, 0) (1, 2)",
        '{"moves": 3, "solution": [[0, 1], [2, 0], [1, 2]]}',
        "0 1\n2 0\n1 2\n",
        "// exported\n[[0.0, 1.0], [2.0, 0.0], [1.0, 2.0]]",
        "\ufeff0\t1\r\n\r\n 2  0 \r\n1 2",
        "0->1\n2 -> 0\n1\u21922",
        "0->1, 2->0, 1->2",
        "from,to\n0,1\n2,0\n1,2",
        "1. 0 to 1\n2. 2 to 0\n3) 1-2",
        "moves = [['R', 0, 1], ['B', 2, 0], ['R', 1, 2]]",
        '```python\nmoves = [["r", 0, 1], [\u2018B\u2019, 2, 0], [R, 1, 2]]\n```',
    ],
)
def test_ways_to_write_three_moves(text):
    assert [move[:2] for move in read_moves(text)] == [(0, 1), (2, 0), (1, 2)]


def test_colours_are_kept():
    assert read_moves("[['r', 0, 1], ['3', 2, 0]]") == [(0, 1, "R"), (2, 0, "3")]


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        ("0 1\n2 0 1", "line 2"),
        ("0 1\nbanana", "line 2"),
        ("0.5 1", "line 1"),
        ("0,1\n#N/A,0", "line 2"),
        ("# nothing yet", "no moves"),
        ("[[0, 1],\n [2]]", "line 2"),
        ("[[0, 1, 2]]", "line 1"),
        ("[[0, 1], [2, 0],", "cut short"),
        ('{"path": []}', "no list"),
    ],
)
def test_unreadable_moves_name_their_place(text, cause):
    with pytest.raises(PegsError, match=cause):
        read_moves(text)


@pytest.mark.slow
@settings(max_examples=500)
@given(st.text() | st.text("0123[](){}',\":->RB #\n"))
def test_any_text_gives_moves_or_our_own_one_line_error(text):
    try:
        assert all(type(move.source) is type(move.target) is int for move in read_moves(text))
    except PegsError as error:
        assert "\n" not in str(error)
