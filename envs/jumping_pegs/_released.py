"""Names of earlier releases that nothing here uses any more."""

from jumping_pegs.exact.search.bfs import Bfs
from jumping_pegs.exact.search.frontier_bfs import FrontierBfs
from jumping_pegs.exact.search.layers import LayeredSearch
from jumping_pegs.exact.search.limits import is_plain_row
from jumping_pegs.exact.search.row_bfs import RowBfs
from jumping_pegs.puzzle import Puzzle


class Layers(LayeredSearch):
    """A `LayeredSearch` that chooses its own breadth-first search if it is given none."""

    def __init__(self, puzzle: Puzzle, spare: int, sweep: Bfs | None = None) -> None:
        if sweep is None:
            sweep = RowBfs(puzzle) if is_plain_row(puzzle) else FrontierBfs(puzzle, spare)
        super().__init__(puzzle, spare, sweep)


def puzzle_html(puzzle: Puzzle) -> str:
    """The start and the goal as HTML, for a notebook."""
    return puzzle._repr_html_()
