"""Policy iteration on the agent's own episodes, until no board can be improved.

Each iteration has two parts:

1. Policy evaluation plays the greedy policy from every board. The episodes' lengths are whole
   numbers, without the noise of value iteration's targets.
2. Policy improvement trains the network to prefer, on each board, a successor from which its
   episodes were shortest. A board is *improvable* if the network does not yet do that.

A board's length is that of its shortest episode in any iteration so far. If no board is improvable,
the present policy achieves those lengths, and they satisfy Bellman's optimality equation. So the
policy is optimal from every board, and no search is needed to know that.
"""

import math

import numpy as np
import torch
from torch.nn.functional import smooth_l1_loss, softplus

from pegs_agents.algorithm import State
from pegs_agents.algorithms.shared.network import ADAM_BETAS
from pegs_agents.algorithms.shared.tensors import network_state, restore_network
from pegs_agents.algorithms.value.agent import MIN_COST, ValueAgent
from pegs_agents.algorithms.value.settings import ValueSettings
from pegs_agents.algorithms.value.state_graph import StateGraph

_BOARDS_PER_ROUND = 32_768
_UPDATES_PER_ROUND = 32
_SAMPLES_PER_BOARD = 0.32
"""At full effort, an iteration trains on this many samples for each board."""

# The shares of a minibatch that each kind of board gets.
_SHARE_IMPROVABLE = 1 / 16
_SHARE_ONCE_IMPROVABLE = 3 / 16
_SHARE_CLOSE = 1 / 2
_SHARE_ANY = 1 / 4

_PRIORITY_DISCOUNT = 0.3
"""Boards that were improvable lately count as improvable still, or mending one undoes another."""
_ROUNDING_MARGIN = 1e-3
"""A smaller margin counts as improvable, since another batch size could round it away."""
_CLOSE_MARGIN = 0.5
_TEMPERATURE = 0.1
_REGRESSION_WEIGHT = 0.1
_COUNT_FOR_FULL_EFFORT = 2000
_SHARE_FOR_FULL_EFFORT = 0.01
"""An iteration gets the full effort if the improvable boards reach both of these."""


class PolicyIteration:
    """Improves an agent in rounds. Each board that is played from or trained on is one step.

    Attributes:
        improvable: how many boards the latest policy evaluation found improvable. At 0, the
            learning rate is 0 too, and the weights change no more.
    """

    def __init__(
        self, agent: ValueAgent, settings: ValueSettings, rng: np.random.Generator
    ) -> None:
        self._agent = agent
        self._peak_rate = settings.learning_rate
        self._batch_size = settings.batch_size
        self._rng = rng
        self._graph = StateGraph(agent)
        self._optimiser = torch.optim.Adam(agent.network.parameters(), betas=ADAM_BETAS, fused=True)

        states = len(self._graph)
        self.improvable = states
        self._priorities = np.zeros(states)
        """`[state]`: the iterations in which it was improvable, with the older ones discounted."""
        self._lengths = np.full(states, np.inf, np.float32)
        """`[state]`: its shortest episode so far. With the latest alone, one mistake near the goal
        would spoil the targets of every board behind it."""
        self._costs = np.empty(0, np.float32)
        """The estimates of the states that this policy evaluation has reached."""
        self._minibatches = np.empty((0, 0, 2), np.int32)
        """`[minibatch, board, 2]`: the better and the worse successors still to be trained on."""

    @property
    def _effort(self) -> float:
        """From 0 to 1, it scales this iteration's learning rate and its number of updates.

        Where little is left to improve, more training would only disturb the other boards.
        """
        enough = max(_COUNT_FOR_FULL_EFFORT, _SHARE_FOR_FULL_EFFORT * len(self._graph))
        return min(1, self.improvable / enough) ** (1 / 3)

    @property
    def _updates(self) -> int:
        """The gradient steps of the present iteration."""
        samples = round(self._effort * _SAMPLES_PER_BOARD * len(self._graph))
        return max(_UPDATES_PER_ROUND, samples // self._batch_size)

    def advance(self) -> tuple[int, dict[str, float]]:
        """Do one round of the present iteration. Return its steps and its metrics."""
        if len(self._minibatches):
            return self._improve_policy()
        return self._evaluate_policy()

    def _evaluate_policy(self) -> tuple[int, dict[str, float]]:
        """Estimate some more states. Once all have an estimate, play from each of them."""
        graph = self._graph
        first = len(self._costs)
        boards = graph.boards[first : first + _BOARDS_PER_ROUND]
        new_costs = self._agent.costs_of(boards, self._agent.encoder.cells)
        self._costs = np.concatenate([self._costs, new_costs])
        if len(self._costs) < len(graph):
            return len(boards), {}

        costs = self._costs
        costs[graph.goals] = 0
        lengths = episode_lengths(graph.greedy_successors(costs), graph.goals)
        self._lengths = np.minimum(self._lengths, lengths)
        self._draw_minibatches(costs)
        self._costs = np.empty(0, np.float32)
        return len(boards), {"improvable_boards": self.improvable}

    def _draw_minibatches(self, costs: np.ndarray) -> None:
        """Find the improvable boards, and draw all the minibatches of this iteration."""
        pairs = self._graph.better_and_worse_successors(self._lengths, costs)
        better, worse = pairs.T
        has_choice = worse >= 0
        margins = np.where(has_choice, costs[worse] - costs[better], np.inf)

        is_improvable = margins < _ROUNDING_MARGIN
        self.improvable = int(is_improvable.sum())
        self._priorities = _PRIORITY_DISCOUNT * self._priorities + is_improvable
        if not has_choice.any():
            return

        # Few boards lie near the goal, yet every episode passes through them. So for the boards of
        # any kind, each length is equally likely to be drawn.
        lengths = np.where(has_choice, self._lengths[better], 0).astype(np.int32)
        boards_of_length = np.bincount(lengths).take(lengths)
        any_board = np.where(has_choice, 1 / boards_of_length, 0)
        kinds = [
            (_SHARE_IMPROVABLE, self._priorities * has_choice),
            (_SHARE_ONCE_IMPROVABLE, (self._priorities > 0) & has_choice),
            (_SHARE_CLOSE, margins < _CLOSE_MARGIN),
            (_SHARE_ANY, any_board),
        ]
        drawn = []
        for share, weights in kinds:
            if weights.any():
                count = math.ceil(share * self._batch_size)
                chances = weights / weights.sum()
                drawn.append(self._rng.choice(len(pairs), (self._updates, count), p=chances))
        self._minibatches = pairs[np.hstack(drawn)]

    def _improve_policy(self) -> tuple[int, dict[str, float]]:
        """Take some gradient steps, at a learning rate that falls to 0 within the iteration."""
        first_rate = self._peak_rate * self._effort

        minibatches = self._minibatches[:_UPDATES_PER_ROUND]
        losses = []
        for pairs in minibatches:
            share_left = len(self._minibatches) / self._updates
            self._optimiser.param_groups[0]["lr"] = first_rate * share_left
            losses.append(self._fit(pairs))
            self._minibatches = self._minibatches[1:]

        updates, batch_size, _ = minibatches.shape
        return updates * batch_size, {"loss": float(np.mean(losses)), "learning_rate": first_rate}

    def _fit(self, pairs: np.ndarray) -> float:
        """Take one gradient step, and return its loss.

        The network stays in evaluation mode, since its estimates in play are what must be right.
        """
        states = pairs.ravel()
        estimates = self._agent.estimate(self._graph.boards[states])
        better, worse = estimates.reshape(-1, 2).T
        # In play, estimates below `MIN_COST` tie, so only the worse one's rise can part them.
        margins = worse - better.clamp(min=MIN_COST)
        ranking_loss = softplus(-margins / _TEMPERATURE).mean()

        # The estimates should still count moves, as a search that is guided by them assumes.
        lengths = torch.from_numpy(self._lengths[states]).to(estimates.device)
        solved = lengths.isfinite()
        regression_loss = smooth_l1_loss(estimates[solved], lengths[solved])

        loss = ranking_loss + _REGRESSION_WEIGHT * regression_loss
        self._optimiser.zero_grad()
        loss.backward()
        self._optimiser.step()
        return loss.item()

    def state(self) -> State:
        return {
            "network": network_state(self._agent.network, self._optimiser),
            "improvable": self.improvable,
            "priorities": self._priorities,
            "lengths": self._lengths,
            "costs": self._costs,
            "minibatches": self._minibatches,
        }

    def restore(self, state: State) -> None:
        restore_network(state["network"], self._agent.network, self._optimiser)
        self.improvable = state["improvable"]
        self._priorities = state["priorities"]
        self._lengths = state["lengths"]
        self._costs = state["costs"]
        self._minibatches = state["minibatches"]


def episode_lengths(next_state: np.ndarray, goals: np.ndarray) -> np.ndarray:
    """`[state]`: the moves that a policy takes to a goal, or infinity if it never gets there.

    `next_state[state]` is the policy's move, and leads from a goal to itself. All the episodes are
    followed at once by pointer doubling: 1 move, then 2, 4, 8 and so on.
    """
    is_goal = np.zeros(len(next_state), bool)
    is_goal[goals] = True
    moves = np.where(is_goal, 0, 1).astype(np.float32)

    solved_before = 0
    solved = is_goal[next_state]
    while solved.sum() > solved_before:
        solved_before = solved.sum()
        moves = moves + moves[next_state]
        next_state = next_state[next_state]
        solved = is_goal[next_state]
    return np.where(solved, moves, np.inf)
