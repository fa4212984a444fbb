import numpy as np
import pytest
from hypothesis import given, settings

from jumping_pegs import PegsError, Puzzle, boards_along
from jumping_pegs.puzzle.compiled_rules import find_moves, walk_back
from jumping_pegs.puzzle.rules import Game
from support import plain_moves, puzzles


def test_a_peg_slides_or_jumps_any_colour_in_any_direction():
    moves = [(1, 2), (3, 1), (2, 3), (4, 2), (3, 4)]
    assert list(boards_along(Puzzle("2-2"), moves)) == [
        *("WW_BB", "W_WBB", "WBW_B", "WB_WB", "WBBW_", "WBB_W")
    ]


@pytest.mark.parametrize(
    ("puzzle", "move", "reason"),
    [
        (Puzzle("2-2"), (5, 2), "no cell 5"),
        (Puzzle("2-2"), (-1, 2), "no cell -1"),
        (Puzzle("2-2"), (2, 1), "holds no peg"),
        (Puzzle("2-2"), (0, 1), "not a hole"),
        (Puzzle("3-3"), (0, 3), "no slide or jump"),
        (Puzzle("WW__BB"), (1, 3), "cross a hole"),
        (Puzzle("2-2", opposite_only=True), (0, 2), "own side"),
        (Puzzle("_WB", forward_only=True), (1, 0), "only move forward"),
        (Puzzle("W#_#B"), (0, 1), "no slide or jump"),
        (Puzzle("WB/_W"), (1, 2), "no slide or jump"),
    ],
)
def test_an_illegal_move_names_its_rule(puzzle, move, reason):
    with pytest.raises(PegsError, match=reason):
        Game(puzzle).play(move)


@settings(max_examples=300)
@given(puzzles())
def test_the_table_gives_the_moves_of_the_geometry(puzzle):
    game, expected = Game(puzzle), plain_moves(puzzle, puzzle.start)
    assert set(game.legal_moves().values()) == set(expected)
    pairs = [(a, b) for a in range(puzzle.cells) for b in range(puzzle.cells)]
    assert {move for move in pairs if game.why_illegal(move) is None} == set(expected)
    _, actions, after = find_moves(puzzle, puzzle.batch(puzzle.start)).successors()
    compiled = dict(zip(actions.tolist(), map(puzzle.decode, after), strict=True))
    assert compiled == {action: expected[move] for action, move in game.legal_moves().items()}


@given(puzzles())
def test_backward_moves_undo_forward_ones(puzzle):
    for move, after in plain_moves(puzzle, puzzle.start).items():
        assert move in Game(puzzle, after).undoable_moves()
    for earlier in map(
        puzzle.decode, walk_back(puzzle, puzzle.goal, np.ones(4), np.random.default_rng(0))
    ):
        stuck = not Game(puzzle, puzzle.goal).undoable_moves()
        assert stuck or puzzle.goal in plain_moves(puzzle, earlier).values()
