"""Reading and writing a run's files."""

import filelock
import pytest
import torch

from jumping_pegs import PegsError
from pegs_agents.algorithms.q_table.learner import QTableLearner
from pegs_experiments import Tracker, resume, train
from pegs_experiments.runs import metrics

TABLE = {"algo": "q-table", "puzzles": "1-1"}

QUICK = {"held_out": [], "final_starts": 0}


def test_running_out_of_memory_is_not_called_damage(tmp_path, monkeypatch):
    def restore(*_):
        raise torch.OutOfMemoryError("CUDA out of memory. Tried to allocate 2 GiB")

    run = train(out=tmp_path, steps=2048, **TABLE).run
    monkeypatch.setattr(QTableLearner, "restore", restore)
    with pytest.raises(PegsError, match=r"cannot load .*CUDA out of memory"):
        resume(run, steps=4096)


def test_a_refused_lock_is_named(tmp_path):
    run = train(out=tmp_path, steps=0, **TABLE).run
    with filelock.FileLock(run / ".lock"), pytest.raises(PegsError, match=r"delete .*\.lock"):
        resume(run)


def test_a_new_metric_does_not_parse_the_earlier_rows_again(tmp_path, monkeypatch):
    with Tracker(tmp_path, "1-1", **QUICK) as tracker, monkeypatch.context() as patch:
        patch.setattr(metrics, "read_metrics", None)
        for step in range(6):
            tracker.log(step, **{f"name, {step % 3}": step})
    rows = metrics.read_metrics(tmp_path / "metrics.csv")
    assert [row[f"train/name, {step % 3}"] for step, row in enumerate(rows)] == [0, 1, 2, 3, 4, 5]
    lines = (tmp_path / "metrics.csv").read_text().splitlines()
    assert len({line.count(",") for line in lines[1:]}) == 1
