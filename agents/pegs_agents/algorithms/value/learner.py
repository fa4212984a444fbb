"""Value iteration on the targets that walkers make, and then policy iteration if it is due."""

import math
from collections.abc import Sequence

import numpy as np
import torch
from torch.nn.functional import smooth_l1_loss

from jumping_pegs.errors import PegsError
from jumping_pegs.puzzle import Puzzle
from jumping_pegs.puzzle.counting import MAX_LISTED_BOARDS, can_list_boards
from jumping_pegs.utils.memory import require_memory
from pegs_agents.agent import Weights
from pegs_agents.algorithm import Learner, State
from pegs_agents.algorithms.shared.devices import (
    has_fast_bfloat16,
    require_device_memory,
)
from pegs_agents.algorithms.shared.exploration import exploration_metrics
from pegs_agents.algorithms.shared.network import export_weights, import_weights
from pegs_agents.algorithms.shared.tensors import (
    network_state,
    restore_network,
)
from pegs_agents.algorithms.value.agent import ValueAgent
from pegs_agents.algorithms.value.policy_iteration import PolicyIteration
from pegs_agents.algorithms.value.settings import ValueSettings
from pegs_agents.algorithms.value.walkers import Walkers

_WARM_UP_ROUNDS = 8
_DECAY_SLOPE = 1.25  # The learning rate falls over the last 1 / 1.25 of the budget.
_FINAL_RATE_SHARE = 0.01
_STEPS_PER_BUFFER_SLOT = 32

_BYTES_PER_SAMPLE_CELL = 6
_ACTIVATION_COPIES = 2  # With their gradients.


class ValueLearner(Learner):
    """Each round makes targets with the network held still, then fits the recent targets.

    A target is never recomputed, so the buffer does the work of a target network. The learning rate
    warms up, holds for a fifth of the budget, then falls linearly to 1%.

    From the step `value_steps` on, the rounds are those of `PolicyIteration`.
    """

    def __init__(self, settings: ValueSettings, puzzles: Sequence[Puzzle]) -> None:
        self._settings = settings
        self._rng = np.random.default_rng(settings.seed)

        self._agent = ValueAgent(settings, puzzles, None, is_learning=True)
        self._agent.in_bfloat16 = settings.bfloat16 and has_fast_bfloat16(self._agent.device)
        _require_room(settings, self._agent)
        _require_boards_to_list(settings, self._agent)
        self._policy_iteration: PolicyIteration | None = None
        self._optimisers = self._agent.network.optimisers(settings)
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
        switch_step = self._settings.value_steps
        if switch_step is None:
            return self._iterate_values(progress)
        if self.steps < switch_step:
            # The learning rate falls towards the switch or the budget's end, whichever is nearer.
            return self._iterate_values(max(progress, self.steps / switch_step))

        policy_iteration = self._policy_iteration or self._begin_policy_iteration()
        steps, metrics = policy_iteration.advance()
        self.steps += steps
        return metrics

    def has_converged(self) -> bool | None:
        if self._settings.value_steps is None:
            return None
        return self._policy_iteration is not None and self._policy_iteration.improvable == 0

    def _begin_policy_iteration(self) -> PolicyIteration:
        self._agent.in_bfloat16 = False  # The agent plays in float32, and small margins matter now.
        self._policy_iteration = PolicyIteration(self._agent, self._settings, self._rng)
        return self._policy_iteration

    def _iterate_values(self, progress: float) -> dict[str, float]:
        settings = self._settings
        chosen_walkers = self._choose_walkers()
        self._collect(chosen_walkers)
        self.steps += self._steps_per_round

        rate_share = self._rate_share(progress)
        for optimiser, peak_rate in zip(self._optimisers, self._peak_rates, strict=True):
            optimiser.param_groups[0]["lr"] = peak_rate * rate_share

        samples = settings.epochs * self._steps_per_round
        updates = max(1, samples // settings.batch_size)
        self._agent.network.train()
        losses = [self._fit() for _ in range(updates)]
        self._agent.network.eval()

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
        return ValueAgent(self._settings, self._agent.trained_on, self.weights())

    def weights(self) -> Weights:
        return export_weights(self._agent.network)

    def load_weights(self, weights: Weights) -> None:
        import_weights(self._agent.network, weights)

    def state(self) -> State:
        if self._policy_iteration:
            return {
                "steps": self.steps,
                "policy_iteration": self._policy_iteration.state(),
                "rng": self._rng.bit_generator.state,
            }
        return {
            "steps": self.steps,
            "network": network_state(self._agent.network, *self._optimisers),
            "walkers": [walkers.boards for walkers in self._walkers],
            "replay": [self._boards, self._targets],
            "rng": self._rng.bit_generator.state,
        }

    def restore(self, state: State) -> None:
        self.steps = state["steps"]
        self._rng.bit_generator.state = state["rng"]
        if "policy_iteration" in state:
            self._begin_policy_iteration().restore(state["policy_iteration"])
            return

        self._boards, self._targets = state["replay"]
        restore_network(state["network"], self._agent.network, *self._optimisers)
        for walkers, boards in zip(self._walkers, state["walkers"], strict=True):
            walkers.boards = boards


def _require_boards_to_list(settings: ValueSettings, agent: ValueAgent) -> None:
    """Refuse policy iteration where it cannot run."""
    if settings.value_steps is None:
        return
    if settings.starts != "shuffled" or not can_list_boards(agent.trained_on):
        raise PegsError(
            "value_steps needs shuffled starts, and puzzles "
            f"with at most {MAX_LISTED_BOARDS:,} boards"
        )


def _require_room(settings: ValueSettings, agent: ValueAgent) -> None:
    """Refuse a minibatch or a replay buffer that would not fit in memory."""
    largest = max(agent.trained_on, key=lambda puzzle: puzzle.cells)
    bytes_per_board = _saved_bytes(agent, largest, 2) - _saved_bytes(agent, largest, 1)
    needed = _ACTIVATION_COPIES * settings.batch_size * bytes_per_board
    require_device_memory(agent.device, "training this network", needed)

    # Each walker holds the boards of its walk and the successors of one board.
    boards_per_walker = settings.n_steps + largest.actions
    boards = settings.buffer_size + settings.n_envs * boards_per_walker
    require_memory("the training samples", _BYTES_PER_SAMPLE_CELL * boards * largest.cells)


def _saved_bytes(agent: ValueAgent, puzzle: Puzzle, boards: int) -> int:
    """What the network keeps for its backward pass over this many boards."""
    sizes = []

    def note(tensor: torch.Tensor) -> torch.Tensor:
        sizes.append(tensor.nbytes)
        return tensor

    prepared = agent.prepare(puzzle, puzzle.batch(*[puzzle.start] * boards))
    with torch.autograd.graph.saved_tensors_hooks(note, lambda tensor: tensor):
        agent.estimate(prepared)
    return sum(sizes)
