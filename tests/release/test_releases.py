"""Programs and files that were made with any release keep working."""

import json
import shutil
import subprocess
import sys

import gymnasium
import pytest

from jumping_pegs import load_puzzle
from pegs_experiments import resume
from pegs_experiments.runs.folder import Run
from release import observing
from release.releases import RELEASES
from support import ROOT

GONE = {"shorter_than_best_known", "trace", "epochs"}
"""Of a benchmark entry: a field that nothing filled, and settings that now have SB3's names."""


def recorded(section, by_key=False):
    """Run a test for each release that recorded this section, or for each key of the section."""
    cases = []
    for release in RELEASES:
        value = json.loads(release.record.read_text()).get(section)
        if value is not None and by_key:
            for key, item in value.items():
                cases.append(pytest.param(release, key, item, id=f"{release.commit}-{key}"))
        elif value is not None:
            cases.append(pytest.param(release, value, id=release.commit))
    return pytest.mark.parametrize("release, key, then" if by_key else "release, then", cases)


def having(name):
    """Run a test for each release that stored this file."""
    releases = [release for release in RELEASES if (release.stored / name).exists()]
    return pytest.mark.parametrize("release", releases, ids=lambda release: release.commit)


def assert_rows_kept(released_rows, rows):
    for released, row in zip(released_rows, rows, strict=True):
        assert {key: row[key] for key in released} == released


@recorded("names")
def test_each_public_name_still_takes_its_arguments(release, then):
    now = observing.names()
    for name, arguments in then.items():
        _, attribute = name.split(":")
        takes_any_keyword = attribute in ("JumpingPegsEnv", "Tracker")
        if not takes_any_keyword and attribute != "Result":  # Only `evaluate` makes a result.
            gone = GONE if attribute == "Entry" else set()
            assert set(arguments.split()) - gone <= set(now[name].split()), name


@recorded("flags")
def test_each_flag_is_still_there(release, then):
    now = observing.flags()
    for command, flags in then.items():
        assert set(flags.split()) <= set(now[command].split()), command


@pytest.mark.slow
@recorded("fields", by_key=True)
def test_each_json_field_is_still_there(release, key, then):
    released = set(then.split())
    if key.startswith("benchmark"):
        released = {field for field in released if not GONE & set(field.split("."))}
    assert released <= set(observing.fields(key).split())


@recorded("episodes")
def test_seeded_episodes_are_unchanged(release, then):
    assert observing.episodes() == then


@recorded("samples")
def test_seeded_samples_are_unchanged(release, then):
    assert observing.samples() == then


@recorded("evaluations", by_key=True)
def test_seeded_evaluations_are_unchanged(release, key, then):
    assert_rows_kept(then, observing.evaluations(key))


@recorded("scores", by_key=True)
def test_saved_runs_score_the_same(release, key, then):
    assert_rows_kept(then, observing.scores(release.run(key)))


@recorded("saved_scores", by_key=True)
def test_saved_episodes_are_reported_whole(release, key, then):
    """A report no longer has rows for other runs' puzzles, nor labels that say the puzzle."""
    played = [row for row in then if row.get("outcome") != "not scored"]
    relabelled = [row | {"experiment": row["experiment"].partition(" on ")[0]} for row in played]
    assert_rows_kept(relabelled, observing.saved_scores(release.stored / key))


@recorded("entries")
def test_saved_entries_keep_their_scores(release, then):
    now = observing.entries(release)
    assert [row for row in then if row not in now] == []


@recorded("resumed_table")
def test_a_saved_run_resumes_to_the_same_weights(release, then):
    assert observing.resumed_table(release) == then


@recorded("scores", by_key=True)
def test_each_saved_run_resumes(release, key, then, tmp_path):
    copy = shutil.copytree(release.run(key), tmp_path / key)
    steps = Run(copy).progress().steps + 2048
    assert resume(copy, steps=steps).steps >= steps


@having("sweep.toml")
def test_a_saved_sweep_is_already_done(release, pegs, tmp_path):
    shutil.copytree(release.stored / "sweep", tmp_path / "sweep")
    outcome = pegs("sweep", release.stored / "sweep.toml", "--out", "sweep", "--json")
    assert (outcome.status, outcome.err) == (0, "")
    assert [run["status"] for run in outcome.json["runs"]] == ["done", "done"]


@having("ring.toml")
def test_a_saved_puzzle_file_opens(release):
    puzzle = load_puzzle(release.stored / "ring.toml")
    assert (puzzle.start, puzzle.goal, puzzle.ring) == ("12_34", "34_12", True)


@having("certificate.json")
def test_a_saved_certificate_is_still_accepted(release):
    checker = ROOT / "experiments/examples/check_certificate.py"
    subprocess.run([sys.executable, checker, release.stored / "certificate.json"], check=True)


def test_a_saved_env_spec_still_builds():
    spec = gymnasium.envs.registration.EnvSpec(
        "JumpingPegs-v0",
        entry_point="jumping_pegs.env:JumpingPegsEnv",
        vector_entry_point="jumping_pegs.env.vector:JumpingPegsVectorEnv",
    )
    assert gymnasium.make(spec).reset()[0].shape == (21,)
    assert gymnasium.make_vec(spec, 2).reset()[0].shape == (2, 21)
