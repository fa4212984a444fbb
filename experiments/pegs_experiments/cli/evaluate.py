"""`pegs evaluate`."""

from collections.abc import Sequence
from pathlib import Path
from typing import Annotated, Any

from typer import Exit, Option

from jumping_pegs.errors import PegsError
from jumping_pegs.puzzle import Puzzle
from jumping_pegs.puzzle.board_lists import read_starts
from jumping_pegs.puzzle.rules import Move
from jumping_pegs.utils.files import printable
from jumping_pegs.utils.outputs import CSV, RECORD
from pegs_agents.planners.choice import choose_search
from pegs_experiments.cli import options
from pegs_experiments.cli.output import Outputs, arrow, print_json, print_solution
from pegs_experiments.cli.progress import showing_progress
from pegs_experiments.cli.results import print_by_distance, print_results
from pegs_experiments.evaluation.harness import tabulate
from pegs_experiments.evaluation.lookup import load_agent, names_run, open_run
from pegs_experiments.evaluation.results import Result
from pegs_experiments.evaluation.saved import (
    checked_name,
    checked_seed,
    results_as_bytes,
)
from pegs_experiments.evaluation.scoring import play_suite
from pegs_experiments.evaluation.suite import Suite
from pegs_experiments.formatting import csv_text


@options.with_own_code
@options.with_rules
def evaluate(
    run: options.Player,
    puzzles: options.Puzzles = None,
    up_to: options.UpTo = None,
    family: options.FamilyOption = None,
    solutions: Annotated[bool, Option("--solutions", help="Show the moves too.")] = False,
    starts: Annotated[
        str | None,
        Option(
            metavar="N|all|FILE", help="Also play from N shuffled boards, all, or a file of boards."
        ),
    ] = None,
    board: options.From = None,
    beam: options.Beam = None,
    require_optimal: Annotated[
        bool, Option("--require-optimal", help="Exit with 1 unless every episode is optimal.")
    ] = False,
    weights: options.Weights = "best",
    device: Annotated[str, Option(help="Where a value agent's network runs.")] = "cpu",
    seed: options.Seed = 0,
    csv: Annotated[Path | None, Option(metavar="FILE", help="Write CSV; - prints it.")] = None,
    json: options.Json = False,
    astar: options.AStar = None,
    max_nodes: options.MaxNodes = None,
    save: Annotated[
        Path | None, Option(metavar="FILE.json", help="Save every episode's outcome, for a report.")
    ] = None,
    name: Annotated[
        str | None, Option(help="With --save: what reports call the method. By default RUN.")
    ] = None,
    *,
    force: options.Force = False,
    prove: options.Prove = False,
    by_distance: Annotated[
        bool, Option("--by-distance", help="With --starts: the rates by distance from the goal.")
    ] = False,
    rules: options.Rules,
    code: dict[str, Any],
) -> None:
    """Compare an agent's move counts with BFS and the formulas.

    Without PUZZLE, an agent for rows of any length plays 14 rows, from 1-1 to 1000-1000. Any other
    agent plays its training puzzles, and so does every agent under --starts. These default puzzles
    keep the rules of training, while a puzzle that you name has the rules that you give.

    A file for --starts has one board on each line, or a column named board. --json has the fields
    of Result.to_dict in the Python API.
    """
    wanted_starts = None if starts is None else read_starts(starts, ["all"], takes_count=True)
    search = choose_search(beam, astar, max_nodes)
    inputs = [run, starts, *(puzzles or ()), *map(str, code.values())]
    outputs = Outputs([(csv, CSV), (save, RECORD)], inputs, force=force, stdout_taken=json)
    if by_distance and starts is None:
        raise PegsError("--by-distance needs --starts")
    if by_distance and outputs.printing:
        raise PegsError("--by-distance cannot be used with '--csv -'; give --csv a file name")
    if save:
        saved_name = checked_name(printable(run) if name is None else name)
        saved_seed = _training_seed(run, seed)
    elif name is not None:
        raise PegsError("--name is for the file that --save writes; give that too")

    with showing_progress():
        agent = load_agent(run, weights=weights, device=device, seed=seed, **code)
        suite = Suite.choose(
            agent,
            puzzles or None,
            family=family,
            up_to=up_to,
            rules=rules,
            starts=wanted_starts,
            board=board,
            seed=seed,
            prove=prove,
        )
        results = tabulate(play_suite(agent, suite, search), suite)

    rows = [result.to_dict(solutions) for result in results]
    if json:
        print_json({"run": run, "results": rows})
    elif not outputs.printing:
        if solutions:
            for puzzle, result in zip(suite.puzzles, results, strict=True):
                _print_solutions(puzzle, board, result)
        print_results(results)
        if by_distance:
            print_by_distance(results)
        if any(result.training_slip for result in results):
            print("\nThese episodes had no slips. pegs diagnose scores the agent with its slips.")

    if csv:
        csv_rows = [result.to_row(solutions) for result in results]
        outputs.write(csv, csv_text(csv_rows).encode())
    if save:
        outputs.write(save, results_as_bytes(results, saved_name, saved_seed))

    if require_optimal and not all(result.optimal for result in results):
        raise Exit(1)


def _print_solutions(puzzle: Puzzle, board: str | None, result: Result) -> None:
    """The episode from the start, board by board, then a line for each listed start board."""
    if result.solution is not None:
        print(puzzle)
        print_solution(puzzle.starting_from(board), result.solution)
        print()

    if result.scrambled and result.scrambled.solutions:
        for moves in result.scrambled.solutions:
            print(_solution_line(moves))


def _solution_line(moves: Sequence[Move] | None) -> str:
    if moves is None:
        return "not solved"
    if not moves:
        return "solved"  # The board was the goal.
    return " ".join(map(arrow, moves))


def _training_seed(run: str, seed: int) -> int:
    """A run knows the seed that it was trained with. For any other agent, `--seed` says."""
    if not names_run(run):
        return checked_seed(seed)
    return open_run(run).config.seed
