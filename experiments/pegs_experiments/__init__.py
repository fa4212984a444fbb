"""Training, evaluation, sweeps, reports and the `pegs` command.

The names in `__all__` are the public interface, with `pegs_experiments.sb3.TrackerCallback`.
Importing them loads no torch.
"""

from typing import TYPE_CHECKING

from jumping_pegs._support.exports import export_lazily

if TYPE_CHECKING:
    from pegs_experiments.evaluation.grading import Grade, check
    from pegs_experiments.evaluation.harness import evaluate
    from pegs_experiments.evaluation.lookup import load_agent
    from pegs_experiments.evaluation.results import Result
    from pegs_experiments.training.launch import Trained, resume, train
    from pegs_experiments.training.tracker import Tracker

__all__ = export_lazily(
    __name__,
    {
        "evaluation.grading": "Grade check",
        "evaluation.harness": "evaluate",
        "evaluation.lookup": "load_agent",
        "evaluation.results": "Result",
        "training.launch": "Trained resume train",
        "training.tracker": "Tracker",
    },
)
