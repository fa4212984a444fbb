"""Tabulate the outcomes of episodes as `Result`s."""

from dataclasses import replace

import numpy as np

from jumping_pegs.exact.formulas import formula
from jumping_pegs.exact.reference import Basis
from jumping_pegs.puzzle import Puzzle
from jumping_pegs.puzzle.rules import Move, always_solvable
from pegs_agents.planners.rollouts import ENDINGS
from pegs_experiments.evaluation.outcomes import Outcomes, PlannerOutcomes, PuzzleOutcomes, mean
from pegs_experiments.evaluation.results import Rates, Result, Scrambled, Searched


def result_of(played: PuzzleOutcomes) -> Result:
    """One puzzle's result. With a search, it is the search's, and holds the other two."""
    greedy = _planners_result(played, played.greedy)
    searched = played.searched
    if played.search is None or searched is None:
        return greedy

    control = played.untrained
    comparison = Searched(
        search=played.search,
        greedy=greedy,
        untrained=_planners_result(played, control) if control else None,
        nodes_expanded=int(searched.start.nodes_expanded[0]),
        untrained_nodes_expanded=int(control.start.nodes_expanded[0]) if control else None,
        mean_nodes_expanded=_mean_nodes(searched.scrambled),
        untrained_mean_nodes_expanded=_mean_nodes(control.scrambled) if control else None,
    )
    return replace(_planners_result(played, searched), search=comparison)


def result_of_episode(episode: Outcomes) -> Result:
    return result_of(PuzzleOutcomes(trained_on=None, greedy=PlannerOutcomes(episode)))


def _planners_result(played: PuzzleOutcomes, planner: PlannerOutcomes) -> Result:
    start = planner.start
    scrambled = planner.scrambled
    puzzle = start.puzzle
    given_board = None
    if start.sampling == "given":
        given_board = puzzle.decode(start.boards[0])
    played_puzzle = puzzle.starting_from(given_board)

    known = start.references[0]
    solved = bool(start.solved[0])
    illegal_actions = int(start.illegal_actions[0])
    legal_moves = int(start.steps[0]) - illegal_actions
    excess = None if np.isnan(start.excess[0]) else int(start.excess[0])

    scrambled_rates = None
    shorter = start.shorter_episodes()
    if scrambled is not None:
        scrambled_rates = scrambled_of(scrambled, planner.solutions)
        shorter += scrambled.shorter_episodes()

    return Result(
        puzzle=str(puzzle),
        trained_on=played.trained_on,
        solved=solved,
        moves=legal_moves if solved else None,
        bfs=known.bfs,
        formula=formula(played_puzzle),
        excess=None if known.optimum is None else excess,
        failure=ENDINGS[start.endings[0]],
        lower_bound=known.lower_bound,
        solvable=_is_solvable(played_puzzle, known.basis),
        illegal_actions=illegal_actions,
        solution=planner.solution,
        start=given_board,
        scrambled=scrambled_rates,
        outcomes=start,
        certified=known.certified,
        opening=start.opening_moves,
        best_known=known.best_known,
        over_best_known=None if known.best_known is None else excess,
        shorter_than_best_known=tuple(shorter),
        family=played.family,
        conjectured=played.conjectured,
        training_slip=played.training_slip,
        sampled=played.sampled,
    )


def _is_solvable(puzzle: Puzzle, basis: Basis) -> bool | None:
    """None if it is not known: a lower bound does not prove that there is a solution."""
    if basis is Basis.BOUND and not always_solvable(puzzle):
        return None
    return basis is not Basis.UNSOLVABLE


def scrambled_of(episodes: Outcomes, solutions: list[list[Move] | None] | None = None) -> Scrambled:
    """Sum up the episodes from shuffled boards.

    Boards that cannot reach the goal are counted, and left out of every rate.
    """
    # Each of these arrays has an entry for each episode.
    reference_moves = episodes.references.moves
    is_solvable = episodes.solvable
    is_proved = episodes.references.proved
    is_solved = episodes.solved

    def rates_of(chosen: np.ndarray) -> Rates:
        """The rates over the episodes with these indices.

        Those that need the optimum are given only if it is proved for every chosen episode.
        """
        optimal_rate = None
        mean_excess = None
        optimal_actions = None
        if is_proved[chosen].all():
            optimal_rate = episodes.best_rate(chosen)
            mean_excess = episodes.mean_excess(chosen)
            if episodes.began_well is not None:
                # An episode that begins at the goal has no first action.
                had_to_move = chosen[reference_moves[chosen] > 0]
                optimal_actions = mean(episodes.began_well[had_to_move])
        return Rates(
            starts=len(chosen),
            solved_rate=episodes.solved_rate(chosen),
            optimal_rate=optimal_rate,
            mean_excess=mean_excess,
            optimal_actions=optimal_actions,
        )

    by_distance = None
    mean_lower_bound = None
    if is_proved[is_solvable].all():
        by_distance = {}
        for distance in np.unique(reference_moves[is_solvable]).tolist():
            at_distance = np.flatnonzero(reference_moves == distance)
            by_distance[distance] = rates_of(at_distance)
    else:
        mean_lower_bound = mean(reference_moves[is_solved])

    best_known_rate = None
    mean_over_best_known = None
    if episodes.references.best_known is not None:
        best_known_rate = episodes.best_rate()
        mean_over_best_known = episodes.mean_excess()

    overall = rates_of(np.flatnonzero(is_solvable))
    return Scrambled(
        **vars(overall),
        mean_moves=mean(episodes.steps[is_solved]),
        sampling=episodes.sampling,
        unsolvable_starts=int(np.count_nonzero(~is_solvable)),
        mean_lower_bound=mean_lower_bound,
        by_distance=by_distance,
        solutions=solutions,
        outcomes=episodes,
        best_known_rate=best_known_rate,
        mean_over_best_known=mean_over_best_known,
    )


def _mean_nodes(episodes: Outcomes | None) -> float | None:
    return mean(episodes.nodes_expanded) if episodes else None
