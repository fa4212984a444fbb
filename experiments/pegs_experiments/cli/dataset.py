"""`pegs dataset`."""

import io
from pathlib import Path
from typing import Annotated

from typer import Option

import jumping_pegs
from jumping_pegs.env.observations import DEFAULT_RADIUS
from jumping_pegs.puzzle.board_lists import read_boards
from jumping_pegs.utils import activity
from jumping_pegs.utils.outputs import RECORD
from pegs_experiments.cli import options
from pegs_experiments.cli.output import Outputs, print_json
from pegs_experiments.cli.progress import showing_progress


@options.with_rules
def dataset(
    puzzle: options.OnePuzzle,
    out: Annotated[Path, Option(metavar="FILE.npz", help="Write the arrays here.")],
    count: Annotated[
        int | None, Option(metavar="N", help="A uniform sample. By default every solvable board.")
    ] = None,
    starts: Annotated[
        Path | None, Option(metavar="FILE", help="Label these boards, one a line.")
    ] = None,
    observation: Annotated[str, Option(help="board, window or planes.")] = "board",
    radius: Annotated[int, Option(help="How far the window reaches.")] = DEFAULT_RADIUS,
    seed: options.Seed = 0,
    json: options.Json = False,
    *,
    force: options.Force = False,
    rules: options.Rules,
) -> None:
    """Save boards with their observations, masks, distances and best actions.

    The arrays are those of Dataset in the Python API. A sample has no repeats and is in random
    order, so any slice of it is a fair split.
    """
    outputs = Outputs([(out, RECORD)], [starts, puzzle], force=force, stdout_taken=json)
    loaded = jumping_pegs.load_puzzle(puzzle, **rules)
    boards = None if starts is None else read_boards(starts)

    with showing_progress():
        labelled = jumping_pegs.dataset(
            loaded, boards, count=count, seed=seed, observation=observation, radius=radius
        )
        activity.report("Compressing", headline=True)
        archive = io.BytesIO()
        labelled.save(archive)

    if json:
        proved = labelled.best_known is None
        print_json(
            {"puzzle": str(loaded), "boards": len(labelled), "out": str(out), "proved": proved}
        )
    elif not outputs.printing:
        print(f"{len(labelled):,} boards of {loaded}")
        if labelled.best_known is not None:
            print("The row is too large to search, so the labels are the best known.")
    outputs.write(out, archive.getvalue())
