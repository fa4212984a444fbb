"""All that a report shows of one agent, in a form that a run can keep without its code."""

import json
from collections.abc import Sequence
from dataclasses import dataclass, field, replace
from functools import cache
from pathlib import Path
from typing import Any

from pydantic import TypeAdapter

from jumping_pegs._support.files import MIB, read_text
from jumping_pegs.errors import PegsError
from jumping_pegs.exact.reference import distances
from jumping_pegs.puzzle import Puzzle
from jumping_pegs.puzzle.loading import load_puzzles, sizes_up_to
from jumping_pegs.puzzle.rules import Move, replay
from pegs_agents.agent import Agent
from pegs_experiments.evaluation.harness import score_game
from pegs_experiments.evaluation.held_out import default_puzzles, plays_any_row, with_conjectures
from pegs_experiments.evaluation.results import Result
from pegs_experiments.runs.config import DEFAULT_UP_TO
from pegs_experiments.runs.storage import write_bytes

STARTS = 2000
KEPT_MOVES = 12_000
_FURTHER_SIZES = ("20-20", "50-50")
_SLOW_CELLS = 201
"""The largest row for an agent that must be asked at every move."""


@dataclass
class Scorecard:
    """Greedy results, and the first `KEPT_MOVES` moves of each game, solved or not."""

    results: dict[Puzzle, Result] = field(default_factory=dict)
    moves: dict[Puzzle, list[Move]] = field(default_factory=dict)
    unreadable: dict[Puzzle, str] = field(default_factory=dict)

    def save(self, path: Path) -> None:
        entries: list[dict[str, Any]] = [
            {"keys": puzzle.to_dict(), "result": result.to_dict(), "played": self.moves[puzzle]}
            for puzzle, result in self.results.items()
        ]
        entries += [{"keys": p.to_dict(), "unreadable": why} for p, why in self.unreadable.items()]
        write_bytes(path, json.dumps({"boards": entries}).encode())

    @classmethod
    def load(cls, path: Path) -> "Scorecard":
        card, text = cls(), read_text(path, 256 * MIB)
        try:
            for entry in json.loads(text)["boards"]:
                puzzle = Puzzle(**entry["keys"])
                if "unreadable" in entry:
                    card.unreadable[puzzle] = str(entry["unreadable"])
                    continue
                card.results[puzzle] = _result(entry["result"])
                card.moves[puzzle] = [(source, target) for source, target in entry["played"]]
                replay(puzzle, card.moves[puzzle])
        except (ValueError, KeyError, TypeError, AttributeError, RecursionError) as error:
            raise PegsError(f"{path} is damaged: {error}") from None
        return card


def usual_boards(agent: Agent, trained_on: Sequence[Puzzle]) -> list[Puzzle]:
    """Its training puzzles, the boards of `pegs evaluate`, and two more rows for the charts."""
    further = load_puzzles(_FURTHER_SIZES) if plays_any_row(agent, trained_on) else []
    held_out = default_puzzles(agent) + further
    if not agent.repeatable:
        held_out = [puzzle for puzzle in held_out if puzzle.cells <= _SLOW_CELLS]
    return sorted(dict.fromkeys([*trained_on, *held_out]), key=lambda puzzle: puzzle.cells)


def boards_to_keep(agent: Agent, trained_on: Sequence[Puzzle]) -> list[Puzzle]:
    """For a run that will be reported without its code: also those of the default training."""
    rows = sizes_up_to(DEFAULT_UP_TO) if plays_any_row(agent, trained_on) else []
    return usual_boards(agent, [*trained_on, *load_puzzles(rows)])


def score_agent(
    agent: Agent, puzzles: Sequence[Puzzle], scrambled_on: Sequence[Puzzle], starts: int = STARTS
) -> Scorecard:
    """Play each puzzle. Those of `scrambled_on` that can be searched get a sample of starts."""
    card = Scorecard()
    for puzzle in puzzles:
        if why := agent.why_unreadable(puzzle):
            card.unreadable[puzzle] = why
            continue
        count = starts if starts and puzzle in scrambled_on and distances(puzzle) else None
        result, attempt = score_game(agent, puzzle, starts=count)
        card.results[puzzle] = replace(result, solution=None)
        card.moves[puzzle] = attempt.moves[:KEPT_MOVES]
    card.results = with_conjectures(card.results, agent.family)
    return card


def _result(flat: dict[str, Any]) -> Result:
    """Undo `Result.to_dict`."""
    layers = {row["distance"]: row for row in flat.get("by_distance", ())}
    scrambled = flat | {"by_distance": layers} if "starts" in flat else None
    return _reader().validate_python(flat | {"solution": None, "scrambled": scrambled})


@cache
def _reader() -> TypeAdapter[Result]:
    return TypeAdapter(Result)
