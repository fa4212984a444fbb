"""The rules in plain Python, one board at a time. Tests compare all compiled code with them."""

from bisect import insort
from collections.abc import Iterable, Iterator
from itertools import compress

from jumping_pegs.errors import PegsError
from jumping_pegs.puzzle.definition import Puzzle

Move = tuple[int, int]
"""`(from, to)`, with cells counted from 0 in reading order."""

_LONG_SOLUTION = 200_000
"""A solution of more moves than this is worth loading the compiled rules to check."""


class Game:
    """A board of a puzzle, which moves change in place.

    Attributes:
        puzzle: the puzzle being played.
        codes: the coded board.
        holes: the empty cells, in reading order.
        goal: the coded board that counts as `solved`.
    """

    def __init__(self, puzzle: Puzzle, board: str | bytes | None = None) -> None:
        if board is None:
            board = puzzle.start
        if isinstance(board, str):
            board = puzzle.encode(board)

        self.puzzle = puzzle
        self.codes = bytearray(board)
        self.holes = [cell for cell, colour in enumerate(self.codes) if not colour]
        self.goal = puzzle.encode(puzzle.goal)

        self._routes = puzzle.geometry.routes
        self._slots = len(puzzle.geometry.offsets)
        self._side_of = puzzle.side_of
        self._forward_only = puzzle.forward_only
        self._opposite_only = puzzle.opposite_only

    @property
    def board(self) -> str:
        """The board as text."""
        return self.puzzle.decode(self.codes)

    @property
    def solved(self) -> bool:
        """Whether the board is the goal."""
        return self.codes == self.goal

    def legal_moves(self) -> dict[int, Move]:
        """The legal moves by action number."""
        moves = {}
        first_action = 0
        for hole in self.holes:
            for route in self._routes[hole]:
                if self._obstacle(route) is None:
                    moves[first_action + route.slot] = (route.source, hole)
            first_action += self._slots
        return moves

    def distinct_moves(self) -> list[Move]:
        """The legal moves, each once. On a small ring, two actions can make the same move."""
        moves: Iterable[Move]
        if 2 * len(self.holes) <= len(self.codes):
            moves = self.legal_moves().values()
        else:
            moves = self._moves_of_each_peg()
        return list(dict.fromkeys(moves))

    def _moves_of_each_peg(self) -> Iterator[Move]:
        """The legal moves, found from the pegs. That is quicker when most cells are holes."""
        cells = range(len(self.codes))
        cells_with_pegs = compress(cells, self.codes)
        for source in cells_with_pegs:
            # A route into the peg's cell, reversed, is a route out of it.
            for slot, target, crossed, forward_for in self._routes[source]:
                if self.codes[target]:
                    continue
                route_out = (slot, source, crossed, 1 - forward_for)
                if self._obstacle(route_out) is None:
                    yield source, target

    def undoable_moves(self) -> list[Move]:
        """The legal moves that could have led to this board."""
        moves = []
        for hole in self.holes:
            for slot, peg_cell, crossed, forward_for in self._routes[hole]:
                # The peg would have come from the hole, so in the opposite direction.
                reversed_route = (slot, peg_cell, crossed, 1 - forward_for)
                if self._obstacle(reversed_route) is None:
                    moves.append((hole, peg_cell))
        return moves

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
            # Two routes can join the same cells on a small ring, and either will do.
            if route.source == source:
                reason = self._obstacle(route)
                if reason is None:
                    return None
        return reason

    def play(self, move: Move) -> None:
        """Make a move, or raise `PegsError` if it is illegal."""
        if reason := self.why_illegal(move):
            raise PegsError(f"illegal move {move[0]} -> {move[1]}: {reason}")
        self.shift(*move)

    def shift(self, source: int, target: int) -> None:
        """Put the peg at `source` into the hole at `target`, without checking the rules."""
        codes = self.codes
        codes[target] = codes[source]
        codes[source] = 0
        self.holes.remove(target)
        insort(self.holes, source)

    def _obstacle(self, route: tuple[int, int, tuple[int, ...], int]) -> str | None:
        """The rule that forbids a move, or None. `route` has the fields of a `Route`."""
        _, source, crossed, forward_for = route
        codes = self.codes
        side_of = self._side_of

        peg = codes[source]
        if not peg:
            return "there is no peg to move"
        if self._forward_only and side_of[peg] != forward_for:
            return "pegs may only move forward"
        for cell in crossed:
            crossed_peg = codes[cell]
            if not crossed_peg:
                return "a jump may not cross a hole"
            if self._opposite_only and side_of[crossed_peg] == side_of[peg]:
                return "a peg may not jump its own side"
        return None


def replay(puzzle: Puzzle, moves: Iterable[Move], board: str | bytes | None = None) -> Game:
    """Play moves under the rules and return the game after the last."""
    game = Game(puzzle, board)
    for move in moves:
        game.play(move)
    return game


def reaches_goal(puzzle: Puzzle, moves: list[Move], board: bytes | None = None) -> bool:
    """Whether a replay of these moves, from a coded board or else the start, ends at the goal."""
    if len(moves) <= _LONG_SOLUTION:
        return replay(puzzle, moves, board).solved
    from jumping_pegs.puzzle.compiled_rules import solves  # Loads Numba.

    from_board = puzzle if board is None else puzzle.starting_from(puzzle.decode(board))
    return solves(from_board, moves)


def boards_along(puzzle: Puzzle, moves: Iterable[Move], board: str | None = None) -> Iterator[str]:
    """Play moves under a puzzle's rules, and yield each board on the way.

    Args:
        puzzle: a `Puzzle`. Use `load_puzzle` to make one from a size, a name or a file.
        moves: `(from, to)` pairs, with cells counted from 0 in reading order.
        board: the board to begin on; by default the puzzle's start.

    Yields:
        The first board and then the board after each move, as text.

    Raises:
        PegsError: during iteration, if `board` does not fit the puzzle or a move is illegal.

    Example:
        >>> list(boards_along(Puzzle("1-1"), [(0, 1), (2, 0), (1, 2)]))
        ['W_B', '_WB', 'BW_', 'B_W']
    """
    game = Game(puzzle, board)
    yield game.board
    for move in moves:
        game.play(move)
        yield game.board


def always_solvable(puzzle: Puzzle) -> bool:
    """Whether every arrangement of the pegs is known to reach the goal.

    On a row, slides put the holes anywhere and a jump swaps any two neighbouring pegs. On a full
    grid the moves form a 2-connected graph with triangles, and Wilson's theorem on sliding puzzles
    (1974) gives every permutation.
    """
    height = puzzle.geometry.height
    width = puzzle.geometry.width
    is_full_grid = puzzle.cells == height * width
    has_jumps = max(height, width) >= 3 and puzzle.max_jump > 0

    harmless_rules = {"ring", "max_jump"}
    if height == 1:
        harmless_rules.add("opposite_only")
    return is_full_grid and has_jumps and puzzle.rules.keys() <= harmless_rules
