"""The exploration tracks: what counts as a run, what cannot gain, and what trackers see."""

import shutil
from dataclasses import replace
from functools import partial
from pathlib import Path

import gymnasium
import numpy as np
import pytest
from sb3_contrib import MaskablePPO

from jumping_pegs import JumpingPegsEnv, PegsError
from pegs_agents.sb3_env import PegsVecEnv
from pegs_experiments import Tracker, benchmark, evaluate, load_agent, train
from pegs_experiments.benchmarking import track as tracks
from pegs_experiments.benchmarking.saved import load_entry
from pegs_experiments.runs.folder import Run
from pegs_experiments.runs.metrics import read_metrics
from pegs_experiments.sb3 import TrackerCallback
from support import ENV_ID, ROOT

BUDGET = 40_960

ON_TRACK = {"observation": "board", "reward": "sparse"}

TABLE = {"algo": "q-table", "gamma": 0.9, "steps": BUDGET, "exact_states": 0, **ON_TRACK}

QUICK = {"held_out": [], "final_starts": 0}


@pytest.fixture
def small_budget(monkeypatch):
    load = tracks._load_track

    def load_smaller(*arguments):
        track = load(*arguments)
        return replace(track, training=track.training | {"steps": [BUDGET]})

    monkeypatch.setattr(tracks, "_load_track", load_smaller)


def rates(folder="runs", quick=True):
    entry = benchmark(folder, "explore", quick=quick)
    return [size.best_rate for size in entry.sizes], " ".join(entry.notes)


def broken_rule(folder="runs"):
    return benchmark(folder, "explore").why_not_comparable


def track_exact(folder, env, step=1_000_000, seed=0, before=lambda env: None):
    with Tracker(folder, env=env, seed=seed, name="mine", **QUICK) as tracker:
        before(env)
        tracker.log(step, load_agent("exact"))


@pytest.mark.slow
def test_a_sweep_enters_a_track(pegs, tmp_path):
    (tmp_path / "table.toml").write_text(
        'algo = "q-table"\ngamma = 0.9\nn_envs = 256\nexact_states = 0'
    )
    on_track = ("--track", "dead-ends", "--quick")
    assert "pegs benchmark table" in pegs("sweep", "table.toml", *on_track, "--out", "table").out
    shown = pegs("benchmark", "table", *on_track, "--save", "entry.json", "--json").json
    assert (shown["score"], shown["name"], shown["comparable"]) == (1, "table", False)
    assert shown["checked"]

    for size in shown["sizes"]:
        rows = read_metrics(tmp_path / f"table/{size['puzzle']}-seed0/metrics.csv")
        first_return = next(row["step"] for row in rows if row.get("episodes/return"))
        assert first_return - 8192 < size["first_success"] <= first_return
        assert size["first_success"] <= size["first_optimal"] + 8192
    assert load_entry(tmp_path / "entry.json").to_dict() == shown


@pytest.mark.parametrize(
    ("line", "cause"),
    [
        ('starts = "shuffled"', "starts is 'shuffled'"),
        ("scramble = 3", "scramble is 3"),
        ("steps = 2e6", "steps is 2000000"),
        ('observation = "window"', "observation is 'window'"),
        ('reward = "cost"', "reward is 'cost'"),
        ("max_steps = 9999", "max_steps is 9999"),
        ("slip = 0.1", "slip is 0.1"),
        ("early_stop = true", "stop early"),
        ("forward_only = true", "it trains on 3-3 --forward-only"),
        ("up_to = 3", "leave out up_to"),
        ("seed = 7", "leave out seed"),
        ('init = "pretrained"', "leave out init"),
        ("[grid]\nseed = [5, 6]", "leave out grid"),
        ('algo = "value"', "not comparable"),
    ],
)
def test_a_key_that_goes_against_the_track_is_refused(line, cause, pegs, tmp_path):
    (tmp_path / "c.toml").write_text(line)
    assert pegs("sweep", "c.toml", "--track", "explore", "--out", "runs").refused(cause)
    assert not (tmp_path / "runs").exists()


def test_each_kind_of_track_refuses_what_is_for_the_other(pegs, tmp_path):
    (tmp_path / "c.toml").write_text("width = 8")
    assert pegs("sweep", "c.toml", "--track", "size", "--out", "r").refused("one trained agent")
    assert pegs("sweep", "c.toml", "--quick", "--out", "r").refused("need --track")
    assert pegs("benchmark", "exact", "--track", "explore").refused("a folder of runs")
    assert pegs("benchmark", ".", "--track", "explore").refused("holds no runs")
    assert pegs("benchmark", ".", "--track", "explore", "--beam", 2).refused("beam is for an agent")
    assert pegs("tasks", "--track", "explore").refused("no tasks")


@pytest.mark.parametrize(
    ("change", "cause"),
    [
        ({"starts": "shuffled"}, "starts is 'shuffled'"),
        ({"steps": 2 * BUDGET}, "steps is"),
        ({"observation": "window"}, "observation is 'window'"),
        ({"early_stop": True}, "may stop early"),
        ({"callback": lambda row: row["step"] < 30_000}, "it took 32,768 steps"),
        ({"n_envs": 16_384}, "it took 49,152 steps"),
    ],
)
def test_a_run_that_breaks_a_rule_keeps_its_score_and_is_not_comparable(
    change, cause, small_budget, pegs
):
    train(puzzles="3-3", out="runs/a", **TABLE)
    train(puzzles="4-4", out="runs/b", **TABLE | change)
    (result,) = evaluate(load_agent("runs/b", weights="last"), "4-4")
    assert rates()[0] == [1, result.optimal]
    assert cause in broken_rule()


def test_a_run_that_crashed_or_has_another_seed_is_a_miss(small_budget, pegs):
    train(puzzles="3-3", out="runs/a", **TABLE)
    train(puzzles="4-4", out="runs/b", seed=5, **TABLE)
    crashed = Run(train(puzzles="4-4", out="runs/c", **TABLE).run)
    crashed.reconfigure(crashed.config, "it broke")
    best_rates, notes = rates()
    assert (best_rates, broken_rule()) == ([1, 0], None)
    assert "no run of 4-4 with seed 5" in notes
    assert "it crashed" in notes


def test_lambdas_are_one_method_only_under_a_name_and_with_one_source(small_budget, pegs):
    first = lambda boards, *_: np.zeros(len(boards))  # noqa: E731
    second = lambda boards, *_: np.ones(len(boards))  # noqa: E731
    train(puzzles="3-3", out="runs/a", bonus=first, **TABLE)
    train(puzzles="4-4", out="runs/b", bonus=first, **TABLE)
    with pytest.raises(PegsError, match="give the entry a name"):
        rates()
    assert benchmark("runs", "explore", name="zeros").comparable

    train(puzzles="5-5", out="runs/c", bonus=second, **TABLE)
    with pytest.raises(PegsError, match="differ in their bonus's or network's code"):
        benchmark("runs", "explore", name="zeros")


def test_a_missing_run_is_a_miss_and_an_entry_is_one_method(small_budget, pegs):
    train(puzzles="3-3", out="runs/a", **TABLE)
    entry = benchmark("runs", "explore")
    assert (entry.score, entry.comparable) == (pytest.approx(1 / 30), True)
    assert entry.seed_scores == {0: pytest.approx(1 / 6), 1: 0, 2: 0, 3: 0, 4: 0}
    assert entry.sizes[0].first_success is None  # The median run is missing.

    shutil.copytree("runs/a", "runs/copy")
    with pytest.raises(PegsError, match="one row and seed"):
        rates()
    shutil.rmtree("runs/copy")
    train(puzzles="4-4", out="runs/b", **TABLE | {"gamma": 0.8})
    with pytest.raises(PegsError, match="differ in gamma"):
        rates()


def test_the_last_weights_are_scored_and_not_the_best(small_budget, pegs):
    train(puzzles="3-3", out="runs/a", **TABLE)
    untrained = train(puzzles="3-3", out="untrained", **TABLE | {"steps": 0}).run
    shutil.copy(untrained / "best.npz", "runs/a/best.npz")
    assert rates()[0] == [1, 0]


def test_value_is_not_comparable(small_budget, pegs):
    train(puzzles="3-3", algo="value", steps=BUDGET, eval_starts=0, width=8, out="runs/a")
    assert "reads the rules" in benchmark("runs", "explore").why_not_comparable


def begin_elsewhere(env):
    env.reset(options={"board": "WW_WBBB"})
    env.step(1)


def go_back(env):
    env.reset()
    env.step(1)
    state = env.get_state()
    env.step(3)
    env.set_state(state)
    env.step(3)


def lengthen_episodes(env):
    env.set_wrapper_attr("max_steps", 5000)
    env.reset()
    env.step(1)


@pytest.mark.parametrize(
    ("options", "further", "cause"),
    [
        ({}, {}, None),
        ({"starts": "shuffled"}, {}, "starts is 'shuffled'"),
        ({"observation": "window"}, {}, "observation is 'window'"),
        ({}, {"step": 2_000_000}, "it took 2,000,000 steps"),
        ({}, {"step": 50_000}, "it took 50,000 steps"),
        ({}, {"before": begin_elsewhere}, "another start"),
        ({}, {"before": go_back}, "another start"),
        ({}, {"before": lengthen_episodes}, "another max_steps"),
    ],
)
def test_a_tracked_run_is_held_to_the_track_too(options, further, cause, pegs):
    track_exact("runs/a", JumpingPegsEnv("3-3", **ON_TRACK | options), **further)
    benchmark("runs", "explore").save("entry.json")
    entry = load_entry(Path("entry.json"))
    assert (entry.name, entry.score) == ("mine", pytest.approx(1 / 30))
    assert cause in entry.why_not_comparable if cause else entry.comparable

    rows = pegs("leaderboard", "entry.json", "--json").json["rows"]
    (row,) = [row for row in rows if not row["baseline"]]
    assert (row["rank"] is None) == bool(cause)


@pytest.mark.parametrize("make", [partial(PegsVecEnv, 2), partial(gymnasium.make_vec, ENV_ID, 2)])
def test_a_step_limit_that_is_set_in_a_batch_is_seen(make, pegs):
    def lengthen(envs):
        envs.set_attr("max_steps", 5000)
        envs.reset()
        envs.step(np.ones(2, int))

    track_exact("runs/a", make(puzzle="3-3", **ON_TRACK), before=lengthen)
    assert "another max_steps" in broken_rule()


def test_steps_that_were_seen_count_though_they_were_not_logged(pegs):
    def take_many_steps(env):
        env.reset()
        for _ in range(20):
            env.step(np.ones(env.num_envs, int))

    track_exact("runs/a", PegsVecEnv(2**16, puzzle="3-3", **ON_TRACK), before=take_many_steps)
    assert "it took 1,310,720 steps" in broken_rule()


def test_a_model_is_judged_by_the_env_that_it_trains_in(pegs):
    model = MaskablePPO("MlpPolicy", PegsVecEnv(2, puzzle="3-3", reward="cost"), n_steps=32)
    scored_in = JumpingPegsEnv("3-3", **ON_TRACK)
    model.learn(64, callback=TrackerCallback("runs/a", env=scored_in, **QUICK))
    assert "reward is 'cost'" in broken_rule()


@pytest.mark.slow
def test_r_max_learns_the_smallest_rows_and_needs_its_code_named(small_budget, pegs):
    r_max = f"{ROOT}/experiments/examples/r_max.py:RMAX"
    for row in ("3-3", "4-4"):
        train(puzzles=row, algo=r_max, steps=BUDGET, out=f"runs/{row}", **ON_TRACK)
    arguments = ("benchmark", "runs", "--track", "explore", "--quick", "--json")
    assert pegs(*arguments).refused("give --algo")
    assert pegs(*arguments, "--algo", r_max).json["score"] == 1


def test_an_entry_of_runs_is_ranked_with_each_seed(pegs):
    for seed in (0, 1, 2):
        track_exact(f"runs/{seed}", JumpingPegsEnv("3-3", **ON_TRACK), seed=seed)
    benchmark("runs", "explore").save("entry.json")
    rows = pegs("leaderboard", "entry.json", "--json").json["rows"]
    (row,) = [row for row in rows if row["method"] == "mine"]
    assert row["seed_scores"] == pytest.approx([1 / 6] * 3 + [0] * 2)
    assert (row["score"], row["first_optimal 3-3"]) == (pytest.approx(0.1), 1_000_000)
    assert row["play"] == "greedy"
    assert not row["checked"]  # Its runs took no step in their envs.
    assert all(other["checked"] for other in rows if other["baseline"])


def test_training_that_nobody_saw_is_shown_as_unchecked(pegs):
    for seed in range(5):
        track_exact(f"runs/{seed}", JumpingPegsEnv("3-3", **ON_TRACK), seed=seed)
    entry = benchmark("runs", "explore", name="unseen")
    assert not entry.checked
    assert "5 runs took steps that nobody saw" in " ".join(entry.notes)
    assert entry.sizes[0].first_successes is None  # Unknown, which is not "never".

    entry.save("entry.json")
    assert "unseen (unchecked)" in pegs("leaderboard", "entry.json").out
    pegs("leaderboard", "entry.json", "--plot", "plot.svg")
    assert "unseen, unchecked" in Path("plot.svg").read_text()


@pytest.mark.parametrize("counts_resets", [False, True])
def test_a_call_that_only_resets_a_episode_is_no_step(counts_resets, small_budget, pegs):
    envs = gymnasium.make_vec(ENV_ID, 64, puzzle="4-4", forward_only=True, **ON_TRACK)
    rng = np.random.default_rng(0)
    _, info = envs.reset(seed=0)
    ended = np.zeros(64, bool)
    steps = 0
    with Tracker("runs/a", env=envs, **QUICK) as tracker:
        while steps < BUDGET:
            actions = (rng.random((64, 4)) + info["action_mask"]).argmax(axis=1)
            _, _, terminated, truncated, info = envs.step(actions)
            steps += 64 if counts_resets else int((~ended).sum())
            ended = terminated | truncated
        tracker.log(steps, load_agent("exact"))

    entry = benchmark("runs", "dead-ends", quick=True)
    assert (entry.sizes[0].best_rate, entry.checked) == (1, True)


def test_an_agent_that_trained_on_other_rows_is_not_fresh(pegs):
    with Tracker("runs/a", "3-3", **ON_TRACK, **QUICK) as tracker:
        tracker.log(10**6, load_agent("pretrained"))
    assert "afresh" in broken_rule()


def test_a_model_that_has_trained_before_is_not_fresh(pegs):
    model = MaskablePPO("MlpPolicy", PegsVecEnv(2, puzzle="3-3", **ON_TRACK), n_steps=32)
    model.learn(64)
    model.learn(64, callback=TrackerCallback("runs/a", **QUICK))
    assert "afresh" in broken_rule()


def test_tracked_runs_of_two_names_are_two_methods(pegs):
    for row in ("3-3", "4-4"):
        with Tracker(f"runs/{row}", row, name=f"best on {row}", **ON_TRACK, **QUICK) as tracker:
            tracker.log(10**6, load_agent("exact"))
    with pytest.raises(PegsError, match="differ in name"):
        rates()


def test_a_tracked_policy_that_does_not_repeat_its_episode_is_ranked_apart(pegs):
    rng = np.random.default_rng(0)
    with Tracker("runs/a", "3-3", **ON_TRACK, **QUICK) as tracker:
        tracker.log(10**6, lambda observation, mask: rng.choice(np.flatnonzero(mask)))
    assert benchmark("runs", "explore").play == "sampled"


@pytest.mark.parametrize("lost", ["scores.json", "metrics.csv"])
def test_a_damaged_run_is_a_miss_with_a_note(lost, pegs):
    for row in ("3-3", "4-4"):
        track_exact(f"runs/{row}", JumpingPegsEnv(row, **ON_TRACK))
    Path("runs/4-4", lost).unlink()
    best_rates, notes = rates()
    assert best_rates == [1, 0]
    assert lost in notes


def test_a_folder_may_hold_links_to_runs(pegs, tmp_path):
    track_exact("elsewhere", JumpingPegsEnv("3-3", **ON_TRACK))
    Path("runs").mkdir()
    Path("runs/link").symlink_to(tmp_path / "elsewhere")
    assert rates()[0] == [1, 0]
