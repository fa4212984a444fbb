"""A shortest solution of the classic row, written down without search."""

from jumping_pegs.puzzle.rules import Move


def construct(m: int, n: int) -> list[Move]:
    """Solve the m-n row in mn + m + n moves, white first.

    Picture the m-by-n grid of pairs (white peg, black peg), each counted from the middle. Every
    pair must cross in one jump. The hole sweeps the row to and fro, and sweep k makes the jumps
    of the k-th anti-diagonal of that grid. One slide leads into each sweep and one ends the last.
    """
    moves: list[Move] = []
    hole = m
    for sweep in range(1, m + n):
        whites = range(max(0, sweep - n), min(sweep, m))
        # White peg i meets black peg j = sweep - 1 - i around cell m - i + j.
        middles = [m + sweep - 1 - 2 * i for i in whites]
        step = -1 if sweep % 2 == 0 else 1
        if step > 0:
            middles.reverse()
        for cell in (middles[0] - step, *(middle + step for middle in middles)):
            moves.append((cell, hole))
            hole = cell
    moves.append((n, hole))
    return moves


def both_solutions(m: int, n: int) -> list[list[Move]]:
    """White first and black first. For m, n >= 2 there is no other shortest solution."""
    return [construct(m, n), [(m + n - a, m + n - b) for a, b in construct(n, m)]]
