"""Run `inspect_task.py` on Inspect's mock model, with no key or network. It should score 1.

python inspect_dry_run.py test.jsonl
"""

import json
import sys
from pathlib import Path
from typing import Any

import inspect_ai
from inspect_ai.model import ModelOutput, ModelUsage, get_model
from inspect_task import jumping_pegs

from jumping_pegs import load_puzzle, solve

path = Path(sys.argv[1])
task_of = {task["prompt"]: task for task in map(json.loads, path.read_text().splitlines())}


def look_up_the_solution(messages: Any, *_: Any) -> ModelOutput:
    """It knows the classic rules alone."""
    task = task_of[messages[-1].text]
    solution = solve(load_puzzle(task["puzzle"]).starting_from(task["from"])).solution
    output = ModelOutput.from_content("mockllm", f"moves = {json.dumps(solution)}")
    output.usage = ModelUsage()  # Without it, the mock downloads a tokenizer to count with.
    return output


mock = get_model("mockllm/model", custom_outputs=look_up_the_solution)
inspect_ai.eval(jumping_pegs(str(path)), model=mock, display="plain")
