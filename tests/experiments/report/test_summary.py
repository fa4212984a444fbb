"""A method's numbers: they are its own, and only finished runs count."""

from bs4 import BeautifulSoup

from pegs_experiments import Tracker, evaluate, load_agent, train
from pegs_experiments.runs.folder import Run

TABLE = {"algo": "q-table", "puzzles": "2-2", "eval_every": 2048}


def summary(pegs, *arguments):
    return pegs("report", *arguments, "--json").json["summary"]


def marks(page, column):
    soup = BeautifulSoup(page.read_text(), "html.parser")
    cells = soup.select(f'.summary [data-label="{column}"]')
    return [[mark["title"] for mark in cell.select(".mark")] for cell in cells]


def test_a_runs_numbers_do_not_depend_on_its_neighbours(pegs):
    train(out="small", **TABLE)
    train(out="ring", ring=True, **TABLE)
    (alone,) = summary(pegs, "pretrained")
    for neighbour in ("small", "ring"):
        assert summary(pegs, "pretrained", neighbour)[0] | {"rank": 1} == alone
    assert (alone["scrambled_on"], alone["scrambled_optimal"]) == ("5-5", 0.22)


def test_a_crashed_or_unfinished_seed_is_shown_and_never_averaged_in(pegs, tmp_path):
    train(out="runs/0", **TABLE)
    (sound,) = summary(pegs, "runs")

    crashed, unfinished = (
        Run(train(out=f"runs/{seed}", seed=seed, callback=lambda row: False, **TABLE).run)
        for seed in (1, 2)
    )
    crashed.reconfigure(crashed.config, "it broke")
    progress = unfinished.progress()
    progress.stopped = "interrupted"
    unfinished.save_last({}, progress, {})

    tables = pegs("report", "runs", "--json", "--out", "r.html").json
    (row,) = tables["summary"]
    for column in ("trained_optimal", "scrambled_optimal", "scrambled_solved", "steps_each"):
        assert row[column] == sound[column]
    assert (row["seeds"], row["finished_seeds"], row["reached_optimum"]) == (3, 1, 1)
    assert marks(tmp_path / "r.html", "Training puzzles") == [
        ["seed 0: optimal", "seed 1: failed", "seed 2: interrupted"]
    ]
    assert "q-table, seed 1: failed" in tables["warnings"][0]
    assert "it broke" in tables["warnings"][0]


def test_a_seed_that_fails_only_on_held_out_puzzles_is_named(pegs, tmp_path):
    table = load_agent(train(out="table", **TABLE | {"observation": "window"}).run)
    for seed, agent in enumerate([load_agent("pretrained"), table]):
        results = evaluate(agent, ["2-2", "8-8"])
        results.save(f"outcomes/{seed}.json", name="mine", seed=seed)
    pegs("report", "outcomes", "--out", "r.html")
    assert marks(tmp_path / "r.html", "Training puzzles") == [
        ["seed 0: optimal", "seed 1: optimal"]
    ]
    assert marks(tmp_path / "r.html", "Held-out puzzles") == [
        ["seed 0: optimal", "seed 1: did not solve"]
    ]


def test_a_run_with_slips_that_is_optimal_has_reached_the_optimum(pegs):
    train(out="run", slip=0.25, steps=40_960, **TABLE)
    tables = pegs("report", "run", "--json").json
    (row,) = tables["summary"]
    assert (row["states"], row["reached_optimum"]) == ("1 optimal", 1)
    assert "played here without" in tables["warnings"][0]


def test_a_training_puzzle_that_is_not_played_still_counts_in_the_state(pegs):
    train(algo="q-table", puzzles=["1-1", "6-5"], steps=8192, out="run")
    tables = pegs("report", "run", "--on", "1-1", "--json").json
    assert [row["outcome"] for row in tables["boards"]] == ["optimal"]
    assert tables["runs"][0]["state"] == "did not solve"
    assert "a training puzzle that is not shown" in tables["warnings"][0]


def test_the_best_method_comes_first_and_a_baseline_last(pegs):
    policies = {
        "a stuck": lambda observation, mask: mask.argmax(),
        "b good": load_agent("pretrained"),
    }
    for name, policy in policies.items():
        with Tracker(name, "2-2", name=name, observation="window", held_out=[]) as tracker:
            tracker.log(0, policy)
    lines = pegs("report", "exact", *policies, "--on", "2-2").out.splitlines()
    assert [line.split()[0] for line in lines[2:]] == ["b", "a", "exact"]
