"""A picture of one board, for a puzzle in a notebook and for the frames of `drawing`."""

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
_LIGHT_INK = "#ffffff"
_DARK_INK = "#23262b"
_FIRST_HUE = 0.55
_GOLDEN_ANGLE = 0.382
"""As a share of the colour wheel. Steps of this size keep hues far apart."""

# Lengths in cell widths.
_PEG_RADIUS = 0.43
_HOLE_RADIUS = 0.2
_RING_SPACING = 1.1

_NOTEBOOK_CELL_PIXELS = 32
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
        fill = _NAMED_FILLS.get(name) or _pastel(index)
        ink = _LIGHT_INK if name in _DARK_COLOURS else _DARK_INK
        colours.append((fill, ink))
    return colours


def _pastel(index: int) -> str:
    hue = (_FIRST_HUE + index * _GOLDEN_ANGLE) % 1
    rgb = colorsys.hls_to_rgb(hue, l=0.72, s=0.65)
    channels = bytes(int(255 * part) for part in rgb)
    return "#" + channels.hex()


def centres(puzzle: Drawable) -> np.ndarray:
    """The `(x, y)` of each cell's centre, in cell widths. A ring is drawn as a circle."""
    geometry = puzzle.geometry
    places = np.array([(x, y) for y, x in geometry.places], float)
    if not geometry.ring:
        return places + 0.5

    # The cells are the corners of a regular polygon, clockwise from the bottom.
    corners = max(geometry.width, 3)
    angle = (places[:, 0] + 0.5) * math.tau / corners
    radius = _RING_SPACING / 2 / math.sin(math.pi / corners)
    direction = np.stack([-np.sin(angle), np.cos(angle)], axis=1)
    middle = 0.5 + radius
    return middle + radius * direction


def extent(puzzle: Drawable) -> tuple[float, float]:
    """The width and height of the board, in cell widths."""
    width, height = centres(puzzle).max(axis=0) + 0.5
    return float(width), float(height)


def cell_pixels(room: np.ndarray, wanted: int) -> int:
    """The width of a cell in pixels: `wanted`, or less if the picture would be too large.

    `room` is the picture's width and height, in cells.
    """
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
    """A picture of one board.

    Args:
        puzzle: the board's puzzle.
        codes: the coded board.
        move: two cells to mark, if any.
        scale: the width of a cell, in pixels.
        room: the picture's width and height, in cells.
    """
    width = math.ceil(room[0] * scale) * _SMOOTHING
    height = math.ceil(room[1] * scale) * _SMOOTHING
    image = Image.new("RGB", (width, height), BACKGROUND)
    pen = ImageDraw.Draw(image)

    cell_width = scale * _SMOOTHING
    thick_line = max(1, cell_width // 11)
    thin_line = max(1, cell_width // 30)
    colours = palette(puzzle)

    for cell, (x, y) in enumerate(centres(puzzle) * cell_width):
        code = codes[cell]
        is_peg = code != 0
        fill, ink = colours[code]

        radius = cell_width * (_PEG_RADIUS if is_peg else _HOLE_RADIUS)
        box = (x - radius, y - radius, x + radius, y + radius)
        if move is not None and cell in move:
            pen.ellipse(box, fill, outline=ACCENT, width=thick_line)
        elif is_peg:
            pen.ellipse(box, fill, outline=OUTLINE, width=thin_line)
        else:
            pen.ellipse(box, fill)

        if is_peg:
            name = puzzle.colours[code - 1]
            if name not in _NAMED_FILLS:
                pen.text((x, y), name, ink, font(cell_width * 0.5), anchor="mm")

    return image.reduce(_SMOOTHING)


def png(image: Image.Image) -> bytes:
    data = io.BytesIO()
    image.save(data, "PNG")
    return data.getvalue()


def image_tag(data: bytes, kind: str, text: str) -> str:
    """An HTML tag that embeds an image. `kind` is `png` or `gif`, and `text` is the alt text."""
    encoded = base64.b64encode(data).decode()
    source = f"data:image/{kind};base64,{encoded}"
    return f'<img src="{source}" alt="{html.escape(text)}" style="vertical-align: middle">'


def board_html(puzzle: Drawable, codes: bytes, text: str) -> str:
    """One board, for a notebook."""
    room = np.array(extent(puzzle))
    scale = cell_pixels(room, _NOTEBOOK_CELL_PIXELS)
    image = draw_board(puzzle, codes, None, scale, room)
    return image_tag(png(image), "png", text)
