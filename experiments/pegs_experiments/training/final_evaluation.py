"""How a finished run's best weights play from the starts that it trained from."""

from collections.abc import Sequence
from dataclasses import dataclass

from jumping_pegs.exact.search.limits import searchable
from jumping_pegs.puzzle import Puzzle
from jumping_pegs.puzzle.counting import state_count
from pegs_experiments.evaluation.scoring import scoring
from pegs_experiments.evaluation.start_boards import StartBoards, can_sample
from pegs_experiments.runs.config import Config
from pegs_experiments.runs.folder import Run
from pegs_experiments.training.eval_starts import Count, StartKind, start_kind, training_starts

_MAX_BOARDS = 20_000
"""Up to this many boards are all played. Of more, a sample is."""
_SAMPLE = 1000
_LONG_EPISODES_SAMPLE = 20
"""The sample of each puzzle, if one is too large to search."""
_FRESH_SEED = 1
"""The evaluations that chose the best weights drew their sample with seed 0."""


@dataclass(frozen=True)
class FinalEvaluation:
    """Episodes from the kind of starts that a run trained from.

    Attributes:
        puzzles: the names of the puzzles that were played.
        kind: `shuffled`, `listed` or `random walks`.
        is_sample: whether only some of those starts were played.
        boards: the starts that were played, without any that are known to be unsolvable.
        solved: how many of them were solved.
        optimal: how many were solved in the fewest moves. None if those are not known.
        unsolvable: the listed starts that were left out, because they cannot reach the goal.
    """

    puzzles: list[str]
    kind: StartKind
    is_sample: bool
    boards: int
    solved: int
    optimal: int | None
    unsolvable: int = 0

    @property
    def falls_short(self) -> bool:
        """Whether any episode is known to have failed or to have wasted a move."""
        successes = self.solved if self.optimal is None else self.optimal
        return successes < self.boards


def final_evaluation(run: Run, config: Config, puzzles: Sequence[Puzzle]) -> FinalEvaluation | None:
    """Score these training puzzles. `config` is the run's, with its code loaded.

    Returns None for a run from the standard start, unless it has been confirmed from every board.
    """
    progress = run.progress()
    if progress.is_confirmed:
        assert progress.confirmation
        names = [str(puzzle) for puzzle in config.training_puzzles]
        boards = progress.confirmation["boards"]
        return FinalEvaluation(
            names, "shuffled", False, boards=boards, solved=boards, optimal=boards
        )

    kind = start_kind(config)
    if kind == "standard":
        return None

    count = _boards_to_play(config, puzzles)
    wanted = training_starts(config, count, _FRESH_SEED)
    played = []
    with scoring(run.agent_of(config)) as planners:
        for puzzle in puzzles:
            if puzzle in wanted and (kind != "shuffled" or can_sample(puzzle)):
                starts = StartBoards.several(puzzle, wanted[puzzle], _FRESH_SEED)
                played.append(planners.greedy_outcomes(starts))
    if not played:
        return None

    are_proved = all(each.references.proved[each.solvable].all() for each in played)
    optimal = sum(int((each.excess == 0).sum()) for each in played)
    drew_them_all = all(each.sampling == "all" for each in played)
    return FinalEvaluation(
        puzzles=[str(each.puzzle) for each in played],
        kind=kind,
        is_sample=not (count == "all" or drew_them_all),
        boards=sum(int(each.solvable.sum()) for each in played),
        solved=sum(int(each.solved.sum()) for each in played),
        optimal=optimal if are_proved else None,
        unsolvable=sum(int((~each.solvable).sum()) for each in played),
    )


def _boards_to_play(config: Config, puzzles: Sequence[Puzzle]) -> Count:
    """All the starts if they are few, and otherwise the size of each puzzle's sample."""
    kind = start_kind(config)
    if kind == "listed" and len(config.training_options()["starts"]) <= _MAX_BOARDS:
        return "all"
    if not all(map(searchable, puzzles)):
        return _LONG_EPISODES_SAMPLE
    if kind == "shuffled" and sum(map(state_count, puzzles)) <= _MAX_BOARDS:
        return "all"
    return max(_LONG_EPISODES_SAMPLE, _SAMPLE // len(puzzles))
