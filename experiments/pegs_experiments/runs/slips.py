"""Put the scores of runs with slips into words."""

from collections.abc import Sequence
from statistics import fmean

from pegs_experiments.formatting import percent
from pegs_experiments.runs.config import Config
from pegs_experiments.runs.metrics import Row


def slip_sentences(config: Config, rows: Sequence[Row], episodes: str, weights: str) -> list[str]:
    """How the `best` or `last` weights do, from a row for each seed. `episodes` says from where.

    With slips, the reference is the best expected length, and not the fewest moves.
    """
    slip = config.training_options()["slip"]
    sentences = [f"It trained with a slip of {slip:g}."]
    if not all("eval/excess_moves" in row for row in rows):
        return [*sentences, "Its curves have no score with slips; pegs diagnose gives one."]

    solved = percent(fmean(row["eval/solve_rate"] for row in rows))
    wasted = fmean(row["eval/excess_moves"] for row in rows)
    best = rows[0]["eval/optimal_moves"]
    sentences.append(
        f"{episodes}, its {weights} weights solve {solved} of the episodes within the step limit, "
        f"and are expected to waste {wasted:.2f} moves in each."
    )
    sentences.append(f"The best possible is {best:.2f} moves on average.")
    if not all(puzzle.reversible for puzzle in config.training_puzzles):
        sentences.append("A dead end counts as the step limit's worth of further moves.")
    return sentences
