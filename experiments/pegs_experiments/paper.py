"""The paper that this project starts from, recomputed. docs/research/paper.md introduces it."""

from collections.abc import Callable, Iterator
from dataclasses import dataclass
from itertools import groupby, pairwise
from typing import Any

from jumping_pegs.exact.distances import Distances
from jumping_pegs.exact.formulas import paper_a, paper_b
from jumping_pegs.exact.solver import solve
from jumping_pegs.puzzle import Puzzle
from jumping_pegs.puzzle.rules import Game, Move, boards_along

# The students' five attempts at each board, and the minimum that they report. A star marks a
# figure restored from context, because the surviving copy of the essay has lost every digit 2.
_TABLES = {
    "1-1": ("3 3 3 3 3", "3"),
    "2-2": ("10 10 8 8 8", "8"),
    "3-3": ("17 17 15 15 15", "15"),
    "4-4": ("30 30 26* 24* 24*", "24"),
    "5-5": ("39 37 35 35 35", "35"),
    "6-6": ("52* 48 48 48 48", "48"),
    "2-1": ("7 7 5 5 5", "5"),
    "3-2": ("11 13 11 11 11", "11"),
    "4-3": ("19 19 19 19 19", "19"),
    "5-4": ("31 29* 31 29* 29*", "29"),
    "6-5": ("41 41 41 41 41", "41"),
}
_DIFFERENCES = {1: 3, 2: 4, 3: 5, 4: 6, 5: 7}
"""The third table: for each n, the moves added by one more black peg on n + 1 white and n black."""
_LISTED_RUNS = {2: "1121", 3: "123221", 4: "12334321", 5: "1234544321"}
"""For each m, the essay's lengths of the runs of one colour, with m white pegs and m - 1 black."""


def _without_stars(figures: str) -> list[int]:
    return [int(figure.rstrip("*")) for figure in figures.split()]


PAPER_SIZES = tuple(_TABLES)
ATTEMPTS = {size: _without_stars(attempts) for size, (attempts, _) in _TABLES.items()}


@dataclass(frozen=True)
class Shortest:
    """One shortest solution of the m-n row. `boards[i]` is the board after i moves."""

    m: int
    n: int
    moves: list[Move]
    boards: list[str]

    @property
    def movers(self) -> str:
        """The colour of each move's peg, such as `WBW` for 1-1."""
        colours = []
        for index, (source, _) in enumerate(self.moves):
            board_before = self.boards[index]
            colours.append(board_before[source])
        return "".join(colours)

    @property
    def runs(self) -> list[int]:
        """The length of each run of moves by one colour: `WBBW` has the runs 1, 2 and 1."""
        return [len(list(run)) for _, run in groupby(self.movers)]

    @property
    def unequal_white_first(self) -> bool:
        """Whether the colours differ in number, and white moves first."""
        return self.m != self.n and self.movers[0] == "W"


def shortest_solutions(m: int, n: int) -> list[Shortest]:
    """Every shortest solution of a row."""
    puzzle = Puzzle(f"{m}-{n}")
    distances = Distances(puzzle)

    def solutions_from(board: str) -> Iterator[list[Move]]:
        if board == puzzle.goal:
            yield []
        for move in distances.optimal_moves(board):
            game = Game(puzzle, board)
            game.play(move)
            for later_moves in solutions_from(game.board):
                yield [move, *later_moves]

    solutions = []
    for moves in solutions_from(puzzle.start):
        boards = list(boards_along(puzzle, moves))
        solutions.append(Shortest(m, n, moves, boards))
    return solutions


def _alternates(cells: str) -> bool:
    """Whether no peg has the colour of the next one, skipping the hole."""
    pegs = cells.replace("_", "")
    return all(left != right for left, right in pairwise(pegs))


def _never_moves_backwards(solution: Shortest) -> bool:
    for (source, target), colour in zip(solution.moves, solution.movers, strict=True):
        forwards = source < target if colour == "W" else source > target
        if not forwards:
            return False
    return True


def _comes_to_alternate(solution: Shortest) -> bool:
    return any(_alternates(board) for board in solution.boards)


def _has_expected_last_mover(solution: Shortest) -> bool:
    first_mover = solution.movers[0]
    last_mover = solution.movers[-1]
    # The colour that makes the last move finishes last, so the other one finishes first.
    if solution.m == solution.n:
        return last_mover == first_mover
    return last_mover != first_mover


def _check_palindrome(solution: Shortest) -> bool | None:
    """Whether the movers form the essay's palindrome. None unless the sides are equal."""
    if solution.m != solution.n:
        return None
    rising = list(range(1, solution.n + 1))
    expected_runs = [*rising, solution.n, *reversed(rising)]
    return solution.movers == solution.movers[::-1] and solution.runs == expected_runs


def _check_listed_runs(solution: Shortest) -> bool | None:
    """Whether the runs are the essay's. None unless the sides differ and white moves first."""
    if not solution.unequal_white_first:
        return None
    white_runs = solution.runs[0::2]
    black_runs = solution.runs[1::2]
    if max(white_runs) != solution.m or max(black_runs) != solution.n:
        return False

    if solution.m not in _LISTED_RUNS:
        return True
    listed_runs = [int(length) for length in _LISTED_RUNS[solution.m]]
    return solution.runs == listed_runs


def _check_board_after_longest_run(solution: Shortest) -> bool | None:
    """Whether that board is the essay's. None unless the sides differ and white moves first."""
    if not solution.unequal_white_first:
        return None
    run_start = solution.movers.index("W" * solution.m)
    board_after_run = solution.boards[run_start + solution.m]

    pegs = board_after_run.replace("_", "")
    other_pegs = pegs.rstrip("W")
    white_at_right_end = len(pegs) - len(other_pegs)
    expected = 2 if solution.m % 2 == 0 else 1
    return white_at_right_end == expected and _alternates(other_pegs)


_LISTED_RUNS_CLAIM = "M-N, white first: the runs are as listed, the longest m white and n black."
_LONGEST_RUN_CLAIM = (
    "M-N, white first: the run of m leaves 2 (m even) or 1 (m odd) white pegs at the right end, "
    "and the rest alternate."
)

# Each of the essay's claims, with a function that says whether it holds for a solution. That gives
# None for a solution that the claim does not speak of.
_CLAIMS: dict[str, Callable[[Shortest], bool | None]] = {
    "No peg moves backwards.": _never_moves_backwards,
    "At some point the two colours alternate.": _comes_to_alternate,
    "The colour that starts finishes last on N-N, and first on M-N.": _has_expected_last_mover,
    "N-N: the moving colours form a palindrome, in runs of 1..n, n, n..1.": _check_palindrome,
    _LISTED_RUNS_CLAIM: _check_listed_runs,
    _LONGEST_RUN_CLAIM: _check_board_after_longest_run,
}


def recompute() -> dict[str, Any]:
    """The three tables beside BFS, and each claim tried on every shortest solution."""
    boards = []
    solutions = []
    for size in PAPER_SIZES:
        m, n = map(int, size.split("-"))
        solutions += shortest_solutions(m, n)
        boards.append(_board_row(m, n))

    bfs_moves = {board["puzzle"]: board["bfs"] for board in boards}
    differences = [_difference_row(n, bfs_moves) for n in _DIFFERENCES]

    observations = []
    for number, claim in enumerate(_CLAIMS, start=1):
        observations.append(_claim_row(number, claim, solutions))
    return {"boards": boards, "differences": differences, "observations": observations}


def _board_row(m: int, n: int) -> dict[str, Any]:
    """A row of the first table, for equal sides, or of the second, for one more white peg."""
    size = f"{m}-{n}"
    attempts, minimum = _TABLES[size]
    return {
        "table": 1 if m == n else 2,
        "puzzle": size,
        "attempts": ATTEMPTS[size],
        "restored": [figure.endswith("*") for figure in attempts.split()],
        "minimum": int(minimum),
        "formula": paper_a(n) if m == n else paper_b(n),
        "bfs": solve(size, method="bfs").moves,
    }


def _difference_row(n: int, bfs_moves: dict[str, int]) -> dict[str, int]:
    """A row of the third table."""
    equal_row = f"{n + 1}-{n + 1}"
    unequal_row = f"{n + 1}-{n}"
    return {
        "n": n,
        "paper": _DIFFERENCES[n],
        "formula": paper_a(n + 1) - paper_b(n),
        "bfs": bfs_moves[equal_row] - bfs_moves[unequal_row],
    }


def _claim_row(number: int, claim: str, solutions: list[Shortest]) -> dict[str, Any]:
    """Try one claim on every solution that it speaks of."""
    holds_for = _CLAIMS[claim]
    checked = 0
    counterexamples = []
    for solution in solutions:
        holds = holds_for(solution)
        if holds is None:
            continue
        checked += 1
        if not holds:
            counterexample = {
                "puzzle": f"{solution.m}-{solution.n}",
                "solution": solution.moves,
                "movers": solution.movers,
                "boards": solution.boards,
            }
            counterexamples.append(counterexample)
    return {
        "number": number,
        "claim": claim,
        "checked": checked,
        "counterexamples": counterexamples,
    }
