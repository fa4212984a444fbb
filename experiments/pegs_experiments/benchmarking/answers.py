"""Score a file of move lists, made in any language: JSON Lines with `id` and `answer`.

Only those two keys are read. Each answer is replayed from the track's own board, under its rules.
"""

from collections import Counter
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

from jumping_pegs.errors import PegsError, counted
from jumping_pegs.utils import activity
from jumping_pegs.utils.files import MIB, read_text
from pegs_experiments.benchmarking.entry import SizeScore, Solved
from pegs_experiments.benchmarking.track import BoardSet, Track, load_track
from pegs_experiments.grading.answer import solution_in
from pegs_experiments.grading.json_lines import json_lines

_MAX_BYTES = 256 * MIB

_UNREAD_LINE = ("line", "without a readable id and answer")
_FOREIGN_ID = ("line", "with an id that is not of this track")
_MISSING = ("board", "with no answer")
_REPEATED = ("board", "with several answers, which counts as a miss")
_UNREAD_ANSWER = ("answer", "not readable as from-to pairs")
_NO_SOLUTION = ("answer", "illegal or short of the goal (moves are [from, to], counted from 0)")
_TOO_LONG = ("answer", "past the step limit")


@dataclass
class Replayed:
    """A file's episodes. `faults` counts what was wrong, by the noun and the phrase that say so."""

    sizes: list[SizeScore] = field(default_factory=list)
    faults: Counter[tuple[str, str]] = field(default_factory=Counter)

    @property
    def notes(self) -> list[str]:
        return [f"{counted(count, noun)} {fault}" for (noun, fault), count in self.faults.items()]


def replay_file(path: Path, track: Track) -> Replayed:
    replayed = Replayed()
    answers_by_id = _read_answers(path, track, replayed.faults)

    for number, size in enumerate(track.sizes):
        activity.report(f"Replaying {size.name}", number / len(track.sizes))
        episodes = []
        for index, task_id in enumerate(track.ids(size)):
            episodes.append(_episode(size, index, answers_by_id[task_id], replayed))
        replayed.sizes.append(SizeScore.of_episodes(size, episodes))
    return replayed


def _read_answers(
    path: Path, track: Track, faults: Counter[tuple[str, str]]
) -> dict[str, list[Any]]:
    """The answers by id. It has the whole track's ids, so that quick mode calls none foreign."""
    whole_track = load_track(track.key, track.validation)
    answers_by_id: dict[str, list[Any]] = {}
    for size in whole_track.sizes:
        answers_by_id |= {task_id: [] for task_id in whole_track.ids(size)}

    for _, fields in json_lines(read_text(path, _MAX_BYTES), "id"):
        if isinstance(fields, PegsError) or "answer" not in fields:
            faults[_UNREAD_LINE] += 1
            continue

        task_id = fields["id"]
        if isinstance(task_id, str) and task_id in answers_by_id:
            answers_by_id[task_id].append(fields["answer"])
        else:
            faults[_FOREIGN_ID] += 1

    if not any(answers_by_id.values()):
        raise PegsError(
            f"no line of {path} is a JSON object with an answer and an id of {track.title}, such "
            f"as {next(iter(answers_by_id))}"
        )
    return answers_by_id


def _episode(size: BoardSet, index: int, answers: list[Any], replayed: Replayed) -> Solved | None:
    """The one answer to a board, or None if that is no solution."""
    if len(answers) != 1:
        replayed.faults[_REPEATED if answers else _MISSING] += 1
        return None

    board = size.boards[index]
    try:
        solution = solution_in(size.puzzle.starting_from(board), answers[0])
    except PegsError:
        replayed.faults[_UNREAD_ANSWER] += 1
        return None
    if solution is None:
        replayed.faults[_NO_SOLUTION] += 1
        return None
    if len(solution) > size.puzzle.step_limit:
        replayed.faults[_TOO_LONG] += 1
        return None
    return Solved(solution, len(solution))
