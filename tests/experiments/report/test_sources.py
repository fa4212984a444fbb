"""Which weights and saved scores stand for a run in a report."""

import html
import json
import re
import shutil

import gymnasium
import numpy as np
import pytest
from stable_baselines3 import A2C
from stable_baselines3.common.callbacks import ConvertCallback

from pegs_experiments import benchmark, evaluate, load_agent, resume, state_map, train
from pegs_experiments.sb3 import TrackerCallback
from support import DATA, ENV_ID, ROOT

QUICK = {"held_out": [], "final_starts": 0}

CEM = f"{ROOT}/experiments/examples/cross_entropy.py:CEM"


def make(**options):
    return gymnasium.make(ENV_ID, puzzle="1-1", **options)


def test_the_scores_of_a_first_learn_do_not_stand_for_a_second_that_is_cut_short(pegs):
    model = A2C("MlpPolicy", make(), seed=0)
    callback = TrackerCallback("run", every=10, **QUICK)
    model.learn(20, callback)
    (run,) = pegs("report", "run", "--json").json["runs"]
    assert (run["scored_at_step"], run["weights"]) == (20, "last")

    def crash(variables, _):
        return 1 / (model.num_timesteps < 35)

    with pytest.raises(ZeroDivisionError):
        model.learn(100, [callback, ConvertCallback(crash)])
    tables = pegs("report", "run", "--json").json
    assert (tables["boards"], tables["runs"][0]["state"]) == ([], "interrupted")
    assert "last scored at step 20 and kept training" in " ".join(tables["warnings"])
    callback.__exit__(KeyboardInterrupt, None, None)


def test_nor_do_those_of_a_plug_in_that_was_resumed_and_killed(pegs, monkeypatch):
    steps = train(out="run", algo=CEM, puzzles="1-1", observation="board", steps=1).steps
    assert pegs("report", "run", "--json").json["boards"]

    def kill(loop):
        raise SystemExit

    monkeypatch.setattr("pegs_experiments.training.loop.TrainingLoop._finish", kill)
    with pytest.raises(SystemExit):
        resume("run", algo=CEM, steps=3 * steps, checkpoint_seconds=0)
    tables = pegs("report", "run", "--json").json
    assert tables["boards"] == []
    assert f"last scored at step {steps:,}" in " ".join(tables["warnings"])


def test_a_run_with_slips_says_that_it_played_without(pegs):
    train(out="run", algo="q-table", puzzles="2-2", slip=0.25, steps=2048)
    (row,) = pegs("evaluate", "run", "--json").json["results"]
    assert (row["slip"], row["training_slip"]) == (0, 0.25)
    assert "none, but 0.25 in training" in pegs("evaluate", "run").out
    assert "none, but 0.25" in evaluate("run")._repr_html_()
    assert "played without" in benchmark("run", "standard", quick=True).notes[0]
    assert "slip" not in evaluate("pretrained", "2-2")[0].to_dict()


@pytest.fixture
def run_past_its_best(pegs):
    """Its best weights are its untrained ones, since the later ones solve no more."""
    keys = {"algo": "dqn", "puzzles": "3-3", "width": 8, "eval_every": 2048}
    train(out="run", callback=lambda row: row["step"] < 4096, **keys)
    assert [load_agent("run", weights=each)._checkpoint[1] for each in ("best", "last")] == [
        0,
        4096,
    ]


def test_the_map_opens_on_the_weights_that_diagnose_reads(run_past_its_best, pegs):
    data = json.loads(html.unescape(re.search("data-map='(.*?)'", state_map("run").page)[1]))
    frame = data["frames"][data["opens"]]
    found = pegs("diagnose", "run", "3-3", "--json").json
    assert (frame["weights"], frame["steps"]) == (found["weights"], found["step"]) == ("best", 0)
    assert "The best weights, from step 0." in pegs("diagnose", "run", "3-3").out

    differences = [
        frame["estimates"][state][action] - frame["truth"][state][action]
        for state, moves in enumerate(data["moves"])
        for action, *_ in moves
    ]
    assert np.mean(differences) == pytest.approx(found["value_bias"], abs=1e-3)


def track(out, env, seed, /, **options):
    A2C("MlpPolicy", env, seed=seed).learn(0, TrackerCallback(out, **QUICK, **options))


def test_a_tracked_run_changes_no_other_runs_weights(run_past_its_best, pegs, tmp_path):
    def played(*arguments):
        run = pegs("report", "run", *arguments, "--json").json["runs"][0]
        return run["weights"], run["scored_at_step"]

    track("tracked", make(), 0)
    assert played() == played("tracked", "--out", "r.html") == ("best", 0)
    assert played("tracked", "--weights", "last") == ("last", 4096)
    assert "last policy only" in (tmp_path / "r.html").read_text()


def test_a_folder_is_not_the_baseline_of_its_name(pegs):
    train(out="exact", steps=0, algo="q-table", puzzles="3-3")
    untrained, exact = pegs("report", "exact", "./exact", "--on", "3-3", "--json").json["boards"]
    assert (untrained["failure"], exact["moves"]) == ("loop", 15)


def test_older_saved_scores_get_the_same_excess(pegs, tmp_path):
    scores = shutil.copytree(DATA / "format-2/tracked", tmp_path / "run") / "scores.json"
    record = json.loads(scores.read_text())
    record["boards"][0]["result"]["illegal_actions"] = 3
    scores.write_text(json.dumps(record))
    assert pegs("report", "run", "--on", "2-1", "--json").json["boards"][0]["excess"] == 3


def test_a_method_that_plays_few_boards_says_so(pegs):
    boards = ("--on", "1-1", "2-1", "3-3", "4-4", "5-5", "6-6")
    train(out="run", algo="q-table", puzzles=["1-1", "2-1"])
    few, every = pegs("report", "run", "pretrained", *boards, "--json").json["summary"]
    assert (few["greedy_optimal"], few["boards_played"], few["boards"]) == (1, 2, 6)
    assert every["boards_played"] == 6
    *_, row, _, warning = pegs("report", "run", *boards).out.splitlines()
    assert ("2 of 6" in row, warning) == (True, "q-table: cannot read 3-3, 4-4, 5-5, 6-6.")
