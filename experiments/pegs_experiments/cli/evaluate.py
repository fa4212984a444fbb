"""`pegs evaluate`."""

from collections.abc import Sequence
from pathlib import Path
from typing import Annotated, Any

from typer import Exit, Option

from jumping_pegs.errors import PegsError, quoted
from jumping_pegs.puzzle.board_lists import read_boards
from jumping_pegs.utils.files import printable, user_path
from pegs_agents.planners.choice import choose_search
from pegs_experiments.cli import options
from pegs_experiments.cli.output import Outputs, arrow, print_json, print_solution
from pegs_experiments.cli.progress import showing_progress
from pegs_experiments.evaluation.lookup import BASELINES, load_agent, names_code, open_run
from pegs_experiments.evaluation.results import Rates, Result, Scrambled
from pegs_experiments.evaluation.saved import checked_name, checked_seed, results_as_bytes
from pegs_experiments.evaluation.scoring import score_suite
from pegs_experiments.evaluation.suite import Suite
from pegs_experiments.formatting import csv_text, percent, text_table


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
            metavar="N|all|FILE", help="Also play from N solvable boards, all, or those listed."
        ),
    ] = None,
    board: options.From = None,
    beam: options.Beam = None,
    require_optimal: Annotated[
        bool, Option("--require-optimal", help="Exit with 1 unless every game is optimal.")
    ] = False,
    weights: options.Weights = "best",
    device: Annotated[str, Option(help="Where a value agent's network runs.")] = "cpu",
    seed: options.Seed = 0,
    csv: Annotated[Path | None, Option(metavar="FILE", help="Write CSV; - prints it.")] = None,
    json: options.Json = False,
    astar: options.AStar = None,
    max_nodes: options.MaxNodes = None,
    save: Annotated[
        Path | None, Option(metavar="FILE.json", help="Save every game's outcome, for a report.")
    ] = None,
    name: Annotated[
        str | None, Option(help="With --save: what reports call the method. By default RUN.")
    ] = None,
    *,
    rules: options.Rules,
    code: dict[str, Any],
) -> None:
    """Compare an agent's move counts with BFS and the formulas."""
    wanted = _read_starts(starts)
    search = choose_search(beam, astar, max_nodes)
    outputs = Outputs([csv, save], [starts, *(puzzles or ())], stdout_taken=json)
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
            starts=wanted,
            board=board,
            seed=seed,
        )
        results = score_suite(agent, suite, search)

    rows = [result.to_dict(solutions) for result in results]
    flat = [{key: value for key, value in row.items() if key != "by_distance"} for row in rows]
    if json:
        print_json({"run": run, "results": rows})
    elif not outputs.printing:
        for puzzle, result in zip(suite.puzzles, results, strict=True):
            if solutions and result.solution is not None:
                print(puzzle)
                print_solution(puzzle.starting_from(board), result.solution)
                print()
            for moves in (solutions and result.scrambled and result.scrambled.solutions) or ():
                print("not solved" if moves is None else " ".join(map(arrow, moves)) or "solved")
        print_results(results)
    if csv:
        outputs.write(csv, csv_text(flat).encode())
    if save:
        outputs.write(save, results_as_bytes(results, saved_name, saved_seed))
    if require_optimal and not all(result.optimal for result in results):
        raise Exit(1)


def print_results(results: Sequence[Result]) -> None:
    print(text_table([result.summary() for result in results]))
    optimal = sum(result.optimal_from_start for result in results)
    start = "that board" if results[0].start else "the standard start"
    helped = f", with {results[0].search.search.description}" if results[0].search else ""
    unknown = any(result.solved and result.excess is None for result in results)
    verdict = "Known to be optimal" if unknown else "Optimal"
    print(f"\n{verdict} from {start} on {optimal:,} of {len(results):,}{helped}.")
    for result in results:
        if result.lower_bound is not None:
            print(
                f"{result.puzzle} has no exact answer here; it needs at least {result.lower_bound}."
            )
    sampled = [(result, result.scrambled) for result in results if result.scrambled]
    if sampled:
        print(f"\nFrom scrambled boards{helped}:")
        print(text_table([_scrambled_row(*pair) for pair in sampled]))
    if len(sampled) == 1 and (layers := sampled[0][1].by_distance):
        print("\nBy true distance:")
        print(text_table([{"distance": d, **_rates(rates)} for d, rates in layers.items()]))
    elif len(sampled) > 1:
        print("Name one puzzle, or use --json, to see the rates by true distance.")


def _scrambled_row(result: Result, scrambled: Scrambled) -> dict[str, Any]:
    row = {"puzzle": result.puzzle, "sampling": scrambled.sampling, **_rates(scrambled)}
    row["mean moves"] = scrambled.mean_moves
    if scrambled.mean_lower_bound is not None:
        row["lower bound"] = scrambled.mean_lower_bound
    if scrambled.unsolvable_starts:
        row["unsolvable, left out"] = scrambled.unsolvable_starts
    if beside := result.search:
        row["mean nodes"] = beside.mean_nodes_expanded
        for who, other in (("greedy", beside.greedy), ("untrained", beside.untrained)):
            if other and other.scrambled:
                row[f"{who} solved"] = percent(other.scrambled.solved_rate)
                row[f"{who} optimal"] = percent(other.scrambled.optimal_rate)
    return row


def _rates(rates: Rates) -> dict[str, Any]:
    return {
        "starts": rates.starts,
        "solved": percent(rates.solved_rate),
        "optimal": percent(rates.optimal_rate),
        "mean excess": rates.mean_excess,
        "optimal actions": percent(rates.optimal_actions),
    }


def _training_seed(run: str, seed: int) -> int:
    """A run knows the seed that it was trained with. For any other agent, `--seed` says."""
    if run in BASELINES or names_code(run):
        return checked_seed(seed)
    return open_run(run).config.seed


def _read_starts(text: str | None) -> int | str | list[str] | None:
    if text is None:
        return None
    if text.strip().lower() == "all":
        return "all"
    try:
        return int(text)
    except ValueError:
        if not user_path(text).exists():
            raise PegsError(
                f"--starts takes a whole number, all or a file of boards, not {quoted(text)}"
            ) from None
    return read_boards(Path(text))
