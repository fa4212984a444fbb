"""Derive results and their rates from outcomes. No number is worked out anywhere else."""

from dataclasses import replace

import numpy as np

from jumping_pegs.exact.formulas import always_solvable, formula
from jumping_pegs.exact.references import Basis
from jumping_pegs.puzzle.rules import Move
from pegs_agents.planners.games import ENDINGS
from pegs_agents.planners.search import Search
from pegs_experiments.evaluation.outcomes import Outcomes
from pegs_experiments.evaluation.results import Rates, Result, Scrambled, Searched


def result_of(
    start: Outcomes,
    scrambled: Outcomes | None,
    trained_on: bool | None,
    solution: list[Move] | None = None,
    solutions: list[list[Move] | None] | None = None,
) -> Result:
    """The result of one game from the start, and of any from scrambled boards."""
    puzzle = start.puzzle
    board = puzzle.decode(start.boards[0]) if start.sampling == "given" else None
    posed = puzzle.starting_from(board)
    basis = Basis(start.references.basis[0])
    fewest = int(start.references.moves[0])
    solvable: bool | None = basis is not Basis.UNSOLVABLE
    if basis is Basis.BOUND and not always_solvable(posed):
        solvable = None

    solved = bool(start.solved[0])
    illegal_actions = int(start.illegal_actions[0])
    excess = start.excess[0]
    return Result(
        puzzle=str(puzzle),
        trained_on=trained_on,
        solved=solved,
        moves=int(start.steps[0]) - illegal_actions if solved else None,
        bfs=fewest if basis is Basis.SEARCH else None,
        formula=formula(posed),
        excess=None if np.isnan(excess) else int(excess),
        failure=ENDINGS[start.endings[0]],
        lower_bound=fewest if basis is Basis.BOUND else None,
        solvable=solvable,
        illegal_actions=illegal_actions,
        solution=solution,
        start=board,
        scrambled=None if scrambled is None else scrambled_of(scrambled, solutions),
        outcomes=start,
    )


def scrambled_of(games: Outcomes, solutions: list[list[Move] | None] | None = None) -> Scrambled:
    """Boards that cannot reach the goal are counted, and left out of every rate."""
    references = games.references
    solvable = references.basis != Basis.UNSOLVABLE
    is_solved = games.solved
    proved = references.proved
    excess = games.excess

    def rates(chosen: np.ndarray) -> Rates:
        """Rates that need the optimum are given only if it is proved for every chosen game."""
        solved = is_solved[chosen]
        if not proved[chosen].all():
            return Rates(len(solved), _mean(solved), None, None, None)
        had_to_move = references.moves[chosen] > 0
        began_well = None if games.began_well is None else games.began_well[chosen][had_to_move]
        return Rates(
            starts=len(solved),
            solved_rate=_mean(solved),
            optimal_rate=_mean(excess[chosen] == 0),
            mean_excess=_mean(excess[chosen][solved]),
            optimal_actions=None if began_well is None else _mean(began_well),
        )

    by_distance = mean_lower_bound = None
    if proved[solvable].all():
        distances = np.unique(references.moves[solvable]).tolist()
        by_distance = {d: rates(np.flatnonzero(references.moves == d)) for d in distances}
    else:
        mean_lower_bound = _mean(references.moves[is_solved])
    return Scrambled(
        **vars(rates(np.flatnonzero(solvable))),
        mean_moves=_mean(games.steps[is_solved]),
        sampling=games.sampling,
        unsolvable_starts=int((~solvable).sum()),
        mean_lower_bound=mean_lower_bound,
        by_distance=by_distance,
        solutions=solutions,
        outcomes=games,
    )


def with_search(searched: Result, search: Search, greedy: Result, control: Result | None) -> Result:
    """A search's result, with what must stand beside it."""
    nodes, mean_nodes = _nodes_expanded(searched)
    control_nodes, control_mean = _nodes_expanded(control) if control else (None, None)
    beside = Searched(search, greedy, control, nodes, control_nodes, mean_nodes, control_mean)
    return replace(searched, search=beside, beam=beside.as_beam())


def _nodes_expanded(result: Result) -> tuple[int, float | None]:
    """From the start, and the mean from the scrambled boards."""
    assert result.outcomes
    scrambled = result.scrambled_outcomes
    mean = _mean(scrambled.nodes_expanded) if scrambled else None
    return int(result.outcomes.nodes_expanded[0]), mean


def _mean(values: np.ndarray) -> float | None:
    return float(values.mean()) if len(values) else None
