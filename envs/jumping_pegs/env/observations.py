"""What an agent sees.

To add a kind of observation:

1. Subclass `Encoder`, with a `kind`, `_lay_out` for its shape, and `shown` or `encode`. List it in
   `Encoder.__new__`.
2. Add its case to the fast paths, `EpisodeState.observation` and `Batch.observe`. They branch on
   `shows_goal` and `windowed`, so a kind without a case takes the board's path.
3. Add its name to `Observation` in `pegs_agents/settings.py`, to the help in `cli/dataset.py`, and
   to the test in `tests/envs/env/test_vector.py` that compares the vector env with the single one.
"""

import math
from collections.abc import Sequence
from functools import cached_property
from typing import Any, ClassVar

import numpy as np
from gymnasium import spaces

from jumping_pegs.errors import PegsError, TooLargeError, one_of, whole_number
from jumping_pegs.puzzle.cells import HOLE, NO_CELL, ROW_END
from jumping_pegs.puzzle.counting import MAX_LISTED_BOARDS, can_list_boards, state_count
from jumping_pegs.puzzle.definition import Puzzle
from jumping_pegs.puzzle.loading import PuzzleLike, load_puzzles
from jumping_pegs.puzzle.rules import Game

DEFAULT_OBSERVATION = "board"
DEFAULT_RADIUS = 3
MAX_RADIUS = 16

_NO_CHANNEL = -1


def difference_in_kind(first: Puzzle, other: Puzzle) -> str | None:
    """Why two puzzles cannot share actions and windows, or None if they can."""
    first_is_grid = first.geometry.height > 1
    other_is_grid = other.geometry.height > 1
    if first_is_grid != other_is_grid:
        return "one is a row and the other a grid"
    if len(first.colours) != len(other.colours):
        return "their numbers of colours differ"
    if first.holes != other.holes:
        return "their numbers of holes differ"
    if first.max_jump != other.max_jump:
        return "their max_jump differs"
    return None


def _mask_of(game: Game) -> np.ndarray:
    mask = np.zeros(game.puzzle.actions, bool)
    mask[list(game.legal_moves())] = True
    return mask


class Encoder:
    """Turns coded boards into the observations that an environment of these puzzles gives.

    A coded board has one number for each cell, as `Puzzle.batch` makes it: 0 for a hole, and 1, 2,
    ... for the colours. Observations are one-hot float32, with a channel for each colour and one
    extra channel. `Encoder(puzzles, kind)` makes the subclass for that kind of observation:

    - `"board"` is every cell in reading order, padded with zeros to the largest puzzle. The extra
      channel marks a hole. The shape is `(cells * channels,)`.
    - `"window"` is the cells within `radius` of each hole. The extra channel marks a place off
      the board. The shape is `(holes * window cells * channels,)`, whatever the board's size.
    - `"planes"` is the board, the goal, and which cells exist. The extra channel marks a hole.
      The shape is `(2 * channels + 1, height, width)`.
    - `"index"` is not one-hot, but one number: the board's rank among all the arrangements of its
      pegs, in the order of their codes. It is for one puzzle of up to 5 million boards.

    Args:
        puzzles: a puzzle or a list of them, in any form that `load_puzzle` takes.
        kind: `"board"`, `"window"`, `"planes"` or `"index"`.
        radius: how far a window reaches from its hole, from 1 to 16.

    Attributes:
        puzzles: the puzzles, as a list of `Puzzle`.
        kind: the kind of observation.
        radius: how far a window reaches.
        shape: the shape of one observation.
        size: how many numbers one observation holds.
        cells: the number of cells of the largest puzzle.
        channels: the number of colours plus one.
        off_board: the code that stands for no cell, one more than the last colour's.
        channel: `[code]`: the channel that is 1 for this code, or -1 if none is.
        pattern: `[code, channel]`: the one-hot vector of each code.
        windowed: whether an observation shows only the cells near the holes.
        shows_goal: whether an observation shows the goal.

    Raises:
        PegsError: if a puzzle cannot be read, the kind is unknown, or the radius is out of range.

    Example:
        >>> from jumping_pegs import Encoder, Puzzle
        >>> puzzle = Puzzle("1-1")
        >>> encoder = Encoder(puzzle, "board")
        >>> observations = encoder.encode(puzzle, puzzle.batch("W_B"))
        >>> observations.shape
        (1, 9)
        >>> observations[0].reshape(3, 3)  # A row for each cell: white, black, hole.
        array([[1., 0., 0.],
               [0., 0., 1.],
               [0., 1., 0.]], dtype=float32)
    """

    kind: ClassVar[str]
    shape: tuple[int, ...]
    windowed = False
    shows_goal = False
    is_index = False
    _pairs_colours_by_name = False
    """For an agent that is told each goal, since two goals then differ even if only in colour."""

    def __new__(
        cls, puzzles: Any = (), kind: str = DEFAULT_OBSERVATION, radius: int = DEFAULT_RADIUS
    ) -> Any:
        if cls is not Encoder:
            return super().__new__(cls)
        classes = (BoardEncoder, WindowEncoder, PlanesEncoder, IndexEncoder)
        subclasses = {each.kind: each for each in classes}
        kind = one_of("observation", kind, subclasses)
        return super().__new__(subclasses[kind])

    def __init__(
        self,
        puzzles: PuzzleLike | Sequence[PuzzleLike],
        kind: str = DEFAULT_OBSERVATION,
        radius: int = DEFAULT_RADIUS,
    ) -> None:
        self.puzzles = load_puzzles(puzzles)
        self.radius = whole_number("radius", radius, 1, MAX_RADIUS)
        self.cells = max(puzzle.cells for puzzle in self.puzzles)

        colours = len(self.puzzles[0].colours)
        self.channels = colours + 1
        self.off_board = colours + 1

        # The codes, in order, are the hole, the colours and `off_board`.
        extra_channel = colours
        if self.windowed:
            channel_of_code = [_NO_CHANNEL, *range(colours), extra_channel]
        else:
            channel_of_code = [extra_channel, *range(colours), _NO_CHANNEL]
        self.channel = np.array(channel_of_code, np.int8)
        is_hot = self.channel[:, None] == np.arange(self.channels)
        self.pattern = is_hot.astype(np.float32)

        self._lay_out()
        self.size = math.prod(self.shape)
        self._matches: dict[Puzzle, tuple[Puzzle | None, np.ndarray]] = {}

    def __repr__(self) -> str:
        return f"Encoder({self.kind!r}, shape={self.shape})"

    def space(self) -> spaces.Space:
        """The Gymnasium space of one observation."""
        return spaces.Box(0.0, 1.0, self.shape, np.float32)

    def encode(self, puzzle: Puzzle, boards: np.ndarray) -> np.ndarray:
        """The observation of each coded board.

        Args:
            puzzle: the puzzle that the boards belong to. It need not be one of the encoder's own,
                if `why_unreadable` has nothing against it.
            boards: `[board, cell]`: the coded boards. They are not checked.

        Returns:
            A float32 array of shape `(len(boards), *shape)`. Only a window keeps that shape
            on a larger puzzle: the other kinds grow to fit it.
        """
        return self.one_hot(self.shown(puzzle, boards))

    def one_hot(self, codes: np.ndarray) -> np.ndarray:
        """The observations of what `shown` gave."""
        count, cells = codes.shape
        return self.pattern.take(codes, axis=0).reshape(count, cells * self.channels)

    def shown(self, puzzle: Puzzle, boards: np.ndarray) -> np.ndarray:
        """The codes of the cells that each board's observation shows, before one-hot encoding.

        The arguments are those of `encode`.
        """
        raise NotImplementedError

    def decode(self, observation: np.ndarray) -> tuple[Puzzle, np.ndarray]:
        """Undo `encode` for one observation.

        Returns:
            The puzzle, and the coded board with one number for each cell.

        Raises:
            PegsError: for a window, which does not show the whole board, and for an observation
                that does not fit the encoder.
        """
        raise PegsError(f"a {self.kind} observation does not show the whole board")

    def legal_actions(self, observation: np.ndarray) -> np.ndarray:
        """`[action]`: the mask, worked out from one observation.

        Raises:
            PegsError: for a window that does not reach as far as a jump.
        """
        puzzle, board = self.decode(observation)
        return _mask_of(Game(puzzle, board.tobytes()))

    def why_unreadable(self, puzzle: Puzzle) -> str | None:
        """Why a puzzle's boards cannot be shown in observations of this shape, or None."""
        trained_on = self.puzzles[0]
        why = difference_in_kind(trained_on, puzzle)
        if why is None:
            return None
        return f"it was trained on {trained_on}, and {why}"

    def match(self, puzzle: Puzzle) -> tuple[Puzzle | None, np.ndarray]:
        """Find the encoder's own version of a puzzle, and how to translate colour codes into it.

        Colours are numbered in the order in which the start board shows them. So `WW_BB` and
        `BW_WB`, both with the goal `BB_WW`, give white the codes 1 and 2. Pairing the colours by
        their order in the goal lets each keep its meaning.

        Returns:
            The encoder's puzzle with the same goal and rules, or None if it has none. And an array
            `[code]`: the code in that puzzle, or else in the encoder's first, for each code.
        """
        if puzzle not in self._matches:
            equivalent = self._find_equivalent(puzzle)
            translation = np.arange(self.off_board + 1, dtype=np.uint8)
            has_as_many_colours = len(puzzle.goal_order) == self.channels
            if self._pairs_colours_by_name and self._has_our_colours(puzzle):
                our_colours = HOLE + self.puzzles[0].colours
                translation[:-1] = [our_colours.index(name) for name in HOLE + puzzle.colours]
                if equivalent and (equivalent.goal, equivalent.sides) != (
                    puzzle.goal,
                    puzzle.sides,
                ):
                    equivalent = None
            elif has_as_many_colours:
                ours = equivalent or self.puzzles[0]
                translation[puzzle.goal_order] = ours.goal_order
            self._matches[puzzle] = (equivalent, translation)
        return self._matches[puzzle]

    def windows(self, puzzle: Puzzle) -> np.ndarray:
        """`[cell, k]`: the cells that are seen when the hole is at each cell, -1 if off the board.

        The array has no columns unless the observation is a window.
        """
        radius = self.radius if self.windowed else 0
        return puzzle.geometry.windows(radius)

    def padded(self, boards: np.ndarray) -> np.ndarray:
        """Coded boards, widened with `off_board` to the largest puzzle and then by one more cell.

        Thanks to that last cell, the index -1 in `windows` reads as off the board.
        """
        cells = boards.shape[1]
        width = max(self.cells, cells) + 1
        wide = np.full((len(boards), width), self.off_board, np.uint8)
        wide[:, :cells] = boards
        return wide

    def _lay_out(self) -> None:
        """Set `shape`."""
        raise NotImplementedError

    def _has_our_colours(self, puzzle: Puzzle) -> bool:
        return set(puzzle.colours) == set(self.puzzles[0].colours)

    def _find_equivalent(self, puzzle: Puzzle) -> Puzzle | None:
        """Our puzzle with the same goal and rules. One with the same start too is preferred."""
        same_size = [ours for ours in self.puzzles if ours.cells == puzzle.cells]
        for ours in same_size:
            if ours.identity == puzzle.identity:
                return ours
        for ours in same_size:
            if ours.destination == puzzle.destination:
                return ours
        return None

    def _codes_from(self, one_hot: np.ndarray) -> np.ndarray:
        """Undo `pattern`: turn `[..., channel]` into an array `[...]` of codes."""
        channel_agrees = one_hot[..., None, :] == self.pattern  # [..., code, channel]
        code_agrees = channel_agrees.all(axis=-1)
        return code_agrees.argmax(axis=-1)


class BoardEncoder(Encoder):
    """Every cell in reading order. The last channel marks a hole, and padding is all zeros."""

    kind = "board"

    def _lay_out(self) -> None:
        self.shape = (self.cells * self.channels,)

    def shown(self, puzzle: Puzzle, boards: np.ndarray) -> np.ndarray:
        """`[board, cell]`: the codes of every cell, padded to the largest puzzle."""
        _, translation = self.match(puzzle)
        padded = self.padded(translation.take(boards))
        return padded[:, :-1]

    def decode(self, observation: np.ndarray) -> tuple[Puzzle, np.ndarray]:
        """The puzzle is taken to be the first of the encoder's that has the pegs shown."""
        codes = self._codes_from(observation.reshape(-1, self.channels))
        board = codes[codes != self.off_board].astype(np.uint8)

        pegs = sorted(board.tolist())
        for puzzle in self.puzzles:
            if sorted(puzzle.encode(puzzle.start)) == pegs:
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
        window_cells = self.windows(first).shape[1]
        self.shape = (window_cells * first.holes * self.channels,)

    def shown(self, puzzle: Puzzle, boards: np.ndarray) -> np.ndarray:
        """`[board, k]`: the codes in each hole's window, one window after another.

        With radius 2, `W_BB` shows `[3, 1, 2, 2]`: off the board, white, black, black.
        """
        _, holes = np.nonzero(boards == 0)  # Board by board, each in reading order.
        cells = self.windows(puzzle)[holes].reshape(len(boards), -1)
        rows = np.arange(len(boards))[:, None]
        codes = self.padded(boards)[rows, cells]

        _, translation = self.match(puzzle)
        return translation.take(codes)

    def legal_actions(self, observation: np.ndarray) -> np.ndarray:
        """Each window is taken as a board of its own, on which what is off the board is empty."""
        first = self.puzzles[0]
        if self.radius <= first.max_jump or len(first.colours) > 2 * self.radius:
            raise PegsError(
                f"a window of radius {self.radius} is too small to tell the legal actions"
            )
        windows = self._codes_from(observation.reshape(first.holes, -1, self.channels))
        windows[windows == self.off_board] = 0

        masks = []
        for codes in windows.tolist():
            centre = len(codes) // 2
            game = Game(self._window_puzzle, bytes([*codes[:centre], 0, *codes[centre:]]))
            game.holes = [centre]
            masks.append(_mask_of(game)[: first.actions // first.holes])
        return np.concatenate(masks)

    @cached_property
    def _window_puzzle(self) -> Puzzle:
        """One with our rules and colours, in the shape of a window."""
        first = self.puzzles[0]
        width = 2 * self.radius + 1
        height = width if first.geometry.height > 1 else 1
        cells = (first.colours + HOLE).ljust(width * height, first.colours[0])
        rows = [cells[start : start + width] for start in range(0, len(cells), width)]
        board = ROW_END.join(rows)
        rules: dict[str, Any] = first.rules | {"sides": first.sides, "ring": False}
        return Puzzle(board, board, **rules)


class IndexEncoder(Encoder):
    """The board's rank, for tabular methods. The order says nothing of the distance to the goal."""

    kind = "index"
    is_index = True

    def _lay_out(self) -> None:
        if len(self.puzzles) > 1:
            raise PegsError("the index observation numbers the boards of one puzzle; give only one")
        if not can_list_boards(self.puzzles):
            raise TooLargeError(
                f"{self.puzzles[0]} is too large for the index observation, which is for up to "
                f"{MAX_LISTED_BOARDS:,} boards"
            )
        from jumping_pegs.puzzle.ranking import GeneralRanking  # Loads Numba.

        (puzzle,) = self.puzzles
        self.shape = ()
        self.ranking = GeneralRanking(puzzle, puzzle.table)

    def space(self) -> spaces.Discrete:
        return spaces.Discrete(state_count(self.puzzles[0]))

    def encode(self, puzzle: Puzzle, boards: np.ndarray) -> np.ndarray:
        """`[board]`: the ranks, as int64."""
        if reason := self.why_unreadable(puzzle):
            raise PegsError(reason)
        _, translation = self.match(puzzle)
        return self.ranking.ranks(translation.take(boards))

    def decode(self, observation: np.ndarray) -> tuple[Puzzle, np.ndarray]:
        (puzzle,) = self.puzzles
        rank = whole_number("an index", observation, 0, state_count(puzzle) - 1)
        return puzzle, self.ranking.boards(np.array([rank]))[0]

    def why_unreadable(self, puzzle: Puzzle) -> str | None:
        equivalent, _ = self.match(puzzle)
        return None if equivalent else f"its index numbers only the boards of {self.puzzles[0]}"


class PlanesEncoder(Encoder):
    """`(channels, height, width)`: the board, the goal, and a last plane for the cells that exist.

    The board and the goal each have a plane for each colour and then one for the holes. Smaller
    boards lie in the top left corner.
    """

    kind = "planes"
    shows_goal = True

    def _lay_out(self) -> None:
        self.height = max(puzzle.geometry.height for puzzle in self.puzzles)
        self.width = max(puzzle.geometry.width for puzzle in self.puzzles)
        self.shape = (2 * self.channels + 1, self.height, self.width)

    def places(self, puzzle: Puzzle) -> np.ndarray:
        """`[cell]`: its index in a flattened plane, which is `y * width + x`."""
        width = max(self.width, puzzle.geometry.width)
        return puzzle.geometry.coordinates @ [width, 1]

    def shown(self, puzzle: Puzzle, boards: np.ndarray) -> np.ndarray:
        """`[board, 2, height, width]`: the codes of each board, then those of the goal.

        The height and the width grow to fit a puzzle that is larger than the encoder's own.
        """
        _, translation = self.match(puzzle)
        places = self.places(puzzle)
        height = max(self.height, puzzle.geometry.height)
        width = max(self.width, puzzle.geometry.width)

        goal = puzzle.batch(puzzle.goal)[0]
        goal_only = np.full((2, height * width), self.off_board, np.uint8)
        goal_only[1, places] = translation[goal]

        codes = np.repeat(goal_only[None], len(boards), axis=0)
        codes[:, 0, places] = translation.take(boards)
        return codes.reshape(-1, 2, height, width)

    def one_hot(self, codes: np.ndarray) -> np.ndarray:
        count, _, height, width = codes.shape
        goal_codes = codes[:, 1]

        hot_channel = self.channel[codes][:, :, None]  # [board, 2, 1, height, width]
        each_channel = np.arange(self.channels)[:, None, None]  # [channel, 1, 1]
        one_hot = hot_channel == each_channel  # [board, 2, channel, height, width]

        planes = np.empty((count, self.shape[0], height, width), np.float32)
        planes[:, :-1] = one_hot.reshape(count, 2 * self.channels, height, width)
        planes[:, -1] = goal_codes != self.off_board
        return planes

    def decode(self, observation: np.ndarray) -> tuple[Puzzle, np.ndarray]:
        """The planes may be of any size. The rules are taken to be those of training."""
        planes = self.shape[0]
        if observation.ndim != 3 or len(observation) != planes or not observation[-1].any():
            raise PegsError(f"expected {planes} planes, not the shape {observation.shape}")

        # Cut off the padding below and to the right.
        cell_exists = observation[-1]
        height = np.flatnonzero(cell_exists.any(axis=1))[-1] + 1
        width = np.flatnonzero(cell_exists.any(axis=0))[-1] + 1
        one_hot = observation[:-1, :height, :width].reshape(2, -1, height, width)

        channels_last = one_hot.transpose(0, 2, 3, 1)
        board_codes, goal_codes = self._codes_from(channels_last)
        puzzle = self._puzzle_with_goal(self._as_text(goal_codes))
        board = puzzle.batch(self._as_text(board_codes))[0]
        return puzzle, board

    def why_unreadable(self, puzzle: Puzzle) -> str | None:
        why = super().why_unreadable(puzzle)
        if why:
            return why
        if puzzle.geometry.height > self.height or puzzle.geometry.width > self.width:
            return f"it sees up to {self.height} by {self.width} cells"
        return None

    def _as_text(self, codes: np.ndarray) -> str:
        """Write `[height, width]` codes as a board, in the colours of the first puzzle."""
        symbols = np.array(list(HOLE + self.puzzles[0].colours + NO_CELL))
        rows = ["".join(row) for row in symbols[codes]]
        return ROW_END.join(rows)

    def _puzzle_with_goal(self, goal: str) -> Puzzle:
        """Our puzzle with this goal, or else a new one under the rules of our first."""
        first = self.puzzles[0]
        for ours in self.puzzles:
            if ours.goal == goal and ours.colours == first.colours:
                return ours
        rules: dict[str, Any] = first.rules | {"sides": first.sides}
        return Puzzle(goal, goal, **rules)
