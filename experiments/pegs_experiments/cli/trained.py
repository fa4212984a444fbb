"""What `pegs train` says when training has ended."""

import os
import shlex
import sys
from dataclasses import replace
from pathlib import Path

from jumping_pegs.puzzle import Puzzle
from pegs_agents.algorithms import BUILT_IN
from pegs_experiments.cli.evaluate import print_results
from pegs_experiments.cli.progress import showing_progress
from pegs_experiments.evaluation.harness import evaluate
from pegs_experiments.evaluation.results import Result
from pegs_experiments.evaluation.scorecard import Scorecard
from pegs_experiments.runs.config import as_flags
from pegs_experiments.runs.folder import Run
from pegs_experiments.runs.layout import SCORES
from pegs_experiments.runs.own_code import TO_PLAY, TO_TRAIN
from pegs_experiments.runs.slips import slip_sentences
from pegs_experiments.training.launch import Trained

_ENDINGS = {
    "optimal": "Optimal on every training puzzle",
    "steps": "Reached the step budget",
    "minutes": "Reached the time budget",
    "callback": "Stopped by its callback",
    "interrupted": "Interrupted and saved",
}
_PUZZLES_NAMED = 3


def print_outcome(trained: Trained) -> None:
    """Say why training stopped, how well the agent plays, and which commands to run next."""
    run = Run(trained.run)
    folder = shlex.quote(str(trained.run))
    pegs = _program("pegs")

    if unsolved := unsolved_puzzles(trained):
        print(f"Did not solve {_listed(unsolved)}. {_advice(run, trained)}")
    print(f"{_ENDINGS[trained.stopped]} after {trained.steps:,} steps and {trained.seconds:.1f} s.")
    if trained.picked:
        print(f"The method was picked from the puzzles: {as_flags(trained.picked)}")
    if trained.stopped == "interrupted":
        print(f"Go on with:\n  {pegs} train --resume {_arguments(run, TO_TRAIN)}")
        return
    print(f"Saved in {folder}\n", flush=True)

    if run.config.has_slips:
        print(*slip_sentences(run.config, [trained.scores]), sep="\n")
    else:
        print_results([replace(result, scrambled=None) for result in _results(run)])

    run_arguments = _arguments(run, TO_PLAY)
    print("\nNext:")
    print(f"  {_program('tensorboard')} --logdir {folder}")
    print(f"  {pegs} evaluate {run_arguments} --starts 1000")
    if "exact/expected_return" in trained.scores and run.config.largest_puzzle.classic:
        print(f"  {pegs} diagnose {run_arguments} {shlex.quote(str(run.config.largest_puzzle))}")
    print(f"  {pegs} watch {run_arguments}")
    print(f"  {pegs} report {folder} --out report.html")


def unsolved_puzzles(trained: Trained) -> list[str] | None:
    """The training puzzles that the best weights do not solve. None if the run was interrupted."""
    if trained.stopped == "interrupted":
        return None
    if trained.stopped == "optimal":
        return []
    run = Run(trained.run)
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


def _advice(run: Run, trained: Trained) -> str:
    """The one thing to try. It is no resume, which would keep a fallen learning rate."""
    algo = run.config.algo
    usual_steps = BUILT_IN[algo].steps if algo in BUILT_IN else 0
    if trained.picked or algo == "value" or trained.steps < usual_steps:
        steps = max(2 * trained.steps, usual_steps)
        return f"Try a new run with a larger budget: --steps {steps} --early-stop"
    return "Try the method that is picked for it: train it with no --algo."


def _arguments(run: Run, code_keys: tuple[str, ...]) -> str:
    """The run's folder, and the flags that name its code again."""
    folder = shlex.quote(str(run.folder))
    return f"{folder} {as_flags(run.code_to_name(code_keys))}".strip()


def _program(name: str) -> str:
    """How to call one of this environment's programs, even if it has not been activated."""
    scripts = Path(sys.executable).parent
    path = scripts / name
    if str(scripts) in os.get_exec_path() or not path.exists():
        return name

    if Path.cwd() in path.parents:
        path = path.relative_to(Path.cwd())
    return shlex.quote(str(path))
