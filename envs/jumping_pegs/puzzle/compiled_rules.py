"""The rules, compiled, for many boards at once. Boards are the rows of a uint8 array."""

from collections.abc import Sequence
from itertools import chain
from typing import NamedTuple

import numpy as np

from jumping_pegs.puzzle.definition import Puzzle
from jumping_pegs.puzzle.geometry import MoveTable
from jumping_pegs.utils import activity
from jumping_pegs.utils.jit import compiled, inlined

_TRIES_AT_ONCE = 2**25


@inlined
def mover(table: MoveTable, board: np.ndarray, row: int, slot: int) -> int:
    """The cell whose peg may move from `slot` into the hole that `row` describes, or -1."""
    source = table.source[row, slot]
    if source < 0:
        return -1
    peg = board[source]
    legal = table.allowed[slot, peg]
    for crossed in range(table.crossed[slot, 0], table.crossed[slot, 1]):
        legal &= table.may_cross[peg, board[table.source[row, crossed]]]
    return source if legal else -1


@inlined
def draw(streams: np.ndarray, index: int, bound: int) -> int:
    """The next number below `bound` from one of several SplitMix64 streams."""
    streams[index] += np.uint64(0x9E3779B97F4A7C15)
    bits = streams[index]
    bits = (bits ^ (bits >> np.uint64(30))) * np.uint64(0xBF58476D1CE4E5B9)
    bits = (bits ^ (bits >> np.uint64(27))) * np.uint64(0x94D049BB133111EB)
    return int(np.int64(((bits >> np.uint64(32)) * np.uint64(bound)) >> np.uint64(32)))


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

    `holes` lists the empty cells. It is kept true, but not kept in order.
    """
    came_from, came_to = -1, -1
    for _ in range(length):
        options, chosen, source = 0, -1, -1
        for which in range(len(holes)):
            for slot in range(table.source.shape[1]):
                cell = mover(table, board, first_row + holes[which], slot)
                if cell < 0:
                    continue
                if cell != came_to or holes[which] != came_from:
                    options += 1
                    if draw(streams, index, options) == 0:
                        chosen, source = which, cell
                elif options == 0:
                    chosen, source = which, cell
        if chosen < 0:
            return
        came_from, came_to = source, holes[chosen]
        board[came_to], board[source], holes[chosen] = board[source], 0, source


@inlined
def find_holes(board: np.ndarray, holes: np.ndarray) -> None:
    """Fill `holes` with the first empty cells in reading order."""
    cell = 0
    for which in range(len(holes)):
        while board[cell]:
            cell += 1
        holes[which] = cell
        cell += 1


@compiled
def _find_moves(table: MoveTable, boards: np.ndarray, holes: np.ndarray, out: np.ndarray) -> None:
    slots = table.source.shape[1]
    for i in range(len(boards)):
        find_holes(boards[i], holes[i])
        for which in range(holes.shape[1]):
            for slot in range(slots):
                out[i, which * slots + slot] = mover(table, boards[i], holes[i, which], slot)


@compiled
def _walk(
    table: MoveTable, boards: np.ndarray, holes: np.ndarray, lengths: np.ndarray, stream: np.ndarray
) -> None:
    for i in range(len(boards)):
        find_holes(boards[i], holes)
        wander(table, 0, boards[i], holes, lengths[i], stream, 0)


@compiled
def _make_moves(table: MoveTable, board: np.ndarray, moves: np.ndarray) -> int:
    for number in range(len(moves)):
        source, target, legal = moves[number, 0], moves[number, 1], False
        if source >= 0 and 0 <= target < len(board) and board[target] == 0:
            for slot in range(table.source.shape[1]):
                legal |= mover(table, board, target, slot) == source
        if not legal:
            return number
        board[target], board[source] = board[source], 0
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
        return self.source >= 0

    def after(self, rows: np.ndarray, actions: np.ndarray) -> np.ndarray:
        """The boards that legal actions lead to, from the boards in `rows`."""
        boards, each = self.boards[rows], np.arange(len(rows))
        source, target = self.source[rows, actions], self.target[rows, actions]
        boards[each, target] = boards[each, source]
        boards[each, source] = 0
        return boards

    def successors(self) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
        """For every legal action: the row of its board, the action, and the next board."""
        rows, actions = np.nonzero(self.legal)
        return rows, actions, self.after(rows, actions)


def find_moves(puzzle: Puzzle, boards: np.ndarray, *, backward: bool = False) -> Moves:
    """The moves from each board or, with `backward`, the moves that undo those into it."""
    boards = np.ascontiguousarray(boards)
    holes = np.empty((len(boards), puzzle.holes), np.int16)
    source = np.empty((len(boards), puzzle.actions), np.int16)
    _find_moves(puzzle.backward_table if backward else puzzle.table, boards, holes, source)
    return Moves(boards, source, np.repeat(holes, puzzle.actions // puzzle.holes, axis=1))


def solves(puzzle: Puzzle, moves: Sequence[tuple[int, int]]) -> bool:
    """Whether every move is legal and the last reaches the goal: `replay`, for very long games."""
    board, goal = puzzle.batch(puzzle.start, puzzle.goal)
    pairs = np.fromiter(chain.from_iterable(moves), np.int64, 2 * len(moves)).reshape(-1, 2)
    return _make_moves(puzzle.table, board, pairs) == len(moves) and np.array_equal(board, goal)


def walk_back(
    puzzle: Puzzle, board: str, lengths: np.ndarray, rng: np.random.Generator
) -> np.ndarray:
    """Boards from which `board` can be reached: one random backward walk of each length."""
    boards = np.repeat(puzzle.batch(board), len(lengths), axis=0)
    stream = rng.integers(2**63, size=1, dtype=np.uint64)
    holes = np.empty(puzzle.holes, np.int16)
    lengths = lengths.astype(np.int64)
    size = max(1, _TRIES_AT_ONCE // (puzzle.actions * int(lengths.max(initial=1))))
    for first in range(0, len(boards), size):  # In short calls, so that Ctrl-C is heard.
        if first:
            activity.report("Walking back from the goal", first / len(boards))
        _walk(puzzle.backward_table, boards[first:][:size], holes, lengths[first:], stream)
    return boards


def as_keys(boards: np.ndarray) -> np.ndarray:
    """Each board as one value that can be sorted or, after `tolist`, hashed."""
    return np.ascontiguousarray(boards).view(f"V{boards.shape[1]}").ravel()
