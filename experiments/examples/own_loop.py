"""Keep your own loop: masked advantage actor-critic, top to bottom, with a `Tracker`.

python experiments/examples/own_loop.py runs/own
pegs report runs/own --out report.html
"""

import sys
from typing import Any

import gymnasium
import numpy as np
import torch
from torch import nn

from pegs_experiments import Tracker

ENVS, ROLLOUT, GAMMA = 256, 8, 0.95


def main(out: str, updates: int = 300, up_to: int = 3, seed: int = 0) -> Tracker:
    torch.manual_seed(seed)
    task: dict[str, Any] = {"up_to": up_to, "observation": "window"}
    envs = gymnasium.make_vec(
        "jumping_pegs:JumpingPegs-v0", ENVS, autoreset_mode="SameStep", **task
    )
    network = nn.Sequential(nn.Linear(18, 64), nn.Tanh(), nn.Linear(64, 4 + 1))
    optimiser = torch.optim.Adam(network.parameters(), 2e-2)

    def logits_and_value(observations: np.ndarray, masks: np.ndarray) -> list[torch.Tensor]:
        output = network(torch.as_tensor(observations))
        return [output[..., :4].masked_fill(torch.as_tensor(masks) == 0, -1e8), output[..., 4]]

    def policy(observations: np.ndarray, masks: np.ndarray) -> torch.Tensor:
        logits, _ = logits_and_value(observations, masks)
        return logits.argmax(dim=1)

    observations, info = envs.reset(seed=seed)
    settings = {"gamma": GAMMA}
    with Tracker(out, name="my A2C", seed=seed, env=envs, settings=settings, batched=True) as run:
        run.log(0, policy)
        for update in range(1, updates + 1):
            rollout = []
            for _ in range(ROLLOUT):
                logits, value = logits_and_value(observations, info["action_mask"])
                choice = torch.distributions.Categorical(logits=logits)
                action = choice.sample()
                observations, reward, solved, cut_off, info = envs.step(action.numpy())
                # A game that is cut off would have gone on costing a move a step.
                reward = torch.tensor((1 - GAMMA) * reward - GAMMA * cut_off).float()
                going = torch.tensor(~(solved | cut_off))
                rollout.append((choice.log_prob(action), choice.entropy(), value, reward, going))

            target = logits_and_value(observations, info["action_mask"])[1].detach()
            loss = torch.zeros(())
            for log_prob, entropy, value, reward, going in reversed(rollout):
                target = reward + GAMMA * going * target
                advantage = target - value
                loss += (advantage**2 - log_prob * advantage.detach() - 0.01 * entropy).mean()
            optimiser.zero_grad()
            loss.backward()
            optimiser.step()

            if update % 20 == 0:
                run.log(update * ENVS * ROLLOUT, policy, loss=loss.item())
    return run


if __name__ == "__main__":
    torch.set_num_threads(1)
    for result in main(sys.argv[1]).results:
        print(result.puzzle, result.moves, result.excess)
