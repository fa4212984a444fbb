"""The settings of `q-table`, with their defaults and limits."""

from pydantic import Field

from pegs_agents.settings import Envs, EnvSettings, Epsilon, Gamma, Observation, Rate


class QTableSettings(EnvSettings):
    observation: Observation = "board"
    n_envs: Envs = 32
    learning_rate: Rate = 1.0
    gamma: Gamma = 1.0
    epsilon: Epsilon = 0.1
    max_rows: int = Field(5 * 10**6, ge=1, le=10**8, description="The most rows in the table.")
