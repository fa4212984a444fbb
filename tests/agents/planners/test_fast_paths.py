"""Each quick way to play equals the plain one."""

from unittest.mock import patch

import numpy as np
import pytest

from jumping_pegs import (
    Encoder,
    Puzzle,
    successors,
)
from pegs_agents import Agent, ObservingAgent
from pegs_agents.algorithms.value.agent import ValueAgent
from pegs_agents.algorithms.value.settings import ValueSettings
from pegs_agents.baselines import ExactAgent, RandomAgent
from pegs_agents.planners import batched_rollout
from pegs_agents.planners.greedy import Greedy
from pegs_experiments import Tracker, evaluate, load_agent

SHIPPED = load_agent("pretrained")

QUICK = {"held_out": [], "final_starts": 0}


@pytest.mark.parametrize(
    ("agent", "board"),
    [
        (RandomAgent(3), "W" * 20 + "_" + "B" * 15),
        (RandomAgent(0), "B" * 14 + "_B" + "W" * 20),
        (ExactAgent(), "W" * 20 + "_" + "B" * 15),
    ],
)
def test_a_baselines_whole_episode_is_the_one_played_step_by_step(agent, board, monkeypatch):
    puzzle = Puzzle("20-15")
    codes = puzzle.encode(board)
    with monkeypatch.context() as patch:
        patch.setattr(type(agent), "chooser", None)
        quick = Greedy(agent).trajectory(puzzle, codes, puzzle.step_limit)
    monkeypatch.setattr(type(agent), "_whole_episode", Agent._whole_episode)
    assert quick == Greedy(agent).trajectory(puzzle, codes, puzzle.step_limit)


def both_ways(agent, puzzle):
    """The estimates of the successors of some shuffles, by the quick path and by the plain one."""
    starts = np.repeat(puzzle.batch(puzzle.start), 10, axis=0)
    after, legal = successors(puzzle, np.random.default_rng(0).permuted(starts, axis=1))
    boards = np.concatenate([after[legal], starts])

    with patch.object(agent.network, "_forward_any_boards", None):
        quick = agent.cost_to_go(puzzle, boards)
    agent.is_learning = True
    with patch.object(agent.network, "_forward_whole_rows", None):
        return quick, agent.cost_to_go(puzzle, boards)


@pytest.mark.slow
@pytest.mark.parametrize("name", ["pretrained-value", "pretrained-rows"])
@pytest.mark.parametrize("size", ["2-3", "8-8", "50-50", "3-40"])
def test_whole_rows_get_the_plain_networks_estimates(name, size):
    quick, plain = both_ways(load_agent(name), Puzzle(size))
    assert quick == pytest.approx(plain, rel=1e-5)


@pytest.mark.slow
@pytest.mark.parametrize(("start", "counts"), [("WWR__BB", True), ("WW_BB", False)])
def test_so_do_those_of_other_rows_and_settings(start, counts):
    settings = ValueSettings(network="conv", counts=counts, width=8, blocks=2, modes=2)
    agent = ValueAgent(settings, [Puzzle(start)], None)
    agent.network.last.bias.data += 1  # Lifts the estimates above their floor.
    agent.network.counted.data += 0.1
    quick, plain = both_ways(agent, Puzzle(f"WWWW{start}BBB"))
    assert quick == pytest.approx(plain, rel=1e-5)
    assert len(set(plain)) > 10


class Improving(ObservingAgent):
    learnt = False

    def rate(self, observations, legal):
        return SHIPPED.rate(observations, legal) if self.learnt else np.zeros(legal.shape)


def test_a_window_agent_is_scored_on_todays_weights(tmp_path):
    agent = Improving([Puzzle("2-2")], Encoder("2-2", "window"))
    with Tracker(tmp_path, "2-2", **QUICK) as run:
        assert [result.solved for result in evaluate(agent, ["2-2", "30-30"])] == [False, False]
        assert run.log(0, agent)["eval/optimal_rate"] == 0
        agent.learnt = True
        assert [result.moves for result in evaluate(agent, ["2-2", "30-30"])] == [8, 960]
        assert run.log(1, agent)["eval/optimal_rate"] == 1


@pytest.mark.parametrize(
    "puzzle",
    [Puzzle("3-3"), Puzzle("WW__BB"), Puzzle("3-3", forward_only=True), Puzzle("20-20")],
    ids=str,
)
@pytest.mark.parametrize("may_be_illegal", [False, True])
def test_an_episode_ends_alike_alone_and_in_a_batch(puzzle, may_be_illegal, monkeypatch):
    monkeypatch.setattr(batched_rollout, "_MAX_HISTORY", 4000)  # Several chunks.
    weights = np.random.default_rng(0).integers(100, size=(puzzle.cells * 3, puzzle.actions))

    def policy(observation, mask):
        scores = observation @ weights % 7 + 1
        return (scores if may_be_illegal else scores * mask).argmax(axis=-1)

    starts = "all" if puzzle.cells < 10 else 6
    alone, batched = (
        evaluate(policy, puzzle, starts=starts, batched=each)[0].scrambled_outcomes
        for each in (False, True)
    )
    assert len(set(alone.endings)) > 1 or puzzle.cells > 10
    assert batched.endings.tolist() == alone.endings.tolist()
    assert batched.steps.tolist() == alone.steps.tolist()
    assert batched.illegal_actions.tolist() == alone.illegal_actions.tolist()
