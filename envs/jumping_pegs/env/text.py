"""Play move by move in words, as a language model does."""

import re
import string
from typing import Any

import gymnasium

from jumping_pegs.env.shared_text import SharedText
from jumping_pegs.env.single import JumpingPegsEnv
from jumping_pegs.errors import PegsError
from jumping_pegs.puzzle import Puzzle
from jumping_pegs.puzzle.rules import Game
from jumping_pegs.text.answers import Reader
from jumping_pegs.text.markup import normalised
from jumping_pegs.text.moves import WrittenMove
from jumping_pegs.text.prompts import ONE_MOVE_REQUEST, turn_prompt
from jumping_pegs.text.replaying import replay_written

_ASKED_MOVE = re.compile(r"(?i)move ?= ?([\[(][^\[\]()\n]{1,40}[\])])")
_MAX_WORDS_LENGTH = 2000
"""More than the characters of any observation, without its boards."""
_MAX_ACTION_LENGTH = 4096
"""It bounds only the actions that the space samples. Any text may be played."""


class TextPlay(gymnasium.Wrapper, gymnasium.utils.RecordConstructorArgs):
    """Gives an env text for observations, and takes text for actions.

    The first observation states the rules, the start and the goal. Each later one says what became
    of the last action, and shows the board. An action is read as `check` reads an answer, and must
    be one from-to move, such as `move = [1, 2]` or `1 -> 2`. Anything else is an illegal action: it
    costs a step, and changes nothing. `info["unreadable"]` is then true.

    Args:
        env: a single env. Put any wrapper that counts steps, such as `TimeLimit`, outside this one.

    Raises:
        PegsError: for any other env.

    Example:
        >>> env = TextPlay(JumpingPegsEnv("1-1"))
        >>> prompt, info = env.reset()
        >>> observation, reward, terminated, truncated, info = env.step("I slide.\\nmove = [0, 1]")
        >>> observation.splitlines()[:2]
        ['Played [0, 1].', 'Board: _WB']
    """

    def __init__(self, env: gymnasium.Env) -> None:
        gymnasium.utils.RecordConstructorArgs.__init__(self)
        super().__init__(env)
        pegs_env = env.unwrapped
        if not isinstance(pegs_env, JumpingPegsEnv):
            raise PegsError("text needs a single jumping-pegs env; wrap each one of a batch")
        _require_no_wrapper_that_matters(env)
        self._pegs_env = pegs_env
        self._has_been_reset = False

        starts = [puzzle.start for puzzle in pegs_env.task.puzzles]
        characters = "".join(sorted(set(string.printable + "".join(starts))))
        longest = _MAX_WORDS_LENGTH + 2 * max(map(len, starts))
        self.observation_space = SharedText(longest, charset=characters)
        self.action_space = gymnasium.spaces.Text(
            _MAX_ACTION_LENGTH, min_length=0, charset=characters
        )

    def reset(
        self, *, seed: int | None = None, options: dict[str, Any] | None = None
    ) -> tuple[str, dict[str, Any]]:
        """Begin a new episode.

        Args:
            seed: as for the env.
            options: as for the env.
        """
        _, info = self.env.reset(seed=seed, options=options)
        self._has_been_reset = True
        puzzle = self._game.puzzle.starting_from(self._game.board)
        return turn_prompt(puzzle), info | {"unreadable": False}

    def step(self, action: Any) -> tuple[str, float, bool, bool, dict[str, Any]]:
        """Play the move in a reply.

        Args:
            action: any text.
        """
        if not self._has_been_reset:
            raise gymnasium.error.ResetNeeded("Call reset before step.")
        game = self._game
        here = game.puzzle.starting_from(game.board)
        moves = _moves_in(action, here)

        is_unreadable = len(moves) != 1
        why_illegal = (
            "it is not one move" if is_unreadable else replay_written(here, moves).why_illegal
        )
        if why_illegal:
            _, reward, terminated, truncated, info = self._pegs_env.step_illegally()
            outcome = f"That is illegal: {why_illegal}."
        else:
            action_of = {move: number for number, move in game.legal_moves().items()}
            source, target, _ = moves[0]
            _, reward, terminated, truncated, info = self._pegs_env.step(action_of[source, target])
            has_slipped = game.codes[source] or not game.codes[target]
            outcome = "Another move was played." if has_slipped else f"Played [{source}, {target}]."

        lines = [outcome, f"Board: {game.board}", _what_next(info, truncated)]
        return "\n".join(lines), reward, terminated, truncated, info | {"unreadable": is_unreadable}

    @property
    def _game(self) -> Game:
        return self._pegs_env.episode_state


def _moves_in(action: Any, puzzle: Puzzle) -> list[WrittenMove]:
    """`move = [1, 2]` marks a reply's answer here, as `moves =` does for a whole solution."""
    if not isinstance(action, str):
        return []
    try:
        as_a_list = _ASKED_MOVE.sub(r"moves = [\1]", normalised(action))
        return Reader("pairs").read(as_a_list, puzzle).moves
    except PegsError:
        return []


def _require_no_wrapper_that_matters(env: gymnasium.Env) -> None:
    """No action number stands for unreadable text, so steps cannot pass through other wrappers."""
    harmless = (gymnasium.wrappers.PassiveEnvChecker, gymnasium.wrappers.OrderEnforcing)
    while isinstance(env, gymnasium.Wrapper):
        if not isinstance(env, harmless):
            raise PegsError(f"put {type(env).__name__} outside TextPlay, and not inside it")
        env = env.env


def _what_next(info: dict[str, Any], truncated: bool) -> str:
    if info["is_success"]:
        return "Solved."
    if info["dead_end"]:
        return "No move is left."
    if truncated:
        return "No steps are left."
    return ONE_MOVE_REQUEST
