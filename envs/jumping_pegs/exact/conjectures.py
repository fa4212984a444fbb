"""Look for a formula in a table of minima, in exact arithmetic. A fit is never a proof."""

import itertools
import math
from collections.abc import Callable, Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass
from fractions import Fraction
from functools import cache
from typing import Any

from jumping_pegs.errors import PegsError
from jumping_pegs.exact.search.choice import PLAIN_UP_TO
from jumping_pegs.exact.solver import solve
from jumping_pegs.puzzle.counting import state_count
from jumping_pegs.puzzle.family import MAX_UP_TO, Family, Sizes

_MAX_DEGREE = 4
_MAX_PERIOD = 4
_LEAST_CONFIRMATIONS = 2
"""The rows that even the simplest polynomial must predict, beyond those that it is fitted to."""
_FURTHER_SIZES = 5
_HUGE_SIZE = 10**6
"""No member is this large, so its bound is 0. It catches formulas that end up negative."""

Polynomial = dict[Sizes, Fraction]
"""The coefficient for each choice of the variables' powers: `{(2, 1): 3}` is 3 m^2 n."""


@dataclass(frozen=True)
class Conjecture:
    """A polynomial for each residue of the sizes modulo `period`, from sizes of `first` on.

    With a period of 2 and one variable, `polynomials[(0,)]` is for even sizes and
    `polynomials[(1,)]` for odd ones.
    """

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
            only_polynomial = next(iter(self.polynomials.values()))
            return _polynomial_text(only_polynomial, self.variables)

        names = ", ".join(self.variables)
        cases = []
        for residues, polynomial in sorted(self.polynomials.items()):
            text = _polynomial_text(polynomial, self.variables)
            values = ", ".join(map(str, residues))
            cases.append(f"{text} if {names} = {values} (mod {self.period})")
        return "; ".join(cases)

    def __call__(self, *sizes: int) -> int | None:
        """Its value, or None if a size is below its range or the value is not a whole number."""
        if min(sizes) < self.first:
            return None
        polynomial = self.polynomials[_residues(sizes, self.period)]
        value = Fraction()
        for powers, coefficient in polynomial.items():
            value += coefficient * _term(sizes, powers)
        return int(value) if value.denominator == 1 else None

    def to_dict(self) -> dict[str, Any]:
        """Its fields for JSON. With one variable they include the next three values."""
        fields: dict[str, Any] = {
            "text": str(self),
            "from": self.first,
            "confirmed_on": self.confirmed_on,
        }
        if len(self.variables) == 1:
            fields["next"] = [self(self.last + step) for step in (1, 2, 3)]
        return fields


def conjecture(
    rows: Mapping[Sizes, int | None],
    variables: Sequence[str],
    lower_bound: Callable[[Sizes], int] = lambda _: 0,
    further_rows: Callable[[], Mapping[Sizes, int | None]] = dict,
) -> Conjecture | None:
    """The simplest formula that these minima bear out. None stands for an unsolvable member.

    Each polynomial is fitted to the smallest sizes that fix it, and must then predict all of its
    other rows: at least two, and at least one fewer than it has coefficients. At most half of the
    sizes may be left out at the start, and no more than the formula predicts. On larger sizes it
    must not fall below `lower_bound`, and must predict the `further_rows` that are in its range.
    """
    last = max((max(sizes) for sizes in rows), default=0)
    firsts = range(1, last // 2 + 2)
    periods = range(1, _MAX_PERIOD + 1)
    degrees = range(_MAX_DEGREE + 1)
    smallest_first = sorted(rows, key=lambda sizes: (max(sizes), sizes))

    found = []
    for first, period, degree in itertools.product(firsts, periods, degrees):
        kept = {sizes: rows[sizes] for sizes in smallest_first if min(sizes) >= first}
        terms = _terms_up_to(degree, len(variables))
        polynomials = _fit_each_residue(kept, terms, period, len(variables))
        if polynomials is None:
            continue

        confirmed_on = len(kept) - len(terms) * len(polynomials)
        fitted = Conjecture(tuple(variables), first, period, polynomials, confirmed_on, last)
        sizes_left_out = first - 1
        if confirmed_on < sizes_left_out or _falls_below(fitted, lower_bound):
            continue
        if any(
            fitted(*sizes) != moves
            for sizes, moves in further_rows().items()
            if min(sizes) >= first
        ):
            continue

        found.append(fitted)
        if first == 1:
            break  # Later candidates only have more coefficients.
    return max(found, key=lambda candidate: candidate.confirmed_on, default=None)


def conjecture_for(
    family: Family, rules: Mapping[str, Any], rows: Mapping[Sizes, int | None]
) -> Conjecture | None:
    """`conjecture`, tried on the family's next members where they are quick to search."""
    last = max((max(sizes) for sizes in rows), default=0)

    @cache
    def further_rows() -> dict[Sizes, int | None]:
        found = {}
        for sizes in set(family.sizes(min(last + _FURTHER_SIZES, MAX_UP_TO))) - rows.keys():
            with suppress(PegsError):
                member = family.member(*sizes, **rules)
                if state_count(member) <= PLAIN_UP_TO:
                    found[sizes] = solve(member, method="bfs").moves
        return found

    return conjecture(rows, family.variables, _bound_for(family, rules), further_rows)


def _bound_for(family: Family, rules: Mapping[str, Any]) -> Callable[[Sizes], int]:
    """A function that gives a member's lower bound, or 0 where there is no such member."""

    def bound(sizes: Sizes) -> int:
        from jumping_pegs.exact.bounds import lower_bound  # Loads SciPy.

        try:
            return lower_bound(family.member(*sizes, **rules)) or 0
        except PegsError:
            return 0

    return bound


def _falls_below(fitted: Conjecture, lower_bound: Callable[[Sizes], int]) -> bool:
    """Whether it predicts too few moves just past the table, further on, or in the end."""
    last = fitted.last
    for size in (last + 1, last + 2, last + 3, 2 * last, 4 * last, _HUGE_SIZE):
        sizes = (size,) * len(fitted.variables)
        moves = fitted(*sizes)
        if moves is not None and moves < lower_bound(sizes):
            return True
    return False


def _terms_up_to(degree: int, variable_count: int) -> list[Sizes]:
    """The powers of the variables in each term of a polynomial of this total degree."""
    every_choice = itertools.product(range(degree + 1), repeat=variable_count)
    return [powers for powers in every_choice if sum(powers) <= degree]


def _residues(sizes: Sizes, period: int) -> Sizes:
    return tuple(size % period for size in sizes)


def _fit_each_residue(
    rows: Mapping[Sizes, int | None], terms: list[Sizes], period: int, variable_count: int
) -> dict[Sizes, Polynomial] | None:
    """A polynomial for each residue of the sizes, or None if any residue has none."""
    polynomials = {}
    for residues in itertools.product(range(period), repeat=variable_count):
        own_rows = {sizes: rows[sizes] for sizes in rows if _residues(sizes, period) == residues}
        polynomial = _fit(own_rows, terms)
        if polynomial is None:
            return None
        polynomials[residues] = polynomial
    return polynomials


def _fit(rows: Mapping[Sizes, int | None], terms: list[Sizes]) -> Polynomial | None:
    """The one polynomial with these terms that gives every row, or None.

    Each row is a linear equation in the coefficients: the value of each term, and then the moves.
    With the terms 1, n and n^2, the row of 15 moves at n = 3 is `[1, 3, 9, 15]`. The equations are
    solved by Gauss-Jordan elimination, one at a time. One that reduces to all zeros was predicted
    by those before it.
    """
    confirmations = max(_LEAST_CONFIRMATIONS, len(terms) - 1)
    if len(rows) < len(terms) + confirmations:
        return None

    # For each column solved so far: an equation with 1 there, and 0 in the other solved columns.
    pivots: dict[int, list[Fraction]] = {}
    for sizes, moves in rows.items():
        if moves is None:
            return None
        equation = [Fraction(_term(sizes, powers)) for powers in terms]
        equation.append(Fraction(moves))
        for column, pivot in pivots.items():
            equation = _subtract(equation, pivot, times=equation[column])

        nonzero_columns = [column for column, value in enumerate(equation) if value]
        if not nonzero_columns:
            continue
        lead = nonzero_columns[0]
        if lead == len(terms):
            return None  # Only the moves are left, so this row contradicts the earlier ones.

        new_pivot = [value / equation[lead] for value in equation]
        for column, pivot in pivots.items():
            pivots[column] = _subtract(pivot, new_pivot, times=pivot[lead])
        pivots[lead] = new_pivot

    if len(pivots) < len(terms):
        return None
    polynomial = {}
    for column, pivot in pivots.items():
        coefficient = pivot[-1]
        if coefficient:
            polynomial[terms[column]] = coefficient
    return polynomial


def _subtract(equation: list[Fraction], other: list[Fraction], times: Fraction) -> list[Fraction]:
    return [a - times * b for a, b in zip(equation, other, strict=True)]


def _term(sizes: Sizes, powers: Sizes) -> int:
    return math.prod(size**power for size, power in zip(sizes, powers, strict=True))


def _polynomial_text(polynomial: Polynomial, variables: Sequence[str]) -> str:
    """As people write it: `mn + m + n`, or `(n^2 + 3n)/2`."""
    denominator = math.lcm(*(coefficient.denominator for coefficient in polynomial.values()))
    highest_first = sorted(polynomial, key=lambda powers: (sum(powers), powers), reverse=True)

    parts = []
    for powers in highest_first:
        factor = int(polynomial[powers] * denominator)
        parts.append("-" if factor < 0 else "+")
        parts.append(_term_text(abs(factor), powers, variables))
    text = " ".join(parts).removeprefix("+ ") or "0"

    if denominator == 1:
        return text
    return f"({text})/{denominator}"


def _term_text(factor: int, powers: Sizes, variables: Sequence[str]) -> str:
    """`3m^2n`, `mn` or `1`."""
    letters = ""
    for name, power in zip(variables, powers, strict=True):
        if power == 1:
            letters += name
        elif power > 1:
            letters += f"{name}^{power}"

    if factor > 1 or not letters:
        return f"{factor}{letters}"
    return letters
