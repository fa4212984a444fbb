"""Whole commands, with compiled code cached, beside what no such command can avoid."""

import subprocess
import sys
import tempfile
from collections.abc import Iterator
from importlib.util import find_spec
from pathlib import Path

from benchmarks.timing import Row, Work, compare
from jumping_pegs import Puzzle, solve

_DOMAIN = """(define (domain pegs) (:predicates (at ?cell ?what) (route ?from ?to) (peg ?what))
  (:constants hole)
  (:action move :parameters (?from ?to ?what)
    :precondition (and (route ?from ?to) (peg ?what) (at ?from ?what) (at ?to hole))
    :effect (and (not (at ?from ?what)) (not (at ?to hole)) (at ?from hole) (at ?to ?what))))"""


def python(*arguments: str, expected: str = "", files: dict[str, str] | None = None) -> Work:
    def work() -> None:
        with tempfile.TemporaryDirectory() as folder:
            for name, text in (files or {}).items():
                Path(folder, name).write_text(text)
            command = [sys.executable, *arguments]
            done = subprocess.run(command, cwd=folder, capture_output=True, text=True, check=True)
        assert expected in done.stdout

    return work


def planner(puzzle: Puzzle) -> Work | None:
    """Fast Downward's blind search, if `pip install up-fast-downward` has brought it."""
    if not (spec := find_spec("up_fast_downward")) or not spec.origin:
        return None
    names, routes = ["hole", *puzzle.colours], puzzle.geometry.routes
    start, goal = (
        " ".join(f"(at c{cell} {names[code]})" for cell, code in enumerate(puzzle.encode(board)))
        for board in (puzzle.start, puzzle.goal)
    )
    facts = [
        f"(route c{route.source} c{cell})" for cell, some in enumerate(routes) for route in some
    ]
    facts += [f"(peg {colour})" for colour in puzzle.colours]
    objects = " ".join([*puzzle.colours, *(f"c{cell}" for cell in range(puzzle.cells))])
    problem = f"""(define (problem one) (:domain pegs) (:objects {objects})
      (:init {start} {" ".join(facts)}) (:goal (and {goal})))"""
    driver = Path(spec.origin).parent / "downward" / "fast-downward.py"
    return python(
        *(str(driver), "domain.pddl", "problem.pddl", "--search", "astar(blind())"),
        expected=f"Plan length: {solve(puzzle).moves} step",
        files={"domain.pddl": _DOMAIN, "problem.pddl": problem},
    )


def rows() -> Iterator[Row]:
    train = python("-m", "pegs_experiments", "train", expected="1,002,000")
    imports = python("-c", "import torch, sb3_contrib")
    yield compare("pegs train / importing torch and SB3", train, imports, 1 / 3.5, repeats=2)
    for name in ("8-8", "fore-and-aft"):
        ours = python("-m", "pegs_experiments", "solve", name, expected="breadth-first")
        yield compare(
            f"pegs solve {name} / importing NumPy", ours, python("-c", "import numpy"), None
        )
        if peer := planner(Puzzle(name)):
            yield compare(f"pegs solve {name} / Fast Downward", ours, peer, 1)
