"""A shortest solution of the classic row, written down without search."""

from jumping_pegs.puzzle.rules import Move


def construct(m: int, n: int) -> list[Move]:
    """Solve the m-n row in mn + m + n moves, white first.

    Picture the m-by-n grid of pairs (white peg, black peg), each counted from the middle. Every
    pair must cross in one jump. The hole passes along the row to and fro, and pass k makes the
    jumps of the k-th anti-diagonal of that grid. One slide leads into each pass and one ends the
    last. For the 2-2 row:

        pass   after its slide   after its jumps
        1      W_WBB             WBW_B
        2      WBWB_             WB_BW, _BWBW
        3      B_WBW             BBW_W
        end    BB_WW
    """
    moves: list[Move] = []
    hole = m
    for pass_number in range(1, m + n):
        for cell in _cells_of_pass(m, n, pass_number):
            moves.append((cell, hole))
            hole = cell
    moves.append((n, hole))
    return moves


def _cells_of_pass(m: int, n: int, pass_number: int) -> list[int]:
    """The cells that the hole visits in one pass: by one slide, and then by each jump."""
    # White peg i meets black peg j = pass_number - 1 - i, in a jump over cell m - i + j.
    whites = range(max(0, pass_number - n), min(pass_number, m))
    crossed_cells = [m + pass_number - 1 - 2 * i for i in whites]  # From right to left.
    if pass_number % 2 == 0:
        direction = -1
    else:
        direction = 1
        crossed_cells.reverse()

    after_slide = crossed_cells[0] - direction
    after_jumps = [cell + direction for cell in crossed_cells]
    return [after_slide, *after_jumps]


def both_solutions(m: int, n: int) -> list[list[Move]]:
    """White first and black first. For m, n >= 2 there is no other shortest solution."""
    white_first = construct(m, n)
    # Black first is the mirror image of the n-m row's solution.
    last_cell = m + n
    black_first = [(last_cell - source, last_cell - target) for source, target in construct(n, m)]
    return [white_first, black_first]
