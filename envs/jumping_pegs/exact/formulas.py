"""What is known without search: the fewest moves on the classic row, and solvability."""

from jumping_pegs.puzzle import Puzzle


def paper_a(n: int) -> int:
    """The paper's A(n): the fewest moves on the n-n board, for n >= 1."""
    return n * (n + 2)


def paper_b(n: int) -> int:
    """The paper's B(n): the fewest moves on the (n+1)-n board, for n >= 1."""
    return n * n + 3 * n + 1


def row_minimum(m: int, n: int) -> int:
    """mn jumps and m + n slides, for m, n >= 1 (Wang, Wang, Wu and Zhu, arXiv:1307.4543)."""
    return m * n + m + n


def formula(puzzle: Puzzle) -> int | None:
    """The fewest moves by formula, or None where no formula is known to hold.

    The shortest solutions of the classic row include some that go only forward and jump only
    the other colour, so those two restrictions leave the minimum as it is.
    """
    if puzzle.size is None or puzzle.rules.keys() - {"forward_only", "opposite_only", "sides"}:
        return None
    _, left, right = puzzle.side_of
    if (puzzle.forward_only and (left, right) != (0, 1)) or (
        puzzle.opposite_only and left == right
    ):
        return None
    return row_minimum(*puzzle.size)


def always_solvable(puzzle: Puzzle) -> bool:
    """Whether every arrangement of the pegs is known to reach the goal.

    On a row, slides put the holes anywhere and a jump swaps any two neighbouring pegs. On a full
    grid the moves form a 2-connected graph with triangles, and Wilson's theorem on sliding puzzles
    (1974) gives every permutation.
    """
    height, width = puzzle.geometry.height, puzzle.geometry.width
    full = puzzle.cells == height * width and max(height, width) >= 3
    harmless = {"ring", "max_jump"} | ({"opposite_only"} if height == 1 else set())
    return full and puzzle.max_jump > 0 and puzzle.rules.keys() <= harmless
