"""Every board of the training puzzles, and the legal moves between them."""

from collections.abc import Iterator

import numpy as np

from jumping_pegs.puzzle import Puzzle
from jumping_pegs.puzzle.compiled_rules import find_moves
from jumping_pegs.puzzle.counting import state_count
from jumping_pegs.puzzle.ranking import GeneralRanking
from jumping_pegs.utils.jit import compiled
from pegs_agents.algorithms.value.agent import ValueAgent

_CELLS_PER_CHUNK = 2**22
"""The most cells in the successors of the boards that are expanded together."""


class StateGraph:
    """Numbers the boards that an agent can tell apart, so mirror images are one state.

    It follows from the rules alone, and knows no distance.

    Attributes:
        boards: `[state, ...]`: each state's board, as `ValueAgent.estimate` takes it.
        goals: the state of each puzzle's goal.
    """

    def __init__(self, agent: ValueAgent) -> None:
        boards = []
        goals = []
        successors = []
        successor_counts = []
        first_state = 0
        for puzzle in agent.trained_on:
            ranking = GeneralRanking(puzzle, puzzle.table)
            ranks, states = _number_states(agent, puzzle, ranking)
            state_of_rank = first_state + states
            first_state += len(ranks)

            (goal_rank,) = ranking.ranks(puzzle.batch(puzzle.goal))
            goals.append(state_of_rank[goal_rank])
            for chunk in _chunks(ranks, puzzle):
                moves = find_moves(puzzle, ranking.boards(chunk))
                _, _, next_boards = moves.successors()
                boards.append(agent.prepare(puzzle, moves.boards))
                successors.append(state_of_rank[ranking.ranks(next_boards)])
                successor_counts.append(moves.legal.sum(axis=1))

        self.boards = np.concatenate(boards)
        self.goals = np.array(goals)
        # As in a CSR matrix, state s has the successors from `offsets[s]` up to `offsets[s + 1]`.
        self._successors = np.concatenate(successors)
        self._offsets = np.concatenate([[0], *successor_counts]).cumsum()

    def __len__(self) -> int:
        return len(self.boards)

    def greedy_successors(self, costs: np.ndarray) -> np.ndarray:
        """`[state]`: its successor of least cost. A goal or a dead end stays where it is."""
        chosen = np.arange(len(self), dtype=np.int32)
        _find_cheapest(self._offsets, self._successors, costs, chosen)
        chosen[self.goals] = self.goals
        return chosen

    def better_and_worse_successors(self, lengths: np.ndarray, costs: np.ndarray) -> np.ndarray:
        """`[state, 2]`: for each state, the two successors that compete to be played.

        The successors fall into two groups: those with the least length, and the rest. The pair
        has the one with the lowest estimate from each group, or -1 for an empty group.
        A goal has -1 for both.
        """
        pairs = np.full((len(self), 2), -1, np.int32)
        _find_pairs(self._offsets, self._successors, lengths, costs, pairs)
        pairs[self.goals] = -1
        return pairs


def _number_states(
    agent: ValueAgent, puzzle: Puzzle, ranking: GeneralRanking
) -> tuple[np.ndarray, np.ndarray]:
    """The rank of the board that stands for each state, and the state of each rank."""
    ranks = np.arange(state_count(puzzle))
    canonical_ranks = np.empty_like(ranks)
    for chunk in _chunks(ranks, puzzle):
        canonical_boards = agent.canonical(puzzle, ranking.boards(chunk))
        canonical_ranks[chunk] = ranking.ranks(canonical_boards)

    is_canonical = canonical_ranks == ranks
    state_of_canonical_rank = np.cumsum(is_canonical, dtype=np.int32) - 1
    return ranks[is_canonical], state_of_canonical_rank[canonical_ranks]


def _chunks(ranks: np.ndarray, puzzle: Puzzle) -> Iterator[np.ndarray]:
    """The ranks, a few at a time, so that their boards' successors take little memory."""
    size = max(1, _CELLS_PER_CHUNK // (puzzle.cells * puzzle.actions))
    for first in range(0, len(ranks), size):
        yield ranks[first : first + size]


@compiled
def _find_cheapest(
    offsets: np.ndarray, successors: np.ndarray, costs: np.ndarray, chosen: np.ndarray
) -> None:
    for state in range(len(chosen)):
        least_cost = np.inf
        for successor in successors[offsets[state] : offsets[state + 1]]:
            if costs[successor] < least_cost:
                least_cost = costs[successor]
                chosen[state] = successor


@compiled
def _find_pairs(
    offsets: np.ndarray,
    successors: np.ndarray,
    lengths: np.ndarray,
    costs: np.ndarray,
    pairs: np.ndarray,
) -> None:
    for state in range(len(pairs)):
        own_successors = successors[offsets[state] : offsets[state + 1]]
        least_length = np.inf
        for successor in own_successors:
            least_length = min(least_length, lengths[successor])

        for successor in own_successors:
            column = 0 if lengths[successor] == least_length else 1
            cheapest_so_far = pairs[state, column]
            if cheapest_so_far < 0 or costs[successor] < costs[cheapest_so_far]:
                pairs[state, column] = successor
