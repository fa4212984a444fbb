"""`pegs solve`."""

from json import dumps
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any

from typer import Option

import jumping_pegs
from jumping_pegs.errors import PegsError, counted
from jumping_pegs.puzzle import Puzzle
from jumping_pegs.utils.outputs import RECORD
from pegs_experiments.cli.options import (
    Force,
    From,
    Json,
    MaxMemory,
    OnePuzzle,
    Prove,
    Rules,
    bytes_of,
    with_rules,
)
from pegs_experiments.cli.output import Outputs, print_json, print_solution
from pegs_experiments.cli.progress import showing_progress

if TYPE_CHECKING:
    from jumping_pegs.exact.solver import Solution

_METHODS = {
    "bfs": "by breadth-first search",
    "construction": "by direct construction, not search",
    "crossings": "by crossings",
}


@with_rules
def solve(
    puzzle: OnePuzzle,
    board: From = None,
    count: Annotated[bool, Option("--count", help="Count the shortest solutions.")] = False,
    all_states: Annotated[
        bool, Option("--all-states", help="Visit every board reachable from the start.")
    ] = False,
    method: Annotated[
        str, Option(help="auto, bfs, or for classic rows construction or crossings.")
    ] = "auto",
    max_memory: MaxMemory = None,
    threads: Annotated[int | None, Option(min=1, max=256, help="By default one a core.")] = None,
    json: Json = False,
    wide: Annotated[bool, Option("--wide", help="Use crossings, with the wider family.")] = False,
    *,
    force: Force = False,
    prove: Prove = False,
    certificate: Annotated[
        Path | None, Option(metavar="FILE.json", help="Save a proof that anybody can check.")
    ] = None,
    rules: Rules,
) -> None:
    """Find a shortest solution, or prove that there is none.

    From about 13-12 up, the standard start of a classic row is solved by construction. Past about
    11-11, its other boards are solved by crossings, and proved by a certificate on up to 61 cells,
    or up to 201 with --prove or --certificate. --method crossings and --wide prove only if asked.
    --max-memory tries a search first, and --method bfs, --count and --all-states always search.

    A search that cannot fit in memory stops with exit status 2, and gives the lower bound proved so
    far. It stops as soon as its growth shows this, unless you give --max-memory. It uses up to 8
    cores by default.

    --json has the fields of Solution in the Python API, and the lower_bound of a certificate if one
    was sought.
    """
    outputs = Outputs([(certificate, RECORD)], [puzzle], force=force, stdout_taken=json)
    if certificate:
        if method not in ("auto", "crossings"):
            raise PegsError(f"--certificate is for the method crossings, not {method}")
        if count or all_states or max_memory:
            raise PegsError("--certificate searches nothing; leave out the options of a search")
        method = "crossings"
        prove = True

    loaded = jumping_pegs.load_puzzle(puzzle, **rules).starting_from(board)
    with showing_progress():
        answer = jumping_pegs.solve(
            loaded,
            count=count,
            all_states=all_states,
            method=method,
            max_memory=bytes_of(max_memory),
            threads=threads,
            patient=max_memory is not None,
            wide=wide,
            prove=prove or None,
        )

    if json:
        print_json({"puzzle": str(loaded), **_json_fields(answer, count, all_states)})
    elif not outputs.printing:
        _print_answer(loaded, answer, count, all_states)
    if certificate and answer.certificate:
        outputs.write(certificate, dumps(answer.certificate.to_dict()).encode())


def _json_fields(answer: "Solution", count: bool, all_states: bool) -> dict[str, Any]:
    """The answer's fields, without those that were not asked for."""
    hidden = {"puzzle_keys", "certificate"}
    if not count:
        hidden.add("optimal_solutions")
    if not all_states:
        hidden.update(("states", "max_distance"))
    fields = {key: value for key, value in vars(answer).items() if key not in hidden}
    if answer.certificate:
        fields["lower_bound"] = answer.certificate.lower_bound
    return fields


def _print_answer(puzzle: Puzzle, answer: "Solution", count: bool, all_states: bool) -> None:
    if answer.solution is None:
        print(f"{puzzle} is unsolvable: no sequence of moves reaches the goal.")
    else:
        print_solution(puzzle, answer.solution)
        length = counted(len(answer.solution), "move")
        print(f"{puzzle}: {length}, {_METHODS[answer.method]}.")
    if not answer.proved:
        print("That is the best known, and is not proved to be the fewest.")
    if answer.certificate:
        print(f"A potential proves that at least {answer.certificate.lower_bound:,} are needed.")

    if answer.formula is not None:
        print(f"Formula mn + m + n: {answer.formula:,}")
    if count:
        print(f"Shortest solutions: {answer.optimal_solutions:,}")
    if all_states:
        farthest = counted(answer.max_distance or 0, "move")
        print(f"Reachable states: {answer.states:,}, the farthest {farthest} away")
