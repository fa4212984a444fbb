"""Many games stepped by one compiled loop: the core of the Gymnasium and SB3 vector adapters."""

from collections.abc import Sequence
from typing import Any

import numpy as np

from jumping_pegs.env import kernels
from jumping_pegs.env.kernels import BatchState, Outcome, Plans, Puzzles, as_records
from jumping_pegs.env.observations import PlanesEncoder
from jumping_pegs.env.rewards import REWARDS
from jumping_pegs.env.starts import Position
from jumping_pegs.env.task import Task
from jumping_pegs.errors import PegsError, TooLargeError, whole_number

MAX_ENVS = 2**20
_MAX_NUMBERS = 2**28
_MOST_UNROLLED = 8


class Batch:
    """`size` games of one task's puzzles. Every array that a method returns is new."""

    def __init__(self, task: Task, size: int) -> None:
        self.task, self.size = task, whole_number("num_envs", size, 1, MAX_ENVS)
        encoder, puzzles = task.encoder, task.puzzles
        if size * (encoder.size + encoder.cells + task.actions) > _MAX_NUMBERS:
            raise TooLargeError(f"{size:,} of these games would take over 1 GiB for each step")
        source = np.concatenate([puzzle.geometry.sources for puzzle in puzzles])
        ends = np.stack([encoder.padded(p.batch(p.start, p.goal)) for p in puzzles], axis=1)
        self._puzzles = Puzzles(
            puzzles[0].table._replace(source=source),
            puzzles[0].backward_table._replace(source=source),
            np.cumsum([0] + [puzzle.cells for puzzle in puzzles]),
            ends[0].copy(),
            ends[1].copy(),
        )
        self._backdrops: np.ndarray | None = None
        if isinstance(encoder, PlanesEncoder):
            self._cells = np.concatenate([encoder.places(puzzle) for puzzle in puzzles])
            self._backdrops = np.concatenate([encoder.encode(p, p.batch(p.goal)) for p in puzzles])
            self._backdrops[:, : encoder.channels] = 0
        else:
            windows = np.concatenate([encoder.windows(puzzle) for puzzle in puzzles])
            self._cells = np.where(windows < 0, encoder.cells, windows).astype(np.uint16)
        restricted = puzzles[0].rules.keys() - {"max_jump", "ring", "sides"}
        self._free = puzzles[0].holes == 1 and not restricted and (source >= 0).any(axis=1).all()
        self.games = BatchState(
            puzzle=np.zeros(size, np.int64),
            boards=np.zeros((size, encoder.cells + 1), np.uint8),
            holes=np.zeros((size, puzzles[0].holes), np.int16),
            sources=np.zeros((size, task.actions), np.int16),
            misplaced=np.zeros(size, np.int32),
            steps=np.zeros(size, np.int64),
            streams=np.random.SeedSequence().generate_state(size, np.uint64),
        )
        self._limits, self.reward = np.zeros(size, np.int64), REWARDS[task.reward]
        self._pattern = as_records(encoder.pattern)
        self._tables = (as_records(source), self._puzzles.first_row, self._puzzles.goals)
        self._all, self._none = np.arange(size), np.zeros(size, bool)
        self.follow([task] * size)
        self.reset(start=(0, puzzles[0].encode(puzzles[0].start)))

    def follow(self, tasks: Sequence[Task]) -> None:
        """From its next reset on, let each game follow its own variant of the task."""
        self.tasks, plans = list(tasks), dict.fromkeys(tasks)
        number = {task: plan for plan, task in enumerate(plans)}
        listed = [position for task in plans for position in task.deal.listed]
        self._resets_at_once = 2**23 // (1 + max(task.scramble for task in plans))
        self._plans = Plans(
            of_game=np.array([number[task] for task in tasks]),
            limits=np.array([task.limits for task in plans]),
            scramble=np.array([task.scramble for task in plans]),
            shuffled=np.array([task.deal.shuffled for task in plans]),
            first_listed=np.cumsum([0] + [len(task.deal.listed) for task in plans]),
            listed_puzzles=np.array([index for index, _ in listed], np.int64),
            listed_boards=self._padded([codes for _, codes in listed]),
        )

    def seed(self, game: int, rng: np.random.Generator) -> None:
        """Seed the stream from which one game draws its starts."""
        self.games.streams[game] = rng.integers(2**63)

    def reset(self, rows: np.ndarray | None = None, start: Position | None = None) -> None:
        """Begin new episodes in some rows or all, from a given puzzle and board or a drawn one."""
        rows = self._all if rows is None else rows
        if start is not None:
            self.games.puzzle[rows], self.games.boards[rows] = start[0], self._padded([start[1]])
        for first in range(0, len(rows), self._resets_at_once):  # So that Ctrl-C is heard.
            some = rows[first : first + self._resets_at_once]
            kernels.reset(self._puzzles, self._plans, self.games, self._limits, some, start is None)

    def restore(self, saved: Sequence[np.ndarray]) -> None:
        """Put back games that were saved as `list(games)`."""
        for array, values in zip(self.games, saved, strict=True):
            array[...] = values
        self._limits[:] = self._plans.limits[self._plans.of_game, self.games.puzzle]

    def step(self, actions: Any, skip: np.ndarray | None = None) -> Outcome:
        """Take one action in each game, except where `skip` is true."""
        actions = np.asarray(actions)
        if actions.shape != (self.size,) or actions.dtype.kind not in "iu":
            raise PegsError(f"expected {self.size} whole-number actions in a flat array")
        actions = np.ascontiguousarray(actions, np.int64)
        if not kernels.all_below(actions, self.task.actions):
            raise PegsError(f"actions must be from 0 to {self.task.actions - 1}")
        outcome = self.no_outcome()
        skip = self._none if skip is None else skip
        if self._free:
            tables, games = (*self._tables, as_records(self.games.sources)), tuple(self.games)
            kernels.step_freely(
                tables, games, self._limits, tuple(self.reward), actions, skip, tuple(outcome)
            )
        else:
            kernels.step(
                self._puzzles, self.games, self._limits, self.reward, actions, skip, outcome
            )
        return outcome

    def no_outcome(self) -> Outcome:
        """The outcome of games that have not moved."""
        return Outcome(np.zeros(self.size), *np.zeros((5, self.size), bool))

    def observe(self, rows: np.ndarray | None = None) -> np.ndarray:
        """The observations of some rows or all."""
        rows, encoder = self._all if rows is None else rows, self.task.encoder
        games, first_row = self.games, self._puzzles.first_row
        if self._backdrops is not None:
            out = self._backdrops[games.puzzle[rows]]
            planes = out.reshape(len(rows), encoder.shape[0], -1)
            kernels.observe_planes(games, first_row, self._cells, encoder.channel, rows, planes)
        elif encoder.windowed:
            width = self._cells.shape[1]
            out = np.empty((len(rows), games.holes.shape[1], width, encoder.channels), np.float32)
            arguments = (games[:3], first_row, self._cells, self._pattern, rows, as_records(out))
            kernels.observe_windows(*arguments, (0,) * (width if width <= _MOST_UNROLLED else 1))
        else:
            out = np.empty((len(rows), encoder.cells, encoder.channels), np.float32)
            kernels.observe_boards(games.boards, self._pattern, rows, as_records(out))
        return out.reshape(len(rows), *encoder.shape)

    def masks(self) -> np.ndarray:
        """`[game, action]`: whether the action is legal."""
        return self.games.sources >= 0

    def position(self, game: int) -> Position:
        """One game's puzzle index and coded board."""
        index = int(self.games.puzzle[game])
        return index, self.games.boards[game, : self.task.puzzles[index].cells].tobytes()

    def _padded(self, boards: Sequence[bytes]) -> np.ndarray:
        width, filler = self.games.boards.shape[1], bytes([self.task.encoder.off_board])
        joined = bytearray().join(board.ljust(width, filler) for board in boards)
        return np.frombuffer(joined, np.uint8).reshape(-1, width)
