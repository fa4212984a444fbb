"""The Gymnasium environment."""

import operator
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from typing import TYPE_CHECKING, Any, NamedTuple, Protocol

import gymnasium
import numpy as np
from gymnasium.envs.registration import EnvSpec

from jumping_pegs.env.attributes import TaskAttributes
from jumping_pegs.env.generator import PCG64
from jumping_pegs.env.observations import DEFAULT_OBSERVATION
from jumping_pegs.env.rewards import REWARDS
from jumping_pegs.env.spec import ENTRY_POINT, PortableSpec
from jumping_pegs.env.task import Task, require_settable
from jumping_pegs.env.witness import NO_ACTION, Witness
from jumping_pegs.errors import PegsError, quoted
from jumping_pegs.puzzle.definition import Puzzle
from jumping_pegs.puzzle.loading import PuzzleLike
from jumping_pegs.puzzle.rules import Game, Move

if TYPE_CHECKING:
    from jumping_pegs.env.batch import Batch

_RENDER_MODES = ("ansi", "rgb_array", "human")


class EnvState(NamedTuple):
    """All that decides what an env does next. It can be pickled, and put back many times."""

    puzzle: Puzzle
    board: str
    steps: int
    """The steps taken in this episode."""
    step_limit: int
    generator: dict[str, Any]
    """The state of `np_random`."""


class Watcher(Protocol):
    """Is told of each step: the puzzle's index, the coded board, and the episode's steps so far."""

    def before_step(self, puzzle: int, board: bytes, steps: int, limit: int) -> None: ...

    def after_step(
        self, puzzle: int, board: bytes, steps: int, reward: float, ended: bool
    ) -> None: ...


class JumpingPegsEnv(TaskAttributes, gymnasium.Env[np.ndarray, int | np.integer]):
    """Slide and jump pegs into the holes until the board is the goal.

    `gymnasium.make("jumping_pegs:JumpingPegs-v0", ...)` makes one, with the same arguments.

    **Actions** name a move relative to a hole. On the classic row, actions 0 to 3 move the peg
    at offset -2, -1, +1, +2 into the hole. A grid adds the same offsets along the column, and
    each further hole, in reading order, adds another such group.

    **Observations** are one-hot float32. `"board"` shows every cell, in a flat vector. `"window"`
    shows the cells near each hole and has one shape for every size, but it is not Markov.
    `"planes"` is `(channels, height, width)`, and shows the goal too. `Encoder` gives the shapes.

    **Rewards** are -1 for each step. An illegal action changes nothing and costs the same. A
    dead end, where no move is legal, costs the step limit as well, so it never beats solving.
    With `reward="sparse"`, the goal earns 1 and every other step 0.

    An episode **terminates** when solved or at a dead end, and is **truncated** at the step limit.

    **Info** holds `action_mask` (int8, 1 for each legal action), the flags `illegal`, `is_success`
    and `dead_end`, and `puzzle_index`, the place of the episode's puzzle in the list.

    `starts`, `scramble` and `max_steps` are also attributes. A new value takes effect at the next
    reset. Setting any other option is refused.

    Args:
        puzzle: a puzzle, or a list from which each episode draws one, in any form that
            `load_puzzle` takes. With neither this nor `up_to`, the puzzle is 3-3.
        observation: `"board"`, `"window"` or `"planes"`.
        render_mode: `"ansi"`, `"rgb_array"` or `"human"`, which prints to the terminal.
        up_to: add every m-n with 1 <= m, n <= `up_to` to the puzzles.
        family: let `up_to` add this family's members in place of those rows.
        radius: how far the window reaches from a hole, from 1 to 16.
        starts: `"standard"`, `"shuffled"`, or a list of boards to draw from.
        scramble: if not 0, start 1 to `scramble` random moves back from the goal. It cannot be
            combined with other `starts` than the standard.
        reward: `"cost"` or `"sparse"`.
        max_steps: the step limit. By default it is 3 * cells**2 // 4 + 4 for each puzzle.
        slip: the chance that a legal action is replaced by one drawn uniformly from the legal
            ones, itself included. An illegal action never slips.
        **options: the arguments from `up_to` on, and the rules `goal`, `max_jump`, `ring`,
            `forward_only`, `opposite_only` and `sides`, as for `Puzzle`. Each rule that is given,
            and is not None, applies to every puzzle.

    Raises:
        PegsError: if an argument is unknown or has a bad value, or if the puzzles cannot share
            one environment. For an unknown argument, the error is a `TypeError` too.

    Example:
        >>> from jumping_pegs import JumpingPegsEnv
        >>> env = JumpingPegsEnv("1-1")
        >>> observation, info = env.reset(seed=0)
        >>> env.board, info["action_mask"].tolist()
        ('W_B', [0, 1, 1, 0])
        >>> for action in (1, 3, 1):
        ...     observation, reward, terminated, truncated, info = env.step(action)
        ...     print(env.board, reward, terminated)
        _WB -1.0 False
        BW_ -1.0 False
        B_W -1.0 True
    """

    metadata = {"render_modes": list(_RENDER_MODES), "render_fps": 4}  # noqa: RUF012

    _moves: dict[int, Move]
    """The legal moves, by action."""
    _encoded: np.ndarray
    """`[cell, channel]`: the padded board in one-hot form. Each move updates its two cells."""
    _steps_left: int
    _spec: EnvSpec | None = None
    watcher: Watcher | None = None
    _witness: Witness | None = None
    """Set only in a private copy that is being scored; see `supervision`."""

    def __init__(
        self,
        puzzle: PuzzleLike | Sequence[PuzzleLike] | None = None,
        observation: str = DEFAULT_OBSERVATION,
        render_mode: str | None = None,
        **options: Any,
    ) -> None:
        self.render_mode = checked_render_mode(render_mode)
        self.task = Task(puzzle, observation, **options)
        if type(self) is JumpingPegsEnv:  # `gymnasium.make` gives it another.
            arguments = {"puzzle": puzzle, "observation": observation, "render_mode": render_mode}
            self.spec = EnvSpec("JumpingPegs-v0", ENTRY_POINT, kwargs=arguments | options)
        self._lay_out()

    @classmethod
    def of_task(cls, task: Task) -> "JumpingPegsEnv":
        """An env that plays this very task."""
        env = cls(task.puzzles, task.encoder.kind, radius=task.encoder.radius)
        env.task = task
        env._lay_out()
        return env

    def _lay_out(self) -> None:
        self._encoder = self.task.encoder
        self._reward = REWARDS[self.task.reward]
        self.observation_space = self._encoder.space()
        self.action_space = gymnasium.spaces.Discrete(self.task.actions)

        self._dealer: Batch | None = None
        self._puzzle_index = -1  # No puzzle is laid out yet.
        self._begin_episode(puzzle_index=0, board=None)

    def __repr__(self) -> str:
        return f"JumpingPegsEnv({self.task!r})"

    @property
    def spec(self) -> EnvSpec | None:
        """How the env was made. Its wrappers add themselves to this."""
        return self._spec

    @spec.setter
    def spec(self, spec: EnvSpec | None) -> None:
        self._spec = spec and PortableSpec.of(vars(spec))

    @property
    def pegs_task(self) -> Task:
        """`task`, for asking through wrappers, which may have a `task` of their own."""
        return self.task

    @property
    def board(self) -> str:
        """The current board as text. To choose one, pass it to `reset`."""
        self.times_read += 1
        return self._game.board

    @board.setter
    def board(self, _: object) -> None:
        require_settable("board")

    @property
    def puzzle(self) -> Puzzle:
        """The current episode's puzzle."""
        self.times_read += 1
        return self._game.puzzle

    @puzzle.setter
    def puzzle(self, _: object) -> None:
        require_settable("puzzle")

    def set_wrapper_attr(self, name: str, value: Any, *, force: bool = True) -> bool:
        """Set an attribute, such as `starts`, `scramble` or `max_steps`.

        Args:
            name: the attribute.
            value: its new value.
            force: whether to create an attribute that does not exist yet.

        Returns:
            Whether the attribute was set.

        Raises:
            PegsError: for a bad value, an option that cannot change, or a misspelt option.
        """
        require_settable(name)
        return super().set_wrapper_attr(name, value, force=force)

    def action_masks(self) -> np.ndarray:
        """`[action]`: whether it is legal, as booleans. `MaskablePPO` calls this."""
        self.times_read += 1
        return self._mask().view(bool)

    def reset(
        self, *, seed: int | None = None, options: dict[str, Any] | None = None
    ) -> tuple[np.ndarray, dict[str, Any]]:
        """Begin a new episode.

        Args:
            seed: seeds the draws of this and later episodes' puzzles and start boards.
            options: `{"board": "W_WBB"}` begins this one episode at that board.

        Returns:
            The observation and the info.

        Raises:
            PegsError: for any other option, or a board that fits none of the puzzles.
        """
        witness = self._witness
        chosen = witness.start if witness else self.task.chosen_start(options)
        super().reset(seed=seed)
        if seed is not None or self._np_random is None:
            self._np_random = np.random.Generator(PCG64(self.np_random_seed))

        puzzle_index, board = chosen or self._draw_start()
        self._begin_episode(puzzle_index, board)
        if witness:
            witness.note_reset()
            self._steps_left = witness.limit

        if self.render_mode == "human":
            self.render()
        return self._observe(), self._info(illegal=False, solved=False, dead_end=False)

    def step(self, action: Any) -> tuple[np.ndarray, float, bool, bool, dict[str, Any]]:
        """Take one action. An illegal one leaves the board as it is, and still counts as a step.

        Args:
            action: a whole number in `action_space`.

        Returns:
            The observation, the reward, `terminated`, `truncated` and the info.

        Raises:
            PegsError: if the action is not in `action_space`.
        """
        try:
            number = operator.index(action)
        except TypeError:
            number = -1  # Refused below, as a number out of range is.
        if not 0 <= number < self.task.actions:
            raise PegsError(f"action {quoted(action)} is not in {self.action_space}")
        if self._witness:
            self._witness.note_action(number)
        if self.task.slip:
            number = self._slipped(number)
        return self._play(self._moves.get(number))

    def get_state(self) -> EnvState:
        """The puzzle, the board, the step count and the random generator, for `set_state`.

        Example:
            >>> from jumping_pegs import JumpingPegsEnv
            >>> env = JumpingPegsEnv("1-1")
            >>> _ = env.reset(seed=0)
            >>> state = env.get_state()
            >>> _ = env.step(1)
            >>> observation, info = env.set_state(state)
            >>> env.board
            'W_B'
        """
        self.times_read += 1
        return EnvState(
            puzzle=self._game.puzzle,
            board=self._game.board,
            steps=self._episode_step_limit - self._steps_left,
            step_limit=self._episode_step_limit,
            generator=dict(self.np_random.bit_generator.state),
        )

    def set_state(self, state: EnvState) -> tuple[np.ndarray, dict[str, Any]]:
        """Go back to a state. The same actions then give the same steps, slips and later starts.

        Args:
            state: what `get_state` gave, in this env or in another that has its puzzle.

        Returns:
            The observation and the info, as from `reset`.

        Raises:
            PegsError: if it is no such state.
        """
        if not isinstance(state, EnvState):
            raise PegsError(f"set_state takes what get_state gave, not {quoted(state)}")
        if state.puzzle not in self.task.puzzles:
            raise PegsError(f"that state is of {state.puzzle}, which this env does not play")

        puzzle_index = self.task.puzzles.index(state.puzzle)
        self._begin_episode(puzzle_index, state.puzzle.batch(state.board).tobytes())
        self._episode_step_limit = state.step_limit
        self._steps_left = state.step_limit - state.steps

        has_stream = "stream" in state.generator
        if has_stream != isinstance(self.np_random.bit_generator, PCG64):
            self._np_random = np.random.Generator(PCG64() if has_stream else np.random.PCG64())
        self.np_random.bit_generator.state = state.generator

        solved = self._game.solved
        dead_end = not solved and not self._moves
        return self._observe(), self._info(illegal=False, solved=solved, dead_end=dead_end)

    def step_illegally(self) -> tuple[np.ndarray, float, bool, bool, dict[str, Any]]:
        """Take a step as an illegal action does, even on a board where every action is legal."""
        if self._witness:
            self._witness.note_action(NO_ACTION)
        return self._play(None)

    def _play(self, move: Move | None) -> tuple[np.ndarray, float, bool, bool, dict[str, Any]]:
        game = self._game
        if self.watcher:
            self.watcher.before_step(*self._where(), self._episode_step_limit)
        if move is not None:
            source, target = move
            game.shift(source, target)
            self._encoded[target] = self._patterns[game.codes[target]]
            self._encoded[source] = self._patterns[0]
            self._moves = game.legal_moves()
        self._steps_left -= 1

        illegal = move is None
        solved = game.solved
        dead_end = not solved and not self._moves
        terminated = solved or dead_end
        truncated = self._steps_left <= 0 and not terminated

        reward = self._reward.step
        if solved:
            reward += self._reward.goal
        elif dead_end:
            reward += self._reward.dead_end * self._episode_step_limit

        if self.watcher:
            self.watcher.after_step(*self._where(), reward, terminated or truncated)
        if self.render_mode == "human":
            self.render()
        return self._observe(), reward, terminated, truncated, self._info(illegal, solved, dead_end)

    def _where(self) -> tuple[int, bytes, int]:
        steps = self._episode_step_limit - self._steps_left
        return self._puzzle_index, bytes(self._game.codes), steps

    def render(self) -> Any:
        """Draw the current board.

        Returns:
            Text for `"ansi"`, a uint8 array `(height, width, 3)` for `"rgb_array"`, and otherwise
            None. `"human"` prints the board.
        """
        from jumping_pegs.drawing import render  # Loads Pillow.

        return render(self.render_mode, self._game.puzzle, self._game.codes, self.task.puzzles)

    def _change(self, name: str, value: Any) -> None:
        self.task = self.task.changed(name, value)
        if self._dealer:
            self._dealer.follow([self.task])

    def _draw_start(self) -> tuple[int, bytes | None]:
        """Draw a puzzle's index and a coded board. None stands for the standard start."""
        if not self.task.varies:
            return 0, None
        with self._dealing() as dealer:
            dealer.reset()
        return dealer.position(0)

    def _slipped(self, action: int) -> int:
        """The action that is carried out when this one is chosen."""
        legal = self._mask().view(bool)
        with self._dealing() as dealer:
            (carried_out,) = dealer.slipped(np.array([action]), legal[None])
        return int(carried_out)

    @contextmanager
    def _dealing(self) -> Iterator["Batch"]:
        """A batch of one game, which makes every random draw.

        That way a seed gives the same episodes here as in the batched environments.
        """
        if self._dealer is None:
            from jumping_pegs.env.batch import Batch  # Loads Numba.

            self._dealer = Batch(self.task, 1)

        # Any other kind of generator cannot keep the stream, and so seeds a new one each time.
        bits = self.np_random.bit_generator
        if isinstance(bits, PCG64) and bits.stream is not None:
            self._dealer.state.streams[0] = bits.stream
        else:
            self._dealer.seed(0, self.np_random)
        yield self._dealer
        if isinstance(bits, PCG64):
            bits.stream = int(self._dealer.state.streams[0])

    def _begin_episode(self, puzzle_index: int, board: bytes | None) -> None:
        encoder = self._encoder
        puzzle = self.task.puzzles[puzzle_index]
        if puzzle_index != self._puzzle_index:
            self._puzzle_index = puzzle_index
            self._windows = encoder.windows(puzzle).astype(np.intp)
            self._patterns = list(encoder.pattern)  # One-hot by code; quicker than an array.

        self._game = Game(puzzle, board)
        self._moves = self._game.legal_moves()
        self._episode_step_limit = self.task.limits[puzzle_index]
        self._steps_left = self._episode_step_limit

        codes = np.frombuffer(self._game.codes, np.uint8)
        padded = encoder.padded(codes[None])[0]
        self._encoded = encoder.pattern.take(padded, axis=0)

    def _observe(self) -> np.ndarray:
        if self._encoder.shows_goal:
            codes = np.array(self._game.codes, np.uint8)
            return self._encoder.encode(self._game.puzzle, codes[None])[0]
        if not self._encoder.windowed:
            return self._encoded[:-1].flatten()  # Only windows use the last cell of padding.

        # Indexing with one number is much quicker than with a list.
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
            "puzzle_index": self._puzzle_index,
        }


def checked_render_mode(mode: str | None) -> str | None:
    """Return a render mode, or refuse it."""
    if mode is not None and mode not in _RENDER_MODES:
        raise PegsError(f"render_mode must be ansi, rgb_array or human, not {quoted(mode)}")
    return mode
