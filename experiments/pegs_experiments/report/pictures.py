"""What a page needs in order to draw a puzzle's boards."""

from typing import Any

from jumping_pegs.puzzle import Puzzle
from jumping_pegs.puzzle.picture import centres, extent, palette


def picture_data(puzzle: Puzzle) -> dict[str, Any]:
    """The keys that `board.js` describes."""
    return {
        "row": puzzle.geometry.height == 1 and not puzzle.ring,
        "extent": extent(puzzle),
        "centres": centres(puzzle).round(2).tolist(),
        "names": list("_" + puzzle.colours),
        "palette": palette(puzzle),
    }
