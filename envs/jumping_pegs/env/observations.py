"""What an agent sees."""

import math
from collections.abc import Sequence
from typing import Any, ClassVar

import numpy as np
from gymnasium import spaces

from jumping_pegs.errors import PegsError, one_of, whole_number
from jumping_pegs.puzzle.cells import HOLE, NO_CELL, ROW_END
from jumping_pegs.puzzle.definition import Puzzle
from jumping_pegs.puzzle.loading import PuzzleLike, load_puzzles

MAX_RADIUS = 16
DEFAULT_RADIUS = 3


def difference_in_kind(first: Puzzle, other: Puzzle) -> str | None:
    """Why two puzzles cannot share actions and windows, or None if they can."""
    differences = {
        "one is a row and the other a grid": lambda puzzle: puzzle.geometry.height > 1,
        "their numbers of colours differ": lambda puzzle: len(puzzle.colours),
        "their numbers of holes differ": lambda puzzle: puzzle.holes,
        "their max_jump differs": lambda puzzle: puzzle.max_jump,
    }
    return next((why for why, read in differences.items() if read(first) != read(other)), None)


class Encoder:
    """Turns coded boards into what an environment of these puzzles shows.

    `Encoder(puzzles, kind)` makes the subclass for that kind of observation. All are one-hot
    float32, with a channel for each colour and one more.
    """

    kind: ClassVar[str]
    shape: tuple[int, ...]
    windowed = False
    shows_goal = False

    def __new__(cls, puzzles: Any = (), kind: str = "board", radius: int = DEFAULT_RADIUS) -> Any:
        kinds = {each.kind: each for each in (BoardEncoder, WindowEncoder, PlanesEncoder)}
        return super().__new__(kinds[one_of("observation", kind, kinds)] if cls is Encoder else cls)

    def __init__(
        self,
        puzzles: PuzzleLike | Sequence[PuzzleLike],
        kind: str = "board",
        radius: int = DEFAULT_RADIUS,
    ) -> None:
        self.puzzles = load_puzzles(puzzles)
        self.radius = whole_number("radius", radius, 1, MAX_RADIUS)
        self.cells = max(puzzle.cells for puzzle in self.puzzles)
        self.channels = self.off_board = len(self.puzzles[0].colours) + 1
        colours = self.channels - 1
        hole, off_board = (-1, colours) if self.windowed else (colours, -1)
        self.channel = np.array([hole, *range(colours), off_board], np.int8)
        """`[code]`: the channel that it lights, or -1. The last code stands for no cell."""
        self.pattern = (self.channel[:, None] == np.arange(self.channels)).astype(np.float32)
        self._lay_out()
        self.size = math.prod(self.shape)
        self._matches: dict[Puzzle, tuple[Puzzle | None, np.ndarray]] = {}

    def __repr__(self) -> str:
        return f"Encoder({self.kind!r}, shape={self.shape})"

    def space(self) -> spaces.Box:
        """The Gymnasium space of one observation."""
        return spaces.Box(0.0, 1.0, self.shape, np.float32)

    def encode(self, puzzle: Puzzle, boards: np.ndarray) -> np.ndarray:
        """The observation of each coded board."""
        return self.pattern.take(self.shown(puzzle, boards), axis=0).reshape(-1, *self.shape)

    observe = encode

    def shown(self, puzzle: Puzzle, boards: np.ndarray) -> np.ndarray:
        """The codes of the cells that each observation shows."""
        raise NotImplementedError

    def decode(self, observation: np.ndarray) -> tuple[Puzzle, np.ndarray]:
        """The puzzle and the coded board that one observation shows."""
        raise PegsError(f"a {self.kind} observation does not show the whole board")

    def why_unreadable(self, puzzle: Puzzle) -> str | None:
        """Why a puzzle's boards cannot be shown, or None if they can."""
        why = difference_in_kind(self.puzzles[0], puzzle)
        return why and f"it was trained on {self.puzzles[0]}, and {why}"

    def match(self, puzzle: Puzzle) -> tuple[Puzzle | None, np.ndarray]:
        """Our puzzle with this goal and these rules, if there is one, and each code's code there.

        Codes follow the start board, so one colour can have different codes in two puzzles with
        the same goal. Matching the colours by the goal keeps their meaning.
        """
        if puzzle not in self._matches:
            ours = [each for each in self.puzzles if each.cells == puzzle.cells]
            twins = [each for each in ours if each.identity == puzzle.identity] or [
                each for each in ours if each.destination == puzzle.destination
            ]
            codes = np.arange(self.channels + 1, dtype=np.uint8)
            if len(puzzle.goal_order) == self.channels:
                codes[puzzle.goal_order] = (twins or self.puzzles)[0].goal_order
            self._matches[puzzle] = (twins[0] if twins else None, codes)
        return self._matches[puzzle]

    def windows(self, puzzle: Puzzle) -> np.ndarray:
        """`[hole, k]`: the cells of each window; no columns when the whole board is shown."""
        return puzzle.geometry.windows(self.radius if self.windowed else 0)

    def padded(self, boards: np.ndarray) -> np.ndarray:
        """Boards widened with off-board cells. There is always one, which index -1 finds."""
        wide = np.full(
            (len(boards), max(self.cells, boards.shape[1]) + 1), self.off_board, np.uint8
        )
        wide[:, : boards.shape[1]] = boards
        return wide

    def _lay_out(self) -> None:
        """Set `shape`."""
        raise NotImplementedError

    def _codes(self, channels: np.ndarray) -> np.ndarray:
        """Undo `pattern`, whose channels lie along the last axis."""
        return (channels[..., None, :] == self.pattern).all(axis=-1).argmax(axis=-1)


class BoardEncoder(Encoder):
    """Every cell in reading order. The last channel marks a hole, and padding is all zeros."""

    kind = "board"

    def _lay_out(self) -> None:
        self.shape = (self.cells * self.channels,)

    def shown(self, puzzle: Puzzle, boards: np.ndarray) -> np.ndarray:
        return self.padded(self.match(puzzle)[1].take(boards))[:, :-1]

    def decode(self, observation: np.ndarray) -> tuple[Puzzle, np.ndarray]:
        codes = self._codes(observation.reshape(-1, self.channels))
        board = codes[codes != self.off_board].astype(np.uint8)
        for puzzle in self.puzzles:
            if sorted(puzzle.encode(puzzle.start)) == sorted(board.tolist()):
                return puzzle, board
        raise PegsError("the observation shows none of the agent's training puzzles")

    def why_unreadable(self, puzzle: Puzzle) -> str | None:
        if puzzle.cells > self.cells:
            return f"it sees whole boards of up to {self.cells} cells"
        return super().why_unreadable(puzzle)


class WindowEncoder(Encoder):
    """The cells near each hole. The last channel marks a place off the board; a hole is zeros."""

    kind = "window"
    windowed = True

    def _lay_out(self) -> None:
        first = self.puzzles[0]
        self.shape = (self.windows(first).shape[1] * first.holes * self.channels,)

    def shown(self, puzzle: Puzzle, boards: np.ndarray) -> np.ndarray:
        cells = self.windows(puzzle)[np.nonzero(boards == 0)[1]].reshape(len(boards), -1)
        seen = self.padded(boards)[np.arange(len(boards))[:, None], cells]
        return self.match(puzzle)[1].take(seen)


class PlanesEncoder(Encoder):
    """`(channels, height, width)`: the board, the goal, and a last plane for the cells that exist.

    The board and the goal each have a plane for each colour and then one for the holes. Smaller
    boards lie in the top left corner.
    """

    kind = "planes"
    shows_goal = True

    def _lay_out(self) -> None:
        geometries = [puzzle.geometry for puzzle in self.puzzles]
        self.height, self.width = (
            max(g.height for g in geometries),
            max(g.width for g in geometries),
        )
        self.shape = (2 * self.channels + 1, self.height, self.width)

    def places(self, puzzle: Puzzle) -> np.ndarray:
        """`[cell]`: its place in a flattened plane."""
        return puzzle.geometry.coordinates @ [max(self.width, puzzle.geometry.width), 1]

    def shown(self, puzzle: Puzzle, boards: np.ndarray) -> np.ndarray:
        """`[board, 2, height, width]`: the codes of the board and the goal. The size may grow."""
        codes, places, geometry = self.match(puzzle)[1], self.places(puzzle), puzzle.geometry
        height, width = max(self.height, geometry.height), max(self.width, geometry.width)
        blank = np.full((2, height * width), self.off_board, np.uint8)
        blank[1, places] = codes[puzzle.batch(puzzle.goal)[0]]
        laid = np.repeat(blank[None], len(boards), axis=0)
        laid[:, 0, places] = codes.take(boards)
        return laid.reshape(-1, 2, height, width)

    def encode(self, puzzle: Puzzle, boards: np.ndarray) -> np.ndarray:
        laid = self.shown(puzzle, boards)
        planes = np.empty((len(boards), self.shape[0], *laid.shape[2:]), np.float32)
        lit = self.channel[laid][:, :, None] == np.arange(self.channels)[:, None, None]
        planes[:, :-1] = lit.reshape(planes[:, :-1].shape)
        planes[:, -1] = laid[:, 1] != self.off_board
        return planes

    observe = encode

    def decode(self, observation: np.ndarray) -> tuple[Puzzle, np.ndarray]:
        """The planes may be of any size. The rules are taken to be those of training."""
        if observation.ndim != 3 or len(observation) != self.shape[0] or not observation[-1].any():
            raise PegsError(f"expected {self.shape[0]} planes, not the shape {observation.shape}")
        height, width = (np.flatnonzero(observation[-1].any(axis))[-1] + 1 for axis in (1, 0))
        halves = observation[:-1, :height, :width].reshape(2, -1, height, width)
        first = self.puzzles[0]
        symbols = np.array(list(HOLE + first.colours + NO_CELL))
        board, goal = (
            ROW_END.join(map("".join, symbols[codes]))
            for codes in self._codes(halves.transpose(0, 2, 3, 1))
        )
        known = (
            each for each in self.puzzles if each.goal == goal and each.colours == first.colours
        )
        rules: dict[str, Any] = first.rules | {"sides": first.sides}
        puzzle = next(known, None) or Puzzle(goal, goal, **rules)
        return puzzle, puzzle.batch(board)[0]

    def why_unreadable(self, puzzle: Puzzle) -> str | None:
        if puzzle.geometry.height > self.height or puzzle.geometry.width > self.width:
            return (
                super().why_unreadable(puzzle)
                or f"it sees up to {self.height} by {self.width} cells"
            )
        return super().why_unreadable(puzzle)
