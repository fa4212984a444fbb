"""The scores of a run with slips."""

from pegs_experiments.formatting import percent
from pegs_experiments.runs.config import Config
from pegs_experiments.runs.metrics import Row


def without_slips(row: Row) -> Row:
    """The row, with the scores of the episodes that had no slips under the usual tags."""
    prefix = "no_slip/"
    return row | {tag.removeprefix(prefix): row[tag] for tag in row if tag.startswith(prefix)}


def slip_sentences(config: Config, row: Row, episodes: str) -> list[str]:
    """How the best weights do. `episodes` says from where.

    With slips, the reference is the best expected length, and not the fewest moves.
    """
    slip = config.training_options()["slip"]
    sentences = [f"It trained with a slip of {slip:g}."]
    if "eval/excess_moves" not in row:
        return [*sentences, "Its curves have no score with slips; pegs diagnose gives one."]

    solved = percent(row["eval/solve_rate"])
    wasted = row["eval/excess_moves"]
    best = row["eval/optimal_moves"]
    sentences.append(
        f"{episodes}, its best weights solve {solved} of the episodes within the step limit. "
        f"They are expected to waste {wasted:.2f} moves in an episode."
    )
    sentences.append(f"The best possible is {best:.2f} moves on average.")
    if not all(puzzle.reversible for puzzle in config.training_puzzles):
        sentences.append("A dead end counts as the step limit's worth of further moves.")
    return sentences
