"""The boards that games begin from, each with its reference and its step limit."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property
from itertools import chain
from typing import Literal

import numpy as np

from jumping_pegs.errors import TooLargeError
from jumping_pegs.exact.distances import Distances
from jumping_pegs.exact.formulas import always_solvable
from jumping_pegs.exact.reference import MAX_SEARCH_STATES, distances, reference
from jumping_pegs.exact.references import References
from jumping_pegs.puzzle import Puzzle
from pegs_agents.planners.games import Games
from pegs_experiments.evaluation.outcomes import KEPT_MOVES, Outcomes

MAX_STARTS = 5 * 10**6
MAX_WALKED_CELLS = 128
_MAX_CELLS_IN_ALL = 2**29

Wanted = int | Literal["all"] | Sequence[str]
"""A number of boards, all the solvable ones, or those listed."""


@dataclass(frozen=True, eq=False)
class StartBoards:
    """Coded boards of one puzzle. `Outcomes` describes the fields."""

    puzzle: Puzzle
    sampling: str
    boards: np.ndarray
    references: References
    table: Distances | None = None
    """Every board's distance, if the references came from there."""

    @classmethod
    def one(cls, puzzle: Puzzle, board: str | None = None) -> "StartBoards":
        """The puzzle's start, or a board in its place."""
        posed = puzzle.starting_from(board)
        sampling = "standard" if board is None else "given"
        return cls(puzzle, sampling, puzzle.batch(posed.start), References.of_one(reference(posed)))

    @classmethod
    def several(cls, puzzle: Puzzle, wanted: Wanted, seed: int = 0) -> "StartBoards":
        """A sample is uniform if the puzzle can be searched or if every arrangement is solvable.

        Otherwise it comes from long random walks back from the goal.
        """
        table = distances(puzzle)
        count = wanted if isinstance(wanted, int) else None
        if not isinstance(wanted, int | str):
            boards, sampling = puzzle.batch(*wanted), "given"
        elif table is not None:
            boards, sampling = _draw_from_table(table, count, seed)
        else:
            boards, sampling = _draw_without_table(puzzle, count, seed)
        return cls(puzzle, sampling, boards, References.of_boards(puzzle, boards, table), table)

    @cached_property
    def limits(self) -> np.ndarray:
        """Each game's step limit: the env's default, or twice its reference if that is more."""
        return np.maximum(self.puzzle.step_limit, 2 * self.references.moves)

    def outcomes(self, games: Games) -> Outcomes:
        """Set a game from each board beside that board's reference."""
        began_well = None
        if self.table is not None:
            began_well = self.table.of_batch(games.second_boards) == self.references.moves - 1
        opening = None
        if games.moves is not None and len(self.boards) == 1:
            cells = chain.from_iterable(games.moves[0][:KEPT_MOVES])
            opening = np.fromiter(cells, np.int16).reshape(-1, 2)
        return Outcomes(
            puzzle=self.puzzle,
            sampling=self.sampling,
            boards=self.boards,
            references=self.references.with_bounds(self.puzzle, self.boards, games.solved),
            steps=games.steps,
            illegal_actions=games.illegal_actions,
            endings=games.endings,
            nodes_expanded=games.nodes_expanded,
            began_well=began_well,
            opening=opening,
        )


def can_sample(puzzle: Puzzle) -> bool:
    """Whether there is a way to find solvable boards of this puzzle, however large it is."""
    return puzzle.cells <= MAX_WALKED_CELLS or always_solvable(puzzle)


def _draw_from_table(table: Distances, count: int | None, seed: int) -> tuple[np.ndarray, str]:
    if min(count or table.solvable, table.solvable) > MAX_STARTS:
        raise TooLargeError(
            f"{table.puzzle} has {table.solvable:,} solvable boards, past the limit of "
            f"{MAX_STARTS:,} starts; ask for a sample"
        )
    boards = table.sample(count, seed)
    return boards, "all" if len(boards) == table.solvable else "uniform"


def _draw_without_table(puzzle: Puzzle, count: int | None, seed: int) -> tuple[np.ndarray, str]:
    too_large = f"{puzzle} is too large to list its boards (over {MAX_SEARCH_STATES:,} states)"
    if count is None:
        raise TooLargeError(too_large)
    if not can_sample(puzzle):
        raise TooLargeError(
            f"{too_large}, or to walk back from its goal (over {MAX_WALKED_CELLS} cells)"
        )
    most = _MAX_CELLS_IN_ALL // puzzle.cells
    if count > most:
        raise TooLargeError(f"{puzzle} has a limit of {most:,} starts")

    rng = np.random.default_rng(seed)
    if always_solvable(puzzle):
        goals = np.repeat(puzzle.batch(puzzle.goal), count, axis=0)
        return rng.permuted(goals, axis=1), "uniform"
    from jumping_pegs.puzzle.compiled_rules import walk_back  # Loads Numba.

    lengths = np.full(count, 4 * puzzle.cells**2)
    return walk_back(puzzle, puzzle.goal, lengths, rng), "random walks"
