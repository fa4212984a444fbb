"""Train a language model on the puzzle with TRL's GRPO. It needs `pip install trl`.

pegs tasks 2-2 3-3 --split train --distance 1-4 --count 64 --out train.jsonl
python grpo.py train.jsonl HuggingFaceTB/SmolLM2-135M-Instruct --steps 2
"""

import argparse
import json
from pathlib import Path

import torch
from datasets import Dataset
from trl import GRPOConfig, GRPOTrainer

from pegs_experiments import answer_reward

parser = argparse.ArgumentParser()
parser.add_argument("tasks", type=Path)
parser.add_argument("model", help="a chat model's name or folder")
parser.add_argument("--steps", type=int, default=100)
parser.add_argument("--tokens", type=int, default=64, help="the longest completion")
arguments = parser.parse_args()

tasks = [json.loads(line) for line in arguments.tasks.read_text().splitlines()]
for task in tasks:
    task["prompt"] = [{"role": "user", "content": task["prompt"]}]

# Every key becomes a column, so that a rule which only some tasks have is not lost.
keys = {key for task in tasks for key in task}
dataset = Dataset.from_dict({key: [task.get(key) for task in tasks] for key in keys})

has_gpu = torch.cuda.is_available()
config = GRPOConfig(
    output_dir="runs/grpo",
    max_steps=arguments.steps,
    max_completion_length=arguments.tokens,
    num_generations=4,
    per_device_train_batch_size=4,
    logging_steps=1,
    report_to="tensorboard",
    use_cpu=not has_gpu,
    bf16=has_gpu,
)
GRPOTrainer(arguments.model, answer_reward, config, train_dataset=dataset).train()
