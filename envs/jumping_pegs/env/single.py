"""The Gymnasium environment."""

import inspect
import operator
from collections.abc import Callable, Sequence
from typing import TYPE_CHECKING, Any

import gymnasium
import numpy as np

from jumping_pegs.env.attributes import TaskAttributes
from jumping_pegs.env.rewards import REWARDS
from jumping_pegs.env.task import Task, require_settable
from jumping_pegs.errors import PegsError, quoted
from jumping_pegs.puzzle.definition import Puzzle
from jumping_pegs.puzzle.loading import PuzzleLike
from jumping_pegs.puzzle.rules import Game, Move

if TYPE_CHECKING:
    from jumping_pegs.env.batch import Batch
    from jumping_pegs.env.supervision import Witness


class JumpingPegsEnv(TaskAttributes, gymnasium.Env[np.ndarray, int | np.integer]):
    """Slide and jump pegs into the holes until the board is the goal.

    **Actions** name a move relative to a hole. On the classic row, actions 0 to 3 move the peg
    at offset -2, -1, +1, +2 into the hole. A grid adds the same offsets along the column, and
    each further hole, in reading order, adds another such group.

    **Observations** are one-hot float32. `"board"` shows every cell, in a flat vector. `"window"`
    shows the cells near each hole and has one shape for every size, but it is not Markov.
    `"planes"` is `(channels, height, width)`, and shows the goal too.

    **Rewards** are -1 for each step. An illegal action changes nothing and costs the same. A
    dead end, where no move is legal, costs the step limit as well, so it never beats solving.
    With `reward="sparse"`, the goal earns 1 and every other step 0.

    An episode **terminates** when solved or at a dead end, and is **truncated** at the step limit.

    **Info** holds `action_mask`, `illegal`, `is_success`, `dead_end` and `puzzle_index`.

    Args:
        puzzle: a puzzle, or a list from which each episode draws one. The default is 3-3.
        observation: `"board"`, `"window"` or `"planes"`.
        render_mode: `"ansi"`, `"rgb_array"` or `"human"`, which prints to the terminal.
        up_to: add every m-n with 1 <= m, n <= `up_to` to the puzzles.
        family: let `up_to` add this family's members in place of those rows.
        radius: how far the window reaches from a hole. The default is 3.
        starts: `"standard"`, `"shuffled"`, or a list of boards to draw from.
        reward: `"cost"` or `"sparse"`.
        scramble: if not 0, start 1 to `scramble` random moves back from the goal.
        max_steps: the step limit. The default is 3 * cells**2 // 4 + 4.
        goal, max_jump, ring, forward_only, opposite_only, sides: as for `Puzzle`.

    `reset(options={"board": "W_WBB"})` starts from a chosen board. `starts`, `scramble` and
    `max_steps` are also attributes, which take effect at the next reset.
    """

    metadata = {"render_modes": ["ansi", "rgb_array", "human"], "render_fps": 4}  # noqa: RUF012
    _moves: dict[int, Move]
    _encoded: np.ndarray
    _steps_left: int
    _witness: "Witness | None" = None
    """Set only in a private copy that is being scored; see `supervision`."""
    _has_been_reset = False
    _read_by_wrapper = False
    """Whether a wrapper seems to be built around the puzzle, and so may not suit another."""

    def __init__(
        self,
        puzzle: PuzzleLike | Sequence[PuzzleLike] | None = None,
        observation: str = "board",
        render_mode: str | None = None,
        **options: Any,
    ) -> None:
        self.render_mode = checked_render_mode(render_mode)
        self.task = Task(puzzle, observation, **options)
        self._encoder = self.task.encoder
        self.observation_space = self._encoder.space()
        self.action_space = gymnasium.spaces.Discrete(self.task.actions)
        self._dealer: Batch | None = None
        self._dealer_rng: np.random.Generator | None = None
        self._index, self._reward = -1, REWARDS[self.task.reward]
        self._begin(0, None)

    def __repr__(self) -> str:
        return f"JumpingPegsEnv({self.task!r})"

    @property
    def board(self) -> str:
        """The current board as text."""
        if _is_building_a_wrapper():
            self._read_by_wrapper = True
        return self._game.board

    @board.setter
    def board(self, _: object) -> None:
        require_settable("board")

    @property
    def puzzle(self) -> Puzzle:
        """The current episode's puzzle."""
        if not self._has_been_reset or _is_building_a_wrapper():
            self._read_by_wrapper = True
        return self._game.puzzle

    @puzzle.setter
    def puzzle(self, _: object) -> None:
        require_settable("puzzle")

    def set_wrapper_attr(self, name: str, value: Any, *, force: bool = True) -> bool:
        require_settable(name)
        return super().set_wrapper_attr(name, value, force=force)

    def action_masks(self) -> np.ndarray:
        """Which actions are legal."""
        return self._mask().view(bool)

    def reset(
        self, *, seed: int | None = None, options: dict[str, Any] | None = None
    ) -> tuple[np.ndarray, dict[str, Any]]:
        witness = self._witness
        chosen = witness.start if witness else self.task.chosen_start(options)
        super().reset(seed=seed)
        self._has_been_reset = True
        self._begin(*(chosen or self._deal()))
        if witness:
            witness.note_reset()
            self._steps_left = witness.limit
        if self.render_mode == "human":
            self.render()
        return self._observe(), self._info(False, False, False)

    def step(self, action: Any) -> tuple[np.ndarray, float, bool, bool, dict[str, Any]]:
        try:
            number = operator.index(action)
        except TypeError:
            number = -1
        if not 0 <= number < self.task.actions:
            raise PegsError(f"action {quoted(action)} is not in {self.action_space}")
        if self._witness:
            self._witness.note_action(number)
        game, move = self._game, self._moves.get(number)
        if move:
            source, target = move
            game.shift(source, target)
            self._encoded[target] = self._patterns[game.codes[target]]
            self._encoded[source] = self._patterns[0]
            self._moves = game.legal_moves()
        self._steps_left -= 1
        solved = game.solved
        dead_end = not solved and not self._moves
        terminated = solved or dead_end
        reward = self._reward.step
        if terminated:
            reward += self._reward.goal if solved else self._reward.dead_end * self._limit
        truncated = self._steps_left <= 0 and not terminated
        if self.render_mode == "human":
            self.render()
        return (
            self._observe(),
            reward,
            terminated,
            truncated,
            self._info(not move, solved, dead_end),
        )

    def render(self) -> Any:
        from jumping_pegs.drawing import render  # Loads Pillow.

        return render(self.render_mode, self._game.puzzle, self._game.codes, self.task.puzzles)

    def _ask_in_worker(self, question: Callable[[Any], Any]) -> Any:
        """Answer a question about the whole env, wrappers and all, inside a worker process.

        A vector env can only have a worker call a method. That leaves the wrappers out of reach,
        except as the variable `env` of the worker's loop, in Gymnasium and Stable-Baselines3 alike.
        """
        frame = inspect.currentframe()
        worker_loop = frame.f_back if frame else None
        return question(worker_loop.f_locals.get("env") if worker_loop else None)

    def _change(self, name: str, value: Any) -> None:
        self.task = self.task.changed(name, value)
        if self._dealer:
            self._dealer.follow([self.task])

    def _deal(self) -> tuple[int, bytes | None]:
        """Draw a start with the batched environment's code, so that equal seeds agree."""
        if not self.task.varies:
            return 0, None
        if self._dealer is None:
            from jumping_pegs.env.batch import Batch  # Loads Numba.

            self._dealer = Batch(self.task, 1)
        if self._dealer_rng is not self.np_random:
            self._dealer_rng = self.np_random
            self._dealer.seed(0, self.np_random)
        self._dealer.reset()
        return self._dealer.position(0)

    def _begin(self, index: int, board: bytes | None) -> None:
        encoder, puzzle = self._encoder, self.task.puzzles[index]
        if index != self._index:
            self._index = index
            self._windows = encoder.windows(puzzle).astype(np.intp)
            self._patterns = list(encoder.pattern)
        self._game = Game(puzzle, board)
        self._moves = self._game.legal_moves()
        self._steps_left = self._limit = self.task.limits[index]
        codes = encoder.padded(np.frombuffer(self._game.codes, np.uint8)[None])[0]
        self._encoded = encoder.pattern.take(codes, axis=0)

    def _observe(self) -> np.ndarray:
        if self._encoder.shows_goal:
            return self._encoder.encode(
                self._game.puzzle, np.array(self._game.codes, np.uint8)[None]
            )[0]
        if not self._encoder.windowed:
            return self._encoded[:-1].flatten()
        holes = self._game.holes
        cells = self._windows[holes[0]] if len(holes) == 1 else self._windows[holes]
        return self._encoded.take(cells, 0).ravel()

    def _mask(self) -> np.ndarray:
        mask = np.zeros(self.task.actions, np.int8)
        for action in self._moves:
            mask[action] = 1
        return mask

    def _info(self, illegal: bool, solved: bool, dead_end: bool) -> dict[str, Any]:
        return {
            "action_mask": self._mask(),
            "illegal": illegal,
            "is_success": solved,
            "dead_end": dead_end,
            "puzzle_index": self._index,
        }


def _is_building_a_wrapper() -> bool:
    """Whether a wrapper's constructor is among the callers."""
    frame = inspect.currentframe()
    while frame:
        is_constructor = frame.f_code.co_name == "__init__"
        if is_constructor and isinstance(frame.f_locals.get("self"), gymnasium.Wrapper):
            return True
        frame = frame.f_back
    return False


def checked_render_mode(mode: str | None) -> str | None:
    """Return a render mode, or refuse it."""
    if mode is not None and mode not in ("ansi", "rgb_array", "human"):
        raise PegsError(f"render_mode must be ansi, rgb_array or human, not {quoted(mode)}")
    return mode
