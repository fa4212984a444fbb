"""Pictures of games, and the frames of an env. None of this needs a display."""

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

MAX_PIXELS = 2**26
_NOTEBOOK_CELLS = 8000


def render(
    mode: str | None, puzzle: Puzzle, codes: bytes | bytearray, mix: Sequence[Puzzle]
) -> Any:
    """One frame of an environment. Frames of all the puzzles in its `mix` have one size."""
    if mode == "rgb_array":
        room = np.max([extent(each) for each in mix], axis=0)
        return np.array(draw_board(puzzle, codes, None, cell_pixels(room, 40), room))
    text = puzzle.decode(codes).replace(ROW_END, "\n")
    if mode == "human":
        print(text, end="\n\n" if "\n" in text else "\n")
    return text if mode == "ansi" else None


def solution_frames(puzzle: Puzzle, moves: Sequence[Move], cell: int = 44) -> list[Image.Image]:
    """The start and the board after each move, numbered, with the move marked."""
    room = np.array(extent(puzzle))
    scale, game, frames = cell_pixels(room, cell), Game(puzzle), []
    if (len(moves) + 1) * (room[0] + 2) * room[1] * scale**2 > MAX_PIXELS:
        raise TooLargeError(
            f"{len(moves):,} moves on this board are past the limit of {MAX_PIXELS:,} pixels"
        )
    for number, move in enumerate([None, *moves]):
        if move:
            game.play(move)
        board = draw_board(puzzle, game.codes, move, scale, room)
        frame = Image.new("RGB", (board.width + 3 * scale // 2, board.height), BACKGROUND)
        frame.paste(board, (3 * scale // 2, 0))
        ImageDraw.Draw(frame).text(
            (1.3 * scale, scale / 2), str(number), OUTLINE, font(scale * 0.45), "rm"
        )
        frames.append(frame)
    return frames


def solution_sheet(puzzle: Puzzle, moves: Sequence[Move], cell: int = 24) -> Image.Image:
    """All of `solution_frames` in one picture, to be read down each column."""
    frames = solution_frames(puzzle, moves, cell)
    width, height = frames[0].size
    height += 0 if extent(puzzle)[1] == 1 else cell // 2
    columns = max(1, round(math.sqrt(len(frames) * height / width)))
    rows = math.ceil(len(frames) / columns)
    sheet = Image.new("RGB", (math.ceil(len(frames) / rows) * width, rows * height), BACKGROUND)
    for index, frame in enumerate(frames):
        sheet.paste(frame, (index // rows * width, index % rows * height))
    return sheet


def solution_picture(puzzle: PuzzleLike, moves: Iterable[Move]) -> Image.Image:
    """Every board of a game in one Pillow image, numbered, with each move marked."""
    return solution_sheet(load_puzzle(puzzle), _pairs(moves))


class Gif(bytes):
    """The bytes of an animation, which a notebook plays."""

    def __repr__(self) -> str:
        return f"<Gif of {len(self):,} bytes>"

    def save(self, path: str | Path) -> None:
        Path(path).write_bytes(self)

    def _repr_html_(self) -> str:
        return image_tag(self, "gif", "The game, move by move")


def solution_gif(puzzle: PuzzleLike, moves: Iterable[Move], delay: float = 0.4) -> Gif:
    """A game as an animation, with `delay` seconds between its moves."""
    first, *rest = solution_frames(load_puzzle(puzzle), _pairs(moves))
    pauses, data = [max(20, 1000 * delay)] * len(rest) + [2000], io.BytesIO()
    first.save(
        data, "GIF", save_all=True, append_images=rest, duration=pauses if rest else 0, loop=0
    )
    return Gif(data.getvalue())


def game_html(puzzle: Puzzle, moves: Sequence[Move], caption: str) -> str:
    """A caption and, unless the game is very long, its picture, for a notebook."""
    small = len(moves) * puzzle.cells <= _NOTEBOOK_CELLS
    picture = image_tag(png(solution_sheet(puzzle, moves)), "png", caption) if small else ""
    return f"<p>{html.escape(caption)}</p>{picture}"


def _pairs(moves: Iterable[Move] | None) -> list[Move]:
    if moves is None:
        raise PegsError("there are no moves to draw: the puzzle was not solved")
    return [(source, target) for source, target in moves]
