"""Ask a vector env's worker processes what they hold.

An error in a worker ends it, and so does an answer that cannot be pickled. So a worker is asked
only for text, a number and its `Task`, and its wrappers are known only by their names.
"""

import re
from typing import Any, NamedTuple

from gymnasium.error import AlreadyPendingCallError

from jumping_pegs.env.task import Task
from jumping_pegs.errors import PegsError
from pegs_agents.user_envs.classes import GIVE_EVAL_ENV, ForeignEnvError, is_a


class WorkerEnv(NamedTuple):
    task: Task
    """Under the step limit of any `TimeLimit`."""
    classes: list[str]
    """The names of its wrappers, and of its own class if that is not `JumpingPegsEnv`."""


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
    texts = call("__str__")  # Such as `<Monitor<TimeLimit<JumpingPegsEnv<JumpingPegs-v0>>>>`.
    time_limits = [None] * vector_env.num_envs
    if all(call("has_wrapper_attr", "_max_episode_steps")):
        time_limits = call("get_wrapper_attr", "_max_episode_steps")

    workers = []
    for task, text, time_limit in zip(tasks, texts, time_limits, strict=True):
        outside_ours = re.split(r"<JumpingPegsEnv\b", text)[0]
        classes = re.findall(r"\w+", outside_ours)
        known_limits = 0 if time_limit is None else 1  # Only the outermost limit can be read.
        if classes.count("TimeLimit") > known_limits:
            classes.append("a TimeLimit")
        workers.append(WorkerEnv(task.within(time_limit), classes))
    return workers
