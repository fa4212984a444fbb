"""The conjectured fewest moves of the members of a family that were played."""

from collections.abc import Sequence

from jumping_pegs.exact.conjectures import conjecture_for
from jumping_pegs.exact.reference import reference
from jumping_pegs.puzzle import Puzzle
from jumping_pegs.puzzle.family import Family
from pegs_experiments.evaluation.held_out import family_members


def conjectured_minima(puzzles: Sequence[Puzzle], template: str) -> dict[Puzzle, int | None]:
    """For each member of the family: the value of a formula that fits their known minima.

    It is None if no formula fits.
    """
    family = Family(template)
    rules = puzzles[-1].rules
    max_cells = max(puzzle.cells for puzzle in puzzles)
    played = set(puzzles)
    candidates = family_members(family, rules, max_cells)
    members = {sizes: puzzle for sizes, puzzle in candidates if puzzle in played}

    exact_minima = {}
    for sizes, puzzle in members.items():
        known = reference(puzzle)
        if known.lower_bound is None:
            exact_minima[sizes] = known.optimum

    fitted_formula = conjecture_for(family, rules, exact_minima)
    if fitted_formula is None:
        return dict.fromkeys(members.values())
    return {puzzle: fitted_formula(*sizes) for sizes, puzzle in members.items()}
