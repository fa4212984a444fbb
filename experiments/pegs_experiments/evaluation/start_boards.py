"""The boards that episodes begin from, each with its reference and its step limit."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property
from itertools import chain
from typing import Literal

import numpy as np

from jumping_pegs.errors import TooLargeError
from jumping_pegs.exact.distances import Distances
from jumping_pegs.exact.reference import References, distances, proved_references, reference
from jumping_pegs.exact.search.limits import MAX_SEARCH_STATES
from jumping_pegs.puzzle import Puzzle
from jumping_pegs.puzzle.rules import always_solvable
from pegs_agents.planners.rollouts import Rollouts
from pegs_experiments.evaluation.outcomes import KEPT_MOVES, Outcomes

MAX_STARTS = 5 * 10**6
MAX_WALKED_CELLS = 128
"""The largest board that is scrambled by a random walk."""
_MAX_SAMPLE_CELLS = 2**29
"""The most cells in all the boards of one sample together."""
_WALK_LENGTH_FACTOR = 4
"""A random walk's moves are this many times the square of the board's cells."""

StartSpec = int | Literal["all"] | Sequence[str]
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
    def one(cls, puzzle: Puzzle, board: str | None = None, prove: bool = False) -> "StartBoards":
        """The puzzle's start, or a board in its place."""
        played_puzzle = puzzle.starting_from(board)
        known = reference(played_puzzle, prove=True) if prove else reference(played_puzzle)
        return cls(
            puzzle=puzzle,
            sampling="standard" if board is None else "given",
            boards=puzzle.batch(played_puzzle.start),
            references=References.of_each([known]),
        )

    @classmethod
    def several(
        cls, puzzle: Puzzle, wanted: StartSpec, seed: int = 0, prove: bool = False
    ) -> "StartBoards":
        """The listed boards, all the solvable ones, or a sample of those.

        A sample is uniform if the puzzle can be searched or if every arrangement is solvable.
        Otherwise it comes from long random walks back from the goal.
        """
        table = distances(puzzle)
        if isinstance(wanted, int | str):
            count = None if isinstance(wanted, str) else wanted
            if table is None:
                boards, sampling = draw_without_table(puzzle, count, seed)
            else:
                boards, sampling = _draw_from_table(table, count, seed)
        else:
            boards = puzzle.batch(*wanted)
            sampling = "given"

        if prove and table is None:
            played = [puzzle.starting_from(puzzle.decode(board)) for board in boards]
            references = References.of_each(proved_references(played))
        else:
            references = References.of_boards(puzzle, boards, table)
        return cls(puzzle, sampling, boards, references, table)

    @cached_property
    def limits(self) -> np.ndarray:
        """Each episode's step limit: the env's default, or twice its reference if that is more."""
        return np.maximum(self.puzzle.step_limit, 2 * self.references.moves)

    def outcomes(self, rollouts: Rollouts) -> Outcomes:
        """Join the episodes played from these boards with the boards' references."""
        began_well = None
        if self.table is not None:
            # An action is on a shortest path if it brings the goal one move nearer.
            distance_after_first_action = self.table.of_batch(rollouts.next_boards)
            began_well = distance_after_first_action == self.references.moves - 1

        opening = None
        if rollouts.moves is not None and len(self.boards) == 1:
            kept_moves = rollouts.moves[0][:KEPT_MOVES]
            cells = np.fromiter(chain.from_iterable(kept_moves), np.int16)
            opening = cells.reshape(-1, 2)

        return Outcomes(
            puzzle=self.puzzle,
            sampling=self.sampling,
            boards=self.boards,
            references=self.references.with_bounds(self.puzzle, self.boards, rollouts.solved),
            steps=rollouts.steps,
            illegal_actions=rollouts.illegal_actions,
            endings=rollouts.endings,
            nodes_expanded=rollouts.nodes_expanded,
            began_well=began_well,
            opening=opening,
        )


def can_sample(puzzle: Puzzle) -> bool:
    """Whether there is a way to find solvable boards of this puzzle, however large it is."""
    return puzzle.cells <= MAX_WALKED_CELLS or always_solvable(puzzle)


def _draw_from_table(table: Distances, count: int | None, seed: int) -> tuple[np.ndarray, str]:
    """`count` solvable boards, or all of them for None, and the name of their sampling."""
    boards_to_draw = table.solvable
    if count:
        boards_to_draw = min(count, table.solvable)
    if boards_to_draw > MAX_STARTS:
        raise TooLargeError(
            f"{table.puzzle} has {table.solvable:,} solvable boards, past the limit of "
            f"{MAX_STARTS:,} starts; ask for a sample"
        )

    boards = table.sample(count, seed)
    sampling = "all" if len(boards) == table.solvable else "uniform"
    return boards, sampling


def draw_without_table(puzzle: Puzzle, count: int | None, seed: int) -> tuple[np.ndarray, str]:
    """`count` solvable boards of a puzzle too large to search, and the name of their sampling."""
    too_large = f"{puzzle} is too large to list its boards (over {MAX_SEARCH_STATES:,} states)"
    if count is None:
        raise TooLargeError(too_large)
    if not can_sample(puzzle):
        raise TooLargeError(
            f"{too_large}, or to walk back from its goal (over {MAX_WALKED_CELLS} cells)"
        )
    max_count = _MAX_SAMPLE_CELLS // puzzle.cells
    if count > max_count:
        raise TooLargeError(f"{puzzle} has a limit of {max_count:,} starts")

    rng = np.random.default_rng(seed)
    if always_solvable(puzzle):
        goals = np.repeat(puzzle.batch(puzzle.goal), count, axis=0)
        shuffled = rng.permuted(goals, axis=1)
        return shuffled, "uniform"

    from jumping_pegs.puzzle.compiled_rules import walk_back  # Loads Numba.

    walk_lengths = np.full(count, _WALK_LENGTH_FACTOR * puzzle.cells**2)
    walked = walk_back(puzzle, puzzle.goal, walk_lengths, rng)
    return walked, "random walks"
