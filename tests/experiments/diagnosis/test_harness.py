import json
import re
import shutil

import gymnasium
import numpy as np
import pytest
import torch
from gymnasium.wrappers import TimeAwareObservation, TransformReward
from sb3_contrib import MaskablePPO
from stable_baselines3 import A2C, DQN
from stable_baselines3.common.vec_env import DummyVecEnv

from jumping_pegs import MDP, Distances, PegsError
from pegs_agents import Agent, Estimator, Values
from pegs_agents.sb3_env import PegsVecEnv
from pegs_experiments import Tracker, diagnose, load_agent, resume, state_map, train
from pegs_experiments.diagnosis.state_map import Snapshots
from pegs_experiments.runs.folder import Run
from support import DATA, ENV_ID, untimed

TABLE = {"algo": "q-table", "puzzles": "2-2", "eval_every": 2048}


class Oracle(Agent):
    """Its Q-values are Q*, plus an offset."""

    score_name = "Q-value"

    def __init__(self, mdp, gamma=1.0, offset=0.0):
        self.mdp, self.gamma = mdp, gamma
        self.q = mdp.solve(gamma).q + offset

    def scores(self, puzzle, boards, legal):
        return self.q[self.mdp.index(boards)]


def first_legal(observation, mask):
    return mask.argmax()


def test_known_returns(pegs):
    assert pegs("diagnose", "random", "2-2", "--json").json["expected_return"] == pytest.approx(
        -122.5
    )
    found = pegs("diagnose", "pretrained", "3-3", "--slip", 0.25, "--json").json
    assert found["optimal_return"] == pytest.approx(-21.55742)
    assert found["expected_return"] < found["optimal_return"]
    assert sum(row["states"] for row in found["by_distance"]) == 139
    assert "no critic" in found["notes"][0]
    assert "-15.00" in pegs("diagnose", "exact", "3-3").out


@pytest.mark.parametrize(("slip", "gamma"), [(0, 1), (0.25, 0.9)])
def test_q_values_are_compared_with_q_star_at_their_own_discount(slip, gamma):
    found = diagnose(Oracle(MDP("3-2", slip), gamma, offset=-0.5), "3-2", slip=slip)
    assert (found.compared_with, found.gamma) == ("Q*", gamma)
    assert (found.value_bias, found.value_error) == pytest.approx((-0.5, 0.5))
    assert [row.value_bias for row in found.by_distance.values()] == pytest.approx([-0.5] * 11)


def test_an_estimator_is_compared_with_the_distances():
    class Double(Estimator):
        def cost_to_go(self, puzzle, boards):
            return 2 * Distances(puzzle).of_batch(boards)

    found = diagnose(Double(), "2-2")
    assert (found.compared_with, found.expected_return) == ("V*", -8)
    assert found.by_distance[5].value_bias == -5


def test_a_critic_is_compared_with_its_own_policy():
    mdp = MDP("2-2")
    uniform = mdp.legal / mdp.legal.sum(axis=1, keepdims=True)

    class Wanderer(Agent):
        deterministic = False
        score_name = "probability"

        def scores(self, puzzle, boards, legal):
            return np.full(legal.shape, 0.25)

        def estimated_values(self, puzzle, boards, legal):
            states = mdp.index(boards)
            return Values(mdp.value_of(uniform, 0.9)[states], 0.9, uniform[states])

    found = diagnose(Wanderer(), "2-2")
    assert found.sampled_return == pytest.approx(-122.5)
    assert found.expected_return == -np.inf  # The `act` that it inherits does not sample.
    assert (found.compared_with, found.value_error) == ("its policy's own V", pytest.approx(0))


def test_the_sampled_return_is_of_the_policy_that_training_samples(tmp_path):
    run = train(algo="ppo", puzzles="2-2", masks=False, steps=2048, out=tmp_path).run
    agent = load_agent(run, weights="last")
    mdp = MDP("2-2")
    unmasked = agent.estimated_values(mdp.puzzle, mdp.boards, mdp.legal).policy
    assert diagnose(agent, "2-2").sampled_return == pytest.approx(mdp.value_of(unmasked)[mdp.start])


def test_envs_with_different_slips_need_a_choice():
    makers = [
        lambda slip=slip: gymnasium.make(ENV_ID, puzzle="1-1", slip=slip) for slip in (0, 0.5)
    ]
    model = A2C("MlpPolicy", DummyVecEnv(makers))
    with pytest.raises(PegsError, match="differ in slip"):
        diagnose(model, "1-1")
    assert diagnose(model, "1-1", slip=0.5).slip == 0.5


def test_a_policy_that_never_finishes():
    found = diagnose(first_legal, "2-2")
    assert (found.expected_return, found.solve_chance) == (-np.inf, 0)
    assert json.loads(json.dumps(found.to_dict(), allow_nan=False))["expected_return"] is None


def test_agents_without_an_exact_value_are_refused():
    rng = np.random.default_rng(0)

    def rarely_random(observation, mask):
        return rng.choice(np.flatnonzero(mask)) if rng.random() < 0.02 else mask.argmax()

    class Remembering(Oracle):
        def reset(self):
            pass

    timed = TimeAwareObservation(gymnasium.make(ENV_ID, 20, puzzle="2-2"))
    with pytest.raises(PegsError, match="two actions on one board"):
        diagnose(rarely_random, "2-2")
    with pytest.raises(PegsError, match="remembers"):
        diagnose(Remembering(MDP("2-2")), "2-2")
    with pytest.raises(PegsError, match="wrapper"):
        diagnose(first_legal, "2-2", env=timed)


def test_bad_input_gets_one_line(pegs):
    assert pegs("diagnose", "pretrained", "30-30").refused("MDP")
    assert pegs("diagnose", "pretrained", "3-3", "--slip", 2).refused("slip")
    assert pegs("diagnose", "pretrained", "square-3").refused("cannot play")
    assert pegs("train", "--algo", "value", "--slip", 0.1).refused("slip")


def test_sb3_values_are_in_the_envs_units():
    """Every network is made to put out -0.5, which in these envs stands for -5."""
    mdp = MDP("2-2", 0.1)
    solvable = mdp.distance > 0
    env = PegsVecEnv(1, puzzle="2-2", reward_scale=0.1, slip=0.1)
    policies = {
        A2C: np.full(mdp.legal.shape, 0.25),
        MaskablePPO: mdp.legal / mdp.legal.sum(axis=1, keepdims=True),
    }
    for kind in (DQN, A2C, MaskablePPO):
        model = kind("MlpPolicy", env, gamma=0.9, **({"buffer_size": 1} if kind is DQN else {}))
        with torch.no_grad():
            for name, parameter in model.policy.named_parameters():
                parameter.fill_(-0.5 if "bias" in name else 0)

        if kind is DQN:
            exact = mdp.solve(0.9).q[solvable[:, None] & mdp.legal]
        else:
            exact = mdp.value_of(policies[kind], 0.9)[solvable]
        found = diagnose(model, "2-2")
        assert found.slip == 0.1
        assert found.value_bias == pytest.approx(-5 - exact.mean())


def test_values_in_unknown_units_are_not_compared():
    env = TransformReward(gymnasium.make(ENV_ID, puzzle="1-1"), lambda reward: 3 * reward)
    model = A2C("MlpPolicy", env)
    for cause in ("changes the rewards", "give its training env"):
        found = diagnose(model, "1-1")
        assert found.value_bias is None
        assert cause in found.notes[0]
        model.env = None


@pytest.mark.slow
@pytest.mark.parametrize(("algo", "steps"), [("q-table", 20_000), ("dqn", 60_000), ("ppo", 60_000)])
def test_our_learners_come_close_to_the_truth(algo, steps, tmp_path):
    options = {"observation": "board", "starts": "shuffled", "steps": steps}
    trained = train(algo=algo, puzzles="2-1", out=tmp_path, **options)
    found = diagnose(load_agent(trained.run, weights="last"), "2-1")
    assert found.value_error < 0.3
    assert trained.scores["exact/value_error"] == pytest.approx(found.value_error)
    assert trained.scores["exact/expected_return"] == found.expected_return == -5
    assert trained.scores["episodes/visited"] == 1


def test_with_slips_the_reference_is_the_best_expected_length(pegs, tmp_path):
    done = pegs("train", "2-2", "--algo", "q-table", "--slip", 0.1, "--out", "run")
    assert "The best possible is 9.00 moves" in done.out
    assert "expected to waste 0.00 moves" in done.out
    assert "Optimal from the standard start" not in done.out

    rows = untimed(tmp_path / "run")
    assert all(row["eval/optimal_moves"] == pytest.approx(9.00172) for row in rows)
    assert rows[0]["eval/excess_moves"] > 5
    assert rows[-1]["no_slip/eval/optimal_moves"] == 8
    found = pegs("diagnose", "run", "2-2", "--weights", "last", "--json").json
    assert rows[-1]["eval/learned_moves"] == pytest.approx(-found["expected_return"], abs=1e-3)

    assert "no slips" in pegs("evaluate", "run").out
    assert "played here without slips" in pegs("report", "run", "--json").out


def test_with_dead_ends_the_optimum_is_that_of_legal_play(pegs, tmp_path):
    options = ["--algo", "q-table", "--slip", 0.2, "--forward-only", "--steps", 100_000]
    done = pegs("train", "2-2", *options, "--out", "run")
    assert "A dead end counts" in done.out
    last = untimed(tmp_path / "run")[-1]
    assert last["eval/optimal_rate"] == 1
    assert last["exact/expected_return"] == pytest.approx(last["exact/optimal_return"])


def test_a_callback_sees_each_row_and_may_stop_the_run(tmp_path):
    rows = []

    def stop_at_third(row):
        rows.append(row)
        return len(rows) < 3

    trained = train(out=tmp_path / "a", callback=stop_at_third, steps=10**6, **TABLE)
    assert (trained.stopped, trained.steps, trained.scores) == ("callback", 4096, rows[-1])
    assert [row["step"] for row in rows] == [0, 2048, 4096]
    assert resume(trained.run, steps=8192, callback=rows.append).stopped == "steps"
    assert len(rows) == 5
    assert resume(trained.run).scores["step"] == 8192


def test_a_callbacks_error_comes_after_the_save(tmp_path):
    def prune(row):
        if row["step"]:
            raise LookupError

    with pytest.raises(LookupError):
        train(out=tmp_path, callback=prune, **TABLE)
    run = Run(tmp_path)
    assert (run.progress().steps, run.progress().stopped, run.error) == (2048, "callback", None)


def test_a_tracker_logs_exact_curves_if_it_can(tmp_path, caplog):
    class Partial(Oracle):
        def scores(self, puzzle, boards, legal):
            if len(boards) > 1:
                raise KeyError("never met")
            return super().scores(puzzle, boards, legal)

    with Tracker(tmp_path, "2-2", held_out=[], final_starts=0) as tracker:
        assert "exact/expected_return" not in tracker.log(0, first_legal)
        assert tracker.log(1, Oracle(MDP("2-2"), offset=1))["exact/value_bias"] == 1
        assert "exact/expected_return" not in tracker.log(2, Partial(MDP("2-2")))
    assert "never met" in caplog.text
    assert "Every board of 2-2" in state_map(tmp_path).page


def test_the_snapshots_stay_few_and_even():
    film = Snapshots()
    for steps in range(1000):
        film = Snapshots(film.state())
        film.add(steps, {})
        kept = [frame["steps"] for frame in film.snapshots]
        assert (kept[0], kept[-1]) == (0, steps)
        assert len(kept) <= 33
        assert len(set(np.diff(kept[:-1]))) <= 1


def test_the_map_marks_each_move():
    page = state_map("pretrained").page
    data = json.loads(re.search("data-map='(.*?)'", page)[1])
    (frame,) = data["frames"]
    distances = data["distances"]
    leads_to = {
        state: next(move[3] for move in moves if move[0] == frame["actions"][state])
        for state, moves in enumerate(data["moves"])
        if moves
    }
    for state, after in leads_to.items():
        end = state
        for _ in distances:
            end = leads_to.get(end, end)
        expected = "b" if distances[after] < distances[state] else "l" if end else "w"
        assert frame["marks"][state] == expected
    assert set(frame["marks"]) >= set("-bw")


def test_a_released_run_gets_a_map_and_a_diagnosis(tmp_path):
    for folder in (DATA / "format-1").glob("*/run.json"):
        run = shutil.copytree(folder.parent, tmp_path / folder.parent.name)
        puzzle = Run(run).config.largest_puzzle
        assert diagnose(run, puzzle).optimal_return < 0
        assert "Every board" in state_map(run).page
