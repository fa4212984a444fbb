"""Start a run, or resume one."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import Any

from jumping_pegs.errors import PegsError
from jumping_pegs.puzzle.loading import PuzzleLike
from jumping_pegs.utils.files import user_path
from pegs_agents.algorithm import Algorithm
from pegs_experiments.runs.config import (
    Config,
    make_config,
    migrated_file_keys,
    overlay,
    read_config,
    without_none,
)
from pegs_experiments.runs.folder import (
    Progress,
    Run,
    fresh_folder,
    locked,
    remove_run,
    require_unused,
)
from pegs_experiments.runs.metrics import Callback, Row
from pegs_experiments.runs.own_code import TO_TRAIN, VALUES, users_code
from pegs_experiments.training.interrupts import stop_requests
from pegs_experiments.training.picking import pick_method
from pegs_experiments.training.warm_start import inherited

RESUME_KEYS = ("steps", "minutes", "early_stop", "device", "threads", "checkpoint_seconds")

ProgressCallback = Callable[[Progress, Row], None]
"""Called after each iteration with the progress and the latest curves."""


@dataclass(frozen=True)
class Trained:
    """What `train` and `resume` return: where the run is, and how far it came.

    `pegs train --json` has these fields and three more. `unsolved` lists the training puzzles that
    are not solved from the standard start. `converged` says whether the learner found no board to
    improve, and BFS confirmed that. `starts` scores the best weights on the starts of training,
    unless that was the standard start: it has `puzzles`, `kind`, `is_sample`, and the counts
    `boards`, `solved`, `optimal` and `unsolvable`.

    Attributes:
        run: the run's folder, which `evaluate`, `load_agent` and `resume` take.
        steps: the environment steps of the whole run, those before a resume too.
        seconds: the training time of the whole run, with the evaluations along the way.
        stopped: why it stopped: `optimal` (early stopping), `steps` or `minutes` (that budget was
            spent), or `callback`. The command's JSON may also say `interrupted`.
        scores: the last row of its curves, by tag, such as `eval/excess_moves`.
        picked: if `train` was given no `algo`, the settings that it picked. Passing them repeats
            the run.
    """

    run: Path
    steps: int
    seconds: float
    stopped: str
    scores: dict[str, float] = field(default_factory=dict, compare=False, repr=False)
    picked: dict[str, Any] = field(default_factory=dict, compare=False)


def train(
    config: str | Path | None = None,
    *,
    out: str | Path | None = None,
    callback: Callback | None = None,
    algo: str | Algorithm | type | None = None,
    puzzles: PuzzleLike | Sequence[PuzzleLike] | None = None,
    up_to: int | None = None,
    family: str | None = None,
    name: str | None = None,
    seed: int | None = None,
    init: str | Path | None = None,
    steps: int | None = None,
    minutes: float | None = None,
    early_stop: bool | None = None,
    observation: str | None = None,
    reward: str | None = None,
    starts: str | Path | Sequence[str] | None = None,
    slip: float | None = None,
    bonus: str | Callable[..., Any] | None = None,
    network: str | Callable[..., Any] | None = None,
    eval_every: int | None = None,
    eval_starts: int | str | Path | Sequence[str] | None = None,
    device: str | None = None,
    **settings: Any,
) -> Trained:
    """Train an agent into a new run folder, as `pegs train` does.

    Every argument after `callback` is also a key of a config file, and overrides the file's value.
    None means the same as leaving an argument out: the file's value or the default applies.
    Ctrl-C and SIGTERM finish the current iteration, save a checkpoint, and then raise
    `KeyboardInterrupt` or `SystemExit`.

    Args:
        config: a TOML file of settings.
        out: a new or empty folder; by default a new one under `runs/`.
        callback: called as `callback(row)` after each evaluation, with the curves by tag. If it
            returns False, the run stops and is saved. If it raises, the run is saved first.
        algo: `ppo`, `dqn`, `q-table` or `value`; the stock SB3 algorithms `a2c`, `trpo`, `qrdqn` or
            `recurrent-ppo`; the name of an installed algorithm; or an `Algorithm`, an SB3 class or
            the `MODULE:NAME` of either. Without it, a method that learns the puzzles is picked:
            `value` for shuffled starts, else `ppo` with the smaller rows for m-n rows, and `value`
            for all other puzzles.
        puzzles: a training puzzle, or a list of them.
        up_to: also train on the family's members up to this size. It is 5 if neither puzzles nor
            a family are named.
        family: the template whose members `up_to` adds, such as `W{n}__B{n}` or `square`; by
            default the m-n rows. Giving a family without `up_to` is an error.
        name: what reports call this run.
        seed: by default 0. On one machine the same seed gives the same weights, unless `minutes`
            sets the budget.
        init: a run from whose best weights to begin. Its algorithm and its learner's settings
            become the defaults, except for the starts, the step limit and the bonus. The
            observation must be the same, and its training puzzles are never called held out.
        steps: the budget in environment steps, rounded up to a whole iteration. Without this and
            `minutes`, the algorithm's own budget applies.
        minutes: the budget in training time.
        early_stop: whether to stop after `patience` optimal evaluations in a row. By default it
            is on, unless `steps` is given or the algorithm runs its whole budget.
        observation: `board`, `window` or `planes`; by default the window on classic rows, and the
            board elsewhere. `value` takes neither this, `reward` nor `slip`.
        reward: `cost` (the default), which is -1 for each step, or `sparse`, 1 at the goal.
        starts: where episodes begin: `standard` (the default), `shuffled`, a list of boards, or a
            file of them. `value` takes the first two. With `shuffled`, its default on small
            puzzles, it aims to be optimal from every board.
        slip: the chance that a legal action is replaced by a random legal one; by default 0.
        bonus: added to the reward that any learner but `value` learns from: `count`, or your
            `f(boards, actions, next_boards, terminated)`, a class of such, or its `MODULE:NAME`.
            A class is called without arguments, after the global generators are seeded. Its
            `state()` holds arrays, numbers, text, lists, and dicts with text or integer keys.
            Tuples come back as lists, and tensors as arrays, except in an optimiser's state.
        network: for `ppo`, `dqn` and `value`: your `f(shape, outputs)`, which makes a torch module,
            or its `MODULE:NAME`. `value` also has `conv`. The sizes of the built-in networks, such
            as `width`, are refused beside yours. If only the module has `any_size`, and not
            `f`, it is evaluated on other sizes, but no default changes.
        eval_every: environment steps between evaluations; by default the algorithm's own.
        eval_starts: other starts to play at each evaluation: a number for each training puzzle,
            `all`, or a list or file of boards. Those of a list or a file are only logged, and
            choose nothing. By default there are some only if training begins from other boards.
        device: the torch device, such as `cpu` (the default), `cuda` or `auto`.
        settings: any other keys of a config file: rules such as `max_jump`, and the learner's
            settings such as `learning_rate`. `pegs train --algo NAME --help` lists them.

    Returns:
        The run's folder, its steps and seconds, and why it stopped.

    Raises:
        PegsError: before any folder is made, if a setting is unknown or wrong, a training puzzle
            is unsolvable, or `out` is in use; and during training, if the loss diverges.

    Notes:
        Runs in several threads take turns, and get the weights that they would get alone, unless
        `minutes` sets the budget or the callback draws from a global generator. For speed, use
        processes.

        A run with your own `bonus`, `network` or SB3 class records a hash of its source, with the
        functions and global values that it uses from your modules. Comments do not count, but the
        version of Python does. Edited code cannot resume the run, and its runs count as another
        method. A checkpoint also keeps the network's outputs on a few observations, and a network
        that gives others is refused. If your code gives a wrong shape, NaN or infinity, the run
        ends before that reaches any weight, and keeps its last checkpoint.

    Example:
        >>> trained = train(algo="q-table", puzzles="1-1", eval_every=2048, out="runs/table")
        >>> trained.run.name, trained.stopped
        ('table', 'optimal')
    """
    named = {
        "algo": algo,
        "puzzles": puzzles,
        "up_to": up_to,
        "family": family,
        "name": name,
        "seed": seed,
        "init": init,
        "steps": steps,
        "minutes": minutes,
        "early_stop": early_stop,
        "observation": observation,
        "reward": reward,
        "starts": starts,
        "slip": slip,
        "bonus": bonus,
        "network": network,
        "eval_every": eval_every,
        "eval_starts": eval_starts,
        "device": device,
    }
    return begin(config, named | settings, out, callback=callback, raises_signals=True)


def resume(
    run: str | Path,
    *,
    steps: int | None = None,
    minutes: float | None = None,
    early_stop: bool | None = None,
    device: str | None = None,
    threads: int | None = None,
    checkpoint_seconds: float | None = None,
    algo: str | Algorithm | type | None = None,
    bonus: str | Callable[..., Any] | None = None,
    network: str | Callable[..., Any] | None = None,
    callback: Callback | None = None,
    **settings: Any,
) -> Trained:
    """Go on training from a run's last checkpoint, as `pegs train --resume` does.

    Whatever was logged after the checkpoint is dropped, and training goes on as if it had never
    stopped. An argument that is None or left out keeps the run's value.

    The weights and every logged row equal those of an unbroken run, timings aside. With a larger
    budget, a schedule that has already fallen does not rise again.

    Args:
        run: the run's folder.
        steps: a new budget for the whole run, in environment steps. Giving this or `minutes`
            replaces both of the old ones.
        minutes: a new budget for the whole run, in training time.
        early_stop: whether to stop once the training puzzles are optimal. Giving `steps` turns it
            off, unless it is given too.
        device: the torch device, such as `cpu`, `cuda` or `auto`.
        threads: threads for torch.
        checkpoint_seconds: seconds between checkpoints.
        algo: the run's algorithm, as `MODULE:NAME` or an `Algorithm`. It is needed if that is
            neither built in nor installed, because a run folder never causes an import.
        bonus, network: likewise, if the run has your own.
        callback: as for `train`.
        settings: those of the algorithm's settings that change no result, such as the `max_rows`
            of `q-table`.

    Returns:
        The run's folder, its total steps and seconds, and why it stopped.

    Raises:
        PegsError: if the folder holds no run that can go on, another process is writing it, a
            setting may not change, or `steps` is fewer than the run has already taken.

    Example:
        >>> trained = train(algo="q-table", puzzles="1-1", steps=2048, out="runs/short")
        >>> resume(trained.run, steps=4096).steps
        4096
    """
    named = {
        "steps": steps,
        "minutes": minutes,
        "early_stop": early_stop,
        "device": device,
        "threads": threads,
        "checkpoint_seconds": checkpoint_seconds,
        "algo": algo,
        "bonus": bonus,
        "network": network,
    }
    return resume_run(Path(run), named | settings, callback=callback, raises_signals=True)


def begin(
    file: str | Path | None,
    settings: dict[str, Any],
    out: str | Path | None,
    on_progress: ProgressCallback | None = None,
    callback: Callback | None = None,
    raises_signals: bool = False,
) -> Trained:
    """`start` a run of a config file and further settings."""
    keys, picked = resolve_keys(file, settings)
    trained = start(make_config(**keys), out, on_progress, callback, raises_signals)
    return replace(trained, picked=picked)


def resolve_keys(
    file: str | Path | None, settings: dict[str, Any]
) -> tuple[dict[str, Any], dict[str, Any]]:
    """A new run's keys, and those of them that were picked.

    `settings` beat the file, and both beat what is inherited or picked.
    """
    file_keys = read_config(Path(file)) if file else {}
    keys = inherited(overlay(file_keys, settings))
    picked = {} if "algo" in keys else pick_method(keys)

    # What an old key of the file is called now depends on the algorithm.
    migrated = migrated_file_keys(file_keys, (keys | picked)["algo"])
    if migrated.keys() != file_keys.keys():
        keys = inherited(overlay(migrated, settings))
    return keys | picked, picked


def start(
    config: Config,
    out: str | Path | None,
    on_progress: ProgressCallback | None = None,
    callback: Callback | None = None,
    raises_signals: bool = False,
) -> Trained:
    """Train a new run in `out`, or in a new folder under `runs/`."""
    _require_callable(callback)
    folder = user_path(out) if out else fresh_folder(config)
    require_unused(folder)

    from pegs_experiments.training.loop import TrainingLoop  # Loads torch.

    loop = TrainingLoop(config)  # This comes first, so that a refused config leaves no folder.
    with stop_requests(raises_signals) as stop, locked(folder):
        run = Run.create(folder, config)
        try:
            progress = loop.run(run, stop, on_progress, callback)
        except Exception:
            if users_code(config) and not loop.has_begun:
                remove_run(folder)  # Once the code is mended, the same command works.
            raise
        return _summary(folder, progress, loop.latest_curves)


def resume_run(
    folder: Path,
    settings: dict[str, Any],
    on_progress: ProgressCallback | None = None,
    callback: Callback | None = None,
    raises_signals: bool = False,
) -> Trained:
    """Resume the run in `folder`, changing the settings that are not None."""
    _require_callable(callback)
    folder = user_path(folder)
    resumed_config(Run(folder), settings)  # Refuse before locking, which leaves a lock file.

    with locked(folder):
        run = Run(folder)  # Read again: another process may have written it until now.
        config = resumed_config(run, settings)
        _require_budget_not_passed(run, config.steps)
        _require_trained_code(run, config)

        from pegs_experiments.training.loop import TrainingLoop  # Loads torch.

        loop = TrainingLoop(config, fresh=run.has_no_checkpoint)
        with stop_requests(raises_signals) as stop:
            progress = loop.run(run, stop, on_progress, callback)
            return _summary(folder, progress, loop.latest_curves)


def resumed_config(run: Run, settings: dict[str, Any]) -> Config:
    """The config with which the run would go on, given the settings that are not None."""
    changes = without_none(settings)
    code = {key: changes.pop(key) for key in TO_TRAIN if key in changes}
    _require_resumable(run, code, changes)

    if "steps" in changes or "minutes" in changes:  # Either replaces the whole budget.
        changes = {"steps": None, "minutes": None} | changes
    if changes.get("steps") is not None:
        changes.setdefault("early_stop", False)
    return run.with_code(code, TO_TRAIN, **changes)


def _require_callable(callback: object) -> None:
    if callback is not None and not callable(callback):
        raise PegsError(f"callback must be a function of a row, not a {type(callback).__name__}")


def _require_resumable(run: Run, code: dict[str, Any], changes: dict[str, Any]) -> None:
    """Refuse a run whose code or checkpoint is missing, and a setting that may not change."""
    allowed = (*RESUME_KEYS, *run.with_code(code, TO_TRAIN).resumable)
    for key in changes:
        if key not in allowed:
            raise PegsError(f"a resumed run keeps its {key}; only {', '.join(allowed)} may change")
    run.progress()  # Raises if the checkpoint is lost or damaged.


def _require_trained_code(run: Run, config: Config) -> None:
    """Training goes on exactly only with the same code, even where an edit changes no output."""
    if "network" in users_code(config) and not run.has_no_checkpoint:
        run.agent_of(config, "last")  # Loading the weights checks the outputs.
    config.require_recorded_hashes("network", "bonus", "bonus" + VALUES)


def _require_budget_not_passed(run: Run, steps: int | None) -> None:
    """Refuse a new budget below the steps taken. The last iteration may pass the old one."""
    taken = run.progress().steps
    if steps is None or steps == run.config.steps:
        return
    if steps < taken:
        raise PegsError(f"steps is the run's total, and it has already taken {taken:,}")


def _summary(folder: Path, progress: Progress, scores: Row) -> Trained:
    assert progress.stopped
    return Trained(folder, progress.steps, round(progress.seconds, 3), progress.stopped, scores)
