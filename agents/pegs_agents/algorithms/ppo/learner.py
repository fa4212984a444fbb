"""SB3's MaskablePPO on the batched environment."""

from collections.abc import Sequence
from typing import Any

from sb3_contrib import MaskablePPO
from torch import nn

from jumping_pegs.puzzle import Puzzle
from pegs_agents.agent import Weights
from pegs_agents.algorithms.ppo.agent import CRITIC, ActorAgent, split_weights
from pegs_agents.algorithms.ppo.lean import LeanPolicy, LeanPPO
from pegs_agents.algorithms.ppo.settings import PPOSettings
from pegs_agents.algorithms.shared.network import UsersNetwork, export_weights, import_weights
from pegs_agents.algorithms.shared.sb3 import (
    FUSED_ADAM,
    SB3Learner,
    make_env,
    require_room,
    stock_arguments,
)
from pegs_agents.algorithms.shared.tensors import linear_layers

_BYTES_PER_ENTRY = 8  # The rollout's float32 observations, and a copy of them.


def ppo_arguments(settings: PPOSettings) -> dict[str, Any]:
    return stock_arguments(settings, MaskablePPO)


class PPOLearner(SB3Learner):
    """One round is one rollout and its update."""

    model: LeanPPO

    def __init__(self, settings: PPOSettings, puzzles: Sequence[Puzzle]) -> None:
        self._settings = settings
        rollout_size = settings.n_envs * settings.n_steps
        require_room(settings, puzzles, _BYTES_PER_ENTRY * rollout_size)
        env = make_env(settings, puzzles)

        is_ours = settings.network == "mlp"
        hidden_layers = [settings.width] * settings.layers if is_ours else []
        policy_kwargs = {"net_arch": hidden_layers} | FUSED_ADAM
        model = LeanPPO(LeanPolicy, env, policy_kwargs=policy_kwargs, **ppo_arguments(settings))

        policy = model.policy
        self._actor: nn.Module
        self._critic: nn.Module
        if is_ours:
            self._actor = linear_layers([*policy.mlp_extractor.policy_net, policy.action_net])
            self._critic = linear_layers([*policy.mlp_extractor.value_net, policy.value_net])
        else:
            self._actor = UsersNetwork(settings, env.task.encoder, env.task.actions)
            self._critic = UsersNetwork(settings, env.task.encoder, 1, is_critic=True)
            policy.use_networks(self._actor, self._critic)
        super().__init__(model, env)

    def advance(self, progress: float) -> dict[str, float]:
        # SB3 always finishes a rollout, so asking for one step gives exactly one.
        logged = self._learn(1, use_masking=self._settings.masks)
        return {
            "loss": logged["train/loss"],
            "value_loss": logged["train/value_loss"],
            "policy_loss": logged["train/policy_gradient_loss"],
            "entropy": -logged["train/entropy_loss"],
            "learning_rate": logged["train/learning_rate"],
            **self.env.bonus.end_round(),
        }

    def agent(self) -> ActorAgent:
        task = self.env.batch.task
        return ActorAgent(self._settings, task.puzzles, self.weights(), task.encoder)

    def weights(self) -> Weights:
        weights = export_weights(self._actor)
        for name, array in export_weights(self._critic).items():
            weights[CRITIC + name] = array
        return weights

    def load_weights(self, weights: Weights) -> None:
        """Load the actor. The critic begins afresh, since the new run may have other returns."""
        actor_weights, _ = split_weights(weights)
        import_weights(self._actor, actor_weights)
