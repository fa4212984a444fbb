"""The words in which a puzzle is set. Any change to them needs a new `PROMPT_VERSION`."""

from jumping_pegs.puzzle import Puzzle
from jumping_pegs.puzzle.cells import NO_CELL, ROW_END

PROMPT_VERSION = 1
ONE_MOVE_REQUEST = "End your reply with your next move, in this form: move = [from, to]"

_ALL_MOVES_REQUEST = (
    "End your answer with all your moves, in order and in this form:\n"
    "moves = [[from, to], [from, to], ...]"
)


def prompt(puzzle: Puzzle) -> str:
    """Ask for a shortest solution from the puzzle's start, as a list of from-to pairs."""
    return "\n\n".join([*_statement(puzzle), _ALL_MOVES_REQUEST])


def turn_prompt(puzzle: Puzzle) -> str:
    """Ask for the first move alone."""
    return "\n\n".join([*_statement(puzzle), ONE_MOVE_REQUEST])


def _statement(puzzle: Puzzle) -> list[str]:
    return [
        "Solve this peg puzzle in as few moves as you can.",
        " ".join(_on_the_board(puzzle)),
        f"Start: {puzzle.start}\nGoal: {puzzle.goal}",
        " ".join(_on_the_moves(puzzle)),
    ]


def _on_the_board(puzzle: Puzzle) -> list[str]:
    sentences = ["Each character is a cell: _ is empty, and any other is a peg of that colour."]
    order = "from left to right"
    if ROW_END in puzzle.start:
        sentences.append(f"{ROW_END} is no cell, but begins the next row.")
        order = "row by row, from left to right"
    if NO_CELL in puzzle.start:
        sentences.append(f"{NO_CELL} is no cell, but a gap that no peg may enter or cross.")
    sentences.append(f"The cells are numbered from 0 to {puzzle.cells - 1}, {order}.")
    if puzzle.ring:
        sentences.append("The row is a ring: its last cell is next to its first.")
    return sentences


def _on_the_moves(puzzle: Puzzle) -> list[str]:
    is_grid = puzzle.geometry.height > 1
    line = "along a row or a column" if is_grid else "along the row"
    sentences = [f"A move takes one peg {line} into an empty cell."]

    if puzzle.max_jump == 0:
        sentences.append("The peg slides to the next cell; there are no jumps.")
    else:
        crossed = "one peg" if puzzle.max_jump == 1 else f"up to {puzzle.max_jump} adjacent pegs"
        sentences.append(f"The peg slides to the next cell, or jumps over {crossed}.")
        sentences.append("No peg is ever removed.")

    sides = [" and ".join(side) for side in puzzle.sides]
    if puzzle.forward_only:
        directions = ("right or down", "left or up") if is_grid else ("right", "left")
        for side, direction in zip(sides, directions, strict=False):
            sentences.append(f"{side} pegs may move only {direction}.")
    if puzzle.opposite_only:
        sentences.append("A peg may jump only over pegs of another side.")
        sentences.append(f"The sides are: {'; '.join(sides)}.")
    return sentences
