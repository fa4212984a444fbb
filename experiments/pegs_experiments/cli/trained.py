"""What `pegs train` says when training has ended."""

import math
import os
import sys
from dataclasses import asdict, replace
from pathlib import Path
from typing import Any

from jumping_pegs.puzzle import Puzzle
from jumping_pegs.puzzle.counting import can_list_boards
from jumping_pegs.utils.run_layout import SCORES
from pegs_experiments.cli.progress import showing_progress
from pegs_experiments.cli.results import print_results
from pegs_experiments.evaluation.final_scores import EvaluationResults
from pegs_experiments.evaluation.harness import evaluate
from pegs_experiments.evaluation.results import Result
from pegs_experiments.evaluation.start_boards import StartSpec
from pegs_experiments.formatting import command_line, percent
from pegs_experiments.runs.config import Config, as_flags, take_puzzles
from pegs_experiments.runs.folder import Run
from pegs_experiments.runs.own_code import TO_PLAY, TO_TRAIN
from pegs_experiments.runs.slips import slip_sentences
from pegs_experiments.training.eval_starts import start_kind, training_starts
from pegs_experiments.training.exact_curves import ExactCurves
from pegs_experiments.training.final_evaluation import FinalEvaluation, final_evaluation
from pegs_experiments.training.launch import Trained
from pegs_experiments.training.picking import pick_method

_ENDINGS = {
    "steps": "Reached the step budget",
    "minutes": "Reached the time budget",
    "callback": "Stopped by its callback",
    "interrupted": "Interrupted and saved",
}
_STARTS = {
    "standard": "standard start",
    "shuffled": "solvable boards",
    "listed": "listed starts",
    "random walks": "random walks",
}
_PUZZLES_NAMED = 3


def outcome_json(trained: Trained, given: dict[str, Any]) -> dict[str, Any]:
    """What `print_outcome` says. An interrupted run is not played, so some fields are None."""
    run = Run(trained.run)
    unsolved = None
    final = None
    if trained.stopped != "interrupted":
        with showing_progress():
            final = final_evaluation(run, _with_code(run, given), _asked_for(run, trained, given))
        unsolved = _unsolved_puzzles(run, trained)

    return vars(trained) | {
        "run": str(trained.run),
        "scores": {tag: value for tag, value in trained.scores.items() if math.isfinite(value)},
        "unsolved": unsolved,
        "converged": run.progress().is_confirmed,
        "starts": asdict(final) if final else None,
    }


def print_outcome(trained: Trained, given: dict[str, Any]) -> None:
    """Say how well the agent plays, why training stopped, and which commands to run next.

    `given` has the settings of the command and of its config file.
    """
    run = Run(trained.run)
    folder = command_line(trained.run)
    pegs = _program("pegs")

    if trained.stopped != "interrupted":
        with showing_progress():
            lines = _verdict_lines(run, trained, given)
        for line in lines:
            print(line)

    ending = _ending(run, trained)
    print(f"{ending} after {trained.steps:,} steps and {trained.seconds:.1f} s.")
    if trained.picked:
        print(f"The learner was picked for you: {as_flags(trained.picked)}")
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


def _with_code(run: Run, given: dict[str, Any]) -> Config:
    return run.with_code({key: given.get(key) for key in TO_PLAY})


def _asked_for(run: Run, trained: Trained, given: dict[str, Any]) -> list[Puzzle]:
    """The training puzzles, without any smaller rows that the picked method added."""
    if "up_to" in trained.picked:
        return take_puzzles(dict(given))
    return run.config.training_puzzles


def _ending(run: Run, trained: Trained) -> str:
    """Why training stopped, as the beginning of a sentence."""
    if trained.stopped != "optimal":
        return _ENDINGS[trained.stopped]
    if run.progress().is_confirmed:
        return "Converged"
    if start_kind(run.config) == "standard" and not run.config.has_slips:
        return "Optimal on every training puzzle from the standard start"
    return "Stopped early, having played optimally in its evaluations,"


def _verdict_lines(run: Run, trained: Trained, given: dict[str, Any]) -> list[str]:
    """How the best weights do at what they were trained for, and what to try if they fall short."""
    config = _with_code(run, given)
    puzzles = _asked_for(run, trained, given)
    final = final_evaluation(run, config, puzzles)

    lines = []
    if not final and (unsolved := _unsolved_puzzles(run, trained)):
        lines.append(f"Did not solve {_listed(unsolved)}. {_advice(config, trained)}")
    if config.has_slips:
        lines += _slip_lines(run, config, puzzles)
    if final:
        sentence = _verdict_sentence(final)
        lines.append(f"Played without slips: {sentence}" if config.has_slips else sentence)

    progress = run.progress()
    if progress.is_confirmed:
        lines.append("Without BFS, the learner had found no board left to improve.")
    elif progress.confirmation:
        optimal = f"{progress.confirmation['optimal']:,} of {progress.confirmation['boards']:,}"
        lines.append(
            f"The learner claimed to have converged, but was optimal from {optimal} boards."
        )

    if final:
        falls_short = final.falls_short
        if config.has_slips:  # The shortest way need not be the best one then.
            falls_short = final.solved < final.boards
        if falls_short:
            lines.append(_advice_on_starts(config, trained))
    return lines


def _slip_lines(run: Run, config: Config, puzzles: list[Puzzle]) -> list[str]:
    kind = start_kind(config)
    starts: dict[Puzzle, StartSpec] = {puzzle: [puzzle.start] for puzzle in puzzles}
    if kind != "standard":
        every_start = training_starts(config, "all")
        starts = {puzzle: every_start[puzzle] for puzzle in puzzles if puzzle in every_start}

    lengths = ExactCurves(config).lengths_with_slips(run.agent_of(config), starts)
    episodes = f"From the {_STARTS[kind]} of {_listed([str(puzzle) for puzzle in starts])}"
    return slip_sentences(config, lengths, episodes)


def _verdict_sentence(final: FinalEvaluation) -> str:
    if not final.boards:
        return "None of the starts can reach the goal."
    boards = f"{final.boards:,} {_STARTS[final.kind]} of {_listed(final.puzzles)}"
    played = f"a sample of {boards}" if final.is_sample else f"all {boards}"
    if final.unsolvable:
        played += f" ({final.unsolvable:,} more cannot reach the goal)"

    solved = percent(final.solved / final.boards)
    if final.optimal is None:
        return f"Solved {solved} of {played}, whose fewest moves are not known."
    if final.optimal < final.boards:
        optimal = percent(final.optimal / final.boards)
        return f"Optimal from {optimal} of {played}. It solved {solved} of them."
    if final.kind == "shuffled" and not final.is_sample:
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
        saved = EvaluationResults.load(run.folder / SCORES).results
        return [saved[puzzle] for puzzle in puzzles or saved if puzzle in saved]
    with showing_progress():
        return evaluate(run.agent(device=run.config.device), puzzles)


def _listed(names: list[str]) -> str:
    listed = ", ".join(names[:_PUZZLES_NAMED])
    others = len(names) - _PUZZLES_NAMED
    return f"{listed} and {others} more" if others > 0 else listed


def _advice(config: Config, trained: Trained) -> str:
    """The one thing to try, for a run that does not solve a puzzle from the standard start."""
    scores = trained.scores
    never_met_goal = "episodes/return" in scores and "episodes/first_success" not in scores
    puzzles = config.training_puzzles
    can_generalise = config.algo != "q-table"
    if never_met_goal and len(puzzles) == 1 and can_generalise:
        up_to = pick_method({"puzzles": puzzles}).get("up_to", 0)  # Only a row gets one.
        if up_to > 1:
            return f"No training episode reached the goal. Train on small rows too: --up-to {up_to}"
    if trained.picked or config.algo == "value" or trained.steps < _usual_steps(config):
        return _larger_budget(config, trained)
    return "Try the learner that is picked for it: train it with no --algo."


def _advice_on_starts(config: Config, trained: Trained) -> str:
    """The one thing to try, for a run that falls short from other starts."""
    if "train/improvable_boards" in trained.scores:
        return "Resume it with more --steps. If its curves have stalled, train a larger network."
    if config.algo == "value" or config.has_slips:
        return _larger_budget(config, trained)
    if can_list_boards(config.training_puzzles):
        return "To be optimal from every board, train with --algo value --starts shuffled."
    return "For shuffled boards, try --algo value. On long rows, add --network conv."


def _larger_budget(config: Config, trained: Trained) -> str:
    """A new run, since a resumed one would keep its decayed learning rate."""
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
