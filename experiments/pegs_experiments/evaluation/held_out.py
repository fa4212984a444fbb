"""Which puzzles an agent plays when none are named, and what its family's table suggests."""

import itertools
from collections.abc import Iterator, Mapping, Sequence
from contextlib import suppress
from dataclasses import replace
from typing import Any

from jumping_pegs.errors import TooLargeError
from jumping_pegs.exact.conjectures import conjecture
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
    own = training_puzzles(agent)
    if own and small:
        return own
    if agent.family:
        return [*own, *_larger_members(agent, Family(agent.family))]
    if own and not plays_any_row(agent, own):
        return own
    sizes = PAPER_SIZES if small else [*PAPER_SIZES, *LARGE_SIZES]
    rows = [row for row in rows_like(own, sizes) if row.cells <= agent.default_cells]
    return [row for row in rows if not agent.why_unreadable(row)] or rows


def plays_any_row(agent: Agent, usual: Sequence[Puzzle]) -> bool:
    """Whether the agent's usual puzzles are rows with a formula, and it can read other sizes."""
    if not all(map(formula, usual)):
        return False
    return not any(map(agent.why_unreadable, rows_like(usual, [*PAPER_SIZES, *LARGE_SIZES])))


def rows_like(usual: Sequence[Puzzle], sizes: Sequence[str]) -> list[Puzzle]:
    """Rows of these sizes, under each set of rules that the usual rows have."""
    return [row for rules in _row_rules(usual) for row in load_puzzles(list(sizes), **rules)]


def named_puzzles(
    agent: Agent, puzzles: Any, family: str | None, up_to: int | None, rules: Mapping[str, Any]
) -> list[Puzzle]:
    """The puzzles asked for. `up_to` on an agent's own family or rows brings its own rules."""
    if up_to is None or family not in (None, agent.family):
        return gather_puzzles(puzzles, family, up_to, **rules)
    own = training_puzzles(agent)
    own_rules = [own[-1].rules] if agent.family and own else _row_rules(own)
    members = [
        member
        for each in own_rules
        for member in gather_puzzles(None, agent.family, up_to, **{**each, **rules})
    ]
    return load_puzzles(puzzles or [], **rules) + list(dict.fromkeys(members))


def _row_rules(usual: Sequence[Puzzle]) -> list[dict[str, Any]]:
    """The distinct rules of these puzzles if all are m-n rows, and else just the classic rules."""
    if not usual or not all(puzzle.size for puzzle in usual):
        return [{}]
    distinct = []
    for puzzle in usual:
        rules = dict(puzzle.rules)
        if "sides" in rules:
            as_white_and_black = str.maketrans(puzzle.colours, "WB")
            rules["sides"] = [side.translate(as_white_and_black) for side in rules["sides"]]
        if rules not in distinct:
            distinct.append(rules)
    return distinct


def with_conjectures(results: dict[Puzzle, Result], template: str | None) -> dict[Puzzle, Result]:
    """Add to the results of a family's members what its exactly known minima suggest."""
    if template is None or not results:
        return results
    family, longest = Family(template), max(puzzle.cells for puzzle in results)
    members = {s: p for s, p in _members(family, list(results)[-1].rules, longest) if p in results}
    known = {sizes: reference(puzzle) for sizes, puzzle in members.items()}
    exact = {sizes: each.optimum for sizes, each in known.items() if each.lower_bound is None}
    found = conjecture(exact, family.variables)
    return results | {
        puzzle: replace(results[puzzle], family=template, conjectured=found(*s) if found else None)
        for s, puzzle in members.items()
    }


def _members(
    family: Family, rules: Mapping[str, Any], cells: int
) -> Iterator[tuple[Sizes, Puzzle]]:
    """The members of up to so many cells."""
    heads = [(m,) for m in range(1, MAX_UP_TO + 1)] if len(family.variables) == 2 else [()]
    for head in heads:
        with suppress(TooLargeError):
            sized = (
                ((*head, n), family.member(*head, n, **rules)) for n in range(1, MAX_UP_TO + 1)
            )
            yield from itertools.takewhile(lambda pair: pair[1].cells <= cells, sized)


def _larger_members(agent: Agent, family: Family) -> list[Puzzle]:
    """After training up to size K: those of the sizes K + 1, K + 2 and 2K that it can read."""
    own = training_puzzles(agent)
    rules = own[-1].rules
    members = _members(family, rules, max(puzzle.cells for puzzle in own))
    trained = max((max(sizes) for sizes, puzzle in members if puzzle in own), default=0)
    larger = []
    with suppress(TooLargeError):
        for size in sorted({trained + 1, trained + 2, 2 * trained} - {0}):
            larger.append(family.member(*[size] * len(family.variables), **rules))
    fitting = [puzzle for puzzle in larger if puzzle.cells <= agent.default_cells]
    return [puzzle for puzzle in fitting if not agent.why_unreadable(puzzle)]
