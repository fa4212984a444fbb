import gc
import io
import json
import os
import sys
from dataclasses import dataclass

import pytest
from hypothesis import HealthCheck, settings

from pegs_experiments import cli, train

os.environ.setdefault("OMP_NUM_THREADS", "1")
gc.set_threshold(50_000)  # As in the command: the libraries hold millions of objects.
settings.register_profile(
    "quick", derandomize=True, deadline=None, database=None, suppress_health_check=list(HealthCheck)
)
settings.load_profile("quick")


def pytest_collection_modifyitems(items):
    """A test that needs a trained run is slow, since it may be the one that trains it."""
    for item in items:
        if {"default_run", "value_run"} & set(item.fixturenames):
            item.add_marker(pytest.mark.slow)


@dataclass
class Outcome:
    status: int
    out: str
    err: str

    @property
    def json(self):
        return json.loads(self.out)

    def refused(self, cause):
        assert (self.status, self.out) == (2, "")
        assert self.err.count("\n") == 1
        assert cause in self.err
        return True


@pytest.fixture
def pegs(capsys, monkeypatch, tmp_path):
    """Run the command in this process, from an empty folder."""
    monkeypatch.chdir(tmp_path)
    monkeypatch.setattr(sys, "path", list(sys.path))

    def run(*arguments, typed=""):
        monkeypatch.setattr(sys, "stdin", io.TextIOWrapper(io.BytesIO(typed.encode())))
        capsys.readouterr()
        status = cli.run([str(argument) for argument in arguments])
        return Outcome(status, *capsys.readouterr())

    yield run
    for path in tmp_path.rglob("*.py"):  # The next test may write another module of that name.
        sys.modules.pop(path.stem, None)


@pytest.fixture(scope="session")
def default_run(tmp_path_factory):
    return train(out=tmp_path_factory.mktemp("default")).run


@pytest.fixture(scope="session")
def value_run(tmp_path_factory):
    small = {"n_envs": 64, "batch_size": 256, "width": 64, "blocks": 1, "eval_every": 16384}
    out = tmp_path_factory.mktemp("value")
    return train(out=out, algo="value", puzzles="3-3", steps=150_000, **small).run
