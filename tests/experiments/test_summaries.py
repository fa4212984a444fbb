"""What is pooled, what is called 95%, and which weights and steps a score belongs to."""

import html
import itertools
import json
import re

import gymnasium
import numpy as np
import pytest
from gymnasium.wrappers import TransformReward
from stable_baselines3 import A2C
from stable_baselines3.common.callbacks import ConvertCallback
from stable_baselines3.common.vec_env import DummyVecEnv, VecNormalize

from pegs_experiments import Tracker, benchmark, evaluate, load_agent, resume, state_map, train
from pegs_experiments.benchmarking.entry import interval
from pegs_experiments.benchmarking.track import TRACKS, load_track
from pegs_experiments.intervals import median_interval
from pegs_experiments.sb3 import TrackerCallback
from support import ENV_ID, ROOT

QUICK = {"held_out": [], "final_starts": 0}
CEM = f"{ROOT}/experiments/examples/cross_entropy.py:CEM"


def first_legal(observation, mask):
    return mask.argmax()


def make(**options):
    return gymnasium.make(ENV_ID, puzzle="1-1", **options)


def track(out, env, seed, /, **options):
    A2C("MlpPolicy", env, seed=seed).learn(0, TrackerCallback(out, **QUICK, **options))


def methods(pegs, *sources):
    """The folders of each experiment."""
    folders = {}
    for row in pegs("report", *sources, "--on", "1-1", "--json").json["runs"]:
        folders.setdefault(row["experiment"], []).append(row["run"])
    return sorted(map(sorted, folders.values()))


ARMS = {
    "VecNormalize": lambda arm: VecNormalize(DummyVecEnv([make]), norm_reward=arm == 0),
    "TimeLimit": lambda arm: make(max_episode_steps=(3, 500)[arm]),
    "reward": lambda arm: TransformReward(make(), lambda reward: (1, -1)[arm] * reward),
}


@pytest.mark.parametrize("difference", ARMS)
def test_tracked_runs_that_differ_are_kept_apart(difference, pegs):
    for seed, arm in enumerate((0, 1, 0)):
        track(f"runs/{seed}", ARMS[difference](arm), seed)
    expected = [["runs/0", "runs/2"], ["runs/1"]]
    if difference == "reward":  # A function cannot be recorded, so not even its twin is pooled.
        expected = [["runs/0"], ["runs/1"], ["runs/2"]]
    assert methods(pegs, "runs") == expected


def test_only_a_name_pools_what_cannot_be_recorded(pegs):
    for seed in (0, 1):
        track(f"named/{seed}", ARMS["reward"](0), seed, name="mine")
        with Tracker(f"loops/{seed}", "1-1", seed=seed, **QUICK) as tracker:
            tracker.log(0, first_legal)
        keys = {"algo": "q-table", "puzzles": "1-1", "steps": 0}
        train(out=f"lambdas/{seed}", seed=seed, bonus=lambda a, b, c, d: b, **keys)
    assert [len(methods(pegs, folder)) for folder in ("named", "loops", "lambdas")] == [1, 2, 2]


def test_what_a_callback_does_not_see_keeps_runs_apart(pegs):
    for seed in (0, 1):
        track(f"scored-elsewhere/{seed}", make(max_episode_steps=3 + seed), seed, env=make())

        trained = A2C("MlpPolicy", make(), seed=seed).learn(5 * seed)
        trained.learn(0, TrackerCallback(f"trained-before/{seed}", **QUICK))

        callback = TrackerCallback(f"changed/{seed}", **QUICK)
        model = A2C("MlpPolicy", make(), seed=seed).learn(5, callback)
        model.ent_coef = seed
        model.learn(5, callback)
    for folder in ("scored-elsewhere", "trained-before", "changed"):
        assert len(methods(pegs, folder)) == 2


def test_the_name_of_a_function_pools_no_entries():
    reference = f"{__file__}:first_legal"
    assert not benchmark(reference, "standard", quick=True, observation="window").is_named


def test_the_order_of_the_arguments_decides_no_pooling(pegs):
    for folder, seed in {"a": 0, "b": 0, "c": 1}.items():
        track(folder, ARMS["reward"](folder == "b"), seed, name="mine")
    for order in itertools.permutations("abc"):
        assert methods(pegs, *order) == [["a"], ["b"], ["c"]]


def test_unlike_models_are_not_the_seeds_of_one_entry(pegs):
    for seed, width in enumerate((4, 8)):
        env = make(observation="window")
        model = A2C("MlpPolicy", env, seed=seed, policy_kwargs={"net_arch": [width]})
        benchmark(model, "standard", quick=True).save(f"unnamed/{seed}.json")
        benchmark(model, "standard", quick=True, name="A2C").save(f"named/{seed}.json")
    assert [row["seeds"] for row in pegs("leaderboard", "unnamed", "--json").json["rows"]] == [
        [0],
        [1],
    ]
    assert [row["seeds"] for row in pegs("leaderboard", "named", "--json").json["rows"]] == [[0, 1]]


def test_a_method_of_several_seeds_shows_each_and_has_no_interval(pegs):
    shipped = load_agent("pretrained")
    policies = (lambda o, mask: shipped.predict(o, action_masks=mask)[0], first_legal)
    for seed, policy in enumerate(policies):
        options = {"observation": "window", "quick": True, "name": "mine", "seed": seed}
        benchmark(policy, "standard", **options).save(f"entries/{seed}.json")
    (row,) = pegs("leaderboard", "entries", "--json").json["rows"]
    assert (row["seed_scores"], row["low"], row["high"]) == ([1, 0], None, None)
    assert "0: 100%, 1: 0%" in pegs("leaderboard", "entries").out


@pytest.mark.parametrize("seeds", [6, 9, 12])
@pytest.mark.parametrize("distribution", ["normal", "lognormal"])
def test_the_interval_over_seeds_covers_the_median(seeds, distribution):
    samples = getattr(np.random.default_rng(0), distribution)(size=(500, seeds))
    truth = {"normal": 0, "lognormal": 1}[distribution]
    covers = [low <= truth <= high for low, high in map(median_interval, samples)]
    assert 0.94 <= np.mean(covers) <= 0.99


@pytest.mark.parametrize("name", TRACKS)
@pytest.mark.parametrize("truth", [0.1, 0.5, 0.9])
def test_the_interval_over_boards_covers_the_score(name, truth):
    track = load_track(name)
    episodes = np.array([len(size.boards) for size in track.sizes])
    wins = np.random.default_rng(0).binomial(episodes, truth, (1000, len(episodes)))
    intervals = [interval(score, track) for score in (wins / episodes).mean(axis=1)]
    assert 0.93 <= np.mean([low <= truth <= high for low, high in intervals]) <= 0.985


def test_a_few_seeds_are_each_shown_and_get_no_interval(pegs):
    for seed in range(3):
        train(out=f"runs/{seed}", algo="q-table", puzzles="3-3", seed=seed, eval_every=2048)
    tables = pegs("report", "runs", "--json").json
    (row,) = tables["summary"]
    assert row["steps_each"] == [run["steps_to_optimum"] for run in tables["runs"]]
    assert (row["steps_low"], row["steps_high"]) == (None, None)
    assert " / ".join(f"{steps:,.0f}" for steps in row["steps_each"]) in pegs("report", "runs").out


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
    assert "last scored at step 20 and trained on" in tables["summary"][0]["answer"]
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
    assert f"last scored at step {steps:,}" in tables["summary"][0]["answer"]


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


def test_beside_a_tracked_run_the_last_weights_are_played(run_past_its_best, pegs):
    def played(*arguments):
        tables = pegs("report", "run", *arguments, "--json").json
        run = tables["runs"][0]
        assert f"its {run['weights']} weights" in tables["summary"][0]["answer"]
        return run["weights"], run["scored_at_step"]

    track("tracked", make(), 0)
    assert played() == played("tracked", "--weights", "best") == ("best", 0)
    assert played("tracked") == played("--weights", "last") == ("last", 4096)
