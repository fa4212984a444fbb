"""What the planners that search have in common."""

from abc import ABC, abstractmethod
from typing import Any, ClassVar, NamedTuple

import numpy as np

from jumping_pegs.errors import PegsError
from jumping_pegs.puzzle import Puzzle
from pegs_agents.agent import Agent, Estimator, Trajectory, checked_costs
from pegs_agents.planners.planner import Planner

_CACHE_SIZE = 500_000
"""The cache of estimates is emptied when it holds more boards than this."""


class Children(NamedTuple):
    """The legal moves from some boards. Each list has an entry for each move."""

    parents: list[int]
    """The index, among the boards expanded, of the board that the move is made on."""
    sources: list[int]
    targets: list[int]
    boards: list[bytes]
    """The board after the move."""


class SearchSpace:
    """One puzzle's boards, as `bytes`, with one agent's estimates of them."""

    def __init__(self, agent: Estimator, puzzle: Puzzle) -> None:
        self.puzzle = puzzle
        self.goal = puzzle.encode(puzzle.goal)
        self._agent = agent
        self._cache: dict[bytes, float] = {}

    def expand(self, boards: list[bytes]) -> Children:
        from jumping_pegs.puzzle.compiled_rules import as_keys, find_moves  # Loads Numba.

        moves = find_moves(self.puzzle, self._as_array(boards))
        rows, actions, next_boards = moves.successors()
        return Children(
            parents=rows.tolist(),
            sources=moves.source[rows, actions].tolist(),
            targets=moves.target[rows, actions].tolist(),
            boards=as_keys(next_boards).tolist(),
        )

    def estimates(self, boards: list[bytes]) -> list[float]:
        """The agent's estimates. They are cached, as searches often meet the same boards."""
        cache = self._cache
        if len(cache) > _CACHE_SIZE:
            cache.clear()

        new = [board for board in boards if board not in cache]
        if new:
            costs = checked_costs(self._agent, self.puzzle, self._as_array(new))
            cache.update(zip(new, costs.tolist(), strict=True))
        return [cache[board] for board in boards]

    def _as_array(self, boards: list[bytes]) -> np.ndarray:
        codes = bytearray().join(boards)
        return np.frombuffer(codes, np.uint8).reshape(len(boards), -1)


class Search(ABC):
    """A method of search, with its settings. `Searcher` pairs it with an agent."""

    option: ClassVar[str]
    """The argument of `evaluate` that asks for it."""
    name: ClassVar[str]
    """What tables call it."""

    @property
    @abstractmethod
    def options(self) -> dict[str, Any]:
        """The arguments of `evaluate` that give these settings."""

    @property
    @abstractmethod
    def description(self) -> str:
        """A phrase for use in a sentence, such as "a beam of 16"."""

    @abstractmethod
    def run(self, space: SearchSpace, board: bytes, limit: int) -> Trajectory:
        """Look for a solution of at most `limit` moves."""

    @property
    def label(self) -> str:
        """Its name and main setting, as in `beam 16`."""
        return f"{self.name} {self.options[self.option]:g}"


class Searcher(Planner):
    """Plays each episode by a search that the agent's estimates guide."""

    def __init__(self, agent: Agent, search: Search) -> None:
        if not isinstance(agent, Estimator):
            raise PegsError(
                f"{search.option} needs a value agent or an Estimator, which estimates the moves "
                "still to go"
            )
        self.search = search
        self._agent = agent
        self._space: SearchSpace | None = None

    def trajectory(self, puzzle: Puzzle, board: bytes, limit: int) -> Trajectory:
        if self._space is None or self._space.puzzle != puzzle:
            self._space = SearchSpace(self._agent, puzzle)
        return self.search.run(self._space, board, limit)

    def control(self) -> "Searcher | None":
        """The same search with the agent as it was before training, if the agent offers that."""
        untrained = self._agent.untrained()
        if untrained is None:
            return None
        return Searcher(untrained, self.search)
