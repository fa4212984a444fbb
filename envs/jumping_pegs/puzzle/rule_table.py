"""The rules that a puzzle can change, each declared once.

Puzzle files, flags, env arguments, `Puzzle.identity` and the searches all read this table. To add a
rule:

1. Declare it here, with `reversible=False` if a move can no longer be undone. Give `Puzzle` an
   argument and a dataclass field of that name, and set the field in `__init__`, since equality
   compares only fields.
2. If it changes which cells a move joins, mark it `geometric` and build it into `geometry.py`. If
   that changes the slots, add it to `difference_in_kind` in `env/observations.py`. If it changes
   which pegs may move, build it into `Puzzle._move_table`, which compiled code reads, and into
   `Game` in `rules.py`.
3. In `tests/support.py`, add it to `plain_moves` and to the `puzzles` strategy. The property tests
   then hold every search and env to it.
"""

from dataclasses import dataclass


@dataclass(frozen=True)
class Rule:
    """An argument and attribute of `Puzzle` that changes which moves are legal."""

    key: str
    default: bool | int
    """Its value under the classic rules. A rule is a switch if this is a bool."""
    help: str
    geometric: bool = False
    """True if it changes which cells a move can join; False if which pegs may make the move."""
    reversible: bool = True
    """Whether every legal move can still be undone when the rule is not at its default."""


RULES = (
    Rule("max_jump", 1, "The most pegs that one jump may cross. By default 1.", geometric=True),
    Rule("ring", False, "The ends of the row are adjacent.", geometric=True),
    Rule(
        "forward_only",
        False,
        "The first side moves only right or down, the second left or up.",
        reversible=False,
    ),
    Rule("opposite_only", False, "A peg may jump only pegs of another side."),
)
