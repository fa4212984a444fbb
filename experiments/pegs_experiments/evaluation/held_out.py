"""The puzzles that an agent plays by default: its training puzzles, and held-out ones."""

from collections.abc import Iterator, Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass
from itertools import product
from typing import Any

from jumping_pegs.errors import TooLargeError
from jumping_pegs.exact.formulas import formula
from jumping_pegs.puzzle import Puzzle
from jumping_pegs.puzzle.family import MAX_UP_TO, Family, Sizes
from jumping_pegs.puzzle.loading import load_puzzles
from pegs_agents.agent import Agent, training_puzzles
from pegs_experiments.paper import PAPER_SIZES

ROW_SIZES = (*PAPER_SIZES, "10-10", "100-100", "1000-1000")


@dataclass(frozen=True)
class Scope:
    """All that an agent says about the puzzles that it can play.

    Attributes:
        trained_on: its training puzzles. It is empty if they are not known.
        family: their template, if they have one.
        max_cells: the most cells of a held-out puzzle that it is given by default.
        plays_any_row: it was trained only on m-n rows with a formula, and can play 1000-1000.
            If its training is not known, that is assumed.
    """

    trained_on: list[Puzzle]
    family: str | None
    max_cells: int
    plays_any_row: bool

    @classmethod
    def of(cls, agent: Agent) -> "Scope":
        trained_on = training_puzzles(agent)
        if not trained_on:
            plays_any_row = True
        elif all(formula(puzzle) for puzzle in trained_on):
            longest_rows = rows_like(trained_on, ROW_SIZES[-1:])
            plays_any_row = not any(agent.why_unreadable(row) for row in longest_rows)
        else:
            plays_any_row = False
        return cls(trained_on, agent.family, agent.default_cells, plays_any_row)


def default_puzzles(scope: Scope) -> list[Puzzle]:
    """The puzzles to play when none are named."""
    if scope.family:
        larger = _larger_members(Family(scope.family), scope.trained_on)
        return scope.trained_on + _at_most(scope.max_cells, larger)
    if not scope.plays_any_row:
        return scope.trained_on

    rows = _at_most(scope.max_cells, rows_like(scope.trained_on, ROW_SIZES))
    return list(dict.fromkeys(rows + _rows_beyond_up_to(scope.trained_on)))


def rows_like(trained_on: Sequence[Puzzle], sizes: Sequence[str]) -> list[Puzzle]:
    """Rows of these sizes, under each set of rules that the training rows have."""
    rows = []
    for rules in distinct_row_rules(trained_on):
        rows += load_puzzles(list(sizes), **rules)
    return rows


def distinct_row_rules(puzzles: Sequence[Puzzle]) -> list[dict[str, Any]]:
    """The distinct rules of these puzzles if all are m-n rows, and else just the classic rules."""
    all_are_rows = all(puzzle.size for puzzle in puzzles)
    if not puzzles or not all_are_rows:
        return [{}]

    distinct = []
    for puzzle in puzzles:
        rules = dict(puzzle.rules)
        if "sides" in rules:
            # This rule names colours, and those of a row that is given by its size are W and B.
            as_white_and_black = str.maketrans(puzzle.colours, "WB")
            rules["sides"] = [side.translate(as_white_and_black) for side in rules["sides"]]
        if rules not in distinct:
            distinct.append(rules)
    return distinct


def family_members(
    family: Family, rules: Mapping[str, Any], max_cells: int
) -> Iterator[tuple[Sizes, Puzzle]]:
    """Each member of at most `max_cells` cells, with its sizes: `(n,)` or `(m, n)`."""
    leading_sizes: list[Sizes] = [()]
    if len(family.variables) == 2:
        leading_sizes = [(m,) for m in range(1, MAX_UP_TO + 1)]

    for leading in leading_sizes:
        for n in range(1, MAX_UP_TO + 1):
            sizes = (*leading, n)
            try:
                member = family.member(*sizes, **rules)
            except TooLargeError:
                break
            if member.cells > max_cells:
                break
            yield sizes, member


def _at_most(max_cells: int, puzzles: list[Puzzle]) -> list[Puzzle]:
    return [puzzle for puzzle in puzzles if puzzle.cells <= max_cells]


def _rows_beyond_up_to(trained_on: Sequence[Puzzle]) -> list[Puzzle]:
    """The training rows that no `up_to` can have added, such as 20-20 beside those up to 5-5."""
    sizes = {puzzle.size for puzzle in trained_on}
    up_to = 0
    while sizes.issuperset(product(range(1, up_to + 2), repeat=2)):
        up_to += 1
    return [puzzle for puzzle in trained_on if puzzle.size and max(puzzle.size) > up_to]


def _larger_members(family: Family, trained_on: Sequence[Puzzle]) -> list[Puzzle]:
    """After training on the family up to size K, its members of the sizes K + 1, K + 2 and 2K."""
    rules = trained_on[-1].rules
    max_cells = max(puzzle.cells for puzzle in trained_on)

    trained_size = 0
    for sizes, member in family_members(family, rules, max_cells):
        if member in trained_on:
            trained_size = max(trained_size, *sizes)

    held_out_sizes = {trained_size + 1, trained_size + 2, 2 * trained_size}
    held_out_sizes.discard(0)
    larger = []
    with suppress(TooLargeError):
        for size in sorted(held_out_sizes):
            equal_sizes = [size] * len(family.variables)
            larger.append(family.member(*equal_sizes, **rules))
    return larger
