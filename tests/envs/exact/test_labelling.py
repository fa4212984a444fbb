import io

import numpy as np
import pytest
from hypothesis import given, settings
from PIL import Image

import jumping_pegs
from jumping_pegs import Distances, JumpingPegsEnv, PegsError, Puzzle, dataset, solve
from support import plain_moves, plain_search, puzzles


@pytest.mark.slow
@settings(max_examples=40)
@given(puzzles())
def test_a_dataset_equals_the_plain_search_and_the_env(puzzle):
    boards = sorted(plain_search(puzzle, puzzle.start)[0])[:8]
    data, env = dataset(puzzle, boards, observation="planes"), JumpingPegsEnv(puzzle, "planes")
    assert data.boards.tolist() == boards
    for row, board in enumerate(boards):
        distance = plain_search(puzzle, board)[0].get(puzzle.goal, -1)
        assert data.distances[row] == distance
        for action in range(puzzle.actions):
            observation, info = env.reset(options={"board": board})
            assert (observation == data.observations[row]).all()
            assert info["action_mask"][action] == data.masks[row, action]
            env.step(action)
            assert env.board == puzzle.decode(data.successors[row, action])
            after = plain_search(puzzle, env.board)[0].get(puzzle.goal)
            assert data.optimal[row, action] == (after == distance - 1)


def test_the_command_saves_what_the_plain_search_finds(pegs):
    assert pegs("dataset", "5-4", "--out", "d.npz", "--count", 500, "--json").json["boards"] == 500
    puzzle, saved = Puzzle("5-4"), dict(np.load("d.npz"))
    depth, _ = plain_search(puzzle, puzzle.goal)
    assert saved["distances"].tolist() == [depth[board] for board in saved["boards"]]
    closer = [
        sum(depth[after] < depth[board] for after in plain_moves(puzzle, board).values())
        for board in saved["boards"]
    ]
    assert saved["optimal"].sum(axis=1).tolist() == closer
    assert (saved["observations"].shape, saved["masks"].shape) == ((500, 30), (500, 4))
    assert pegs("dataset", "square-7", "--out", "large.npz").refused("too large")


def test_a_hundred_thousand_boards_of_ten_ten_obey_the_plain_rules():
    puzzle, exact = Puzzle("10-10"), Distances("10-10")
    data = dataset(exact, count=100_000)
    assert len(set(data.boards)) == 100_000
    for board, distance in zip(data.boards[:200], data.distances, strict=False):
        assert distance == 1 + min(map(exact.distance, plain_moves(puzzle, board).values()))


def test_any_slice_of_a_sample_is_uniform():
    exact = Distances("8-8")
    distances = exact.of_batch(exact.sample(20_000))
    for part in (distances[:100], distances[-100:]):
        assert abs(part.mean() - distances.mean()) < 4


@pytest.mark.parametrize("boards", [[[1, 1, 1, 0, 1, 1, 1]], [[1, 0, 2]], [[0.0] * 7], ["WW_BB"]])
def test_boards_of_another_puzzle_have_no_distance(boards):
    with pytest.raises(PegsError):
        Distances("3-3").of_batch(np.array(boards))


def test_objects_show_themselves():
    puzzle, answer = Puzzle("2-1", ring=True), solve("30-30")
    assert eval(repr(puzzle)) == puzzle
    assert len(repr(answer)) < 200
    assert puzzle._repr_html_().count("data:image/png") == 2
    assert "8 moves" in solve("2-2")._repr_html_()
    gif = jumping_pegs.solution_gif("1-1", solve("1-1").solution)
    assert Image.open(io.BytesIO(gif)).n_frames == 4
    assert jumping_pegs.solution_picture("1-1", [[0, 1]]).mode == "RGB"
    for thing in (Distances("1-1"), dataset("1-1"), JumpingPegsEnv("1-1"), gif):
        assert " at 0x" not in repr(thing)
