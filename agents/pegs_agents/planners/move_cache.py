"""Repeat a window agent's earlier moves along a long row, without asking it or the rules again."""

from jumping_pegs.puzzle.rules import Game, Move
from pegs_agents.agent import Agent, ObservingAgent

_MIN_CELLS = 32
"""Shorter rows are played without a move cache."""


class MoveCache:
    """Caches the moves of one episode on a row with one hole, and repeats them in a tight loop.

    A *view* is the cells within `reach` of the hole. Away from the ends of the row, it decides both
    what is legal and what the agent chooses. So if the peg two to the left once jumped into the
    hole at the view `WWB_WBB`, the same jump is made wherever that view comes up again.
    """

    def __init__(self, game: Game, reach: int) -> None:
        self._game = game
        self._reach = reach
        self._goal = game.puzzle.encode(game.puzzle.goal)
        self._moves_by_view: dict[bytes, list[Move]] = {}
        """`[view][hole]`: the move to make, ready-made for every cell that the hole may be in."""
        self._moves_by_offset: dict[int, list[Move]] = {}
        """The same lists by `source - hole`, so that views with the same move share one."""

    @classmethod
    def of(cls, agent: Agent, game: Game) -> "MoveCache | None":
        """One for a deterministic Markov window agent on a long row, and otherwise None."""
        puzzle = game.puzzle
        is_unbroken_row = puzzle.cells == len(puzzle.start)  # The text has nothing but cells.
        if not is_unbroken_row or puzzle.holes != 1 or puzzle.cells < _MIN_CELLS:
            return None
        if not isinstance(agent, ObservingAgent):
            return None

        encoder = agent.encoder_for(puzzle)
        if not agent.is_deterministic_markov or not encoder.windowed:
            return None

        longest_move = puzzle.max_jump + 1
        return cls(game, reach=max(encoder.radius, longest_move))

    def store(self, move: Move) -> None:
        """Note the move that is about to be made, unless the hole is near an end of the row."""
        codes = self._game.codes
        reach = self._reach
        source, hole = move
        if not reach <= hole < len(codes) - reach:
            return

        offset = source - hole
        if offset not in self._moves_by_offset:
            self._moves_by_offset[offset] = [(cell + offset, cell) for cell in range(len(codes))]
        view = bytes(codes[hole - reach : hole + reach + 1])
        self._moves_by_view[view] = self._moves_by_offset[offset]

    def replay(self, taken: list[Move | None], until: int, landmark: bytes) -> bool:
        """Make cached moves, append them to `taken`, and say whether there were any.

        It stops at an unknown view, at step `until`, at the goal or at the landmark.
        """
        # The loop may run a million times, so all that it needs is looked up beforehand.
        codes = self._game.codes
        (hole,) = self._game.holes
        reach = self._reach
        goal = self._goal
        goal_hole = goal.index(0)
        landmark_hole = landmark.index(0)
        moves_for_view = self._moves_by_view.get
        steps_before = len(taken)

        for _ in range(until - steps_before):
            # Near an end of the row the slice is too short, so it matches no view.
            view = bytes(codes[hole - reach : hole + reach + 1])
            move_by_hole = moves_for_view(view)
            if move_by_hole is None:
                break

            move = move_by_hole[hole]
            taken.append(move)
            source = move[0]
            codes[hole] = codes[source]
            codes[source] = 0
            hole = source

            # Comparing the holes first saves comparing whole boards at nearly every step.
            if hole == goal_hole and codes == goal:
                break
            if hole == landmark_hole and codes == landmark:
                break

        self._game.holes[0] = hole
        return len(taken) > steps_before
