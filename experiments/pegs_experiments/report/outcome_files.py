"""Read files of saved outcomes as runs, and join the files that are parts of one run."""

from dataclasses import replace
from pathlib import Path

from jumping_pegs.errors import PegsError
from jumping_pegs.puzzle import Puzzle
from jumping_pegs.utils.files import printable
from pegs_experiments.evaluation.results import Result
from pegs_experiments.evaluation.saved import load_file
from pegs_experiments.report.reported_run import ReportedRun
from pegs_experiments.tables.records import SAVED, UNKNOWN, damaged_status, stand_in_config


def read_outcomes(path: Path) -> ReportedRun:
    """Read a file that `Results.save` wrote. As with a run, any damage becomes its status."""
    name = printable(str(path))
    try:
        saved = load_file(path)
    except PegsError as damage:
        return ReportedRun(name, stand_in_config(UNKNOWN, name), damaged_status(damage))

    is_sampled = any(result.sampled for _, result in saved.played)
    config = stand_in_config(SAVED, (saved.name or name) + (", sampled" if is_sampled else ""))
    config = config.model_copy(update={"seed": saved.seed})
    run = ReportedRun(name, config, "finished")
    run.evaluation.unreadable.update(saved.unreadable)
    for puzzle, result in saved.played:
        _add_played(run, puzzle, result)
    return run


def _add_played(run: ReportedRun, puzzle: Puzzle, result: Result) -> None:
    """An episode from a given board counts as a puzzle of its own, which starts there."""
    puzzle = puzzle.starting_from(result.start)
    greedy = result.search.greedy if result.search else result
    run.evaluation.results[puzzle] = replace(greedy, puzzle=str(puzzle), start=None)
    if result.search:
        run.add_searched(puzzle, replace(result, puzzle=str(puzzle), start=None))


def join_outcome_files(runs: list[ReportedRun]) -> list[ReportedRun]:
    """Files of outcomes with one name and seed are one run, unless they contradict each other."""
    joined: list[ReportedRun] = []
    for run in sorted(runs, key=lambda run: run.folder):  # So the arguments' order decides nothing.
        matches = (earlier for earlier in joined if _are_parts_of_one_run(earlier, run))
        whole = next(matches, None)
        if whole is None:
            joined.append(run)
        else:
            _absorb(whole, run)
    return [run for run in runs if run in joined]


def _are_parts_of_one_run(first: ReportedRun, second: ReportedRun) -> bool:
    if first.config.algo != SAVED or second.config.algo != SAVED:
        return False
    if first.config.name != second.config.name or first.config.seed != second.config.seed:
        return False

    if not _all_agree(first.evaluation.results, second.evaluation.results):
        return False
    common_searches = first.searches.keys() & second.searches.keys()
    return all(
        _all_agree(first.searches[search], second.searches[search]) for search in common_searches
    )


def _all_agree(first: dict[Puzzle, Result], second: dict[Puzzle, Result]) -> bool:
    common_puzzles = first.keys() & second.keys()
    return all(_agree(first[puzzle], second[puzzle]) for puzzle in common_puzzles)


def _agree(first: Result, second: Result) -> bool:
    """Whether each board that both played took the same steps, and ended alike."""
    if first.steps != second.steps or first.failure != second.failure:
        return False
    first_steps = _steps_by_shuffled_board(first)
    second_steps = _steps_by_shuffled_board(second)
    common_boards = first_steps.keys() & second_steps.keys()
    return all(first_steps[board] == second_steps[board] for board in common_boards)


def _steps_by_shuffled_board(result: Result) -> dict[bytes, int | None]:
    """The steps from each board, or None where it was not solved."""
    outcomes = result.scrambled_outcomes
    if outcomes is None:
        return {}
    episodes = zip(outcomes.boards, outcomes.steps.tolist(), outcomes.solved, strict=True)
    steps_by_board = {}
    for board, steps, solved in episodes:
        steps_by_board[bytes(board)] = steps if solved else None
    return steps_by_board


def _absorb(whole: ReportedRun, part: ReportedRun) -> None:
    """Add the results of `part` to `whole`."""
    whole.folder += f", {part.folder}"
    for puzzle, result in part.evaluation.results.items():
        if _replaces(result, whole.evaluation.results.get(puzzle)):
            whole.evaluation.results[puzzle] = result

    for search, results in part.searches.items():
        for puzzle, result in results.items():
            earlier = whole.searches.get(search, {}).get(puzzle)
            if _replaces(result, earlier):
                whole.add_searched(puzzle, result)


def _replaces(result: Result, earlier: Result | None) -> bool:
    """Of two results on one puzzle, that with more shuffled boards is kept."""
    if earlier is None:
        return True
    return len(_steps_by_shuffled_board(result)) > len(_steps_by_shuffled_board(earlier))
