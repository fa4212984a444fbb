"""Evaluate a stock RecurrentPPO model, whose memory makes up for what the window hides.

python experiments/examples/recurrent_ppo.py
"""

import torch
from sb3_contrib import RecurrentPPO

from pegs_agents.sb3_env import PegsVecEnv
from pegs_experiments import evaluate


def trained(steps: int = 150_000, up_to: int = 2, seed: int = 0) -> RecurrentPPO:
    env = PegsVecEnv(64, up_to=up_to, observation="window", reward_scale=0.05)
    model = RecurrentPPO(
        "MlpLstmPolicy",
        env,
        n_steps=16,
        batch_size=512,
        n_epochs=4,
        learning_rate=5e-3,
        gamma=0.95,
        ent_coef=0.02,
        policy_kwargs={"lstm_hidden_size": 32, "net_arch": [32]},
        seed=seed,
    )
    return model.learn(steps)


if __name__ == "__main__":
    torch.set_num_threads(1)
    model = trained()
    # `evaluate` learns from the model's env which observation it takes and what it trained on.
    results = evaluate(model, ["1-1", "2-2", "3-3"], starts="all")
    for result in results:
        print(result.puzzle, result.trained_on, result.moves, result.bfs, result.scrambled)
