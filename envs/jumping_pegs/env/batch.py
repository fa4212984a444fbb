"""Many envs stepped by one compiled loop: the core of the Gymnasium and SB3 vector adapters."""

from collections.abc import Sequence
from typing import Any

import numpy as np

from jumping_pegs.env import kernels
from jumping_pegs.env.hooks import BatchHook
from jumping_pegs.env.kernels import BatchState, Puzzles, ResetConfigs, StepResult, as_records
from jumping_pegs.env.observations import Encoder, PlanesEncoder
from jumping_pegs.env.rewards import REWARDS
from jumping_pegs.env.starts import Position
from jumping_pegs.env.task import Task
from jumping_pegs.errors import PegsError, TooLargeError, whole_number
from jumping_pegs.puzzle.definition import Puzzle

MAX_ENVS = 2**20

_MAX_NUMBERS_PER_STEP = 2**28  # 1 GiB of float32.
_MAX_MOVES_PER_RESET_CALL = 2**23
_MAX_UNROLLED_WINDOW = 8
_RESULT_FLAGS = len(StepResult._fields) - 1  # Every field but the reward.
_RULES_OF_FREE_PLAY = {"max_jump", "ring", "sides"}
"""The rules under which any peg may still take any route, as `kernels.step_freely` assumes."""


class Batch:
    """`size` envs of one task's puzzles. Every array that a method returns is new.

    Attributes:
        task: the task that the batch was made for.
        tasks: `[env]`: the variant of that task which it follows.
        size: the number of envs.
        envs: the state of all the envs, which the kernels change in place.
        reward: the reward function.
        hook: is told of each reset and step, if it is set.
    """

    episode_hook: BatchHook | None = None

    def __init__(self, task: Task, size: int) -> None:
        self.task = task
        self.size = whole_number("num_envs", size, 1, MAX_ENVS)
        numbers_per_env = task.encoder.size + task.encoder.cells + task.actions
        if size * numbers_per_env > _MAX_NUMBERS_PER_STEP:
            raise TooLargeError(f"{size:,} of these envs would take over 1 GiB for each step")

        self.reward = REWARDS[task.reward]
        self._puzzles = _stacked_puzzles(task)
        self._moves_freely = _moves_freely(task.puzzles[0], self._puzzles)
        self._table_records = as_records(self._puzzles.table.source)
        self._prepare_observations(task.encoder, task.puzzles)

        self.state = _empty_state(task, size)
        self._limits = np.zeros(size, np.int64)
        self._all_rows = np.arange(size)
        self._skip_none = np.zeros(size, bool)
        self.follow([task] * size)

        first = task.puzzles[0]
        self.reset(start=(0, first.encode(first.start)))

    def follow(self, tasks: Sequence[Task]) -> None:
        """From its next reset on, let each env follow its own variant of the task."""
        self.tasks = list(tasks)
        distinct = list(dict.fromkeys(tasks))
        config_of = {task: config for config, task in enumerate(distinct)}

        listed: list[Position] = []
        first_listed = [0]
        for task in distinct:
            listed += task.start_distribution.listed
            first_listed.append(len(listed))

        self._reset_configs = ResetConfigs(
            of_env=np.array([config_of[task] for task in tasks]),
            limits=np.array([task.limits for task in distinct]),
            scramble=np.array([task.scramble for task in distinct]),
            shuffled=np.array([task.start_distribution.shuffled for task in distinct]),
            first_listed=np.array(first_listed),
            listed_puzzles=np.array([index for index, _ in listed], np.int64),
            listed_boards=self._padded([codes for _, codes in listed]),
        )
        longest_scramble = max(task.scramble for task in distinct)
        self._resets_per_call = _MAX_MOVES_PER_RESET_CALL // (1 + longest_scramble)

    def seed(self, env: int, rng: np.random.Generator) -> None:
        """Seed the stream from which one env draws its starts and slips."""
        self.state.streams[env] = rng.integers(2**63)

    def reset(self, rows: np.ndarray | None = None, start: Position | None = None) -> None:
        """Begin new episodes in some envs or all, at a given position or at drawn ones."""
        if rows is None:
            rows = self._all_rows
        if start is None:
            self._begin_episodes(rows, sample=True)
        else:
            self.start_at(rows, start)
        if self.episode_hook:
            self.episode_hook.after_reset(rows)

    def start_at(self, rows: np.ndarray, start: Position) -> None:
        """`reset` at a given position, without calling the hook."""
        puzzle_index, board = start
        self.state.puzzle[rows] = puzzle_index
        self.state.boards[rows] = self._padded([board])
        self._begin_episodes(rows, sample=False)

    def restore(self, saved: Sequence[np.ndarray]) -> None:
        """Put back envs that were saved as `list(state)`."""
        for array, values in zip(self.state, saved, strict=True):
            array[...] = values
        self._limits[:] = self._reset_configs.limits[self._reset_configs.of_env, self.state.puzzle]

    @property
    def step_limits(self) -> np.ndarray:
        """`[env]`: the step limit of its present episode."""
        return self._limits

    def step(self, actions: Any, skip: np.ndarray | None = None) -> StepResult:
        """Take one action in each env, except where `skip` is true."""
        actions = self._checked(actions)
        if skip is None:
            skip = self._skip_none
        if self.task.slip:
            actions = self.slipped(actions, self.masks() & ~skip[:, None])

        if self.episode_hook:
            self.episode_hook.before_step(actions, skip)
        result = self.empty_result()
        if self._moves_freely:
            self._step_freely(actions, skip, result)
        else:
            kernels.step(
                self._puzzles, self.state, self._limits, self.reward, actions, skip, result
            )
        if self.episode_hook:
            self.episode_hook.after_step(result, skip)
        return result

    def slipped(self, actions: np.ndarray, legal: np.ndarray) -> np.ndarray:
        """`[env]`: the actions that are carried out, given those chosen and the masks."""
        carried_out = actions.astype(np.int64)  # A copy.
        kernels.slip(self.task.slip, legal, self.state.streams, carried_out)
        return carried_out

    def empty_result(self) -> StepResult:
        """The result of envs that have not moved: no reward, and every flag false."""
        rewards = np.zeros(self.size)
        flags = np.zeros((_RESULT_FLAGS, self.size), bool)
        return StepResult(rewards, *flags)

    def observe(self, rows: np.ndarray | None = None) -> np.ndarray:
        """The observations of some envs or all."""
        if rows is None:
            rows = self._all_rows

        encoder = self.task.encoder
        if encoder.is_index:
            return encoder.encode(self.task.puzzles[0], self.state.boards[rows, :-1])
        if encoder.shows_goal:
            observations = self._observe_planes(rows)
        elif encoder.windowed:
            observations = self._observe_windows(rows)
        else:
            observations = self._observe_boards(rows)
        return observations.reshape(len(rows), *encoder.shape)

    def boards(self) -> np.ndarray:
        """`[env, cell]`: the coded boards. Smaller puzzles are padded with `off_board`."""
        return self.state.boards[:, :-1].copy()

    def masks(self) -> np.ndarray:
        """`[env, action]`: whether the action is legal."""
        return self.state.sources >= 0

    def position(self, env: int) -> Position:
        """One env's puzzle index and coded board."""
        index = int(self.state.puzzle[env])
        cells = self.task.puzzles[index].cells
        return index, self.state.boards[env, :cells].tobytes()

    def _begin_episodes(self, rows: np.ndarray, sample: bool) -> None:
        # Long random walks take many short calls, so that Ctrl-C is heard.
        for first in range(0, len(rows), self._resets_per_call):
            chunk = rows[first : first + self._resets_per_call]
            kernels.reset(
                self._puzzles, self._reset_configs, self.state, self._limits, chunk, sample
            )

    def _checked(self, actions: Any) -> np.ndarray:
        """The actions as an array that the kernels can trust: they check no index themselves."""
        actions = np.asarray(actions)
        if actions.shape != (self.size,) or actions.dtype.kind not in "iu":
            raise PegsError(f"expected {self.size} whole-number actions in a flat array")
        actions = np.ascontiguousarray(actions, np.int64)
        if not kernels.all_below(actions, self.task.actions):
            raise PegsError(f"actions must be from 0 to {self.task.actions - 1}")
        return actions

    def _step_freely(self, actions: np.ndarray, skip: np.ndarray, result: StepResult) -> None:
        # This view is not kept: in a copy of the batch it would no longer share the envs' memory.
        source_records = as_records(self.state.sources)
        tables = (self._table_records, self._puzzles.first_row, self._puzzles.goals, source_records)
        kernels.step_freely(
            tables,
            tuple(self.state),
            self._limits,
            tuple(self.reward),
            actions,
            skip,
            tuple(result),
        )

    def _prepare_observations(self, encoder: Encoder, puzzles: Sequence[Puzzle]) -> None:
        """Make the tables that the observation kernels read. `kernels` describes them."""
        self._pattern = as_records(encoder.pattern)
        if isinstance(encoder, PlanesEncoder):
            self._places = np.concatenate([encoder.places(puzzle) for puzzle in puzzles])
            # An observation begins as its puzzle's goal planes, with the board's planes empty.
            solved = [encoder.encode(puzzle, puzzle.batch(puzzle.goal)) for puzzle in puzzles]
            self._goal_planes = np.concatenate(solved)
            self._goal_planes[:, : encoder.channels] = 0
        elif encoder.windowed:
            windows = np.concatenate([encoder.windows(puzzle) for puzzle in puzzles])
            padding_cell = encoder.cells
            self._windows = np.where(windows < 0, padding_cell, windows).astype(np.uint16)

    def _observe_boards(self, rows: np.ndarray) -> np.ndarray:
        encoder = self.task.encoder
        out = np.empty((len(rows), encoder.cells, encoder.channels), np.float32)
        kernels.observe_boards(self.state.boards, self._pattern, rows, as_records(out))
        return out

    def _observe_windows(self, rows: np.ndarray) -> np.ndarray:
        state = self.state
        holes = state.holes.shape[1]
        window_cells = self._windows.shape[1]
        out = np.empty((len(rows), holes, window_cells, self.task.encoder.channels), np.float32)

        unrolled_length = window_cells if window_cells <= _MAX_UNROLLED_WINDOW else 1
        kernels.observe_windows(
            (state.puzzle, state.boards, state.holes),
            self._puzzles.first_row,
            self._windows,
            self._pattern,
            rows,
            as_records(out),
            (0,) * unrolled_length,
        )
        return out

    def _observe_planes(self, rows: np.ndarray) -> np.ndarray:
        encoder = self.task.encoder
        out = self._goal_planes[self.state.puzzle[rows]]
        flat_planes = out.reshape(len(rows), encoder.shape[0], -1)
        kernels.observe_planes(
            self.state, self._puzzles.first_row, self._places, encoder.channel, rows, flat_planes
        )
        return out

    def _padded(self, boards: Sequence[bytes]) -> np.ndarray:
        """Coded boards of any lengths, as the rows of an array as wide as the envs' boards."""
        width = self.state.boards.shape[1]
        padding = bytes([self.task.encoder.off_board])
        joined = bytearray().join(board.ljust(width, padding) for board in boards)
        return np.frombuffer(joined, np.uint8).reshape(-1, width)


def _stacked_puzzles(task: Task) -> Puzzles:
    """The task's puzzles as arrays. They have the same rules, so only the routes are stacked."""
    first = task.puzzles[0]
    source = np.concatenate([puzzle.geometry.sources for puzzle in task.puzzles])
    cell_counts = [puzzle.cells for puzzle in task.puzzles]

    starts = []
    goals = []
    for puzzle in task.puzzles:
        start, goal = task.encoder.padded(puzzle.batch(puzzle.start, puzzle.goal))
        starts.append(start)
        goals.append(goal)

    return Puzzles(
        table=first.table._replace(source=source),
        backward=first.backward_table._replace(source=source),
        first_row=np.cumsum([0, *cell_counts]),
        starts=np.array(starts),
        goals=np.array(goals),
    )


def _moves_freely(first: Puzzle, stacked: Puzzles) -> bool:
    """Whether `kernels.step_freely` can play these puzzles, which have the rules of the first."""
    if first.holes != 1 or not _RULES_OF_FREE_PLAY.issuperset(first.rules):
        return False
    cell_has_route = (stacked.table.source >= 0).any(axis=1)
    return bool(cell_has_route.all())


def _empty_state(task: Task, size: int) -> BatchState:
    """Room for the envs, with unseeded random streams. A reset fills in the rest."""
    return BatchState(
        puzzle=np.zeros(size, np.int64),
        boards=np.zeros((size, task.encoder.cells + 1), np.uint8),
        holes=np.zeros((size, task.puzzles[0].holes), np.int16),
        sources=np.zeros((size, task.actions), np.int16),
        misplaced=np.zeros(size, np.int32),
        steps=np.zeros(size, np.int64),
        streams=np.random.SeedSequence().generate_state(size, np.uint64),
    )
