"""Many games stepped by one compiled loop: the core of the Gymnasium and SB3 vector adapters."""

from typing import Any, NamedTuple

import numpy as np

from jumping_pegs._support.jit import compiled, inlined
from jumping_pegs.env.task import Task
from jumping_pegs.errors import PegsError, TooLargeError, whole_number
from jumping_pegs.puzzle.compiled_rules import draw, find_holes, mover, wander
from jumping_pegs.puzzle.geometry import MoveTable

MAX_ENVS = 2**20
_MAX_NUMBERS = 2**28


class _Puzzles(NamedTuple):
    """A task's puzzles. Their tables are stacked, each beginning at its `first_row`."""

    table: MoveTable
    backward: MoveTable
    first_row: np.ndarray
    starts: np.ndarray
    goals: np.ndarray
    limits: np.ndarray
    scramble: int


class Games(NamedTuple):
    """The whole state of a batch, one row for each game."""

    puzzle: np.ndarray
    boards: np.ndarray
    holes: np.ndarray
    sources: np.ndarray
    """`[game, action]`: the cell that the action would move, or -1 if it is illegal."""
    misplaced: np.ndarray
    """How many cells differ from the goal."""
    steps: np.ndarray
    streams: np.ndarray


class Outcome(NamedTuple):
    """What one step did to each game."""

    reward: np.ndarray
    terminated: np.ndarray
    truncated: np.ndarray
    illegal: np.ndarray
    solved: np.ndarray
    dead_end: np.ndarray


class Batch:
    """`size` games of one task. Every array that a method returns is new."""

    def __init__(self, task: Task, size: int) -> None:
        self.task, self.size = task, whole_number("num_envs", size, 1, MAX_ENVS)
        encoder, puzzles = task.encoder, task.puzzles
        if size * (encoder.size + encoder.cells + task.actions) > _MAX_NUMBERS:
            raise TooLargeError(f"{size:,} of these games would take over 1 GiB for each step")
        source = np.concatenate([puzzle.geometry.sources for puzzle in puzzles])
        self._windows = np.concatenate([encoder.windows(puzzle) for puzzle in puzzles])
        ends = np.stack([encoder.padded(p.batch(p.start, p.goal)) for p in puzzles], axis=1)
        self._puzzles = _Puzzles(
            puzzles[0].table._replace(source=source),
            puzzles[0].backward_table._replace(source=source),
            np.cumsum([0] + [puzzle.cells for puzzle in puzzles]),
            ends[0].copy(),
            ends[1].copy(),
            np.array(task.limits),
            task.scramble,
        )
        self.games = Games(
            puzzle=np.zeros(size, np.int64),
            boards=np.zeros((size, encoder.cells + 1), np.uint8),
            holes=np.zeros((size, puzzles[0].holes), np.int16),
            sources=np.zeros((size, task.actions), np.int16),
            misplaced=np.zeros(size, np.int32),
            steps=np.zeros(size, np.int64),
            streams=np.random.SeedSequence().generate_state(size, np.uint64),
        )
        self._all, self._none = np.arange(size), np.zeros(size, bool)
        self.reset(start=(0, puzzles[0].encode(puzzles[0].start)))

    def seed(self, game: int, rng: np.random.Generator) -> None:
        """Seed the stream from which one game draws its starts."""
        self.games.streams[game] = rng.integers(2**63)

    def reset(self, rows: np.ndarray | None = None, start: tuple[int, bytes] | None = None) -> None:
        """Begin new episodes in some rows or all, from a given puzzle and board or a drawn one."""
        rows = self._all if rows is None else rows
        if start is not None:
            self.games.puzzle[rows] = start[0]
            board = np.frombuffer(start[1], np.uint8)[None]
            self.games.boards[rows] = self.task.encoder.padded(board)
        _reset(self._puzzles, self.games, rows, start is None)

    def step(self, actions: Any, skip: np.ndarray | None = None) -> Outcome:
        """Take one action in each game, except where `skip` is true."""
        actions = np.asarray(actions)
        if actions.shape != (self.size,) or actions.dtype.kind not in "iu":
            raise PegsError(f"expected {self.size} whole-number actions in a flat array")
        actions = np.ascontiguousarray(actions, np.int64)
        if actions.view(np.uint64).max() >= self.task.actions:
            raise PegsError(f"actions must be from 0 to {self.task.actions - 1}")
        outcome = self.no_outcome()
        _step(self._puzzles, self.games, actions, self._none if skip is None else skip, outcome)
        return outcome

    def no_outcome(self) -> Outcome:
        """The outcome of games that have not moved."""
        return Outcome(np.zeros(self.size), *np.zeros((5, self.size), bool))

    def observe(self, rows: np.ndarray | None = None) -> np.ndarray:
        """The observations of some rows or all."""
        rows, encoder = self._all if rows is None else rows, self.task.encoder
        out = np.zeros((len(rows), encoder.size), np.float32)
        _observe(self.games, self._puzzles.first_row, self._windows, encoder.channel, rows, out)
        return out

    def masks(self) -> np.ndarray:
        """`[game, action]`: whether the action is legal."""
        return self.games.sources >= 0

    def position(self, game: int) -> tuple[int, bytes]:
        """One game's puzzle index and coded board."""
        index = int(self.games.puzzle[game])
        return index, self.games.boards[game, : self.task.puzzles[index].cells].tobytes()


@inlined
def _survey(puzzles: _Puzzles, games: Games, i: int) -> bool:
    """Put a game's holes in order, find its legal moves, and say whether there are any."""
    holes, slots = games.holes[i], puzzles.table.source.shape[1]
    for which in range(1, len(holes)):
        while which and holes[which - 1] > holes[which]:
            holes[which - 1], holes[which] = holes[which], holes[which - 1]
            which -= 1
    highest = -1
    for which in range(len(holes)):
        row = puzzles.first_row[games.puzzle[i]] + holes[which]
        for slot in range(slots):
            source = mover(puzzles.table, games.boards[i], row, slot)
            games.sources[i, which * slots + slot] = source
            highest = max(highest, source)
    return highest >= 0


@inlined
def _misplaced(board: np.ndarray, goal: np.ndarray) -> int:
    count = 0
    for cell in range(len(board)):
        count += board[cell] != goal[cell]
    return count


@compiled
def _reset(puzzles: _Puzzles, games: Games, rows: np.ndarray, deal: bool) -> None:
    for i in rows:
        board, holes = games.boards[i], games.holes[i]
        if deal:
            games.puzzle[i] = draw(games.streams, i, len(puzzles.limits))
            first = (puzzles.goals if puzzles.scramble else puzzles.starts)[games.puzzle[i]]
            for cell in range(len(board)):
                board[cell] = first[cell]
        find_holes(board, holes)
        row, goal = puzzles.first_row[games.puzzle[i]], puzzles.goals[games.puzzle[i]]
        if deal and puzzles.scramble:
            length = 1 + draw(games.streams, i, puzzles.scramble)
            wander(puzzles.backward, row, board, holes, length, games.streams, i)
            if _misplaced(board, goal) == 0:
                wander(puzzles.backward, row, board, holes, 1, games.streams, i)
        games.misplaced[i], games.steps[i] = _misplaced(board, goal), 0
        _survey(puzzles, games, i)


@compiled
def _step(
    puzzles: _Puzzles, games: Games, actions: np.ndarray, skip: np.ndarray, out: Outcome
) -> None:
    slots = puzzles.table.source.shape[1]
    for i in range(len(actions)):
        if skip[i]:
            continue
        board, goal = games.boards[i], puzzles.goals[games.puzzle[i]]
        source = games.sources[i, actions[i]]
        if source >= 0:
            which = actions[i] // slots if actions[i] >= slots else 0
            target, peg = games.holes[i, which], board[source]
            board[target], board[source], games.holes[i, which] = peg, 0, source
            games.misplaced[i] += (goal[source] == peg) + (goal[target] == 0)
            games.misplaced[i] -= (goal[target] == peg) + (goal[source] == 0)
        can_move = _survey(puzzles, games, i)
        games.steps[i] += 1
        solved, limit = games.misplaced[i] == 0, puzzles.limits[games.puzzle[i]]
        dead_end = not solved and not can_move
        out.reward[i] = -1.0 - limit * dead_end
        out.terminated[i] = solved or dead_end
        out.truncated[i] = games.steps[i] >= limit and not (solved or dead_end)
        out.illegal[i], out.solved[i], out.dead_end[i] = source < 0, solved, dead_end


@compiled
def _observe(
    games: Games,
    first_row: np.ndarray,
    windows: np.ndarray,
    channel: np.ndarray,
    rows: np.ndarray,
    out: np.ndarray,
) -> None:
    width = len(channel) - 1
    for n in range(len(rows)):
        i, at = rows[n], 0
        board = games.boards[i]
        if windows.shape[1] == 0:
            for cell in range(len(board) - 1):
                on = channel[board[cell]]
                out[n, np.uint64(cell * width + max(on, 0))] = on >= 0
            continue
        for hole in games.holes[i]:
            for cell in windows[first_row[games.puzzle[i]] + hole]:
                on = channel[board[cell]]
                out[n, np.uint64(at + max(on, 0))] = on >= 0
                at += width
