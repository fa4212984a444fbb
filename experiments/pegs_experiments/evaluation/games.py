"""Let an agent play one game under the plain rules."""

import random
from functools import lru_cache

from jumping_pegs.puzzle import Puzzle
from jumping_pegs.puzzle.rules import Game, Move
from pegs_agents.agent import Agent, Attempt

_REPEATS_THAT_MAKE_A_LOOP = 50
"""For an agent that may be random: this many steps in a row that each repeat an earlier one."""


def play(agent: Agent, puzzle: Puzzle, board: str | None = None) -> Attempt:
    """Play greedily from the start, or from `board`, to the goal or a failure."""
    game = Game(puzzle, board)
    choose, salts = agent.chooser(game), _salts(puzzle.cells, len(puzzle.colours))
    patience = 1 if agent.deterministic else _REPEATS_THAT_MAKE_A_LOOP
    played: list[Move] = []
    chosen_at: dict[int, int] = {}
    fingerprint = repeats = illegal = 0
    for _ in range(puzzle.step_limit):
        if game.solved:
            break
        moves = game.legal_moves()
        if not moves:
            return Attempt(played, "dead end", illegal)
        action = choose(moves)
        repeats = repeats + 1 if chosen_at.get(fingerprint) == action else 0
        if repeats >= patience:
            return Attempt(played, "loop", illegal)
        chosen_at[fingerprint] = action
        if move := moves.get(action):
            salt = salts[game.codes[move[0]]]
            fingerprint ^= salt[move[0]] ^ salt[move[1]]
            game.shift(*move)
            played.append(move)
        else:
            illegal += 1
    if game.solved:
        return Attempt(played, None, illegal)
    if not game.legal_moves():
        return Attempt(played, "dead end", illegal)
    return Attempt(played, "loop" if repeats > puzzle.step_limit // 2 else "step limit", illegal)


@lru_cache(maxsize=256)
def _salts(cells: int, colours: int) -> list[list[int]]:
    """Zobrist keys: a board's fingerprint changes in constant time, whatever its size."""
    bits = random.Random(0).getrandbits
    return [[bits(88) for _ in range(cells)] for _ in range(colours + 1)]
