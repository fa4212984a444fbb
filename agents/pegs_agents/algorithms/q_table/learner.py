"""Tabular Q-learning. A new action is given the highest return there is, so it gets tried."""

from collections.abc import Sequence

import numpy as np

from jumping_pegs.env.batch import Batch
from jumping_pegs.env.rewards import REWARDS
from jumping_pegs.env.task import Task
from jumping_pegs.errors import TooLargeError
from jumping_pegs.puzzle import Puzzle
from pegs_agents.agent import Weights
from pegs_agents.algorithm import Learner, State
from pegs_agents.algorithms.q_table.agent import TableAgent, table_keys, table_rows
from pegs_agents.algorithms.q_table.settings import QTableSettings
from pegs_agents.algorithms.shared.bonus import Bonus
from pegs_agents.algorithms.shared.devices import find_device
from pegs_agents.algorithms.shared.exploration import exploration_metrics, explore

_STEPS_PER_ROUND = 2048


class QTableLearner(Learner):
    """Q-learning on a table that gains a row for each new observation.

    The table stays in main memory, whatever the device.
    """

    def __init__(self, settings: QTableSettings, puzzles: Sequence[Puzzle]) -> None:
        find_device(settings.device)  # Refuses a missing device, as the other algorithms do.
        self._settings = settings
        self._rng = np.random.default_rng(settings.seed)

        task = Task(puzzles, **settings.env_options())
        self._batch = Batch(task, settings.n_envs)
        for env in range(settings.n_envs):
            self._batch.seed(env, self._rng)
        self._batch.reset()
        self._bonus = Bonus(settings)

        self._rows: dict[bytes, int] = {}
        self._values = np.zeros((0, puzzles[0].actions), np.float32)
        self._look_up()

    def advance(self, progress: float) -> dict[str, float]:
        settings = self._settings
        if len(self._rows) > settings.max_rows:
            raise TooLargeError(
                f"the table has outgrown max_rows, which is {settings.max_rows:,}; resume with more"
            )

        rows = self._look_up()
        all_td_errors = []
        for _ in range(self._round_length()):
            rows, td_errors = self._step(rows)
            all_td_errors.append(td_errors)

        loss = float(np.mean(np.square(all_td_errors)))
        metrics = {"loss": loss, "value_loss": loss, "learning_rate": settings.learning_rate}
        metrics |= exploration_metrics(self._batch.masks(), settings.epsilon)
        return metrics | self._bonus.end_round()

    def _round_length(self) -> int:
        """In steps of each env. A table learns fast, so the rounds begin short and double."""
        whole = max(1, _STEPS_PER_ROUND // self._batch.size)
        taken = self.steps // self._batch.size
        return min(max(taken, 1), whole - taken % whole)

    def _step(self, rows: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """Act and learn once in each env, given its table row. Return new rows and TD errors."""
        settings = self._settings
        batch = self._batch

        actions = explore(self._values[rows], batch.masks(), settings.epsilon, self._rng)
        result, rewards = self._bonus.step(batch, actions)
        next_rows = self._look_up()

        legal_next_values = np.where(batch.masks(), self._values[next_rows], -np.inf)
        next_values = np.where(result.terminated, 0, legal_next_values.max(axis=1))
        targets = rewards + settings.gamma * next_values
        td_errors = targets - self._values[rows, actions]
        self._values[rows, actions] += settings.learning_rate * td_errors
        self.steps += batch.size

        ended = np.flatnonzero(result.terminated | result.truncated)
        if len(ended) > 0:
            batch.reset(ended)
            next_rows[ended] = self._look_up(ended)
        return next_rows, td_errors

    def _look_up(self, envs: np.ndarray | None = None) -> np.ndarray:
        """The table row of each env's observation, added if it is new."""
        keys = table_keys(self._batch.observe(envs))
        row_of = self._rows
        rows = [row_of.setdefault(key, len(row_of)) for key in keys]

        if len(row_of) > len(self._values):  # At least double it, so that it is seldom copied.
            optimistic = REWARDS[self._settings.reward].goal
            new_rows = [(0, len(row_of)), (0, 0)]
            self._values = np.pad(self._values, new_rows, constant_values=optimistic)
        return np.array(rows)

    def training_env(self) -> Batch:
        return self._batch

    def agent(self) -> TableAgent:
        task = self._batch.task
        return TableAgent(task.puzzles, task.encoder, self._rows, self._values)

    def weights(self) -> Weights:
        row_count = len(self._rows)
        joined_keys = b"".join(self._rows)  # The dict holds them in the order of their rows.
        keys = np.frombuffer(joined_keys, np.uint8).reshape(row_count, -1)
        return {"keys": keys, "values": self._values[:row_count].copy()}

    def load_weights(self, weights: Weights) -> None:
        task = self._batch.task
        TableAgent.load(task.puzzles, task.encoder, weights)  # Raises if they do not fit.
        self._take_table(weights)

    def _take_table(self, weights: Weights) -> None:
        self._rows = table_rows(weights["keys"])
        self._values = weights["values"]

    def state(self) -> State:
        return {
            "steps": self.steps,
            "table": self.weights(),
            "games": list(self._batch.state),
            "rng": self._rng.bit_generator.state,
            **self._bonus.state(),
        }

    def restore(self, state: State) -> None:
        self.steps = state["steps"]
        self._take_table(state["table"])
        self._batch.restore(state["games"])
        self._rng.bit_generator.state = state["rng"]
        self._bonus.restore(state)
