"""`pegs benchmark`."""

from pathlib import Path
from typing import Annotated, Any

from typer import Argument, Option

import pegs_experiments
from jumping_pegs.utils.files import printable
from jumping_pegs.utils.outputs import RECORD
from pegs_experiments.benchmarking.entry import Entry
from pegs_experiments.cli import options
from pegs_experiments.cli.output import Outputs, print_json
from pegs_experiments.cli.progress import showing_progress
from pegs_experiments.formatting import percent, text_table


@options.with_own_code
def benchmark(
    agent: Annotated[
        str,
        Argument(
            metavar="AGENT",
            help="A run, random, exact, a .zip, MODULE:NAME, or a .jsonl file of answers. "
            "For explore and dead-ends, a folder of runs.",
        ),
    ],
    track: options.Track,
    validation: options.Validation = False,
    quick: options.Quick = False,
    beam: options.Beam = None,
    astar: options.AStar = None,
    max_nodes: options.MaxNodes = None,
    save: Annotated[
        Path | None, Option(metavar="FILE.json", help="Save the entry, for tables and reports.")
    ] = None,
    name: Annotated[str | None, Option(help="What tables call the method.")] = None,
    seed: Annotated[
        int | None, Option(min=0, help="The seed that it was trained with. A run knows its own.")
    ] = None,
    play: Annotated[
        str | None, Option(help="greedy or search: how a file's answers were made.")
    ] = None,
    trained_on: Annotated[
        list[str] | None,
        Option(metavar="PUZZLE", help="For code or a file: a training puzzle. Repeat for more."),
    ] = None,
    json: options.Json = False,
    *,
    force: options.Force = False,
    code: dict[str, Any],
) -> None:
    """Score an agent, a file of move lists or a folder of runs on a frozen track.

    A policy counts as greedy if another seed does not change its first 2,000 steps, and otherwise
    as sampled. A search's episode is a miss if it expands more nodes than the track allows. If your
    agent searches by itself, give --play search: it is then ranked with the searches whose nodes
    were not counted. --quick plays ten boards of each size up to 20-20. An SB3 model counts as
    trained on the puzzles of its current env; declare any others with --trained-on.

    Of a .jsonl file, only id and answer are read. A board with no answer, several answers or an
    unreadable one is a miss. Without --play, the file is ranked apart, as undeclared.

    On explore and dead-ends, the runs must have the same settings on every row, and tracked runs
    the same name. --quick is seed 0 on the two smallest rows. A missing, damaged or crashed run is
    a miss. A run keeps its score but is not comparable if it had other starts or goals, a window,
    slips, another step limit or earlier training, if it stopped early, or if it passed the million
    steps by over 5%.

    Those rules are checked in the training env: a tracked model's, a tracker's env object, or an
    Algorithm's training_env. A call that only resets an episode is not a step. If some steps were
    not seen, as in worker processes, the entry is marked unchecked. Each size also gets
    first_success and first_optimal: the median steps until the first solved training episode, and
    until the first optimal evaluation. They are null if the median run never got there.
    """
    inputs = [agent, *map(str, code.values())]
    outputs = Outputs([(save, RECORD)], inputs, force=force, stdout_taken=json)

    with showing_progress():
        entry = pegs_experiments.benchmark(
            agent,
            track,
            validation=validation,
            quick=quick,
            beam=beam,
            astar=astar,
            max_nodes=max_nodes,
            name=name,
            seed=seed,
            play=play,
            trained_on=trained_on or None,
            **code,
        )

    if json:
        print_json(entry.to_dict())
    elif not outputs.printing:
        _print_entry(entry)
    if save:
        outputs.write(save, entry.as_bytes())


def _print_entry(entry: Entry) -> None:
    print(text_table([size.summary() for size in entry.sizes]))

    low, high = entry.interval
    how = f"with {entry.search}" if entry.search else entry.play
    print(f"\n{printable(entry.name)} ({how}) on {entry.track.title}")
    print(f"Score: {percent(entry.score)} (95% interval {low:.1%} to {high:.1%}).")
    print(f"Solved: {percent(entry.solved_rate)}.")

    unreadable = [size for size in entry.sizes if size.unreadable]
    if unreadable:
        first = unreadable[0]
        print(f"It cannot read {len(unreadable)} of the sizes. {first.puzzle}: {first.unreadable}.")
    for note in entry.notes:
        print(f"Note: {note}.")
    if not entry.comparable:
        print(f"Not comparable: {entry.why_not_comparable}.")
