"""What `pegs train` says when training has ended."""

import math
import os
import sys
from dataclasses import asdict, replace
from pathlib import Path
from typing import Any

from jumping_pegs.puzzle import Puzzle
from jumping_pegs.utils.run_layout import SCORES
from pegs_agents.algorithms.value.settings import can_list_boards
from pegs_experiments.cli.evaluate import print_results
from pegs_experiments.cli.progress import showing_progress
from pegs_experiments.evaluation.harness import evaluate
from pegs_experiments.evaluation.results import Result
from pegs_experiments.evaluation.scorecard import Scorecard
from pegs_experiments.formatting import command_line, percent
from pegs_experiments.runs.config import Config, as_flags
from pegs_experiments.runs.folder import Run
from pegs_experiments.runs.own_code import TO_PLAY, TO_TRAIN
from pegs_experiments.runs.slips import slip_sentences
from pegs_experiments.training.exact_curves import ExactCurves
from pegs_experiments.training.launch import Trained
from pegs_experiments.training.verdict import Verdict, named_puzzles, verdict_of

_ENDINGS = {
    "optimal": "Stopped early",
    "steps": "Reached the step budget",
    "minutes": "Reached the time budget",
    "callback": "Stopped by its callback",
    "interrupted": "Interrupted and saved",
}
_STARTS = {"shuffled": "solvable boards", "listed": "listed starts", "random walks": "random walks"}
_PUZZLES_NAMED = 3


def outcome_json(trained: Trained, code: dict[str, Any]) -> dict[str, Any]:
    """What `print_outcome` says. An interrupted run is not played, so some fields are None."""
    run = Run(trained.run)
    unsolved = None
    verdict = None
    if trained.stopped != "interrupted":
        config = run.with_code(code)
        with showing_progress():
            verdict = verdict_of(run, config)
        unsolved = _unsolved_puzzles(run, trained)

    return vars(trained) | {
        "run": str(trained.run),
        "scores": {tag: value for tag, value in trained.scores.items() if math.isfinite(value)},
        "unsolved": unsolved,
        "converged": run.progress().confirmation is not None,
        "starts": asdict(verdict) if verdict else None,
    }


def print_outcome(trained: Trained, code: dict[str, Any]) -> None:
    """Say how well the agent plays, why training stopped, and which commands to run next.

    `code` is the `algo` and the `network` that the user named.
    """
    run = Run(trained.run)
    folder = command_line(trained.run)
    pegs = _program("pegs")

    ending = _ENDINGS[trained.stopped]
    if trained.stopped != "interrupted":
        with showing_progress():
            lines = _verdict_lines(run, run.with_code(code), trained)
        for line in lines:
            print(line)
        if trained.stopped == "optimal" and not lines:
            ending = "Optimal on every training puzzle, from the standard start,"

    print(f"{ending} after {trained.steps:,} steps and {trained.seconds:.1f} s.")
    if trained.picked:
        print(f"The method was picked from the puzzles: {as_flags(trained.picked)}")
    if trained.stopped == "interrupted":
        print(f"Go on with:\n  {pegs} train --resume {_arguments(run, TO_TRAIN)}")
        return
    print(f"Saved in {folder}", flush=True)

    if not run.config.has_slips:
        print()
        print_results([replace(result, scrambled=None) for result in _results(run)])

    run_arguments = _arguments(run, TO_PLAY)
    print("\nNext:")
    print(f"  {_program('tensorboard')} --logdir {folder}")
    print(f"  {pegs} evaluate {run_arguments} --starts 1000")
    if "exact/expected_return" in trained.scores and run.config.largest_puzzle.classic:
        print(f"  {pegs} diagnose {run_arguments} {command_line(run.config.largest_puzzle)}")
    print(f"  {pegs} watch {run_arguments}")
    print(f"  {pegs} report {folder} --out report.html")


def _verdict_lines(run: Run, config: Config, trained: Trained) -> list[str]:
    """How the best weights do at what they were trained for, and what to try if they fall short."""
    lines = []
    verdict = verdict_of(run, config)
    if verdict:
        sentence = _verdict_sentence(verdict)
        lines.append(f"Played without slips: {sentence}" if config.has_slips else sentence)
        if run.progress().confirmation:
            lines.append("The learner had found by itself that no board could be improved.")
        if verdict.falls_short and not config.has_slips:
            lines.append(_advice_on_starts(config, trained))
    elif unsolved := _unsolved_puzzles(run, trained):
        lines.append(f"Did not solve {_listed(unsolved)}. {_advice(config, trained)}")

    if config.has_slips:
        puzzles = named_puzzles(config)
        curves = ExactCurves(config, puzzles).examine(run.agent_of(config)).curves
        lines += slip_sentences(config, [curves], puzzles, "best")
    return lines


def _verdict_sentence(verdict: Verdict) -> str:
    boards = f"{verdict.boards:,} {_STARTS[verdict.kind]} of {_listed(verdict.puzzles)}"
    played = f"a sample of {boards}" if verdict.is_sample else f"all {boards}"
    if not verdict.boards:
        return "None of the starts can reach the goal."

    solved = percent(verdict.solved / verdict.boards)
    if verdict.optimal is None:
        return f"Solved {solved} of {played}, whose fewest moves are not known."
    if verdict.optimal < verdict.boards:
        optimal = percent(verdict.optimal / verdict.boards)
        return f"Optimal from {optimal} of {played}, and solved {solved}."
    if verdict.kind == "shuffled" and not verdict.is_sample:
        return f"Optimal from every board: BFS confirms the fewest moves from {played}."
    return f"Optimal from {played}."


def _unsolved_puzzles(run: Run, trained: Trained) -> list[str]:
    """The training puzzles that the best weights do not solve from the standard start."""
    if trained.stopped == "optimal" and trained.scores.get("eval/solve_rate") == 1:
        return []
    results = _results(run, run.config.training_puzzles)
    return [result.puzzle for result in results if not result.solved]


def _results(run: Run, puzzles: list[Puzzle] | None = None) -> list[Result]:
    """Score the run on `puzzles` or its default ones. Scores that it saved are read."""
    if (run.folder / SCORES).exists():
        saved = Scorecard.load(run.folder / SCORES).results
        return [saved[puzzle] for puzzle in puzzles or saved if puzzle in saved]
    with showing_progress():
        return evaluate(run.agent(device=run.config.device), puzzles)


def _listed(names: list[str]) -> str:
    listed = ", ".join(names[:_PUZZLES_NAMED])
    others = len(names) - _PUZZLES_NAMED
    return f"{listed} and {others} more" if others > 0 else listed


def _advice(config: Config, trained: Trained) -> str:
    """The one thing to try, for a run that does not solve a puzzle from the standard start."""
    if trained.picked or config.algo == "value" or trained.steps < _usual_steps(config):
        return _larger_budget(config, trained)
    return "Try the method that is picked for it: train it with no --algo."


def _advice_on_starts(config: Config, trained: Trained) -> str:
    """The one thing to try, for a run that falls short from other starts."""
    if config.algo == "value":
        return _larger_budget(config, trained)
    if can_list_boards(config.training_puzzles):
        return "To be optimal from every board, train with --algo value --starts shuffled."
    return "From such boards --algo value does better, and on long rows its --network conv."


def _larger_budget(config: Config, trained: Trained) -> str:
    """It is no resume, which would keep a fallen learning rate."""
    steps = max(2 * trained.steps, _usual_steps(config))
    return f"Try a new run with a larger budget: --steps {steps} --early-stop"


def _usual_steps(config: Config) -> int:
    return config.automatic(config.training_puzzles).get("steps", config.default_steps)


def _arguments(run: Run, code_keys: tuple[str, ...]) -> str:
    """The run's folder, and the flags that name its code again."""
    folder = command_line(run.folder)
    return f"{folder} {as_flags(run.code_to_name(code_keys))}".strip()


def _program(name: str) -> str:
    """How to call one of this environment's programs, even if it has not been activated."""
    scripts = Path(sys.executable).parent
    path = scripts / name
    if str(scripts) in os.get_exec_path() or not path.exists():
        return name

    if Path.cwd() in path.parents:
        path = path.relative_to(Path.cwd())
    return command_line(path)
