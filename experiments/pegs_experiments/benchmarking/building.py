"""Fill each track's file from its recipe: `python -m pegs_experiments.benchmarking.building`.

A track is frozen, so this must leave the files as they are. A change needs a new version.
"""

import hashlib
import json
from typing import Any

import numpy as np

from jumping_pegs.exact.formulas import formula
from jumping_pegs.puzzle import Puzzle
from pegs_experiments.benchmarking.track import TRACK_FILES
from pegs_experiments.evaluation.start_boards import StartBoards

_SEEDS = {"validation": 777, "test": 1}


def build(text: str) -> str:
    """The text of a track's file, with the boards and lengths that its `recipe` gives."""
    record = json.loads(text)
    recipe = record["recipe"]
    for split, seed in _SEEDS.items():
        record[split] = [
            _board_set(name, record.get("rules", {}), count, recipe["shuffled_by"], seed)
            for name, count in recipe[split].items()
        ]
    record.setdefault("checksum", hashlib.sha256(_one_key_to_a_line(record).encode()).hexdigest())
    return _one_key_to_a_line(record)


def _one_key_to_a_line(record: dict[str, Any]) -> str:
    lines = [f'"{key}":{json.dumps(record[key], separators=(",", ":"))}' for key in record]
    return "{\n" + ",\n".join(lines) + "\n}\n"


def _board_set(
    name: str, rules: dict[str, Any], count: int, shuffled_by: str | None, seed: int
) -> dict[str, Any]:
    puzzle = Puzzle(name, **rules)
    if shuffled_by is None:
        lengths = [formula(puzzle)] * count
        return {
            "name": name,
            "basis": "formula",
            "boards": [puzzle.start] * count,
            "lengths": lengths,
        }

    if shuffled_by == "seed":
        starts = StartBoards.several(puzzle, count, seed, prove=True)
    else:
        starts = StartBoards.several(puzzle, _philox_shuffles(puzzle, count, seed), prove=True)
    assert starts.references.proved.all()
    return {
        "name": name,
        "basis": "certificate" if starts.table is None else "search",
        "boards": puzzle.texts(starts.boards).tolist(),
        "lengths": starts.references.moves.tolist(),
    }


def _philox_shuffles(puzzle: Puzzle, count: int, seed: int) -> list[str]:
    """No command draws from this kind of generator, so no seed of a user's draws these boards."""
    rng = np.random.Generator(np.random.Philox(seed))
    goals = np.repeat(puzzle.batch(puzzle.goal), count, axis=0)
    return puzzle.texts(rng.permuted(goals, axis=1)).tolist()


if __name__ == "__main__":
    for path in TRACK_FILES.values():
        path.write_text(build(path.read_text()))
        print(f"Wrote {path}")
