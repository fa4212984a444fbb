"""The first way in: somebody's function, agent or model, scored as it is."""

import gymnasium
import numpy as np
import pytest
from gymnasium.wrappers import TransformObservation
from sb3_contrib import MaskablePPO, RecurrentPPO
from stable_baselines3 import A2C, DQN
from stable_baselines3.common.env_util import make_vec_env
from stable_baselines3.common.vec_env import VecNormalize

from jumping_pegs import (
    Encoder,
    JumpingPegsEnv,
    PegsError,
    Puzzle,
    solve,
)
from jumping_pegs.puzzle.rules import Game
from pegs_agents import Agent, as_agent
from pegs_agents.sb3_env import PegsVecEnv
from pegs_experiments import evaluate, load_agent, train
from pegs_experiments.evaluation.scoring import play_once
from pegs_experiments.runs.metrics import read_metrics
from support import DATA, ENV_ID

MINE = """
import numpy as np
from pegs_agents import Agent
from pegs_experiments import load_agent

shipped, number = load_agent("pretrained"), 3

def policy(observation, mask):
    return shipped.predict(observation, action_masks=mask)[0]

def broken(observation, mask):
    open("absent-model.zip")

class Mine(Agent):
    def scores(self, puzzle, boards, legal):
        return shipped.scores(puzzle, boards, legal)
"""

SHIPPED = load_agent("pretrained")


def plan_for(observation):
    puzzle, codes = Encoder("3-3").decode(observation)
    game, actions = Game(puzzle, codes.tobytes()), []
    for move in solve(puzzle.starting_from(game.board)).solution:
        actions.append({move: action for action, move in game.legal_moves().items()}[move])
        game.play(move)
    return actions


def test_a_function_that_follows_its_plan_is_optimal():
    plan = []

    def follower(observation, mask):
        plan[:] = plan or plan_for(observation)
        return plan.pop(0)

    assert evaluate(follower, "3-3", starts="all")[0].scrambled.optimal_rate == 1


def test_reset_comes_before_each_episode_of_a_function_or_an_agent():
    class Follower:
        def reset(self):
            self.plan = None

        def __call__(self, observation, mask):
            self.plan = plan_for(observation) if self.plan is None else self.plan
            return self.plan.pop(0)

    class FollowingAgent(Follower, Agent):
        def scores(self, puzzle, boards, legal):
            (observation,) = Encoder(puzzle).encode(puzzle, boards)
            return np.eye(4)[[self(observation, None)]]

    for policy in (Follower(), FollowingAgent()):
        assert evaluate(policy, "3-3", starts=40)[0].optimal


def test_a_policy_with_memory_may_repeat_itself_before_it_solves():
    puzzle = Puzzle("9-9")
    game, actions = Game(puzzle), [1, 2] * 40
    for move in solve(puzzle).solution:
        actions.append({move: action for action, move in game.legal_moves().items()}[move])
        game.play(move)
    assert evaluate(lambda *_: actions.pop(0), puzzle)[0].excess == 80


def test_illegal_actions_are_never_optimal():
    actions = [0, 1, 3, 1] * 2
    (result,) = evaluate(lambda *_: actions.pop(0), "1-1", starts=["W_B"])
    assert (result.excess, result.optimal, result.illegal_actions) == (1, False, 1)
    assert (result.scrambled.mean_excess, result.scrambled.optimal_actions) == (1, 0)


def test_a_batched_function_is_called_once_a_move():
    agent, calls = load_agent("pretrained"), []

    def policy(observations, masks):
        calls.append(len(masks))
        return agent.predict(observations, action_masks=masks)[0]

    (ours,) = evaluate(policy, "4-4", starts="all", observation="window", batched=True)
    assert ours.scrambled == evaluate(agent, "4-4", starts="all")[0].scrambled
    assert max(calls) == 629
    assert len(calls) <= 24 + Puzzle("4-4").step_limit


@pytest.mark.parametrize(
    "make",
    [
        lambda: gymnasium.make(ENV_ID, up_to=3),
        lambda: gymnasium.make_vec(ENV_ID, 2, up_to=3),
        lambda: gymnasium.make_vec(ENV_ID, 2, "sync", up_to=3),
        lambda: make_vec_env(ENV_ID, 1, env_kwargs={"up_to": 3}),
        lambda: PegsVecEnv(2, up_to=3),
    ],
)
def test_a_policy_sees_what_its_env_showed(make):
    seen = []
    results = evaluate(lambda o, mask: seen.append(o) or mask.argmax(), ["2-2", "4-1"], env=make())
    padded, _ = JumpingPegsEnv(up_to=3).reset(options={"board": "WW_BB"})
    np.testing.assert_array_equal(seen[0], padded, strict=True)
    assert [result.trained_on for result in results] == [True, False]
    with pytest.raises(PegsError, match="up to 7 cells"):
        evaluate(lambda *_: 0, "4-4", env=make())


def test_observation_wrappers_are_applied():
    env, seen = gymnasium.make(ENV_ID, puzzle="1-1"), []
    scaled = VecNormalize(PegsVecEnv(2, puzzle="1-1"))
    for wrapped in (TransformObservation(env, lambda o: 2 * o - 1, None), scaled):
        first, seen[:] = wrapped.reset()[0], []
        evaluate(lambda o, mask: seen.append(o) or mask.argmax(), env=wrapped)
        np.testing.assert_allclose(seen[0], first)


def test_trained_on_is_what_the_user_declares_or_else_unknown():
    def policy(observation, mask):
        return mask.argmax()

    def flags(**options):
        return [result.trained_on for result in evaluate(policy, ["1-1", "2-2"], **options)]

    assert flags() == [None, None]
    assert flags(trained_on="2-2") == [False, True]
    policy.trained_on = ["1-1"]
    assert flags() == [True, False]


@pytest.mark.slow
@pytest.mark.parametrize("kind", [A2C, DQN, MaskablePPO, RecurrentPPO])
def test_a_stock_model_scores_as_it_plays_in_the_env(kind, tmp_path):
    options = {"puzzle": ["1-1", "2-1"], "scramble": 3}
    small = {"lstm_hidden_size": 8} if kind is RecurrentPPO else {}
    rollout = {"learning_starts": 0} if kind is DQN else {"n_steps": 16}
    policy = "MlpLstmPolicy" if kind is RecurrentPPO else "MlpPolicy"
    model = kind(policy, PegsVecEnv(16, **options), policy_kwargs=small, seed=0, **rollout)
    model.learn(1024)
    boards, steps = ["W_B", "_WB", "WB_", "BW_", "_BW"], []
    env = JumpingPegsEnv(**options)
    for board in boards:
        observation, state, count, over = env.reset(options={"board": board})[0], None, 0, [0]
        while not any(over):
            masks = {"action_masks": env.action_masks()} if kind is MaskablePPO else {}
            action, state = model.predict(observation, state, deterministic=True, **masks)
            observation, _, *over, info = env.step(action)
            count += 1
        steps += [count] * info["is_success"]
    (result,) = evaluate(model, "1-1", starts=boards)
    assert steps
    assert (result.scrambled.solved_rate, result.scrambled.mean_moves) == (
        len(steps) / 5,
        np.mean(steps),
    )
    model.save(tmp_path / "model")
    with pytest.raises(PegsError, match="give its env"):
        evaluate(kind.load(tmp_path / "model"), "1-1")


@pytest.mark.parametrize("algo", ["ppo", "dqn", "q-table", "value"])
def test_predict_plays_the_env_as_the_agent_does(algo):
    agent = load_agent(DATA / "format-1" / algo)
    env = JumpingPegsEnv(agent.trained_on, agent.encoder.kind)
    observation, _ = env.reset(options={"board": "WW_B"})
    for _ in play_once(agent, Puzzle("2-1")).moves:
        action, state = agent.predict(observation, action_masks=env.action_masks())
        batch, _ = agent.predict(observation[None], action_masks=env.action_masks()[None])
        assert (action.shape, batch.tolist(), state) == ((), [action], None)
        observation, *_, info = env.step(action)
    assert info["is_success"]


def test_code_is_named_on_the_command_line(pegs, tmp_path):
    (tmp_path / "mine.py").write_text(MINE)
    for name in ("mine:Mine", "mine:shipped", "mine.py:policy --observation window"):
        (result,) = pegs("evaluate", *name.split(), "6-6", "--json").json["results"]
        assert result["moves"] == 48
        assert "Solved in 8 moves" in pegs("watch", *name.split(), "2-2").out
    assert pegs("evaluate", "mine:policies").refused("did you mean policy")
    assert pegs("evaluate", "mien:policy").refused("no module mien")
    assert pegs("evaluate", "mine:number").refused("cannot play a int")
    assert pegs("evaluate", "mine:Agent").refused("name an instance")
    assert pegs("evaluate", "mine:Mine", "--radius", 2).refused("has its own")
    assert pegs("evaluate", "pretrained", "--observation", "board").refused("has its own")
    assert pegs("train", "--algo", "mine:policy").refused("not a pegs_agents.Algorithm")
    with pytest.raises(FileNotFoundError):
        pegs("evaluate", "mine:broken")
    (tmp_path / "faulty.py").write_text("import not_installed_anywhere")
    with pytest.raises(ModuleNotFoundError):
        pegs("evaluate", "faulty:policy")


@pytest.mark.parametrize("run", ["pretrained", "random"])
def test_a_radius_of_zero_counts_as_given(run):
    with pytest.raises(PegsError, match="leave out radius=0"):
        load_agent(run, radius=0)
    assert isinstance(load_agent(run, radius=None, batched=False), Agent)


@pytest.mark.parametrize("run", ["pretrained", "random", "exact"])
def test_weights_are_best_or_last(run):
    with pytest.raises(PegsError, match="weights must be best or last, not 'bogus'"):
        load_agent(run, weights="bogus")
    assert isinstance(load_agent(run, weights="last"), Agent)


def test_unknown_is_never_optimal(tmp_path, monkeypatch):
    from pegs_agents.algorithms.ppo.learner import PPOLearner

    monkeypatch.setattr(PPOLearner, "agent", lambda _: load_agent("pretrained"))
    keys = {"puzzles": ["2-1", "14-14"], "eval_starts": 8, "patience": 1, "eval_every": 1}
    trained = train(out=tmp_path, steps=4096, early_stop=True, **keys)
    last = read_metrics(tmp_path / "metrics.csv")[-1]
    assert (trained.stopped, last["eval/optimal_rate"]) == ("steps", 1)
    assert "starts/optimal_rate" not in last


@pytest.mark.parametrize("algo", ["ppo", "value"])
def test_goals_that_cannot_be_seen_cannot_be_mixed(algo, tmp_path):
    puzzles = ["2-2", {"start": "2-2", "goal": "WB_WB"}]
    with pytest.raises(PegsError, match="does not show the goal"):
        train(out=tmp_path, algo=algo, puzzles=puzzles)


def test_an_encoder_of_another_kind_is_refused():
    class Network(Agent):
        encoder = np.tanh

        def scores(self, puzzle, boards, legal):
            return legal

    with pytest.raises(PegsError, match="encoder must be an Encoder"):
        evaluate(Network(), "2-2")


def test_a_model_may_sample_and_the_result_says_so(pegs):
    model = MaskablePPO("MlpPolicy", PegsVecEnv(1, puzzle="1-1"), seed=0)
    (greedy,) = evaluate(model, "1-1", starts="all")
    results = [evaluate(model, "1-1", starts="all", deterministic=False, seed=s) for s in (0, 0, 1)]
    steps = [each[0].scrambled_outcomes.steps.tolist() for each in results]
    assert steps[0] == steps[1] != steps[2]
    assert (results[0][0].to_dict()["sampled"], "sampled" in greedy.to_dict()) == (True, False)

    results[0].save("sampled.json")
    assert "samples its actions" in pegs("report", "sampled.json").out
    with pytest.raises(PegsError, match="for a Stable-Baselines3 model"):
        evaluate("pretrained", "1-1", deterministic=False)


def test_a_wrapped_model_is_scored_on_todays_weights_and_env():
    model = MaskablePPO("MlpPolicy", PegsVecEnv(16, puzzle="2-2", observation="window"), seed=0)
    agent = as_agent(model)
    assert not evaluate(agent, "2-2")[0].solved
    model.predict = SHIPPED.predict
    model.set_env(PegsVecEnv(16, puzzle="3-3", observation="window"))
    results = evaluate(agent, ["2-2", "3-3"])
    assert [(result.moves, result.trained_on) for result in results] == [(8, True), (15, True)]


def test_an_option_takes_effect_or_is_refused(pegs):
    for agent in ("pretrained", SHIPPED, "exact"):
        for options in ({"observation": "nonsense"}, {"observation": "board"}, {"radius": 2}):
            with pytest.raises(PegsError, match="has its own"):
                evaluate(agent, "1-1", **options)
    assert evaluate("pretrained", "1-1", observation="window", radius=3)[0].optimal
    windowed = as_agent(lambda _, mask: mask.argmax(), observation="window")
    assert evaluate(windowed, "2-2", observation="window")[0].failure == "loop"
    with pytest.raises(PegsError, match="give the observation too"):
        evaluate(lambda *_: 0, "1-1", radius=2)
    refused = pegs("train", "3-2", "--init", "pretrained", "--observation", "board", "--steps", 0)
    assert refused.refused("they read the window observation")


def test_the_seed_reaches_a_random_policy():
    def policy(observation, mask):
        return np.random.choice(np.flatnonzero(mask))

    episodes = []
    for seed in (0, 0, 2):
        np.random.random()
        episodes.append(evaluate(policy, "3-3", seed=seed)[0].outcomes.opening_moves)
    assert episodes[0] == episodes[1] != episodes[2]
