"""A board in colour for the terminal, with its cell numbers."""

from collections.abc import Iterator

from rich.text import Text

from jumping_pegs.puzzle import Puzzle
from jumping_pegs.puzzle.cells import HOLE
from jumping_pegs.puzzle.picture import palette
from jumping_pegs.puzzle.rules import Game

_LINE_WIDTH = 72
"""A long row is wrapped at this many characters. A grid never is."""
_MIN_CELL_WIDTH = 3


def board_text(game: Game) -> Text:
    """Each line of pegs, with a line of their cell numbers below it."""
    puzzle = game.puzzle
    symbols = HOLE + puzzle.colours
    colours = palette(puzzle)
    cell_width = max(_MIN_CELL_WIDTH, len(str(puzzle.cells)))

    text = Text()
    for cells in _lines_of_cells(puzzle, cell_width):
        for cell in cells:
            if cell is None:
                text.append(" " * cell_width)
            else:
                code = game.codes[cell]
                fill, ink = colours[code]
                style = None if code == 0 else f"bold {ink} on {fill}"
                text.append(symbols[code].center(cell_width), style)
            text.append(" ")

        numbers = ["" if cell is None else str(cell) for cell in cells]
        number_line = " ".join(number.center(cell_width) for number in numbers)
        text.append(f"\n{number_line}\n", "dim")
    return text


def _lines_of_cells(puzzle: Puzzle, cell_width: int) -> Iterator[list[int | None]]:
    """The cell numbers on each printed line, with None where the board has no cell."""
    geometry = puzzle.geometry
    cell_at = {place: cell for cell, place in enumerate(geometry.places)}

    cells_per_line = geometry.width
    if geometry.height == 1:
        cells_per_line = min(geometry.width, _LINE_WIDTH // (cell_width + 1))

    for y in range(geometry.height):
        for left in range(0, geometry.width, cells_per_line):
            right = min(left + cells_per_line, geometry.width)
            yield [cell_at.get((y, x)) for x in range(left, right)]
