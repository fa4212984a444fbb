"""Pictures of boards and solutions. None of this needs a display."""

import base64
import colorsys
import html
import io
import math
from collections.abc import Iterable, Sequence
from functools import lru_cache
from pathlib import Path
from typing import Any

import numpy as np
from PIL import Image, ImageDraw, ImageFont

from jumping_pegs.errors import PegsError, TooLargeError
from jumping_pegs.puzzle import Puzzle
from jumping_pegs.puzzle.cells import ROW_END
from jumping_pegs.puzzle.loading import PuzzleLike, load_puzzle
from jumping_pegs.puzzle.rules import Game, Move

BACKGROUND, HOLE_FILL, OUTLINE, ACCENT = "#efe6d5", "#d3c5a9", "#4a4238", "#d9480f"
MAX_PIXELS = 2**26
_NAMED = {"W": "#ffffff", "B": "#23262b", "R": "#d64545", "G": "#3f9b58", "Y": "#f2cf4a"}
_SMOOTHING = 3
_NOTEBOOK_CELLS = 8000


def palette(puzzle: Puzzle) -> list[tuple[str, str]]:
    """The fill and the label colour of each colour code, the hole's first."""
    colours = [(HOLE_FILL, HOLE_FILL)]
    for index, name in enumerate(puzzle.colours):
        rgb = colorsys.hls_to_rgb((0.55 + index * 0.382) % 1, 0.72, 0.65)
        fill = _NAMED.get(name, "#" + bytes(int(255 * part) for part in rgb).hex())
        colours.append((fill, "#ffffff" if name in "BRG" else "#23262b"))
    return colours


def centres(puzzle: Puzzle) -> np.ndarray:
    """The `(x, y)` of each cell's centre, in cell widths. A ring is drawn as a circle."""
    places = np.array(puzzle.geometry.places, float)[:, ::-1]
    if not puzzle.ring:
        return places + 0.5
    around = max(puzzle.geometry.width, 3)
    angle = (places[:, 0] + 0.5) * math.tau / around
    radius = 0.55 / math.sin(math.pi / around)
    return 0.5 + radius + radius * np.stack([-np.sin(angle), np.cos(angle)], axis=1)


def extent(puzzle: Puzzle) -> tuple[float, float]:
    """The width and height of the board, in cell widths."""
    width, height = centres(puzzle).max(axis=0) + 0.5
    return float(width), float(height)


def render(
    mode: str | None, puzzle: Puzzle, codes: bytes | bytearray, mix: Sequence[Puzzle]
) -> Any:
    """One frame of an environment. Frames of all the puzzles in its `mix` have one size."""
    if mode == "rgb_array":
        room = np.max([extent(each) for each in mix], axis=0)
        return np.array(_draw_board(puzzle, codes, None, _scale(room, 40), room))
    text = puzzle.decode(codes).replace(ROW_END, "\n")
    if mode == "human":
        print(text, end="\n\n" if "\n" in text else "\n")
    return text if mode == "ansi" else None


def solution_frames(puzzle: Puzzle, moves: Sequence[Move], cell: int = 44) -> list[Image.Image]:
    """The start and the board after each move, numbered, with the move marked."""
    room = np.array(extent(puzzle))
    scale, game, frames = _scale(room, cell), Game(puzzle), []
    if (len(moves) + 1) * (room[0] + 2) * room[1] * scale**2 > MAX_PIXELS:
        raise TooLargeError(
            f"{len(moves):,} moves on this board are past the limit of {MAX_PIXELS:,} pixels"
        )
    for number, move in enumerate([None, *moves]):
        if move:
            game.play(move)
        board = _draw_board(puzzle, game.codes, move, scale, room)
        frame = Image.new("RGB", (board.width + 3 * scale // 2, board.height), BACKGROUND)
        frame.paste(board, (3 * scale // 2, 0))
        ImageDraw.Draw(frame).text(
            (1.3 * scale, scale / 2), str(number), OUTLINE, _font(scale * 0.45), "rm"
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
        return _image_tag(self, "gif", "The game, move by move")


def solution_gif(puzzle: PuzzleLike, moves: Iterable[Move], delay: float = 0.4) -> Gif:
    """A game as an animation, with `delay` seconds between its moves."""
    first, *rest = solution_frames(load_puzzle(puzzle), _pairs(moves))
    pauses, data = [max(20, 1000 * delay)] * len(rest) + [2000], io.BytesIO()
    first.save(
        data, "GIF", save_all=True, append_images=rest, duration=pauses if rest else 0, loop=0
    )
    return Gif(data.getvalue())


def png(image: Image.Image) -> bytes:
    image.save(data := io.BytesIO(), "PNG")
    return data.getvalue()


def puzzle_html(puzzle: Puzzle) -> str:
    """The start and the goal, for a notebook."""
    room = np.array(extent(puzzle))
    start, goal = (
        _image_tag(
            png(_draw_board(puzzle, puzzle.encode(b), None, _scale(room, 32), room)), "png", b
        )
        for b in (puzzle.start, puzzle.goal)
    )
    return f"<p>{html.escape(str(puzzle))}</p><p>{start} &rarr; {goal}</p>"


def game_html(puzzle: Puzzle, moves: Sequence[Move], caption: str) -> str:
    """A caption and, unless the game is very long, its picture, for a notebook."""
    small = len(moves) * puzzle.cells <= _NOTEBOOK_CELLS
    picture = _image_tag(png(solution_sheet(puzzle, moves)), "png", caption) if small else ""
    return f"<p>{html.escape(caption)}</p>{picture}"


def _image_tag(data: bytes, kind: str, text: str) -> str:
    source = f"data:image/{kind};base64,{base64.b64encode(data).decode()}"
    return f'<img src="{source}" alt="{html.escape(text)}" style="vertical-align: middle">'


def _pairs(moves: Iterable[Move] | None) -> list[Move]:
    if moves is None:
        raise PegsError("there are no moves to draw: the puzzle was not solved")
    return [(source, target) for source, target in moves]


def _scale(room: np.ndarray, cell: int) -> int:
    return max(1, min(cell, int(1600 / room.max())))


@lru_cache
def _font(size: float) -> Any:
    return ImageFont.load_default(max(size, 1))


def _draw_board(
    puzzle: Puzzle, codes: bytes | bytearray, move: Move | None, scale: int, room: np.ndarray
) -> Image.Image:
    unit, colours = scale * _SMOOTHING, palette(puzzle)
    width, height = (math.ceil(side * scale) * _SMOOTHING for side in room)
    image = Image.new("RGB", (width, height), BACKGROUND)
    pen = ImageDraw.Draw(image)
    for cell, (x, y) in enumerate(centres(puzzle) * unit):
        code, moved = codes[cell], move is not None and cell in move
        radius, (fill, ink) = unit * (0.43 if code else 0.2), colours[code]
        edge = ACCENT if moved else OUTLINE if code else None
        box = (x - radius, y - radius, x + radius, y + radius)
        pen.ellipse(box, fill, edge, max(1, unit // (11 if moved else 30)))
        if code and (name := puzzle.colours[code - 1]) not in _NAMED:
            pen.text((x, y), name, ink, _font(unit * 0.5), "mm")
    return image.reduce(_SMOOTHING)
