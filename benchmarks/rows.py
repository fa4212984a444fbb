"""Random boards of long classic rows, as text."""

import numpy as np


def shuffled(rng: np.random.Generator, white: int, black: int) -> str:
    marks = list("W" * white + "_" + "B" * black)
    return "".join(rng.permutation(marks))


def of_motifs(rng: np.random.Generator, pegs: int) -> str:
    """Random words of 2 to 8 pegs, each repeated 2 to 11 times, with the hole anywhere."""
    row = ""
    while len(row) < pegs or len(set(row[:pegs])) < 2:
        motif = "".join(rng.choice(list("WB"), rng.integers(2, 9)))
        row = motif * rng.integers(2, 12) + row
    hole = rng.integers(pegs + 1)
    return row[:hole] + "_" + row[hole:pegs]


def size_of(board: str) -> str:
    return f"{board.count('W')}-{board.count('B')}"
