"""`--help`, whose defaults for `pegs train` are those that the command would train with."""

import json
import re

import pytest


def defaults(outcome):
    """Each listed flag, with its default or None."""
    assert outcome.status == 0
    found = {}
    for entry in re.split(r"\n  (?=--)", outcome.out)[1:]:
        default = re.search(r"\[default: (.*?)\]", " ".join(entry.split()))
        found[entry.split()[0]] = default and default[1]
    return found


def test_the_commands_are_grouped(pegs):
    shown = pegs("--help").out
    assert shown.index("Train:") < shown.index("Compare:") < shown.index("Puzzle:")


def test_train_lists_only_the_common_options_until_a_learner_is_named(pegs, monkeypatch):
    monkeypatch.setenv("COLUMNS", "80")
    common = pegs("train", "--help")
    assert len(common.out.splitlines()) < 90
    assert "--gamma" not in defaults(common)

    of_dqn = defaults(pegs("train", "--algo", "dqn", "-h"))
    assert (of_dqn["--gamma"], of_dqn["--steps"]) == ("0.98", "2000000")
    assert "--gae-lambda" not in of_dqn


@pytest.mark.parametrize(
    "command",
    [
        "--algo value --network conv --up-to 2",
        "3-3 --algo value",
        "2-2 --algo q-table --reward sparse --slip 0.1",
        "square-3",
    ],
)
def test_the_defaults_shown_are_those_that_the_run_records(pegs, tmp_path, command):
    arguments = ["train", *command.split(), "--steps", 0]
    shown = defaults(pegs(*arguments, "--help"))
    assert not list(tmp_path.iterdir())
    pegs(*arguments, "--out", "run", "--json")

    config = json.loads((tmp_path / "run/run.json").read_text())["config"]
    with_default = {flag: value for flag, value in shown.items() if value}
    assert len(with_default) > 10
    assert with_default == {flag: str(config[flag[2:].replace("-", "_")]) for flag in with_default}


def test_a_command_with_an_error_gets_help_without_defaults(pegs):
    outcome = pegs("train", "--algo", "ppo", "--gamma", 7, "--help")
    assert not any(defaults(outcome).values())
    assert "gamma must be" in " ".join(outcome.out.split())


def test_following_the_hint_lists_the_settings_of_the_same_run(pegs, tmp_path):
    hint = " ".join(pegs("train", "square-3", "--help").out.split()).rpartition(", add: ")[2]
    shown = defaults(pegs("train", "square-3", *hint.split(), "--help"))
    pegs("train", "square-3", "--steps", 0, "--out", "run", "--json")
    config = json.loads((tmp_path / "run/run.json").read_text())["config"]
    assert (shown["--width"], shown["--epochs"]) == (str(config["width"]), str(config["epochs"]))


@pytest.mark.parametrize("flag", ["--resume", "--init"])
def test_the_defaults_follow_an_earlier_run(pegs, flag):
    pegs("train", "1-1", "--algo", "q-table", "--steps", 0, "--out", "run", "--json")
    outcome = pegs("train", flag, "run", "--help")
    assert defaults(outcome)["--observation"] == "board"
    assert " ".join(outcome.out.split()).endswith("add: --algo q-table")


def test_a_description_from_sb3_is_a_whole_sentence(pegs):
    shown = " ".join(pegs("train", "--algo", "a2c", "--help").out.split())
    assert "each environment per update. [default: 16]" in shown
    assert "``" not in shown


def test_the_defaults_of_a_resumed_run_follow_its_new_budget(pegs):
    pegs("train", "1-1", "--algo", "q-table", "--out", "run", "--json")
    longer = defaults(pegs("train", "--resume", "run", "--steps", 10**6, "--help"))
    assert longer["--early-stop"] == "False"
    assert defaults(pegs("train", "--resume", "run", "--minutes", 3, "--help"))["--steps"] is None
