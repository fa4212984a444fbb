"""`load_runs` and `load_curves`."""

import re
import shutil

import pytest

from jumping_pegs import PegsError
from pegs_experiments import Tracker, load_agent, load_curves, load_runs, train
from pegs_experiments.runs.metrics import read_metrics
from support import DATA, ROOT, python

TABLE = {"algo": "q-table", "puzzles": "2-2", "steps": 8192, "eval_every": 4096}


@pytest.fixture(scope="module")
def runs(tmp_path_factory):
    folder = tmp_path_factory.mktemp("runs")
    for seed in range(2):
        train(out=folder / f"deep/er/{seed}", seed=seed, **TABLE)
    train(out=folder / "gamma", gamma=0.5, **TABLE)
    train(out=folder / "epsilon", epsilon=0.5, **TABLE)
    settings = {"gamma": 0.25, "state": "mine", "net": {"widths": [4, 4]}}
    with Tracker(folder / "tracked", "2-2", name="mine", settings=settings, held_out=[]) as tracker:
        tracker.log(10, load_agent("exact"), loss=2)
        tracker.log(20, loss=1)
    return folder


def test_each_run_at_any_depth_has_its_settings_and_last_values(runs, pegs):
    table = load_runs(runs)
    assert list(table["method"]) == [
        *("q-table", "q-table", "q-table epsilon=0.5", "q-table gamma=0.5", "mine")
    ]
    assert list(table["seed"]) == [0, 1, 0, 0, 0]
    assert list(table["gamma"])[-2:] == [0.5, 0.25]
    last = read_metrics(runs / "gamma/metrics.csv")[-1]
    assert table.iloc[3][list(last)].to_dict() == last

    tracked = table.iloc[4]
    assert list(tracked[["step", "train/loss", "eval/optimal_rate"]]) == [20, 1, 1]
    assert list(tracked[["settings.state", "net.widths"]]) == ["mine", "[4, 4]"]
    assert tracked[["patience", "steps"]].isna().all()
    assert table.groupby(list(table.columns), dropna=False).ngroups == 5

    reported = pegs("report", runs, "--json").json["runs"]
    rows = [[row["run"], row["experiment"], row["state"]] for row in reported]
    assert table[["run", "method", "state"]].to_numpy().tolist() == rows


def test_the_curves_have_the_settings_that_differ(runs):
    curves = load_curves(runs / "deep", runs / "gamma")
    assert list(curves.columns[:7]) == [
        "run",
        "method",
        "seed",
        "state",
        "finished",
        "gamma",
        "step",
    ]
    assert list(curves["step"]) == [0, 4096, 8192] * 3
    expected = [row["eval/excess_moves"] for row in read_metrics(runs / "gamma/metrics.csv")]
    assert list(curves.query("gamma == 0.5")["eval/excess_moves"]) == expected


def test_the_manuals_figure_is_drawn(runs, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    shutil.copytree(runs / "deep", "runs/table")
    exec(re.search("```py\n(.*?)```", (ROOT / "docs/guide/pandas.md").read_text(), re.S)[1], {})
    assert (tmp_path / "figure.pdf").read_bytes().startswith(b"%PDF")


def test_what_is_left_out_is_named_and_a_damaged_run_has_a_row(runs, tmp_path):
    for name in ("a", "copy", ".hidden", "cut"):
        shutil.copytree(runs / "gamma", tmp_path / name)
    (tmp_path / "cut/run.json").write_text("{")
    (tmp_path / "notes.json").touch()
    (tmp_path / "loop").symlink_to(tmp_path)

    with pytest.warns(UserWarning) as caught:
        table = load_runs(tmp_path, tmp_path / "a")
    assert list(table["state"]) == ["optimal", "damaged"]
    assert "run.json is damaged" in table["error"][1]
    for warning, name in zip(caught, (".hidden", "notes.json", "copy"), strict=True):
        assert f"Left out {tmp_path / name}," in str(warning.message)
    with pytest.warns(UserWarning, match="cut, which has no curves"):
        assert load_curves(tmp_path / "cut").empty
    with pytest.raises(PegsError, match="is not a run"):
        load_runs(tmp_path / "absent")


def test_a_list_of_starts_is_a_seeds_data_unless_one_seed_has_two(tmp_path):
    splits = [["WB_WB"], ["BW_WB", "W_WBB"]]
    for seed, starts in enumerate(splits):
        train(out=tmp_path / str(seed), seed=seed, starts=starts, name="split", **TABLE)
    assert list(load_runs(tmp_path)["method"]) == ["split", "split"]

    train(out=tmp_path / "other", seed=1, starts=splits[0], name="split", **TABLE)
    expected = ["split starts=1 board", "split starts=1 board", "split starts=2 boards"]
    assert list(load_runs(tmp_path)["method"]) == expected


def test_every_released_run_loads_without_torch():
    code = f"""
import sys, warnings
from pegs_experiments import load_curves, load_runs
warnings.simplefilter("ignore")
runs, curves = load_runs({str(DATA)!r}), load_curves({str(DATA)!r})
print(len(runs) > 15, runs["finished"].all(), {{"torch", "numba"}} & set(sys.modules))"""
    assert python(code).strip() == "True True set()"
