"""Which runs and entries are pooled as the seeds of one method."""

import itertools
import json
import shutil
from functools import partial

import gymnasium
import pytest
import torch
from gymnasium.wrappers import TransformReward
from stable_baselines3 import A2C
from stable_baselines3.common.vec_env import DummyVecEnv, VecNormalize

from pegs_agents.sb3_env import PegsVecEnv
from pegs_experiments import Tracker, benchmark, resume, train
from pegs_experiments.evaluation.lookup import PRETRAINED
from pegs_experiments.sb3 import TrackerCallback
from support import DATA, ENV_ID

QUICK = {"held_out": [], "final_starts": 0}

TABLE = {"algo": "q-table", "puzzles": "1-1"}


def seeds_by_experiment(pegs):
    summary = pegs("report", "runs", "--on", "1-1", "--json").json["summary"]
    return {row["experiment"]: row["seeds"] for row in summary}


@pytest.mark.slow
def test_a_models_hyperparameters_tell_its_runs_apart(pegs):
    rates = [0.1, 0.1, 0.2, lambda remaining: 0.1 * remaining]
    for seed, rate in enumerate(rates):
        model = A2C("MlpPolicy", PegsVecEnv(1, puzzle="1-1"), learning_rate=rate, seed=seed)
        model.learn(5, callback=TrackerCallback(f"runs/{seed}", **QUICK))
    found = seeds_by_experiment(pegs)
    assert (found["A2C learning_rate=0.1"], len(found)) == (2, 3)


@pytest.mark.parametrize(
    ("name", "expected"),
    [
        (None, {"q-table steps=2048": 1, "q-table steps=4096": 1, "q-table steps=8192": 2}),
        ("mine", {"mine steps=2048/4096": 2, "mine": 1, "mine (2)": 1}),
    ],
)
def test_budgets_divide_runs_and_a_name_keeps_those_that_were_begun_alike(name, expected, pegs):
    for seed, steps in enumerate([2048, 2048, 8192, 6144]):
        train(out=f"runs/{seed}", seed=seed, steps=steps, name=name, **TABLE)
    resume("runs/1", steps=4096)
    resume("runs/3", steps=8192)
    assert seeds_by_experiment(pegs) == expected


def test_a_released_run_that_was_never_resumed_keeps_its_budget(pegs, tmp_path):
    for seed in range(2):
        record = shutil.copytree(DATA / "format-1/q-table", tmp_path / f"runs/{seed}") / "run.json"
        fields = json.loads(record.read_text())
        fields["config"] |= {"seed": seed, "steps": fields["config"]["steps"] + seed}
        record.write_text(json.dumps(fields))
    assert list(seeds_by_experiment(pegs).values()) == [1, 1]


@pytest.mark.slow
def test_budgets_group_alike_in_any_order(pegs):
    for seed, steps in enumerate([2048, 2048, 8192, 8192]):
        train(out=f"runs/{seed}", seed=seed, steps=steps, **TABLE)
    resume("runs/1", steps=8192)
    resume("runs/3", steps=16384)

    def seeds(*folders):
        summary = pegs("report", *folders, "--on", "1-1", "--json").json["summary"]
        return {row["experiment"].split()[-1]: row["seeds"] for row in summary}

    for folders in itertools.permutations(["runs/0", "runs/1", "runs/2"]):
        assert seeds(*folders) == {"steps=2048": 1, "steps=8192": 2}
    assert seeds("runs/1", "runs/3") == {"steps=8192": 1, "steps=16384": 1}


@pytest.mark.slow
def test_all_that_a_model_trained_with_tells_its_runs_apart(pegs):
    seeds = itertools.count()

    def track(budgets=(5,), scale=1.0, wrap=lambda env: env, **policy):
        seed = next(seeds)
        env = wrap(PegsVecEnv(1, puzzle="1-1", reward_scale=scale))
        model = A2C("MlpPolicy", env, seed=seed, policy_kwargs={"net_arch": [4, 4]} | policy)
        callback = TrackerCallback(f"runs/{seed}", **QUICK)
        for steps in budgets:
            model.learn(steps, callback=callback)

    track()
    track(budgets=[5, 5])
    track(budgets=[10])
    track(scale=0.1)
    track(wrap=VecNormalize)
    track(net_arch=[4, 8])
    track(activation_fn=partial(torch.nn.LeakyReLU, 0.1))
    track(activation_fn=partial(torch.nn.LeakyReLU, 0.9))
    found = seeds_by_experiment(pegs)
    assert list(found.values()) == [1, 2, 1, 1, 1, 1, 1]
    assert "net_arch=[4, 8]" in list(found)[4]
    assert not any(label.endswith("(2)") for label in found)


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


def first_legal(observation, mask):
    return mask.argmax()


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


def test_a_seed_counts_once_and_a_named_one_that_is_resumed_stays_with_its_experiment(pegs):
    for seed in range(2):
        train(out=f"runs/{seed}", algo="q-table", puzzles="1-1", seed=seed, name="mine")
    resume("runs/1", steps=100_000)
    shutil.copytree(PRETRAINED, "runs/copy")
    shutil.copytree(PRETRAINED, "runs/original")
    outcome = pegs("report", "runs", "--on", "1-1", "--json")
    assert [row["seeds"] for row in outcome.json["summary"]] == [2, 1]
    assert "Left out runs/original, which repeats seed 0 of runs/copy." in outcome.err
