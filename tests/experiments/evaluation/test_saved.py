"""Anybody's results are saved, and reported without their code."""

import csv
import json

import pytest

from jumping_pegs import PegsError
from pegs_experiments import Tracker, evaluate, load_agent
from pegs_experiments.evaluation.saved import load_file
from support import DATA, chart_data

SIZES = ["2-2", "3-3", "4-4"]


def test_loaded_outcomes_give_the_same_results(value_run, tmp_path):
    batches = [
        evaluate("pretrained", ["3-3", "20-20", "120-120"], starts=7),
        evaluate("random", "2-2", starts=["W_WBB", "BB_WW"], board="BW_WB"),
        evaluate("exact", family="W{n}__B{n}", up_to=6),
        evaluate(value_run, "3-3", starts=9, beam=2),
        evaluate(value_run, "3-3", astar=1.5, max_nodes=20),
    ]
    for results in batches:
        results.save(tmp_path / "mine.json", seed=3, force=True)
        saved = load_file(tmp_path / "mine.json")
        assert (saved.name, saved.seed) == ("mine", 3)
        assert [each.to_dict() for _, each in saved.played] == [r.to_dict() for r in results]


def test_files_of_one_name_are_seeds_with_a_heat_map(pegs, tmp_path):
    for seed in range(3):
        for size in SIZES:  # As from a job for each size.
            flags = ("--starts", 20, "--seed", seed, "--name", "=mine")
            saved = pegs("evaluate", "random", size, *flags, "--save", f"out/{seed}-{size}.json")
            assert saved.status == 0
    (tmp_path / "out/other.json").write_text('{"boards": 1}')
    pegs("report", "out", "--csv", "r.csv", "--out", "r.html")
    (summary,) = csv.DictReader((tmp_path / "r.csv").read_text().splitlines())
    assert (summary["experiment"], summary["seeds"]) == ("'=mine", "3")
    rows = list(csv.DictReader((tmp_path / "r-boards.csv").read_text().splitlines()))
    assert [(row["seed"], row["puzzle"]) for row in rows] == [(s, p) for s in "012" for p in SIZES]
    rates = evaluate("random", "2-2", starts=20, seed=2)[0].scrambled
    assert float(rows[6]["solved_rate"]) == rates.solved_rate
    assert list(chart_data(tmp_path / "r.html", "Shuffled boards solved")["puzzle"]) == SIZES


def test_a_tracked_run_has_a_heat_map_too(pegs, tmp_path):
    for seed, name in enumerate(["pretrained", "exact"]):
        with Tracker(
            tmp_path / "runs" / name, "2-2", name="mine", seed=seed, held_out=SIZES
        ) as run:
            run.log(0, load_agent(name))
    pegs("report", "runs", "--out", "r.html")
    assert list(chart_data(tmp_path / "r.html", "Shuffled boards solved")["puzzle"]) == SIZES


def test_searches_of_one_name_stand_side_by_side(value_run, pegs, tmp_path):
    for file, flags in {"a": ("--beam", 2), "b": ("--astar", 1), "c": ()}.items():
        pegs("evaluate", value_run, "3-3", "--starts", 5, *flags, "--save", f"out/{file}.json")
    tables = pegs("report", "out", "--json", "--out", "r.html").json
    _, *searches = chart_data(tmp_path / "r.html", "Seeds that play")["method"]
    labels = [search.rpartition(", ")[2] for search in searches]
    assert labels == ["beam 2", "untrained beam 2", "A* 1", "untrained A* 1"]
    assert [(row.get("beam"), row.get("astar")) for row in tables["boards"]] == [
        (2, None),
        (None, 1),
    ]


def test_files_that_disagree_are_never_pooled(pegs):
    evaluate("exact", "2-2").save("a.json", name="mine")
    evaluate("exact", "2-2").save("copy.json", name="mine")
    evaluate(lambda _, mask: mask.argmax(), "2-2").save("b.json", name="mine")
    summary = pegs("report", "a.json", "copy.json", "b.json", "--json").json["summary"]
    assert [(row["experiment"], row["seeds"], row["greedy_optimal"]) for row in summary] == [
        ("mine", 1, 1),
        ("mine (2)", 1, 0),
    ]


def test_an_unknown_optimum_is_not_reported_as_a_miss(pegs, tmp_path):
    evaluate("pretrained", {"start": "20-20", "opposite_only": True}, starts=4).save("a.json")
    (summary,) = pegs("report", "a.json", "--json", "--out", "r.html").json["summary"]
    assert summary["scrambled_optimal"] is None
    assert "optimum unknown" in (tmp_path / "r.html").read_text()


@pytest.mark.parametrize(
    ("field", "value", "cause"),
    [
        ("steps", [7], "shorter than the fewest"),
        ("steps", [9], "do not give the result"),
        ("steps", [], "an entry for each board"),
        ("steps", ["8"], "valid integer"),
        ("opening", [[0, 4]], "illegal move"),
        ("ending", ["won"], "won"),
    ],
)
def test_a_damaged_file_is_named_and_not_scored(pegs, tmp_path, field, value, cause):
    evaluate("exact", "2-2").save(path := tmp_path / "a.json")
    record = json.loads(path.read_text())
    record["boards"][0]["outcomes"]["greedy"]["start"][field] = value
    path.write_text(json.dumps(record))
    tables = pegs("report", "a.json", "--json").json
    assert (tables["runs"][0]["state"], tables["boards"]) == ("damaged", [])
    assert cause in tables["runs"][0]["status"]


def test_bad_requests_get_one_line(pegs, tmp_path, default_run):
    (tmp_path / "notes.json").write_text("{}")
    assert pegs("report", "notes.json").refused("--save")
    assert pegs("evaluate", "exact", "1-1", "--name", "mine").refused("--save")
    assert pegs("evaluate", "exact", "1-1", "--save", "a.json", "--name", "").refused("one line")
    assert pegs("evaluate", "exact", "1-1", "--save", default_run / "run.json").refused("belongs")
    with pytest.raises(PegsError, match="belongs to the run"):
        evaluate("exact", "1-1").save(default_run / "scores.json")
    pegs("evaluate", "exact", "1-1", "--save", "a.json")
    assert pegs("report", "a.json", "--out", "a.json").refused("written over")


def test_samples_of_one_run_are_joined_and_given_boards_are_kept_apart(pegs, tmp_path):
    (tmp_path / "out").mkdir()
    for starts in (50, 100):
        evaluate("pretrained", "3-3", starts=starts).save(f"out/{starts}.json", name="mine")
    larger = tmp_path / "out/100.json"
    larger.write_text(json.dumps(json.loads(larger.read_text()), sort_keys=True, indent=1))
    tables = pegs("report", "out", "--json").json
    assert [(row["experiment"], row["starts"]) for row in tables["boards"]] == [("mine", 100)]

    evaluate("pretrained", "3-3", starts=["WWW_BBB"]).save("out/1.json", name="mine", seed=1)
    (summary,) = pegs("report", "out", "--json").json["summary"]
    assert summary["scrambled_on"] == "3-3 or 1 given board of 3-3"
    assert summary["scrambled_optimal"] is None


def test_a_searchs_row_has_the_searchs_outcome(value_run, pegs):
    tables = pegs("report", value_run, "--astar", 1, "--max-nodes", 2, "--json").json
    (row,) = tables["boards"]
    assert (row["greedy_moves"], row["failure"], row["outcome"]) == (15, "node limit", "not solved")


def test_kept_files_of_format_3_report_what_their_agent_scores(pegs):
    """Both hold the episodes of `pretrained`: one saved by `evaluate`, and one by a tracker."""
    kept = [DATA / "format-3/outcomes.json", DATA / "format-3/tracked"]
    rows = json.loads(pegs("report", *kept, "--json").out)["boards"]
    assert [(row["seed"], row["puzzle"], row["moves"]) for row in rows] == [
        (2, "2-2", 8),
        (2, "3-3", 15),
        (1, "2-2", 8),
        (1, "3-3", 15),
    ]
    for row, starts in ((rows[1], 10), (rows[2], "all")):
        (result,) = evaluate("pretrained", row["puzzle"], starts=starts)
        assert row["mean_moves"] == result.scrambled.mean_moves
