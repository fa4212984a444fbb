"""Score an agent from many start boards at once."""

from dataclasses import dataclass
from typing import Any

import numpy as np

from jumping_pegs.errors import TooLargeError
from jumping_pegs.puzzle import Puzzle
from jumping_pegs.puzzle.compiled_rules import as_keys, find_moves, walk_back
from jumping_pegs.puzzle.rules import replay
from pegs_agents.agent import Agent, Attempt
from pegs_experiments.evaluation.reference import MAX_SEARCH_STATES, distances

MAX_STARTS = 5 * 10**6
MAX_WALKED_CELLS = 128
_CELLS_PER_BATCH = 2**18


@dataclass(frozen=True)
class Played:
    """For each start: the moves taken, or -1 if unsolved, and the board after the first action."""

    moves: np.ndarray
    second_boards: np.ndarray


class Starts:
    """A seeded sample of a puzzle's solvable boards, or all of them if `count` is None.

    The sample is uniform if the puzzle can be searched. If not, it comes from long random walks
    back from the goal, and only the share solved can be measured.
    """

    def __init__(self, puzzle: Puzzle, count: int | None, seed: int = 0) -> None:
        self.puzzle, self._exact = puzzle, distances(puzzle)
        self.distance: np.ndarray | None = None
        if self._exact is not None:
            if min(count or self._exact.solvable, self._exact.solvable) > MAX_STARTS:
                raise TooLargeError(
                    f"{puzzle} has {self._exact.solvable:,} solvable boards, past the limit of "
                    f"{MAX_STARTS:,} starts; ask for a sample"
                )
            self.boards = self._exact.sample(count, seed)
            self.distance = self._exact.of_batch(self.boards)
        elif count is None or puzzle.cells > MAX_WALKED_CELLS:
            raise TooLargeError(
                f"{puzzle} is too large to list its boards (over {MAX_SEARCH_STATES:,} states); "
                f"a sample of starts works up to {MAX_WALKED_CELLS} cells"
            )
        else:
            lengths = np.full(count, 4 * puzzle.cells**2)
            self.boards = walk_back(puzzle, puzzle.goal, lengths, np.random.default_rng(seed))

    def play(self, agent: Agent) -> Played:
        """Play greedily from every start. Games that meet on one board go on as one."""
        puzzle, boards = self.puzzle, self.boards
        goal = as_keys(puzzle.batch(puzzle.goal))[0]
        taken, second_boards = np.full(len(boards), -1), boards
        starts = game_of = np.arange(len(boards))
        landmark, going = as_keys(boards), np.ones(len(boards), bool)
        for step in range(puzzle.step_limit + 1):
            solved = as_keys(boards) == goal
            taken[starts[solved[game_of]]] = step
            going &= ~solved
            kept = np.flatnonzero(going)
            merged = np.arange(len(kept))
            if agent.deterministic:
                _, first, merged = np.unique(as_keys(boards[kept]), True, True)
                kept = kept[first]
            still = going[game_of]
            starts, game_of = starts[still], merged[np.cumsum(going)[game_of[still]] - 1]
            if not len(kept) or step == puzzle.step_limit:
                break
            # Brent's method: a game that returns to its landmark is in a loop.
            landmark = as_keys(boards[kept]) if step.bit_count() <= 1 else landmark[kept]
            boards, going = self._step(agent, boards[kept])
            if agent.deterministic:
                going &= as_keys(boards) != landmark
            if step == 0:
                second_boards = self.boards.copy()
                second_boards[starts] = boards[game_of]
        return Played(taken, second_boards)

    def replay(self, attempts: list[Attempt]) -> Played:
        """Take one attempt for each start, and check it against the plain rules."""
        taken, second_boards = np.full(len(attempts), -1), self.boards.copy()
        for i, (attempt, board) in enumerate(zip(attempts, map(bytes, self.boards), strict=True)):
            second_boards[i] = replay(self.puzzle, attempt.moves[:1], board).codes
            if replay(self.puzzle, attempt.moves, board).solved:
                taken[i] = len(attempt.moves)
        return Played(taken, second_boards)

    def rates(self, played: Played) -> dict[str, Any]:
        """The rates over all starts, and under `by_distance` those for each true distance."""
        solved = played.moves >= 0
        if self._exact is None or self.distance is None:
            unknown = dict.fromkeys(("optimal_rate", "mean_excess", "optimal_actions"))
            return {"starts": len(solved), "solved_rate": _mean(solved), **unknown}
        distance, excess = self.distance, played.moves - self.distance
        closer = self._exact.of_batch(played.second_boards) == distance - 1

        def among(chosen: np.ndarray) -> dict[str, Any]:
            return {
                "starts": int(chosen.sum()),
                "solved_rate": _mean(solved[chosen]),
                "optimal_rate": _mean(excess[chosen] == 0),
                "mean_excess": _mean(excess[chosen & solved]),
                "optimal_actions": _mean(closer[chosen & (distance > 0)]),
            }

        by_distance = [{"distance": int(d), **among(distance == d)} for d in np.unique(distance)]
        return among(distance >= 0) | {"by_distance": by_distance}

    def _step(self, agent: Agent, boards: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """Act in each game, in place. Also say which games had a legal move."""
        alive, size = np.zeros(len(boards), bool), _CELLS_PER_BATCH // self.puzzle.cells
        for first in range(0, len(boards), size):
            moves = find_moves(self.puzzle, boards[first : first + size])
            legal = moves.legal
            if len(rows := np.flatnonzero(legal.any(axis=1))):
                actions = agent.act(self.puzzle, moves.boards[rows], legal[rows])
                alive[first + rows], done = True, legal[rows, actions]
                boards[first + rows[done]] = moves.after(rows[done], actions[done])
        return boards, alive


def _mean(values: np.ndarray) -> float | None:
    return float(values.mean()) if len(values) else None
