"""The best known solutions of classic rows."""

import json

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from jumping_pegs import Distances, PegsError, Puzzle, TooLargeError, best_known, dataset, solve
from jumping_pegs.exact.crossings import fitting, path
from jumping_pegs.exact.crossings.judging import best_known_choices, first_move_off_best_known
from jumping_pegs.exact.crossings.lists import DEFAULT, ListFamily, shapes_at
from jumping_pegs.exact.move_analysis import first_wasted_move
from jumping_pegs.exact.potential_bound import Potentials
from jumping_pegs.puzzle.rules import Game, replay
from support import DATA, plain_moves

LONG_ROWS = json.loads((DATA / "long-rows.json").read_text())
"""Hard boards, each with the shortest solution's length that has been found and replayed."""


def row_of(board):
    return Puzzle(f"{board.count('W')}-{board.count('B')}")


@st.composite
def long_boards(draw):
    """Repeated motifs, which are the hardest, or a shuffle."""
    motifs = st.tuples(st.text("WB", min_size=1, max_size=8), st.integers(1, 8))
    parts = draw(st.lists(motifs, min_size=2, max_size=8))
    pegs = ["W", "B"]
    for motif, repeats in parts:
        pegs += motif * repeats
    if draw(st.booleans()):
        pegs = draw(st.permutations(pegs))
    hole = draw(st.integers(0, len(pegs)))
    return "".join([*pegs[:hole], "_", *pegs[hole:]])


@pytest.mark.parametrize(
    "pegs", [*range(2, 12), *(pytest.param(n, marks=pytest.mark.slow) for n in (12, 13, 14))]
)
def test_it_equals_bfs_on_every_board(pegs):
    for white in range(1, pegs):
        table = Distances((white, pegs - white))
        boards = table.sample(None)
        assert (best_known(table.puzzle, boards) == table.of_batch(boards)).all()


@pytest.mark.parametrize("wide", [False, pytest.param(True, marks=pytest.mark.slow)])
def test_the_hard_boards(wide):
    for board, length in LONG_ROWS.items():
        answer = solve(row_of(board).starting_from(board), method="crossings", wide=wide)
        assert answer.moves == best_known(row_of(board), board, wide=wide)[0] <= length


@pytest.mark.slow
def test_the_wide_family_is_shorter_on_a_long_row_of_motifs():
    board = (
        "WBBWWBBWWBBWWBBWBBWBBBBBWBBBBBWBBBBBWBBBBBWBBBWWWBWWWWBWWWWBWWWWBWWBWBWBWBWBWBWBW"
        "BWBWBWBWBWBWBWBWBWBWBWBWBWBWBWBWBWBWBWBWBWBWBWBWBWBWBWBWBWBWBBWBWBWBWBWBWBWBWBWBW"
        "BWBWBWBWBWBWWWWBBBBBWWWBBBBBWW_WWWWWWWWWWWWWWWWWWWWWWWWWWWWBBWWWBBWWWBBWWWBBWWWBB"
        "WWWBBWWWBBWWWBBWWWBBWWWBBWWBBWWBWWBBWWBWWBBWWBWWBBWWBWWBBWWBWWBBWWBWWBBBWBWBWBBBW"
        "BWBWBBBWBWBWBBBWBWBWBBBWBWBWBBBWBWBWBBBWBWBWBBBWBWBWBBBWBWBWBBBWBWBWWWWWBWWWW"
    )
    assert best_known(row_of(board), board)[0] == 19_743
    assert solve(row_of(board).starting_from(board), wide=True).moves == 19_733


@pytest.mark.parametrize(("m", "n"), [(1, 1), (1, 40), (40, 1), (50, 50), (70, 45), (300, 200)])
def test_the_standard_start_gives_the_formula(m, n):
    puzzle = Puzzle(f"{m}-{n}")
    assert best_known(puzzle, [puzzle.start, puzzle.goal]).tolist() == [m * n + m + n, 0]


@given(long_boards())
def test_a_mirror_image_with_swapped_colours_is_as_far(board):
    mirrored = board[::-1].translate(str.maketrans("WB", "BW"))
    assert best_known(row_of(board), board) == best_known(row_of(mirrored), mirrored)


@settings(max_examples=60)
@given(long_boards())
def test_a_solution_replays_and_has_the_best_known_length(board):
    puzzle = row_of(board).starting_from(board)
    moves = solve(puzzle, method="crossings").solution
    assert replay(puzzle, moves).solved
    assert len(moves) == best_known(row_of(board), board)[0]
    assert first_move_off_best_known(puzzle, moves) is None
    if moves:
        assert moves[0] in plain_moves(puzzle, board)
        assert moves[0] in best_known_choices(Game(puzzle))


def test_the_tables_of_heavy_traffic_hold_for_heavier_traffic():
    """Tables are shared from `heavy_traffic` on. Sharing them sooner gives false lengths."""

    class Unshared(ListFamily):
        heavy_traffic = 40

    ends = (DEFAULT.heads, DEFAULT.tails)
    family = ListFamily(*ends, reach=4, reach_of_two=2)
    unshared = Unshared(*ends, reach=4, reach_of_two=2)
    heavy = family.heavy_traffic
    for traffic in (heavy, heavy + 1, heavy + 9):
        assert shapes_at(unshared, traffic) == shapes_at(family, heavy)
    for first in range(fitting.STATES):
        for last in range(fitting.STATES):
            shared = fitting.fitting_pairs(family, heavy + 1, first, last)
            assert np.array_equal(shared, fitting.fitting_pairs(unshared, heavy + 9, first, last))

    pegs = [fitting.WHITE] * 35 + [path.HOLE] + [fitting.BLACK] * 35
    boards = np.random.default_rng(0).permuted(np.tile(pegs, (300, 1)), axis=1)
    assert (path.lengths(family, boards) == path.lengths(unshared, boards)).all()


def test_colours_and_starts_may_have_any_names():
    expected = best_known("3-2", "BW_WBW")
    assert best_known("RRR_GG", "GR_RGR") == expected
    assert best_known(Puzzle("BWWW_B", "BB_WWW"), "BW_WBW") == expected
    assert best_known("BBB_WW", "WB_BWB") == expected
    assert best_known("3-2", []).shape == (0,)


@pytest.mark.parametrize(
    "puzzle",
    [
        Puzzle("3-3", ring=True),
        Puzzle("3-3", forward_only=True),
        Puzzle("3-3", opposite_only=True),
        Puzzle("3-3", max_jump=2),
        Puzzle("3-3", goal="WBWBWB_"),
        Puzzle("WW__BB"),
        Puzzle("WG_B"),
        Puzzle("WW_"),
        Puzzle("W#_#B"),
        Puzzle("W/_/B"),
        Puzzle("square-3"),
    ],
    ids=str,
)
def test_other_rules_and_goals_are_refused(puzzle):
    with pytest.raises(PegsError, match="the rules and the goal of a classic row"):
        best_known(puzzle, puzzle.start)
    with pytest.raises(PegsError, match="the rules and the goal of a classic row"):
        solve(puzzle, method="crossings")


def test_bad_boards_and_sizes_are_refused():
    with pytest.raises(PegsError, match="other pegs"):
        best_known("2-2", "WWW_B")
    with pytest.raises(TooLargeError, match="4,096 cells"):
        best_known("3000-3000", [])


def test_solve_turns_to_crossings_only_where_search_and_formula_end():
    row = Puzzle("31-31")
    near_goal = row.starting_from("B" * 30 + "WB_" + "W" * 30)
    far = row.starting_from("WB" * 31 + "_")
    answers = [solve(puzzle) for puzzle in (row, near_goal, far)]
    assert [answer.method for answer in answers] == ["construction", "bfs", "crossings"]
    assert [answer.proved for answer in answers] == [True, True, False]
    assert answers[2].formula is None

    for options in ({"method": "bfs"}, {"count": True}):
        with pytest.raises(TooLargeError):
            solve(far, max_memory=2**20, **options)
        with pytest.raises(PegsError, match="crossings"):
            solve(far, wide=True, **options)


@given(st.permutations("WWWW_BBB"), st.randoms(use_true_random=False))
def test_the_first_wasted_move_is_that_of_bfs(marks, random):
    puzzle = Puzzle("4-3").starting_from("".join(marks))
    shortest = solve(puzzle).solution
    moves = shortest[: random.randint(0, len(shortest))]
    game = replay(puzzle, moves)
    for _ in range(6):
        moves.append(random.choice(list(game.legal_moves().values())))
        game.play(moves[-1])
    assert first_move_off_best_known(puzzle, moves) == first_wasted_move(puzzle, moves)


def test_a_dataset_of_a_long_row_has_labels_of_its_own(tmp_path):
    labelled = dataset("25-20", count=50, seed=1)
    assert (labelled.distances, labelled.optimal) == (None, None)
    assert len(set(labelled.boards)) == 50
    assert (labelled.best_known == best_known("25-20", labelled.boards)).all()
    for row, board in enumerate(labelled.boards):
        game = Game(labelled.puzzle, board)
        actions = np.flatnonzero(labelled.best_known_actions[row])
        assert [game.legal_moves()[action] for action in actions] == best_known_choices(game)

    labelled.save(tmp_path / "long.npz")
    saved = set(np.load(tmp_path / "long.npz"))
    assert {"best_known", "best_known_actions"} <= saved
    assert not {"distances", "optimal"} & saved
    assert dataset("2-2").best_known is None
    with pytest.raises(TooLargeError):
        dataset("25-20")


@pytest.mark.parametrize("size", ["1-1", "3-1", "3-3", "2-4"])
def test_the_potential_bound_meets_bfs_and_never_passes_it(size):
    table = Distances(size)
    potentials = Potentials(table.puzzle)
    rng = np.random.default_rng(0)
    for board in table.puzzle.texts(table.sample(40)):
        assert potentials.best_bound(board) == table.distance(board)
        any_terms = rng.integers(-9, 10, potentials.term_count)
        assert potentials.bound(board, any_terms) <= table.distance(board)
    with pytest.raises(PegsError, match="int64"):
        potentials.bound(board, any_terms / 3)


def test_every_legal_move_is_among_the_potentials_kinds_of_move():
    puzzle = Puzzle("4-3")
    potentials = Potentials(puzzle)
    kinds = {tuple(change) for change in potentials._move_changes.toarray()}
    for board in puzzle.texts(Distances(puzzle).sample(None)):
        for after in plain_moves(puzzle, board).values():
            change = potentials._drop_to_goal(board) - potentials._drop_to_goal(after)
            assert tuple(change) in kinds or tuple(-change) in kinds


@pytest.mark.slow
def test_six_of_the_hard_boards_are_proved_by_kept_potentials():
    kept = np.load(DATA / "long-rows-potentials.npz")
    assert len(kept) == 6
    for board, terms in kept.items():
        assert Potentials(row_of(board)).bound(board, terms) == LONG_ROWS[board]
