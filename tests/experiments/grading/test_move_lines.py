"""No line that holds a move is passed over, and what is unreadable is not graded."""

import pytest
from hypothesis import given
from hypothesis import strategies as st

from jumping_pegs import PegsError, Puzzle, solve
from jumping_pegs.puzzle.board_lists import read_boards
from jumping_pegs.puzzle.cells import _HOLES
from jumping_pegs.puzzle.rules import Game, boards_along
from pegs_experiments import check

PUZZLE = Puzzle("LL_RR")
TITLES = ["Answer: {}", "My first move is {}", "Solution ({})", "Try {} and go on:", "{} first"]


@st.composite
def walks(draw):
    """Some legal moves from the start."""
    game = Game(PUZZLE)
    moves = []
    for _ in range(draw(st.integers(3, 9))):
        moves.append(draw(st.sampled_from(sorted(game.distinct_moves()))))
        game.shift(*moves[-1])
    return moves


def written(moves, form):
    """A line for each move."""
    boards = list(boards_along(PUZZLE, moves))
    if form == "boards":
        return boards[1:]
    if form == "sources":
        return [str(source) for source, _ in moves]
    return [form.format(*move) for move in moves]


@given(
    moves=walks(),
    form=st.sampled_from(["{} {}", "{}->{}", "{},{}", "from {} to {}", "boards", "sources"]),
    title=st.sampled_from(TITLES),
)
def test_a_title_that_holds_a_move_is_read_or_the_text_is_unreadable(moves, form, title):
    first, *others = written(moves, form)
    whole = check(PUZZLE, "\n".join([first, *others]))
    try:
        grade = check(PUZZLE, "\n".join([title.format(first), *others]))
    except PegsError:
        return
    assert (grade.legal, grade.moves) == (whole.legal, whole.moves) == (True, len(moves))


@given(moves=walks(), mark=st.sampled_from(_HOLES), gap=st.sampled_from(["", " ", ", "]))
def test_every_hole_mark_is_read_in_every_position(moves, mark, gap):
    boards = list(boards_along(PUZZLE, moves))
    lines = [gap.join(board.replace("_", mark)) for board in boards]
    grade = check(PUZZLE, "\n".join(lines))
    assert (grade.legal, grade.moves, grade.final_board) == (True, len(moves), boards[-1])


@pytest.mark.parametrize("mark", _HOLES)
def test_a_solution_whose_hole_reaches_both_ends_is_solved(mark):
    boards = list(boards_along(PUZZLE, solve(PUZZLE).solution))
    assert {board.index("_") for board in boards} == set(range(5))
    assert check(PUZZLE, "\n".join(boards).replace("_", mark)).solved


@pytest.mark.parametrize(
    "text",
    [
        "Answer: 0 1\n2 0\n1 2",
        "Answer: 0 2\n0 1\n2 0\n1 2",
        "Answer: 0 2\nfrom,to\n0,1\n2,0\n1,2",
        "Answer: W\nB\nW",
        "Answer: white\nB\nW",
        "Answer: [0] -> [1]\n2 0\n1 2",
        "Answer: W from cell 0 into cell 1\n2 0\n1 2",
        "Answer: _WB\n2 0\n1 2",
        "Answer: 0-1-2-0\n1 2",
        "0 1\n2 0\n1 2\n1-1: 3 moves, by hand.\n2 1",
        "moves = [[1,0,1],[2,2,0],[3,1,2]]",
        "[(1,0,1), (2,2,0), (3,1,2)]",
        "I have thought about this for long.\nThe fewest moves are\n8",
    ],
)
def test_these_are_unreadable(text):
    with pytest.raises(PegsError):
        check("1-1", text)


@pytest.mark.parametrize(
    "title",
    [
        "My solution",
        "Solution of 2-1",
        "2-1 puzzle, saved 2026-03-01 10:15",
        "In 5 moves",
        "Attempt 1",
        "Llama-3-70B",
        "Solution for n=2",
    ],
)
@pytest.mark.parametrize("form", ["pairs", "sources"])
def test_a_title_without_a_move_makes_no_difference(title, form):
    moves = solve("2-1").solution
    lines = [f"{source} {target}" if form == "pairs" else str(source) for source, target in moves]
    assert check("2-1", "\n".join([title, *lines])).solved


def test_a_move_that_is_spelt_like_the_puzzles_name_is_no_title():
    with pytest.raises(PegsError, match="may be a title or a move"):
        check("3-2", "Answer: 3-2\n2-3\n4-2")


def test_the_holes_places_and_a_negative_hole_get_their_cause(pegs):
    assert "leave out the first" in check("1-1", "1 0 2 1").reason
    with pytest.raises(PegsError, match="has -1 in a board"):
        check("2-2", "(0, 0, -1, 1, 1)\n(0, -1, 0, 1, 1)")
    assert pegs("solve", "(0, 0, -1, 1, 1)").refused("has a -1; write a hole as _")


def test_a_table_of_boards_may_have_line_breaks_in_its_other_cells(tmp_path):
    file = tmp_path / "boards.csv"
    file.write_text('note,board\n"line\n\none",WW_BB\n\n# My comment\nplain,W_WBB\n')
    assert read_boards(file) == ["WW_BB", "W_WBB"]

    file.write_text('note,board\n"\nsecond",WB_WB\nx,BW_WB\n')
    assert read_boards(file) == ["WB_WB", "BW_WB"]

    file.write_text('note,board\n"two\nlines",WW_BB\nbad,WWWBB\n')
    with pytest.raises(PegsError, match="line 4"):
        read_boards(file)
    file.write_text('board,note\nWW_BB,"never closed\nW_WBB,lost\n')
    with pytest.raises(PegsError, match="not valid CSV"):
        read_boards(file)


def test_all_that_solve_prints_after_its_moves_is_passed_over(pegs):
    printed = pegs("solve", "3-2", "--count", "--all-states").out
    assert pegs("check", "3-2", "--json", typed=printed).json["solved"]
