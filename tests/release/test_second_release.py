"""Programs and files made with the second release, 27cfc4d, keep working.

`data/release-2.json` is what this file printed when it was run as a script on that release, with
`tests` on the path. It is never regenerated.
"""

import hashlib
import io
import json
import shutil
import sys
import tempfile
from contextlib import redirect_stdout
from pathlib import Path

import pytest

from jumping_pegs import Distances, Puzzle
from pegs_experiments import cli, evaluate, load_agent, resume
from pegs_experiments.evaluation.start_boards import StartBoards
from support import DATA, weights_of
from surface import flags, json_fields

RUNS = DATA / "format-2"
COMMANDS = (
    "solve 2-2 --from BW_WB --count --all-states",
    "table W{{n}}__B{{n}} --up-to 6",
    "prove pretrained",
    "check square-3 {data}/format-1/square-3-moves.json",
    "evaluate exact --family W{{n}}__B{{n}} --up-to 3",
    "evaluate pretrained 3-3 --from WBWBWB_ --starts 20 --solutions",
    "evaluate {data}/format-2/conv 2-2 --starts all --beam 2",
    "train 1-1 --algo q-table --out {scratch}/run",
    "report {data}/format-2 random --on 2-1 2-2 --beam 2",
)
SAMPLES = (
    (Puzzle("5-5"), 40, 0),
    (Puzzle("4-3", forward_only=True), 20, 3),
    (Puzzle("square-3"), "all", 1),
    (Puzzle("20-20"), 10, 2),
    (Puzzle("square-7", forward_only=True), 3, 4),
)
EVALUATIONS = {
    "window": ("pretrained", ["4-4", "20-20"], {"starts": 50, "seed": 7}),
    "given": ("pretrained", "2-2", {"starts": ["W_WBB", "BW_WB", "BB_WW"]}),
    "random": ("random", ["1-1", "2-2"], {"starts": 20, "seed": 5}),
    "exact": ("exact", "square-3", {"starts": 30}),
    "table": (RUNS / "q-table", None, {"starts": "all"}),
    "conv": (RUNS / "conv", "2-2", {"starts": "all"}),
    "beam": (RUNS / "conv", "2-2", {"starts": 10, "beam": 3}),
}


def digest(data):
    return hashlib.sha256(data).hexdigest()[:16]


def samples():
    drawn = [StartBoards.several(*arguments).boards for arguments in SAMPLES]
    drawn.append(Distances("4-4").sample(25, seed=9))
    return [digest(boards.tobytes()) for boards in drawn]


def evaluation(name):
    agent, puzzles, options = EVALUATIONS[name]
    results = [result.to_dict() for result in evaluate(agent, puzzles, **options)]
    return json.loads(json.dumps(results))


def saved_scores(run):
    """What a report shows of a run that has no code."""
    with redirect_stdout(io.StringIO()) as out:
        assert cli.run(["report", str(RUNS / run), "--json"]) == 0
    tables = json.loads(out.getvalue())
    return tables["boards"] + tables["distances"]


def resumed_table(scratch):
    run = shutil.copytree(RUNS / "q-table", scratch / "q-table")
    resume(run, steps=60_000)
    return digest(b"".join(weights_of(run).values()))


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as folder:
        recorded = {
            "flags": flags(),
            "fields": {command: json_fields(command, folder) for command in COMMANDS},
            "samples": samples(),
            "evaluations": {name: evaluation(name) for name in EVALUATIONS},
            "saved_scores": {run: saved_scores(run) for run in ("tracked", "plug-in")},
            "resumed_table": resumed_table(Path(folder)),
        }
    json.dump(recorded, sys.stdout, indent=1)
    sys.exit()

RELEASED = json.loads((DATA / "release-2.json").read_text())


def test_each_flag_is_still_there():
    now = flags()
    for command, released in RELEASED["flags"].items():
        assert set(released.split()) <= set(now[command].split()), command


@pytest.mark.parametrize("command", COMMANDS, ids=lambda command: command.split()[0])
def test_each_json_field_is_still_there(command, tmp_path):
    assert set(RELEASED["fields"][command].split()) <= set(json_fields(command, tmp_path).split())


def test_seeded_samples_are_unchanged():
    assert samples() == RELEASED["samples"]


def assert_rows_kept(released_rows, rows):
    for released, row in zip(released_rows, rows, strict=True):
        assert {key: row[key] for key in released} == released


@pytest.mark.parametrize("name", EVALUATIONS)
def test_seeded_evaluations_are_unchanged(name):
    assert_rows_kept(RELEASED["evaluations"][name], evaluation(name))


@pytest.mark.parametrize("run", RELEASED["saved_scores"])
def test_saved_scores_are_reported_whole(run):
    assert_rows_kept(RELEASED["saved_scores"][run], saved_scores(run))


def test_a_saved_run_resumes_to_the_same_weights(tmp_path):
    assert resumed_table(tmp_path) == RELEASED["resumed_table"]
    assert load_agent(tmp_path / "q-table").trained_on
