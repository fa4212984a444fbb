"""Where value iteration gets its boards and targets: epsilon-greedy walks under the rules."""

import numpy as np

from jumping_pegs.puzzle import Puzzle
from jumping_pegs.puzzle.compiled_rules import as_keys, find_moves, walk_back
from jumping_pegs.puzzle.loading import load_puzzle
from pegs_agents.agent import Estimator
from pegs_agents.algorithms.shared.exploration import explore
from pegs_agents.algorithms.value.settings import ValueSettings


class Walkers:
    """Games of one puzzle, which restart often and from all over its boards.

    Forward-only and opposite-only rules leave most boards unsolvable, and a flat "never" shows
    no way forward. So a walker may break those two rules, at `detour_cost` a time. A high price
    keeps the estimates exact and a low one makes them easy to learn, so by default it falls as
    the board grows.
    """

    def __init__(
        self, puzzle: Puzzle, count: int, settings: ValueSettings, rng: np.random.Generator
    ) -> None:
        self.puzzle, self._settings, self._rng = puzzle, settings, rng
        self._lenient = load_puzzle(puzzle, forward_only=False, opposite_only=False)
        self._start, self._goal = puzzle.batch(puzzle.start), np.void(puzzle.encode(puzzle.goal))
        price = settings.detour_cost
        self._detour_cost = max(3, 100 / puzzle.cells) if price is None else price
        self.boards = self._restarts(count)
        self.legal = find_moves(self._lenient, self.boards).legal

    def walk(self, agent: Estimator) -> tuple[np.ndarray, np.ndarray]:
        """Take `n_steps` steps. Return the boards met and their cost-to-go targets.

        A target is the least of move cost plus estimate over the successors. Where the walker
        took that best move, the successor's own target replaces a share `trace` of its estimate,
        so that news from the goal travels many moves in one round.
        """
        settings, each = self._settings, np.arange(len(self.boards))
        met: list[np.ndarray] = []
        targets, move_costs, followed = [], [], []
        for _ in range(settings.n_steps):
            boards, moves = self.boards, find_moves(self._lenient, self.boards)
            rows, actions, after = moves.successors()
            self.legal = moves.legal
            cost = 1 + self._detour_cost * ~find_moves(self.puzzle, boards).legal
            total = np.full(cost.shape, np.inf)
            total[rows, actions] = cost[rows, actions] + agent.cost_to_go(self.puzzle, after)
            chosen = explore(-total, self.legal, settings.epsilon, self._rng)
            self.boards = moves.after(each, chosen)

            ended = ~self.legal.any(axis=1) | (as_keys(self.boards) == self._goal)
            ended |= self._rng.random(len(each)) < 1 / settings.walk_length
            if met:  # A walker that steps straight back is probably stuck.
                stuck = as_keys(self.boards) == as_keys(met[-1])
                ended |= stuck & (self._rng.random(len(each)) < 0.5)
            self.boards[ended] = self._restarts(int(ended.sum()))

            met.append(boards)
            targets.append(np.minimum(total.min(axis=1), self.puzzle.step_limit))
            move_costs.append(cost[each, chosen])
            followed.append(~ended & (chosen == total.argmin(axis=1)))
        for t in reversed(range(settings.n_steps - 1)):
            correction = move_costs[t] + targets[t + 1] - targets[t]
            targets[t] = targets[t] + settings.trace * followed[t] * correction
        boards = np.concatenate(met)
        return boards, np.where(as_keys(boards) == self._goal, 0, np.concatenate(targets))

    def _restarts(self, count: int) -> np.ndarray:
        """Standard starts, shuffles, and random walks of every length from the goal or start."""
        puzzle, settings, rng = self._lenient, self._settings, self._rng
        boards = np.repeat(self._start, count, axis=0)
        elsewhere = rng.random(count) >= settings.from_start
        # Without jumps, pegs cannot pass each other freely and most shuffles are unsolvable.
        shuffled = elsewhere & (rng.random(count) < settings.shuffled * bool(puzzle.max_jump))
        boards[shuffled] = rng.permuted(boards[shuffled], axis=1)
        walked = np.flatnonzero(elsewhere & ~shuffled)
        lengths = puzzle.cells ** rng.uniform(0, 2, len(walked))
        near_goal = rng.random(len(walked)) < 0.5
        for end, chosen in ((puzzle.goal, near_goal), (puzzle.start, ~near_goal)):
            boards[walked[chosen]] = walk_back(puzzle, end, lengths[chosen], rng)
        return boards
