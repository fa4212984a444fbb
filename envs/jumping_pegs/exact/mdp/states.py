"""Every board of a puzzle, numbered in order of distance from the goal, and the moves between."""

import numpy as np
from scipy.sparse import csr_array
from scipy.sparse.csgraph import dijkstra

from jumping_pegs.puzzle import Puzzle
from jumping_pegs.puzzle.compiled_rules import find_moves
from jumping_pegs.puzzle.counting import state_count
from jumping_pegs.puzzle.ranking import GeneralRanking
from jumping_pegs.utils import activity

GOAL = 0
"""The goal's state, since it is the nearest to itself."""

_NUMBERS_AT_ONCE = 2**20


class States:
    """The part of an MDP that depends on neither rewards nor slips. `MDP` describes the arrays.

    In this order, a state's neighbours lie close to it in memory, and one pass carries a value from
    the goal to the farthest board.
    """

    def __init__(self, puzzle: Puzzle) -> None:
        self.puzzle = puzzle
        self._ranking = GeneralRanking(puzzle, puzzle.table)
        boards, next_rank, legal = self._by_rank()

        goal_rank = self._ranking.ranks(puzzle.batch(puzzle.goal))
        moves_to_goal = steps_from(graph_of(next_rank, legal).T, goal_rank)
        rank_of_state = np.argsort(moves_to_goal, kind="stable")
        self._state_of_rank = np.argsort(rank_of_state).astype(np.int32)

        self.boards = boards[rank_of_state]
        self.legal = legal[rank_of_state]
        self.next_state = self._state_of_rank[next_rank[rank_of_state]]
        is_solvable = np.isfinite(moves_to_goal)
        self.distance = np.where(is_solvable, moves_to_goal, -1).astype(np.int32)[rank_of_state]

        self.dead_end: np.ndarray = np.asarray(~self.legal.any(axis=1))
        self.dead_end[GOAL] = False
        self.terminal = self.dead_end.copy()
        self.terminal[GOAL] = True

    def index(self, boards: np.ndarray) -> np.ndarray:
        """The state of each coded board. They are not checked."""
        ranks = np.empty(len(boards), np.int64)
        for chunk in _chunks(len(boards), self.puzzle.cells):
            ranks[chunk] = self._ranking.ranks(boards[chunk])
        return self._state_of_rank[ranks]

    def _by_rank(self) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
        """The boards in order of rank, the rank after each action, and whether that is legal."""
        puzzle = self.puzzle
        count = state_count(puzzle)
        ranks = np.arange(count, dtype=np.int32)
        boards = self._ranking.boards(ranks.astype(np.int64))

        next_rank = np.repeat(ranks[:, None], puzzle.actions, axis=1)
        legal = np.empty(next_rank.shape, bool)
        for chunk in _chunks(count, puzzle.cells * puzzle.actions):
            activity.report("Listing the states", chunk.start / count)
            moves = find_moves(puzzle, boards[chunk])
            rows, actions, next_boards = moves.successors()
            legal[chunk] = moves.legal
            next_rank[chunk][rows, actions] = self._ranking.ranks(next_boards)
        return boards, next_rank, legal


def graph_of(next_state: np.ndarray, weights: np.ndarray) -> csr_array:
    """`[state, next state]`: a sparse matrix of the `weights[state, action]` that are not zero.

    Two actions that lead to one state keep an entry each, and SciPy reads those as their sum.
    """
    count = len(next_state)
    present = weights != 0
    row_starts = np.zeros(count + 1, np.int32)
    np.cumsum(present.sum(axis=1), out=row_starts[1:])
    entries = weights[present].astype(np.float64, copy=False)
    return csr_array((entries, next_state[present], row_starts), shape=(count, count))


def steps_from(graph: csr_array, sources: np.ndarray) -> np.ndarray:
    """`[state]`: the fewest edges from any of the source states, or infinity if there is no way."""
    return dijkstra(graph, indices=sources, unweighted=True, min_only=True)


def _chunks(count: int, numbers_each: int) -> list[slice]:
    """Slices that cover `count` boards, each few enough for its arrays to stay small."""
    size = max(1, _NUMBERS_AT_ONCE // numbers_each)
    return [slice(first, first + size) for first in range(0, count, size)]
