"""Greedy play in private copies of the user's env, with all its wrappers.

The policy sees what the outermost wrapper shows. The actions that reach the unwrapped env are
replayed under the plain rules, and that replay is the game that is scored.
"""

from collections.abc import Sequence

import numpy as np

from jumping_pegs.puzzle import Puzzle
from jumping_pegs.utils import activity
from pegs_agents.agent import Trajectory
from pegs_agents.planners.episode import PATIENCE, Episode
from pegs_agents.user_agents import CallableAgent
from pegs_agents.user_envs.copying import generators_in, reseed
from pegs_agents.user_envs.private import PrivateEnv, Seat
from pegs_agents.user_envs.sources import Opener

_GAMES_AT_ONCE = 64
"""Copies are added until a policy that takes batches can be asked about this many games."""


class EnvRollout:
    """Plays in copies of the env as it was at the first game. Later changes to it are not seen."""

    def __init__(self, agent: CallableAgent, seed: int) -> None:
        self._agent = agent
        self._seed = seed
        self._open: Opener | None = None

    def trajectories(
        self, puzzle: Puzzle, boards: Sequence[bytes], limits: Sequence[int]
    ) -> list[Trajectory]:
        """Play one game from each board. If they are played in turn, game i gets `seed + i`."""
        copies = self._open_copies(puzzle, len(boards))
        trajectories: list[Trajectory] = []
        with self._agent._guarded(puzzle):
            while len(trajectories) < len(boards):
                finished = len(trajectories)
                activity.report(f"Playing {puzzle.short_name} in its env", finished / len(boards))
                trajectories += self._play_round(puzzle, copies, boards, limits, first=finished)
        return trajectories

    def _open_copies(self, puzzle: Puzzle, games: int) -> list[PrivateEnv]:
        """Enough copies of the env for the games that can be played at once."""
        if self._open is None:
            self._open = self._agent.env_source.opener()

        if self._agent.stateful:
            games_at_once = 1
            most_lanes = 1
        else:
            games_at_once = min(games, _GAMES_AT_ONCE)
            most_lanes = games

        first_copy = self._open(puzzle, most_lanes)
        copies = [first_copy]
        if first_copy.capacity >= games_at_once:
            return copies

        # Copies would repeat each other's noise, so each further one gets generators of its own.
        first_generators = generators_in(first_copy.env)
        if first_generators is None:
            return copies

        seeds = np.random.default_rng(self._seed)
        while len(copies) * first_copy.capacity < games_at_once:
            copy = self._open(puzzle, most_lanes)
            copies.append(copy)
            for generator in generators_in(copy.env) or ():
                # Envs made by one function may share a generator, which repeats no noise.
                if generator not in first_generators:
                    reseed(generator, int(seeds.integers(2**32)))
        return copies

    def _play_round(
        self,
        puzzle: Puzzle,
        copies: list[PrivateEnv],
        boards: Sequence[bytes],
        limits: Sequence[int],
        first: int,
    ) -> list[Trajectory]:
        """Fill the copies with the games from `first` on, and play those to their ends."""
        games: list[_SeatedGame] = []
        for env in copies:
            begin = first + len(games)
            end = begin + env.capacity
            if begin == len(boards):
                break

            seats = env.begin(boards[begin:end], limits[begin:end], self._seed + begin)
            for number, seat in enumerate(seats, begin):
                episode = Episode(
                    puzzle, boards[number], limits[number], is_deterministic_markov=False
                )
                games.append(_SeatedGame(seat, episode))

        self._agent.reset()
        self._play_to_end(games)
        return [game.episode.trajectory() for game in games]

    def _play_to_end(self, games: list["_SeatedGame"]) -> None:
        while True:
            playing = [game for game in games if not game.episode.over]
            if not playing:
                return

            seats = [game.seat for game in playing]
            actions = self._agent.choose_in_env(seats)
            action_by_seat = dict(zip(seats, actions, strict=True))

            envs_in_use = dict.fromkeys(seat.env for seat in seats)
            for env in envs_in_use:
                env.step(action_by_seat)
            for game in playing:
                game.catch_up()


class _SeatedGame:
    """One game: its seat in a copy of the env, and its replay under the plain rules."""

    def __init__(self, seat: Seat, episode: Episode) -> None:
        self.seat = seat
        self.episode = episode
        self._idle_steps = 0
        """Steps in a row for which a wrapper passed no action on."""

    def catch_up(self) -> None:
        """Replay what one step of the outermost wrapper did: no action, one, or several."""
        episode = self.episode
        replayed = len(episode.taken)
        new_actions = self.seat.witness.actions[replayed:]
        if new_actions:
            self._idle_steps = 0
        else:
            self._idle_steps += 1

        for action in new_actions:
            episode.take(action)
            if episode.over:
                return

        if self.seat.ended:
            episode.end("ended by a wrapper")
        elif self._idle_steps == PATIENCE:
            episode.end("loop")
        else:
            self.seat.require_board(bytes(episode.game.codes))
