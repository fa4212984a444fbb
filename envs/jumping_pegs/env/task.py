"""The options that the single and the batched environment share."""

from collections.abc import Mapping, Sequence
from typing import Any

from jumping_pegs.env.observations import Encoder, difference_in_kind
from jumping_pegs.errors import PegsError, quoted, whole_number
from jumping_pegs.puzzle.definition import Puzzle
from jumping_pegs.puzzle.loading import PuzzleLike, load_puzzles, sizes_up_to

MAX_SCRAMBLE = 10**6


class Task:
    """The puzzles to play, what is seen of them, and how episodes begin and end.

    `JumpingPegsEnv` describes the arguments.
    """

    def __init__(
        self,
        puzzle: PuzzleLike | Sequence[PuzzleLike] | None = None,
        observation: str = "board",
        *,
        up_to: int | None = None,
        radius: int = 3,
        scramble: int = 0,
        max_steps: int | None = None,
        **rules: Any,
    ) -> None:
        self.puzzles = [] if puzzle is None else load_puzzles(puzzle, **rules)
        if up_to is not None:
            self.puzzles += load_puzzles(sizes_up_to(up_to), **rules)
        elif puzzle is None:
            self.puzzles = load_puzzles("3-3", **rules)
        if not self.puzzles:
            raise PegsError("the list of puzzles is empty")
        first = self.puzzles[0]
        for other in self.puzzles:
            why = difference_in_kind(first, other)
            if not why and (
                first.forward_only != other.forward_only
                or first.opposite_only != other.opposite_only
                or first.side_of != other.side_of
            ):
                why = "their rules differ"
            if why:
                raise PegsError(f"{first} and {other} cannot share an environment: {why}")
        self.encoder = self.observer = Encoder(self.puzzles, observation, radius)
        _require_goals_told_apart(self.encoder)
        self.actions = first.actions
        self.scramble = whole_number("scramble", scramble, 0, MAX_SCRAMBLE)
        if max_steps is not None:
            max_steps = whole_number("max_steps", max_steps, 1, 10**12)
        self.limits = [max_steps or puzzle.step_limit for puzzle in self.puzzles]

    def options(self) -> dict[str, Any]:
        """The arguments, apart from the puzzles, that make this task."""
        encoder = self.encoder
        return {"observation": encoder.kind, "radius": encoder.radius, "scramble": self.scramble}

    def chosen_start(self, options: Mapping[str, Any] | None) -> tuple[int, bytes] | None:
        """The puzzle and the coded board that `reset` options ask for, if they do."""
        for key in options or ():
            if key != "board":
                raise PegsError(f"unknown reset option {quoted(key)}; the only one is 'board'")
        if not options:
            return None
        for index, puzzle in enumerate(self.puzzles):
            try:
                return index, puzzle.encode(options["board"])
            except PegsError:
                if len(self.puzzles) == 1:
                    raise
        raise PegsError(f"the board {quoted(options['board'])} fits none of the puzzles")


def _require_goals_told_apart(encoder: Encoder) -> None:
    """Refuse two puzzles whose boards look the same and must be taken to different goals."""
    seen: dict[object, Puzzle] = {}
    for puzzle in () if encoder.shows_goal else encoder.puzzles:
        goal = puzzle.encode(puzzle.goal)
        look = (bytes(sorted(goal)), encoder.windows(puzzle).tobytes())
        first = seen.setdefault(look, puzzle)
        if first.encode(first.goal) != goal:
            raise PegsError(
                f"{first} and {puzzle} cannot share an environment: their goals differ, and the "
                f"{encoder.kind} observation does not show the goal; planes does"
            )
