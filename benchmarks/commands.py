"""Whole commands, with compiled code cached, beside their unavoidable imports and a planner."""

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
    """Work that runs Python in a new folder with these files, and checks what it prints."""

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
    spec = find_spec("up_fast_downward")
    if spec is None or not spec.origin:
        return None

    driver = Path(spec.origin).parent / "downward" / "fast-downward.py"
    arguments = [str(driver), "domain.pddl", "problem.pddl", "--search", "astar(blind())"]
    files = {"domain.pddl": _DOMAIN, "problem.pddl": _pddl_problem(puzzle)}
    return python(*arguments, expected=f"Plan length: {solve(puzzle).moves} step", files=files)


def _pddl_problem(puzzle: Puzzle) -> str:
    cells = [f"c{cell}" for cell in range(puzzle.cells)]
    objects = " ".join([*puzzle.colours, *cells])

    facts = []
    for cell, routes in enumerate(puzzle.geometry.routes):
        facts += [f"(route c{route.source} c{cell})" for route in routes]
    facts += [f"(peg {colour})" for colour in puzzle.colours]

    start = _pddl_board(puzzle, puzzle.start)
    goal = _pddl_board(puzzle, puzzle.goal)
    return f"""(define (problem one) (:domain pegs) (:objects {objects})
      (:init {start} {" ".join(facts)}) (:goal (and {goal})))"""


def _pddl_board(puzzle: Puzzle, board: str) -> str:
    names = ["hole", *puzzle.colours]
    codes = puzzle.encode(board)
    return " ".join(f"(at c{cell} {names[code]})" for cell, code in enumerate(codes))


def rows() -> Iterator[Row]:
    train = python("-m", "pegs_experiments", "train", expected="1,002,000")
    import_torch = python("-c", "import torch, sb3_contrib")
    name = "pegs train / importing torch and SB3"
    yield compare(name, train, import_torch, target=1 / 2.5, repeats=2)

    plain = python("-m", "pegs_experiments", "train", "--exact-states", "0", expected="1,002,000")
    yield compare("pegs train / the same without exact curves", train, plain, 1 / 1.1, repeats=3)

    import_numpy = python("-c", "import numpy")
    for puzzle in ("8-8", "fore-and-aft"):
        ours = python("-m", "pegs_experiments", "solve", puzzle, expected="breadth-first")
        yield compare(f"pegs solve {puzzle} / importing NumPy", ours, import_numpy, target=None)

        fast_downward = planner(Puzzle(puzzle))
        if fast_downward:
            yield compare(f"pegs solve {puzzle} / Fast Downward", ours, fast_downward, target=1)
