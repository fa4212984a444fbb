"""Greedy play in copies of the user's env, with all its wrappers.

The policy sees what the outermost wrapper shows. The actions that reach our env are replayed under
the plain rules, and that replay is the episode that is scored.
"""

from collections.abc import Sequence

import numpy as np

from jumping_pegs.puzzle import Puzzle
from jumping_pegs.utils import activity
from pegs_agents.agent import Trajectory
from pegs_agents.planners.episode import PATIENCE, Episode
from pegs_agents.user_agents import CallableAgent
from pegs_agents.user_envs.copying import generators_in, reseed
from pegs_agents.user_envs.eval_env import EvalEnv

_PARALLEL_EPISODES = 64
"""Copies are added until a policy that takes batches can be asked about this many episodes."""


class EnvRollout:
    """Plays in copies of the env as it is now. Later changes to the env are not seen."""

    def __init__(self, agent: CallableAgent, seed: int) -> None:
        self._agent = agent
        self._seed = seed
        self._make_env = agent.env_snapshot()

    def play(
        self, puzzle: Puzzle, boards: Sequence[bytes], limits: Sequence[int]
    ) -> list[Trajectory]:
        """Play one episode from each board. If they are played in turn, the i-th gets seed + i."""
        envs = self._make_envs(puzzle, len(boards))
        trajectories: list[Trajectory] = []
        while len(trajectories) < len(boards):
            done = len(trajectories)
            activity.report(f"Playing {puzzle.short_name} in its env", done / len(boards))

            replays: list[_Replay] = []
            for env in envs:
                first = done + len(replays)
                end = first + len(env.indices)
                if first == len(boards):
                    break
                env.reset(boards[first:end], limits[first:end], self._seed + first)
                for number, index in enumerate(env.recorders, first):
                    episode = Episode(puzzle, boards[number], limits[number])
                    replays.append(_Replay(env, index, episode))

            _play_to_end(self._agent, replays)
            trajectories += [replay.episode.trajectory() for replay in replays]
        return trajectories

    def _make_envs(self, puzzle: Puzzle, episodes: int) -> list[EvalEnv]:
        """Enough evaluation envs for the episodes that can be played in parallel."""
        max_episodes = 1 if self._agent.stateful else episodes
        parallel_episodes = min(max_episodes, _PARALLEL_EPISODES)

        first = EvalEnv(self._make_env(puzzle), puzzle, max_episodes)
        envs = [first]
        if len(first.indices) >= parallel_episodes:
            return envs

        # Copies would repeat each other's noise, so each further one gets generators of its own.
        first_generators = generators_in(first.env)
        if first_generators is None:
            return envs

        seeds = np.random.default_rng(self._seed)
        while len(envs) * len(first.indices) < parallel_episodes:
            env = EvalEnv(self._make_env(puzzle), puzzle, max_episodes)
            envs.append(env)
            for generator in generators_in(env.env) or ():
                # Envs made by one function may share a generator, which repeats no noise.
                if generator not in first_generators:
                    reseed(generator, int(seeds.integers(2**32)))
        return envs


def _play_to_end(agent: CallableAgent, replays: list["_Replay"]) -> None:
    agent.reset()
    while running := [replay for replay in replays if not replay.episode.over]:
        actions = agent.act_in_envs([(replay.env, replay.index) for replay in running])

        actions_by_env: dict[EvalEnv, dict[int, object]] = {}
        for replay, action in zip(running, actions, strict=True):
            actions_by_env.setdefault(replay.env, {})[replay.index] = action
        for env, action_by_index in actions_by_env.items():
            env.step(action_by_index)

        for replay in running:
            replay.catch_up()


class _Replay:
    """Follows the episode in one sub-env of an evaluation env, under the plain rules."""

    def __init__(self, env: EvalEnv, index: int, episode: Episode) -> None:
        self.env = env
        self.index = index
        self.episode = episode
        self._idle_steps = 0
        """Steps in a row for which a wrapper passed no action on."""

    def catch_up(self) -> None:
        """Replay what one step of the outermost wrapper did: no action, one, or several."""
        episode = self.episode
        recorder = self.env.recorders[self.index]
        new_actions = recorder.actions[len(episode.taken) :]
        if new_actions:
            self._idle_steps = 0
        else:
            self._idle_steps += 1

        for action in new_actions:
            episode.take(action)
            if episode.over:
                return

        if recorder.done:
            episode.end("ended by a wrapper")
        elif self._idle_steps == PATIENCE:
            episode.end("loop")
        else:
            self.env.require_board(self.index, bytes(episode.game.codes))
