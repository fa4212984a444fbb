"""A trained agent as a stock SB3 model, as a torch module, and as a saved `.zip` file."""

import numpy as np
import pytest
import torch
from hypothesis import given
from hypothesis import strategies as st
from sb3_contrib import MaskablePPO
from stable_baselines3 import DQN, PPO
from torch import nn

from jumping_pegs import Encoder, JumpingPegsEnv, PegsError, Puzzle
from pegs_experiments import evaluate, load_agent, train
from support import DATA, puzzles

STORED = DATA / "release-4/runs"
CLASSES = {"ppo": MaskablePPO, "dqn": DQN}


def small_network(shape, outputs):
    return nn.Sequential(nn.Flatten(), nn.Linear(shape[0], 5), nn.ELU(), nn.Linear(5, outputs))


def same_episodes(first, second, puzzle, **options):
    (ours,) = evaluate(first, puzzle, starts="all")
    (theirs,) = evaluate(second, puzzle, starts="all", **options)
    assert (theirs.opening, theirs.scrambled) == (ours.opening, ours.scrambled)
    assert not theirs.scrambled_outcomes.illegal_actions.any()


@pytest.mark.parametrize("algo", CLASSES)
@pytest.mark.parametrize(
    "keys", [{}, {"observation": "window"}, {"observation": "planes"}, {"network": small_network}]
)
def test_the_stock_model_plays_the_same_episodes_and_can_be_saved(algo, keys, tmp_path):
    keys = {"observation": "board"} | keys
    run = train(algo=algo, puzzles="3-2", n_envs=8, steps=0, out=tmp_path / "run", **keys).run
    agent = load_agent(run, network=keys.get("network"))
    generator = torch.get_rng_state()
    model = agent.to_sb3()
    assert type(model) is CLASSES[algo]
    assert torch.equal(generator, torch.get_rng_state())
    same_episodes(agent, model, "3-2")

    model.save(tmp_path / "model.zip")
    loaded = CLASSES[algo].load(tmp_path / "model.zip")
    same_episodes(agent, loaded, "3-2", observation=keys["observation"])
    assert model.learn(256).num_timesteps >= 256


def test_the_stock_model_has_the_runs_hyperparameters_critic_and_history():
    agent = load_agent(STORED / "ppo")
    model = agent.to_sb3()
    assert (model.gae_lambda, model.n_epochs, model.num_timesteps) == (0.9, 2, agent._checkpoint[1])

    puzzle = Puzzle("2-1")
    boards = puzzle.batch(puzzle.start)
    observations = torch.tensor(agent.encoder.encode(puzzle, boards))
    value = agent.estimated_values(puzzle, boards, np.ones((1, 4), bool)).estimates[0]
    assert model.policy.predict_values(observations).item() == pytest.approx(0.05 * value, 1e-4)
    assert evaluate(load_agent("pretrained").to_sb3(), "9-9")[0].moves == 99


@given(puzzles(), st.sampled_from(["board", "window", "planes"]), st.randoms())
def test_the_legal_actions_can_be_read_from_an_observation(puzzle, observation, rng):
    env = JumpingPegsEnv(puzzle, observation, radius=4)
    seen, info = env.reset()
    for _ in range(8):
        assert env.task.encoder.legal_actions(seen).tolist() == info["action_mask"].tolist()
        seen, *_, info = env.step(rng.randrange(env.action_space.n))


def test_what_is_no_sb3_model_says_so():
    with pytest.raises(PegsError, match="only an agent of ppo, dqn"):
        load_agent(STORED / "q-table").to_sb3()
    with pytest.raises(PegsError, match="too small to tell the legal actions"):
        Encoder("2-2", "window", 1).legal_actions(np.zeros(6))


@pytest.mark.parametrize(
    "run", [STORED / "ppo", STORED / "dqn", STORED / "value", "pretrained-rows"]
)
def test_hooks_on_every_layer_of_the_network_fire(run):
    agent = load_agent(run)
    before = evaluate(agent, agent.trained_on[-1])
    layers = {layer for layer in agent.network.modules() if isinstance(layer, nn.Linear)}
    fired = set()
    for layer in layers:
        layer.register_forward_hook(lambda layer, *_: fired.add(layer))
    assert evaluate(agent, agent.trained_on[-1]) == before
    assert fired == layers


def test_the_network_gives_the_agents_outputs():
    agent = load_agent("pretrained")
    puzzle = Puzzle("3-3")
    observations = agent.encoder.encode(puzzle, puzzle.batch("WWB_WBB"))
    probabilities = agent.rate(observations, np.ones((1, 4), bool))
    logits = agent.network(torch.tensor(observations))
    np.testing.assert_allclose(logits.softmax(1).detach(), probabilities, atol=1e-6)


def test_a_zip_file_is_played_once_its_class_is_named(pegs, tmp_path):
    load_agent("pretrained").to_sb3().save(tmp_path / "model.zip")
    assert pegs("evaluate", "model.zip", "3-3").refused("runs the pickled code")
    assert pegs("benchmark", "model.zip", "--track", "standard").refused("runs the pickled code")
    assert pegs("evaluate", "model.zip", "--algo", "PPO").refused("MaskableActorCriticPolicy")
    assert pegs("evaluate", "model.zip", "--algo", "q-table").refused("no SB3 class")
    assert pegs("evaluate", "missing.zip", "--algo", "PPO").refused("no file")
    (tmp_path / "broken.zip").write_text("text")
    assert pegs("evaluate", "broken.zip", "--algo", "PPO").refused("PPO cannot load")

    model = ["model.zip", "--algo", "sb3_contrib:MaskablePPO", "--observation", "window"]
    result = pegs("evaluate", *model, "3-3", "--save", "saved.json", "--json").json["results"][0]
    assert result["moves"] == 15
    assert "15 moves" in pegs("watch", *model, "3-3").out
    entry = pegs("benchmark", *model, "--track", "standard", "--quick", "--json").json
    assert (entry["name"], entry["score"]) == ("model", 1)

    PPO("MlpPolicy", JumpingPegsEnv("1-1")).save(tmp_path / "stock.zip")
    assert pegs("evaluate", "stock.zip", "1-1", "--algo", "ppo").status == 0


def test_evaluate_takes_the_weights():
    run = DATA / "format-3/runs/ppo"
    for weights in ("best", "last"):
        expected = evaluate(load_agent(run, weights=weights), starts="all")
        assert evaluate(run, starts="all", weights=weights) == expected
    with pytest.raises(PegsError, match="weights must be best or last"):
        evaluate(run, weights="first")
