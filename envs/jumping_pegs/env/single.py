"""The Gymnasium environment."""

import operator
from collections.abc import Sequence
from typing import Any, NamedTuple

import gymnasium
import numpy as np
from gymnasium.envs.registration import EnvSpec

from jumping_pegs.env.episode_state import EpisodeState
from jumping_pegs.env.generator import PCG64, with_state
from jumping_pegs.env.hooks import EnvHook
from jumping_pegs.env.observations import DEFAULT_OBSERVATION
from jumping_pegs.env.options import TaskOptions
from jumping_pegs.env.rewards import REWARDS
from jumping_pegs.env.spec import ENTRY_POINT, HasPortableSpec
from jumping_pegs.env.start_sampler import StartSampler
from jumping_pegs.env.task import Task, require_settable
from jumping_pegs.errors import PegsError, quoted
from jumping_pegs.puzzle.definition import Puzzle
from jumping_pegs.puzzle.loading import PuzzleLike

_RENDER_MODES = ("ansi", "rgb_array", "human")
_NO_ACTION = -1  # It is illegal on every board.


class JumpingPegsEnv(TaskOptions, HasPortableSpec, gymnasium.Env[np.ndarray, int | np.integer]):
    """Slide and jump pegs into the holes until the board is the goal.

    `gymnasium.make("jumping_pegs:JumpingPegs-v0", ...)` makes one, with the same arguments.

    **Actions** name a move relative to a hole. On the classic row, actions 0 to 3 move the peg
    at offset -2, -1, +1, +2 into the hole. A grid adds the same offsets along the column, and
    each further hole, in reading order, adds another such group.

    **Observations** are one-hot float32. `"board"` shows every cell, in a flat vector. `"window"`
    shows the cells near each hole and has one shape for every size, but it is not Markov.
    `"planes"` is `(channels, height, width)`, and shows the goal too. `Encoder` gives the shapes.
    For tabular methods, `"index"` is the board's number, and `P` then holds the transitions.

    **Rewards** are -1 for each step. An illegal action changes nothing and costs the same. A
    dead end, where no move is legal, costs the step limit as well, so it never beats solving.
    With `reward="sparse"`, the goal earns 1 and every other step 0.

    An episode **terminates** when solved or at a dead end, and is **truncated** at the step limit.

    **Info** holds `action_mask` (int8, 1 for each legal action), the flags `illegal`, `is_success`
    and `dead_end`, and `puzzle_index`, the place of the episode's puzzle in the list.

    `starts`, `scramble` and `max_steps` are also attributes. A new value takes effect at the next
    reset. Setting any other option is refused.

    The puzzles of a list must be all rows or all grids, with the same rules and the same numbers of
    colours and holes. Two with the same pegs and different goals need `"planes"`. Setting `starts`
    ends the random walks of `scramble`, and the other way round.

    Args:
        puzzle: a puzzle, or a list from which each episode draws one, in any form that
            `load_puzzle` takes. With neither this nor `up_to`, the puzzle is 3-3.
        observation: `"board"`, `"window"`, `"planes"` or `"index"`.
        render_mode: `"ansi"`, `"rgb_array"` or `"human"`, which prints to the terminal.
        up_to: add every m-n with 1 <= m, n <= `up_to` to the puzzles.
        family: a template such as `"W{n}__B{n}"`, whose puzzles `up_to` then adds instead.
        radius: how far the window reaches from a hole, from 1 to 16.
        starts: `"standard"`, `"shuffled"`, or a list of boards to draw from.
        scramble: if not 0, start 1 to `scramble` random moves back from the goal. It cannot be
            combined with other `starts` than the standard.
        reward: `"cost"` or `"sparse"`.
        max_steps: the step limit. By default it is 3 * cells**2 // 4 + 4 for each puzzle.
        slip: the chance that a legal action is replaced by one drawn uniformly from the legal
            ones, itself included. An illegal action never slips.
        **options: the keyword arguments above, and the rules `goal`, `max_jump`, `ring`,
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

    def __init__(
        self,
        puzzle: PuzzleLike | Sequence[PuzzleLike] | None = None,
        observation: str = DEFAULT_OBSERVATION,
        render_mode: str | None = None,
        **options: Any,
    ) -> None:
        self.render_mode = checked_render_mode(render_mode)
        self.task = Task(puzzle, observation, **options)
        self.observation_space = self.task.encoder.space()
        self.action_space = gymnasium.spaces.Discrete(self.task.actions)
        if type(self) is JumpingPegsEnv:  # `gymnasium.make` replaces this with its own.
            arguments = {"puzzle": puzzle, "observation": observation, "render_mode": render_mode}
            self.spec = EnvSpec("JumpingPegs-v0", ENTRY_POINT, kwargs=arguments | options)

        self.episode_state = EpisodeState(self.task)
        self.episode_hook: EnvHook | None = None
        self._rewards = REWARDS[self.task.reward]
        self._sampler = StartSampler()

    def reset(
        self, *, seed: int | None = None, options: dict[str, Any] | None = None
    ) -> tuple[np.ndarray, dict[str, Any]]:
        """Begin a new episode.

        Args:
            seed: seeds the puzzles, start boards and slips of this and later episodes.
            options: `{"board": "W_WBB"}` begins this one episode at that board.

        Raises:
            PegsError: for any other option, or a board that fits none of the puzzles.
        """
        start = self.task.requested_start(options)
        if self.episode_hook:
            start = self.episode_hook.before_reset(start)

        super().reset(seed=seed)
        if seed is not None or self._np_random is None:
            # Seeded as Gymnasium's is, but its `state` also saves the draws of starts and slips.
            self._np_random = np.random.Generator(PCG64(self.np_random_seed))

        if start is None:
            start = self._sampler.sample(self.task, self.np_random)
        puzzle_index, board = start
        self.episode_state = EpisodeState(self.task, puzzle_index, board)

        if self.render_mode == "human":
            self.render()
        return self.episode_state.observation(), self._info()

    def step(self, action: Any) -> tuple[np.ndarray, float, bool, bool, dict[str, Any]]:
        """Take one action. An illegal one leaves the board as it is, and still counts as a step.

        Raises:
            PegsError: if the action is not in `action_space`.
        """
        try:
            number = operator.index(action)
        except TypeError:
            number = _NO_ACTION
        if not 0 <= number < self.task.actions:
            raise PegsError(f"action {quoted(action)} is not in {self.action_space}")

        if self.task.slip:
            mask = self.episode_state.mask()
            number = self._sampler.slip(self.task, self.np_random, number, mask)
        return self._step(number)

    def _step(self, action: int) -> tuple[np.ndarray, float, bool, bool, dict[str, Any]]:
        episode = self.episode_state
        if self.episode_hook:
            self.episode_hook.before_step(episode, action)
        illegal = not episode.step(action)

        solved = episode.solved
        dead_end = not solved and not episode.moves
        terminated = solved or dead_end
        truncated = episode.steps >= episode.step_limit and not terminated

        reward = self._rewards.step
        if solved:
            reward += self._rewards.goal
        elif dead_end:
            reward += self._rewards.dead_end * episode.step_limit

        if self.episode_hook:
            self.episode_hook.after_step(episode, reward, terminated or truncated)
        if self.render_mode == "human":
            self.render()
        info = self._info(illegal, solved, dead_end)
        return episode.observation(), reward, terminated, truncated, info

    def step_illegally(self) -> tuple[np.ndarray, float, bool, bool, dict[str, Any]]:
        """For `TextPlay`: count an illegal step, even where every action is legal."""
        return self._step(_NO_ACTION)

    def action_masks(self) -> np.ndarray:
        """`[action]`: whether it is legal, as booleans. `MaskablePPO` calls this."""
        return self.episode_state.mask().view(bool)

    def render(self) -> Any:
        """Text for `"ansi"`, or uint8 `(height, width, 3)` for `"rgb_array"`. `"human"` prints."""
        from jumping_pegs.drawing import render  # Loads Pillow.

        return render(self.render_mode, self.puzzle, self.episode_state.codes, self.task.puzzles)

    @property
    def board(self) -> str:
        """The current board as text. To choose one, pass it to `reset`."""
        return self.episode_state.board

    @property
    def puzzle(self) -> Puzzle:
        """The current episode's puzzle."""
        return self.episode_state.puzzle

    def get_state(self) -> "EnvState":
        """All that decides what the env does next, for `set_state`."""
        episode = self.episode_state
        return EnvState(
            puzzle=episode.puzzle,
            board=episode.board,
            steps=episode.steps,
            step_limit=episode.step_limit,
            generator=dict(self.np_random.bit_generator.state),
            goal=episode.goal,
        )

    def set_state(self, state: "EnvState") -> tuple[np.ndarray, dict[str, Any]]:
        """Go back to a state. The same actions then give the same steps, slips and later starts.

        Wrappers keep their own state, so reset a wrapped env once before its first `set_state`. To
        repeat only the starts and slips, put back `np_random.bit_generator.state` instead.

        Args:
            state: what `get_state` gave, in this env or in another that has its puzzle.

        Returns:
            The observation and the info, as from `reset`.
        """
        if not isinstance(state, EnvState):
            raise PegsError(f"set_state takes what get_state gave, not {quoted(state)}")
        if state.puzzle not in self.task.puzzles:
            raise PegsError(f"that state is of {state.puzzle}, which this env does not play")

        episode = EpisodeState(self.task, self.task.puzzles.index(state.puzzle), state.board)
        episode.steps = state.steps
        episode.step_limit = state.step_limit
        if state.goal not in (None, episode.goal) and self.task.goals is None:
            raise PegsError("that state has another goal, so it needs a GoalConditioned env")
        episode.goal = state.goal or episode.goal
        self.episode_state = episode
        self._np_random = with_state(self.np_random, state.generator)

        dead_end = not episode.solved and not episode.moves
        return episode.observation(), self._info(solved=episode.solved, dead_end=dead_end)

    def set_wrapper_attr(self, name: str, value: Any, *, force: bool = True) -> bool:
        """As in Gymnasium, but an option that is fixed or misspelt is refused."""
        require_settable(name)
        return super().set_wrapper_attr(name, value, force=force)

    def __repr__(self) -> str:
        return f"JumpingPegsEnv({self.task!r})"

    def _set_option(self, name: str, value: Any) -> None:
        """The `starts`, `scramble` and `max_steps` properties of `TaskOptions` call this."""
        self.task = self.task.changed(name, value)

    def _info(
        self, illegal: bool = False, solved: bool = False, dead_end: bool = False
    ) -> dict[str, Any]:
        return {
            "action_mask": self.episode_state.mask(),
            "illegal": illegal,
            "is_success": solved,
            "dead_end": dead_end,
            "puzzle_index": self.episode_state.puzzle_index,
        }


class EnvState(NamedTuple):
    """What `get_state` returns. It can be pickled, and restored many times."""

    puzzle: Puzzle
    board: str
    steps: int
    step_limit: int
    generator: dict[str, Any]
    """The state of `np_random`."""
    goal: bytes | None = None
    """The episode's goal as a number for each cell. `GoalConditioned` may have chosen it."""


def checked_render_mode(mode: str | None) -> str | None:
    if mode is not None and mode not in _RENDER_MODES:
        raise PegsError(f"render_mode must be ansi, rgb_array or human, not {quoted(mode)}")
    return mode
