"""The intervals cover the truth, and few seeds get none."""

import numpy as np
import pytest
from scipy.stats import binomtest

from pegs_experiments import benchmark, load_agent, train
from pegs_experiments.benchmarking.entry import interval
from pegs_experiments.benchmarking.track import TRACKS, load_track
from pegs_experiments.intervals import median_interval
from pegs_experiments.report.summary import _interquartile_mean


def first_legal(observation, mask):
    return mask.argmax()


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


def test_the_interquartile_mean_ignores_outliers_and_repeats():
    values = [1, 2, 3, 4, 5, 6, 7, 1000]
    assert _interquartile_mean(values) == _interquartile_mean(values[::-1]) == 4.5
    assert _interquartile_mean([5, 5]) == 5


def test_the_interval_of_equal_sizes_is_wilsons():
    expected = binomtest(600, 800).proportion_ci(method="wilson")
    assert interval(0.75, load_track("two-holes")) == pytest.approx(tuple(expected))
