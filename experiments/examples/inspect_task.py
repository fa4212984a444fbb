"""Evaluate a language model on the puzzle with Inspect. It needs `pip install inspect-ai`.

pegs tasks 2-2 3-3 --split test --count 5 --out test.jsonl
inspect eval inspect_task.py -T tasks="$PWD/test.jsonl" --model PROVIDER/MODEL
"""

from typing import Any

from inspect_ai import Task, task
from inspect_ai.dataset import Sample, json_dataset
from inspect_ai.scorer import Score, Scorer, Target, mean, scorer, stderr
from inspect_ai.solver import TaskState, generate

from pegs_experiments import answer_reward


def sample(record: dict[str, Any]) -> Sample:
    return Sample(record["prompt"], id=record["id"], metadata=record)


@scorer(metrics={"solved": [mean(), stderr()], "reward": [mean(), stderr()]})
def pegs_scorer() -> Scorer:
    async def score(state: TaskState, target: Target) -> Score:
        reply = state.output.completion
        (reward,) = answer_reward([reply], **state.metadata)
        return Score(value={"solved": reward >= 0.5, "reward": reward}, answer=reply)

    return score


@task
def jumping_pegs(tasks: str) -> Task:
    return Task(json_dataset(tasks, sample), solver=generate(), scorer=pegs_scorer())
