"""Where episodes begin."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass, field
from typing import Any

from jumping_pegs.errors import PegsError, one_of, quoted, whole_number
from jumping_pegs.puzzle.definition import Puzzle
from jumping_pegs.puzzle.loading import match_boards

KINDS = ("standard", "shuffled")
DEFAULT_STARTS = "standard"
DEFAULT_SCRAMBLE = 0
MAX_SCRAMBLE = 10**6

Position = tuple[int, bytes]
"""A puzzle's index in its task, and a coded board of that puzzle."""


@dataclass(frozen=True)
class Starts:
    """How the first board of an episode is chosen.

    At most one field is set. With none, episodes begin at the puzzle's standard start.

    Attributes:
        shuffled: begin at a random arrangement of the pegs.
        scramble: begin up to this many random moves back from the goal.
        listed: begin at one of these positions.
    """

    shuffled: bool = False
    scramble: int = 0
    listed: tuple[Position, ...] = field(default=(), repr=False)

    @classmethod
    def read(cls, puzzles: Sequence[Puzzle], starts: Any, scramble: int) -> "Starts":
        """Check the environment's `starts` and `scramble` arguments, and combine them."""
        scramble = whole_number("scramble", scramble, 0, MAX_SCRAMBLE)

        # Text of ASCII letters alone has no hole, so it names a kind. Any other text is one board.
        if isinstance(starts, str) and starts.isascii() and starts.isalpha():
            kind = one_of("starts", starts, KINDS)
            chosen = cls(shuffled=kind == "shuffled")
        elif hasattr(starts, "__iter__"):
            positions = match_boards(puzzles, _in_fixed_order(starts))
            chosen = cls(listed=tuple(positions))
        else:
            raise PegsError(f"starts must be standard, shuffled or boards, not {quoted(starts)}")

        if not scramble:
            return chosen
        if chosen.shuffled or chosen.listed:
            raise PegsError("scramble and starts both choose the start boards; give one of them")
        return cls(scramble=scramble)

    def described(self, puzzles: Sequence[Puzzle]) -> str | list[str]:
        """The value of the `starts` argument that stands for these starts."""
        if self.listed:
            return [puzzles[index].decode(codes) for index, codes in self.listed]
        return "shuffled" if self.shuffled else "standard"


def _in_fixed_order(boards: Any) -> Iterable[Any]:
    """One board or a collection of them. A set is sorted, so that a seed draws the same boards."""
    if isinstance(boards, str):
        return [boards]
    if isinstance(boards, set | frozenset):
        return sorted(boards)
    return boards
