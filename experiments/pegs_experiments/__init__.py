"""Training, evaluation, sweeps, reports and the `pegs` command.

The names in `__all__` are the public interface, with `pegs_experiments.sb3.TrackerCallback`.
Importing them loads no torch.
"""

from jumping_pegs._support import aliases
from pegs_experiments.evaluation.harness import evaluate
from pegs_experiments.evaluation.lookup import load_agent
from pegs_experiments.evaluation.results import Result
from pegs_experiments.training.launch import Trained, resume, train
from pegs_experiments.training.tracker import Tracker

__all__ = ["Result", "Tracker", "Trained", "evaluate", "load_agent", "resume", "train"]

aliases.offer_released_paths(__name__)
