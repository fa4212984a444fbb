"""`pegs solve`."""

import shlex
from collections.abc import Iterator
from contextlib import contextmanager
from typing import Annotated

from typer import Option

import jumping_pegs
from jumping_pegs.errors import TooLargeError, counted
from jumping_pegs.puzzle import Puzzle
from pegs_experiments.cli.options import (
    From,
    Json,
    MaxMemory,
    OnePuzzle,
    Rules,
    bytes_of,
    with_rules,
)
from pegs_experiments.cli.output import print_json, print_solution
from pegs_experiments.cli.progress import showing_progress

_METHODS = {"bfs": "by breadth-first search", "construction": "by direct construction, not search"}


@with_rules
def solve(
    puzzle: OnePuzzle,
    board: From = None,
    count: Annotated[bool, Option("--count", help="Count the shortest solutions.")] = False,
    all_states: Annotated[
        bool, Option("--all-states", help="Visit every board reachable from the start.")
    ] = False,
    method: Annotated[str, Option(help="auto, bfs, or construction (classic rows).")] = "auto",
    max_memory: MaxMemory = None,
    threads: Annotated[int | None, Option(min=1, max=256, help="By default one a core.")] = None,
    json: Json = False,
    *,
    rules: Rules,
) -> None:
    """Find a shortest solution, or prove that there is none."""
    loaded = jumping_pegs.load_puzzle(puzzle, **rules).starting_from(board)
    with showing_progress(), _offering_to_learn(loaded):
        answer = jumping_pegs.solve(
            loaded,
            count=count,
            all_states=all_states,
            method=method,
            max_memory=bytes_of(max_memory),
            threads=threads,
            patient=max_memory is not None,
        )
    if json:
        wanted = {"optimal_solutions": count, "states": all_states, "max_distance": all_states}
        wanted["puzzle_keys"] = False
        fields = {key: value for key, value in vars(answer).items() if wanted.get(key, True)}
        print_json({"puzzle": str(loaded), **fields})
        return
    if answer.solution is None:
        print(f"{loaded} is unsolvable: no sequence of moves reaches the goal.")
    else:
        print_solution(loaded, answer.solution)
        print(f"{loaded}: {counted(len(answer.solution), 'move')}, {_METHODS[answer.method]}.")
    if answer.formula is not None:
        print(f"Formula mn + m + n: {answer.formula:,}")
    if count:
        print(f"Shortest solutions: {answer.optimal_solutions:,}")
    if all_states:
        farthest = counted(answer.max_distance or 0, "move")
        print(f"Reachable states: {answer.states:,}, the farthest {farthest} away")


@contextmanager
def _offering_to_learn(puzzle: Puzzle) -> Iterator[None]:
    """Where a board of a classic row is too large to search, name the agent that can play it."""
    try:
        yield
    except TooLargeError as error:
        row = puzzle if puzzle.rules or "#" in puzzle.goal else Puzzle(puzzle.goal[::-1])
        if not row.classic:
            raise
        board = "" if puzzle.start == row.start else f" --from {shlex.quote(puzzle.start)}"
        command = f"pegs evaluate pretrained-value {shlex.quote(row.short_name)}{board} --solutions"
        raise TooLargeError(f"{error}. For a learned solution: {command}") from None
