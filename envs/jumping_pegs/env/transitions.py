"""The transition model of an env with the `index` observation, in FrozenLake's form."""

import operator
from collections.abc import Iterator, Mapping

import numpy as np

from jumping_pegs.env.observations import IndexEncoder
from jumping_pegs.env.rewards import REWARDS
from jumping_pegs.env.task import Task
from jumping_pegs.puzzle.compiled_rules import find_moves
from jumping_pegs.puzzle.counting import state_count

Transition = tuple[float, int, float, bool]
"""`(probability, next_state, reward, terminated)`"""
ByAction = dict[int, list[Transition]]

_BLOCK = 256
"""The states whose transitions are worked out together, when one of them is first asked for."""


class Transitions(Mapping[int, ByAction]):
    """`P[state][action]`. The goal and any dead end lead to themselves, with no reward."""

    def __init__(self, task: Task) -> None:
        assert isinstance(task.encoder, IndexEncoder)
        self.task = task
        (self._puzzle,) = task.puzzles
        self._ranking = task.encoder.ranking
        self._states = range(state_count(self._puzzle))
        self._goal = int(self._ranking.ranks(self._puzzle.batch(self._puzzle.goal))[0])
        self._built: dict[int, ByAction] = {}

    def __len__(self) -> int:
        return len(self._states)

    def __iter__(self) -> Iterator[int]:
        return iter(self._states)

    def __getitem__(self, state: int) -> ByAction:
        if state not in self._built:
            if state not in self._states:
                raise KeyError(state)
            first = operator.index(state) // _BLOCK * _BLOCK
            self._build(np.array(self._states[first : first + _BLOCK]))
        return self._built[state]

    def __repr__(self) -> str:
        return f"<the transitions of the {len(self):,} states of {self._puzzle}>"

    def _build(self, states: np.ndarray) -> None:
        moves = find_moves(self._puzzle, self._ranking.boards(states))
        rows, actions, next_boards = moves.successors()
        next_states = self._ranking.ranks(next_boards)

        reward = REWARDS[self.task.reward]
        (step_limit,) = self.task.limits
        is_solved = next_states == self._goal
        is_dead_end = ~is_solved & ~find_moves(self._puzzle, next_boards).legal.any(axis=1)
        rewards = reward.step + reward.goal * is_solved + reward.dead_end * step_limit * is_dead_end
        terminated = is_solved | is_dead_end
        results = zip(next_states.tolist(), rewards.tolist(), terminated.tolist(), strict=True)

        legal_results: list[dict[int, tuple[int, float, bool]]] = [{} for _ in states]
        for row, action, result in zip(rows.tolist(), actions.tolist(), results, strict=True):
            legal_results[row][action] = result
        for state, result_by_action in zip(states.tolist(), legal_results, strict=True):
            self._built[state] = self._by_action(state, result_by_action)

    def _by_action(self, state: int, legal: dict[int, tuple[int, float, bool]]) -> ByAction:
        """`legal` maps each legal action to (next state, reward, terminated), without slips."""
        actions = range(self.task.actions)
        if state == self._goal or not legal:
            return {action: [(1.0, state, 0.0, True)] for action in actions}

        step_reward = REWARDS[self.task.reward].step
        by_action = {action: [(1.0, state, step_reward, False)] for action in actions}
        slip = self.task.slip
        chance_by_slip = slip / len(legal)
        for action, own_result in legal.items():
            transitions = [(1 - slip + chance_by_slip, *own_result)]
            if slip:
                others = [result for other, result in legal.items() if other != action]
                transitions += [(chance_by_slip, *result) for result in others]
            by_action[action] = transitions
        return by_action
