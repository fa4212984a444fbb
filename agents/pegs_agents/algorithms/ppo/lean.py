"""MaskablePPO with the same results and less overhead. The update itself is SB3's, untouched.

On a network this small, distribution objects and loops over envs cost more than the arithmetic.
"""

from collections.abc import Iterator
from typing import Any

import numpy as np
import torch
from sb3_contrib import MaskablePPO
from sb3_contrib.common.maskable.policies import MaskableActorCriticPolicy

_EXACT_BITS = 24  # A float32 holds this many one-hot entries exactly.


class LeanPolicy(MaskableActorCriticPolicy):
    """The stock network, for one-hot observations and discrete actions."""

    def parameters(self, recurse: bool = True) -> Iterator[torch.nn.Parameter]:
        if hasattr(self, "optimizer"):  # Each gradient step asks, and walking the modules is slow.
            return iter(self.optimizer.param_groups[0]["params"])
        return super().parameters(recurse)

    def log_probabilities(self, obs: torch.Tensor, masks: Any) -> torch.Tensor:
        return _masked(
            self.action_net(self.mlp_extractor.policy_net(obs.flatten(1))), masks
        ).contiguous()

    def evaluate_actions(
        self, obs: Any, actions: torch.Tensor, action_masks: Any = None
    ) -> tuple[torch.Tensor, torch.Tensor, torch.Tensor]:
        distinct, rows = _distinct(obs.flatten(1))
        logits = self.action_net(self.mlp_extractor.policy_net(distinct)).index_select(0, rows)
        values = self.value_net(self.mlp_extractor.value_net(distinct)).index_select(0, rows)
        log_probs = _masked(logits, action_masks)
        entropy = -(log_probs.exp() * log_probs).sum(dim=1)
        return values, log_probs.gather(1, actions[:, None])[:, 0], entropy


def _masked(logits: torch.Tensor, masks: Any) -> torch.Tensor:
    """The log-probability of each action."""
    legal = torch.as_tensor(masks, dtype=torch.bool, device=logits.device)
    # Transposed, because a softmax is much quicker across rows than along very short ones.
    return torch.where(legal, logits, -1e8).T.log_softmax(dim=0).T


def _distinct(obs: torch.Tensor) -> tuple[torch.Tensor, torch.Tensor]:
    """The different observations, and which one each row is. A minibatch repeats a few windows."""
    if obs.shape[1] > _EXACT_BITS or obs.device.type != "cpu":
        return obs, torch.arange(len(obs), device=obs.device)
    keys = (obs.numpy() @ 2 ** np.arange(obs.shape[1], dtype=np.float32)).astype(np.int32)
    _, first, rows = np.unique(keys, return_index=True, return_inverse=True)
    return torch.from_numpy(obs.numpy()[first]), torch.from_numpy(rows)


class LeanPPO(MaskablePPO):
    """Needs a `PegsVecEnv`, and calls no callback."""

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
        buffer, cut_short, last_seen = rollout_buffer, [], []
        buffer.reset()
        for step in range(n_rollout_steps):
            buffer.observations[step], buffer.episode_starts[step] = (
                self._last_obs,
                self._last_episode_starts,
            )
            buffer.action_masks[step] = masks = env.action_masks() | (not use_masking)
            log_probs = self.policy.log_probabilities(self._tensor(self._last_obs), masks)
            chosen = log_probs.exp().multinomial(1)
            buffer.log_probs[step] = log_probs.gather(1, chosen).cpu().numpy()[:, 0]
            buffer.actions[step] = actions = chosen.cpu().numpy()
            self._last_obs, buffer.rewards[step], dones, infos = env.step(actions[:, 0])
            self._last_episode_starts = dones
            for game in dones.nonzero()[0]:
                if infos[game]["TimeLimit.truncated"]:
                    cut_short.append((step, game))
                    last_seen.append(infos[game]["terminal_observation"])
        self.num_timesteps += n_rollout_steps * env.num_envs
        buffer.pos, buffer.full = n_rollout_steps, True
        buffer.values[:] = self._values(np.concatenate(buffer.observations)).reshape(
            buffer.values.shape
        )
        if cut_short:
            buffer.rewards[*np.transpose(cut_short)] += self.gamma * self._values(
                np.array(last_seen)
            )
        buffer.compute_returns_and_advantage(torch.tensor(self._values(self._last_obs)), dones)
        return True

    def _tensor(self, observations: Any) -> torch.Tensor:
        return torch.as_tensor(observations, device=self.device)

    def _values(self, observations: Any) -> np.ndarray:
        return self.policy.predict_values(self._tensor(observations)).cpu().numpy()[:, 0]
