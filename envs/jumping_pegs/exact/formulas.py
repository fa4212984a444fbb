"""What is known without search: the fewest moves on the classic row, and solvability."""

from jumping_pegs.puzzle import Puzzle


def paper_a(n: int) -> int:
    """The paper's A(n): the fewest moves on the classic n-n row.

    Args:
        n: the pegs of each colour. The formula holds for n >= 1, which is not checked.

    Returns:
        n(n + 2).

    Example:
        >>> [paper_a(n) for n in (1, 2, 3)]
        [3, 8, 15]
    """
    return n * (n + 2)


def paper_b(n: int) -> int:
    """The paper's B(n): the fewest moves on the classic (n+1)-n row.

    Args:
        n: the pegs of the colour that has fewer. The formula holds for n >= 1, which is not
            checked.

    Returns:
        n^2 + 3n + 1.

    Example:
        >>> [paper_b(n) for n in (1, 2, 3)]
        [5, 11, 19]
    """
    return n * n + 3 * n + 1


def row_minimum(m: int, n: int) -> int:
    """mn jumps and m + n slides, for m, n >= 1 (Wang, Wang, Wu and Zhu, arXiv:1307.4543)."""
    return m * n + m + n


def formula(puzzle: Puzzle) -> int | None:
    """The fewest moves by formula, without any search.

    The classic m-n row takes mn + m + n moves. Its shortest solutions include some that go only
    forward and jump only the other colour, so those two restrictions leave the minimum as it is.

    Args:
        puzzle: a `Puzzle`. To give a size or a board, pass it through `load_puzzle` first.

    Returns:
        The fewest moves from the start to the goal, or None where no formula is known to hold.
        None does not mean that the puzzle is unsolvable.

    Example:
        >>> from jumping_pegs import Puzzle, formula
        >>> formula(Puzzle("4-3"))
        19
        >>> formula(Puzzle("4-3", forward_only=True))
        19
        >>> print(formula(Puzzle("4-3", ring=True)))
        None
    """
    if puzzle.size is None:
        return None
    if not puzzle.rules.keys() <= {"forward_only", "opposite_only", "sides"}:
        return None

    # Side 0 moves right and side 1 moves left, so `sides` can point the pegs away from the goal.
    _, left_side, right_side = puzzle.side_of
    if puzzle.forward_only and (left_side, right_side) != (0, 1):
        return None
    if puzzle.opposite_only and left_side == right_side:
        return None
    return row_minimum(*puzzle.size)
