"""Training, evaluation, sweeps, reports and the `pegs` command.

The names in `__all__` are the public interface. Importing them loads no torch.
"""

from pegs_experiments.evaluation import Result, evaluate
from pegs_experiments.players import load_agent
from pegs_experiments.training import Trained, resume, train

__all__ = ["Result", "Trained", "evaluate", "load_agent", "resume", "train"]
