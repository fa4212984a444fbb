"""The one record of episodes, with the definitions of excess and of each rate.

Results, benchmark entries, grades and the report are views of it.
"""

from collections.abc import Sequence
from dataclasses import dataclass, field
from functools import cached_property

import numpy as np

from jumping_pegs.exact.reference import Basis, References
from jumping_pegs.puzzle import Puzzle
from jumping_pegs.puzzle.rules import Move
from pegs_agents.planners.rollouts import ENDINGS, SOLVED
from pegs_agents.planners.search import Search

KEPT_MOVES = 12_000
"""The most moves of one episode that its outcome keeps."""
_ALL = slice(None)

Chosen = np.ndarray | slice
"""The indices of some of the episodes."""


@dataclass(frozen=True)
class Shorter:
    """An episode from `board` that took fewer `moves` than the `best_known` solution.

    `solution` is None only if an agent that draws random numbers did not play it again.
    """

    board: str
    best_known: int
    moves: int
    solution: list[Move] | None = field(repr=False)


@dataclass(frozen=True, eq=False)
class Outcomes:
    """One planner's episodes on one puzzle. Each array has an entry for each episode.

    The episode from a puzzle's start is recorded as a set of one, so it is scored as any other is.
    """

    puzzle: Puzzle
    sampling: str
    """How the boards were chosen: `standard`, `given`, `all`, `uniform` or `random walks`."""
    boards: np.ndarray
    """`[episode, cell]`: the coded start boards."""
    references: References
    steps: np.ndarray
    """The actions taken, legal or not."""
    illegal_actions: np.ndarray
    endings: np.ndarray
    """How each episode ended, as an index into `pegs_agents.planners.rollouts.ENDINGS`."""
    nodes_expanded: np.ndarray
    began_well: np.ndarray | None
    """Whether the first action was on a shortest path, if that is known."""
    opening: np.ndarray | None = None
    """`[move, (from, to)]`: if there is only one episode, its first `KEPT_MOVES`, solved or not."""
    shorter_solutions: dict[int, list[Move]] = field(default_factory=dict)
    """By the episode's index, the moves of those that are `shorter_than_best_known`."""
    flawed: "Outcomes | None" = None
    """The episode of `easiest_suboptimal` as a set of one, with its moves, if those were kept."""

    @classmethod
    def of_lengths(
        cls,
        puzzle: Puzzle,
        boards: np.ndarray,
        references: References,
        lengths: Sequence[int | None],
    ) -> "Outcomes":
        """Episodes of which only the steps are known. None stands for an unsolved board."""
        endings = [ENDINGS.index("no solution") if steps is None else SOLVED for steps in lengths]
        zeros = np.zeros(len(lengths), np.int64)
        return cls(
            puzzle=puzzle,
            sampling="given",
            boards=boards,
            references=references,
            steps=np.array([steps or 0 for steps in lengths], np.int64),
            illegal_actions=zeros,
            endings=np.array(endings, np.int8),
            nodes_expanded=zeros,
            began_well=None,
        )

    @property
    def lengths(self) -> list[int | None]:
        """The steps of each episode, or None if it was not solved."""
        pairs = zip(self.steps.tolist(), self.solved, strict=True)
        return [steps if solved else None for steps, solved in pairs]

    @cached_property
    def solved(self) -> np.ndarray:
        return self.endings == SOLVED

    @property
    def solvable(self) -> np.ndarray:
        """False for each start board that is known not to reach the goal."""
        return self.references.basis != Basis.UNSOLVABLE

    @cached_property
    def excess(self) -> np.ndarray:
        """The steps beyond the fewest, or else beyond the best known, illegal actions included.

        An episode that beats a best known length counts as reaching it. The excess is NaN for an
        episode that was not solved, or that has neither reference.
        """
        references = self.references
        unproved = np.nan if references.best_known is None else references.best_known
        lengths = np.where(references.proved, references.moves, unproved)
        return np.where(self.solved, np.maximum(self.steps - lengths, 0), np.nan)

    def solved_rate(self, episodes: Chosen = _ALL) -> float | None:
        return mean(self.solved[episodes])

    def best_rate(self, episodes: Chosen = _ALL) -> float | None:
        """The share of the episodes that have no excess."""
        return mean(self.excess[episodes] == 0)

    def mean_excess(self, episodes: Chosen = _ALL) -> float | None:
        """That of the solved episodes."""
        return mean(self.excess[episodes][self.solved[episodes]])

    def easiest_suboptimal(self) -> int | None:
        """The wasteful episode, or else the unsolved one, that began nearest the goal."""
        references = self.references
        lengths = references.moves if references.best_known is None else references.best_known
        for is_suboptimal in (self.excess > 0, ~self.solved & (lengths > 0)):
            if is_suboptimal.any():
                episodes = np.flatnonzero(is_suboptimal)
                return int(episodes[lengths[episodes].argmin()])
        return None

    def shorter_episodes(self) -> list[Shorter]:
        found = []
        for episode in self.shorter_than_best_known:
            assert self.references.best_known is not None
            shorter = Shorter(
                board=self.puzzle.decode(self.boards[episode]),
                best_known=int(self.references.best_known[episode]),
                moves=int(self.steps[episode] - self.illegal_actions[episode]),
                solution=self.shorter_solutions.get(episode),
            )
            found.append(shorter)
        return found

    @property
    def shorter_than_best_known(self) -> list[int]:
        """The indices of the episodes whose legal moves beat the best known solution."""
        lengths = self.references.best_known
        if lengths is None:
            return []
        legal_moves = self.steps - self.illegal_actions
        return np.flatnonzero(self.solved & (legal_moves < lengths)).tolist()

    @property
    def opening_moves(self) -> list[Move]:
        """`opening` as a list of moves. It is empty if none were kept."""
        if self.opening is None:
            return []
        return [(source, target) for source, target in self.opening.tolist()]


@dataclass(frozen=True)
class PlannerOutcomes:
    """One planner's episode from a puzzle's start, and its episodes from any shuffled boards.

    `solution` and `solutions` are their moves, where those were kept.
    """

    start: Outcomes
    scrambled: Outcomes | None = None
    solution: list[Move] | None = None
    solutions: list[list[Move] | None] | None = None


@dataclass(frozen=True)
class PuzzleOutcomes:
    """All the episodes on one puzzle, from which its `Result` is made. That describes the fields.

    With a `search`, `searched` holds its episodes, and `untrained` those of its control.
    """

    trained_on: bool | None
    greedy: PlannerOutcomes
    search: Search | None = None
    searched: PlannerOutcomes | None = None
    untrained: PlannerOutcomes | None = None
    training_slip: float = 0.0
    sampled: bool = False
    family: str | None = None
    conjectured: int | None = None


def mean(values: np.ndarray) -> float | None:
    """None if there are no values."""
    return float(values.mean()) if len(values) else None
