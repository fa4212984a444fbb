"""The essay that this project starts from, recomputed. docs/paper.md introduces it."""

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
_RUNS = {2: "1121", 3: "123221", 4: "12334321", 5: "1234544321"}
PAPER_SIZES = tuple(_TABLES)
ATTEMPTS = {size: [int(n.rstrip("*")) for n in row[0].split()] for size, row in _TABLES.items()}


@dataclass(frozen=True)
class Shortest:
    """One shortest solution of the m-n row."""

    m: int
    n: int
    moves: list[Move]
    boards: list[str]

    @property
    def movers(self) -> str:
        """The colour of each move's peg."""
        return "".join(self.boards[i][source] for i, (source, _) in enumerate(self.moves))

    @property
    def runs(self) -> list[int]:
        return [len(list(run)) for _, run in groupby(self.movers)]

    @property
    def unequal_white_first(self) -> bool:
        return self.m != self.n and self.movers[0] == "W"


def shortest_solutions(m: int, n: int) -> list[Shortest]:
    """Every shortest solution of a row."""
    puzzle = Puzzle(f"{m}-{n}")
    exact = Distances(puzzle)

    def onward(board: str) -> Iterator[list[Move]]:
        if board == puzzle.goal:
            yield []
        for move in exact.optimal_moves(board):
            game = Game(puzzle, board)
            game.play(move)
            yield from ([move, *rest] for rest in onward(game.board))

    return [Shortest(m, n, s, list(boards_along(puzzle, s))) for s in onward(puzzle.start)]


def _alternates(cells: str) -> bool:
    return all(a != b for a, b in pairwise(cells.replace("_", "")))


def _never_backwards(s: Shortest) -> bool:
    return all((a < b) == (c == "W") for (a, b), c in zip(s.moves, s.movers, strict=True))


def _comes_to_alternate(s: Shortest) -> bool:
    return any(map(_alternates, s.boards))


def _first_and_last(s: Shortest) -> bool:
    return (s.movers[0] == s.movers[-1]) == (s.m == s.n)


def _palindrome(s: Shortest) -> bool | None:
    rising = list(range(1, s.n + 1))
    expected = [*rising, s.n, *reversed(rising)]
    return s.movers == s.movers[::-1] and s.runs == expected if s.m == s.n else None


def _listed_runs(s: Shortest) -> bool | None:
    if not s.unequal_white_first:
        return None
    runs = "".join(map(str, s.runs))
    return (max(s.runs[::2]), max(s.runs[1::2])) == (s.m, s.n) and _RUNS.get(s.m, runs) == runs


def _after_longest_run(s: Shortest) -> bool | None:
    if not s.unequal_white_first:
        return None
    pegs = s.boards[s.movers.index("W" * s.m) + s.m].replace("_", "")
    rest = pegs.rstrip("W")
    return len(pegs) - len(rest) == 2 - s.m % 2 and _alternates(rest)


# Each check gives None for a solution that the observation does not speak of.
_OBSERVATIONS: dict[str, Callable[[Shortest], bool | None]] = {
    "No peg moves backwards.": _never_backwards,
    "At some point the two colours alternate.": _comes_to_alternate,
    "The colour that starts finishes last on N-N, and first on M-N.": _first_and_last,
    "N-N: the moving colours form a palindrome, in runs of 1..n, n, n..1.": _palindrome,
    "M-N, white first: the runs are as listed, the longest m white and n black.": _listed_runs,
    "M-N, white first: the run of m leaves 2 (m even) or 1 (m odd) white pegs at the right end, "
    "and the rest alternate.": _after_longest_run,
}


def recompute() -> dict[str, Any]:
    """The three tables beside BFS, and each observation tried on every shortest solution."""
    boards: list[dict[str, Any]] = []
    solutions: list[Shortest] = []
    for size, (attempts, minimum) in _TABLES.items():
        m, n = map(int, size.split("-"))
        solutions += shortest_solutions(m, n)
        boards.append(
            {
                "table": 1 if m == n else 2,
                "puzzle": size,
                "attempts": ATTEMPTS[size],
                "restored": [figure.endswith("*") for figure in attempts.split()],
                "minimum": int(minimum),
                "formula": paper_a(n) if m == n else paper_b(n),
                "bfs": solve(size, method="bfs").moves,
            }
        )
    bfs = {board["puzzle"]: board["bfs"] for board in boards}
    differences = [
        {
            "n": n,
            "paper": reported,
            "formula": paper_a(n + 1) - paper_b(n),
            "bfs": bfs[f"{n + 1}-{n + 1}"] - bfs[f"{n + 1}-{n}"],
        }
        for n, reported in _DIFFERENCES.items()
    ]
    observations = [
        {
            "number": number,
            "claim": claim,
            "checked": sum(check(s) is not None for s in solutions),
            "counterexamples": [
                {
                    "puzzle": f"{s.m}-{s.n}",
                    "solution": s.moves,
                    "movers": s.movers,
                    "boards": s.boards,
                }
                for s in solutions
                if check(s) is False
            ],
        }
        for number, (claim, check) in enumerate(_OBSERVATIONS.items(), 1)
    ]
    return {"boards": boards, "differences": differences, "observations": observations}
