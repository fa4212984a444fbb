"""Tabular Q-learning. The table starts at zero and every move costs, so new actions look best."""

from collections.abc import Sequence

import numpy as np

from jumping_pegs.env.batch import Batch
from jumping_pegs.env.task import Task
from jumping_pegs.errors import TooLargeError
from jumping_pegs.puzzle import Puzzle
from pegs_agents.agent import Weights
from pegs_agents.algorithm import Learner, State
from pegs_agents.algorithms.q_table.agent import TableAgent, table_keys, table_rows
from pegs_agents.algorithms.q_table.settings import QTableSettings
from pegs_agents.algorithms.shared.devices import find_device
from pegs_agents.algorithms.shared.exploration import exploration_metrics, explore

_ROUND = 2048


class QTableLearner(Learner):
    """The table stays in main memory, whatever the device."""

    def __init__(self, settings: QTableSettings, puzzles: Sequence[Puzzle]) -> None:
        find_device(settings.device)
        self._settings, self._rng = settings, np.random.default_rng(settings.seed)
        self._batch = Batch(Task(puzzles, **settings.env_options()), settings.n_envs)
        for game in range(settings.n_envs):
            self._batch.seed(game, self._rng)
        self._batch.reset()
        self._rows: dict[bytes, int] = {}
        self._values = np.zeros((0, puzzles[0].actions), np.float32)
        self._look_up()

    def advance(self, progress: float) -> dict[str, float]:
        settings, batch, errors = self._settings, self._batch, []
        if len(self._rows) > settings.max_rows:
            raise TooLargeError(
                f"the table has outgrown max_rows, which is {settings.max_rows:,}; resume with more"
            )
        rows = self._look_up()
        for _ in range(max(1, _ROUND // batch.size)):
            actions = explore(self._values[rows], batch.masks(), settings.epsilon, self._rng)
            outcome = batch.step(actions)
            after = self._look_up()
            best = np.where(batch.masks(), self._values[after], -np.inf).max(axis=1)
            target = outcome.reward + settings.gamma * np.where(outcome.terminated, 0, best)
            errors.append(target - self._values[rows, actions])
            self._values[rows, actions] += settings.learning_rate * errors[-1]
            self.steps += batch.size
            rows, ended = after, np.flatnonzero(outcome.terminated | outcome.truncated)
            if len(ended):
                batch.reset(ended)
                rows[ended] = self._look_up(ended)
        loss = float(np.mean(np.square(errors)))
        metrics = {"loss": loss, "value_loss": loss, "learning_rate": settings.learning_rate}
        return metrics | exploration_metrics(batch.masks(), settings.epsilon)

    def _look_up(self, games: np.ndarray | None = None) -> np.ndarray:
        """The table row of each game's observation, added if it is new."""
        known = self._rows
        rows = [known.setdefault(key, len(known)) for key in table_keys(self._batch.observe(games))]
        if len(known) > len(self._values):
            self._values = np.pad(self._values, [(0, len(known)), (0, 0)])
        return np.array(rows)

    def agent(self) -> TableAgent:
        task = self._batch.task
        return TableAgent(task.puzzles, task.encoder, self._rows, self._values)

    def weights(self) -> Weights:
        keys = np.frombuffer(b"".join(self._rows), np.uint8).reshape(len(self._rows), -1)
        return {"keys": keys, "values": self._values[: len(keys)].copy()}

    def load_weights(self, weights: Weights) -> None:
        TableAgent.load(self._batch.task.puzzles, self._batch.task.encoder, weights)  # Checks them.
        self._rows, self._values = table_rows(weights["keys"]), weights["values"]

    def state(self) -> State:
        return {
            "steps": self.steps,
            "table": self.weights(),
            "games": list(self._batch.games),
            "rng": self._rng.bit_generator.state,
        }

    def restore(self, state: State) -> None:
        self.steps, self._values = state["steps"], state["table"]["values"]
        self._rows = table_rows(state["table"]["keys"])
        self._batch.restore(state["games"])
        self._rng.bit_generator.state = state["rng"]
