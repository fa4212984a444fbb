"""The batched environment behind Stable-Baselines3's `VecEnv` interface."""

import time
from collections.abc import Mapping, Sequence
from typing import Any

import gymnasium
import numpy as np
from stable_baselines3.common.monitor import Monitor
from stable_baselines3.common.vec_env.base_vec_env import VecEnv, VecEnvIndices, VecEnvStepReturn

from jumping_pegs.env.kernels import Outcome
from jumping_pegs.env.single import JumpingPegsEnv, checked_render_mode
from jumping_pegs.env.starts import Position
from jumping_pegs.env.task import Task
from jumping_pegs.env.vector_base import VectorEnvBase

__all__ = ["PegsVecEnv"]

_ALL_GAMES = slice(None)


class PegsVecEnv(VectorEnvBase, VecEnv):
    """`num_envs` games in one compiled loop, as a Stable-Baselines3 `VecEnv`.

    It behaves as `make_vec_env` of `JumpingPegsEnv` does. That class describes the actions,
    observations, rewards and info.

    A finished game restarts in the same step. Its info then also holds `terminal_observation`,
    `terminal_action_mask` and `episode`, which has the return `r`, the length `l`, and `t`, the
    seconds since the env was made.

    Args:
        num_envs: the number of games, from 1 to 2**20.
        reward_scale: multiplies the rewards, but not the return in `episode`.
        render_mode: `"ansi"`, `"rgb_array"` or `"human"`, which prints to the terminal.
        **options: `puzzle`, `observation` and the other arguments of `JumpingPegsEnv`.

    Raises:
        PegsError: if an argument is unknown or has a bad value, or if the puzzles cannot share
            one environment.
        TooLargeError: if one step's arrays would take over 1 GiB.

    Example:
        >>> from pegs_agents.sb3_env import PegsVecEnv
        >>> envs = PegsVecEnv(2, puzzle="1-1", reward_scale=0.5)
        >>> envs.reset().shape
        (2, 9)
        >>> for actions in ([1, 0], [3, 0], [1, 0]):
        ...     observations, rewards, dones, infos = envs.step(actions)
        >>> rewards.tolist(), dones.tolist()
        ([-0.5, -0.5], [True, False])
        >>> infos[0]["is_success"], infos[0]["episode"]["r"]
        (True, -3.0)
    """

    inform_each_step = True
    """If false, a step fills only a finished game's info, and no `reset_infos`. That is quicker."""

    def __init__(
        self,
        num_envs: int,
        *,
        reward_scale: float = 1.0,
        render_mode: str | None = None,
        **options: Any,
    ) -> None:
        self.render_mode = checked_render_mode(render_mode)
        task = Task(**options)
        self._make_batch(task, num_envs)
        self.reward_scale = reward_scale
        self._made_at = time.monotonic()

        action_space = gymnasium.spaces.Discrete(task.actions)
        super().__init__(num_envs, task.encoder.space(), action_space)
        self.metadata = dict(JumpingPegsEnv.metadata)

    def seed(self, seed: int | None = None) -> Sequence[int | None]:
        """Seed the next reset, and return each game's seed.

        SB3 gives game `i` the seed `seed + i`, so runs with the seeds 0 and 1 would share all but
        one of their games. Here each game's seed is drawn from `seed`, so they share none.
        """
        self._seeds = np.random.SeedSequence(seed).generate_state(self.num_envs).tolist()
        return self._seeds

    def reset(self) -> np.ndarray:
        """Begin a new episode in every game, with what `seed` and `set_options` were last given.

        The only option is `board`: one start board, or a list with a board or None for each game.

        Returns:
            The observations. The infos are in `reset_infos`.

        Raises:
            PegsError: for any other option, or a board that fits none of the puzzles.
        """
        options_of_game = self._options
        self._reset_options()
        starts = self._starts_from(options_of_game)

        for game, seed in enumerate(self._seeds):
            if seed is not None:
                self.batch.seed(game, np.random.default_rng(seed))
        self._reset_seeds()

        self._reset_games(np.arange(self.num_envs), starts)
        self.reset_infos = self._infos(self.batch.no_outcome(), _ALL_GAMES)
        return self.batch.observe()

    def step_async(self, actions: np.ndarray) -> None:
        """Keep an action for each game, which `step_wait` will take."""
        self._actions = actions

    def step_wait(self) -> VecEnvStepReturn:
        """Take the actions, and reset the games that finish.

        Returns:
            The observations, the scaled rewards, whether each game finished, and the infos.

        Raises:
            PegsError: unless there is one action from `action_space` for each game.
        """
        batch = self.batch
        outcome, rewards = self._step_games()
        self._render_if_human()

        if self.inform_each_step:
            infos = self._infos(outcome, _ALL_GAMES)
        else:
            infos = [{} for _ in range(self.num_envs)]

        done = outcome.terminated | outcome.truncated
        (finished,) = done.nonzero()
        if len(finished) > 0:
            final_infos = self._final_infos(outcome, finished)
            for game, info in zip(finished.tolist(), final_infos, strict=True):
                infos[game] = info
            batch.reset(finished)
            if self.inform_each_step:
                new_infos = self._infos(batch.no_outcome(), finished)
                for game, info in zip(finished.tolist(), new_infos, strict=True):
                    self.reset_infos[game] = info

        scaled_rewards = (rewards * self.reward_scale).astype(np.float32)
        return batch.observe(), scaled_rewards, done, infos

    def get_images(self) -> Sequence[np.ndarray]:
        """An RGB picture of each game, whatever the render mode."""
        return [game.render("rgb_array") for game in self._games()]

    def close(self) -> None:
        """There is nothing to release."""

    def get_attr(self, attr_name: str, indices: VecEnvIndices = None) -> list[Any]:
        """An attribute, such as `board`, `puzzle` or `scramble`, of some games or all."""
        games = self._games(self._get_indices(indices))
        return [getattr(game, attr_name) for game in games]

    def set_attr(self, attr_name: str, value: Any, indices: VecEnvIndices = None) -> None:
        """Set an attribute of some games or all. An option takes effect at a game's next reset.

        Only `starts`, `scramble` and `max_steps` can differ by game.

        Raises:
            PegsError: for a bad value, an option that cannot change, or a misspelt option.
        """
        value_of_game = dict.fromkeys(self._get_indices(indices), value)
        self._set_each(attr_name, value_of_game)

    def env_method(
        self, method_name: str, *args: Any, indices: VecEnvIndices = None, **kwargs: Any
    ) -> list[Any]:
        """Call a method of some games or all, and return each result.

        The games have `reset`, `action_masks`, `render`, `get_wrapper_attr` and `set_wrapper_attr`.
        """
        rows = list(self._get_indices(indices))
        if method_name == "action_masks":  # A fast path, since MaskablePPO asks at every step.
            return list(self.action_masks()[rows])
        if method_name == "reset":
            return [self._reset_one(game, *args, **kwargs) for game in rows]
        if method_name == "set_wrapper_attr":
            self.set_attr(attr_name=args[0], value=args[1], indices=rows)
            return [True] * len(rows)
        return [game.call(method_name, *args, **kwargs) for game in self._games(rows)]

    def env_is_wrapped(
        self, wrapper_class: type[gymnasium.Wrapper], indices: VecEnvIndices = None
    ) -> list[bool]:
        """True only for `Monitor`, whose `episode` info the games give themselves."""
        return [wrapper_class is Monitor for _ in self._get_indices(indices)]

    def _step_games(self) -> tuple[Outcome, np.ndarray]:
        """The outcome of the actions, and the rewards to hand out, before scaling."""
        outcome = self.batch.step(self._actions)
        return outcome, outcome.reward

    def _reset_one(
        self, game: int, *, seed: int | None = None, options: Mapping[str, Any] | None = None
    ) -> tuple[np.ndarray, dict[str, Any]]:
        """What a single env's `reset` does and returns."""
        starts = [self.task.chosen_start(options)] * self.num_envs
        if seed is not None:
            self.batch.seed(game, np.random.default_rng(seed))

        rows = np.array([game])
        self._reset_games(rows, starts)
        (info,) = self._infos(self.batch.no_outcome(), rows)
        return self.batch.observe(rows)[0], info

    def _starts_from(self, options_of_game: Sequence[Mapping[str, Any]]) -> list[Position | None]:
        """`[game]`: the position that its own reset options ask for, or None.

        `set_options` usually gives every game the same dict, so each dict is read only once.
        """
        starts_by_id: dict[int, list[Position | None]] = {}
        starts: list[Position | None] = []
        for game, options in enumerate(options_of_game):
            if not options:
                starts.append(None)
                continue
            if id(options) not in starts_by_id:
                starts_by_id[id(options)] = self._chosen_starts(options)
            starts.append(starts_by_id[id(options)][game])
        return starts

    def _infos(self, outcome: Outcome, rows: np.ndarray | slice) -> list[dict[str, Any]]:
        """An info for each game in `rows`. `tolist` turns NumPy's scalars into Python's."""
        games = self.batch.games
        masks = games.sources[rows] >= 0
        values_by_game = zip(
            masks.view(np.int8),
            outcome.illegal[rows].tolist(),
            outcome.solved[rows].tolist(),
            outcome.dead_end[rows].tolist(),
            games.puzzle[rows].tolist(),
            outcome.truncated[rows].tolist(),
            strict=True,
        )
        return [
            {
                "action_mask": mask,
                "illegal": illegal,
                "is_success": solved,
                "dead_end": dead_end,
                "puzzle_index": puzzle_index,
                "TimeLimit.truncated": truncated,
            }
            for mask, illegal, solved, dead_end, puzzle_index, truncated in values_by_game
        ]

    def _final_infos(self, outcome: Outcome, rows: np.ndarray) -> list[dict[str, Any]]:
        """The infos of games that have just finished and have not been reset yet."""
        batch = self.batch
        infos = self._infos(outcome, rows)
        observations = batch.observe(rows)
        seconds = round(time.monotonic() - self._made_at, 6)

        # Every step but the last earned the plain step reward, so no running total is needed.
        lengths = batch.games.steps[rows]
        returns = outcome.reward[rows] + (lengths - 1) * batch.reward.step

        episodes = zip(infos, observations, returns.tolist(), lengths.tolist(), strict=True)
        for info, observation, episode_return, length in episodes:
            info["terminal_observation"] = observation
            info["terminal_action_mask"] = info["action_mask"].view(bool)
            info["episode"] = {"r": episode_return, "l": length, "t": seconds}
        return infos
