"""`python -m benchmarks [PART...]`; by default all the parts."""

import os
import sys
import tempfile
from importlib import import_module

from pegs_experiments.formatting import text_table

PARTS = (
    "envs",
    "search",
    "crossings",
    "mdp",
    "grading",
    "training",
    "commands",
    "stock",
    "puzzles",
    "waits",
    "every_board",
    "scaling",
)

with tempfile.TemporaryDirectory() as cache:
    # An empty cache makes each first call compile, so that compile time can be shown.
    os.environ.update(NUMBA_CACHE_DIR=cache, OMP_NUM_THREADS="1")
    os.environ.pop("PYTHONDONTWRITEBYTECODE", None)  # A user's Python keeps its bytecode.

    for part in sys.argv[1:] or PARTS:
        module = import_module(f"benchmarks.{part}")
        rows = list(module.rows())
        print(text_table(rows), end="\n\n", flush=True)
