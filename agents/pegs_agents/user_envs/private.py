"""Play chosen boards in an env that nobody else is using.

A *lane* is one game of a vector env. A single env has only lane 0.
"""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from functools import partial
from typing import Any

import gymnasium
import numpy as np

from jumping_pegs.env.supervision import Supervisor
from jumping_pegs.env.vector_base import VectorEnvBase
from jumping_pegs.env.witness import Witness
from jumping_pegs.errors import PegsError
from jumping_pegs.puzzle import Puzzle
from pegs_agents.user_envs.classes import UNWRAPPED, is_a, layers_of, library_class
from pegs_agents.user_envs.copying import container_options, in_one_process
from pegs_agents.user_envs.layout import layout_of
from pegs_agents.user_envs.stepping import stepper_for

_FOR_SCORING: dict[str, dict[str, Any]] = {
    "VecNormalize": {"training": False},
    "Monitor": {"results_writer": None, "allow_early_resets": True},
    "VecMonitor": {"results_writer": None},
    "RecordVideo": {"episode_trigger": None, "step_trigger": None, "recording": False},
    "VecVideoRecorder": {"record_video_trigger": lambda step: False, "recording": False},
    "HumanRendering": {"_render_frame": lambda: None},
    "JumpingPegsVectorEnv": {"max_episode_steps": None},
}
"""By class: new attribute values that freeze statistics, lift limits and stop all output."""


@dataclass(eq=False)
class Seat:
    """One game that is being scored, in one lane of a private env."""

    env: "PrivateEnv"
    lane: int
    witness: Witness
    ended: bool = False
    """Whether the env has ended the episode, for any reason."""

    @property
    def observation(self) -> Any:
        """What the outermost wrapper last returned for this lane."""
        return self.env.stepper.observation(self.lane)

    def mask(self, as_sb3_asks: bool) -> np.ndarray:
        """This lane's `PrivateEnv.mask`."""
        return self.env.mask(self.lane, as_sb3_asks)

    def require_board(self, board: bytes) -> None:
        """Refuse the env unless this lane is at the coded board that its moves should give."""
        if not self.env.is_at(self.lane, board):
            raise PegsError("that env changes the board other than by the puzzle's moves")


class PrivateEnv:
    """Takes over an env that is in this process, and makes it play one puzzle.

    Games go to the sub-envs that have the puzzle. If none has it, they go to those that can show
    it. At most `most_lanes` lanes are used.
    """

    def __init__(self, env: Any, puzzle: Puzzle, most_lanes: int) -> None:
        env = _without_spare_lanes(env, puzzle, most_lanes)
        for layer in layers_of(env):
            _set_up_for_scoring(layer)
        able_lanes = layout_of(env).able_to_play(puzzle)
        unwrapped = [layer for layer in layers_of(env) if isinstance(layer, UNWRAPPED)]
        self.env = env
        self.stepper = stepper_for(env)

        self._lanes: dict[int, tuple[Supervisor, int]] = {}
        """For each lane in use: the supervisor of its unwrapped env, and its lane there."""
        if isinstance(unwrapped[0], VectorEnvBase):
            our_games = unwrapped[0].batch.size
            supervisor = Supervisor(unwrapped[0], puzzle)
            for lane in range(min(our_games, most_lanes)):
                self._lanes[lane] = (supervisor, lane)
        else:
            our_games = len(unwrapped)
            for lane in able_lanes[:most_lanes]:
                supervisor = Supervisor(unwrapped[lane], puzzle)
                self._lanes[lane] = (supervisor, 0)
        if our_games != self.stepper.lanes:
            raise PegsError("that env cannot be scored: each of its games must be one of ours")

        self._unwrapped = unwrapped
        self._seats: list[Seat] = []
        self._method_masks: list[Any] = []

    @property
    def capacity(self) -> int:
        """How many games it can play at once."""
        return len(self._lanes)

    def begin(self, boards: Sequence[bytes], limits: Sequence[int], seed: int) -> list[Seat]:
        """Reset the env, with a game on each coded board, each with its own step limit."""
        self._seats = []
        for lane, board, limit in zip(self._lanes, boards, limits, strict=False):
            supervisor, own_lane = self._lanes[lane]
            witness = supervisor.watch(own_lane, board, limit)
            self._seats.append(Seat(self, lane, witness))

        self.stepper.reset(seed)
        self._method_masks = self.stepper.method_masks()
        for seat, board in zip(self._seats, boards, strict=True):
            _require_clean_reset(seat.witness)
            seat.require_board(board)
        return self._seats

    def step(self, actions: Mapping[Seat, Any]) -> None:
        """Take the actions of those seats that are in this env.

        A vector env steps all its lanes together, so the other lanes get filler actions.
        """
        chosen = {seat.lane: actions[seat] for seat in self._seats if seat in actions}
        example = next(iter(chosen.values()))
        all_actions = self._filler_actions(example)
        for lane, action in chosen.items():
            all_actions[lane] = action

        self.stepper.step(all_actions)
        self._method_masks = self.stepper.method_masks()
        for seat in self._seats:
            if self.stepper.done[seat.lane] or seat.witness.restarted:
                seat.ended = True

    def is_at(self, lane: int, board: bytes) -> bool:
        """Whether a lane's present board is this coded one."""
        supervisor, own_lane = self._lanes[lane]
        return supervisor.is_at(own_lane, board)

    def mask(self, lane: int, as_sb3_asks: bool) -> np.ndarray:
        """The mask that a policy in this env is given.

        With `as_sb3_asks`, that is what `action_masks()` returns, as for MaskablePPO. A user's own
        training loop may read the info's mask instead. So otherwise, if the two differ, the mask
        is the one that a wrapper has changed from the legal moves.
        """
        offered = [masks[lane] for masks in self._method_masks]
        if as_sb3_asks:
            return np.array(offered[0], bool)

        offered.append(self.stepper.info_mask(lane))
        masks = [np.array(mask, bool) for mask in offered if mask is not None]
        if _all_equal(masks):
            return masks[0]

        legal = self._legal_mask(lane)
        changed = [mask for mask in masks if not np.array_equal(mask, legal)]
        if not _all_equal(changed):
            raise PegsError(
                "that env's wrappers give one mask by action_masks() and another in the info; "
                "make them agree"
            )
        return changed[0]

    def _legal_mask(self, lane: int) -> np.ndarray:
        """The mask of the unwrapped env, which no wrapper or subclass has changed."""
        first = self._unwrapped[0]
        if isinstance(first, VectorEnvBase):
            return first.batch.masks()[lane]
        return self._unwrapped[lane]._mask().view(bool)  # type: ignore[union-attr]

    def _filler_actions(self, example: Any) -> list[Any]:
        """An action for each lane: one that its mask allows, in case a wrapper insists on that.

        Where the masks do not describe the actions, every lane gets `example`.
        """
        space = self.stepper.action_space
        if self.stepper.lanes > 1 and isinstance(space, gymnasium.spaces.Discrete):
            masks = np.asarray(self._method_masks[0])
            if masks.shape == (self.stepper.lanes, space.n):
                first_allowed = masks.argmax(axis=1)
                return list(space.start + first_allowed)
        return [example] * self.stepper.lanes


def _require_clean_reset(witness: Witness) -> None:
    """Refuse an env unless its reset reached the unwrapped env, and made no move there."""
    if witness.actions:
        raise PegsError(
            "a wrapper of that env makes moves during reset, so a game cannot begin from "
            "the board to be scored; give an env without that wrapper"
        )
    if not witness.resets:
        raise PegsError("a wrapper of that env plays in some other env; give one of them")


def _all_equal(masks: list[np.ndarray]) -> bool:
    distinct = {mask.tobytes() for mask in masks}
    return len(distinct) == 1


def _without_spare_lanes(env: Any, puzzle: Puzzle, most_lanes: int) -> Any:
    """Leave out the sub-envs that will get no game, if this is a vector env with no wrapper."""
    if library_class(type(env)) not in ("SyncVectorEnv", "DummyVecEnv"):
        return env
    used_lanes = layout_of(env).able_to_play(puzzle)[:most_lanes]
    if len(used_lanes) == env.num_envs:
        return env

    sub_envs = [env.envs[lane] for lane in used_lanes]
    options = container_options(env)
    if isinstance(options.get("observation_mode"), tuple):
        return env  # The tuple holds the space of the whole batch, which fixes its size.
    return in_one_process(sub_envs, is_a(env, "VecEnv"), options)


def _set_up_for_scoring(layer: Any) -> None:
    """Change one layer, so that it learns nothing, writes nothing and cuts no game short."""
    for class_name, attributes in _FOR_SCORING.items():
        if is_a(layer, class_name):
            vars(layer).update(attributes)

    # Gymnasium's normalising wrappers have this switch.
    if hasattr(type(layer), "update_running_mean") or "update_running_mean" in vars(layer):
        layer.update_running_mean = False

    # Lanes whose games have ended go on being stepped, so they must reset themselves.
    if vars(layer).get("autoreset_mode") is gymnasium.vector.AutoresetMode.DISABLED:
        layer.autoreset_mode = gymnasium.vector.AutoresetMode.NEXT_STEP

    if library_class(type(layer)) == "TimeLimit":
        layer.step = partial(_step_without_limit, layer)


def _step_without_limit(layer: Any, action: Any) -> Any:
    """`TimeLimit.step` that never truncates. It still counts, for wrappers that read the count."""
    layer._elapsed_steps += 1
    return layer.env.step(action)
