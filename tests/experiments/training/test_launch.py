import inspect
import json
import pickle
import re
import shutil
import subprocess
import sys
import urllib.parse
import urllib.request
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pytest
import torch
from sb3_contrib import MaskablePPO

from jumping_pegs import PegsError
from jumping_pegs.puzzle.loading import load_puzzles, sizes_up_to
from pegs_agents.algorithms import BUILT_IN
from pegs_agents.sb3_env import PegsVecEnv
from pegs_experiments import Tracker, evaluate, resume, train
from pegs_experiments.evaluation.scoring import Planners
from pegs_experiments.runs.folder import Run
from pegs_experiments.runs.metrics import read_metrics
from pegs_experiments.runs.storage import load_tree
from pegs_experiments.sb3 import TrackerCallback
from pegs_experiments.sweep.plan import read_plan
from pegs_experiments.training import launch
from support import DATA, ROOT, wait_until, weights_of


def test_a_default_run_and_its_folder(default_run):
    record = json.loads((default_run / "run.json").read_text())
    assert (record["format"], record["seed"], record["config"]["observation"]) == (4, 0, "window")
    assert record["versions"]["torch"] == torch.__version__
    assert str(default_run) not in json.dumps(record)
    run, rows = Run(default_run), read_metrics(default_run / "metrics.csv")
    assert run.config.training_puzzles == load_puzzles(sizes_up_to(5))
    assert (rows[0]["step"], rows[-1]["step"]) == (0, run.progress().steps)
    assert rows[0]["eval/solve_rate"] < 1 == rows[-1]["eval/solve_rate"]
    assert rows[-1]["eval/learned_moves"] == rows[-1]["eval/optimal_moves"] == 15
    assert run.progress().stopped == "optimal"


@pytest.mark.slow
def test_the_real_tensorboard_serves_the_curves_and_current_hparams(default_run, tmp_path):
    logs = shutil.copytree(default_run, tmp_path / "logs")
    resume(shutil.copytree(DATA / "format-1/q-table", logs / "old"), steps=40_960)
    resume(train(out=logs / "new", algo="q-table", puzzles="1-1", steps=2048).run, steps=4096)
    for name, layers in (
        ("narrow", [64, 8, 8, 64]),
        ("wide", [64, 512, 512, 64]),
        ("twin", [64, 8, 8, 64]),
    ):
        with Tracker(logs / name, "1-1", settings={"layers": layers}) as tracker:
            tracker.log(0, loss=1)
    command = [sys.executable, "-m", "tensorboard.main", "--logdir", logs]
    command += ["--host", "127.0.0.1", "--port", "0", "--load_fast", "false"]
    log, opener = tmp_path / "log", urllib.request.build_opener(urllib.request.ProxyHandler({}))
    with log.open("w") as stream, subprocess.Popen(command, stderr=stream) as server:
        try:
            url = wait_until(lambda: re.search(r"http://127.0.0.1:\d+/", log.read_text()))[0]

            def fetch(path):
                return json.load(opener.open(f"{url}data/plugin/{path}"))

            wait_until(lambda: "train/entropy" in fetch("scalars/tags").get("tensorboard", ()))
            rows = read_metrics(default_run / "metrics.csv")
            path = "scalars/scalars?run=tensorboard&tag=eval/solve_rate"
            curve = wait_until(lambda: len(points := fetch(path)) == len(rows) and points)
            assert [point[1] for point in curve] == [row["step"] for row in rows]
            assert curve[-1][2] == 1
            assert set(fetch("scalars/tags")["tensorboard"]) == set(rows[-1]) - {"step", "seconds"}
            assert "solution" in fetch("images/tags")["tensorboard"]
            assert fetch("text/tags")["tensorboard"] == ["settings/text_summary"]
            assert fetch("custom_scalars/layout")["category"][0]["title"] == "moves"

            def session_groups():
                asked = {"sliceSize": 9, "allowedStatuses": ["STATUS_UNKNOWN"]}
                query = urllib.parse.quote(json.dumps(asked))
                return fetch(f"hparams/session_groups?request={query}")["sessionGroups"]

            def table():
                return {
                    group["hparams"]["steps"]: (value["trainingStep"], value["value"])
                    for group in session_groups()
                    for value in group["metricValues"]
                    if value["name"]["tag"] == "eval/learned_moves"
                }

            expected = {4096: (4096, 3), 40_960: (40_960, 5), 10**6: (rows[-1]["step"], 15)}
            wait_until(lambda: table() == expected, 20)
            groups = wait_until(lambda: len(found := session_groups()) == 6 and found, 20)
            (wide,) = [group for group in groups if group["name"].startswith("wide, seed 0 ")]
            assert wide["hparams"]["layers"] == "64, 512, 512, 64"
            for text in fetch("text/text?run=new/tensorboard&tag=settings/text_summary"):
                assert "steps = 4096" in text["text"]
        finally:
            server.kill()


def test_scoring_changes_no_weight_and_sees_no_held_out_board(tmp_path, monkeypatch):
    score, seen = Planners.play_problem, set()

    def noting(planners, problem):
        seen.add(str(problem.puzzle))
        return score(planners, problem)

    monkeypatch.setattr(Planners, "play_problem", noting)
    often = train(out=tmp_path / "a", up_to=2, steps=16384, eval_every=1, eval_starts=9).run
    seldom = train(out=tmp_path / "b", up_to=2, steps=16384, eval_every=10**6).run
    assert weights_of(often) == weights_of(seldom)
    assert seen == set(sizes_up_to(2))
    assert "starts/optimal_rate" in read_metrics(often / "metrics.csv")[0]


def test_steps_turn_early_stopping_off_and_minutes_end_a_run(tmp_path):
    keys = {"algo": "q-table", "puzzles": "1-1", "eval_every": 2048}
    assert train(out=tmp_path / "a", **keys).steps == 3 * 2048
    assert train(out=tmp_path / "b", steps=20480, **keys).steps == 20480
    assert train(out=tmp_path / "c", minutes=0.001, early_stop=False, **keys).stopped == "minutes"


def test_the_command_ends_with_the_comparison_and_next_steps(pegs, tmp_path):
    outcome = pegs("train", "2-2", "--algo", "q-table")
    (folder,) = (tmp_path / "runs").iterdir()
    assert "2-2 8 8 8 0 trained on" in " ".join(outcome.out.split())
    assert f"tensorboard --logdir runs/{folder.name}" in outcome.out


def test_flags_beat_the_file_and_a_moved_run_needs_neither(pegs, tmp_path):
    (tmp_path / "in").mkdir()
    (tmp_path / "in/p.toml").write_text('start = "WW__BB"')
    (tmp_path / "in/c.toml").write_text(
        '\ufeffalgo = "q-table"\r\npuzzles = ["p.toml"]\r\nseed = 1\r\nsteps = 2e3\r\ngamma = 1'
    )
    assert (
        pegs("train", "--config", "in/c.toml", "--seed", 2, "--out", "a", "--json").json["run"]
        == "a"
    )
    shutil.rmtree("in")
    config = Run((tmp_path / "a").rename("b")).config
    assert (config.seed, config.steps, config.puzzles) == (2, 2000, [{"start": "WW__BB"}])
    assert pegs("evaluate", "b", "--json").json["results"][0]["bfs"] == 10


@pytest.mark.parametrize(
    ("arguments", "cause"),
    [
        (["--algo", "pop"], "unknown algo"),
        (["--learning-rate", "-1"], "learning_rate must be greater than 0"),
        (["--learning-rate", "nan"], "learning_rate"),
        (["--steps", "many"], "--steps"),
        (["--seed", "-1"], "seed"),
        (["--up-to", "0"], "up_to"),
        (["--epsilon", "0.1"], "not of ppo"),
        (["--n-envs", "3", "--n-steps", "3", "--batch-size", "4"], "minibatch of one"),
        (
            ["--n-envs", "16384", "--n-steps", "1024", "1000-1000", "--observation", "board"],
            "memory",
        ),
        (["--algo", "dqn", "1000-1000", "--buffer-size", "10000000"], "memory"),
        (["--width", "4096", "--layers", "16", "--batch-size", "65536"], "memory"),
        (["--device", "abacus"], "device"),
        (["3-3", "square-3"], "cannot share"),
        (["2-2", "--max-jump", "0"], "unsolvable"),
        (["--config", "absent.toml"], "absent.toml"),
        (["--resume", "absent"], "not a run"),
    ],
)
def test_bad_settings_get_one_line_and_leave_nothing(pegs, tmp_path, arguments, cause):
    assert pegs("train", *arguments).refused(cause)
    assert not list(tmp_path.iterdir())


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        ("lerning_rate = 1", "did you mean learning_rate"),
        ('seed = "1"', "seed"),
        ("seed =", "TOML"),
        ("", "no settings"),
    ],
)
def test_bad_config_files(pegs, tmp_path, text, cause):
    (tmp_path / "c.toml").write_text(text)
    assert pegs("train", "--config", "c.toml").refused(cause)


def test_nothing_is_overwritten(pegs, tmp_path, default_run):
    before = weights_of(default_run)
    assert pegs("train", "--out", default_run).refused("already holds a run")
    assert weights_of(default_run) == before
    (tmp_path / "notes.txt").touch()
    assert pegs("train", "--out", ".").refused("not an empty folder")


@pytest.mark.parametrize(
    ("name", "damage", "cause"),
    [
        ("run.json", None, "no run.json"),
        ("run.json", lambda data: data[:40], "damaged"),
        ("run.json", lambda data: b"[]", "damaged"),
        ("run.json", lambda data: data.replace(b'"format": 4', b'"format": 5'), "upgrade"),
        ("run.json", lambda data: data.replace(b'"radius": 3', b'"radius": 2'), "does not fit"),
        ("best.npz", None, "missing"),
        ("best.npz", lambda data: b"", "damaged"),
        ("best.npz", lambda data: data[:-200], "damaged"),
        ("best.npz", lambda data: data[:2000] + bytes(50) + data[2050:], "damaged"),
        ("best.npz", lambda data: pickle.dumps({}), "damaged"),
    ],
)
def test_a_damaged_run_gets_one_line(pegs, tmp_path, default_run, name, damage, cause):
    path = shutil.copytree(default_run, tmp_path / "run") / name
    path.write_bytes(damage(path.read_bytes())) if damage else path.unlink()
    assert pegs("evaluate", "run", "1-1").refused(cause)


@pytest.mark.parametrize(
    "saved", [*(f"format-1/{algo}" for algo in BUILT_IN), "format-2/q-table", "format-2/conv"]
)
def test_a_saved_run_plays_and_resumes_with_unpickling_disabled(saved, tmp_path, monkeypatch):
    run = shutil.copytree(DATA / saved, tmp_path / "run")
    config = Run(run).config
    # Numba keeps compiled kernels as pickles, so load those before forbidding them.
    evaluate(train(out=tmp_path / "warm", **config.model_dump() | {"steps": 1}).run, "2-1")
    for module, name in (
        (pickle, "load"),
        (pickle, "loads"),
        (pickle, "Unpickler"),
        (torch, "load"),
    ):
        monkeypatch.setattr(module, name, None)
    assert evaluate(run, "2-1")[0].moves == 5
    before = read_metrics(run / "metrics.csv")
    assert resume(run, steps=int(before[-1]["step"]) + 1).steps > before[-1]["step"]
    assert read_metrics(run / "metrics.csv")[:-1] == before
    assert json.loads((run / "run.json").read_text())["format"] == 4


def test_saved_runs_without_their_code_are_reported(pegs):
    tables = pegs("report", DATA / "format-2", "--on", "2-1", "--json").json
    assert [
        (row["state"], board["moves"])
        for row, board in zip(tables["runs"], tables["boards"], strict=True)
    ] == [("optimal", 5)] * 4


@pytest.mark.parametrize(
    "path", sorted(ROOT.glob("experiments/configs/*.toml")), ids=lambda p: p.stem
)
def test_published_configs_load(path):
    assert all(config.training_puzzles for config in read_plan(path).values())


@pytest.mark.parametrize("algo", ["ppo", "dqn", "q-table"])
def test_training_takes_the_environments_options(algo, pegs, tmp_path):
    (tmp_path / "train.txt").write_text("# my split\nBBW_W\nB_BWW\n")
    options = "--starts train.txt --reward sparse --observation planes --max-steps 9 --steps 30000"
    assert pegs("train", "2-2", "--algo", algo, *options.split(), "--out", "run").status == 0
    assert Run(tmp_path / "run").config.starts == ["BBW_W", "B_BWW"]
    assert read_metrics(tmp_path / "run/metrics.csv")[-1]["starts/optimal_rate"] == 1
    assert pegs("train", "--starts", "absent.txt").refused("absent.txt")
    assert pegs("train", "--algo", "value", "--reward", "sparse").refused("not of value")


def keywords_of(function):
    parameters = inspect.signature(function).parameters.values()
    return [each.name for each in parameters if each.kind is each.KEYWORD_ONLY]


def test_each_named_setting_is_passed_on(monkeypatch):
    monkeypatch.setattr(
        launch, "begin", lambda _file, keys, _out, raises_signals, **more: keys | more
    )
    monkeypatch.setattr(
        launch, "resume_run", lambda _folder, keys, raises_signals, **more: keys | more
    )

    settings = {name: object() for name in keywords_of(train) if name != "out"}
    assert {"algo", "puzzles", "seed", "steps", "observation"} <= settings.keys()
    assert train(**settings, other=1) == settings | {"other": 1}

    settings = {name: object() for name in keywords_of(resume)}
    assert settings.keys() == {"algo", "bonus", "network", "callback", *launch.RESUME_KEYS}
    assert resume("run", **settings, other=1) == settings | {"other": 1}


def test_none_keeps_the_value_of_the_file_or_the_run(tmp_path):
    file = tmp_path / "c.toml"
    file.write_text(
        'algo = "q-table"\npuzzles = "1-1"\nseed = 7\nsteps = 2048\nreward = "sparse"\n'
        "early_stop = true\nthreads = 2\ngamma = 0.5"
    )
    left_out = train(file, out=tmp_path / "left out").run
    config = Run(left_out).config
    assert (config.seed, config.steps, config.reward, config.gamma) == (7, 2048, "sparse", 0.5)

    nones = dict.fromkeys([*keywords_of(train), "gamma", "no_such_key"])
    given_none = train(file, **nones | {"out": tmp_path / "none"}).run
    assert Run(given_none).config == config

    resume(given_none, **dict.fromkeys([*keywords_of(resume), "seed"]))
    assert Run(given_none).config == config

    falsy = Run(train(file, out=tmp_path / "falsy", seed=0, steps=0, early_stop=False).run).config
    assert (falsy.seed, falsy.steps, falsy.early_stop) == (0, 0, False)


def test_a_tracker_tells_an_argument_left_out_from_one_given(tmp_path):
    env = PegsVecEnv(2, puzzle="1-1", observation="window")
    model = MaskablePPO("MlpPolicy", env, n_steps=32, seed=5)
    quick = {"held_out": [], "final_starts": 0}

    with Tracker(tmp_path / "left out", "1-1", **quick) as tracker:
        tracker.log(0, model)
    explicit = Tracker(tmp_path / "default", "1-1", observation="board", **quick)
    with pytest.raises(PegsError, match="leave out observation"), explicit:
        explicit.log(0, model)
    with pytest.raises(PegsError, match="either an env or"):
        Tracker(tmp_path / "none", env=env, up_to=None)

    model.learn(0, TrackerCallback(tmp_path / "named", **quick))
    config = Run(tmp_path / "named").config
    assert (config.name, config.seed) == ("MaskablePPO", 5)
    model.learn(0, TrackerCallback(tmp_path / "unnamed", name=None, seed=0, **quick))
    config = Run(tmp_path / "unnamed").config
    assert (config.name, config.seed) == (None, 0)


@pytest.mark.parametrize("algo", ["ppo", "dqn"])
def test_runs_in_two_threads_have_the_weights_that_they_have_alone(algo, tmp_path):
    def weights(seed, folder):
        run = train(algo=algo, puzzles="2-2", seed=seed, steps=12_288, out=tmp_path / folder).run
        evaluate("random", "2-2", starts=5)
        return load_tree(run / "last.npz", "weights")["weights"]

    alone = [weights(0, "a"), weights(1, "b")]
    with ThreadPoolExecutor(2) as pool:
        together = list(pool.map(weights, [0, 1], "cd"))
    np.testing.assert_equal(together, alone)


def test_an_eval_every_that_is_shorter_than_an_iteration_is_named(pegs, caplog):
    pegs("train", "1-1", "--algo", "q-table", "--eval-every", 64, "--steps", 8192)
    assert caplog.text.count("eval_every is 64, but an iteration took up to 2,048") == 1
