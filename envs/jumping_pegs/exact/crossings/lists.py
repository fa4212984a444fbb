"""Crossing lists, and the families of them that are searched.

The hole's *position* is the number of pegs on its left. Cut `i` lies just right of position `i`.
Its *crossing list* has a symbol for each move that takes the hole across it, in time order:

    P   a move between position i and a position on its right
    X   a jump over position i, which turns pegs i and i + 1 from WB into BW
    w   a jump over position i, past WW
    b   a jump over position i, past BB

Each move is a `P` at exactly one cut. The number of `X` at a cut is its *traffic*: the white pegs
that must pass it on their way to the goal. No list here has a jump that turns BW back into WB.
"""

from dataclasses import dataclass
from functools import cache, cached_property
from itertools import combinations_with_replacement, product
from typing import NamedTuple

SYMBOLS = "PXwb"
SWEEP = "XP"
"""The hole's way across a cut and back, while it sweeps to and fro."""


class Shape(NamedTuple):
    """The lists that have these two ends, and any number of sweeps between them."""

    front: str
    back: str

    def sweeps(self, traffic: int) -> int:
        """The sweeps between the ends. It is negative if the ends alone have too many `X`."""
        return traffic - self.front.count("X") - self.back.count("X")

    def written(self, traffic: int) -> str:
        """The list of this shape for a cut with this traffic."""
        return self.front + SWEEP * self.sweeps(traffic) + self.back


@dataclass(frozen=True, eq=False)
class ListFamily:
    """The lists `head + XP XP ... XP + tail`, with up to two further `P` between the sweeps.

    Attributes:
        heads: the possible heads. The first is empty.
        tails: the possible tails. The first is empty.
        reach: a single further `P` stands at most this many sweeps from an end.
        reach_of_two: two further `P` each stand at most this many sweeps from an end.
    """

    heads: tuple[str, ...]
    tails: tuple[str, ...]
    reach: int
    reach_of_two: int

    @property
    def heavy_traffic(self) -> int:
        """From this traffic on, which shapes fit together no longer depends on the traffic.

        The ends of two neighbouring lists are then so far apart that, between them, both lists
        make a plain sweep at the same time. That sweep leaves the hole and the peg as it found
        them, so it can be repeated or left out. With less room, a `P` could seem to pass from the
        front of one list to the back of the next, and a length would belong to no real solution.

        Each end holds up to `reach` of the `X`, and the tail one more. Two neighbouring lists may
        be one `X` out of step at each end. That leaves three plain sweeps, of which one is needed.
        """
        return 2 * self.reach + 6

    @cached_property
    def shapes(self) -> list[Shape]:
        """Every shape. The first has two empty ends."""
        placings: list[tuple[int, ...]] = [()]
        placings += [(depth,) for depth in _depths(self.reach)]
        placings += combinations_with_replacement(_depths(self.reach_of_two), 2)

        shapes = []
        for depths, head, tail in product(placings, self.heads, self.tails):
            from_front = [depth for depth in depths if depth > 0]
            from_back = [-depth for depth in depths if depth < 0]
            front = _with_further_p(from_front, SWEEP)
            back = _with_further_p(from_back, SWEEP[::-1])[::-1]
            shapes.append(Shape(head + front, back + tail))
        return shapes


def _depths(reach: int) -> list[int]:
    """Where a further `P` may stand: 2 is after two sweeps, and -2 before the last two."""
    return [depth for depth in range(-reach, reach + 1) if depth != 0]


def _with_further_p(depths: list[int], sweep: str) -> str:
    """Sweeps up to the greatest depth, with a `P` at each depth. [1, 3] gives `XP P XP XP P`."""
    text = ""
    for depth in range(1, max(depths, default=0) + 1):
        text += sweep + "P" * depths.count(depth)
    return text


@cache
def shapes_at(family: ListFamily, traffic: int) -> list[Shape]:
    """One shape for each distinct list with this traffic. A list's *number* is its index here.

    With no traffic, list 0 is the empty one. In heavy traffic, the numbers no longer change.
    """
    if traffic > family.heavy_traffic:
        return shapes_at(family, family.heavy_traffic)

    shape_of_list: dict[str, Shape] = {}
    for shape in family.shapes:
        if shape.sweeps(traffic) >= 0:
            shape_of_list.setdefault(shape.written(traffic), shape)
    return list(shape_of_list.values())


_HEADS = ("", "P", "PP", "PPP", "w", "b", "wP", "bP", "wPP", "Pb")
_TAILS = ("", "X", "P", "PX")

DEFAULT = ListFamily(_HEADS, _TAILS, reach=16, reach_of_two=0)
WIDE = ListFamily(
    heads=(*_HEADS, "PPPP", "Pw", "bPP", "PbP", "PwP", "PPb"),
    tails=(*_TAILS, "PP", "Xw", "Xb"),
    reach=32,
    reach_of_two=3,
)
