"""Keep the import paths of earlier releases working. Nothing in this project imports by them."""

import sys
from collections.abc import Sequence
from functools import partial
from importlib import import_module
from importlib.machinery import ModuleSpec, PathFinder
from types import ModuleType
from typing import Any

# Each released module, and the modules that now hold its names. They are in its own package
# unless they name another. `Old=home:New` is a name that has changed.
MOVED = {
    "jumping_pegs.batch": "env.batch",
    "jumping_pegs.bounds": "exact.bounds",
    "jumping_pegs.construction": "exact.construction",
    "jumping_pegs.env": "env.single",
    "jumping_pegs.files": "_support.files",
    "jumping_pegs.formulas": "exact.formulas",
    "jumping_pegs.intrinsics": "_support.intrinsics",
    "jumping_pegs.jit": "_support.jit",
    "jumping_pegs.loading": "puzzle.loading",
    "jumping_pegs.memory": "_support.memory",
    "jumping_pegs.move_lists": "puzzle.move_lists",
    "jumping_pegs.moves": "puzzle.compiled_rules",
    "jumping_pegs.notation": "puzzle.notation puzzle.cells",
    "jumping_pegs.observations": "env.observations Observer=env.observations:Encoder",
    "jumping_pegs.puzzle": "puzzle.definition",
    "jumping_pegs.rules": "puzzle.rules",
    "jumping_pegs.search": "exact.search",
    "jumping_pegs.search.distances": "exact.distances",
    "jumping_pegs.search.layers": "exact.search.layers",
    "jumping_pegs.search.limits": (
        "exact.search.limits Progress=exact.search.limits:SearchWatcher"
    ),
    "jumping_pegs.search.marks": "exact.search.marks",
    "jumping_pegs.search.plain": "exact.search.plain",
    "jumping_pegs.search.ranking": "exact.search.ranking",
    "jumping_pegs.search.row_sweep": "exact.search.row_sweep",
    "jumping_pegs.search.solver": "exact.solver",
    "jumping_pegs.search.sweep": "exact.search.sweep exact.search.layers",
    "jumping_pegs.search.words": "exact.search.words",
    "jumping_pegs.table": "puzzle.geometry",
    "jumping_pegs.task": "env.task env.starts",
    "jumping_pegs.vector": "env.vector",
    "pegs_agents.algorithms": (
        "make_learner=_released:make_learner make_agent=_released:make_agent"
    ),
    "pegs_agents.beam": "planners.beam BeamSearch=_released:BeamSearch",
    "pegs_agents.cost_to_go": "algorithms.value.agent algorithms.value.mlp",
    "pegs_agents.devices": "algorithms.shared.devices",
    "pegs_agents.env_view": "EnvView=_released:EnvView Transform=_released:Transform",
    "pegs_agents.learners": "algorithms.shared",
    "pegs_agents.learners.base": (
        "algorithm algorithms.shared.exploration restore_games=_released:restore_games"
    ),
    "pegs_agents.learners.dqn": "algorithms.dqn.learner",
    "pegs_agents.learners.lean_ppo": "algorithms.ppo.lean",
    "pegs_agents.learners.muon": "algorithms.value.muon",
    "pegs_agents.learners.ppo": "algorithms.ppo.learner",
    "pegs_agents.learners.q_table": "algorithms.q_table.learner",
    "pegs_agents.learners.sb3": "algorithms.shared.sb3",
    "pegs_agents.learners.tensors": "algorithms.shared.tensors",
    "pegs_agents.learners.value": "algorithms.value.learner",
    "pegs_agents.learners.walkers": "algorithms.value.walkers",
    "pegs_agents.policies": (
        "agent networks wrapping algorithms.ppo.agent algorithms.dqn.agent algorithms.q_table.agent"
    ),
    "pegs_agents.settings": (
        "algorithms.ppo.settings algorithms.dqn.settings algorithms.q_table.settings "
        "algorithms.value.settings"
    ),
    "pegs_agents.symmetry": "algorithms.value.symmetry",
    "pegs_experiments.beams": "BeamTrial=_released.first:BeamTrial",
    "pegs_experiments.cli": "app=_released.first:app",
    "pegs_experiments.cli.output": "cli.progress",
    "pegs_experiments.cli.solve": "cli.puzzles",
    "pegs_experiments.cli.train": "train=_released.first:train",
    "pegs_experiments.config": (
        "runs.config Starts=runs.config:EvalStarts CONFIGS=_released.first:CONFIGS "
        "PPOConfig=_released.first:PPOConfig DQNConfig=_released.first:DQNConfig "
        "QTableConfig=_released.first:QTableConfig ValueConfig=_released.first:ValueConfig"
    ),
    "pegs_experiments.evaluation": (
        "evaluation.harness evaluation.held_out evaluation.suite _released.second"
    ),
    "pegs_experiments.evaluation.control": "_released.second",
    "pegs_experiments.evaluation.games": "_released.second",
    "pegs_experiments.evaluation.harness": "evaluation.suite _released.second",
    "pegs_experiments.evaluation.reference": "jumping_pegs.exact.reference",
    "pegs_experiments.evaluation.samples": "evaluation.start_boards _released.second",
    "pegs_experiments.evaluation.scorecard": "evaluation.outcomes",
    "pegs_experiments.evaluation.sprinting": "pegs_agents.planners.sprinting",
    "pegs_experiments.events": "runs.events",
    "pegs_experiments.grading": "evaluation.grading",
    "pegs_experiments.interrupts": "training.interrupts",
    "pegs_experiments.loop": "training.loop",
    "pegs_experiments.metrics": "runs.metrics",
    "pegs_experiments.players": "evaluation.lookup",
    "pegs_experiments.playing": "_released.second",
    "pegs_experiments.reference": "jumping_pegs.exact.reference",
    "pegs_experiments.report.charts": "chart=_released.first:chart",
    "pegs_experiments.report.collect": "evaluation.scorecard evaluation.outcomes report.sources",
    "pegs_experiments.runs": "runs.folder runs.layout",
    "pegs_experiments.scoring": "training.curves",
    "pegs_experiments.starts": (
        "evaluation.start_boards Played=_released.second:Games Starts=_released.first:Starts"
    ),
    "pegs_experiments.storage": "runs.storage",
    "pegs_experiments.sweep.job": "sweep.remote",
    "pegs_experiments.sweep.runner": "sweep.record",
    "pegs_experiments.tables": "formatting write_csv=_released.first:write_csv",
    "pegs_experiments.training": "training.launch",
    "pegs_experiments.training.curves": "pegs_agents.user_envs.untouched",
}


def _import_home(path: str, home: str) -> ModuleType:
    if home.startswith(("jumping_pegs.", "pegs_agents.")):
        return import_module(home)
    package = path.partition(".")[0]
    return import_module(f"{package}.{home}")


def _homes(path: str) -> list[ModuleType]:
    return [_import_home(path, home) for home in MOVED[path].split() if "=" not in home]


def look_up(path: str, name: str) -> Any:
    """A name that the module at `path` used to offer."""
    if f"{path}.{name}" in MOVED:
        return import_module(f"{path}.{name}")
    if path in MOVED and not name.startswith("__"):
        for old, _, new in (entry.partition("=") for entry in MOVED[path].split()):
            if old == name and new:
                home, _, renamed = new.partition(":")
                return getattr(_import_home(path, home), renamed)
        for module in _homes(path):
            if name in vars(module):
                return vars(module)[name]
    raise AttributeError(f"module {path!r} has no attribute {name!r}")


class _Importer:
    """Loads a released path. Its `real` spec is that of the file still there, if there is one."""

    def __init__(self, real: ModuleSpec | None = None) -> None:
        self._loader: Any = real and real.loader

    def __getattr__(self, name: str) -> Any:
        return getattr(self._loader, name)  # Tools ask a loader for its source and resources.

    def create_module(self, spec: ModuleSpec) -> None:
        """Python's own kind of module will do."""

    def exec_module(self, module: ModuleType) -> None:
        path = module.__name__
        if self._loader:
            self._loader.exec_module(module)
        elif not {" ", "="} & set(MOVED[path]) and not hasattr(module, "__path__"):
            (sys.modules[path],) = _homes(path)
            return
        else:
            renamed = [entry.partition("=")[0] for entry in MOVED[path].split() if "=" in entry]
            names = [name for home in _homes(path) for name in vars(home) if name[0] != "_"]
            vars(module)["__all__"] = names + renamed
        vars(module)["__getattr__"] = partial(look_up, path)


class _Finder:
    @staticmethod
    def find_spec(
        name: str, path: Sequence[str] | None, target: ModuleType | None = None
    ) -> ModuleSpec | None:
        if name not in MOVED:
            return None
        spec = PathFinder.find_spec(name, path)
        # An upgraded checkout may keep an old folder for its __pycache__ alone.
        if spec is None or spec.loader is None:
            folder = any(other.startswith(f"{name}.") for other in MOVED)
            spec = ModuleSpec(name, None, is_package=folder)
        spec.loader = _Importer(spec)  # type: ignore[assignment]
        return spec


sys.meta_path.insert(0, _Finder)
