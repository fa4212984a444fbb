"""Play many games at once under the compiled rules, for an agent that keeps no state.

Games that meet on one board go on as one, if the agent is repeatable. So there are two kinds of
index. `playing` lists the games that are not over, and `row_of[i]` is the row of `boards` that
game `playing[i]` has reached. With `playing = [0, 3, 4]` and `row_of = [1, 0, 1]`, games 0 and 4
have met.
"""

import numpy as np

from jumping_pegs.puzzle import Puzzle
from jumping_pegs.puzzle.compiled_rules import as_keys, find_moves
from jumping_pegs.puzzle.rules import Move
from jumping_pegs.utils import activity
from pegs_agents.agent import Agent, Failure
from pegs_agents.planners.games import ENDINGS, Games

_CELLS_PER_BATCH = 2**18


class SideBySide:
    """Call `play` once. Loops are found by landmarks, as in `episode`."""

    def __init__(
        self, agent: Agent, puzzle: Puzzle, starts: np.ndarray, limits: np.ndarray, keep_moves: bool
    ) -> None:
        count = len(starts)
        moves: list[list[Move]] | None = [[] for _ in starts] if keep_moves else None
        self._agent = agent
        self._puzzle = puzzle
        self._limits = limits
        self._step = 0
        self._playing = np.arange(count)
        self._row_of = np.arange(count)
        self._boards = starts.copy()
        self._landmarks = as_keys(starts)
        self._games = Games(
            steps=np.zeros(count, np.int64),
            illegal_actions=np.zeros(count, np.int64),
            endings=np.zeros(count, np.int8),
            nodes_expanded=np.zeros(count, np.int64),
            second_boards=starts.copy(),
            moves=moves,
        )

    def play(self) -> Games:
        puzzle = self._puzzle
        goal = np.void(puzzle.encode(puzzle.goal))
        shortest_limit = self._limits.min(initial=puzzle.step_limit)
        while True:
            self._end_on(as_keys(self._boards) == goal, None)
            if self._step >= shortest_limit:
                self._end(self._limits[self._playing] <= self._step, "step limit")
            if not len(self._playing):
                return self._games
            share_over = 1 - len(self._playing) / len(self._limits)
            activity.report(f"Playing {puzzle.short_name}, move {self._step:,}", share_over)
            self._drop_spare_rows()
            self._advance()

    def _advance(self) -> None:
        is_power_of_two = self._step.bit_count() == 1
        if is_power_of_two:
            self._landmarks = as_keys(self._boards).copy()
        stuck, moves = self._act()
        self._end_on(stuck, "dead end")
        self._step += 1
        self._record(moves)
        if self._agent.repeatable:
            self._end_on(as_keys(self._boards) == self._landmarks, "loop")

    def _act(self) -> tuple[np.ndarray, np.ndarray]:
        """Move on each board, in place. Returns which had no legal move, and each move or -1."""
        boards = self._boards
        stuck = np.ones(len(boards), bool)
        made = np.full((len(boards), 2), -1, np.int16)
        batch_size = _CELLS_PER_BATCH // self._puzzle.cells
        for first in range(0, len(boards), batch_size):
            options = find_moves(self._puzzle, boards[first : first + batch_size])
            legal = options.legal
            rows = np.flatnonzero(legal.any(axis=1))
            if not len(rows):
                continue
            stuck[first + rows] = False
            actions = self._agent.act(self._puzzle, options.boards[rows], legal[rows])
            allowed = legal[rows, actions]
            rows = rows[allowed]
            actions = actions[allowed]
            made[first + rows, 0] = options.source[rows, actions]
            made[first + rows, 1] = options.target[rows, actions]
            boards[first + rows] = options.after(rows, actions)
        return stuck, made

    def _record(self, moves: np.ndarray) -> None:
        games = self._games
        illegal = moves[:, 0] < 0
        if illegal.any():
            games.illegal_actions[self._playing] += illegal[self._row_of]
        if self._step == 1:
            games.second_boards[self._playing] = self._boards[self._row_of]
        if games.moves is not None:
            pairs = zip(self._playing, moves[self._row_of].tolist(), strict=True)
            for game, (source, target) in pairs:
                if source >= 0:
                    games.moves[game].append((source, target))

    def _end_on(self, rows: np.ndarray, failure: Failure | None) -> None:
        """End the games that are on the marked rows of `boards`."""
        if rows.any():
            self._end(rows[self._row_of], failure)

    def _end(self, marked: np.ndarray, failure: Failure | None) -> None:
        """End the marked ones of `playing`."""
        ended = self._playing[marked]
        self._games.steps[ended] = self._step
        self._games.endings[ended] = ENDINGS.index(failure)
        self._playing = self._playing[~marked]
        self._row_of = self._row_of[~marked]

    def _drop_spare_rows(self) -> None:
        """Drop the boards that no game is on and, for a repeatable agent, the repeated ones."""
        in_use = np.zeros(len(self._boards), bool)
        in_use[self._row_of] = True
        kept = np.flatnonzero(in_use)
        new_row = np.zeros(len(self._boards), np.intp)
        if self._agent.repeatable:
            keys = as_keys(self._boards[kept])
            _, firsts, merged = np.unique(keys, return_index=True, return_inverse=True)
            new_row[kept] = merged
            kept = kept[firsts]
        else:
            new_row[kept] = np.arange(len(kept))
        self._boards = self._boards[kept]
        self._landmarks = self._landmarks[kept]
        self._row_of = new_row[self._row_of]
