"""The rules, compiled, for many boards at once.

A coded board has one uint8 for each cell: 0 for a hole, and colours from 1. Many boards are the
rows of an array, `boards[board, cell]`. An action names a hole and a slot (see `geometry`):
`action = hole_index * slots + slot`, with the holes counted in reading order.
"""

from collections.abc import Sequence
from itertools import chain
from typing import NamedTuple

import numpy as np

from jumping_pegs.puzzle.definition import Puzzle
from jumping_pegs.puzzle.geometry import MoveTable
from jumping_pegs.utils import activity
from jumping_pegs.utils.jit import compiled, inlined

_ACTIONS_TRIED_PER_CALL = 2**25
"""Keeps each compiled call short, so that Ctrl-C is noticed."""


@inlined
def mover(table: MoveTable, board: np.ndarray, row: int, slot: int) -> int:
    """The cell whose peg may move from `slot` into a hole, or -1 if that move is illegal.

    `row` is the hole's row of `table.source`. That is the hole's cell, plus an offset if the
    tables of several puzzles are stacked.

    On `WW_BB` the hole is cell 2, and `table.source[2]` is `[0, 1, 3, 4]`. Slot 0 gives cell 0,
    whose peg crosses the one in slot 1.
    """
    source = table.source[row, slot]
    if source < 0:
        return -1

    # The tables are False wherever the colour is 0, so a hole neither moves nor is jumped.
    # For speed, the conditions are combined without branching.
    peg = board[source]
    legal = table.allowed[slot, peg]
    for crossed_slot in range(table.crossed[slot, 0], table.crossed[slot, 1]):
        crossed_cell = table.source[row, crossed_slot]
        legal &= table.may_cross[peg, board[crossed_cell]]
    return source if legal else -1


@inlined
def draw(streams: np.ndarray, index: int, bound: int) -> int:
    """The next random number below `bound` from the generator whose state is `streams[index]`.

    The generator is SplitMix64, whose constants these are. Its state is a uint64 counter.
    """
    streams[index] += np.uint64(0x9E3779B97F4A7C15)
    bits = streams[index]
    bits ^= bits >> np.uint64(30)
    bits *= np.uint64(0xBF58476D1CE4E5B9)
    bits ^= bits >> np.uint64(27)
    bits *= np.uint64(0x94D049BB133111EB)

    # Read the high 32 bits as a fraction of 2**32 and scale it, which needs no division.
    fraction = bits >> np.uint64(32)
    number = (fraction * np.uint64(bound)) >> np.uint64(32)
    return int(np.int64(number))


@inlined
def wander(
    table: MoveTable,
    first_row: int,
    board: np.ndarray,
    holes: np.ndarray,
    length: int,
    streams: np.ndarray,
    index: int,
) -> None:
    """Make up to `length` random moves, undoing the last one only when nothing else is legal.

    Each move is chosen by reservoir sampling: the k-th candidate replaces the choice so far with
    probability 1/k. All are then equally likely, and no list of them is needed.

    Args:
        table: the moves.
        first_row: where this puzzle's rows begin in `table.source`.
        board: `[cell]`, changed in place.
        holes: the empty cells. It is updated with the board, but does not stay sorted.
        length: the most moves to make. The walk ends early on a board with no legal move.
        streams: the states of random generators, for `draw`.
        index: which of those to use.
    """
    last_source = -1
    last_target = -1
    for _ in range(length):
        candidates = 0
        chosen_hole = -1
        chosen_source = -1
        for hole_index in range(len(holes)):
            for slot in range(table.source.shape[1]):
                source = mover(table, board, first_row + holes[hole_index], slot)
                if source < 0:
                    continue
                if source != last_target or holes[hole_index] != last_source:
                    candidates += 1
                    if draw(streams, index, candidates) == 0:
                        chosen_hole = hole_index
                        chosen_source = source
                elif candidates == 0:
                    # This undoes the last move. The first candidate, if any, will replace it.
                    chosen_hole = hole_index
                    chosen_source = source
        if chosen_hole < 0:
            return

        last_source = chosen_source
        last_target = holes[chosen_hole]
        board[last_target] = board[last_source]
        board[last_source] = 0
        holes[chosen_hole] = last_source


@inlined
def find_holes(board: np.ndarray, holes: np.ndarray) -> None:
    """Fill `holes` with the first empty cells in reading order."""
    cell = 0
    for hole_index in range(len(holes)):
        while board[cell]:
            cell += 1
        holes[hole_index] = cell
        cell += 1


@compiled
def _find_moves(
    table: MoveTable, boards: np.ndarray, holes: np.ndarray, sources: np.ndarray
) -> None:
    """Fill `holes[board, hole_index]`, and `sources[board, action]` with the cell moved or -1."""
    slots = table.source.shape[1]
    for i in range(len(boards)):
        find_holes(boards[i], holes[i])
        for hole_index in range(holes.shape[1]):
            for slot in range(slots):
                action = hole_index * slots + slot
                sources[i, action] = mover(table, boards[i], holes[i, hole_index], slot)


@compiled
def _walk(
    table: MoveTable, boards: np.ndarray, holes: np.ndarray, lengths: np.ndarray, stream: np.ndarray
) -> None:
    """Make `lengths[i]` random moves on each `boards[i]`, in place. `holes` is scratch space."""
    for i in range(len(boards)):
        find_holes(boards[i], holes)
        wander(table, 0, boards[i], holes, lengths[i], stream, 0)


@compiled
def _make_moves(table: MoveTable, board: np.ndarray, moves: np.ndarray) -> int:
    """Play the `(from, to)` rows of `moves` in place until one is illegal. Count those played."""
    for number in range(len(moves)):
        source = moves[number, 0]
        target = moves[number, 1]

        legal = False
        if source >= 0 and 0 <= target < len(board) and board[target] == 0:
            for slot in range(table.source.shape[1]):
                legal |= mover(table, board, target, slot) == source
        if not legal:
            return number

        board[target] = board[source]
        board[source] = 0
    return len(moves)


class Moves(NamedTuple):
    """What each action would do on each board."""

    boards: np.ndarray
    source: np.ndarray
    """`[board, action]`: the cell that moves, or -1 for an illegal action."""
    target: np.ndarray
    """`[board, action]`: the hole that it moves into."""

    @property
    def legal(self) -> np.ndarray:
        """`[board, action]`: the action mask."""
        return self.source >= 0

    def after(self, rows: np.ndarray, actions: np.ndarray) -> np.ndarray:
        """For each i, the board after taking the legal `actions[i]` on `boards[rows[i]]`."""
        source = self.source[rows, actions]
        target = self.target[rows, actions]

        boards = self.boards[rows]  # A copy.
        every_board = np.arange(len(rows))
        boards[every_board, target] = boards[every_board, source]
        boards[every_board, source] = 0
        return boards

    def successors(self) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
        """For every legal action: the row of its board, the action, and the next board."""
        rows, actions = np.nonzero(self.legal)
        return rows, actions, self.after(rows, actions)


def find_moves(puzzle: Puzzle, boards: np.ndarray, *, backward: bool = False) -> Moves:
    """The moves from each board or, with `backward`, the moves that undo those into it."""
    table = puzzle.backward_table if backward else puzzle.table
    boards = np.ascontiguousarray(boards)
    holes = np.empty((len(boards), puzzle.holes), np.int16)
    source = np.empty((len(boards), puzzle.actions), np.int16)
    _find_moves(table, boards, holes, source)

    slots = puzzle.actions // puzzle.holes
    target = np.repeat(holes, slots, axis=1)
    return Moves(boards, source, target)


def solves(puzzle: Puzzle, moves: Sequence[tuple[int, int]]) -> bool:
    """Whether every move is legal and the last reaches the goal.

    For very long episodes this is much faster than `rules.replay`.
    """
    board, goal = puzzle.batch(puzzle.start, puzzle.goal)
    cells = np.fromiter(chain.from_iterable(moves), np.int64, 2 * len(moves))
    played = _make_moves(puzzle.table, board, cells.reshape(-1, 2))
    return played == len(moves) and np.array_equal(board, goal)


def walk_back(
    puzzle: Puzzle, board: str, lengths: np.ndarray, rng: np.random.Generator
) -> np.ndarray:
    """Boards from which `board` can be reached: one random backward walk of each length."""
    boards = np.repeat(puzzle.batch(board), len(lengths), axis=0)
    stream = rng.integers(2**63, size=1, dtype=np.uint64)
    holes = np.empty(puzzle.holes, np.int16)
    lengths = lengths.astype(np.int64)

    longest = int(lengths.max(initial=1))
    walks_per_call = max(1, _ACTIONS_TRIED_PER_CALL // (puzzle.actions * longest))
    for first in range(0, len(boards), walks_per_call):
        if first > 0:
            activity.report("Walking back from the goal", first / len(boards))
        chunk = slice(first, first + walks_per_call)
        _walk(puzzle.backward_table, boards[chunk], holes, lengths[chunk], stream)
    return boards


def as_keys(boards: np.ndarray) -> np.ndarray:
    """Each board as one value that can be sorted or, after `tolist`, hashed."""
    whole_row = f"V{boards.shape[1]}"  # NumPy's type for that many raw bytes.
    return np.ascontiguousarray(boards).view(whole_row).ravel()
