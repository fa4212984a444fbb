"""The plain rules, one board at a time. Tests hold every compiled path equal to them."""

from bisect import insort
from collections.abc import Iterable, Iterator
from itertools import compress

from jumping_pegs.errors import PegsError
from jumping_pegs.puzzle.definition import Puzzle

Move = tuple[int, int]
"""`(from, to)`, with cells counted from 0 in reading order."""


class Game:
    """A board of a puzzle, which moves change in place."""

    def __init__(self, puzzle: Puzzle, board: str | bytes | None = None) -> None:
        board = puzzle.start if board is None else board
        self.puzzle = puzzle
        self.codes = bytearray(puzzle.encode(board) if isinstance(board, str) else board)
        self.holes = [cell for cell, colour in enumerate(self.codes) if not colour]
        self._goal = puzzle.encode(puzzle.goal)
        self._routes = puzzle.geometry.routes
        self._slots = len(puzzle.geometry.offsets)
        self._side = puzzle.side_of
        self._forward_only, self._opposite_only = puzzle.forward_only, puzzle.opposite_only

    @property
    def board(self) -> str:
        """The board as text."""
        return self.puzzle.decode(self.codes)

    @property
    def solved(self) -> bool:
        """Whether the board is the goal."""
        return self.codes == self._goal

    def legal_moves(self) -> dict[int, Move]:
        """The legal moves by action number."""
        moves = {}
        first = 0
        for hole in self.holes:
            for route in self._routes[hole]:
                if self._obstacle(route) is None:
                    moves[first + route[0]] = (route[1], hole)
            first += self._slots
        return moves

    def distinct_moves(self) -> list[Move]:
        """The legal moves, each once. They are found from the pegs if those are the fewer."""
        if 2 * len(self.holes) <= len(self.codes):
            return list(dict.fromkeys(self.legal_moves().values()))
        moves = (
            (cell, hole)
            for cell in compress(range(len(self.codes)), self.codes)
            for slot, hole, crossed, forward_for in self._routes[cell]
            if not self.codes[hole] and not self._obstacle((slot, cell, crossed, 1 - forward_for))
        )
        return list(dict.fromkeys(moves))

    def undoable_moves(self) -> list[Move]:
        """The legal moves that could have led to this board."""
        return [
            (hole, source)
            for hole in self.holes
            for slot, source, crossed, forward_for in self._routes[hole]
            if self._obstacle((slot, source, crossed, 1 - forward_for)) is None
        ]

    def why_illegal(self, move: Move) -> str | None:
        """The rule that a move breaks, or None if it is legal."""
        source, target = move
        for cell in move:
            if not 0 <= cell < len(self.codes):
                return f"there is no cell {cell}; cells count from 0 to {len(self.codes) - 1}"
        if not self.codes[source]:
            return f"cell {source} holds no peg"
        if self.codes[target]:
            return f"cell {target} is not a hole"
        reason: str | None = "no slide or jump joins these cells"
        for route in self._routes[target]:
            # Two routes can join the same cells on a small ring.
            if route.source == source and (reason := self._obstacle(route)) is None:
                break
        return reason

    def play(self, move: Move) -> None:
        """Make a move, or raise `PegsError` if it is illegal."""
        if reason := self.why_illegal(move):
            raise PegsError(f"illegal move {move[0]} -> {move[1]}: {reason}")
        self.shift(*move)

    def shift(self, source: int, target: int) -> None:
        """Put the peg at `source` into the hole at `target`, without asking the rules."""
        codes = self.codes
        codes[target], codes[source] = codes[source], 0
        self.holes.remove(target)
        insort(self.holes, source)

    def _obstacle(self, route: tuple[int, int, tuple[int, ...], int]) -> str | None:
        _, source, crossed, forward_for = route
        codes, side = self.codes, self._side
        peg = codes[source]
        if not peg:
            return "there is no peg to move"
        if self._forward_only and side[peg] != forward_for:
            return "pegs may only move forward"
        for cell in crossed:
            if not codes[cell]:
                return "a jump may not cross a hole"
            if self._opposite_only and side[codes[cell]] == side[peg]:
                return "a peg may not jump its own side"
        return None


def replay(puzzle: Puzzle, moves: Iterable[Move], board: str | bytes | None = None) -> Game:
    """Play moves under the rules and return the game after the last."""
    game = Game(puzzle, board)
    for move in moves:
        game.play(move)
    return game


def boards_along(puzzle: Puzzle, moves: Iterable[Move], board: str | None = None) -> Iterator[str]:
    """The first board and the board after each move."""
    game = Game(puzzle, board)
    yield game.board
    for move in moves:
        game.play(move)
        yield game.board
