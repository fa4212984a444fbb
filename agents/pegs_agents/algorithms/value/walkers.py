"""Where value iteration gets its boards and targets: epsilon-greedy walks under the rules."""

from typing import NamedTuple

import numpy as np

from jumping_pegs.puzzle import Puzzle
from jumping_pegs.puzzle.compiled_rules import as_keys, find_moves, walk_back
from jumping_pegs.puzzle.loading import load_puzzle
from jumping_pegs.puzzle.rule_table import RULES
from pegs_agents.agent import Estimator
from pegs_agents.algorithms.shared.exploration import explore
from pegs_agents.algorithms.value.settings import ValueSettings

_MIN_DETOUR_COST = 3
_DETOUR_COST_TIMES_CELLS = 100
_STUCK_RESTART_CHANCE = 0.5
_NEAR_GOAL_SHARE = 0.5

_LIFTED_RULES = {rule.key: rule.default for rule in RULES if not rule.geometric}
"""The rules that say which pegs may move, at their defaults, under which any peg may."""


class _Step(NamedTuple):
    """One step of all the walkers. Each array has a row for each walker."""

    boards: np.ndarray
    """The boards before the step."""
    targets: np.ndarray
    """The one-step targets of those boards."""
    move_costs: np.ndarray
    """The cost of the move that was taken."""
    followed_best: np.ndarray
    """Whether the walker took the best move and did not then restart."""


class Walkers:
    """Episodes of one puzzle, which restart often and from all over its state space.

    Rules on which pegs may move, such as forward-only, leave most boards unsolvable. Those boards
    would all have the same value, which shows no way forward. So a walker may break such rules, at
    `detour_cost` a time. A high cost keeps the estimates exact and a low one makes them easy to
    learn, so by default it falls as the board grows.

    Attributes:
        boards: `[walker, cell]`: where each walker is now.
        legal: `[walker, action]`: the masks of the latest step, with those rules lifted.
    """

    def __init__(
        self, puzzle: Puzzle, count: int, settings: ValueSettings, rng: np.random.Generator
    ) -> None:
        self.puzzle = puzzle
        self._settings = settings
        self._rng = rng
        self._lenient = load_puzzle(puzzle, **_LIFTED_RULES)
        self._start = puzzle.batch(puzzle.start)
        self._goal_key = np.void(puzzle.encode(puzzle.goal))

        if settings.detour_cost is None:
            self._detour_cost = max(_MIN_DETOUR_COST, _DETOUR_COST_TIMES_CELLS / puzzle.cells)
        else:
            self._detour_cost = settings.detour_cost

        self.boards = self._restarts(count)
        self.legal = find_moves(self._lenient, self.boards).legal

    def walk(self, agent: Estimator) -> tuple[np.ndarray, np.ndarray]:
        """Take `n_steps` steps. Return the boards met and their cost-to-go targets.

        A target is the least of move cost plus estimate over the successors. Where the walker
        took that best move, the successor's own target replaces a share `trace` of its estimate,
        as in Watkins's Q(lambda). A value can so spread many moves from the goal in one round.
        """
        steps = []
        previous_boards = None
        for _ in range(self._settings.n_steps):
            step = self._step(agent, previous_boards)
            steps.append(step)
            previous_boards = step.boards

        boards = np.concatenate([step.boards for step in steps])
        targets = np.concatenate(_traced_targets(steps, self._settings.trace))
        at_goal = as_keys(boards) == self._goal_key
        return boards, np.where(at_goal, 0, targets)

    def _step(self, agent: Estimator, previous_boards: np.ndarray | None) -> _Step:
        """Move each walker epsilon-greedily, and restart those whose walks end."""
        boards = self.boards
        walkers = np.arange(len(boards))
        moves = find_moves(self._lenient, boards)
        self.legal = moves.legal

        # Both tables are `[walker, action]`. An illegal action's total is infinite.
        keeps_rules = find_moves(self.puzzle, boards).legal
        move_costs = np.where(keeps_rules, 1, 1 + self._detour_cost)
        total_costs = np.full(move_costs.shape, np.inf)
        rows, actions, next_boards = moves.successors()
        estimates = agent.cost_to_go(self.puzzle, next_boards)
        total_costs[rows, actions] = move_costs[rows, actions] + estimates

        chosen = explore(-total_costs, self.legal, self._settings.epsilon, self._rng)
        self.boards = moves.after(walkers, chosen)
        ended = self._ended_walks(previous_boards)
        self.boards[ended] = self._restarts(int(ended.sum()))

        took_best = chosen == total_costs.argmin(axis=1)
        return _Step(
            boards=boards,
            targets=np.minimum(total_costs.min(axis=1), self.puzzle.step_limit),
            move_costs=move_costs[walkers, chosen],
            followed_best=took_best & ~ended,
        )

    def _ended_walks(self, boards_two_moves_ago: np.ndarray | None) -> np.ndarray:
        """`[walker]`: whether it must restart, now that it has moved."""
        count = len(self.boards)
        keys = as_keys(self.boards)

        had_no_move = ~self.legal.any(axis=1)
        at_goal = keys == self._goal_key
        by_chance = self._rng.random(count) < 1 / self._settings.walk_length
        ended = had_no_move | at_goal | by_chance

        if boards_two_moves_ago is not None:  # A walker that steps straight back is probably stuck.
            stepped_back = keys == as_keys(boards_two_moves_ago)
            gives_up = self._rng.random(count) < _STUCK_RESTART_CHANCE
            ended |= stepped_back & gives_up
        return ended

    def _restarts(self, count: int) -> np.ndarray:
        """New boards: standard starts, shuffles, and random walks from the goal or the start."""
        rng = self._rng
        # Without jumps, pegs cannot pass each other freely and most shuffles are unsolvable.
        shuffle_chance = self._settings.shuffled if self._lenient.max_jump else 0.0

        elsewhere = rng.random(count) >= self._settings.from_start
        would_shuffle = rng.random(count) < shuffle_chance
        shuffled = elsewhere & would_shuffle
        walked = np.flatnonzero(elsewhere & ~would_shuffle)

        boards = np.repeat(self._start, count, axis=0)
        boards[shuffled] = rng.permuted(boards[shuffled], axis=1)
        boards[walked] = self._random_walks(len(walked))
        return boards

    def _random_walks(self, count: int) -> np.ndarray:
        """Boards a random walk from the goal or the start, of log-uniform length up to cells**2."""
        puzzle = self._lenient
        rng = self._rng
        lengths = puzzle.cells ** rng.uniform(0, 2, count)
        near_goal = rng.random(count) < _NEAR_GOAL_SHARE
        near_start = ~near_goal

        boards = np.empty((count, puzzle.cells), np.uint8)
        boards[near_goal] = walk_back(puzzle, puzzle.goal, lengths[near_goal], rng)
        boards[near_start] = walk_back(puzzle, puzzle.start, lengths[near_start], rng)
        return boards


def _traced_targets(steps: list[_Step], trace: float) -> list[np.ndarray]:
    """Each step's targets, corrected by those of later steps for as long as play was greedy.

    Say that a board's one-step target is 5, and its best move costs 1 and leads to a board whose
    target is 2. The correction is 1 + 2 - 5 = -2, so with a trace of 0.5 the target becomes 4.
    """
    targets = [step.targets for step in steps]
    for t in reversed(range(len(steps) - 1)):
        correction = steps[t].move_costs + targets[t + 1] - targets[t]
        weight = np.where(steps[t].followed_best, trace, 0.0)
        targets[t] = targets[t] + weight * correction
    return targets
