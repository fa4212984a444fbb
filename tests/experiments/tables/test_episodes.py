"""`load_episodes`."""

import shutil

import pytest

from jumping_pegs import PegsError
from pegs_experiments import Tracker, benchmark, evaluate, load_agent, load_episodes
from pegs_experiments.benchmarking.saved import BASELINES, load_entry
from support import DATA


def test_the_rows_give_the_results_rates_and_a_saved_file_gives_the_rows(tmp_path):
    (result,) = results = evaluate("pretrained", "4-4", starts=200)
    episodes = load_episodes(results)
    first = episodes.iloc[0][["board", "steps", "optimum", "excess", "ending", "start"]]
    assert list(first) == ["WWWW_BBBB", 24, 24, 0, "solved", "standard"]

    shuffled = episodes.query("start == 'uniform'")
    assert shuffled["optimal"].mean() == result.scrambled.optimal_rate
    assert shuffled["excess"].mean() == pytest.approx(result.scrambled.mean_excess)
    assert shuffled["steps"].notna().mean() == result.scrambled.solved_rate < 1

    results.save(tmp_path / "deep/mine.json", seed=3)
    saved = load_episodes(tmp_path)
    assert saved[episodes.columns].equals(episodes)
    assert set(zip(saved["method"], saved["seed"], strict=True)) == {("mine", 3)}


def test_a_best_known_length_is_no_optimum():
    episodes = load_episodes(evaluate("exact", "20-20", starts=2)).query("start != 'standard'")
    assert episodes[["optimum", "excess", "optimal"]].isna().all(axis=None)
    assert list(episodes["steps"]) == list(episodes["best_known"])


def test_a_search_its_control_and_greedy_play_stand_apart(value_run):
    episodes = load_episodes(evaluate(value_run, "3-3", beam=2))
    assert list(episodes["play"]) == ["greedy", "search", "untrained"]
    assert list(episodes["search"].isna()) == [True, False, False]


def test_an_entrys_rows_give_its_score():
    entry = benchmark("pretrained", "size", quick=True)
    assert load_episodes(entry).groupby("puzzle")["optimal"].mean().mean() == pytest.approx(
        entry.score
    )

    file = min(BASELINES.glob("explore*/*.json"))
    by_seed = load_episodes(file).groupby("seed")["optimal"].mean()
    assert by_seed.to_dict() == pytest.approx(load_entry(file).seed_scores)


def test_tracked_methods_stand_apart_and_nothing_counts_twice(tmp_path):
    for name in ("exact", "random"):
        options = {"name": "mine", "settings": {"algo": name}, "held_out": [], "final_starts": 0}
        with Tracker(tmp_path / "runs" / name, "2-2", **options) as tracker:
            tracker.log(0, load_agent(name))
    episodes = load_episodes([tmp_path / "runs", tmp_path / "runs/exact"])
    assert list(episodes["method"]) == ["mine settings.algo=exact", "mine settings.algo=random"]

    evaluate("exact", "2-2").save(tmp_path / "files/deep/a.JSON")
    shutil.copy(tmp_path / "files/deep/a.JSON", tmp_path / "files/deep/b.json")
    with pytest.warns(UserWarning, match=r"b\.json, which is a copy"):
        assert len(load_episodes(tmp_path / "files")) == 1


def test_what_holds_no_episodes_is_named():
    with pytest.warns(UserWarning, match="keeps no episodes"):
        assert not load_episodes(DATA / "release-4/runs").empty
    with pytest.raises(PegsError, match=r"evaluate\(run\)"):
        load_episodes(DATA / "release-4/runs/ppo")
