"""Decide whether a window policy is optimal on every classic row, by playing only small rows.

Let r be the window's radius, or 2 if that is larger, since the mask tells of the cells two away.
Call the r cells on each side of the hole the *view*. The policy's move depends on the view alone.

Every row with m, n <= 4(r + 1) is played, and one that fails is a counterexample. Suppose that none
fails, and that each episode with m, n >= 2 is one of the two sweeping solutions, in which white or
black begins. Then the policy is optimal on all rows, as follows. (A shortest episode of another
kind would leave the question undecided.)

**Rows with m, n >= 2.** The first move decides whether white or black begins. It depends on the
first view, and so only on min(m, r) and min(n, r). Take white; black is its mirror image.

The solution makes sweeps s = 1, ..., m + n - 1, rightwards if s is even and leftwards if it is odd.
Let a = m - s and b = n - s. After the first move and before the goal, every board is

    P(a) (BW)^x _ (WB)^y S(b)     in a rightward sweep, or
    P(a) (WB)^y _ (BW)^x S(b)     in a leftward one.

Here x pairs have been jumped in this sweep and y are still to jump. P(a) is a white pegs, or -a
black ones if a is negative. S(b) is b black pegs, or -b white ones. The next move is a jump onwards
if y > 0. Otherwise it is a slide: onwards if the number ahead (b going right, a going left) is
positive, and back if it is not.

Write pos(a) = max(a, 0) and neg(a) = max(-a, 0). Any x, y >= 0 with x + y >= 1, and any a and b,
describe such a board, in the row and sweep

    m = x + y + pos(a) + neg(b)
    n = x + y + pos(b) + neg(a)
    s = x + y + neg(a) + neg(b)

Suppose that one of x, y, |a| and |b| is r + 2 or more, and move it 2 towards zero. Then:

- its part of the board still has r cells or more, so the view is the same;
- it keeps its sign, and s keeps its parity, so the next move is the same;
- m and n either stay or remain at least r, so the first view is the same and white still begins.

Repeating this makes all four at most r + 1, and so m and n at most 4(r + 1). That row was replayed,
and there the policy made this move in this view. By induction on the moves, it follows the solution
on the larger row too.

**Rows with n = 1.** These have many shortest solutions, so they need their own argument; m = 1 is
the mirror image. By the lower bound of mn + m + n, a shortest episode is a slide, and then m times
a jump and a slide, where each jump takes the black peg past one white peg. So after the jump that
leaves k white pegs on its left, the board is one of

    L:  W^k _ B W^(m-k)          R:  W^k B W _ W^(m-k-1).

Call the next slide and jump *stage k*. In it the hole stays within cells k - 1 to k + 2. So the
left end is out of view if k >= r + 1, and the right end if k <= m - r - 1.

Let m >= 2r + 2. The opening and the stages with k >= m - r see only the right end, so they are the
same for all such m, and end in the same letter. Then come t = m - 2r - 1 stages that see neither
end. Each applies one fixed map f to {L, R}. The last stages see only the left end, so they depend
only on the letter with which they begin.

The rows with t = 1, 2 and 3 were replayed, since 2r + 4 <= 4(r + 1). With t = 3, f succeeds on
three letters in a row, and there are only two, so it succeeds on every letter that can follow. Any
map on two letters has f(f(f(x))) = f(x). So after any t >= 1 stages the letter is that after one
stage or two, and from both the replays reached the goal in time.
"""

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
"""Where each action's peg lies, counted in cells from the hole."""
_MASK_REACH = 2
"""The action mask tells a policy of the cells this far from the hole, whatever its radius."""
_CROSS_CHECK_ROW = "6-6"
"""Where there is no counterexample, the agent itself plays this row as a check on its table."""
_HOLE = ord("_")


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
    """The largest m and n to replay: a policy that is optimal up to there is optimal on all."""
    reach = max(radius, _MASK_REACH)
    return 4 * (reach + 1)


def prove(agent: Agent) -> Verdict:
    """Replay every row up to the cut-off, those with the fewest pegs first."""
    table = _RuleTable(agent)
    largest = cut_off(table.radius)
    sizes = list(product(range(1, largest + 1), repeat=2))
    sizes.sort(key=lambda size: (sum(size), size))

    for number, (m, n) in enumerate(sizes):
        row = f"{m}-{n}"
        activity.report(f"Replaying {row}", number / len(sizes))
        moves = table.shortest_solution(m, n)
        if moves is None:
            reason = f"it does not solve {row} in {row_minimum(m, n):,} moves"
            return _checked_verdict(table, reason, proved=False, counterexample=row)
        if min(m, n) > 1 and moves not in both_solutions(m, n):
            reason = f"its solution of {row} is a shortest one that the argument does not cover"
            return _checked_verdict(table, reason, proved=False)
        table.require_same_moves_in_env(Puzzle(row), moves)

    reason = f"it takes mn + m + n moves up to {largest}-{largest}, and larger rows add no new case"
    return _checked_verdict(table, reason, proved=True)


def _checked_verdict(
    table: "_RuleTable", reason: str, *, proved: bool, counterexample: str | None = None
) -> Verdict:
    """Give a verdict, after checking that the agent does behave as its table says."""
    if counterexample:
        table.require_same_answers(Puzzle(counterexample), known_to_fail=True)
    else:
        table.require_same_answers(Puzzle(_CROSS_CHECK_ROW), known_to_fail=False)
    return Verdict(
        proved=proved,
        counterexample=counterexample,
        reason=reason,
        radius=table.radius,
        cut_off=cut_off(table.radius),
        rules=table.rules(),
    )


class _RuleTable:
    """An agent's action for each window. The agent is asked when an episode first meets the window.

    A window is the text of the cells around the hole, with `#` for those off the board. An action
    is kept as the offset of its peg from the hole. With a reach of 2, the start of 1-3 has the
    window `#W_BB`, and the offset -1 there means that W slides right.
    """

    def __init__(self, agent: Agent) -> None:
        any_row = Puzzle("3-3")
        if not isinstance(agent, ObservingAgent) or not agent.encoder_for(any_row).windowed:
            raise PegsError("prove needs an agent that sees only a window, which is a finite table")
        if agent.is_recurrent:
            raise PegsError("prove needs a policy without memory, which is a finite table")
        require_readable(agent, [any_row])

        self._has_wrappers = False
        if isinstance(agent, CallableAgent) and agent._has_wrappers(any_row):
            self._has_wrappers = True
            _require_window_only(agent, any_row)

        self._agent = agent
        self.radius = agent.encoder_for(any_row).radius
        self._reach = max(self.radius, _MASK_REACH)
        self._offset_by_window: dict[bytes, int] = {}
        self._goal_windows: set[bytes] = set()
        self._answers: list[tuple[Game, int]] = []

    def shortest_solution(self, m: int, n: int) -> list[Move] | None:
        """Play the m-n row by the table. Return the moves if they are a shortest solution."""
        # The row is padded with `reach` cells at each end, so cell i is `padded[i + reach]`, and
        # the window around it begins at `padded[i]`.
        reach = self._reach
        window_size = 2 * reach + 1
        padding = b"#" * reach
        start = b"W" * m + b"_" + b"B" * n
        goal = b"B" * n + b"_" + b"W" * m
        padded = bytearray(padding + start + padding)
        hole = m

        moves = []
        for _ in range(row_minimum(m, n)):
            window = bytes(padded[hole : hole + window_size])
            if window not in self._offset_by_window:
                board = padded[reach:-reach].decode()
                self._add_rule(window, Game(Puzzle(f"{m}-{n}"), board))

            source = hole + self._offset_by_window[window]
            if not 0 <= source <= m + n:
                return None
            padded[hole + reach] = padded[source + reach]
            padded[source + reach] = _HOLE
            moves.append((source, hole))
            hole = source

        if padded[reach:-reach] != goal:
            return None
        self._goal_windows.add(bytes(padded[hole : hole + window_size]))
        return moves

    def require_same_answers(self, puzzle: Puzzle, known_to_fail: bool) -> None:
        """Refuse a policy that is random or keeps state, since no table describes it.

        Every question is asked twice more, in reverse order. The agent itself then plays `puzzle`,
        and must miss the fewest moves exactly if the table does.
        """
        asked_again = reversed(self._answers + self._answers)
        same_answers = all(self._ask(game) == offset for game, offset in asked_again)

        trajectory = play_once(self._agent, puzzle)
        assert puzzle.size
        m, n = puzzle.size
        table_fails = known_to_fail or self.shortest_solution(m, n) is None
        agent_fails = trajectory.failure is not None or trajectory.steps != row_minimum(m, n)
        if not same_answers or table_fails != agent_fails:
            raise PegsError("the policy is random or keeps state: one window got two answers")

    def require_same_moves_in_env(self, puzzle: Puzzle, moves: list[Move]) -> None:
        """Wrappers may keep state, so an agent that has any also plays each row in its env."""
        if self._has_wrappers and play_once(self._agent, puzzle).moves != moves:
            raise PegsError(f"the policy or its env keeps state: {puzzle} is played otherwise")

    def rules(self) -> dict[str, str]:
        """The table in words, such as `{"#W_BB": "W slides right"}`."""
        # A window met only at the goal has no move. Its offset of 0 points at the hole itself.
        offsets = dict.fromkeys(self._goal_windows, 0)
        offsets.update(self._offset_by_window)

        rules = {}
        for window, offset in sorted(offsets.items()):
            seen = self._as_seen(window)
            mover = seen[self._reach + offset]
            rules[seen] = _move_in_words(mover, offset)
        return rules

    def _as_seen(self, window: bytes) -> str:
        """The window as text, with `?` for an end cell that the policy knows only by its mask."""
        cells = list(window.decode())
        if self.radius < self._reach:
            for end in (0, -1):
                if cells[end] != "#":
                    cells[end] = "?"
        return "".join(cells)

    def _add_rule(self, window: bytes, game: Game) -> None:
        offset = self._ask(game)
        self._offset_by_window[window] = offset
        self._answers.append((game, offset))

    def _ask(self, game: Game) -> int:
        """The offset of the peg that the agent moves on this game's board."""
        boards, mask = as_batch(game, game.legal_moves())
        actions = self._agent.act(game.puzzle, boards, mask)
        return _OFFSETS[actions[0]]


def _require_window_only(agent: CallableAgent, row: Puzzle) -> None:
    """Refuse an env whose wrappers change the size of the window observation."""
    assert agent.env_factory
    observation_space, _ = agent.env_factory.spaces(row)
    shape = observation_space.shape
    if shape is None or prod(shape) != agent.encoder_for(row).size:
        raise PegsError("prove needs an agent that sees only a window; its env shows more")


def _move_in_words(mover: str, offset: int) -> str:
    """`mover` is what the window shows at `offset` cells from the hole."""
    if mover == "#":
        return "an illegal action"
    if mover == "_":
        return "the episode ends"
    verb = "slides" if abs(offset) == 1 else "jumps"
    direction = "right" if offset < 0 else "left"
    return f"{mover} {verb} {direction}"
