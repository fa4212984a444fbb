"""MaskablePPO with the same results and less overhead. The update itself is SB3's, untouched.

On a network this small, distribution objects and loops over envs cost more than the arithmetic.
"""

from collections.abc import Iterator
from typing import Any

import numpy as np
import torch
from sb3_contrib import MaskablePPO
from sb3_contrib.common.maskable.policies import MaskableActorCriticPolicy

from pegs_agents.algorithms.ppo.agent import ILLEGAL_LOGIT

_FLOAT32_EXACT_BITS = 24  # A float32 holds every whole number of this many bits exactly.


class LeanPolicy(MaskableActorCriticPolicy):
    """The stock network, for one-hot observations and discrete actions."""

    _merges_repeats = True

    def use_networks(self, actor: torch.nn.Module, critic: torch.nn.Module) -> None:
        """Put in the user's networks. The policy must have been made with no hidden layers."""
        unflatten = torch.nn.Unflatten(1, self.observation_space.shape or ())
        self.action_net: Any = torch.nn.Sequential(unflatten, actor)
        self.value_net: Any = torch.nn.Sequential(unflatten, critic)
        self._merges_repeats = False  # Dropout and batch statistics would notice.

        rate = self.optimizer.param_groups[0]["lr"]
        make: Any = self.optimizer_class
        self.optimizer = make(super().parameters(), rate, **self.optimizer_kwargs)

    def parameters(self, recurse: bool = True) -> Iterator[torch.nn.Parameter]:
        # SB3 calls this at each gradient step. The optimiser's list spares a slow walk over the
        # modules.
        if hasattr(self, "optimizer"):
            return iter(self.optimizer.param_groups[0]["params"])
        return super().parameters(recurse)

    def log_probabilities(self, obs: torch.Tensor, masks: Any) -> torch.Tensor:
        """`[observation, action]`: the policy, computed without running the critic."""
        logits = self._run_actor(obs.flatten(1))
        return _masked_log_softmax(logits, masks).contiguous()

    def evaluate_actions(
        self, obs: Any, actions: torch.Tensor, action_masks: Any = None
    ) -> tuple[torch.Tensor, torch.Tensor, torch.Tensor]:
        """Each sample's value, the log-probability of its action, and the policy's entropy.

        A minibatch repeats a few windows many times, so the networks see each only once.
        """
        observations = obs.flatten(1)
        is_short = observations.shape[1] <= _FLOAT32_EXACT_BITS
        if self._merges_repeats and is_short and observations.device.type == "cpu":
            distinct, rows = _distinct(observations)
            logits = self._run_actor(distinct).index_select(0, rows)
            values = self._run_critic(distinct).index_select(0, rows)
        else:
            logits = self._run_actor(observations)
            values = self._run_critic(observations)

        log_probs = _masked_log_softmax(logits, action_masks)
        entropy = -(log_probs.exp() * log_probs).sum(dim=1)
        action_log_probs = log_probs.gather(1, actions[:, None])[:, 0]
        return values, action_log_probs, entropy

    def _run_actor(self, flat_observations: torch.Tensor) -> torch.Tensor:
        return self.action_net(self.mlp_extractor.policy_net(flat_observations))

    def _run_critic(self, flat_observations: torch.Tensor) -> torch.Tensor:
        return self.value_net(self.mlp_extractor.value_net(flat_observations))


def _masked_log_softmax(logits: torch.Tensor, masks: Any) -> torch.Tensor:
    """`[observation, action]`: log-probabilities that leave the illegal actions no chance."""
    legal = torch.as_tensor(masks, dtype=torch.bool, device=logits.device)
    masked_logits = torch.where(legal, logits, ILLEGAL_LOGIT)
    # Transposed, because torch's softmax is much slower along a very short last axis.
    return masked_logits.T.log_softmax(dim=0).T


def _distinct(observations: torch.Tensor) -> tuple[torch.Tensor, torch.Tensor]:
    """The distinct observations, and `rows` such that `distinct[rows]` is `observations`.

    An observation is all zeros and ones, so it can be read as a binary number: [1, 0, 1, 1] has the
    key 1 + 4 + 8.
    """
    bits = observations.numpy()
    powers_of_two = 2 ** np.arange(bits.shape[1], dtype=np.float32)
    keys = (bits @ powers_of_two).astype(np.int32)
    _, first_seen, rows = np.unique(keys, return_index=True, return_inverse=True)
    return torch.from_numpy(bits[first_seen]), torch.from_numpy(rows)


class LeanPPO(MaskablePPO):
    """MaskablePPO with a quicker rollout. It needs a `PegsVecEnv`, and calls no callback."""

    policy: LeanPolicy

    @torch.no_grad()
    def collect_rollouts(
        self,
        env: Any,
        callback: Any,
        rollout_buffer: Any,
        n_rollout_steps: int,
        use_masking: bool = True,
    ) -> bool:
        """Fill the buffer as the stock method does, but run the critic once, at the end."""
        self.policy.set_training_mode(False)
        buffer = rollout_buffer
        buffer.reset()
        truncations = []  # The (step, env index) of each episode that met its step limit.
        final_observations = []
        for step in range(n_rollout_steps):
            dones, infos = self._collect_step(env, buffer, step, use_masking)
            for index in dones.nonzero()[0]:
                if infos[index]["TimeLimit.truncated"]:
                    truncations.append((step, index))
                    final_observations.append(infos[index]["terminal_observation"])

        self.num_timesteps += n_rollout_steps * env.num_envs
        buffer.pos = n_rollout_steps
        buffer.full = True

        values = self._values(np.concatenate(buffer.observations))
        buffer.values[:] = values.reshape(buffer.values.shape)

        if truncations:  # Those episodes would have gone on, so bootstrap from where they stopped.
            steps, envs = np.array(truncations).T
            final_values = self._values(np.array(final_observations))
            buffer.rewards[steps, envs] += self.gamma * final_values

        last_values = torch.tensor(self._values(self._last_obs))
        buffer.compute_returns_and_advantage(last_values, dones)
        return True

    def _collect_step(
        self, env: Any, buffer: Any, step: int, use_masking: bool
    ) -> tuple[np.ndarray, list[dict[str, Any]]]:
        """Take one step in every env and store it. Return the `dones` and `infos`."""
        masks = env.action_masks()
        if not use_masking:
            masks = np.ones_like(masks)
        buffer.observations[step] = self._last_obs
        buffer.episode_starts[step] = self._last_episode_starts
        buffer.action_masks[step] = masks

        log_probs = self.policy.log_probabilities(self._tensor(self._last_obs), masks)
        sampled = log_probs.exp().multinomial(1)
        sampled_log_probs = log_probs.gather(1, sampled)
        actions = sampled.cpu().numpy()
        buffer.log_probs[step] = sampled_log_probs.cpu().numpy()[:, 0]
        buffer.actions[step] = actions

        observations, rewards, dones, infos = env.step(actions[:, 0])
        buffer.rewards[step] = rewards
        self._last_obs = observations
        self._last_episode_starts = dones
        return dones, infos

    def _tensor(self, observations: Any) -> torch.Tensor:
        return torch.as_tensor(observations, device=self.device)

    def _values(self, observations: Any) -> np.ndarray:
        """The critic's value of each observation."""
        values = self.policy.predict_values(self._tensor(observations))
        return values.cpu().numpy()[:, 0]
