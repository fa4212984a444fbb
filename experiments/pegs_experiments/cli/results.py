"""Print the results of an evaluation: the answer first, and then the tables."""

from collections.abc import Sequence
from typing import Any

from jumping_pegs.errors import counted
from pegs_experiments.cli.output import print_shorter
from pegs_experiments.evaluation.results import Rates, Result, Scrambled
from pegs_experiments.formatting import percent, text_table

_BOARDS_BY_SAMPLING = {
    "all": "solvable board",
    "uniform": "shuffled board",
    "random walks": "random walk",
    "given": "given board",
}

Sampled = tuple[Result, Scrambled]
"""A result, and its rates from other boards than the start."""


def print_results(results: Sequence[Result]) -> None:
    search = results[0].search
    with_search = f", with {search.search.description}" if search else ""
    sampled = [(result, result.scrambled) for result in results if result.scrambled]

    if sampled:
        print(_answer_from_samples(sampled, with_search))
    print(f"{_answer_from_start(results)}{with_search}.")
    for result in results:
        bound = result.lower_bound
        if result.solvable is False:
            print(f"{result.start or result.puzzle} has no solution.")
        elif bound is not None:
            print(f"{result.puzzle} has no exact answer here; it needs at least {bound}.")
    if any(map(_uses_best_known, results)):
        print("On rows up to 100-100, --prove finds the optimum in place of the best known length.")

    print()
    if sampled:
        print(text_table([_sample_row(result, sample) for result, sample in sampled]))
        print(f"\nFrom {_start_name(results)}:")
    print(text_table([result.summary() for result in results]))

    for result in results:
        print_shorter(result.shorter_than_best_known)


def print_by_distance(results: Sequence[Result]) -> None:
    for result in results:
        by_distance = result.scrambled.by_distance if result.scrambled else None
        if not by_distance:
            print(f"\n{result.puzzle} has no boards of known distance.")
            continue
        rows = [
            {"distance": distance, **_rate_columns(rates)}
            for distance, rates in by_distance.items()
        ]
        print(f"\n{result.puzzle}, by distance from the goal:")
        print(text_table(rows))


def _answer_from_start(results: Sequence[Result]) -> str:
    optimal = sum(result.optimal_from_start for result in results)
    start = _start_name(results)
    some_unknown = any(result.solved and result.excess is None for result in results)
    verdict = "Known to be optimal" if some_unknown else "Optimal"
    return f"{verdict} from {start} on {optimal:,} of {counted(len(results), 'puzzle')}"


def _answer_from_samples(sampled: Sequence[Sampled], with_search: str) -> str:
    """The rates on one puzzle. A mean over the puzzles would be raised by the tiny ones."""
    played = [(result, sample) for result, sample in sampled if sample.starts]
    if not played:
        return "None of the boards can reach the goal."
    result, sample = min(played, key=_optimal_then_solved_rate)

    boards = f"{counted(sample.starts, _BOARDS_BY_SAMPLING[sample.sampling])} of {result.puzzle}"
    if sample.sampling == "all":
        boards = f"all {boards}"

    rank = "with the lowest optimal rate"
    rates = f"{percent(sample.solved_rate)} solved"
    if sample.optimal_rate is not None:
        rates += f", {percent(sample.optimal_rate)} optimal"
    elif sample.best_known_rate is not None:
        rates += f", {percent(sample.best_known_rate)} in the best known length"
    else:
        rank = "one"
        rates += ", and the optimum is not known"
    if len(played) > 1:
        boards += f", {rank} of {len(played):,} puzzles"

    answer = f"From {boards}{with_search}: {rates}."
    if sample.unsolvable_starts:
        answer += f" {sample.unsolvable_starts:,} more cannot reach the goal."
    return answer


def _optimal_then_solved_rate(sampled: Sampled) -> tuple[float, float]:
    """On a long row, the best known lengths stand in for the optimum. An unknown rate is 0."""
    _, sample = sampled
    optimal_rate = sample.optimal_rate or sample.best_known_rate or 0.0
    return optimal_rate, sample.solved_rate or 0.0


def _uses_best_known(result: Result) -> bool:
    sample = result.scrambled
    has_best_known_rate = sample is not None and sample.best_known_rate is not None
    return has_best_known_rate or result.best_known is not None


def _start_name(results: Sequence[Result]) -> str:
    return "the given start" if results[0].start else "the standard start"


def _sample_row(result: Result, sample: Scrambled) -> dict[str, Any]:
    row = {"puzzle": result.puzzle, "sampling": sample.sampling, **_rate_columns(sample)}
    if sample.best_known_rate is not None:
        row["in best known length"] = percent(sample.best_known_rate)
        row["mean over best known"] = sample.mean_over_best_known
    row["mean moves"] = sample.mean_moves
    if sample.mean_lower_bound is not None:
        row["lower bound"] = sample.mean_lower_bound
    if sample.unsolvable_starts:
        row["unsolvable, left out"] = sample.unsolvable_starts

    search = result.search
    if search:
        row["mean nodes"] = search.mean_nodes_expanded
        controls = {"greedy": search.greedy, "untrained": search.untrained}
        for name, control in controls.items():
            if control and control.scrambled:
                row[f"{name} solved"] = percent(control.scrambled.solved_rate)
                row[f"{name} optimal"] = percent(control.scrambled.optimal_rate)
                if control.scrambled.best_known_rate is not None:
                    row[f"{name} best known"] = percent(control.scrambled.best_known_rate)
    return row


def _rate_columns(rates: Rates) -> dict[str, Any]:
    return {
        "starts": rates.starts,
        "solved": percent(rates.solved_rate),
        "optimal": percent(rates.optimal_rate),
        "mean excess": rates.mean_excess,
        "first move optimal": percent(rates.optimal_actions),
    }
