"""`pegs tasks`."""

import json
from pathlib import Path
from typing import Annotated

from typer import Option

from jumping_pegs.text.prompts import PROMPT_VERSION, prompt
from pegs_experiments.benchmarking.track import load_track
from pegs_experiments.cli import options
from pegs_experiments.cli.output import STDOUT, Outputs


def tasks(
    track: options.Track,
    validation: options.Validation = False,
    out: Annotated[Path, Option(metavar="FILE.jsonl", help="By default it prints.")] = STDOUT,
) -> None:
    """Write a track's boards as JSON Lines, to be answered in any language."""
    outputs = Outputs([out])
    boards = load_track(track, validation)

    lines = []
    for size in boards.sizes:
        for task_id, board in zip(boards.ids(size), size.boards, strict=True):
            task = {
                "id": task_id,
                "puzzle": size.name,
                "from": board,
                "prompt": prompt(size.puzzle.starting_from(board)),
                "prompt_version": PROMPT_VERSION,
            }
            lines.append(json.dumps(task) + "\n")
    outputs.write(out, "".join(lines).encode())
