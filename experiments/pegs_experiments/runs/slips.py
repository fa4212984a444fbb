"""Put the scores of runs with slips into words."""

from collections.abc import Sequence
from statistics import fmean

from jumping_pegs.puzzle import Puzzle
from pegs_experiments.formatting import percent
from pegs_experiments.runs.config import Config
from pegs_experiments.runs.metrics import Row


def slip_sentences(
    config: Config, final_rows: Sequence[Row], puzzles: Sequence[Puzzle], weights: str
) -> list[str]:
    """How the `best` or `last` weights do, from a row of means over these puzzles for each seed.

    With slips, the reference is the best expected length, and not the fewest moves.
    """
    slip = config.training_options()["slip"]
    sentences = [f"It trained with a slip of {slip:g}."]
    if not all("eval/excess_moves" in row for row in final_rows):
        return [*sentences, "Its curves have no score with slips; pegs diagnose gives one."]

    solved = percent(fmean(row["eval/solve_rate"] for row in final_rows))
    wasted = fmean(row["eval/excess_moves"] for row in final_rows)
    best = final_rows[0]["eval/optimal_moves"]
    where = f"On {puzzles[0]}" if len(puzzles) == 1 else f"Over {len(puzzles):,} training puzzles"
    sentences.append(
        f"{where}, its {weights} weights solve {solved} of the episodes from the standard start "
        f"within the step limit, and are expected to waste {wasted:.2f} moves in each."
    )
    sentences.append(f"The best possible is {best:.2f} moves on average.")
    if not all(puzzle.reversible for puzzle in puzzles):
        sentences.append("A dead end counts as the step limit's worth of further moves.")
    return sentences
