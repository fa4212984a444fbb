"""A reward for training language models."""

from collections.abc import Mapping, Sequence
from typing import Any

from jumping_pegs.errors import PegsError
from jumping_pegs.exact.move_analysis import distances_at_ends
from jumping_pegs.puzzle import Puzzle
from jumping_pegs.text.answers import Reader
from jumping_pegs.text.replaying import replay_written
from pegs_experiments.grading.replies import reply_in
from pegs_experiments.grading.task_fields import named_puzzle, task_fields, usual_name

_LEAST_FOR_SOLVING = 0.5
_MAX_FOR_PROGRESS = 0.4
_SHARE_IF_ILLEGAL = 0.5


def answer_reward(
    completions: Sequence[Any],
    puzzle: Any,
    *,
    prompts: Any = None,
    opens_thinking: Any = False,
    **columns: Any,
) -> list[float]:
    """Reward each of a language model's completions, as TRL's reward functions do.

    The answer is the last list after the model's thinking, in the form `moves = [[from, to], ...]`.

    - A solution earns 0.5 + 0.5 * fewest / its moves, so a shortest one earns 1.
    - Other moves earn 0.4 times the share of the start's distance that they have covered, up to
      the first that is illegal or leads to a dead end. An illegal move halves that.
    - Anything else earns 0.

    On a puzzle too large to search, a best known length or a lower bound stands in for a distance.
    Against a bound, a shortest solution may earn less than 1.

    Args:
        completions: each is text, or chat messages, of which the model's last is the reply.
        puzzle: a list with each completion's puzzle, or one puzzle for all.
        prompts: each completion's prompt. One that ends with a tag such as `<think>` has begun the
            model's thinking, which the completion must then end.
        opens_thinking: say this if the chat template adds such a tag, which `prompts` cannot show.
        **columns: the other keys of `pegs tasks`, each as a list or as one value for all. `from`
            and the rules are read. Other columns are ignored, unless one looks like a misspelling.

    Returns:
        A reward from 0 to 1 for each completion.

    Raises:
        PegsError: if a puzzle, a start or a rule is not valid. No completion causes an error.

    Example:
        >>> shortest = "moves = [[0, 1], [2, 0], [1, 2]]"
        >>> answer_reward([shortest, "It is impossible."], puzzle=["1-1", "1-1"])
        [1.0, 0.0]
    """
    if isinstance(completions, str | Mapping):
        raise PegsError("completions must be a list, even of one")
    count = len(completions)
    names = _column("puzzle", puzzle, count)
    prompts = _column("prompts", prompts, count)
    opens_thinking = _column("opens_thinking", opens_thinking, count)
    wanted = {key: values for key, values in columns.items() if usual_name(key)}
    by_key = {key: _column(key, values, count) for key, values in wanted.items()}

    rewards = []
    for index, completion in enumerate(completions):
        fields = task_fields({key: values[index] for key, values in by_key.items()})
        reader = Reader(fields.get("moves_as", "auto"), fields.get("one_based", False), strict=True)
        played = named_puzzle(names[index], fields).starting_from(fields.get("from"))
        reply = reply_in(completion, prompts[index], opens_thinking[index])
        rewards.append(_reward(played, reply, reader))
    return rewards


def _column(name: str, values: Any, count: int) -> list[Any]:
    if hasattr(values, "tolist"):
        values = values.tolist()
    if isinstance(values, str | tuple) or not isinstance(values, Sequence):
        return [values] * count
    if len(values) != count:
        raise PegsError(f"{name} must have a value for each of the {count} completions")
    return list(values)


def _reward(puzzle: Puzzle, reply: str, reader: Reader) -> float:
    try:
        reading = reader.read(reply, puzzle)
    except PegsError:
        return 0.0

    replayed = replay_written(puzzle, reading.moves)
    before, after = distances_at_ends(puzzle, replayed.legal_moves)
    if replayed.solved:
        efficiency = min(1.0, before / len(reading.moves)) if reading.moves else 1.0
        return _LEAST_FOR_SOLVING + (1 - _LEAST_FOR_SOLVING) * efficiency
    if after >= before:
        return 0.0

    reward = _MAX_FOR_PROGRESS * (before - after) / before
    return reward * _SHARE_IF_ILLEGAL if replayed.why_illegal else reward
