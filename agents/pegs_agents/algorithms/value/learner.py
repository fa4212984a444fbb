"""Fit a network to the targets that its own walkers make."""

import math
from collections.abc import Sequence

import numpy as np
import torch
from torch.nn.functional import smooth_l1_loss

from jumping_pegs.env.observations import Encoder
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
_DECAY_SLOPE = 1.25  # The learning rate falls over the last 1 / 1.25 of the budget.
_FINAL_RATE_SHARE = 0.01
_ADAM_BETAS = (0.9, 0.99)
_COUNT_RATE_FACTOR = 10
_STEPS_PER_BUFFER_SLOT = 32

# For estimates of memory.
_WEIGHT_COPIES = 10  # With gradients, moments, the optimiser's work, an agent and a checkpoint.
_BYTES_PER_SAMPLE_CELL = 6


class ValueLearner(Learner):
    """Each round makes targets with the network held still, then fits the recent targets.

    A target is never recomputed, so the buffer does the work of a target network. The learning rate
    warms up, holds for a fifth of the budget, then falls linearly to 1%.
    """

    def __init__(self, settings: ValueSettings, puzzles: Sequence[Puzzle]) -> None:
        self._settings = settings
        self._rng = np.random.default_rng(settings.seed)
        _require_room(settings, puzzles)

        self._agent = ValueAgent(settings, puzzles, None, settings.device)
        self._agent.is_learning = True
        if settings.bfloat16 and has_fast_bfloat16(self._agent.device):
            self._agent.dtype = torch.bfloat16
        self._optimisers = _make_optimisers(self._agent, settings)
        self._peak_rates = [optimiser.param_groups[0]["lr"] for optimiser in self._optimisers]

        self._puzzles_per_round = len(puzzles)
        if settings.mix is not None:
            self._puzzles_per_round = min(settings.mix, len(puzzles))
        walker_count = math.ceil(settings.n_envs / self._puzzles_per_round)
        self._walkers = [Walkers(puzzle, walker_count, settings, self._rng) for puzzle in puzzles]
        self._steps_per_round = walker_count * self._puzzles_per_round * settings.n_steps

        # The replay buffer starts empty. One prepared board gives it its shape and type.
        first = puzzles[0]
        example = self._agent.prepare(first, first.batch(first.goal))
        self._boards = example[:0]
        self._targets = np.empty(0, np.float32)

    def advance(self, progress: float) -> dict[str, float]:
        settings = self._settings
        chosen_walkers = self._choose_walkers()
        self._collect(chosen_walkers)
        self.steps += self._steps_per_round

        rate_share = self._rate_share(progress)
        for optimiser, peak_rate in zip(self._optimisers, self._peak_rates, strict=True):
            optimiser.param_groups[0]["lr"] = peak_rate * rate_share

        samples = settings.epochs * self._steps_per_round
        updates = max(1, samples // settings.batch_size)
        losses = [self._fit() for _ in range(updates)]

        loss = float(np.mean(losses))
        learning_rate = settings.learning_rate * rate_share
        metrics = {"loss": loss, "value_loss": loss, "learning_rate": learning_rate}
        return metrics | exploration_metrics(chosen_walkers[-1].legal, settings.epsilon)

    def _choose_walkers(self) -> list[Walkers]:
        """The walkers of this round's puzzles. Large puzzles teach more, and are drawn more."""
        if self._puzzles_per_round == len(self._walkers):
            return self._walkers
        odds = np.array([walkers.puzzle.cells**2 for walkers in self._walkers])
        chances = odds / odds.sum()
        drawn = self._rng.choice(len(chances), self._puzzles_per_round, replace=False, p=chances)
        return [self._walkers[index] for index in drawn]

    def _collect(self, chosen_walkers: list[Walkers]) -> None:
        """Walk, add the new samples to the replay buffer, and drop the oldest."""
        boards = [self._boards]
        targets = [self._targets]
        for walkers in chosen_walkers:
            new_boards, new_targets = walkers.walk(self._agent)
            boards.append(self._agent.prepare(walkers.puzzle, new_boards))
            targets.append(new_targets.astype(np.float32))

        # Early targets go stale fast, so the buffer starts at one round and grows.
        capacity = min(self._settings.buffer_size, self.steps // _STEPS_PER_BUFFER_SLOT)
        capacity = max(self._steps_per_round, capacity)
        self._boards = np.concatenate(boards)[-capacity:]
        self._targets = np.concatenate(targets)[-capacity:]

    def _rate_share(self, progress: float) -> float:
        """The share of its peak that each learning rate has in this round."""
        rounds = self.steps / self._steps_per_round
        warm_up = min(1, rounds / _WARM_UP_ROUNDS)
        decay = _DECAY_SLOPE * (1 - progress)
        decay = min(1, max(_FINAL_RATE_SHARE, decay))
        return warm_up * decay

    def _fit(self) -> float:
        """Take one gradient step on a minibatch from the replay buffer, and return its loss."""
        minibatch = self._rng.integers(len(self._targets), size=self._settings.batch_size)
        targets = torch.from_numpy(self._targets[minibatch]).to(self._agent.device)
        estimates = self._agent.estimate(self._boards[minibatch])
        loss = smooth_l1_loss(estimates, targets)

        self._agent.network.zero_grad()
        loss.backward()
        for optimiser in self._optimisers:
            optimiser.step()
        return loss.item()

    def agent(self) -> ValueAgent:
        """A copy of the agent in training, so that play is in float32 whatever training uses."""
        settings = self._settings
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
        self.steps = state["steps"]
        self._boards, self._targets = state["replay"]
        restore_network(state["network"], self._agent.network, *self._optimisers)
        for walkers, boards in zip(self._walkers, state["walkers"], strict=True):
            walkers.boards = boards
        self._rng.bit_generator.state = state["rng"]


def _make_optimisers(agent: ValueAgent, settings: ValueSettings) -> list[torch.optim.Optimizer]:
    """Muon for the hidden matrices, and AdamW for the rest. Checkpoints rely on their order."""
    hidden_matrices = []
    count_weights = []
    others = []
    for name, parameter in agent.network.named_parameters():
        if parameter.ndim == 2 and name not in ("last.weight", "modes.weight"):
            hidden_matrices.append(parameter)
        elif name == "counted":
            count_weights.append(parameter)
        else:
            others.append(parameter)

    rate = settings.learning_rate
    decay = settings.weight_decay
    optimisers: list[torch.optim.Optimizer] = [
        torch.optim.AdamW(others, rate, _ADAM_BETAS, weight_decay=decay, fused=True),
        Muon(hidden_matrices, settings.muon_rate, decay, agent.dtype),
    ]
    if count_weights:  # These few weights must grow to about 1, so they learn fast and never decay.
        count_rate = _COUNT_RATE_FACTOR * rate
        optimisers.append(torch.optim.AdamW(count_weights, count_rate, _ADAM_BETAS, weight_decay=0))
    return optimisers


def _require_room(settings: ValueSettings, puzzles: Sequence[Puzzle]) -> None:
    """Refuse what would not fit in the network or in memory, before any of it is built."""
    encoder = settings.encoder(puzzles)
    mixes_rings_and_rows = len({puzzle.ring for puzzle in puzzles}) > 1
    if settings.network == "conv" and mixes_rings_and_rows:
        raise PegsError("the conv network cannot train on rings and straight rows together")

    weight_bytes = _WEIGHT_COPIES * network_bytes(settings, encoder)
    activations = settings.batch_size * _activations_per_board(settings, encoder)
    needed = weight_bytes + torch.float32.itemsize * activations
    require_device_memory(find_device(settings.device), "training this network", needed)

    # Each walker holds the boards of its walk and the successors of one board.
    boards_per_walker = settings.n_steps + puzzles[0].actions
    boards = settings.buffer_size + settings.n_envs * boards_per_walker
    require_memory("the training samples", _BYTES_PER_SAMPLE_CELL * boards * encoder.cells)


def _activations_per_board(settings: ValueSettings, encoder: Encoder) -> int:
    """Roughly how many numbers a gradient step keeps for each board of its minibatch."""
    hidden_units = settings.width * (settings.blocks + 1)
    if settings.network == "conv":
        activations_per_cell = 3 * input_count(encoder) + 16 * hidden_units
        return encoder.cells * activations_per_cell
    return encoder.size + 4 * hidden_units
