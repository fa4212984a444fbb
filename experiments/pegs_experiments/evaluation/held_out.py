"""Choose the puzzles that an agent plays, and conjecture the minima of a family's members."""

from collections.abc import Iterator, Mapping, Sequence
from contextlib import suppress
from dataclasses import replace
from itertools import product
from typing import Any

from jumping_pegs.errors import TooLargeError
from jumping_pegs.exact.conjectures import conjecture_for
from jumping_pegs.exact.formulas import formula
from jumping_pegs.exact.reference import reference
from jumping_pegs.puzzle import Puzzle
from jumping_pegs.puzzle.family import MAX_UP_TO, Family, Sizes
from jumping_pegs.puzzle.loading import gather_puzzles, load_puzzles
from pegs_agents.agent import Agent, training_puzzles
from pegs_experiments.evaluation.results import Result
from pegs_experiments.paper import PAPER_SIZES

LARGE_SIZES = ("10-10", "100-100", "1000-1000")


def default_puzzles(agent: Agent, small: bool = False) -> list[Puzzle]:
    """The puzzles to play when none are named. With `small`, only those trained on, if any."""
    trained_on = training_puzzles(agent)
    if trained_on and small:
        return trained_on
    if agent.family:
        return trained_on + _larger_members(agent, Family(agent.family))
    if trained_on and not plays_any_row(agent, trained_on):
        return trained_on

    sizes = list(PAPER_SIZES)
    if not small:
        sizes += LARGE_SIZES
    rows = [row for row in rows_like(trained_on, sizes) if row.cells <= agent.default_cells]
    readable = [row for row in rows if not agent.why_unreadable(row)]
    # If it can read none, all are returned, so that the evaluation refuses them and says why.
    return list(dict.fromkeys([*readable, *_named_rows(trained_on)])) or rows


def _named_rows(trained_on: Sequence[Puzzle]) -> list[Puzzle]:
    """The training rows that no `up_to` can have added, such as 20-20 beside those up to 5-5."""
    sizes = {puzzle.size for puzzle in trained_on}
    up_to = 0
    while sizes.issuperset(product(range(1, up_to + 2), repeat=2)):
        up_to += 1
    return [puzzle for puzzle in trained_on if puzzle.size and max(puzzle.size) > up_to]


def plays_any_row(agent: Agent, usual: Sequence[Puzzle]) -> bool:
    """Whether the agent's usual puzzles are rows with a formula, and it can read other sizes."""
    if not all(formula(puzzle) for puzzle in usual):
        return False
    rows = rows_like(usual, [*PAPER_SIZES, *LARGE_SIZES])
    return not any(agent.why_unreadable(row) for row in rows)


def rows_like(usual: Sequence[Puzzle], sizes: Sequence[str]) -> list[Puzzle]:
    """Rows of these sizes, under each set of rules that the usual rows have."""
    rows = []
    for rules in _distinct_row_rules(usual):
        rows += load_puzzles(list(sizes), **rules)
    return rows


def named_puzzles(
    agent: Agent, puzzles: Any, family: str | None, up_to: int | None, rules: Mapping[str, Any]
) -> list[Puzzle]:
    """The puzzles asked for, under `rules`.

    Where `up_to` means the agent's own family or rows, those members also keep the rules that it
    was trained with, unless `rules` overrides them.
    """
    is_own_family = family is None or family == agent.family
    if up_to is None or not is_own_family:
        return gather_puzzles(puzzles, family, up_to, **rules)

    trained_on = training_puzzles(agent)
    rule_sets: Sequence[Mapping[str, Any]]
    if agent.family and trained_on:
        rule_sets = [trained_on[-1].rules]
    else:
        rule_sets = _distinct_row_rules(trained_on)

    members = []
    for training_rules in rule_sets:
        member_rules = {**training_rules, **rules}
        members += gather_puzzles(None, agent.family, up_to, **member_rules)
    distinct_members = list(dict.fromkeys(members))
    return load_puzzles(puzzles or [], **rules) + distinct_members


def _distinct_row_rules(puzzles: Sequence[Puzzle]) -> list[dict[str, Any]]:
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


def with_conjectures(results: dict[Puzzle, Result], template: str | None) -> dict[Puzzle, Result]:
    """Fill in `family` and `conjectured` in the results of the template's members.

    The conjecture is a formula fitted to those of their minima that are known exactly.
    """
    if template is None or not results:
        return results

    family = Family(template)
    max_cells = max(puzzle.cells for puzzle in results)
    last_puzzle = list(results)[-1]
    candidates = _members(family, last_puzzle.rules, max_cells)
    played_members = {sizes: puzzle for sizes, puzzle in candidates if puzzle in results}

    exact_minima = {}
    for sizes, puzzle in played_members.items():
        known = reference(puzzle)
        if known.lower_bound is None:
            exact_minima[sizes] = known.optimum
    fitted_formula = conjecture_for(family, last_puzzle.rules, exact_minima)

    labelled = dict(results)
    for sizes, puzzle in played_members.items():
        conjectured = fitted_formula(*sizes) if fitted_formula else None
        labelled[puzzle] = replace(results[puzzle], family=template, conjectured=conjectured)
    return labelled


def _members(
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


def _larger_members(agent: Agent, family: Family) -> list[Puzzle]:
    """The held-out members for an agent that was trained on the family up to size K.

    They are those of the sizes K + 1, K + 2 and 2K that it can read.
    """
    trained_on = training_puzzles(agent)
    rules = trained_on[-1].rules
    max_cells = max(puzzle.cells for puzzle in trained_on)

    trained_size = 0
    for sizes, member in _members(family, rules, max_cells):
        if member in trained_on:
            trained_size = max(trained_size, *sizes)

    held_out_sizes = {trained_size + 1, trained_size + 2, 2 * trained_size}
    held_out_sizes.discard(0)
    larger = []
    with suppress(TooLargeError):
        for size in sorted(held_out_sizes):
            equal_sizes = [size] * len(family.variables)
            larger.append(family.member(*equal_sizes, **rules))

    small_enough = [puzzle for puzzle in larger if puzzle.cells <= agent.default_cells]
    return [puzzle for puzzle in small_enough if not agent.why_unreadable(puzzle)]
