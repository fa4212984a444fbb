"""The third way in: somebody's algorithm, and the examples of all three ways."""

import json
import re
import runpy
import shutil
import signal
import subprocess
import sys

import pytest

from jumping_pegs import PegsError
from pegs_agents import Algorithm, Settings
from pegs_agents.algorithms import BUILT_IN
from pegs_experiments import evaluate, load_agent, train
from pegs_experiments.runs.folder import Run
from pegs_experiments.runs.metrics import read_metrics
from support import PEGS, ROOT, untimed, wait_until, weights_of

EXAMPLES = ROOT / "experiments" / "examples"
MARKED = """
open("imported", "w").close()

class MoreSettings(CEMSettings):
    sizes: tuple[int, ...] = (1,)
    epsilon: str = "falling"

class Chatty(CEMLearner):
    def advance(self, progress):
        first = {"once": 7} if not self.steps else {}
        return super().advance(progress) | first

MORE = Algorithm("more", MoreSettings, Chatty, CEMAgent)
"""


@pytest.fixture
def plug_in(tmp_path):
    (tmp_path / "theirs.py").write_text((EXAMPLES / "cross_entropy.py").read_text() + MARKED)


@pytest.mark.slow
def test_an_algorithm_in_a_folder_trains_resumes_sweeps_and_reports(plug_in, pegs, tmp_path):
    flags = ["--algo", "theirs:CEM", "--up-to", "2", "--games", "64", "--eval-every", "2000"]
    command = [*PEGS, "train", *flags, "--steps", "1000000000", "--out", "run", "--json"]
    with subprocess.Popen(command, stdout=-1, text=True) as process:
        metrics = tmp_path / "run/metrics.csv"
        wait_until(lambda: metrics.exists() and len(read_metrics(metrics)) > 2)
        process.send_signal(signal.SIGTERM)
        cut = json.loads(process.communicate()[0])
    assert cut["stopped"] == "interrupted"
    total = cut["steps"] + 20_000
    assert pegs("train", "--resume", "run").refused("--algo theirs:CEM")
    assert pegs("train", "--resume", "run", "--algo", "theirs:MORE").refused("keeps its algo")
    resumed = pegs("train", "--resume", "run", "--algo", "theirs:CEM", "--steps", total)
    assert "2-2 8 8 8 0 trained on" in " ".join(resumed.out.split())
    assert pegs("train", *flags, "--steps", total, "--out", "straight", "--json").status == 0
    for name in ("best.npz", "last.npz"):
        assert weights_of(tmp_path / "run", name) == weights_of(tmp_path / "straight", name)
    assert untimed(tmp_path / "run") == untimed(tmp_path / "straight")
    assert pegs("evaluate", "run", "2-2", "--algo", "theirs:CEM", "--require-optimal").status == 0

    (tmp_path / "s.toml").write_text('algo = "theirs:CEM"\nup_to = 1\n[grid]\nelite = [0.1, 0.5]')
    assert pegs("sweep", "s.toml", "--out", "sweep").status == 0

    del sys.modules["theirs"]
    (tmp_path / "imported").unlink()
    tables = pegs("report", "sweep", "run", "--json", "--out", "r.html").json
    assert [row["trained_optimal"] for row in tables["summary"]] == [1, 1, 1]
    assert "100-100" in {row["puzzle"] for row in tables["boards"]}
    for command in ("evaluate", "watch"):
        assert pegs(command, "run").refused("never imports")
    assert pegs("train", "--resume", "run", "--help").status == 0
    assert not (tmp_path / "imported").exists()


def test_its_settings_are_flags_and_all_its_metrics_are_kept(plug_in, pegs, tmp_path):
    flags = ("--algo", "theirs:MORE", "1-1", "--games", 8, "--steps", 300, "--json")
    assert "--elite" in pegs("train", *flags[:2], "--help").out
    assert pegs("train", *flags, "--elite", 2).refused("elite must be less")
    assert pegs("train", *flags, "--sizes", "[3, 4]", "--epsilon", "flat", "--out", "a").status == 0
    config = Run(tmp_path / "a").with_code({"algo": "theirs:MORE"})
    assert (config.sizes, config.epsilon) == ((3, 4), "flat")
    last = read_metrics(tmp_path / "a/metrics.csv")[-1]
    assert last["train/once"] == 7
    assert 0 < last["train/solved_in_training"] <= 1


@pytest.mark.slow
def test_an_installed_algorithm_needs_only_its_name(plug_in, pegs, tmp_path, monkeypatch):
    site = tmp_path / "site"
    (info := site / "theirs-1.0.dist-info").mkdir(parents=True)
    shutil.move(tmp_path / "theirs.py", site)
    (info / "METADATA").write_text("Metadata-Version: 2.1\nName: theirs\nVersion: 1.0\n")
    (info / "entry_points.txt").write_text("[jumping_pegs.algorithms]\ncem = theirs:CEM\n")
    monkeypatch.syspath_prepend(site)
    assert pegs("train", "2-2", "--algo", "cem", "--games", 128, "--out", "run").status == 0
    assert pegs("evaluate", "run", "2-2", "--require-optimal").status == 0
    assert pegs("train", "--resume", "run").status == 0
    assert pegs("train", "--algo", "cme").refused("cem")
    shutil.rmtree(info)
    assert pegs("report", "run", "--json").json["summary"][0]["trained_optimal"] == 1


def test_an_algorithm_object_and_its_mistakes(tmp_path):
    cem = runpy.run_path(EXAMPLES / "cross_entropy.py")["CEM"]
    trained = train(algo=cem, up_to=2, out=tmp_path / "run")
    assert trained.stopped == "optimal"
    assert evaluate(load_agent(trained.run, algo=cem), "2-2")[0].optimal

    class Clashing(Settings):
        ring: bool = False

    with pytest.raises(PegsError, match="setting called ring"):
        train(algo=Algorithm("clash", Clashing, cem.learner, cem.agent))
    with pytest.raises(PegsError, match="built-in"):
        train(algo=Algorithm("ppo", cem.settings, cem.learner, cem.agent))


@pytest.mark.parametrize("name", BUILT_IN)
def test_only_an_algorithms_folder_and_the_registry_import_it(name):
    folder = name.replace("-", "_")
    importers = [
        path
        for root in ("agents", "experiments/pegs_experiments")
        for path in (ROOT / root).rglob("*.py")
        if re.search(rf"algorithms\.{folder}\b", path.read_text())
    ]
    assert {path.parent.name for path in importers} == {folder}


@pytest.mark.slow
def test_the_recurrent_example_learns():
    model = runpy.run_path(EXAMPLES / "recurrent_ppo.py")["trained"](steps=12_000, up_to=1)
    results = evaluate(model, ["1-1", "2-2"])
    assert (results[0].moves, results[0].trained_on, results[1].trained_on) == (3, True, False)


@pytest.mark.slow
def test_the_own_loop_example_learns(tmp_path):
    run = runpy.run_path(EXAMPLES / "own_loop.py")["main"](tmp_path, updates=60, up_to=2)
    rows = read_metrics(tmp_path / "metrics.csv")
    assert rows[0]["eval/solve_rate"] < 1 == rows[-1]["eval/solve_rate"]
    assert [result.solved for result in run.results if result.trained_on] == [True] * 4
