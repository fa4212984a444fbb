"""`value` ends optimal from every board, and knows that without a search."""

import math
import signal

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from torch import nn

from jumping_pegs import PegsError, Puzzle
from jumping_pegs.puzzle.counting import state_count
from pegs_agents.algorithms.value import policy_iteration
from pegs_agents.algorithms.value.policy_iteration import episode_lengths
from pegs_experiments import evaluate, load_agent, resume, train
from pegs_experiments.runs.config import make_config
from pegs_experiments.runs.folder import Run
from pegs_experiments.runs.metrics import read_metrics
from pegs_experiments.training import launch
from pegs_experiments.training.curves import TrainingEvaluator
from support import KINDS, untimed, weights_of

QUICK = {"algo": "value", "value_steps": 8192, "blocks": 2, "eval_starts": 16}


@given(st.lists(st.integers(0, 39), min_size=40, max_size=40))
def test_pointer_doubling_gives_the_lengths_of_plain_episodes(moves):
    moves[0] = 0
    expected = []
    for state in range(40):
        length = 0
        while state != 0 and length <= 40:
            state = moves[state]
            length += 1
        expected.append(length if state == 0 else math.inf)
    assert episode_lengths(np.array(moves), np.array([0])).tolist() == expected


@pytest.mark.slow
@pytest.mark.parametrize("kind", KINDS)
def test_it_stops_by_itself_when_optimal_from_every_board(kind):
    config = make_config(puzzles=KINDS[kind], **QUICK)
    learner = config.algorithm.learner(config, config.training_puzzles)
    while not learner.has_converged():
        assert learner.steps < 2_000_000
        learner.advance(0)

    (result,) = evaluate(learner.agent(), KINDS[kind], starts="all")
    assert (result.scrambled.sampling, result.scrambled.optimal_rate) == ("all", 1)


def small_network(shape, outputs):
    layers = [nn.Linear(math.prod(shape), 64), nn.BatchNorm1d(64), nn.ReLU(), nn.Dropout(0.1)]
    return nn.Sequential(*layers, nn.Linear(64, outputs))


@pytest.mark.slow
def test_a_users_network_ends_optimal_on_several_puzzles(tmp_path):
    trained = train(out=tmp_path, up_to=2, starts="shuffled", network=small_network)
    assert (trained.stopped, trained.picked) == ("optimal", {"algo": "value"})
    results = evaluate(load_agent(tmp_path, network=small_network), starts="all")
    assert [result.scrambled.optimal_rate for result in results] == [1] * 4


@pytest.mark.slow
def test_a_good_sample_does_not_stop_it_and_its_curve_falls_to_zero(tmp_path):
    trained = train(out=tmp_path, puzzles="4-4", **QUICK | {"eval_starts": 1})
    rows = read_metrics(tmp_path / "metrics.csv")
    improvable = [
        row["train/improvable_boards"] for row in rows if "train/improvable_boards" in row
    ]
    assert improvable[0] > 0 == improvable[-1]
    assert any(row["starts/optimal_rate"] == row["eval/optimal_rate"] == 1 for row in rows[:-1])
    assert trained.stopped == "optimal"
    assert Run(tmp_path).progress().confirmation == {"boards": 630, "optimal": 630}


@pytest.mark.slow
def test_the_rest_of_a_step_budget_leaves_the_optimal_weights_as_they_are(tmp_path):
    early = train(out=tmp_path, puzzles="3-2", **QUICK)
    optimal_weights = weights_of(tmp_path)
    assert resume(tmp_path, steps=early.steps + 20_000).stopped == "steps"
    assert weights_of(tmp_path) == weights_of(tmp_path, "best.npz") == optimal_weights


@pytest.mark.slow
def test_a_run_that_is_interrupted_after_every_round_equals_an_unbroken_one(tmp_path, monkeypatch):
    monkeypatch.setattr(policy_iteration, "_BOARDS_PER_ROUND", 30)  # Three rounds of evaluation.
    monkeypatch.setattr(policy_iteration, "_SAMPLES_PER_BOARD", 128)  # Two of improvement.
    config = make_config(puzzles="3-3", **QUICK)
    straight = launch.start(config, tmp_path / "straight")

    count_optimal_boards = TrainingEvaluator.count_optimal_boards
    confirmations = []

    def interrupted_once(evaluator, agent):
        confirmations.append(agent)
        if len(confirmations) == 1:
            signal.raise_signal(signal.SIGINT)
        return count_optimal_boards(evaluator, agent)

    def press_ctrl_c(progress, curves):
        if not progress.unscored:
            signal.raise_signal(signal.SIGINT)

    monkeypatch.setattr(TrainingEvaluator, "count_optimal_boards", interrupted_once)
    trained = launch.start(config, tmp_path / "cut", press_ctrl_c)
    resumes = 0
    while trained.stopped == "interrupted":
        trained = launch.resume_run(tmp_path / "cut", {}, press_ctrl_c)
        resumes += 1

    assert resumes > 8
    assert len(confirmations) == 2
    assert (trained.stopped, trained.steps) == ("optimal", straight.steps)
    assert untimed(trained.run) == untimed(straight.run)
    assert weights_of(trained.run, "best.npz") == weights_of(straight.run, "best.npz")


def test_a_claim_that_bfs_does_not_confirm_does_not_stop_the_run(tmp_path, monkeypatch, pegs):
    monkeypatch.setattr(policy_iteration, "_ROUNDING_MARGIN", -math.inf)  # Nothing is improvable.
    flags = ["--algo", "value", "--value-steps", 0, "--steps", 9000, "--early-stop"]
    said = pegs("train", "3-3", *flags, "--out", "run").out
    assert "every board:" not in said
    assert "The learner claimed to have converged" in said
    assert "Reached the step budget" in said
    assert Run(tmp_path / "run").progress().confirmation["optimal"] < 140


@pytest.mark.parametrize(
    ("keys", "has_policy_iteration"),
    [
        ({"puzzles": "10-10"}, True),
        ({"puzzles": "10-10", "starts": "standard"}, False),
        ({"puzzles": "11-10", "starts": "shuffled"}, False),
        ({"puzzles": "3-3", "starts": "shuffled", "network": "conv"}, False),
    ],
)
def test_it_is_the_default_for_a_network_of_fixed_size_and_few_boards(keys, has_policy_iteration):
    assert state_count(Puzzle("10-10")) < 5_000_000 < state_count(Puzzle("11-10"))
    config = make_config(algo="value", **keys)
    assert (config.value_steps is not None) == has_policy_iteration


@pytest.mark.parametrize("keys", [{"puzzles": "11-10"}, {"puzzles": "2-2", "starts": "standard"}])
def test_it_is_refused_where_it_cannot_run(keys, tmp_path):
    with pytest.raises(PegsError, match="value_steps needs"):
        train(out=tmp_path / "run", **QUICK | keys)
