"""Judge single moves by the best known lengths."""

from collections.abc import Sequence

from jumping_pegs.exact.crossings.rows import best_known
from jumping_pegs.puzzle import Puzzle
from jumping_pegs.puzzle.rules import Game, Move, replay


def best_known_choices(game: Game) -> list[Move]:
    """The legal moves after which the best known solution is shortest. The goal has none."""
    if game.solved:
        return []
    moves = list(game.legal_moves().values())
    next_boards = [replay(game.puzzle, [move], bytes(game.codes)).board for move in moves]
    lengths = best_known(game.puzzle, next_boards)
    return [move for move, length in zip(moves, lengths, strict=True) if length == lengths.min()]


def first_move_off_best_known(puzzle: Puzzle, moves: Sequence[Move]) -> int | None:
    """The first of these legal moves, counted from 1, after which the best known length is lost.

    By exact distances a wasted move is never won back. Bisection assumes the same of these lengths.
    """
    target = best_known(puzzle, puzzle.start)[0]

    def has_wasted(game: Game, moves_made: int) -> bool:
        return moves_made + best_known(puzzle, game.board)[0] > target

    if not has_wasted(replay(puzzle, moves), len(moves)):
        return None

    good_count = 0
    good_board = puzzle.encode(puzzle.start)
    bad_count = len(moves)
    while bad_count - good_count > 1:
        middle = (good_count + bad_count) // 2
        game = replay(puzzle, moves[good_count:middle], good_board)
        if has_wasted(game, middle):
            bad_count = middle
        else:
            good_count = middle
            good_board = bytes(game.codes)
    return bad_count
