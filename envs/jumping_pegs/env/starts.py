"""Where episodes begin."""

from collections.abc import Sequence
from dataclasses import dataclass, field
from typing import Any

from jumping_pegs.errors import PegsError, one_of, quoted, whole_number
from jumping_pegs.puzzle.definition import Puzzle
from jumping_pegs.puzzle.loading import deal_boards

MAX_SCRAMBLE = 10**6
KINDS = ("standard", "shuffled")

Position = tuple[int, bytes]
"""A puzzle's index, and a coded board of it."""


@dataclass(frozen=True)
class Starts:
    """The standard start, a shuffle, a scramble of the goal, or one of some listed boards."""

    shuffled: bool = False
    scramble: int = 0
    listed: tuple[Position, ...] = field(default=(), repr=False)

    @classmethod
    def read(cls, puzzles: Sequence[Puzzle], starts: Any, scramble: int) -> "Starts":
        """Check the environment's arguments of those names."""
        scramble = whole_number("scramble", scramble, 0, MAX_SCRAMBLE)
        if isinstance(starts, str) and starts.isalpha():
            chosen = cls(shuffled=one_of("starts", starts, KINDS) == "shuffled")
        elif hasattr(starts, "__iter__"):
            boards = [starts] if isinstance(starts, str) else starts
            boards = sorted(boards) if isinstance(boards, set | frozenset) else boards
            chosen = cls(listed=tuple(deal_boards(puzzles, boards)))
        else:
            raise PegsError(f"starts must be standard, shuffled or boards, not {quoted(starts)}")
        if scramble and chosen != cls():
            raise PegsError("scramble and starts both choose the start boards; give one of them")
        return cls(scramble=scramble) if scramble else chosen

    def described(self, puzzles: Sequence[Puzzle]) -> str | list[str]:
        """The `starts` argument that gives these."""
        boards = [puzzles[index].decode(codes) for index, codes in self.listed]
        return boards or KINDS[self.shuffled]
