"""A training loop of your own: masked advantage actor-critic, logged with a `Tracker`.

python experiments/examples/own_loop.py runs/own
pegs report runs/own --out report.html
"""

import sys
from typing import Any, NamedTuple

import gymnasium
import numpy as np
import torch
from torch import nn

from pegs_experiments import Tracker

ENVS = 256
ROLLOUT = 8
GAMMA = 0.95
LEARNING_RATE = 2e-2
ENTROPY_WEIGHT = 0.01
UPDATES_PER_LOG = 20

OBSERVATION_SIZE = 18  # The window has six cells of three channels.
HIDDEN_UNITS = 64
ACTIONS = 4
ILLEGAL_LOGIT = -1e8


class Step(NamedTuple):
    """One step of a rollout. Each tensor has an entry for each env."""

    log_prob: torch.Tensor
    entropy: torch.Tensor
    value: torch.Tensor
    reward: torch.Tensor
    continues: torch.Tensor


def logits_and_value(
    network: nn.Module, observations: np.ndarray, masks: np.ndarray
) -> tuple[torch.Tensor, torch.Tensor]:
    """The network's outputs are a logit for each action, and then the value."""
    output = network(torch.as_tensor(observations))
    illegal = torch.as_tensor(masks) == 0
    logits = output[..., :ACTIONS].masked_fill(illegal, ILLEGAL_LOGIT)
    value = output[..., ACTIONS]
    return logits, value


def scaled_reward(reward: np.ndarray, truncated: np.ndarray) -> torch.Tensor:
    """Rewards scaled so that paying -1 a step for ever has a return of -1."""
    # A truncated episode would have gone on paying, so it is charged that return, discounted.
    future_cost = np.where(truncated, GAMMA, 0.0)
    return torch.tensor((1 - GAMMA) * reward - future_cost).float()


def actor_critic_loss(rollout: list[Step], last_value: torch.Tensor) -> torch.Tensor:
    """The A2C loss, with n-step returns that bootstrap from the value after the rollout."""
    target = last_value.detach()
    loss = torch.zeros(())
    for step in reversed(rollout):
        target = step.reward + GAMMA * step.continues * target
        advantage = target - step.value
        value_loss = advantage**2
        policy_loss = -step.log_prob * advantage.detach()
        loss += (value_loss + policy_loss - ENTROPY_WEIGHT * step.entropy).mean()
    return loss


def main(out: str, updates: int = 300, up_to: int = 3, seed: int = 0) -> Tracker:
    torch.manual_seed(seed)
    task: dict[str, Any] = {"up_to": up_to, "observation": "window"}
    envs = gymnasium.make_vec(
        "jumping_pegs:JumpingPegs-v0", ENVS, autoreset_mode="SameStep", **task
    )
    network = nn.Sequential(
        nn.Linear(OBSERVATION_SIZE, HIDDEN_UNITS),
        nn.Tanh(),
        nn.Linear(HIDDEN_UNITS, ACTIONS + 1),
    )
    optimiser = torch.optim.Adam(network.parameters(), LEARNING_RATE)

    def policy(observations: np.ndarray, masks: np.ndarray) -> torch.Tensor:
        """The greedy policy, which the tracker evaluates."""
        logits, _ = logits_and_value(network, observations, masks)
        return logits.argmax(dim=1)

    observations, info = envs.reset(seed=seed)
    settings = {"gamma": GAMMA}
    with Tracker(out, name="my A2C", seed=seed, env=envs, settings=settings, batched=True) as run:
        run.log(0, policy)
        for update in range(1, updates + 1):
            rollout = []
            for _ in range(ROLLOUT):
                logits, value = logits_and_value(network, observations, info["action_mask"])
                distribution = torch.distributions.Categorical(logits=logits)
                action = distribution.sample()
                observations, reward, terminated, truncated, info = envs.step(action.numpy())
                step = Step(
                    log_prob=distribution.log_prob(action),
                    entropy=distribution.entropy(),
                    value=value,
                    reward=scaled_reward(reward, truncated),
                    continues=torch.tensor(~(terminated | truncated)),
                )
                rollout.append(step)

            _, last_value = logits_and_value(network, observations, info["action_mask"])
            loss = actor_critic_loss(rollout, last_value)
            optimiser.zero_grad()
            loss.backward()
            optimiser.step()

            if update % UPDATES_PER_LOG == 0:
                run.log(update * ENVS * ROLLOUT, policy, loss=loss.item())
    return run


if __name__ == "__main__":
    torch.set_num_threads(1)
    tracker = main(sys.argv[1])
    for result in tracker.results:
        print(result.puzzle, result.moves, result.excess)
