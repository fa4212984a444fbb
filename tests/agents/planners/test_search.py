"""Planning with one's own heuristic."""

import zlib

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from jumping_pegs import Distances, JumpingPegsEnv, PegsError, Puzzle, solve, successors
from pegs_agents import Estimator
from pegs_experiments import evaluate
from support import plain_moves, puzzles


class Estimate(Estimator):
    def __init__(self, function):
        self.function = function

    def cost_to_go(self, puzzle, boards):
        return self.function(puzzle, boards)


def misplaced(puzzle, boards):
    return ((boards != puzzle.batch(puzzle.goal)) & (boards != 0)).sum(axis=1)


def true_distance(puzzle):
    table = Distances(puzzle)

    def distances(_, boards):
        moves = table.of_batch(boards)
        return np.where(moves < 0, np.inf, moves)

    return distances


@given(puzzles())
def test_successors_are_the_envs_own_steps(puzzle):
    after, legal = successors(puzzle, [puzzle.start, puzzle.goal])
    assert after.shape == (2, puzzle.actions, puzzle.cells)
    assert set(puzzle.texts(after[0, legal[0]])) == set(plain_moves(puzzle, puzzle.start).values())
    env = JumpingPegsEnv(puzzle)
    for action in range(puzzle.actions):
        env.reset()
        assert env.step(action)[-1]["illegal"] != legal[0, action]
        assert env.board == puzzle.decode(after[0, action])


def test_successors_take_any_size_and_refuse_other_boards():
    puzzle = Puzzle("1000-1000")
    assert successors(puzzle, puzzle.batch(puzzle.start))[0].shape == (1, 4, 2001)
    assert successors("2-2", [])[1].shape == (0, 4)
    for boards in ("WWW_B", np.array([[1, 1, 1, 1, 1]]), np.array([1, 1, 0, 2, 2])):
        with pytest.raises(PegsError):
            successors("2-2", boards)


@given(puzzles(), st.sampled_from(["none", "misplaced", "inconsistent"]))
def test_a_star_with_an_admissible_estimate_equals_bfs(puzzle, kind):
    exact = true_distance(puzzle)

    def inconsistent(_, boards):
        shares = [zlib.crc32(board.tobytes()) % 3 / 2 for board in boards]
        return np.minimum(exact(puzzle, boards), 99) * shares

    estimate = {"none": lambda _, b: [0] * len(b), "misplaced": misplaced}.get(kind, inconsistent)
    (result,) = evaluate(Estimate(estimate), puzzle, astar=1, starts=5)
    assert result.moves == solve(puzzle).moves
    assert result.scrambled.optimal_rate == 1


def test_large_batches_keep_the_solution_shortest():
    (result,) = evaluate(Estimate(misplaced), "7-7", astar=1)
    assert (result.moves, result.search.nodes_expanded > 20_000) == (63, True)


@pytest.mark.parametrize("weight", [1, 1.5, 10])
def test_a_good_estimate_costs_one_node_a_move(weight):
    (result,) = evaluate(Estimate(true_distance(Puzzle("10-10"))), "10-10", astar=weight)
    assert (result.moves, result.search.nodes_expanded) == (120, 120)


def test_cost_to_go_is_enough_for_every_planner():
    agent = Estimate(true_distance(Puzzle("4-4")))
    assert evaluate(agent, "4-4", starts="all")[0].optimal
    for search in ({"beam": 1}, {"astar": 1}):
        flat = evaluate(agent, "4-4", **search)[0].to_dict()
        assert (flat["moves"], flat["greedy_moves"], flat["untrained_moves"]) == (24, 24, None)
        assert 24 <= flat["nodes_expanded"] <= 36


def test_a_beam_finds_the_goal_whatever_is_said_of_it():
    agent = Estimate(lambda puzzle, boards: -misplaced(puzzle, boards))
    assert evaluate(agent, "2-2", beam=100)[0].moves == 8


def test_a_greater_weight_trades_moves_for_nodes():
    exact, hasty = (evaluate(Estimate(misplaced), "square-3", astar=w)[0] for w in (1, 20))
    assert exact.excess == 0 < hasty.excess
    assert hasty.search.nodes_expanded < exact.search.nodes_expanded


def test_the_node_limit_is_kept_and_named():
    (result,) = evaluate(Estimate(misplaced), "5-5", astar=1, max_nodes=100)
    assert (result.failure, result.search.nodes_expanded) == ("node limit", 100)


def test_a_star_is_reported_beside_its_untrained_control(value_run, pegs):
    (row,) = pegs("evaluate", value_run, "--astar", 1, "--starts", 20, "--json").json["results"]
    assert (row["astar"], row["max_nodes"], row["moves"], row["untrained_moves"]) == (
        1,
        10**6,
        15,
        15,
    )
    assert row["mean_nodes_expanded"] < row["untrained_mean_nodes_expanded"] / 2
    assert "untrained A*" in pegs("evaluate", value_run, "--astar", 1).out
    (summary,) = pegs("report", value_run, "--astar", 1, "--beam", 1, "--json").json["summary"]
    assert summary["astar_optimal"] == summary["beam_optimal"] == 1


@pytest.mark.parametrize(
    ("flags", "cause"),
    [
        ("--astar 1", "needs a value agent"),
        ("--astar -1", "from 0 to 1,000"),
        ("--astar nan", "from 0 to 1,000"),
        ("--astar 1 --beam 2", "give one of them"),
        ("--astar 1 --max-nodes 0", "max_nodes must be"),
        ("--max-nodes 5", "give astar too"),
    ],
)
def test_bad_search_options_get_one_line(pegs, flags, cause):
    assert pegs("evaluate", "pretrained", "2-2", *flags.split()).refused(cause)


@pytest.mark.parametrize(
    ("function", "cause"),
    [(lambda _, b: 0, "one number for each"), (lambda _, b: np.full(len(b), np.nan), "NaN")],
)
def test_a_bad_estimate_is_refused(function, cause):
    with pytest.raises(PegsError, match=cause):
        evaluate(Estimate(function), "2-2")
