"""`pegs train PUZZLE` picks a method that learns the puzzle, and says what came of it."""

import shlex

import pytest

from jumping_pegs import PegsError
from pegs_agents.algorithms import BUILT_IN
from pegs_experiments import evaluate, train
from pegs_experiments.runs.folder import Run
from pegs_experiments.sweep.plan import read_plan
from pegs_experiments.training.picking import pick_method
from support import weights_of


@pytest.mark.parametrize(
    ("keys", "picked"),
    [
        ({}, {"algo": "ppo"}),
        ({"up_to": 8}, {"algo": "ppo"}),
        ({"puzzles": "3-1"}, {"algo": "ppo", "up_to": 3}),
        ({"puzzles": ["2-2", "RRRRR_GG"]}, {"algo": "ppo", "up_to": 5}),
        ({"puzzles": "3-3", "forward_only": True}, {"algo": "ppo", "up_to": 3}),
        ({"puzzles": "2-20"}, {"algo": "ppo", "up_to": 5, "max_steps": 200}),
        ({"puzzles": "2-20", "max_steps": 99}, {"algo": "ppo", "up_to": 5}),
        ({"puzzles": "2-2", "starts": ["W_WBB"]}, {"algo": "ppo"}),
    ],
)
def test_classic_rows_get_ppo_and_the_smaller_rows(keys, picked):
    assert pick_method(keys) == picked


@pytest.mark.parametrize(
    "keys",
    [
        {"puzzles": "square-3"},
        {"puzzles": "3-3", "ring": True},
        {"puzzles": "WB_WB"},
        {"puzzles": "2-2", "goal": "BB_WW"},
        {"family": "W{n}__B{n}", "up_to": 2},
    ],
)
def test_all_else_gets_value(keys):
    assert pick_method(keys)["algo"] == "value"


@pytest.mark.parametrize(
    ("keys", "picked"),
    [
        ({}, {"algo": "value"}),
        ({"puzzles": "10-10", "forward_only": True, "width": 32}, {"algo": "value"}),
        ({"puzzles": "square-5"}, {"algo": "value"}),
        ({"puzzles": "3-3", "slip": 0.1}, {"algo": "ppo", "up_to": 3}),
        ({"puzzles": "3-3", "observation": "board"}, {"algo": "ppo", "up_to": 3}),
        ({"puzzles": "12-12"}, {"algo": "ppo", "up_to": 5, "max_steps": 200}),
    ],
)
def test_shuffled_starts_get_value_if_it_takes_the_other_settings(keys, picked):
    assert pick_method(keys | {"starts": "shuffled"}) == picked


@pytest.mark.slow
@pytest.mark.parametrize(("puzzle", "fewest"), [("7-3", 31), ("square-3", 11)])
def test_the_puzzle_is_learned_and_the_printed_flags_repeat_the_run(puzzle, fewest, pegs, tmp_path):
    lines = pegs("train", puzzle, "--out", "picked").out.splitlines()
    assert lines[0].startswith("Optimal on every training puzzle")
    (row,) = [line.split() for line in lines if line.startswith(f"{puzzle} ")]
    assert row[1:3] == [str(fewest), str(fewest)]
    assert evaluate("picked")[-1].moves == fewest

    flags = shlex.split(lines[1].partition(": ")[2])
    again = pegs("train", puzzle, *flags, "--out", "told", "--json").json
    assert (again["picked"], again["unsolved"]) == ({}, [])
    assert weights_of(tmp_path / "told") == weights_of(tmp_path / "picked")


def test_a_network_for_any_size_stops_when_optimal_too():
    assert pick_method({"puzzles": "square-3", "network": "conv"})["early_stop"]


def test_an_algo_and_a_sweep_do_just_what_they_are_told(tmp_path):
    told = train(algo="ppo", puzzles="3-3", steps=0, out=tmp_path / "told")
    picked = train(puzzles="3-3", steps=0, out=tmp_path / "picked")
    assert (told.picked, picked.picked) == ({}, {"algo": "ppo", "up_to": 3})
    assert [len(Run(each.run).config.puzzles) for each in (told, picked)] == [1, 9]

    (tmp_path / "sweep.toml").write_text('[grid]\npuzzles = ["3-3", "square-3"]')
    plan = read_plan(tmp_path / "sweep.toml").values()
    assert [(config.algo, len(config.puzzles)) for config in plan] == [("ppo", 1), ("ppo", 1)]


def test_a_setting_that_the_picked_learner_lacks_names_the_algo_to_add(pegs):
    assert pegs("train", "square-3", "--ent-coef", 0.1).refused("give --algo ppo")
    assert pegs("train", "square-3", "--observation", "window").refused("give --algo ppo")
    assert pegs("train", "3-3", "--blocks", 1).refused("give --algo value")
    assert pegs("train", "3-3", "--network", "conv").refused("give --algo value")


@pytest.mark.parametrize("keys", [{"max_jump": 0}, {"goal": "BW_WB", "forward_only": True}])
def test_an_unsolvable_puzzle_is_refused_before_training(keys, tmp_path):
    with pytest.raises(PegsError, match="unsolvable"):
        train(puzzles="BB_WW" if "max_jump" in keys else "WB_BW", out=tmp_path / "run", **keys)
    assert not (tmp_path / "run").exists()


def test_a_run_that_does_not_solve_its_puzzle_says_so_first(pegs):
    first, *_ = pegs("train", "square-3", "--steps", 0, "--out", "run").out.splitlines()
    assert first.startswith("Did not solve square-3. Try a new run with a larger budget")
    assert first.endswith("--steps 5000000 --early-stop")
    assert pegs("train", "square-3", "--steps", 0, "--json").json["unsolved"] == ["square-3"]


@pytest.mark.slow
def test_after_its_whole_budget_the_advice_is_the_picked_method(pegs, monkeypatch):
    monkeypatch.setitem(vars(BUILT_IN["dqn"]), "steps", 2048)
    first, *_ = pegs("train", "6-6", "--algo", "dqn", "--steps", 2048).out.splitlines()
    assert first.startswith("Did not solve 6-6. Try the learner that is picked for it")
