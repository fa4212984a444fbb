"""Play many episodes at once under the compiled rules, for an agent that keeps no state.

Episodes that meet on one board go on as one, if the agent is deterministic Markov. So there are two
kinds of index. `playing` lists the episodes that are not over, and `row_of[i]` is the row of
`boards` that episode `playing[i]` has reached. With `playing = [0, 3, 4]` and `row_of = [1, 0, 1]`,
episodes 0 and 4 have met.
"""

import numpy as np

from jumping_pegs.puzzle import Puzzle
from jumping_pegs.puzzle.compiled_rules import as_keys, find_moves
from jumping_pegs.puzzle.rules import Move
from jumping_pegs.utils import activity
from pegs_agents.agent import Agent, Failure
from pegs_agents.planners.cycles import MoveHistory
from pegs_agents.planners.episode import PATIENCE
from pegs_agents.planners.rollouts import ENDINGS, Rollouts

_CELLS_PER_BATCH = 2**18
"""The agent is asked about this many cells' worth of boards at a time."""
_MAX_HISTORY = 2**27
"""The most moves that are kept at a time, to find the loops of an agent that may be random."""
_NO_MOVE = -1


def play_batched(
    agent: Agent, puzzle: Puzzle, starts: np.ndarray, limits: np.ndarray, keep_moves: bool
) -> Rollouts:
    chunk_size = _MAX_HISTORY // limits.max(initial=1) + 1
    if agent.is_deterministic_markov or len(starts) <= chunk_size:
        return _BatchedRollout(agent, puzzle, starts, limits, keep_moves).play()

    parts = []
    for first in range(0, len(starts), chunk_size):
        chunk = slice(first, first + chunk_size)
        parts.append(play_batched(agent, puzzle, starts[chunk], limits[chunk], keep_moves))
    return Rollouts.joined(parts)


class _BatchedRollout:
    """Call `play` once. Each episode ends as an `Episode` would, which explains the landmarks."""

    def __init__(
        self, agent: Agent, puzzle: Puzzle, starts: np.ndarray, limits: np.ndarray, keep_moves: bool
    ) -> None:
        self._agent = agent
        self._puzzle = puzzle
        self._limits = limits
        self._step = 0

        count = len(starts)
        self._playing = np.arange(count)
        self._row_of = np.arange(count)
        self._boards = starts.copy()
        self._landmarks = as_keys(starts)
        """For each row of `boards`, the board that it had at the last power-of-two step."""
        self._landmark_step = 0
        self._history = None
        if not agent.is_deterministic_markov:
            self._history = MoveHistory(puzzle.cells, count, limits.max(initial=0))

        moves: list[list[Move]] | None = None
        if keep_moves:
            moves = [[] for _ in starts]
        self._rollouts = Rollouts(
            steps=np.zeros(count, np.int64),
            illegal_actions=np.zeros(count, np.int64),
            endings=np.zeros(count, np.int8),
            nodes_expanded=np.zeros(count, np.int64),
            next_boards=starts.copy(),
            moves=moves,
        )

    def play(self) -> Rollouts:
        puzzle = self._puzzle
        goal = np.void(puzzle.encode(puzzle.goal))
        shortest_limit = self._limits.min(initial=puzzle.step_limit)
        while True:
            at_goal = as_keys(self._boards) == goal
            self._end_rows(at_goal, None)
            if self._step >= shortest_limit:
                self._end_at_step_limit()
            if len(self._playing) == 0:
                return self._rollouts

            share_over = 1 - len(self._playing) / len(self._limits)
            activity.report(f"Playing {puzzle.short_name}, move {self._step:,}", share_over)
            self._drop_spare_rows()
            self._advance()

    def _advance(self) -> None:
        """Take one step in every episode, and end those that meet a dead end or a loop."""
        is_power_of_two = self._step.bit_count() == 1
        if is_power_of_two:
            self._landmarks = as_keys(self._boards).copy()
            self._landmark_step = self._step

        stuck, moves = self._act()
        self._end_rows(stuck, "dead end")
        self._step += 1
        self._record(moves)

        at_landmark = as_keys(self._boards) == self._landmarks
        if self._history is None:
            self._end_rows(at_landmark, "loop")
            return

        self._history.append(self._playing, moves[self._row_of])
        returned = self._playing[at_landmark[self._row_of]]
        self._history.cycle_lengths[returned] = self._step - self._landmark_step
        if self._step > PATIENCE:
            self._end_if_cycling(returned, PATIENCE)

    def _end_at_step_limit(self) -> None:
        """End the episodes that have no step left: at a dead end, in a loop, or neither."""
        at_limit = self._limits[self._playing] == self._step
        if not at_limit.any():
            return
        move_counts = find_moves(self._puzzle, self._boards).legal.sum(axis=1)
        self._end_rows(move_counts == 0, "dead end")

        at_limit = self._limits[self._playing] == self._step
        self._end_if_cycling(self._playing[at_limit], self._step // 4)
        at_limit = self._limits[self._playing] == self._step
        self._end_episodes(at_limit, "step limit")

    def _end_if_cycling(self, episodes: np.ndarray, steps: int) -> None:
        if self._history and len(episodes) > 0:
            cycling = self._history.cycling(episodes, steps)
            self._end_episodes(np.isin(self._playing, cycling), "loop")

    def _act(self) -> tuple[np.ndarray, np.ndarray]:
        """Make the agent's move on each board, in place.

        Returns:
            `stuck[row]`, True where there was no legal move, and `moves[row]`, the source and
            target of the move made. Both are `_NO_MOVE` if it was stuck or chose an illegal action.
        """
        boards = self._boards
        stuck = np.ones(len(boards), bool)
        moves = np.full((len(boards), 2), _NO_MOVE, np.int16)
        batch_size = _CELLS_PER_BATCH // self._puzzle.cells
        for first in range(0, len(boards), batch_size):
            # `rows` count from the start of the batch, so `first + rows` are rows of `boards`.
            options = find_moves(self._puzzle, boards[first : first + batch_size])
            legal = options.legal
            rows = np.flatnonzero(legal.any(axis=1))
            if len(rows) == 0:
                continue
            stuck[first + rows] = False

            actions = self._agent.act(self._puzzle, options.boards[rows], legal[rows])
            chose_legal = legal[rows, actions]
            rows = rows[chose_legal]
            actions = actions[chose_legal]

            moves[first + rows, 0] = options.source[rows, actions]
            moves[first + rows, 1] = options.target[rows, actions]
            boards[first + rows] = options.after(rows, actions)
        return stuck, moves

    def _record(self, moves: np.ndarray) -> None:
        """Note each row's move for every episode that is on that row."""
        rollouts = self._rollouts
        illegal = moves[:, 0] == _NO_MOVE
        if illegal.any():
            rollouts.illegal_actions[self._playing] += illegal[self._row_of]

        if self._step == 1:
            rollouts.next_boards[self._playing] = self._boards[self._row_of]

        if rollouts.moves is not None:
            move_of_each_episode = moves[self._row_of].tolist()
            for episode, (source, target) in zip(self._playing, move_of_each_episode, strict=True):
                if source != _NO_MOVE:
                    rollouts.moves[episode].append((source, target))

    def _end_rows(self, row_mask: np.ndarray, failure: Failure | None) -> None:
        """End the episodes that are on certain rows. The mask has an entry for each of `boards`."""
        if row_mask.any():
            self._end_episodes(row_mask[self._row_of], failure)

    def _end_episodes(self, episode_mask: np.ndarray, failure: Failure | None) -> None:
        """End certain episodes. The mask has an entry for each of `playing`."""
        ended = self._playing[episode_mask]
        self._rollouts.steps[ended] = self._step
        self._rollouts.endings[ended] = ENDINGS.index(failure)
        self._playing = self._playing[~episode_mask]
        self._row_of = self._row_of[~episode_mask]

    def _drop_spare_rows(self) -> None:
        """Drop the boards that no episode is on, and repeated ones if episodes may be merged.

        With `boards = [A, B, C, A]` and `row_of = [0, 2, 3]`, no episode is on B, and A is needed
        only once. That leaves `boards = [A, C]` and `row_of = [0, 1, 0]`.
        """
        in_use = np.zeros(len(self._boards), bool)
        in_use[self._row_of] = True
        kept = np.flatnonzero(in_use)

        new_row = np.zeros(len(self._boards), np.intp)  # Indexed by the old row.
        if self._agent.is_deterministic_markov:
            keys = as_keys(self._boards[kept])
            _, first_of_each, merged_rows = np.unique(keys, return_index=True, return_inverse=True)
            new_row[kept] = merged_rows
            kept = kept[first_of_each]
        else:
            new_row[kept] = np.arange(len(kept))

        self._boards = self._boards[kept]
        self._landmarks = self._landmarks[kept]
        self._row_of = new_row[self._row_of]
