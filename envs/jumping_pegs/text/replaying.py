"""Play written moves, up to the first that is illegal."""

from collections.abc import Sequence
from dataclasses import dataclass

from jumping_pegs.puzzle import Puzzle
from jumping_pegs.puzzle.rules import Game, Move
from jumping_pegs.text.moves import WrittenMove


@dataclass(frozen=True)
class Replay:
    """An answer, played to its end or up to its first illegal move."""

    game: Game
    legal_moves: list[Move]
    why_illegal: str | None = None

    @property
    def solved(self) -> bool:
        return self.game.solved and not self.why_illegal


def replay_written(puzzle: Puzzle, written: Sequence[WrittenMove]) -> Replay:
    """A move that names the wrong colour for its peg counts as illegal."""
    game = Game(puzzle)
    legal_moves: list[Move] = []
    for source, target, named_colour in written:
        reason = game.why_illegal((source, target))
        if reason:
            return Replay(game, legal_moves, reason)

        if named_colour is not None and named_colour != colour_at(game, source):
            reason = f"cell {source} holds {colour_at(game, source)}, not {named_colour}"
            return Replay(game, legal_moves, reason)
        game.shift(source, target)
        legal_moves.append((source, target))
    return Replay(game, legal_moves)


def colour_at(game: Game, cell: int) -> str:
    """The colour of the peg in this cell. Code 0 is a hole, so the colours' codes begin at 1."""
    return game.puzzle.colours[game.codes[cell] - 1]
