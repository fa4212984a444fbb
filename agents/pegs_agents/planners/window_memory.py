"""Ask a window agent only once for each window and mask, so that a million moves take seconds."""

from collections.abc import Callable
from operator import itemgetter

from jumping_pegs.puzzle.rules import Game, Move
from pegs_agents.agent import Agent, Chooser, ObservingAgent

View = tuple[object, ...]
"""The legal actions and, for each hole, where its window leaves the board and what it holds."""


class WindowMemory:
    """The actions that one agent has chosen during one scoring."""

    def __init__(self, agent: Agent) -> None:
        self._agent = agent
        self._tables: dict[bytes, dict[View, int]] = {}
        """A table for each way of matching a puzzle's colours to those of training."""

    def chooser(self, game: Game) -> Chooser:
        """The agent's chooser, with a memory if its choice depends on a window alone."""
        agent = self._agent
        ask = agent.chooser(game)
        if not isinstance(agent, ObservingAgent) or not agent.repeatable:
            return ask
        encoder = agent.encoder_for(game.puzzle)
        if not encoder.windowed or type(agent).chooser is not Agent.chooser:
            return ask

        read_window: list[Callable[[bytearray], object]] = []
        off_board = []
        for window in encoder.windows(game.puzzle).tolist():
            on_board = [cell for cell in window if cell >= 0]
            read_window.append(itemgetter(*on_board) if on_board else lambda _: ())
            off_board.append(bytes(cell < 0 for cell in window))
        _, colour_codes = encoder.match(game.puzzle)
        table = self._tables.setdefault(colour_codes.tobytes(), {})

        def choose(moves: dict[int, Move]) -> int:
            view: View = tuple(moves)
            for hole in game.holes:
                view += (off_board[hole], read_window[hole](game.codes))
            action = table.get(view)
            if action is None:
                action = table[view] = ask(moves)
            return action

        return choose
