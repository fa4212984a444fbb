"""A puzzle with the environment's rewards and slips, as arrays."""

import copy
from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np
from scipy.sparse import csr_array, vstack

from jumping_pegs.env.rewards import DEFAULT_REWARD, REWARDS
from jumping_pegs.errors import PegsError, TooLargeError, one_of, share, whole_number
from jumping_pegs.exact.mdp import planning
from jumping_pegs.exact.mdp.chains import Chain
from jumping_pegs.exact.mdp.states import GOAL, States, graph_of
from jumping_pegs.puzzle.counting import state_count
from jumping_pegs.puzzle.loading import PuzzleLike, load_puzzle
from jumping_pegs.utils.memory import require_memory

MAX_BACKUPS = 10**11
"""The most that the horizon times the states and actions may come to."""

_MAX_HORIZON = 10**6
_MAX_STEP_LIMIT = 10**12
_MAX_ENTRIES = 2**31 - 1
_BYTES_PER_STATE = 100
_BYTES_PER_ENTRY = 80
"""About what solving needs for each action of each state."""
_UNCHECKED_BYTES = 2**26
_SUM_TOLERANCE = 1e-4
_SWEEPS_PER_POLICY = 100
_MAX_POLICIES = 100
_CLEARLY_BETTER = 1e-12


@dataclass(frozen=True)
class OptimalValues:
    """What `MDP.solve` finds.

    Attributes:
        v: `[state]`: the best expected return.
        q: `[state, action]`: the expected return of taking the action, and then the best ones.
    """

    v: np.ndarray
    q: np.ndarray


class MDP:
    """A puzzle as a Markov decision process, with a state for every arrangement of its pegs.

    Its actions, rewards, dead ends and slips are those of `JumpingPegsEnv`. It has no step limit;
    a `horizon` gives it one. The states are in order of distance, so the goal is state 0, and
    those that cannot reach it come last. A terminal state has the value 0.

    It takes about 460 bytes for each board of a row. A horizon times the states and the actions may
    be at most 10^11. Without a horizon, values come from policy iteration and linear equations.

    **The env's index observation numbers the boards differently**, so that it reveals no distance.
    `Encoder(mdp.puzzle, "index").encode(mdp.puzzle, mdp.boards)` gives the env's number of each
    state.

    Args:
        puzzle: a `Puzzle`, or anything that `load_puzzle` accepts.
        slip: the chance that a legal action is replaced by a uniformly drawn legal one.
        reward: `"cost"` or `"sparse"`.
        max_steps: the env's step limit, which is also what a dead end costs. By default the
            puzzle's own.

    Attributes:
        puzzle: the `Puzzle`.
        boards: `[state, cell]`: the coded boards.
        start: the state of the puzzle's start.
        goal: the state of its goal.
        legal: `[state, action]`: the action masks.
        next_state: `[state, action]`: where the action leads unless it slips. An illegal one
            leads to the same state.
        terminal: `[state]`: whether it is the goal or a dead end.
        distance: `[state]`: the fewest moves to the goal without slips, or -1 if there is no way.
        step_limit: the env's step limit.

    Raises:
        PegsError: if an argument has a bad value.
        TooLargeError: if solving it would not fit in memory.

    Example:
        >>> from jumping_pegs import MDP
        >>> mdp = MDP("2-2", slip=0.1)
        >>> print(round(mdp.solve().v[mdp.start], 5))
        -9.00172
        >>> uniform = mdp.legal / mdp.legal.sum(axis=1, keepdims=True)
        >>> print(round(mdp.value_of(uniform)[mdp.start], 5))
        -122.5
    """

    def __init__(
        self,
        puzzle: PuzzleLike,
        slip: float = 0.0,
        reward: str = DEFAULT_REWARD,
        *,
        max_steps: int | None = None,
    ) -> None:
        self.puzzle = load_puzzle(puzzle)
        self.slip = share("slip", slip)
        self.reward = one_of("reward", reward, REWARDS)
        self.step_limit = self.puzzle.step_limit
        if max_steps is not None:
            self.step_limit = whole_number("max_steps", max_steps, 1, _MAX_STEP_LIMIT)
        self._require_room()

        states = States(self.puzzle)
        self._states = states
        self.boards = states.boards
        self.legal = states.legal
        self.next_state = states.next_state
        self.terminal = states.terminal
        self.distance = states.distance
        self.goal = GOAL
        self.start = int(states.index(self.puzzle.batch(self.puzzle.start))[0])

    def __repr__(self) -> str:
        return f"MDP({self.puzzle!r}, slip={self.slip}, reward={self.reward!r})"

    def __len__(self) -> int:
        return len(self.boards)

    def index(self, boards: Any) -> np.ndarray:
        """The state of each board.

        Args:
            boards: one board as text, a list of such, or coded boards `[board, cell]`.

        Raises:
            PegsError: if a board does not have the puzzle's shape and pegs.
        """
        return self.unchecked_index(self.puzzle.checked(boards))

    def unchecked_index(self, boards: np.ndarray) -> np.ndarray:
        """A quicker `index`, for coded `boards[board, cell]` that are known to be the puzzle's."""
        return self._states.index(boards)

    def with_reward(self, reward: str) -> "MDP":
        """The same states and slips under another reward. It shares this one's arrays.

        Args:
            reward: `"cost"` or `"sparse"`.
        """
        other = copy.copy(self)
        other.reward = one_of("reward", reward, REWARDS)
        for cached in ("rewards", "_bonus"):
            vars(other).pop(cached, None)
        return other

    @cached_property
    def rewards(self) -> np.ndarray:
        """The expected reward of a step, as `[state, action]`. It is 0 in a terminal state."""
        return self.action_values(np.zeros(len(self)))

    def transitions(self) -> csr_array:
        """The chances of each next state, as a sparse matrix `[state * actions + action, state]`.

        So `(transitions() @ v).reshape(len(mdp), -1)` is the expected next value of each action. A
        terminal state leads to itself.
        """
        count, actions = self.legal.shape
        entries = int((self.legal.sum(axis=1) ** 2).sum()) if self.slip else self.legal.size
        require_memory("the transitions", _BYTES_PER_ENTRY * entries // 2)

        itself = np.arange(count, dtype=np.int32)[:, None]
        staying = graph_of(itself, self.terminal[:, None])
        by_action = []
        for always_this_action in np.eye(actions):
            policy = np.broadcast_to(always_this_action, self.legal.shape)
            by_action.append(staying + graph_of(self.next_state, self._carried_out(policy)))

        rows_by_state = np.arange(count * actions).reshape(actions, count).T.ravel()
        return vstack(by_action, format="csr")[rows_by_state]

    def solve(
        self, gamma: float = 1.0, horizon: int | None = None, *, masked: bool = False
    ) -> OptimalValues:
        """V* and Q*. With the cost reward and no discount, a state with no ending has `-inf`.

        Args:
            gamma: the discount, from 0 to 1.
            horizon: count only this many steps; by default all.
            masked: choose among the legal actions only. That matters where staying put with an
                illegal action is better than moving towards a dead end.

        Returns:
            An object with the arrays `v[state]` and `q[state, action]`.

        Raises:
            PegsError: if an argument has a bad value.
            TooLargeError: if the horizon is too long for so many states.
        """
        model = self._model(share("gamma", gamma), masked)
        horizon = self._checked_horizon(horizon)
        if horizon == 0:
            return OptimalValues(np.zeros(len(self)), np.zeros(self.legal.shape))

        if horizon is None:
            v = self._best_values(model)
            return OptimalValues(v, planning.action_values(model, v))

        q = planning.action_values(model, planning.values_within(model, horizon - 1))
        best_actions = self._best_actions(q, masked)
        return OptimalValues(q[np.arange(len(self)), best_actions], q)

    def value_of(
        self, probabilities: Any, gamma: float = 1.0, horizon: int | None = None
    ) -> np.ndarray:
        """The expected return of a policy from each state.

        With the cost reward, no discount and no horizon, it is `-inf` wherever the episode has any
        chance of never ending.

        Args:
            probabilities: `[state, action]`: the chance that the policy chooses the action. Rows
                must add up to 1, except those of terminal states, which are ignored.
            gamma: the discount, from 0 to 1.
            horizon: count only this many steps; by default all.

        Returns:
            `[state]` floats.

        Raises:
            PegsError: if an argument has a bad value.
            TooLargeError: if the horizon is too long for so many states; or if, on many states,
                episodes do end but typically only after billions of steps.
        """
        horizon = self._checked_horizon(horizon)
        return self._values(self._checked_policy(probabilities), gamma, horizon)

    def action_values(self, v: np.ndarray, gamma: float = 1.0) -> np.ndarray:
        """`[state, action]`: the expected reward, plus the discounted value of the next state.

        Args:
            v: `[state]`, such as `value_of` gives.
            gamma: the discount, from 0 to 1.
        """
        v = np.asarray(v, np.float64)
        if v.shape != (len(self),):
            raise PegsError(f"v must have one number for each of the {len(self):,} states")
        return planning.action_values(self._model(share("gamma", gamma)), v)

    def occupancy(
        self, probabilities: Any, gamma: float = 1.0, horizon: int | None = None, start: Any = None
    ) -> np.ndarray:
        """The expected discounted number of steps that a policy takes from each state.

        Without a discount they add up to the episode's expected length. A state to which the
        episode may return for ever has `inf`, and a terminal state has 0.

        Args:
            probabilities: `[state, action]`, as for `value_of`.
            gamma: the discount, from 0 to 1.
            horizon: count only this many steps; by default all.
            start: a board, or boards from which one is drawn uniformly; by default the puzzle's.

        Returns:
            `[state]` floats. Multiply by `probabilities` for the occupancy of each action.

        Raises:
            PegsError: if an argument has a bad value.
            TooLargeError: as for `value_of`.
        """
        horizon = self._checked_horizon(horizon)
        start_states = self.index(self.puzzle.start if start is None else start)
        if len(start_states) == 0:
            raise PegsError("start lists no boards")
        start_chances = np.bincount(start_states, minlength=len(self)) / len(start_states)

        chain = self._chain(self._checked_policy(probabilities), gamma)
        return chain.visits(start_chances, horizon)

    @cached_property
    def _bonus(self) -> np.ndarray:
        """`[state]`: what a step into it earns, beside the reward of every step."""
        reward = REWARDS[self.reward]
        bonus = np.where(self._states.dead_end, reward.dead_end * self.step_limit, 0.0)
        bonus[GOAL] = reward.goal
        return bonus

    def _model(self, gamma: float, masked: bool = False) -> planning.Model:
        return planning.Model(
            next_state=self.next_state,
            legal=self.legal,
            terminal=self.terminal,
            bonus=self._bonus,
            step_reward=REWARDS[self.reward].step,
            slip=self.slip,
            gamma=gamma,
            masked=bool(masked),
        )

    def _best_values(self, model: planning.Model) -> np.ndarray:
        """V* with no horizon, by policy iteration. Without slips, a few sweeps usually suffice."""
        if self.slip:
            return self._policy_iteration(model)

        never_ending = model.step_reward / (1 - model.gamma) if model.gamma < 1 else -np.inf
        values = np.zeros(len(self))
        if model.step_reward:
            values[~self.terminal] = never_ending
        if planning.improve(model, values, _SWEEPS_PER_POLICY):
            return values
        return self._policy_iteration(model)

    def _policy_iteration(self, model: planning.Model) -> np.ndarray:
        """Evaluate a policy exactly, improve its values by some sweeps, and take the best actions.

        The first policy heads for the goal. An action is changed only for one that is clearly
        better, so no policy along the way gets lost in loops.
        """
        states = np.arange(len(self))
        actions = np.where(self.legal, self.next_state, len(self)).argmin(axis=1)
        for _ in range(_MAX_POLICIES):
            policy = actions[:, None] == np.arange(self.puzzle.actions)
            values = self._values(policy, model.gamma, horizon=None)
            if planning.improve(model, values, _SWEEPS_PER_POLICY):
                return values

            q = planning.action_values(model, values)
            best_actions = self._best_actions(q, legal_only=model.masked or model.gamma == 1)
            best = q[states, best_actions]
            present = q[states, actions]
            is_better = ~np.isclose(present, best, rtol=_CLEARLY_BETTER, atol=0)
            if not is_better.any():
                return values
            actions = np.where(is_better, best_actions, actions)
        raise TooLargeError(f"the best values of {self.puzzle} did not converge")

    def _values(self, policy: np.ndarray, gamma: float, horizon: int | None) -> np.ndarray:
        return self._chain(policy, gamma).values(REWARDS[self.reward], self._bonus, horizon)

    def _best_actions(self, q: np.ndarray, legal_only: bool) -> np.ndarray:
        """`[state]`: an action with the highest value."""
        if not legal_only:
            return q.argmax(axis=1)
        # Finite, so that a legal action worth -inf still beats an illegal one.
        return np.where(self.legal, np.nan_to_num(q), -np.inf).argmax(axis=1)

    def _chain(self, policy: np.ndarray, gamma: float) -> Chain:
        return Chain(self._states, self._carried_out(policy), share("gamma", gamma))

    def _carried_out(self, policy: np.ndarray) -> np.ndarray:
        """`[state, action]`: the chance that the action is carried out, once slips have acted."""
        chances = np.where(self.terminal[:, None], 0.0, policy)
        if self.slip:
            slipping = self.slip * chances * self.legal
            legal_count = np.maximum(self.legal.sum(axis=1, keepdims=True), 1)
            chances -= slipping
            chances += self.legal * (slipping.sum(axis=1, keepdims=True) / legal_count)
        return chances

    def _checked_policy(self, probabilities: Any) -> np.ndarray:
        """The policy as floats, with each row scaled to add up to exactly 1."""
        policy = np.asarray(probabilities)
        if policy.shape != self.legal.shape or policy.dtype.kind not in "biuf":
            raise PegsError(
                f"probabilities must be numbers of shape {self.legal.shape}, a row for each state, "
                f"not {policy.dtype} of shape {policy.shape}"
            )

        policy = policy.astype(np.float64)
        policy[self.terminal] = 1 / self.puzzle.actions
        totals = policy.sum(axis=1, keepdims=True)
        is_valid = (policy >= 0) & (np.abs(totals - 1) <= _SUM_TOLERANCE)
        if not is_valid.all():
            state = np.flatnonzero(~is_valid.all(axis=1))[0]
            board = self.puzzle.decode(self.boards[state])
            raise PegsError(f"the probabilities on {board} must be at least 0 and add up to 1")
        policy /= totals
        return policy

    def _checked_horizon(self, horizon: int | None) -> int | None:
        if horizon is None:
            return None
        horizon = whole_number("horizon", horizon, 0, _MAX_HORIZON)
        longest = MAX_BACKUPS // self.legal.size
        if horizon > longest:
            raise TooLargeError(f"on {len(self):,} states the horizon may be at most {longest:,}")
        return horizon

    def _require_room(self) -> None:
        count = state_count(self.puzzle)
        entries = count * self.puzzle.actions
        needed = count * (2 * self.puzzle.cells + _BYTES_PER_STATE) + entries * _BYTES_PER_ENTRY
        if needed > _UNCHECKED_BYTES:
            require_memory(f"the MDP of {self.puzzle}", needed)
        if entries > _MAX_ENTRIES:
            raise TooLargeError(f"an MDP has at most {_MAX_ENTRIES:,} pairs of state and action")
