"""Decide whether a window policy is optimal on every classic row, as docs/proofs.md argues."""

from dataclasses import dataclass
from itertools import product
from math import prod

from jumping_pegs.errors import PegsError
from jumping_pegs.exact.construction import both_solutions
from jumping_pegs.exact.formulas import row_minimum
from jumping_pegs.puzzle import Puzzle
from jumping_pegs.puzzle.rules import Game, Move
from jumping_pegs.utils import activity
from pegs_agents.agent import Agent, ObservingAgent, as_batch
from pegs_agents.user_agents import CallableAgent
from pegs_experiments.evaluation.scoring import play_once
from pegs_experiments.evaluation.suite import require_readable

_OFFSETS = (-2, -1, 1, 2)
"""Where each action's peg lies, from the hole."""


@dataclass(frozen=True)
class Verdict:
    """With neither `proved` nor a `counterexample`, the question was not decided."""

    proved: bool
    counterexample: str | None
    reason: str
    radius: int
    cut_off: int
    rules: dict[str, str]
    """The move for each window met. `#` is off the board, and `?` a cell that is not seen."""


def cut_off(radius: int) -> int:
    """A policy that is optimal up to this m and n is optimal on all."""
    return 4 * (max(radius, 2) + 1)


def prove(agent: Agent) -> Verdict:
    """Replay every row up to the cut-off, smallest first."""
    table = _RuleTable(agent)
    largest = cut_off(table.radius)
    sizes = sorted(product(range(1, largest + 1), repeat=2), key=lambda size: (sum(size), size))

    def verdict(m: int, n: int, proved: bool, failing: bool, reason: str) -> Verdict:
        table.require_same_answers(Puzzle(f"{m}-{n}" if failing else "6-6"), failing)
        counterexample = f"{m}-{n}" if failing else None
        return Verdict(proved, counterexample, reason, table.radius, largest, table.rules())

    for number, (m, n) in enumerate(sizes):
        activity.report(f"Replaying {m}-{n}", number / len(sizes))
        if (moves := table.shortest_game(m, n)) is None:
            reason = f"it does not solve {m}-{n} in {row_minimum(m, n):,} moves"
            return verdict(m, n, False, True, reason)
        if min(m, n) > 1 and moves not in both_solutions(m, n):
            reason = f"its solution of {m}-{n} is a shortest one that the argument does not cover"
            return verdict(m, n, False, False, reason)
        table.require_same_game_in_env(Puzzle(f"{m}-{n}"), moves)
    reason = f"it takes mn + m + n moves up to {largest}-{largest}, and larger rows add no new case"
    return verdict(largest, largest, True, False, reason)


class _RuleTable:
    """An agent's action for each window, asked for once, when a game first meets it."""

    def __init__(self, agent: Agent) -> None:
        row = Puzzle("3-3")
        if not isinstance(agent, ObservingAgent) or not agent.encoder_for(row).windowed:
            raise PegsError("prove needs an agent that sees only a window, which is a finite table")
        if agent.remembers:
            raise PegsError("prove needs a policy without memory, which is a finite table")
        require_readable(agent, [row])
        self._has_wrappers = isinstance(agent, CallableAgent) and agent.has_wrappers(row)
        if isinstance(agent, CallableAgent) and self._has_wrappers:
            shown, _ = agent.env_source.spaces(row)
            if shown.shape is None or prod(shown.shape) != agent.encoder_for(row).size:
                raise PegsError("prove needs an agent that sees only a window; its env shows more")
        self._agent, self.radius = agent, agent.encoder_for(row).radius
        self._reach = max(self.radius, 2)  # The mask tells of the cells two away.
        self._offsets: dict[bytes, int] = {}
        self._goals: set[bytes] = set()
        self._asked: list[tuple[Game, int]] = []

    def shortest_game(self, m: int, n: int) -> list[Move] | None:
        """The table's game, if it reaches the goal in the fewest moves."""
        reach, edge, moves = self._reach, b"#" * self._reach, []
        board, hole = bytearray(edge + b"W" * m + b"_" + b"B" * n + edge), m
        for _ in range(row_minimum(m, n)):
            window = bytes(board[hole : hole + 2 * reach + 1])
            if window not in self._offsets:
                game = Game(Puzzle(f"{m}-{n}"), board[reach:-reach].decode())
                self._offsets[window] = self._ask(game)
                self._asked.append((game, self._offsets[window]))
            source = hole + self._offsets[window]
            if not 0 <= source <= m + n:
                return None
            board[hole + reach], board[source + reach] = board[source + reach], ord("_")
            moves.append((source, hole))
            hole = source
        if board[reach:-reach] != b"B" * n + b"_" + b"W" * m:
            return None
        self._goals.add(bytes(board[hole : hole + 2 * reach + 1]))
        return moves

    def require_same_answers(self, puzzle: Puzzle, failing: bool) -> None:
        """Ask everything again in another order, and let the agent itself play one game."""
        same = all(self._ask(game) == offset for game, offset in reversed(self._asked * 2))
        attempt = play_once(self._agent, puzzle)
        assert puzzle.size
        table_fails = failing or self.shortest_game(*puzzle.size) is None
        agent_fails = bool(attempt.failure) or attempt.steps != row_minimum(*puzzle.size)
        if not same or table_fails != agent_fails:
            raise PegsError("the policy is random or keeps state: one window got two answers")

    def require_same_game_in_env(self, puzzle: Puzzle, moves: list[Move]) -> None:
        """Wrappers may keep state, so behind them every row is also played for real."""
        if self._has_wrappers and play_once(self._agent, puzzle).moves != moves:
            raise PegsError(f"the policy or its env keeps state: {puzzle} is played otherwise")

    def rules(self) -> dict[str, str]:
        rules = {}
        for window, offset in sorted((dict.fromkeys(self._goals, 0) | self._offsets).items()):
            cells = list(window.decode())
            for end in (0, -1) if self.radius < self._reach else ():
                cells[end] = cells[end] if cells[end] == "#" else "?"
            peg, way = cells[self._reach + offset], "right" if offset < 0 else "left"
            move = f"{peg} {'slides' if abs(offset) == 1 else 'jumps'} {way}"
            rules["".join(cells)] = {"#": "an illegal action", "_": "the game ends"}.get(peg, move)
        return rules

    def _ask(self, game: Game) -> int:
        return _OFFSETS[self._agent.act(game.puzzle, *as_batch(game, game.legal_moves()))[0]]
