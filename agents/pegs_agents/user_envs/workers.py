"""Ask a vector env's worker processes what they hold.

An error in a worker ends it, and so does an answer that cannot be pickled. So a worker is asked
only for its `Task` and its `spec`, which can always be pickled.
"""

from typing import Any, NamedTuple

from gymnasium.envs.registration import EnvSpec
from gymnasium.error import AlreadyPendingCallError

from jumping_pegs.env.task import Task
from jumping_pegs.errors import PegsError
from pegs_agents.user_envs.classes import GIVE_EVAL_ENV, ForeignEnvError, is_a


class WorkerEnv(NamedTuple):
    task: Task
    spec: EnvSpec | None


def worker_envs(vector_env: Any) -> list[WorkerEnv]:
    name = type(vector_env).__name__
    if vector_env.closed:
        raise PegsError(f"that {name} is closed; {GIVE_EVAL_ENV}")
    is_stepping = PegsError(f"that {name} is in the middle of a step; {GIVE_EVAL_ENV}")
    if vars(vector_env).get("waiting"):
        raise is_stepping

    call = vector_env.env_method if is_a(vector_env, "VecEnv") else vector_env.call
    try:
        are_ours = call("has_wrapper_attr", "pegs_task")
    except AlreadyPendingCallError:
        raise is_stepping from None
    if not all(are_ours):
        raise ForeignEnvError("env must be a jumping-pegs environment, and its workers' are not")

    tasks = call("get_wrapper_attr", "pegs_task")
    specs = call("get_wrapper_attr", "spec")
    return list(map(WorkerEnv, tasks, specs))
