"""Print the results of an evaluation: the answer first, and then the tables."""

from collections.abc import Sequence
from typing import Any

from jumping_pegs.errors import counted
from pegs_experiments.cli.output import print_shorter
from pegs_experiments.evaluation.results import Rates, Result, Scrambled
from pegs_experiments.formatting import percent, text_table

_BOARD_NAMES = {"given": "given board", "random walks": "random walk"}
"""What a start board is called, by how it was chosen, unless it is a shuffled board."""


def print_results(results: Sequence[Result]) -> None:
    search = results[0].search
    with_search = f", with {search.search.description}" if search else ""
    pairs = [(result, result.scrambled) for result in results if result.scrambled]
    samples = [sample for _, sample in pairs]

    if samples:
        print(f"{_answer_from_samples(samples)}{with_search}.")
    print(f"{_answer_from_start(results)}{with_search}.")
    for result in results:
        bound = result.lower_bound
        if bound is not None:
            print(f"{result.puzzle} has no exact answer here; it needs at least {bound}.")

    if samples:
        print(f"\nFrom {_board_name(samples)}s:")
        print(text_table([_sample_row(result, sample) for result, sample in pairs]))
        print(f"\nFrom {_start_name(results)}:", end="")
    print()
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


def _answer_from_samples(samples: Sequence[Scrambled]) -> str:
    """The shares of all the episodes together. A share that some puzzle lacks is left out."""
    played = [sample for sample in samples if sample.starts]
    total = sum(sample.starts for sample in played)
    if not total:
        return "None of the boards can reach the goal"

    phrases = []
    for words, rates in (
        ("solved", [sample.solved_rate for sample in played]),
        ("optimal", [sample.optimal_rate for sample in played]),
        ("in the best known length", [sample.best_known_rate for sample in played]),
    ):
        pairs = zip(rates, played, strict=True)
        counts = [round(rate * sample.starts) for rate, sample in pairs if rate is not None]
        if len(counts) == len(played):
            phrases.append(f"{percent(sum(counts) / total)} {words}")

    boards = counted(total, _board_name(played))
    if len(played) > 1:
        boards += f" of {len(played):,} puzzles"
    return f"From {boards}: {', '.join(phrases)}"


def _start_name(results: Sequence[Result]) -> str:
    return "the --from board" if results[0].start else "the standard start"


def _board_name(samples: Sequence[Scrambled]) -> str:
    names = {_BOARD_NAMES.get(sample.sampling, "shuffled board") for sample in samples}
    return names.pop() if len(names) == 1 else "sampled board"


def _sample_row(result: Result, sample: Scrambled) -> dict[str, Any]:
    row = {"puzzle": result.puzzle, "sampling": sample.sampling, **_rate_columns(sample)}
    if sample.best_known_rate is not None:
        row["in best known length"] = percent(sample.best_known_rate)
        row["mean over it"] = sample.mean_over_best_known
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
        "optimal actions": percent(rates.optimal_actions),
    }
