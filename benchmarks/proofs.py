"""`python -m benchmarks.proofs`: prove every long board of the track `size`, and harder ones.

It exits with 1 unless each of the track's lengths is proved. It prints any board that is not.
"""

import json
import sys
from pathlib import Path

import numpy as np

from benchmarks.rows import of_motifs, size_of
from benchmarks.timing import Row
from jumping_pegs import Puzzle, best_known
from jumping_pegs.exact.reference import proved_references
from pegs_experiments.benchmarking.track import load_track
from pegs_experiments.formatting import text_table

_MOTIF_BOARDS = 200
_HARD_BOARDS = Path(__file__).parents[1] / "tests/data/long-rows.json"


def _row(name: str, boards: list[str], lengths: list[int]) -> Row:
    puzzles = [Puzzle(size_of(board)).starting_from(board) for board in boards]
    proved = 0
    for board, length, known in zip(boards, lengths, proved_references(puzzles), strict=True):
        if known.optimum == length:
            proved += 1
        else:
            print(f"{length} is not proved for {board}: {known}")
    print(f"Finished {name}", file=sys.stderr)
    return {"boards of": name, "count": len(boards), "proved": proved}


def main() -> int:
    sizes = load_track("size").sizes + load_track("size", validation=True).sizes
    certified = [size for size in sizes if size.basis == "certificate"]
    of_track = [_row(size.name, size.boards, size.lengths) for size in certified]

    rng = np.random.default_rng(0)
    motifs = [of_motifs(rng, int(rng.integers(40, 121))) for _ in range(_MOTIF_BOARDS)]
    lengths = [int(best_known(size_of(board), board)[0]) for board in motifs]
    motif_row = _row("motifs, 40 to 120 pegs", motifs, lengths)

    hard = json.loads(_HARD_BOARDS.read_text())
    hard_row = _row("long-rows.json", list(hard), list(hard.values()))
    print(text_table([*of_track, motif_row, hard_row]))
    return 0 if all(row["proved"] == row["count"] for row in of_track) else 1


if __name__ == "__main__":
    sys.exit(main())
