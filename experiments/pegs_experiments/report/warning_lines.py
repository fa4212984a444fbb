"""What a reader must know before trusting the table: one line for each thing."""

from collections.abc import Iterator

from jumping_pegs.errors import counted
from jumping_pegs.puzzle import Puzzle
from pegs_experiments.report.collect import Report
from pegs_experiments.report.reported_run import ReportedMethod, ReportedRun, state_of

_MAX_NAMED = 6
_NOT_COMPARABLE = (
    "Some methods played other puzzles than the rest, so their rates are not comparable. Compare "
    "them puzzle by puzzle, or give --on."
)


def warning_lines(report: Report) -> list[str]:
    lines: list[str] = []
    for method in report.methods:
        lines += _of_method(method, report.weights)

    if _mixes_puzzles(report):
        lines.append(_NOT_COMPARABLE)
    return lines


def _mixes_puzzles(report: Report) -> bool:
    """Whether a column of the table has rates over different puzzles for different methods."""
    puzzle_sets: dict[object, set[frozenset[Puzzle]]] = {}
    for method in report.methods:
        puzzles_by_column: dict[object, set[Puzzle]] = {}
        for run in method.runs:
            if not run.finished:
                continue
            if run.scrambled_puzzle:
                puzzles_by_column.setdefault("scrambled", set()).add(run.scrambled_puzzle)
            for puzzle, result in run.results.items():
                column = None if run.is_reference else result.trained_on
                puzzles_by_column.setdefault(column, set()).add(puzzle)
        for key, puzzles in puzzles_by_column.items():
            puzzle_sets.setdefault(key, set()).add(frozenset(puzzles))
    return any(len(sets) > 1 for sets in puzzle_sets.values())


def _of_method(method: ReportedMethod, weights: str) -> Iterator[str]:
    """Seeds with the same warning share a line."""
    seeds_by_warning: dict[str, list[int | None]] = {}
    for run in method.runs:
        for warning in _of_run(run, method, weights):
            seeds_by_warning.setdefault(warning, []).append(run.seed)

    for warning, seeds in seeds_by_warning.items():
        subject = method.label
        if len(seeds) < len(method.runs):
            subject += f", seed{'s' if len(seeds) > 1 else ''} {', '.join(map(str, seeds))}"
        yield f"{subject}: {warning}."


def _of_run(run: ReportedRun, method: ReportedMethod, weights: str) -> Iterator[str]:
    if not run.finished:
        cause = f" ({run.error.rstrip('.')})" if run.error else ""
        yield f"{run.state}{cause}, and left out of the means"
    if run.is_unpooled:
        yield "is shown alone, because two runs with its name and settings have the same seed"
    if run.stale_scores is not None:
        yield f"was last scored at step {run.stale_scores:,} and kept training, so has no score"
    if not run.results and not run.evaluation.unreadable:
        if run.finished and run.stale_scores is None:
            yield "saved no score on these puzzles"
        return

    shown_state = state_of(result for result in run.results.values() if result.trained_on)
    if run.state in ("did not solve", "solved with waste") and shown_state == "optimal":
        yield "falls short on a training puzzle that is not shown; name it with --on or --up-to"
    if run.weights == "best" and weights == "last":
        yield "has saved scores only of its best weights; name its code to play the last"
    if run.config.has_slips:
        slip = run.config.training_options()["slip"]
        yield f"trained with a slip of {slip:g}, and is played here without slips"
    if any(result.sampled for result in run.results.values()):
        yield "samples its actions, and does not play greedily"
    if count := len(run.shorter_than_best_known):
        yield f"beats the best known length in {counted(count, 'episode')}; pegs report prints them"

    wanted = dict.fromkeys(puzzle for seed in method.runs for puzzle in seed.puzzles)
    missing = [puzzle for puzzle in wanted if puzzle not in run.evaluation.results]
    unreadable = [str(puzzle) for puzzle in missing if puzzle in run.evaluation.unreadable]
    unscored = [str(puzzle) for puzzle in missing if puzzle not in run.evaluation.unreadable]
    if unreadable:
        yield f"cannot read {_listed(unreadable)}"
    if unscored:
        yield f"has no score on {_listed(unscored)}"


def _listed(names: list[str]) -> str:
    more = f" and {len(names) - _MAX_NAMED} more" if len(names) > _MAX_NAMED else ""
    return ", ".join(names[:_MAX_NAMED]) + more
