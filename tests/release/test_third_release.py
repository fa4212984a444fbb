"""Programs and files made with the third release, 57ba6ac, keep working.

That release made `runs/`, `sweep/`, `outcomes/` and `entries/` in `data/format-3`.
`data/release-3.json` is what this file printed when it was run as a script on it, with `tests` on
the path. Neither is ever regenerated.
"""

import hashlib
import io
import json
import shutil
import sys
import tempfile
from contextlib import redirect_stdout
from importlib import import_module
from pathlib import Path

import pytest

from jumping_pegs import load_puzzle
from pegs_experiments import cli, evaluate, load_agent, resume
from support import DATA, weights_of
from surface import flags, json_fields, parameters

STORED = DATA / "format-3"
PLAYABLE = ("ppo", "dqn", "q-table", "value", "conv")
WITHOUT_CODE = ("runs/tracked", "runs/plug-in", "outcomes")
COMMANDS = (
    "evaluate {data}/format-3/runs/conv 2-2 --starts 5 --astar 1",
    "evaluate pretrained 20-20 --starts 2",
    "diagnose {data}/format-3/runs/dqn 2-1",
    "benchmark pretrained --track standard --quick",
    "leaderboard {data}/format-3/entries",
    "train 1-1 --algo q-table --out {scratch}/run",
    "report {data}/format-3/runs {data}/format-3/outcomes --on 2-1 2-2",
)


def printed(*arguments):
    with redirect_stdout(io.StringIO()) as out:
        assert cli.run([*map(str, arguments), "--json"]) == 0
    return json.loads(out.getvalue())


def public_names():
    """The parameters of each name that a package lists."""
    packages = map(import_module, ("jumping_pegs", "pegs_agents", "pegs_experiments"))
    return {
        f"{package.__name__}:{name}": " ".join(parameters(getattr(package, name)))
        for package in packages
        for name in package.__all__
    }


def scores(run):
    agents = [load_agent(STORED / "runs" / run, weights=each) for each in ("best", "last")]
    results = [evaluate(agent, agent.trained_on[-1], starts="all")[0] for agent in agents]
    return json.loads(json.dumps([result.to_dict(True) for result in results]))


def saved_scores(source):
    """What a report shows of episodes whose agent is absent. Paths depend on the checkout."""
    tables = printed("report", STORED / source)
    rows = tables["boards"] + tables["distances"]
    return [{key: value for key, value in row.items() if key != "run"} for row in rows]


def entry_scores():
    """The stored entries' rows of the leaderboard."""
    kept = ("track", "method", "play", "score", "solved_rate", "mean_excess")
    rows = printed("leaderboard", STORED / "entries")["rows"]
    ours = [row for row in rows if not row["baseline"]]
    return [{key: row[key] for key in kept} for row in ours]


def resumed_table(scratch):
    run = shutil.copytree(STORED / "runs/q-table", scratch / "q-table")
    resume(run, steps=30_000)
    return hashlib.sha256(b"".join(weights_of(run).values())).hexdigest()[:16]


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as folder:
        recorded = {
            "names": public_names(),
            "flags": flags(),
            "fields": {command: json_fields(command, folder) for command in COMMANDS},
            "scores": {run: scores(run) for run in PLAYABLE},
            "saved_scores": {source: saved_scores(source) for source in WITHOUT_CODE},
            "entries": entry_scores(),
            "resumed_table": resumed_table(Path(folder)),
        }
    json.dump(recorded, sys.stdout, indent=1)
    sys.exit()

RELEASED = json.loads((DATA / "release-3.json").read_text())


def assert_rows_kept(released_rows, rows):
    for released, row in zip(released_rows, rows, strict=True):
        assert {key: row[key] for key in released} == released


def test_each_public_name_still_takes_its_arguments():
    now = public_names()
    for name, released in RELEASED["names"].items():
        _, attribute = name.split(":")
        takes_any_keyword = attribute in ("JumpingPegsEnv", "Tracker")
        if not takes_any_keyword and attribute != "Result":  # Only `evaluate` makes a result.
            gone = {"shorter_than_best_known"} if attribute == "Entry" else set()
            assert set(released.split()) - gone <= set(now[name].split()), name


def test_each_flag_is_still_there():
    now = flags()
    for command, released in RELEASED["flags"].items():
        assert set(released.split()) <= set(now[command].split()), command


@pytest.mark.slow
@pytest.mark.parametrize("command", COMMANDS, ids=lambda command: command.split()[0])
def test_each_json_field_is_still_there(command, tmp_path):
    released = set(RELEASED["fields"][command].split())
    if command.startswith("benchmark"):  # Nothing ever filled it. The changelog says that it went.
        released = {field for field in released if "shorter_than_best_known" not in field}
    assert released <= set(json_fields(command, tmp_path).split())


@pytest.mark.parametrize("run", PLAYABLE)
def test_saved_runs_score_the_same(run):
    assert_rows_kept(RELEASED["scores"][run], scores(run))


@pytest.mark.parametrize("source", WITHOUT_CODE)
def test_saved_episodes_are_reported_whole(source):
    assert_rows_kept(RELEASED["saved_scores"][source], saved_scores(source))


def test_saved_entries_keep_their_scores():
    now = entry_scores()
    assert [row for row in RELEASED["entries"] if row not in now] == []


def test_a_saved_run_resumes_to_the_same_weights(tmp_path):
    assert resumed_table(tmp_path) == RELEASED["resumed_table"]


@pytest.mark.parametrize("run", PLAYABLE)
def test_each_saved_run_goes_on(run, tmp_path):
    copy = shutil.copytree(STORED / "runs" / run, tmp_path / run)
    assert resume(copy, steps=10_240).steps == 10_240


def test_a_saved_sweep_is_already_done(pegs, tmp_path):
    shutil.copytree(STORED / "sweep", tmp_path / "sweep")
    outcome = pegs("sweep", STORED / "sweep.toml", "--out", "sweep", "--json")
    assert (outcome.status, outcome.err) == (0, "")
    assert [run["status"] for run in outcome.json["runs"]] == ["done", "done"]


def test_a_saved_puzzle_file_opens():
    puzzle = load_puzzle(STORED / "ring.toml")
    assert (puzzle.start, puzzle.goal, puzzle.ring) == ("12_34", "34_12", True)
