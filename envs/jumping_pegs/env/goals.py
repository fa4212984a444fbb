"""A goal for each episode, in the form that hindsight experience replay asks for."""

from collections.abc import Sequence
from typing import Any

import gymnasium
import numpy as np

from jumping_pegs.env.episode_state import EpisodeState
from jumping_pegs.env.observations import Encoder
from jumping_pegs.env.rewards import REWARDS
from jumping_pegs.env.single import JumpingPegsEnv
from jumping_pegs.errors import PegsError, one_of
from jumping_pegs.puzzle.rules import Game, always_solvable

Observation = dict[str, np.ndarray]

_SHUFFLED = "shuffled"
_AT_LIMIT = "at_step_limit"
_HONOURED_WRAPPERS = (
    gymnasium.wrappers.PassiveEnvChecker,
    gymnasium.wrappers.OrderEnforcing,
    gymnasium.wrappers.TimeLimit,
    gymnasium.wrappers.FrameStackObservation,
    gymnasium.wrappers.RenderCollection,
    gymnasium.wrappers.HumanRendering,
    gymnasium.ObservationWrapper,
    gymnasium.ActionWrapper,
)


class GoalConditioned(gymnasium.Wrapper, gymnasium.utils.RecordConstructorArgs):
    """Gives each episode its own goal, with the interface that SB3's `HerReplayBuffer` needs.

    An observation is a dict. `observation` is the env's own, and `achieved_goal` and `desired_goal`
    are the board and the goal, one-hot as in the `board` observation. An episode ends at its goal.

    Under the `cost` reward, the step that reaches the goal earns 0 here, and not -1. Hindsight
    replay changes a stored step's reward but not whether it ended, so only the reward can show
    that a substituted goal was reached.

    `evaluate(model, Puzzle(start, goal))` scores a model of this env towards any goal.

    Wrappers that act on rewards or resets, such as `Monitor`, go outside this one.
    `compute_truncated` reads `info["at_step_limit"]`, and sees a `TimeLimit` only if that is
    inside. `scramble` needs the standard goal, and `diagnose` takes no model of this env.

    Args:
        env: a single env of one puzzle, with the `board` or the `window` observation.
        goals: `"shuffled"`, for any arrangement but the episode's start, or for a board on a
            random walk from it if the rules may put some out of reach; `"standard"`, for the
            puzzle's own goal; or a list of boards, of which each episode draws one.

    Raises:
        PegsError: for any other env, a wrapper within that may act on rewards or on the ends of
            episodes, or a goal that does not have the puzzle's pegs.

    Example:
        >>> env = GoalConditioned(JumpingPegsEnv("1-1"))
        >>> observation, info = env.reset(options={"goal": "_WB"})
        >>> observation, reward, terminated, truncated, info = env.step(1)
        >>> env.goal_board, reward, terminated
        ('_WB', 0.0, True)
    """

    def __init__(self, env: gymnasium.Env, goals: str | Sequence[str] = _SHUFFLED) -> None:
        gymnasium.utils.RecordConstructorArgs.__init__(self, goals=goals)
        gymnasium.Wrapper.__init__(self, env)
        if not isinstance(env.unwrapped, JumpingPegsEnv):
            raise PegsError("goals need a single jumping-pegs env; wrap each one of a batch")
        _require_honoured_wrappers(env)
        task = self._pegs_env.task
        if len(task.puzzles) > 1:
            raise PegsError("goals need an env of one puzzle")
        if task.encoder.shows_goal:
            raise PegsError("planes show the puzzle's own goal; use the board or the window")

        if task.encoder.is_index:
            raise PegsError("goals need the board or the window observation, not the index")

        (puzzle,) = task.puzzles
        if isinstance(goals, str):
            is_shuffled = one_of("goals", goals, (_SHUFFLED, "standard")) == _SHUFFLED
            goals = [] if is_shuffled else [puzzle.goal]
        elif goals is None or len(goals) == 0:
            raise PegsError("goals lists no boards")
        self._listed_goals = [puzzle.encode(goal) for goal in goals]
        if task.scramble and set(self._listed_goals) != {puzzle.encode(puzzle.goal)}:
            raise PegsError("the random walks of scramble need the standard goal")
        task.vary_goals([puzzle.decode(goal) for goal in self._listed_goals])

        board_encoder = Encoder(puzzle, "board")
        self._pattern = board_encoder.pattern
        self.observation_space = gymnasium.spaces.Dict(
            observation=env.observation_space,
            achieved_goal=board_encoder.space(),
            desired_goal=board_encoder.space(),
        )

    @property
    def goal_board(self) -> str:
        """The current episode's goal, as text."""
        return self._episode.puzzle.decode(self._episode.goal)

    def reset(
        self, *, seed: int | None = None, options: dict[str, Any] | None = None
    ) -> tuple[Observation, dict[str, Any]]:
        """Begin a new episode.

        Args:
            seed: seeds the starts and the goals.
            options: `goal` sets this one episode's goal, and `board` its start.
        """
        options = dict(options or {})
        chosen_goal = options.pop("goal", None)
        if chosen_goal is not None:
            chosen_goal = self._pegs_env.task.puzzles[0].encode(chosen_goal)

        observation, info = self.env.reset(seed=seed, options=options or None)
        self._episode.goal = chosen_goal or self._draw_goal()
        return self._with_goals(observation), info | {_AT_LIMIT: False}

    def step(self, action: Any) -> tuple[Observation, float, bool, bool, dict[str, Any]]:
        """Take one action. The reward is that of `compute_reward`.

        Args:
            action: one of the env's.
        """
        inner_observation, _, terminated, truncated, info = self.env.step(action)
        observation = self._with_goals(inner_observation)
        at_limit = truncated or self._episode.steps >= self._episode.step_limit
        reward = self.compute_reward(observation["achieved_goal"], observation["desired_goal"])
        return observation, float(reward), terminated, truncated, info | {_AT_LIMIT: at_limit}

    def compute_reward(self, achieved_goal: Any, desired_goal: Any, info: Any = None) -> np.ndarray:
        """The reward of a step that ends on a board, if its episode had this goal.

        Args:
            achieved_goal: one board, or a batch of them.
            desired_goal: likewise.
            info: ignored.
        """
        achieved_goal = np.asarray(achieved_goal)
        reward = REWARDS[self._pegs_env.task.reward]
        dead_end_reward = reward.dead_end * self._episode.step_limit

        elsewhere = reward.step + dead_end_reward * self._is_dead_end(achieved_goal)
        reached = (achieved_goal == desired_goal).all(axis=-1)
        return np.where(reached, reward.goal, elsewhere).astype(np.float32)

    def compute_terminated(self, achieved_goal: Any, desired_goal: Any, info: Any = None) -> Any:
        """Whether a step that ends on a board would end its episode, if that had this goal.

        Args:
            achieved_goal: one board, or a batch of them.
            desired_goal: likewise.
            info: ignored.
        """
        achieved_goal = np.asarray(achieved_goal)
        return (achieved_goal == desired_goal).all(axis=-1) | self._is_dead_end(achieved_goal)

    def compute_truncated(self, achieved_goal: Any, desired_goal: Any, info: Any) -> Any:
        """Whether a step would be cut off by a step limit in this wrapper, under this goal.

        Args:
            achieved_goal: one board, or a batch of them.
            desired_goal: likewise.
            info: that of the step, or a list with that of each.
        """
        at_limit = info[_AT_LIMIT] if isinstance(info, dict) else [each[_AT_LIMIT] for each in info]
        return np.asarray(at_limit) & ~self.compute_terminated(achieved_goal, desired_goal)

    @property
    def _pegs_env(self) -> JumpingPegsEnv:
        env = self.env.unwrapped
        assert isinstance(env, JumpingPegsEnv)
        return env

    @property
    def _episode(self) -> EpisodeState:
        return self._pegs_env.episode_state

    def _use_standard_goal(self) -> None:
        """Give every later episode the puzzle's own goal."""
        puzzle = self._pegs_env.task.puzzles[0]
        self._listed_goals = [puzzle.encode(puzzle.goal)]

    def _draw_goal(self) -> bytes:
        start = bytes(self._episode.codes)
        if self._listed_goals:
            candidates = [goal for goal in self._listed_goals if goal != start] or [start]
            return candidates[self.np_random.integers(len(candidates))]

        puzzle = self._episode.puzzle
        limits_moves = puzzle.forward_only or puzzle.opposite_only or puzzle.max_jump == 0
        if limits_moves and not always_solvable(puzzle):
            return self._board_on_a_walk()

        goal = start
        while goal == start:
            goal = self.np_random.permutation(np.frombuffer(start, np.uint8)).tobytes()
        return goal

    def _board_on_a_walk(self) -> bytes:
        """One that random moves reach from the start. The start itself if no move is legal."""
        start = bytes(self._episode.codes)
        game = Game(self._episode.puzzle, start)
        reached: dict[bytes, None] = {}
        for _ in range(game.puzzle.step_limit):
            moves = list(game.legal_moves().values())
            if not moves:
                break
            game.shift(*moves[self.np_random.integers(len(moves))])
            reached[bytes(game.codes)] = None
        candidates = [board for board in reached if board != start] or [start]
        return candidates[self.np_random.integers(len(candidates))]

    def _with_goals(self, observation: np.ndarray) -> Observation:
        return {
            "observation": observation,
            "achieved_goal": self._one_hot(bytes(self._episode.codes)),
            "desired_goal": self._one_hot(self._episode.goal),
        }

    def _one_hot(self, codes: bytes) -> np.ndarray:
        return self._pattern[np.frombuffer(codes, np.uint8)].ravel()

    def _is_dead_end(self, one_hot: np.ndarray) -> np.ndarray:
        """Whether each board has no legal move, in the shape of the batch."""
        puzzle = self._episode.puzzle
        batch_shape = one_hot.shape[:-1]
        if puzzle.reversible:  # The move that led to a board can be undone.
            return np.zeros(batch_shape, bool)

        from jumping_pegs.puzzle.compiled_rules import find_moves  # Loads Numba.

        channels = one_hot.reshape(-1, puzzle.cells, self._pattern.shape[1])
        boards = (channels @ self._pattern.T).argmax(axis=2).astype(np.uint8)
        has_move = find_moves(puzzle, boards).legal.any(axis=1)
        return ~np.reshape(has_move, batch_shape)


def _require_honoured_wrappers(env: gymnasium.Env) -> None:
    """Goals have rewards of their own, and are drawn at each reset that passes through here."""
    while isinstance(env, gymnasium.Wrapper):
        if not isinstance(env, _HONOURED_WRAPPERS):
            raise PegsError(
                f"put {type(env).__name__} outside GoalConditioned, and not inside it; "
                "for make_vec_env, give a function that makes the whole env"
            )
        env = env.env
