"""A board in colour for the terminal, with its cell numbers."""

from rich.text import Text

from jumping_pegs.puzzle.picture import palette
from jumping_pegs.puzzle.rules import Game


def board_text(game: Game) -> Text:
    puzzle, text = game.puzzle, Text()
    geometry, colours = puzzle.geometry, palette(puzzle)
    cell_at = {place: cell for cell, place in enumerate(geometry.places)}
    width = max(3, len(str(puzzle.cells)))
    across = min(geometry.width, 72 // (width + 1)) if geometry.height == 1 else geometry.width
    for y in range(geometry.height):
        for left in range(0, geometry.width, across):
            cells = [cell_at.get((y, x)) for x in range(left, min(left + across, geometry.width))]
            for cell in cells:
                code = 0 if cell is None else game.codes[cell]
                symbol = " " if cell is None else ("_" + puzzle.colours)[code]
                fill, ink = colours[code]
                text.append(symbol.center(width), f"bold {ink} on {fill}" if code else None)
                text.append(" ")
            numbers = ("" if cell is None else str(cell) for cell in cells)
            text.append("\n" + " ".join(number.center(width) for number in numbers) + "\n", "dim")
    return text
