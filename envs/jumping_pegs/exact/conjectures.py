"""Look for a formula in a table of minima, in exact arithmetic. A fit is never a proof."""

import itertools
import math
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from fractions import Fraction
from typing import Any

from jumping_pegs.puzzle.family import Sizes

_MAX_DEGREE = 4
_MAX_PERIOD = 4
_CONFIRMATIONS = 2

Polynomial = dict[Sizes, Fraction]
"""The coefficient for each choice of the variables' powers."""


@dataclass(frozen=True)
class Conjecture:
    """A polynomial for each residue of the sizes modulo `period`, from sizes of `first` on."""

    variables: tuple[str, ...]
    first: int
    period: int
    polynomials: dict[Sizes, Polynomial]
    confirmed_on: int
    """The rows that it predicted without having been fitted to them."""
    last: int
    """The largest size in the table."""

    def __str__(self) -> str:
        if self.period == 1:
            return _written(next(iter(self.polynomials.values())), self.variables)
        names = ", ".join(self.variables)
        return "; ".join(
            f"{_written(each, self.variables)} if {names} = "
            f"{', '.join(map(str, residues))} (mod {self.period})"
            for residues, each in sorted(self.polynomials.items())
        )

    def __call__(self, *sizes: int) -> int | None:
        """Its value, or None for sizes below its range."""
        if min(sizes) < self.first:
            return None
        polynomial = self.polynomials[tuple(size % self.period for size in sizes)]
        value = sum((c * _term(sizes, powers) for powers, c in polynomial.items()), Fraction())
        return int(value) if value.denominator == 1 else None

    def to_dict(self) -> dict[str, Any]:
        fields = {"text": str(self), "from": self.first, "confirmed_on": self.confirmed_on}
        if len(self.variables) == 1:
            return fields | {"next": [self(self.last + step) for step in (1, 2, 3)]}
        return fields


def conjecture(rows: Mapping[Sizes, int | None], variables: Sequence[str]) -> Conjecture | None:
    """The simplest formula that these minima bear out. None stands for an unsolvable member.

    Each polynomial is fitted to the smallest sizes that fix it, and must then predict all of its
    other rows, and at least two. At most half of the sizes may be left out at the start.
    """
    last, found = max(map(max, rows), default=0), []
    degrees, periods = range(_MAX_DEGREE + 1), range(1, _MAX_PERIOD + 1)
    for first, period, degree in itertools.product(range(1, last // 2 + 2), periods, degrees):
        terms = [p for p in itertools.product(degrees, repeat=len(variables)) if sum(p) <= degree]
        kept = sorted((sizes for sizes in rows if min(sizes) >= first), key=lambda s: (max(s), s))
        polynomials = {}
        for residues in itertools.product(range(period), repeat=len(variables)):
            own = {s: rows[s] for s in kept if tuple(size % period for size in s) == residues}
            if (polynomial := _fit(own, terms)) is None:
                break
            polynomials[residues] = polynomial
        else:
            confirmed = len(kept) - len(terms) * len(polynomials)
            found.append(Conjecture(tuple(variables), first, period, polynomials, confirmed, last))
            if first == 1:
                break  # Later candidates only have more coefficients.
    return max(found, key=lambda each: each.confirmed_on, default=None)


def _fit(rows: Mapping[Sizes, int | None], terms: list[Sizes]) -> Polynomial | None:
    """Gauss-Jordan elimination, a row at a time. A row that adds no pivot is a prediction."""
    if len(rows) < len(terms) + _CONFIRMATIONS:
        return None
    pivots: dict[int, list[Fraction]] = {}
    for sizes, moves in rows.items():
        if moves is None:
            return None
        row = [Fraction(value) for value in (*(_term(sizes, powers) for powers in terms), moves)]
        for column, pivot in pivots.items():
            row = _minus(row, pivot, row[column])
        lead = next((column for column, value in enumerate(row) if value), None)
        if lead == len(terms):
            return None
        if lead is not None:
            row = [value / row[lead] for value in row]
            pivots = {c: _minus(pivot, row, pivot[lead]) for c, pivot in pivots.items()} | {
                lead: row
            }
    if len(pivots) < len(terms):
        return None
    return {terms[column]: pivot[-1] for column, pivot in pivots.items() if pivot[-1]}


def _minus(row: list[Fraction], other: list[Fraction], times: Fraction) -> list[Fraction]:
    return [a - times * b for a, b in zip(row, other, strict=True)]


def _term(sizes: Sizes, powers: Sizes) -> int:
    return math.prod(size**power for size, power in zip(sizes, powers, strict=True))


def _written(polynomial: Polynomial, variables: Sequence[str]) -> str:
    """As people write it: `mn + m + n`, or `(n^2 + 3n)/2`."""
    below, words = math.lcm(*(c.denominator for c in polynomial.values())), []
    for powers in sorted(polynomial, key=lambda powers: (sum(powers), powers), reverse=True):
        factor = int(polynomial[powers] * below)
        letters = "".join(
            name + f"^{power}" * (power > 1)
            for name, power in zip(variables, powers, strict=True)
            if power
        )
        words += [
            "-" if factor < 0 else "+",
            f"{abs(factor) if abs(factor) > 1 or not letters else ''}{letters}",
        ]
    text = " ".join(words).removeprefix("+ ") or "0"
    return text if below == 1 else f"({text})/{below}"
