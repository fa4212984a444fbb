"""Repeat a window agent's earlier moves along a long row, without asking it or the rules again."""

from jumping_pegs.puzzle.rules import Game, Move
from pegs_agents.agent import Agent, ObservingAgent

_FROM_CELLS = 32


class Sprinter:
    """Away from the ends, the cells near the hole decide both what is legal and what is chosen."""

    def __init__(self, game: Game, reach: int) -> None:
        self._game, self._reach, self._goal = game, reach, game.puzzle.encode(game.puzzle.goal)
        self._moves: dict[bytes, list[Move]] = {}
        """For each view: its move, for every cell that the hole may be in."""
        self._by_offset: dict[int, list[Move]] = {}

    @classmethod
    def of(cls, agent: Agent, game: Game) -> "Sprinter | None":
        puzzle = game.puzzle
        straight = puzzle.cells == len(puzzle.start) and puzzle.holes == 1
        if not (straight and puzzle.cells >= _FROM_CELLS and isinstance(agent, ObservingAgent)):
            return None
        encoder = agent.encoder_for(puzzle)
        usable = agent.repeatable and encoder.windowed
        return cls(game, max(encoder.radius, puzzle.max_jump + 1)) if usable else None

    def learn(self, move: Move) -> None:
        """Note the move that is about to be made."""
        codes, (source, hole) = self._game.codes, move
        if self._reach <= hole < len(codes) - self._reach:
            if (offset := source - hole) not in self._by_offset:
                self._by_offset[offset] = [(cell + offset, cell) for cell in range(len(codes))]
            view = bytes(codes[hole - self._reach : hole + self._reach + 1])
            self._moves[view] = self._by_offset[offset]

    def run(self, taken: list[Move | None], until: int, landmark: bytes) -> bool:
        """Add known moves, up to step `until`, the goal or the landmark. Say if there were any."""
        codes, (hole,), reach, goal = self._game.codes, self._game.holes, self._reach, self._goal
        known, add, before = self._moves.get, taken.append, len(taken)
        goal_hole, landmark_hole = goal.index(0), landmark.index(0)
        for _ in range(until - before):
            # A slice that an end cuts short matches no view.
            moves = known(bytes(codes[hole - reach : hole + reach + 1]))
            if moves is None:
                break
            add(move := moves[hole])
            source = move[0]
            codes[hole], codes[source], hole = codes[source], 0, source
            if (hole == goal_hole and codes == goal) or (
                hole == landmark_hole and codes == landmark
            ):
                break
        self._game.holes[0] = hole
        return len(taken) > before
