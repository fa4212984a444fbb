"""`python -m benchmarks.agreement`: the best known lengths beside BFS and the wide family.

It exits with 1 if any length differs from BFS, or if under 99.9% of the 100-100 shuffles or of the
shorter motif boards agree with the wide family.
"""

import sys

import numpy as np

from benchmarks.rows import of_motifs, shuffled, size_of
from benchmarks.timing import Row
from jumping_pegs import Distances, best_known
from pegs_experiments.formatting import percent, text_table

_LEAST_AGREEMENT = 0.999


def _beside_bfs(size: str, count: int | None) -> Row:
    table = Distances(size)
    boards = table.sample(count, seed=0)
    gaps = best_known(size, boards) - table.of_batch(boards)
    return _row(f"{size} beside BFS", gaps, target=1.0)


def _beside_wide(name: str, boards: list[str], target: float | None) -> Row:
    gaps = []
    for board in boards:
        size = size_of(board)
        gaps.append(best_known(size, board)[0] - best_known(size, board, wide=True)[0])
    return _row(f"{name} beside the wide family", np.array(gaps), target)


def _row(name: str, gaps: np.ndarray, target: float | None) -> Row:
    agreement = float(np.mean(gaps == 0))
    print(f"Finished {name}", file=sys.stderr)
    return {
        "boards of": name,
        "count": len(gaps),
        "differ": int(np.count_nonzero(gaps)),
        "agree": percent(agreement),
        "largest gap": int(gaps.max()),
        "met": None if target is None else agreement >= target,
    }


def main() -> int:
    rng = np.random.default_rng(0)
    shuffles = [shuffled(rng, 100, 100) for _ in range(5000)]
    motifs = [of_motifs(rng, int(rng.integers(60, 161))) for _ in range(8000)]
    long_motifs = [of_motifs(rng, 400) for _ in range(1000)]
    rows = [
        _beside_bfs("11-11", None),
        _beside_bfs("13-13", 10**6),
        _beside_wide("100-100 shuffles", shuffles, _LEAST_AGREEMENT),
        _beside_wide("motifs, 60 to 160 pegs,", motifs, _LEAST_AGREEMENT),
        _beside_wide("motifs, 400 pegs,", long_motifs, None),
    ]
    print(text_table(rows))
    return 1 if any(row["met"] is False for row in rows) else 0


if __name__ == "__main__":
    sys.exit(main())
