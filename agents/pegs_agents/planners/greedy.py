"""Greedy play: at each step the agent's own choice, with no search."""

from functools import cached_property

import numpy as np

from jumping_pegs.puzzle import Puzzle
from jumping_pegs.puzzle.rules import Game
from pegs_agents.agent import Agent, Trajectory
from pegs_agents.planners.action_cache import ActionCache
from pegs_agents.planners.env_rollout import EnvRollout
from pegs_agents.planners.episode import Episode
from pegs_agents.planners.move_cache import MoveCache
from pegs_agents.planners.planner import Planner
from pegs_agents.planners.rollouts import Rollouts
from pegs_agents.user_agents import CallableAgent


class Greedy(Planner):
    """Plays in the user's env where that has wrappers, and else directly under the rules.

    `seed` is passed to the `reset` of such an env.
    """

    def __init__(self, agent: Agent, seed: int = 0) -> None:
        self._agent = agent
        self._seed = seed
        self._action_cache = ActionCache(agent)

    def trajectory(self, puzzle: Puzzle, board: bytes, limit: int) -> Trajectory:
        if self._agent._has_wrappers(puzzle):
            return self._in_env(puzzle, [board], [limit])[0]
        with self._agent._guarded():
            return self._without_env(puzzle, board, limit)

    def play(
        self, puzzle: Puzzle, boards: np.ndarray, limits: np.ndarray, keep_moves: bool = False
    ) -> Rollouts:
        if self._agent._has_wrappers(puzzle):
            trajectories = self._in_env(puzzle, list(map(bytes, boards)), limits.tolist())
            return Rollouts.replaying(puzzle, boards, trajectories)

        if self._agent.stateful or self._agent._plans_whole_episodes(puzzle):
            return super().play(puzzle, boards, limits, keep_moves)  # One episode at a time.

        # These load Numba.
        from pegs_agents.planners.batched_rollout import play_batched
        from pegs_agents.planners.cost_cache import with_cost_cache

        agent = with_cost_cache(self._agent, puzzle, len(boards))
        with self._agent._guarded():
            return play_batched(agent, puzzle, boards, limits, keep_moves)

    @cached_property
    def _env_rollout(self) -> EnvRollout:
        assert isinstance(self._agent, CallableAgent)
        return EnvRollout(self._agent, self._seed)

    def _in_env(self, puzzle: Puzzle, boards: list[bytes], limits: list[int]) -> list[Trajectory]:
        rollout = self._env_rollout  # This copies the env, which the guard would not allow.
        with self._agent._guarded():
            return rollout.play(puzzle, boards, limits)

    def _without_env(self, puzzle: Puzzle, board: bytes, limit: int) -> Trajectory:
        agent = self._agent
        if trajectory := agent._whole_episode(Game(puzzle, board), limit):
            return trajectory

        episode = Episode(puzzle, board, limit, agent.is_deterministic_markov)
        agent.reset()
        choose = self._action_cache.chooser(episode.game)
        move_cache = MoveCache.of(agent, episode.game)

        while not episode.over:
            if move_cache:
                moved = move_cache.replay(episode.taken, episode.next_check_step, episode.landmark)
                if moved:
                    episode.check_done()
                    continue

            action = choose(episode.legal)
            if move_cache and action in episode.legal:
                move_cache.store(episode.legal[action])
            episode.take(action)
        return episode.trajectory()
