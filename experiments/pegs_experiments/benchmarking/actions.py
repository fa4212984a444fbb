"""A solved episode as text, with a character for each step, so that an entry can hold its moves."""

from collections.abc import Iterable
from string import ascii_lowercase, digits

from jumping_pegs.puzzle import Puzzle
from jumping_pegs.puzzle.rules import Game, Move

_ACTIONS = digits + ascii_lowercase
_ILLEGAL = "-"


def as_actions(puzzle: Puzzle, board: str, moves: Iterable[Move], steps: int) -> str:
    """The env's action for each move. The further steps were illegal, and go at the end."""
    game = Game(puzzle, board)
    characters = []
    for move in moves:
        action_of = {legal: action for action, legal in game.legal_moves().items()}
        characters.append(_ACTIONS[action_of[move]])
        game.shift(*move)
    return "".join(characters).ljust(steps, _ILLEGAL)


def solves(puzzle: Puzzle, board: str, actions: str) -> bool:
    game = Game(puzzle, board)
    for character in actions.rstrip(_ILLEGAL):
        move = game.legal_moves().get(_ACTIONS.find(character))
        if move is None:
            return False
        game.shift(*move)
    return game.solved
