"""Greedy play in private copies of the user's env, with all its wrappers.

The policy sees what the outermost wrapper shows. The actions that reach the unwrapped env are
replayed under the plain rules, and that replay is the game that is scored.
"""

from collections.abc import Sequence

import numpy as np

from jumping_pegs.puzzle import Puzzle
from jumping_pegs.utils import activity
from pegs_agents.agent import Attempt
from pegs_agents.planners.episode import PATIENCE, Episode
from pegs_agents.user_agents import CallableAgent
from pegs_agents.user_envs.copying import generators_in, reseed
from pegs_agents.user_envs.private import PrivateEnv, Seat
from pegs_agents.user_envs.sources import Opener

_GAMES_AT_ONCE = 64
"""Copies are added until a policy that takes batches can be asked about this many games."""


class EnvPlayer:
    """Plays in the env as it is at the first game, however it changes later."""

    def __init__(self, agent: CallableAgent, seed: int) -> None:
        self._agent = agent
        self._seed = seed
        self._open: Opener | None = None

    def is_needed(self, puzzle: Puzzle) -> bool:
        return self._agent.has_wrappers(puzzle)

    def attempts(
        self, puzzle: Puzzle, boards: Sequence[bytes], limits: Sequence[int]
    ) -> list[Attempt]:
        """One game from each board. Where games are played in turn, game i has the seed + i."""
        copies = self._copies(puzzle, len(boards))
        attempts: list[Attempt] = []
        with self._agent.guarded(puzzle):
            while len(attempts) < len(boards):
                share = len(attempts) / len(boards)
                activity.report(f"Playing {puzzle.short_name} in its env", share)
                attempts += self._round(puzzle, copies, boards, limits, len(attempts))
        return attempts

    def _copies(self, puzzle: Puzzle, games: int) -> list[PrivateEnv]:
        if self._open is None:
            self._open = self._agent.env_source.opener()
        wanted = 1 if self._agent.stateful else min(games, _GAMES_AT_ONCE)
        most_lanes = 1 if self._agent.stateful else games
        copies = [self._open(puzzle, most_lanes)]
        if copies[0].capacity >= wanted:
            return copies

        # Copies would repeat each other's noise, so each further one gets generators of its own.
        in_first = generators_in(copies[0].env)
        if in_first is None:
            return copies
        seeds = np.random.default_rng(self._seed)
        while len(copies) * copies[0].capacity < wanted:
            copies.append(self._open(puzzle, most_lanes))
            for generator in generators_in(copies[-1].env) or ():
                if generator not in in_first:  # A function's envs may share one, which is fine.
                    reseed(generator, int(seeds.integers(2**32)))
        return copies

    def _round(
        self,
        puzzle: Puzzle,
        copies: list[PrivateEnv],
        boards: Sequence[bytes],
        limits: Sequence[int],
        first: int,
    ) -> list[Attempt]:
        """Fill the copies with the games from `first` on, and play those to their ends."""
        games: list[_SeatedGame] = []
        for env in copies:
            begin = first + len(games)
            end = begin + env.capacity
            if begin == len(boards):
                break
            seats = env.begin(boards[begin:end], limits[begin:end], self._seed + begin)
            for number, seat in enumerate(seats, begin):
                episode = Episode(puzzle, boards[number], limits[number], repeatable=False)
                games.append(_SeatedGame(seat, episode))

        self._agent.reset()
        while live := [game for game in games if not game.episode.over]:
            seats = [game.seat for game in live]
            actions = dict(zip(seats, self._agent.choose_in_env(seats), strict=True))
            for env in dict.fromkeys(seat.env for seat in seats):
                env.step(actions)
            for game in live:
                game.catch_up()
        return [game.episode.attempt() for game in games]


class _SeatedGame:
    """A game in the env, and its replay."""

    def __init__(self, seat: Seat, episode: Episode) -> None:
        self.seat = seat
        self.episode = episode
        self._idle_steps = 0
        """Steps in a row for which a wrapper passed no action on."""

    def catch_up(self) -> None:
        """Replay what one step of the outermost wrapper did: no action, one, or several."""
        episode = self.episode
        actions = self.seat.witness.actions[len(episode.taken) :]
        self._idle_steps = 0 if actions else self._idle_steps + 1
        for action in actions:
            episode.take(action)
            if episode.over:
                return
        if self.seat.ended:
            episode.end("ended by a wrapper")
        elif self._idle_steps == PATIENCE:
            episode.end("loop")
        else:
            self.seat.require_board(bytes(episode.game.codes))
