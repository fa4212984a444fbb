"""Draw the pictures of the puzzle in the guide: `python docs/images/puzzle.py`."""

from pathlib import Path

import numpy as np
from PIL import Image, ImageDraw

from jumping_pegs import Puzzle, solution_picture, solve, successors
from jumping_pegs.puzzle.picture import BACKGROUND, OUTLINE, draw_board, extent, font

FOLDER = Path(__file__).parent
CELL = 36


def board(puzzle, codes=None, move=None):
    codes = puzzle.encode(puzzle.start) if codes is None else bytes(codes)
    return draw_board(puzzle, codes, move, CELL, np.array(extent(puzzle)))


def write(picture, position, text):
    ImageDraw.Draw(picture).text(position, text, OUTLINE, font(17), anchor="lm")


def draw_actions():
    puzzle = Puzzle("2-2")
    after, _ = successors(puzzle, [puzzle.start])
    rows = [("the board", board(puzzle))]
    for action, offset in enumerate((-2, -1, 1, 2)):
        kind = "slide" if abs(offset) == 1 else "jump"
        side = "left" if offset < 0 else "right"
        moved = board(puzzle, after[0, action], (2 + offset, 2))
        rows.append((f"after action {action}: {kind} from the {side}", moved))

    picture = Image.new("RGB", (500, 44 * len(rows) + 12), BACKGROUND)
    for index, (text, image) in enumerate(rows):
        top = 10 + 44 * index
        picture.paste(image, (10, top))
        write(picture, (210, top + CELL / 2), text)
    picture.save(FOLDER / "actions.png")


def draw_puzzles():
    puzzles = {
        "square-3": Puzzle("square-3"),
        "fore-and-aft": Puzzle("fore-and-aft"),
        "4-4 --ring": Puzzle("4-4", ring=True),
        "RRG__BB": Puzzle("RRG__BB"),
    }
    images = {name: board(puzzle) for name, puzzle in puzzles.items()}
    width = sum(image.width + 30 for image in images.values())
    picture = Image.new("RGB", (width, 5 * CELL + 55), BACKGROUND)
    left = 15
    for name, image in images.items():
        write(picture, (left + 4, 20), name)
        picture.paste(image, (left, 42))
        left += image.width + 30
    picture.save(FOLDER / "puzzles.png")


draw_actions()
draw_puzzles()
solution_picture("2-2", solve("2-2").solution).save(FOLDER / "solution.png")
