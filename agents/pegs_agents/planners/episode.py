"""One game under the plain rules, and the decision that it is over.

A game is in a loop once it comes back to its *landmark*, the board that it had at the last step
whose number is a power of two (Brent's method). That settles it for a repeatable agent, whose
action depends on the board alone. Any other must also keep repeating that cycle for a long time.
"""

from jumping_pegs.puzzle import Puzzle
from jumping_pegs.puzzle.rules import Game, Move
from jumping_pegs.utils import activity
from pegs_agents.agent import Attempt, Failure

PATIENCE = 1000
"""The steps that an agent with memory may spend going round one cycle."""


class Episode:
    """Call `take` until it is `over`."""

    def __init__(self, puzzle: Puzzle, board: bytes, limit: int, repeatable: bool) -> None:
        self.game = Game(puzzle, board)
        self.taken: list[Move | None] = []
        """Each step's move, or None for an illegal action."""
        self.legal: dict[int, Move] = {}
        """The legal moves from the present board, by action number."""
        self.over = False
        self.landmark = board
        self._failure: Failure | None = None
        self._limit = limit
        self._repeatable = repeatable
        self._next_landmark_step = 1
        self._cycle = 0
        self._look_at_board()

    @property
    def next_stop(self) -> int:
        """The step at which `judge` must next be called, wherever the game is by then."""
        return min(self._limit, self._next_landmark_step)

    def take(self, action: int) -> None:
        move = self.legal.get(action)
        self.taken.append(move)
        if move:
            self.game.shift(*move)
        self.judge()

    def judge(self) -> None:
        """Decide whether the steps so far end the game."""
        step = len(self.taken)
        if self.game.codes == self.landmark:
            landmark_step = self._next_landmark_step // 2
            self._cycle = step - landmark_step
            if self._repeatable:
                self._keep_cycle_once()
            if self._repeatable or self._has_cycled_for(PATIENCE):
                self.end("loop")
                return
        if step == self._next_landmark_step:
            self.landmark = bytes(self.game.codes)
            self._next_landmark_step *= 2
            if step > PATIENCE:
                activity.report(f"Playing {self.game.puzzle.short_name}, past move {step:,}")
        self._look_at_board()

    def end(self, failure: Failure | None) -> None:
        self.over = True
        self._failure = failure

    def attempt(self) -> Attempt:
        moves = list(filter(None, self.taken))
        return Attempt(
            moves,
            self._failure,
            illegal_actions=len(self.taken) - len(moves),
            first_action_legal=not self.taken or self.taken[0] is not None,
        )

    def _look_at_board(self) -> None:
        if self.game.solved:
            self.end(None)
            return
        self.legal = self.game.legal_moves()
        if not self.legal:
            self.end("dead end")
        elif len(self.taken) == self._limit:
            self.end("loop" if self._has_cycled_for(self._limit // 4) else "step limit")

    def _has_cycled_for(self, steps: int) -> bool:
        """Whether each of the last `steps` moves is the one made a cycle earlier."""
        cycle = self._cycle
        if not cycle or len(self.taken) < steps + cycle:
            return False
        recent = self.taken[-steps:]
        a_cycle_earlier = self.taken[-steps - cycle : -cycle]
        return recent == a_cycle_earlier

    def _keep_cycle_once(self) -> None:
        taken = self.taken
        while len(taken) > self._cycle and taken[-1] == taken[-1 - self._cycle]:
            taken.pop()
