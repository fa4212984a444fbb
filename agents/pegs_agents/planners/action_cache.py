"""Ask a window agent only once for each window and mask, so that a million moves take seconds."""

from collections.abc import Callable
from operator import itemgetter

from jumping_pegs.puzzle.rules import Game, Move
from pegs_agents.agent import Agent, EpisodePolicy, ObservingAgent

View = tuple[object, ...]
"""A cache key: the legal actions, then two entries for each hole.

The first says which places of that hole's window are off the board, and the second what the other
places hold.
"""


class ActionCache:
    """A cache of the actions that one agent has chosen during one evaluation."""

    def __init__(self, agent: Agent) -> None:
        self._agent = agent
        self._tables: dict[bytes, dict[View, int]] = {}
        """A table for each way of matching a puzzle's colours to those of training."""

    def chooser(self, game: Game) -> EpisodePolicy:
        """The agent's chooser, with a cache if its choice depends on a window alone."""
        agent = self._agent
        ask = agent.chooser(game)
        if not isinstance(agent, ObservingAgent) or not agent.is_deterministic_markov:
            return ask
        encoder = agent.encoder_for(game.puzzle)
        has_own_chooser = type(agent).chooser is not Agent.chooser
        if not encoder.windowed or has_own_chooser:
            return ask

        # Both lists are indexed by the cell that a hole is in. In a window, -1 is off the board.
        read_window = []
        off_board = []
        for window in encoder.windows(game.puzzle).tolist():
            on_board = [cell for cell in window if cell >= 0]
            read_window.append(_cell_reader(on_board))
            off_board.append(bytes(cell < 0 for cell in window))

        _, colour_codes = encoder.match(game.puzzle)
        table = self._tables.setdefault(colour_codes.tobytes(), {})

        def choose(moves: dict[int, Move]) -> int:
            view: View = tuple(moves)
            for hole in game.holes:
                contents = read_window[hole](game.codes)
                view += (off_board[hole], contents)

            action = table.get(view)
            if action is None:
                action = ask(moves)
                table[view] = action
            return action

        return choose


def _cell_reader(cells: list[int]) -> Callable[[bytearray], object]:
    """A fast function that reads these cells of a board."""
    if not cells:
        return lambda _: ()  # `itemgetter` needs at least one index.
    return itemgetter(*cells)
