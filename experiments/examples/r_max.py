"""R-max: try every action on every board that can be reached, and remember where each leads.

pegs sweep experiments/configs/benchmark/r-max.toml --track explore --out runs/r-max

R-max counts an untried action as worth the most, so it heads for the nearest. Without slips one try
tells all, and there is nothing to tune. It learns from observations alone, and never reads the
rules. Its agent takes the shortest way to the goal that it has found.
"""

from collections.abc import Sequence
from typing import Any

import gymnasium
import numpy as np
from scipy.sparse import csr_array
from scipy.sparse.csgraph import dijkstra

from jumping_pegs import PegsError, Puzzle
from pegs_agents import Algorithm, EnvSettings, Learner, ObservingAgent

N_ENVS = 32
STEPS_BETWEEN_PLANS = 128
FAR = 10**9
"""Stands for the steps from a board that leads to nothing untried."""
UNTRIED, GOAL, NOWHERE, FIRST_BOARD = range(4)
"""The first rows of the model are no boards. An illegal action and a dead end lead nowhere."""


def keys_of(observations: np.ndarray) -> list[bytes]:
    return [
        row.tobytes() for row in np.packbits(observations.reshape(len(observations), -1) > 0, 1)
    ]


def steps_to(target: int, model: np.ndarray) -> np.ndarray:
    """`[row]`: the fewest steps to the target, where `model[row, action]` is the next row."""
    rows = np.repeat(np.arange(len(model)), model.shape[1])
    backwards = csr_array((np.ones(model.size), (model.ravel(), rows)), shape=(len(model),) * 2)
    return dijkstra(backwards, indices=target, unweighted=True)


class RMaxAgent(ObservingAgent):
    def __init__(self, settings: EnvSettings, puzzles: Sequence[Puzzle], weights: Any) -> None:
        super().__init__(puzzles, settings.encoder(puzzles))
        self.rows = {key.tobytes(): row for row, key in enumerate(weights["keys"], FIRST_BOARD)}
        self.model = weights["model"]
        self.to_goal = np.minimum(steps_to(GOAL, self.model), len(self.model))

    def rate(self, observations: np.ndarray, legal: np.ndarray) -> np.ndarray:
        rows = [self.rows.get(key, NOWHERE) for key in keys_of(observations)]
        return -self.to_goal[self.model[rows]]


class RMaxLearner(Learner):
    def __init__(self, settings: EnvSettings, puzzles: Sequence[Puzzle]) -> None:
        options = settings.env_options()
        if settings.slip or settings.observation == "window":
            raise PegsError("this R-max needs the whole board, and no slips")
        self.envs = gymnasium.make_vec(
            "jumping_pegs:JumpingPegs-v0",
            N_ENVS,
            puzzle=puzzles,
            autoreset_mode="SameStep",
            **options,
        )
        self.rng = np.random.default_rng(settings.seed)
        self.rows: dict[bytes, int] = {}
        self.model = np.full((FIRST_BOARD, puzzles[0].actions), NOWHERE, np.int32)
        self.here: np.ndarray | None = None

    def _look_up(self, observations: np.ndarray, masks: np.ndarray) -> np.ndarray:
        """The row of each board. A new one's legal actions are untried."""
        known = len(self.rows) + FIRST_BOARD
        keys = keys_of(observations)
        rows = np.array([self.rows.setdefault(key, len(self.rows) + FIRST_BOARD) for key in keys])
        if rows.max() >= len(self.model):
            self.model = np.pad(self.model, [(0, rows.max() + 1), (0, 0)], constant_values=NOWHERE)
        is_new = rows >= known
        self.model[rows[is_new]] = np.where(masks[is_new], UNTRIED, NOWHERE)
        return rows

    def advance(self, progress: float) -> dict[str, float]:
        """Plan the way to the nearest untried action, and follow that plan for a while."""
        if self.here is None:
            observations, info = self.envs.reset(seed=int(self.rng.integers(2**31)))
            self.here = self._look_up(observations, info["action_mask"])

        from_known = steps_to(UNTRIED, self.model[: len(self.rows) + FIRST_BOARD])
        from_new = np.ones(2 * STEPS_BETWEEN_PLANS * N_ENVS)  # For the boards that it will find.
        to_untried = np.concatenate([np.minimum(from_known, FAR), from_new])
        to_untried[NOWHERE] = 2 * FAR
        for _ in range(STEPS_BETWEEN_PLANS):
            self._step(self.here, to_untried)
        return {"boards": len(self.rows)}

    def _step(self, here: np.ndarray, to_untried: np.ndarray) -> None:
        costs = to_untried[self.model[here]]
        to_untried[here] = 1 + costs.min(axis=1)  # The plan ages as actions are tried.
        masks = self.envs.unwrapped.action_masks()  # type: ignore[attr-defined]
        ties_broken = costs + self.rng.random(costs.shape) / 2
        actions = np.where(masks, ties_broken, np.inf).argmin(axis=1)

        observations, _, terminated, truncated, info = self.envs.step(actions)
        self.steps += N_ENVS
        self.here = self._look_up(observations, info["action_mask"])
        reached = self.here.copy()
        for env in np.flatnonzero(terminated | truncated):
            final = info["final_info"]
            if terminated[env]:
                reached[env] = GOAL if final["is_success"][env] else NOWHERE
            else:
                last_board = info["final_obs"][env][None]
                (reached[env],) = self._look_up(last_board, final["action_mask"][[env]])
        self.model[here, actions] = reached

    def training_env(self) -> Any:
        return self.envs

    def weights(self) -> dict[str, np.ndarray]:
        keys = np.array([np.frombuffer(key, np.uint8) for key in self.rows], np.uint8)
        return {"keys": keys, "model": self.model[: len(self.rows) + FIRST_BOARD].copy()}

    def state(self) -> dict[str, Any]:
        """A resumed run keeps all that it knew, but begins new episodes."""
        return self.weights() | {"rng": self.rng.bit_generator.state}

    def restore(self, state: dict[str, Any]) -> None:
        self.rows = {key.tobytes(): row for row, key in enumerate(state["keys"], FIRST_BOARD)}
        self.model = state["model"]
        self.rng.bit_generator.state = state["rng"]


RMAX = Algorithm("r-max", EnvSettings, RMaxLearner, RMaxAgent, eval_every=65_536)
