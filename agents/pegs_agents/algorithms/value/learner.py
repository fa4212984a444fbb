"""Fit a network to the targets that its own walkers make."""

from collections.abc import Sequence

import numpy as np
import torch
from torch.nn.functional import smooth_l1_loss

from jumping_pegs.errors import PegsError
from jumping_pegs.puzzle import Puzzle
from jumping_pegs.utils.memory import require_memory
from pegs_agents.agent import Weights
from pegs_agents.algorithm import Learner, State
from pegs_agents.algorithms.shared.devices import (
    find_device,
    has_fast_bfloat16,
    require_device_memory,
)
from pegs_agents.algorithms.shared.exploration import exploration_metrics
from pegs_agents.algorithms.shared.tensors import (
    network_state,
    restore_network,
    to_arrays,
    to_tensors,
)
from pegs_agents.algorithms.value.agent import ValueAgent, network_bytes
from pegs_agents.algorithms.value.conv import input_count
from pegs_agents.algorithms.value.muon import Muon
from pegs_agents.algorithms.value.settings import ValueSettings
from pegs_agents.algorithms.value.walkers import Walkers

_WARM_UP_ROUNDS = 8
_QUICK = 10
_COPIES = 10
"""Of the weights: gradients, moments, the optimiser's work, the scored agent and a checkpoint."""


class ValueLearner(Learner):
    """Each round makes targets with the network held still, then fits the recent targets.

    A target is never recomputed, so the buffer does the work of a target network. The step size
    warms up, holds for a fifth of the budget, then falls linearly to 1%.
    """

    def __init__(self, settings: ValueSettings, puzzles: Sequence[Puzzle]) -> None:
        self._settings, self._rng = settings, np.random.default_rng(settings.seed)
        _require_room(settings, puzzles)
        self._agent = agent = ValueAgent(settings, puzzles, None, settings.device)
        if settings.bfloat16 and has_fast_bfloat16(agent.device):
            agent.dtype = torch.bfloat16
        matrices: list[torch.Tensor] = []
        others: list[torch.Tensor] = []
        quick: list[torch.Tensor] = []
        for name, tensor in agent.network.named_parameters():
            hidden = tensor.ndim == 2 and name != "last.weight"
            (matrices if hidden else quick if name == "counted" else others).append(tensor)
        decay = settings.weight_decay
        self._optimisers: tuple[torch.optim.Optimizer, ...] = (
            torch.optim.AdamW(others, betas=(0.9, 0.99), weight_decay=decay, fused=True),
            Muon(matrices, settings.muon_rate, decay, agent.dtype),
        )
        self._rates = [settings.learning_rate, settings.muon_rate]
        if quick:  # A few weights that must grow to about 1, and must not decay.
            self._optimisers += (torch.optim.AdamW(quick, betas=(0.9, 0.99), weight_decay=0),)
            self._rates.append(_QUICK * settings.learning_rate)
        self._mix = min(settings.mix or len(puzzles), len(puzzles))
        count = -(-settings.n_envs // self._mix)
        self._walkers = [Walkers(puzzle, count, settings, self._rng) for puzzle in puzzles]
        self._round = count * self._mix * settings.n_steps
        self._boards = agent.prepare(puzzles[0], puzzles[0].batch(puzzles[0].goal))[:0]
        self._targets = np.empty(0, np.float32)

    def advance(self, progress: float) -> dict[str, float]:
        settings, agent = self._settings, self._agent
        boards, targets = [self._boards], [self._targets]
        for walkers in self._chosen():
            met, costs = walkers.walk(agent)
            boards.append(agent.prepare(walkers.puzzle, met))
            targets.append(costs.astype(np.float32))
        # Early targets go stale fast, so the buffer starts at one round and grows.
        keep = max(self._round, min(settings.buffer_size, self.steps // 32))
        self._boards, self._targets = (
            np.concatenate(boards)[-keep:],
            np.concatenate(targets)[-keep:],
        )
        self.steps += self._round

        warmth = min(1, self.steps / self._round / _WARM_UP_ROUNDS)
        pace = warmth * min(1, max(0.01, 1.25 * (1 - progress)))
        for optimiser, rate in zip(self._optimisers, self._rates, strict=True):
            optimiser.param_groups[0]["lr"] = rate * pace
        updates = max(1, settings.epochs * self._round // settings.batch_size)
        loss = float(np.mean([self._fit() for _ in range(updates)]))
        metrics = {"loss": loss, "value_loss": loss, "learning_rate": self._rates[0] * pace}
        return metrics | exploration_metrics(walkers.legal, settings.epsilon)

    def _chosen(self) -> list[Walkers]:
        """This round's puzzles. Large ones have more to teach, and are drawn more often."""
        if self._mix == len(self._walkers):
            return self._walkers
        odds = np.array([walkers.puzzle.cells**2 for walkers in self._walkers])
        drawn = self._rng.choice(len(odds), self._mix, replace=False, p=odds / odds.sum())
        return [self._walkers[index] for index in drawn]

    def _fit(self) -> float:
        chosen = self._rng.integers(len(self._targets), size=self._settings.batch_size)
        targets = torch.from_numpy(self._targets[chosen]).to(self._agent.device)
        loss = smooth_l1_loss(self._agent.estimate(self._boards[chosen]), targets)
        self._agent.network.zero_grad()
        loss.backward()
        for optimiser in self._optimisers:
            optimiser.step()
        return loss.item()

    def agent(self) -> ValueAgent:
        settings = self._settings  # A copy, so that play is in float32 whatever training uses.
        return ValueAgent(settings, self._agent.trained_on, self.weights(), settings.device)

    def weights(self) -> Weights:
        return to_arrays(self._agent.network.state_dict())

    def load_weights(self, weights: Weights) -> None:
        self._agent.network.load_state_dict(to_tensors(weights))

    def state(self) -> State:
        return {
            "steps": self.steps,
            "network": network_state(self._agent.network, *self._optimisers),
            "walkers": [walkers.boards for walkers in self._walkers],
            "replay": [self._boards, self._targets],
            "rng": self._rng.bit_generator.state,
        }

    def restore(self, state: State) -> None:
        self.steps, (self._boards, self._targets) = state["steps"], state["replay"]
        restore_network(state["network"], self._agent.network, *self._optimisers)
        for walkers, boards in zip(self._walkers, state["walkers"], strict=True):
            walkers.boards = boards
        self._rng.bit_generator.state = state["rng"]


def _require_room(settings: ValueSettings, puzzles: Sequence[Puzzle]) -> None:
    """Refuse what would not fit, before any of it is built."""
    encoder = settings.encoder(puzzles)
    numbers = encoder.size + 4 * settings.width * (settings.blocks + 1)
    if settings.network == "conv":
        if len({puzzle.ring for puzzle in puzzles}) > 1:
            raise PegsError("the conv network cannot train on rings and straight rows together")
        numbers = encoder.cells * (
            3 * input_count(encoder) + 16 * settings.width * (settings.blocks + 1)
        )
    needed = _COPIES * network_bytes(settings, encoder) + 4 * settings.batch_size * numbers
    require_device_memory(find_device(settings.device), "training this network", needed)
    kept = settings.buffer_size + settings.n_envs * (settings.n_steps + puzzles[0].actions)
    require_memory("the training samples", 6 * kept * encoder.cells)
