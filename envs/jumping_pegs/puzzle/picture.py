"""A picture of one board. Puzzles show themselves with it, and `drawing` builds games from it."""

import base64
import colorsys
import html
import io
import math
from functools import lru_cache
from typing import Any, Protocol

import numpy as np
from PIL import Image, ImageDraw, ImageFont

from jumping_pegs.puzzle.geometry import Geometry

BACKGROUND = "#efe6d5"
HOLE_FILL = "#d3c5a9"
OUTLINE = "#4a4238"
ACCENT = "#d9480f"
_NAMED_FILLS = {"W": "#ffffff", "B": "#23262b", "R": "#d64545", "G": "#3f9b58", "Y": "#f2cf4a"}
_DARK_COLOURS = "BRG"
_SMOOTHING = 3
"""Boards are drawn this many times too large and then reduced, which smooths their edges."""
_LONGEST_SIDE = 1600
"""In pixels."""


class Drawable(Protocol):
    """What a picture needs of a `Puzzle`."""

    @property
    def colours(self) -> str: ...

    @property
    def geometry(self) -> Geometry: ...


def palette(puzzle: Drawable) -> list[tuple[str, str]]:
    """The fill and the label colour of each colour code, the hole's first."""
    colours = [(HOLE_FILL, HOLE_FILL)]
    for index, name in enumerate(puzzle.colours):
        hue = (0.55 + index * 0.382) % 1  # Steps of the golden angle keep hues far apart.
        rgb = colorsys.hls_to_rgb(hue, 0.72, 0.65)
        pastel = "#" + bytes(int(255 * part) for part in rgb).hex()
        fill = _NAMED_FILLS.get(name, pastel)
        ink = "#ffffff" if name in _DARK_COLOURS else "#23262b"
        colours.append((fill, ink))
    return colours


def centres(puzzle: Drawable) -> np.ndarray:
    """The `(x, y)` of each cell's centre, in cell widths. A ring is drawn as a circle."""
    geometry = puzzle.geometry
    places = np.array([(x, y) for y, x in geometry.places], float)
    if not geometry.ring:
        return places + 0.5
    cells_around = max(geometry.width, 3)
    angle = (places[:, 0] + 0.5) * math.tau / cells_around
    radius = 0.55 / math.sin(math.pi / cells_around)
    direction = np.stack([-np.sin(angle), np.cos(angle)], axis=1)
    return 0.5 + radius + radius * direction


def extent(puzzle: Drawable) -> tuple[float, float]:
    """The width and height of the board, in cell widths."""
    width, height = centres(puzzle).max(axis=0) + 0.5
    return float(width), float(height)


def cell_pixels(room: np.ndarray, wanted: int) -> int:
    """The width of a cell in a picture of `room` cells: `wanted`, or less if that is too large."""
    largest = int(_LONGEST_SIDE / room.max())
    return max(1, min(wanted, largest))


@lru_cache
def font(size: float) -> Any:
    return ImageFont.load_default(max(size, 1))


def draw_board(
    puzzle: Drawable,
    codes: bytes | bytearray,
    move: tuple[int, int] | None,
    scale: int,
    room: np.ndarray,
) -> Image.Image:
    """A coded board, with the two cells of `move` marked.

    Args:
        scale: the width of a cell, in pixels.
        room: the picture's width and height, in cells.
    """
    unit = scale * _SMOOTHING
    colours = palette(puzzle)
    width, height = (math.ceil(side * scale) * _SMOOTHING for side in room)
    image = Image.new("RGB", (width, height), BACKGROUND)
    pen = ImageDraw.Draw(image)
    for cell, (x, y) in enumerate(centres(puzzle) * unit):
        code = codes[cell]
        fill, ink = colours[code]
        radius = unit * (0.43 if code else 0.2)
        box = (x - radius, y - radius, x + radius, y + radius)
        if move is not None and cell in move:
            pen.ellipse(box, fill, ACCENT, max(1, unit // 11))
        elif code:
            pen.ellipse(box, fill, OUTLINE, max(1, unit // 30))
        else:
            pen.ellipse(box, fill)
        if code and puzzle.colours[code - 1] not in _NAMED_FILLS:
            pen.text((x, y), puzzle.colours[code - 1], ink, font(unit * 0.5), "mm")
    return image.reduce(_SMOOTHING)


def png(image: Image.Image) -> bytes:
    data = io.BytesIO()
    image.save(data, "PNG")
    return data.getvalue()


def image_tag(data: bytes, kind: str, text: str) -> str:
    """HTML that holds an image of this kind, `png` or `gif`, and the text that stands for it."""
    source = f"data:image/{kind};base64,{base64.b64encode(data).decode()}"
    return f'<img src="{source}" alt="{html.escape(text)}" style="vertical-align: middle">'


def board_html(puzzle: Drawable, codes: bytes, text: str) -> str:
    """One board, for a notebook."""
    room = np.array(extent(puzzle))
    image = draw_board(puzzle, codes, None, cell_pixels(room, 32), room)
    return image_tag(png(image), "png", text)
