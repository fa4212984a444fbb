"""The hooks that add a training env's episodes to a run's totals. They change nothing in it."""

from collections.abc import Mapping
from typing import Any

import numpy as np

from jumping_pegs.env.batch import Batch
from jumping_pegs.env.episode_state import EpisodeState
from jumping_pegs.env.hooks import BatchHook, EnvHook
from jumping_pegs.env.kernels import StepResult
from jumping_pegs.env.rewards import REWARDS
from jumping_pegs.env.single import JumpingPegsEnv
from jumping_pegs.env.task import Task
from jumping_pegs.puzzle import Puzzle
from pegs_experiments.diagnosis.exact_values import ExactValues

_MAX_BUFFERED_STEPS = 2**14
_MAX_BUFFERED_CELLS = 2**22
"""Boards are looked up in bulk, once either of these is reached."""

_Positions = tuple[np.ndarray, np.ndarray]
"""`[env]` indices of puzzles, and `[env, cell]` boards."""


class EpisodeTotals:
    """What all the hooks of one run have seen.

    Attributes:
        episodes: those that have ended since the previous evaluation.
        total_return: their sum of returns.
        steps: the steps since the run began.
        resets: the envs that a batch's `step` has only reset, as in Gymnasium's next-step mode.
        first_success: the steps at the end of the first solved episode, if there was one.
        all_standard: whether every episode had its puzzle's own start and goal.
        all_default_limits: whether every episode had its puzzle's default step limit.
        regret: the best returns from the starts of all episodes, less their returns.
        visited: by puzzle, `[state]`: whether it was visited.
    """

    def __init__(self, exact_values: Mapping[Puzzle, ExactValues]) -> None:
        self.exact_values = dict(exact_values)
        self.episodes = 0
        self.total_return = 0.0
        self.steps = 0
        self.resets = 0
        self.first_success: int | None = None
        self.all_standard = True
        self.all_default_limits = True
        self.regret = 0.0
        self.visited = {
            puzzle: np.zeros(len(exact.mdp), bool) for puzzle, exact in exact_values.items()
        }

    def drop_exact_values(self) -> None:
        """From now on, there is no regret and there are no visits."""
        self.exact_values = {}
        self.visited = {}


class StatisticsHook:
    """Adds one env's episodes to the totals. `task` is the env's, under any outer step limit.

    Attributes:
        start_boards: `[env, cell]`: where each env's episode began.
    """

    start_boards: np.ndarray

    def __init__(self, totals: EpisodeTotals, env: Batch | JumpingPegsEnv, task: Task) -> None:
        self._totals = totals
        self._env = env
        self._puzzles = task.puzzles
        self._step_reward = REWARDS[task.reward].step
        self._outer_limit = None if task is env.task else task.max_steps
        starts = [task.encoder.padded(puzzle.batch(puzzle.start)) for puzzle in task.puzzles]
        self._standard_starts = np.concatenate(starts)
        self._default_limits = np.array([puzzle.step_limit for puzzle in task.puzzles])
        self._starts_vary = task.starts != "standard" or task.scramble > 0

        has_other_goals = task.goals not in (None, [task.puzzles[0].goal])
        if has_other_goals:
            totals.all_standard = False
        if has_other_goals or not totals.exact_values.keys() >= set(task.puzzles):
            totals.drop_exact_values()

        # Not looked up yet:
        self._visits: list[_Positions] = []
        self._starts_of_ended: list[_Positions] = []
        env.episode_hook = self  # type: ignore[assignment]

    def __reduce__(self) -> tuple[Any, ...]:
        """A copy of the env has no hook."""
        return type(None), ()

    def detach(self) -> None:
        self.flush()
        self._env.episode_hook = None

    def flush(self) -> None:
        """Mark the boards that were visited, and add the best return of each episode that ended."""
        totals = self._totals
        for puzzle, states in self._states(self._visits):
            totals.visited[puzzle][states] = True
        for puzzle, states in self._states(self._starts_of_ended):
            totals.regret += float(totals.exact_values[puzzle].best_returns[states].sum())
        self._visits = []
        self._starts_of_ended = []

    def _attach_midway(self) -> None:
        """An episode began unseen. Unless it was at the standard start, its regret is unknown."""
        if self._starts_vary:
            self._totals.drop_exact_values()

    def _begin(self, indices: np.ndarray | int, puzzles: Any, boards: np.ndarray) -> None:
        self.start_boards[indices] = boards
        totals = self._totals
        if totals.all_standard and not np.array_equal(boards, self._standard_starts[puzzles]):
            totals.all_standard = False

    def _note_limits(self, puzzles: Any, limits: Any) -> None:
        """The step limit can be set while an env runs, so its first value does not say it all."""
        if self._outer_limit:
            limits = np.minimum(limits, self._outer_limit)
        if np.any(limits != self._default_limits[puzzles]):
            self._totals.all_default_limits = False

    def _visit(self, puzzles: np.ndarray, boards: np.ndarray) -> None:
        self._visits.append((puzzles, boards))
        if len(self._visits) > min(
            _MAX_BUFFERED_STEPS, _MAX_BUFFERED_CELLS // self.start_boards.size
        ):
            self.flush()

    def _end(
        self,
        indices: np.ndarray,
        positions: _Positions,
        lengths: np.ndarray,
        last_rewards: np.ndarray,
        any_solved: bool,
    ) -> None:
        # Every step but the last earned the plain step reward.
        returns = float(last_rewards.sum() + (lengths.sum() - len(indices)) * self._step_reward)
        totals = self._totals
        totals.episodes += len(indices)
        totals.total_return += returns
        if any_solved and totals.first_success is None:
            totals.first_success = totals.steps

        if totals.exact_values:
            totals.regret -= returns
            self._starts_of_ended.append((positions[0], self.start_boards[indices]))
            self._visit(*positions)

    def _states(self, positions: list[_Positions]) -> list[tuple[Puzzle, np.ndarray]]:
        """For each puzzle, the states of its boards among these."""
        exact_values = self._totals.exact_values
        if not positions or not exact_values:
            return []
        all_puzzles, all_boards = map(np.concatenate, zip(*positions, strict=True))

        states = []
        for index, puzzle in enumerate(self._puzzles):
            boards = all_boards[all_puzzles == index, : puzzle.cells]
            states.append((puzzle, exact_values[puzzle].mdp.unchecked_index(boards)))
        return states


class BatchStatisticsHook(StatisticsHook, BatchHook):
    def __init__(self, totals: EpisodeTotals, batch: Batch, task: Task) -> None:
        super().__init__(totals, batch, task)
        self._state = batch.state
        self._step_limits = batch.step_limits
        self.start_boards = self._standard_starts[batch.state.puzzle]
        if batch.state.steps.any():
            self._attach_midway()

    def before_step(self, actions: np.ndarray, skipped: np.ndarray) -> None:
        state = self._state
        (new,) = (state.steps == 0).nonzero()
        if len(new) > 0:
            self._begin(new, state.puzzle[new], state.boards[new])
            self._note_limits(state.puzzle[new], self._step_limits[new])
        if self._totals.exact_values:
            self._visit(state.puzzle.copy(), state.boards.copy())

    def after_step(self, result: StepResult, skipped: np.ndarray) -> None:
        state = self._state
        resets = int(np.count_nonzero(skipped))
        self._totals.resets += resets
        self._totals.steps += len(state.steps) - resets
        has_ended = result.terminated | result.truncated
        if self._outer_limit:
            has_ended |= (state.steps == self._outer_limit) & ~skipped

        (ended,) = has_ended.nonzero()
        if len(ended) > 0:
            positions = (state.puzzle[ended], state.boards[ended])
            any_solved = bool(result.solved.any())
            self._end(ended, positions, state.steps[ended], result.reward[ended], any_solved)


class SingleStatisticsHook(StatisticsHook, EnvHook):
    """It sees its env as a batch of one."""

    def __init__(self, totals: EpisodeTotals, env: JumpingPegsEnv, task: Task) -> None:
        super().__init__(totals, env, task)
        self._encoder = task.encoder
        self._goals = [puzzle.encode(puzzle.goal) for puzzle in task.puzzles]
        self.start_boards = self._standard_starts[:1].copy()
        self._latest_board: bytes | None = None

    def before_step(self, episode: EpisodeState, action: int) -> None:
        puzzle = episode.puzzle_index
        board = bytes(episode.codes)
        if episode.steps > 0 and self._latest_board is None:
            self.start_boards[0] = self._standard_starts[puzzle]
            self._attach_midway()

        was_put_here = self._latest_board not in (None, board)  # As by `set_state`.
        if episode.steps == 0 or was_put_here:
            puzzles, boards = self._positions(puzzle, board)
            self._begin(0, puzzle, boards[0])
            self._note_limits(puzzle, episode.step_limit)
            if self._totals.exact_values:
                self._visit(puzzles, boards)

    def after_step(self, episode: EpisodeState, reward: float, done: bool) -> None:
        puzzle = episode.puzzle_index
        board = bytes(episode.codes)
        steps = episode.steps
        self._totals.steps += 1
        self._latest_board = board
        if done or steps == self._outer_limit:
            positions = self._positions(puzzle, board)
            is_solved = board == self._goals[puzzle]
            self._end(np.zeros(1, int), positions, np.array([steps]), np.array([reward]), is_solved)
        elif self._totals.exact_values:
            self._visit(*self._positions(puzzle, board))

    def _positions(self, puzzle: int, board: bytes) -> _Positions:
        return np.array([puzzle]), self._encoder.padded(np.frombuffer(board, np.uint8)[None])
