"""Start a run, or go on with one."""

from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from jumping_pegs.errors import PegsError
from jumping_pegs.utils.files import user_path
from pegs_experiments.runs.config import Config, make_config, overlay, read_config
from pegs_experiments.runs.folder import Progress, Run, fresh_folder, locked, require_unused
from pegs_experiments.runs.metrics import Row
from pegs_experiments.training.interrupts import stop_requests
from pegs_experiments.training.warm_start import inherited

RESUME_KEYS = ("steps", "minutes", "early_stop", "device", "threads", "checkpoint_seconds")

Watcher = Callable[[Progress, Row], None]
"""Called after each round with the progress and the latest curves."""


@dataclass(frozen=True)
class Trained:
    """Where a run is, its total steps and training seconds, and why it stopped."""

    run: Path
    steps: int
    seconds: float
    stopped: str
    """`optimal`, `steps`, `minutes` or `interrupted`."""


def train(
    config: str | Path | None = None, *, out: str | Path | None = None, **settings: Any
) -> Trained:
    """Train an agent, as `pegs train` does.

    Args:
        config: a TOML file of settings.
        out: a new or empty folder; by default a new one under `runs/`.
        settings: any keys of a config file, which override the file's.
    """
    return start(gather_config(config, settings), out)


def resume(run: str | Path, **settings: Any) -> Trained:
    """Go on from a run's last checkpoint. `steps` or `minutes` gives it a new total budget.

    A run whose algorithm is not installed needs it again, as `algo`.
    """
    return go_on(Path(run), settings)


def gather_config(file: str | Path | None, settings: dict[str, Any]) -> Config:
    return make_config(**inherited(overlay(read_config(Path(file)) if file else {}, settings)))


def start(config: Config, out: str | Path | None, watcher: Watcher | None = None) -> Trained:
    folder = user_path(out) if out else fresh_folder(config)
    require_unused(folder)
    from pegs_experiments.training.loop import TrainingLoop  # Loads torch.

    loop = TrainingLoop(config)  # Whatever is refused is refused before a folder is made.
    with stop_requests() as stop, locked(folder):
        return _summary(folder, loop.run(Run.create(folder, config), stop, watcher))


def go_on(folder: Path, settings: dict[str, Any], watcher: Watcher | None = None) -> Trained:
    folder = user_path(folder)
    changes = {key: value for key, value in settings.items() if value is not None}
    algo, run = changes.pop("algo", None), Run(folder)  # What is refused leaves no lock file.
    allowed = (*RESUME_KEYS, *run.with_code(algo).resumable)
    if refused := [key for key in changes if key not in allowed]:
        raise PegsError(
            f"a resumed run keeps its {refused[0]}; only {', '.join(allowed)} may change"
        )
    run.progress()
    if "steps" in changes or "minutes" in changes:
        changes = {"steps": None, "minutes": None} | changes
    if changes.get("steps") is not None:
        changes.setdefault("early_stop", False)
    with locked(folder):
        run = Run(folder)
        config, done = run.with_code(algo, **changes), run.progress().steps
        if config.steps is not None and config.steps < done and config.steps != run.config.steps:
            raise PegsError(f"steps is the run's total, and it has already taken {done:,}")
        from pegs_experiments.training.loop import TrainingLoop

        loop = TrainingLoop(config, fresh=run.unborn)
        with stop_requests() as stop:
            return _summary(folder, loop.run(run, stop, watcher))


def _summary(folder: Path, progress: Progress) -> Trained:
    assert progress.stopped
    return Trained(folder, progress.steps, round(progress.seconds, 3), progress.stopped)
