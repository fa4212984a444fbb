import itertools
import json
import math

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from jumping_pegs import Distances, Puzzle, TooLargeError, formula, paper_a, paper_b, solve
from jumping_pegs.exact.bounds import lower_bound
from jumping_pegs.exact.construction import both_solutions, construct
from jumping_pegs.exact.reference import reference
from jumping_pegs.exact.search import (
    array_bfs,
    choice,
    frontier_bfs,
    low_waste,
    row_bfs,
    sorted_bfs,
    words,
)
from jumping_pegs.puzzle.counting import state_count
from jumping_pegs.puzzle.definition import KEYS
from jumping_pegs.puzzle.rules import always_solvable, replay
from jumping_pegs.utils.memory import size_text
from support import DATA, plain_moves, plain_search, puzzles, python

KNOWN = json.loads((DATA / "known-answers.json").read_text())


def solve_by(engine, puzzle, **options):
    """Force one of the search's implementations, wherever it can be used."""
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(choice, "PLAIN_UP_TO", math.inf if engine == "plain" else 0)
        if engine != "arrays":
            patch.setattr(array_bfs, "fits", lambda _: False)
        if engine in ("words", "general"):
            patch.setattr(choice, "is_plain_row", lambda _: False)
        if engine == "sorted":
            patch.setattr(choice, "_few_boards_matter", lambda *_, **__: True)
        if engine == "general":
            patch.setattr(words, "fits", lambda _: False)
        return solve(puzzle, **{"count": True, "all_states": True} | options)


def figures(answer):
    return answer.moves, answer.optimal_solutions, answer.states, answer.max_distance


@pytest.mark.parametrize("entry", KNOWN, ids=lambda entry: entry["name"])
def test_known_answers(entry):
    puzzle = Puzzle(**{key: entry[key] for key in KEYS if key in entry})
    answers = [solve(puzzle, count=True)]
    if "optimal_solutions" in entry:
        answers.append(solve_by("general", puzzle))
    for answer in answers:
        assert answer.moves == entry["moves"] >= lower_bound(puzzle)
        if "optimal_solutions" in entry:
            assert answer.optimal_solutions == entry["optimal_solutions"]
        assert answer.formula in (None, entry["moves"])
        assert replay(puzzle, answer.solution).solved


def test_search_formula_and_construction_agree_up_to_eight():
    for m, n in itertools.product(range(1, 9), repeat=2):
        searched, built = (solve(f"{m}-{n}", method=way) for way in ("bfs", "construction"))
        assert searched.moves == built.moves == searched.formula == m * n + m + n
        assert (searched.method, built.method) == ("bfs", "construction")
        assert replay(
            Puzzle(f"{m}-{n}", forward_only=True, opposite_only=True), built.solution
        ).solved
    for n in range(1, 8):
        assert (paper_a(n), paper_b(n)) == (solve((n, n)).moves, solve((n + 1, n)).moves)


@pytest.mark.slow
def test_rows_from_two_two_up_have_just_the_two_constructed_solutions():
    for m, n in itertools.product(range(2, 11), repeat=2):
        first, second = both_solutions(m, n)
        assert first != second
        assert len(first) == len(second)
        assert replay(Puzzle(f"{m}-{n}"), second).solved
        assert solve((m, n), count=True).optimal_solutions == 2


@settings(max_examples=150)
@given(puzzles())
def test_every_engine_equals_a_reference_search(puzzle):
    depth, paths = plain_search(puzzle, puzzle.start)
    expected = (depth.get(puzzle.goal), paths[puzzle.goal], len(depth), max(depth.values()))
    for engine in ("plain", "fastest", "words", "general", "sorted", "arrays"):
        answer = solve_by(engine, puzzle)
        assert figures(answer) == expected
        assert answer.status == ("unsolvable" if answer.moves is None else "solved")
    assert solve_by("sorted", puzzle, count=False, all_states=False).moves == expected[0]
    assert figures(solve_by("sorted", puzzle, all_states=False))[:2] == expected[:2]
    if puzzle.goal in depth:
        assert lower_bound(puzzle) <= depth[puzzle.goal]


@pytest.mark.parametrize(
    "puzzle",
    [
        Puzzle("8-8"),
        Puzzle("9-6"),
        Puzzle("_WBWWBBWBWBBW", "WWWBBB_BBBWWW"),
        Puzzle("BWBWBBWWBWBW_", "_WWWBBBBBBWWW"),
    ],
    ids=str,
)
def test_the_row_search_equals_the_general_search_on_threads(puzzle, monkeypatch):
    expected = figures(solve_by("general", puzzle, threads=1))
    monkeypatch.setattr(row_bfs, "_WORDS_PER_BLOCK", 512)
    monkeypatch.setattr(frontier_bfs, "_BLOCK", 2048)
    for engine in ("fastest", "words"):
        assert figures(solve_by(engine, puzzle, threads=2)) == expected


@st.composite
def long_puzzles(draw):
    """Few pegs on boards so long that a key has several words, or tight rows that jam."""
    cells = draw(
        st.sampled_from(["WB" + "_" * 40, "WWWBBB__", "WWWWBBB___", "WWBBGG_", "WWWBBBG__"])
    )
    start, goal = ("".join(draw(st.permutations(cells))) for _ in range(2))
    if draw(st.booleans()):
        start, goal = ("".join(sorted(cells, key=order.index)) for order in ("W_BG", "GB_W"))
    return Puzzle(
        start,
        goal,
        max_jump=draw(st.integers(1, 3)),
        ring=draw(st.booleans()),
        forward_only=draw(st.sampled_from([True, True, False])),
        opposite_only=draw(st.booleans()),
        sides=["W", "BG" if "G" in cells else "B"],
    )


@pytest.mark.slow
@settings(max_examples=50)
@given(long_puzzles())
def test_pruned_searches_in_small_blocks_equal_a_reference_search(puzzle):
    depth, paths = plain_search(puzzle, puzzle.start)
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(sorted_bfs, "_BLOCK", 2048)
        two_way = solve_by("sorted", puzzle, count=False, all_states=False, threads=2)
        counted = solve_by("sorted", puzzle, all_states=False, threads=1)
    assert two_way.moves == counted.moves == depth.get(puzzle.goal)
    assert counted.optimal_solutions == paths[puzzle.goal]


def test_the_search_follows_the_boards_that_it_meets():
    strict = {"forward_only": True, "opposite_only": True}
    frogs = Puzzle("123456_789ABC", "C789AB_234561", ring=True, sides="123456,789ABC", **strict)
    assert solve(frogs, max_memory=2**24).moves == reference(frogs).bfs == 118
    assert solve(frogs, all_states=True, max_memory=2**24).states == 56_925
    assert solve(Puzzle("W{13}__B{13}", **strict), max_memory=2**26).moves == 13 * 13 + 4 * 13


def test_a_search_that_fills_its_memory_gives_the_bound_that_it_proved():
    ring = Puzzle("_123456789ABC", "_CBA987654321", ring=True)
    with pytest.raises(TooLargeError, match=r"filled its 1 MiB .* at least \d+ moves") as stopped:
        solve(ring, max_memory=2**20, patient=True)
    assert lower_bound(ring) <= stopped.value.lower_bound < 44
    assert [size_text(size) for size in (1470 * 2**30, 999 * 2**20, 1000 * 2**20, 12)] == [
        *("1.4 TiB", "999 MiB", "1 GiB", "12 bytes")
    ]


def test_a_row_whose_stretches_span_several_words(monkeypatch):
    expected = figures(solve_by("words", "10-10"))
    monkeypatch.setattr(row_bfs, "_STRETCHES", 2)
    assert figures(solve_by("fastest", "10-10")) == expected == (120, 2, 3_879_876, 124)


@settings(max_examples=60)
@given(puzzles())
def test_distances_and_optimal_moves_of_any_board(puzzle):
    exact = Distances(puzzle)
    solvable = {puzzle.decode(codes) for codes in exact.sample()}
    assert len(solvable) == exact.solvable
    assert exact.distance(puzzle.start) == plain_search(puzzle, puzzle.start)[0].get(puzzle.goal)
    for board in sorted(solvable)[:20]:
        onward = {move: exact.distance(after) for move, after in plain_moves(puzzle, board).items()}
        least = min((d for d in onward.values() if d is not None), default=None)
        assert exact.distance(board) == (0 if board == puzzle.goal else least + 1)
        best = [] if board == puzzle.goal else [move for move, d in onward.items() if d == least]
        assert exact.optimal_moves(board) == sorted(best)


def test_a_sample_is_seeded_and_has_no_repeats():
    exact = Distances("4-4")
    first, again, other = (exact.sample(50, seed).tolist() for seed in (1, 1, 2))
    assert first == again != other
    assert len(set(map(tuple, first))) == 50


def test_distances_pass_one_byte():
    assert Distances("150-1").distance("150-1") == solve("150-1", method="bfs").moves == 301


def test_counts_pass_sixty_four_bits():
    fibonacci = [1, 1]
    while len(fibonacci) < 152:
        fibonacci.append(fibonacci[-1] + fibonacci[-2])
    assert solve("150-1", count=True).optimal_solutions == fibonacci[-1] > 2**64


def test_a_formula_is_given_only_where_it_holds():
    assert [formula(Puzzle("3-2", **rules)) for rules in ({}, {"ring": True})] == [11, None]
    for ring, forward, opposite, max_jump, sides in itertools.product(
        *[(False, True)] * 3, (0, 1, 2), ("W,B", "B,W", "WB")
    ):
        rules = {"ring": ring, "forward_only": forward, "opposite_only": opposite}
        puzzle = Puzzle("3-2", max_jump=max_jump, sides=sides, **rules)
        assert formula(puzzle) in (None, solve(puzzle, method="bfs").moves)
    assert formula(Puzzle("RRR_GG", forward_only=True, opposite_only=True)) == 11
    for board in ("WW__BB", "WW_WW", "_BBB", "WB_WB", "square-3"):
        assert formula(Puzzle(board)) is None


@settings(max_examples=200)
@given(puzzles())
def test_puzzles_said_to_be_always_solvable_are(puzzle):
    assert not always_solvable(puzzle) or Distances(puzzle).solvable == state_count(puzzle)


def test_too_large_is_not_unsolvable():
    assert solve(Puzzle("2-2", max_jump=0)).status == "unsolvable"
    with pytest.raises(TooLargeError, match=r"1\.6e\+15 states need about 4\.1 PiB"):
        solve("square-7")
    with pytest.raises(TooLargeError, match="67,603,900 states"):
        solve("square-5", max_memory=2**20)
    with pytest.raises(TooLargeError, match="too large"):
        solve("1000-1000", count=True)
    assert solve("100-100").method == "construction"


def test_a_search_reports_progress_and_can_be_stopped():
    seen = []

    def progress(visited, most):
        seen.append((visited, most))
        if visited > 1000:
            raise KeyboardInterrupt

    with pytest.raises(KeyboardInterrupt):
        solve("fore-and-aft", progress=progress)
    assert seen == sorted(seen)
    assert seen[-1][0] < seen[-1][1] == 218_790


@pytest.mark.parametrize(
    ("puzzle", "question", "engine"),
    [
        (Puzzle("5-5"), {}, "PLAIN"),
        (Puzzle("fore-and-aft"), {}, "ARRAY"),
        (Puzzle("10-10"), {}, "ROW"),
        (Puzzle("square-5"), {}, "FRONTIER"),
        (Puzzle("20-20", forward_only=True), {"count": True}, "SORTED"),
        (Puzzle("20-20", forward_only=True), {}, "TWO_WAY"),
    ],
)
def test_each_search_has_puzzles_that_choose_it(puzzle, question, engine):
    question = {"count": False, "all_states": False, "max_memory": 2**30} | question
    assert choice.choose_engine(puzzle, **question).engine.name == engine


def test_a_memory_limit_means_the_same_whether_or_not_numba_is_loaded():
    code = """
import jumping_pegs as j
seen = []
print(j.solve("fore-and-aft", max_memory=700_000, progress=lambda *now: seen.append(now)), seen)"""
    assert python(code) == python("import numba" + code)


def test_small_puzzles_need_no_compiler():
    names = ["3-3", "8-8", "fore-and-aft"]
    code = f"import sys, jumping_pegs as j; print([j.solve(p).solution for p in {names}])"
    code += "; print('numba' in sys.modules)"
    Distances("1-1")  # Loads Numba here.
    assert python(code).splitlines() == [str([solve(name).solution for name in names]), "False"]


def test_kernels_compile_where_no_cache_can_be_written():
    code = """
import numba.core.caching, jumping_pegs
numba.core.caching.CacheImpl._locator_classes = []
print(jumping_pegs.solve('fore-and-aft').moves)"""
    assert python(code).strip() == "46"


@settings(max_examples=60)
@given(st.text("WBR_", min_size=2, max_size=7), st.randoms(), st.integers(1, 3), st.booleans())
def test_the_search_of_low_waste_equals_the_whole_search(marks, random, max_jump, opposite_only):
    start = f"W{marks}_"
    goal = "".join(random.sample(start, len(start)))
    puzzle = Puzzle(start, goal, max_jump=max_jump, opposite_only=opposite_only)
    assert low_waste.applies_to(puzzle)
    assert low_waste.fewest_moves(puzzle) in (solve(puzzle, method="bfs").moves, None)
    if not opposite_only and max_jump == 1:
        assert low_waste.fewest_moves(puzzle) is not None


@pytest.mark.slow
def test_two_holes_are_searched_up_to_eleven_pegs(monkeypatch):
    monkeypatch.setattr("jumping_pegs.exact.reference.solve", None)  # No other search may run.
    found = [reference.__wrapped__(Puzzle("W" * n + "__" + "B" * n)) for n in (8, 11, 30)]
    assert [(known.bfs, known.lower_bound) for known in found] == [
        (88, None),
        (154, None),
        (None, 960),
    ]


@pytest.mark.parametrize("n", [1, 2, 5, 30])
def test_two_holes_under_balls_rules_take_n_squared_plus_four_n(n):
    puzzle = Puzzle("W" * n + "__" + "B" * n, forward_only=True, opposite_only=True)
    whites_close_up = [(cell, cell + 1) for cell in reversed(range(n))]
    classic = [(source + 1, target + 1) for source, target in construct(n, n)]
    blacks_close_up = [(cell + 1, cell) for cell in range(n)]
    moves = whites_close_up + classic + blacks_close_up
    assert replay(puzzle, moves).solved
    assert len(moves) == n * n + 4 * n
