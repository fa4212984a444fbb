"""Which files an output may replace."""

import json
import os
import subprocess
import tracemalloc
from pathlib import Path

import pytest

from jumping_pegs import PegsError, dataset, solution_gif
from jumping_pegs.utils.files import MIB, read_text
from pegs_experiments import benchmark, evaluate, train
from pegs_experiments.cli import evaluate as evaluate_command
from pegs_experiments.runs import folder
from support import PEGS

ANSWER = json.dumps({"puzzle": "1-1", "answer": "0 1\n2 0\n1 2"}) + "\n"
VIEWS = {
    "evaluate exact 1-1 --csv": "csv",
    "diagnose exact 1-1 --csv": "csv",
    "table n-n --up-to 1 --csv": "csv",
    "check --batch answers.jsonl --csv": "csv",
    "check --batch answers.jsonl --plot": "png",
    "report exact --on 1-1 --csv": "csv",
    "report exact --on 1-1 --out": "html",
    "watch exact 1-1 --out": "gif",
    "leaderboard --track explore --out": "md",
}
RECORDS = {
    "evaluate exact 1-1 --save": "json",
    "benchmark random --track standard --quick --save": "json",
    "tasks 2-2 --count 2 --out": "jsonl",
    "dataset 1-1 --out": "npz",
    "solve 2-2 --certificate": "json",
}
SAVES = {
    "results.json": lambda: evaluate("exact", "1-1"),
    "entry.json": lambda: benchmark("random", "standard", quick=True),
    "data.npz": lambda: dataset("1-1"),
    "notes.txt": lambda: solution_gif("1-1", [(0, 1)]),
}


@pytest.fixture
def answers(pegs):
    Path("answers.jsonl").write_text(ANSWER)
    return Path("answers.jsonl")


@pytest.fixture
def run(pegs):
    return train(algo="q-table", puzzles="1-1", steps=0, out="run").run


@pytest.mark.parametrize("command", VIEWS | RECORDS)
def test_no_output_replaces_a_file_of_another_kind(command, pegs, answers):
    Path("paid.jsonl").write_text(ANSWER)
    assert pegs(*command.split(), "paid.jsonl").status == 2
    assert Path("paid.jsonl").read_text() == ANSWER


@pytest.mark.slow
@pytest.mark.parametrize(("command", "ending"), VIEWS.items())
def test_a_view_replaces_its_own_kind_but_not_in_a_run(command, ending, pegs, answers, run):
    for file in (Path(f"old.{ending}"), run / f"old.{ending}"):
        file.write_text("old")
    assert pegs(*command.split(), f"old.{ending}").status == 0
    assert Path(f"old.{ending}").read_bytes() != b"old"
    assert pegs(*command.split(), run / f"old.{ending}").refused("--force")


@pytest.mark.parametrize(("command", "ending"), RECORDS.items())
def test_a_record_replaces_even_its_own_twin_only_by_force(command, ending, pegs):
    file = Path(f"mine.{ending}")
    assert pegs(*command.split(), file).status == 0
    assert pegs(*command.split(), file).refused("--force")

    file.write_text("old")
    assert pegs(*command.split(), file, "--force").status == 0
    assert file.read_bytes() != b"old"


@pytest.mark.parametrize("name", SAVES)
def test_each_save_method_follows_the_rule(name, run):
    saveable = SAVES[name]()
    Path(name).write_text("old")
    with pytest.raises(PegsError, match="force=True"):
        saveable.save(name)
    saveable.save(name, force=True)
    assert Path(name).read_bytes() != b"old"

    with pytest.raises(PegsError, match="belongs to the run"):
        saveable.save(run / "best.npz", force=True)


def test_the_users_code_and_puzzle_are_kept(pegs):
    Path("mine.py").write_text("policy = lambda observation, mask: mask.argmax()")
    Path("p.toml").write_text('start = "W_B"')
    assert pegs("evaluate", "mine.py:policy", "2-2", "--csv", "mine.py").refused("an input")
    for policy in ("mine.py:policy", "mine:policy"):
        assert pegs("evaluate", policy, "2-2", "--csv", "mine.py", "--force").refused("an input")
    assert pegs("report", "exact", "--on", "p.toml", "--out", "p.toml").refused("an input")


def test_an_input_is_kept_under_any_name_and_by_any_force(pegs):
    Path("boards.csv").write_text("board\nW_B\n")
    os.link("boards.csv", "hard.csv")
    Path("soft.csv").symlink_to("boards.csv")
    for name in ("boards.csv", "hard.csv", "soft.csv"):
        flags = ("--starts", "boards.csv", "--csv", name, "--force")
        assert pegs("evaluate", "exact", "1-1", *flags).refused("an input")


def test_a_link_has_the_ending_of_its_target(pegs, answers):
    Path("link.csv").symlink_to(answers)
    assert pegs("evaluate", "exact", "1-1", "--csv", "link.csv").refused("would be lost")


@pytest.mark.slow
def test_standard_input_is_an_input(tmp_path):
    file = tmp_path / "answers.csv"
    file.write_text(ANSWER)
    with file.open() as stream:
        done = subprocess.run([*PEGS, "check", "--batch", "-", "--csv", file], stdin=stream)
    assert (done.returncode, file.read_text()) == (2, ANSWER)


def test_a_refusal_comes_before_the_work(pegs, answers, monkeypatch):
    monkeypatch.setattr(evaluate_command, "load_agent", None)
    assert pegs("evaluate", "exact", "--save", answers).refused("would be lost")
    assert pegs("evaluate", "exact", "--save", answers / "inner.json").refused("not a folder")
    assert pegs("evaluate", "exact", "--force").refused("no output is named")


def test_a_file_that_appears_during_the_work_is_kept(pegs):
    Path("mine.py").write_text(
        "def policy(observation, mask):\n"
        "    with open('episodes.json', 'w') as file: file.write('theirs')\n"
        "    return mask.argmax()"
    )
    assert pegs("evaluate", "mine:policy", "1-1", "--save", "episodes.json").status == 2
    assert Path("episodes.json").read_text() == "theirs"


def test_reading_a_small_file_reserves_little_memory(answers):
    read_text(answers)
    tracemalloc.start()
    read_text(answers, 4096 * MIB)
    _, peak = tracemalloc.get_traced_memory()
    tracemalloc.stop()
    assert peak < 8 * MIB


def test_a_run_with_a_long_list_of_starts_opens(run):
    record = json.loads((run / "run.json").read_text())
    record["config"]["starts"] = ["W_B"] * 3_000_000
    (run / "run.json").write_text(json.dumps(record))
    assert (run / "run.json").stat().st_size > 16 * MIB
    assert len(folder.Run(run).config.starts) == 3_000_000
