"""`pegs evaluate`."""

from collections.abc import Sequence
from pathlib import Path
from typing import Annotated, Any, Literal

from typer import Exit, Option

from jumping_pegs.errors import PegsError, quoted
from jumping_pegs.puzzle.loading import load_puzzles, sizes_up_to
from pegs_experiments.cli import options
from pegs_experiments.cli.output import print_json, print_solution, progress_bar
from pegs_experiments.evaluation import harness
from pegs_experiments.evaluation.harness import Result
from pegs_experiments.evaluation.lookup import load_agent
from pegs_experiments.formatting import csv_text, percent, text_table, write_csv


@options.with_rules
def evaluate(
    run: options.Player,
    puzzles: options.Puzzles = None,
    up_to: options.UpTo = None,
    solutions: Annotated[bool, Option("--solutions", help="Show the moves too.")] = False,
    starts: Annotated[
        str | None, Option(metavar="N|all", help="Also play from N solvable boards, or all.")
    ] = None,
    beam: options.Beam = None,
    require_optimal: Annotated[
        bool, Option("--require-optimal", help="Exit with 1 unless every game is optimal.")
    ] = False,
    weights: options.Weights = "best",
    device: Annotated[str, Option(help="Where a value agent's network runs.")] = "cpu",
    seed: options.Seed = 0,
    csv: Annotated[Path | None, Option(metavar="FILE", help="Write CSV; - prints it.")] = None,
    json: options.Json = False,
    *,
    rules: options.Rules,
) -> None:
    """Compare an agent's move counts with BFS and the formulas."""
    count, csv_only = _read_starts(starts), csv == Path("-")
    if csv_only and json:
        raise PegsError("--json and --csv - both want standard output; give --csv a file")
    named = [*(puzzles or ()), *(() if up_to is None else sizes_up_to(up_to))]
    agent = load_agent(run, weights=weights, device=device, seed=seed)
    chosen = load_puzzles(named or harness.default_puzzles(agent, bool(count)), **rules)
    harness.require_readable(agent, chosen)
    results: list[Result] = []
    with progress_bar("Evaluating", delay=5) as show:
        for puzzle in chosen:
            show(len(results) / len(chosen), str(puzzle))
            results += harness.evaluate(agent, puzzle, starts=count, beam=beam, seed=seed)

    rows = [result.to_dict(solutions) for result in results]
    flat = [{key: value for key, value in row.items() if key != "by_distance"} for row in rows]
    if csv_only:
        print(csv_text(flat), end="")
    elif json:
        print_json({"run": run, "results": rows})
    else:
        for puzzle, result in zip(chosen, results, strict=True):
            if solutions and result.solution is not None:
                print(puzzle)
                print_solution(puzzle, result.solution)
                print()
        print_results(results)
    if csv and not csv_only:
        write_csv(csv, flat)
    if require_optimal and not all(result.optimal for result in results):
        raise Exit(1)


def print_results(results: Sequence[Result]) -> None:
    print(text_table([_row(result) for result in results]))
    optimal = sum(result.excess == 0 for result in results)
    print(f"\nOptimal from the standard start on {optimal:,} of {len(results):,}.")
    for result in results:
        if result.lower_bound is not None:
            print(
                f"{result.puzzle} has no exact answer here; it needs at least {result.lower_bound}."
            )
    sampled = [result for result in results if "starts" in result.details]
    if sampled:
        print("\nFrom scrambled boards:")
        print(text_table([{"puzzle": r.puzzle, **_rates(r.details)} for r in sampled]))
    if len(sampled) == 1 and "by_distance" in sampled[0].details:
        print("\nBy true distance:")
        layers = sampled[0].details["by_distance"]
        print(text_table([{"distance": layer["distance"], **_rates(layer)} for layer in layers]))
    elif len(sampled) > 1:
        print("Name one puzzle, or use --json, to see the rates by true distance.")


def _row(result: Result) -> dict[str, Any]:
    details = result.details
    row: dict[str, Any] = {"puzzle": result.puzzle, "learned": result.moves}
    if "beam" in details:
        row = {
            "puzzle": result.puzzle,
            "greedy": details["greedy_moves"],
            f"beam {details['beam']}": result.moves,
            "nodes": details["nodes_expanded"],
            "untrained beam": details["untrained_moves"],
            "its nodes": details["untrained_nodes_expanded"],
        }
    exact = result.bfs if result.lower_bound is None else f">= {result.lower_bound}"
    return row | {
        "BFS": "unsolvable" if result.solvable is False else exact,
        "formula": result.formula,
        "excess": result.excess,
        "board": "trained on" if result.trained_on else "held out",
        "failure": result.failure or "",
    }


def _rates(rates: dict[str, Any]) -> dict[str, Any]:
    row = {
        "starts": rates["starts"],
        "solved": percent(rates["solved_rate"]),
        "optimal": percent(rates["optimal_rate"]),
        "mean excess": rates["mean_excess"],
        "optimal actions": percent(rates["optimal_actions"]),
    }
    if "untrained_solved_rate" in rates:
        row |= {
            "mean nodes": rates["mean_nodes_expanded"],
            "untrained solved": percent(rates["untrained_solved_rate"]),
            "untrained optimal": percent(rates["untrained_optimal_rate"]),
        }
    return row


def _read_starts(text: str | None) -> int | Literal["all"] | None:
    if text is None:
        return None
    if text.strip().lower() == "all":
        return "all"
    try:
        return int(text)
    except ValueError:
        raise PegsError(f"--starts takes a whole number or all, not {quoted(text)}") from None
