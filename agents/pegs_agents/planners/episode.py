"""One episode under the plain rules, and the decision that it is over.

Loops are found by Brent's method. At steps 0, 1, 2, 4, 8 and so on, the board is saved as the
*landmark*, and an episode that comes back to its landmark has gone round a cycle. A deterministic
Markov agent, whose action depends on the board alone, would go round it for ever, so its episode
ends there. Any other agent might yet leave the cycle, so its episode ends only after `PATIENCE`
steps of repeating it.
"""

from jumping_pegs.puzzle import Puzzle
from jumping_pegs.puzzle.rules import Game, Move
from jumping_pegs.utils import activity
from pegs_agents.agent import Failure, Trajectory

PATIENCE = 1000
"""The steps that an agent which is not deterministic Markov may spend going round one cycle."""


class Episode:
    """An episode in progress. Call `take` until it is `over`, and then `trajectory`."""

    def __init__(
        self, puzzle: Puzzle, board: bytes, limit: int, is_deterministic_markov: bool = False
    ) -> None:
        self.game = Game(puzzle, board)
        self.taken: list[Move | None] = []
        """Each step's move, or None for an illegal action."""
        self.legal: dict[int, Move] = {}
        """The legal moves from the present board, by action number."""
        self.over = False
        self.landmark = board
        self._failure: Failure | None = None
        self._limit = limit
        self._is_deterministic_markov = is_deterministic_markov
        self._next_landmark_step = 1
        self._cycle_length = 0
        """The steps from the landmark to the latest return to it, or 0 before any return."""
        self._check_board()

    @property
    def next_check_step(self) -> int:
        """The step at which `check_done` must next be called, wherever the episode is by then."""
        return min(self._limit, self._next_landmark_step)

    def take(self, action: int) -> None:
        """Take one step. An illegal action leaves the board as it is."""
        move = self.legal.get(action)
        self.taken.append(move)
        if move is not None:
            self.game.shift(*move)
        self.check_done()

    def check_done(self) -> None:
        """Decide whether the steps so far end the episode."""
        step = len(self.taken)
        if self.game.codes == self.landmark:
            landmark_step = self._next_landmark_step // 2
            self._cycle_length = step - landmark_step
            if self._is_deterministic_markov:
                self._trim_repeated_moves()
                self.end("loop")
                return
            if self._has_cycled_for(PATIENCE):
                self.end("loop")
                return

        if step == self._next_landmark_step:
            self.landmark = bytes(self.game.codes)
            self._next_landmark_step *= 2
            if step > PATIENCE:
                activity.report(f"Playing {self.game.puzzle.short_name}, past move {step:,}")

        self._check_board()

    def end(self, failure: Failure | None) -> None:
        """End the episode, as solved if `failure` is None."""
        self.over = True
        self._failure = failure

    def trajectory(self) -> Trajectory:
        moves = list(filter(None, self.taken))  # Leaves out the illegal actions.
        first_action_legal = not self.taken or self.taken[0] is not None
        return Trajectory(
            moves,
            self._failure,
            illegal_actions=len(self.taken) - len(moves),
            first_action_legal=first_action_legal,
        )

    def _check_board(self) -> None:
        """Find the legal moves, and end the episode at the goal, a dead end or the step limit."""
        if self.game.solved:
            self.end(None)
            return

        self.legal = self.game.legal_moves()
        if not self.legal:
            self.end("dead end")
        elif len(self.taken) == self._limit:
            # A small limit can come before PATIENCE runs out, so fewer steps count here.
            last_quarter = self._limit // 4
            self.end("loop" if self._has_cycled_for(last_quarter) else "step limit")

    def _has_cycled_for(self, steps: int) -> bool:
        """Whether each of the last `steps` moves is the one made a cycle earlier."""
        cycle = self._cycle_length
        if cycle == 0 or len(self.taken) < steps + cycle:
            return False
        recent = self.taken[-steps:]
        a_cycle_earlier = self.taken[-steps - cycle : -cycle]
        return recent == a_cycle_earlier

    def _trim_repeated_moves(self) -> None:
        """Drop the moves made after the first time round the cycle, before it was noticed."""
        taken = self.taken
        cycle = self._cycle_length
        while len(taken) > cycle and taken[-1] == taken[-1 - cycle]:
            taken.pop()
