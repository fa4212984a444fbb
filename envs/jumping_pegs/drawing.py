"""Pictures of episodes, and the frames of an env. None of this needs a display."""

import html
import io
import math
from collections.abc import Iterable, Sequence
from pathlib import Path
from typing import Any

import numpy as np
from PIL import Image, ImageDraw

from jumping_pegs.errors import PegsError, TooLargeError
from jumping_pegs.puzzle import Puzzle
from jumping_pegs.puzzle.cells import ROW_END
from jumping_pegs.puzzle.loading import PuzzleLike, load_puzzle
from jumping_pegs.puzzle.picture import (
    BACKGROUND,
    OUTLINE,
    cell_pixels,
    draw_board,
    extent,
    font,
    image_tag,
    png,
)
from jumping_pegs.puzzle.rules import Game, Move
from jumping_pegs.utils.outputs import output_path
from jumping_pegs.utils.writing import write_bytes

MAX_PIXELS = 2**26

_MAX_NOTEBOOK_CELLS = 8000
"""A notebook shows no picture of an episode whose boards have more cells than this in all."""
_RENDER_CELL_PIXELS = 40
_SHORTEST_FRAME_MS = 20
_LAST_FRAME_MS = 2000


def render(
    mode: str | None, puzzle: Puzzle, codes: bytes | bytearray, mix: Sequence[Puzzle]
) -> Any:
    """One frame of an environment. Frames of all the puzzles in its `mix` have one size."""
    if mode == "rgb_array":
        room = np.max([extent(each) for each in mix], axis=0)
        scale = cell_pixels(room, _RENDER_CELL_PIXELS)
        return np.array(draw_board(puzzle, codes, None, scale, room))

    text = puzzle.decode(codes).replace(ROW_END, "\n")
    if mode == "ansi":
        return text
    if mode == "human":
        is_grid = "\n" in text
        print(text, end="\n\n" if is_grid else "\n")
    return None


def solution_frames(puzzle: Puzzle, moves: Sequence[Move], cell: int = 44) -> list[Image.Image]:
    """The start and the board after each move, numbered, with the move marked.

    `cell` is the width of a cell in pixels, which is reduced for a large board.
    """
    room = np.array(extent(puzzle))
    scale = cell_pixels(room, cell)

    frame_count = len(moves) + 1
    frame_width = room[0] + 2  # In cells, with space for the number.
    frame_height = room[1]
    if frame_count * frame_width * frame_height * scale**2 > MAX_PIXELS:
        raise TooLargeError(
            f"{len(moves):,} moves on this board are past the limit of {MAX_PIXELS:,} pixels"
        )

    game = Game(puzzle)
    frames = []
    for number, move in enumerate([None, *moves]):
        if move:
            game.play(move)
        board = draw_board(puzzle, game.codes, move, scale, room)
        frames.append(_with_number(board, number, scale))
    return frames


def _with_number(board: Image.Image, number: int, scale: int) -> Image.Image:
    """The picture of a board, with a number in a margin on its left."""
    margin = 3 * scale // 2
    frame = Image.new("RGB", (margin + board.width, board.height), BACKGROUND)
    frame.paste(board, (margin, 0))

    right_middle = (1.3 * scale, scale / 2)
    pen = ImageDraw.Draw(frame)
    pen.text(right_middle, str(number), OUTLINE, font(scale * 0.45), anchor="rm")
    return frame


def solution_sheet(puzzle: Puzzle, moves: Sequence[Move], cell: int = 24) -> Image.Image:
    """All of `solution_frames` in one picture, to be read down each column."""
    frames = solution_frames(puzzle, moves, cell)
    width, height = frames[0].size
    _, board_height = extent(puzzle)
    if board_height != 1:
        height += cell // 2  # A gap shows where one board ends and the next begins.

    columns_for_square = math.sqrt(len(frames) * height / width)
    most_columns = max(1, round(columns_for_square))
    rows = math.ceil(len(frames) / most_columns)
    columns = math.ceil(len(frames) / rows)

    sheet = Image.new("RGB", (columns * width, rows * height), BACKGROUND)
    for index, frame in enumerate(frames):
        column, row = divmod(index, rows)
        sheet.paste(frame, (column * width, row * height))
    return sheet


def solution_picture(puzzle: PuzzleLike, moves: Iterable[Move]) -> Image.Image:
    """Draw every board of an episode in one picture, numbered, with each move marked.

    Args:
        puzzle: the puzzle, in any form that `load_puzzle` takes.
        moves: `(from, to)` pairs, played from the start. They need not reach the goal.

    Returns:
        A Pillow image, to be read down each column. A notebook shows it, and `save` writes it.

    Raises:
        PegsError: a move is illegal, or `moves` is None, as it is for an unsolved puzzle.
        TooLargeError: the boards together would have more than about 2**26 pixels.

    Example:
        >>> picture = solution_picture("1-1", [(0, 1), (2, 0), (1, 2)])
        >>> picture.size
        (108, 96)
        >>> picture.save("episode.png")
    """
    return solution_sheet(load_puzzle(puzzle), _as_pairs(moves))


class Gif(bytes):
    """The bytes of an animation, which a notebook plays."""

    def __repr__(self) -> str:
        return f"<Gif of {len(self):,} bytes>"

    def save(self, path: str | Path, *, force: bool = False) -> None:
        """Write the animation. Replacing a file whose ending is not `.gif` needs `force`."""
        write_bytes(output_path(path, [".gif"], force=force), self)

    def _repr_html_(self) -> str:
        return image_tag(self, "gif", "The episode, move by move")


def solution_gif(puzzle: PuzzleLike, moves: Iterable[Move], delay: float = 0.4) -> Gif:
    """Draw an episode as a looping animation, with one numbered frame for each board.

    Args:
        puzzle: the puzzle, in any form that `load_puzzle` takes.
        moves: `(from, to)` pairs, played from the start. They need not reach the goal.
        delay: the seconds between moves; less than 0.02 counts as 0.02. The board after the last
            move stays for two seconds.

    Returns:
        The bytes of a GIF file. A notebook plays them, and their `save(path)` writes them.

    Raises:
        PegsError: a move is illegal, or `moves` is None, as it is for an unsolved puzzle.
        TooLargeError: the frames together would have more than about 2**26 pixels.

    Example:
        >>> gif = solution_gif("1-1", [(0, 1), (2, 0), (1, 2)], delay=0.2)
        >>> gif[:6]
        b'GIF89a'
        >>> gif.save("episode.gif")
    """
    first_frame, *later_frames = solution_frames(load_puzzle(puzzle), _as_pairs(moves))

    delay_ms = max(_SHORTEST_FRAME_MS, 1000 * delay)
    durations: list[float] | int = 0
    if later_frames:
        durations = [delay_ms] * len(later_frames) + [_LAST_FRAME_MS]

    data = io.BytesIO()
    first_frame.save(
        data, "GIF", save_all=True, append_images=later_frames, duration=durations, loop=0
    )
    return Gif(data.getvalue())


def episode_html(puzzle: Puzzle, moves: Sequence[Move], caption: str) -> str:
    """A caption and, unless the episode is very long, its picture, for a notebook."""
    paragraph = f"<p>{html.escape(caption)}</p>"
    if len(moves) * puzzle.cells > _MAX_NOTEBOOK_CELLS:
        return paragraph
    sheet = solution_sheet(puzzle, moves)
    return paragraph + image_tag(png(sheet), "png", caption)


def _as_pairs(moves: Iterable[Move] | None) -> list[Move]:
    if moves is None:
        raise PegsError("there are no moves to draw: the puzzle was not solved")
    return [(source, target) for source, target in moves]
