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
from pegs_agents.agent import Agent
from pegs_experiments.evaluation.results import Result
from pegs_experiments.paper import PAPER_SIZES

LARGE_SIZES = ("10-10", "100-100", "1000-1000")


def default_puzzles(agent: Agent, small: bool = False) -> list[Puzzle]:
    """The puzzles to play when none are named. With `small`, only those trained on, if any."""
    if agent.trained_on and small:
        return list(agent.trained_on)
    if agent.family:
        return [*agent.trained_on, *_larger_members(agent, Family(agent.family))]
    if agent.trained_on and not plays_any_row(agent, agent.trained_on):
        return list(agent.trained_on)
    rows = load_puzzles([*PAPER_SIZES, *(() if small else LARGE_SIZES)])
    rows = [row for row in rows if row.cells <= agent.default_cells]
    return [row for row in rows if not agent.why_unreadable(row)] or rows


def plays_any_row(agent: Agent, usual: Sequence[Puzzle]) -> bool:
    """Whether the agent's usual puzzles are classic rows, and it can read other sizes too."""
    sizes = load_puzzles([*PAPER_SIZES, *LARGE_SIZES])
    return all(map(formula, usual)) and not any(map(agent.why_unreadable, sizes))


def named_puzzles(
    agent: Agent, puzzles: Any, family: str | None, up_to: int | None, rules: Mapping[str, Any]
) -> list[Puzzle]:
    """The puzzles asked for. An agent's own family brings the rules that it was trained under."""
    if up_to is not None and agent.family and family in (None, agent.family):
        named = load_puzzles(puzzles or [], **rules)
        return named + gather_puzzles(
            None, agent.family, up_to, **{**agent.trained_on[-1].rules, **rules}
        )
    return gather_puzzles(puzzles, family, up_to, **rules)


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
    own, rules = set(agent.trained_on), agent.trained_on[-1].rules
    members = _members(family, rules, max(puzzle.cells for puzzle in own))
    trained = max((max(sizes) for sizes, puzzle in members if puzzle in own), default=0)
    larger = []
    with suppress(TooLargeError):
        for size in sorted({trained + 1, trained + 2, 2 * trained} - {0}):
            larger.append(family.member(*[size] * len(family.variables), **rules))
    fitting = [puzzle for puzzle in larger if puzzle.cells <= agent.default_cells]
    return [puzzle for puzzle in fitting if not agent.why_unreadable(puzzle)]
