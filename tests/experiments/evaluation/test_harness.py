import csv
import io
import json

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from jumping_pegs import Distances, JumpingPegsEnv, PegsError, Puzzle, load_puzzle, solve
from jumping_pegs.puzzle.compiled_rules import solves
from jumping_pegs.puzzle.loading import sizes_up_to
from jumping_pegs.puzzle.rules import replay
from pegs_agents.planners.action_cache import ActionCache
from pegs_agents.planners.greedy import Greedy
from pegs_agents.planners.move_cache import MoveCache
from pegs_agents.planners.planner import Planner
from pegs_experiments import evaluate, load_agent, train
from pegs_experiments.evaluation.metrics import scrambled_of
from pegs_experiments.evaluation.scoring import play_once
from pegs_experiments.evaluation.start_boards import StartBoards
from pegs_experiments.paper import PAPER_SIZES
from support import DATA, KINDS, ROOT, puzzles


def first_legal(observation, mask):
    return mask.argmax()


def test_the_default_agent_is_optimal_far_beyond_its_training(default_run, pegs):
    results = pegs("evaluate", default_run, "--json", "--require-optimal").json["results"]
    assert [r["puzzle"] for r in results] == [*PAPER_SIZES, "10-10", "100-100", "1000-1000"]
    assert [r["puzzle"] for r in results if not r["trained_on"]][:2] == ["6-6", "6-5"]
    assert all(r["moves"] == r["bfs"] == r["formula"] for r in results[:-2])
    expected = {"moves": 1_002_000, "bfs": None, "formula": 1_002_000, "excess": 0, "failure": None}
    assert expected.items() <= results[-1].items()


def test_the_shipped_agent_is_optimal():
    assert all(result.optimal for result in evaluate("pretrained", [*sizes_up_to(7), "50-37"]))


def test_an_untrained_agent_fails(pegs):
    pegs("train", "--steps", 0, "--out", "run", "--json")
    outcome = pegs("evaluate", "run", "5-5", "1000-1000", "--json", "--require-optimal")
    assert outcome.status == 1
    for result in outcome.json["results"]:
        assert (result["solved"], result["moves"], result["excess"]) == (False, None, None)
        assert result["failure"] == "loop"


@pytest.mark.parametrize("puzzle", [None, *(KINDS[k] for k in ("holes", "ring", "gaps"))], ids=str)
def test_cached_play_equals_asking_at_each_move(puzzle, tmp_path, monkeypatch):
    run = "pretrained"
    episodes = [(Puzzle(size), None) for size in ("1-1", "3-7", "30-30")]
    if puzzle:
        run = train(
            out=tmp_path, algo="ppo", puzzles=puzzle, observation="window", radius=1, steps=1
        ).run
    puzzle = puzzle or Puzzle("4-4")
    episodes = episodes * (run == "pretrained") + [
        (puzzle, puzzle.decode(b)) for b in StartBoards.several(puzzle, 60).boards
    ]
    agent = load_agent(run)
    planner = Greedy(agent)
    starts = [StartBoards.one(*episode) for episode in episodes]
    cached = [planner.trajectory(s.puzzle, bytes(s.boards[0]), s.limits[0]) for s in starts]
    monkeypatch.setattr(ActionCache, "chooser", lambda _, episode: agent.chooser(episode))
    monkeypatch.setattr(MoveCache, "of", lambda *_: None)
    assert [play_once(agent, *episode) for episode in episodes] == cached


@pytest.mark.parametrize("rules", [{}, {"ring": True}, {"forward_only": True}], ids=str)
def test_cached_moves_on_a_long_row_change_no_episode(rules, monkeypatch):
    agent, puzzle = load_agent("pretrained"), Puzzle("21-18", **rules)
    boards = [*puzzle.batch(puzzle.start), *StartBoards.several(Puzzle("21-18"), 30).boards]
    sprinted = [
        Greedy(agent).trajectory(puzzle, bytes(board), puzzle.step_limit) for board in boards
    ]
    monkeypatch.setattr(MoveCache, "of", lambda *_: None)
    assert [
        Greedy(agent).trajectory(puzzle, bytes(board), puzzle.step_limit) for board in boards
    ] == sprinted
    assert max(len(trajectory.moves) for trajectory in sprinted) > 400


@given(puzzles(), st.randoms())
def test_the_compiled_replay_equals_the_plain_one(puzzle, rng):
    moves = solve(puzzle).solution or []
    if moves and rng.random() < 0.7:
        moves[rng.randrange(len(moves))] = (rng.randrange(-1, 9), rng.randrange(-1, 9))
    try:
        solved = replay(puzzle, moves).solved
    except PegsError:
        solved = False
    assert solves(puzzle, moves) == solved


def test_any_callable_is_evaluated_like_a_run():
    agent = load_agent("pretrained")

    def policy(observation, mask):
        return np.array(agent.rate(observation[None], mask[None]).argmax())

    ours, theirs = evaluate(policy, "6-4", observation="window"), evaluate(agent, "6-4")
    assert ours[0].solution == theirs[0].solution
    assert ours[0].moves == 34


def test_a_callable_sees_what_the_env_shows_and_may_keep_state():
    env, actions = JumpingPegsEnv("1-1"), iter([1, 2, 1, 3, 1])
    shown = [env.reset()[0]]

    def policy(observation, mask):
        assert (observation == shown[-1]).all()
        assert (mask == env.action_masks()).all()
        shown.append(env.step(action := next(actions))[0])
        return action

    (result,) = evaluate(policy, "1-1")
    assert (result.moves, result.excess, result.optimal) == (5, 2, False)


def test_each_failure_has_its_name():
    assert evaluate(first_legal, "3-3")[0].failure == "loop"
    assert evaluate(first_legal, KINDS["strict"])[0].failure == "dead end"
    assert evaluate("random", "6-6")[0].failure == "step limit"
    assert evaluate(lambda *_: 0, "1-1")[0].illegal_actions > 0
    with pytest.raises(PegsError, match="action must be from 0 to 3"):
        evaluate(lambda *_: 9, "1-1")


@pytest.mark.parametrize("kind", KINDS)
def test_the_exact_player_is_the_ceiling_and_random_the_floor(kind):
    exact, floor = (evaluate(who, KINDS[kind], starts="all")[0] for who in ("exact", "random"))
    assert exact.optimal
    assert (exact.scrambled.mean_excess, exact.scrambled.optimal_actions) == (0, 1)
    assert floor.scrambled.optimal_rate < 0.9
    assert floor.illegal_actions == 0


@pytest.mark.parametrize("puzzle", [Puzzle("4-3"), Puzzle("3-3", forward_only=True)], ids=str)
def test_batched_starts_equal_episodes_played_one_by_one(puzzle):
    agent, starts = load_agent("pretrained"), StartBoards.several(puzzle, "all")
    singly = Planner.play(Greedy(agent), puzzle, starts.boards, starts.limits, True)
    batched = Greedy(agent).play(puzzle, starts.boards, starts.limits, True)
    assert (batched.endings == singly.endings).all()
    assert (batched.steps == singly.steps)[singly.solved].all()
    assert (batched.next_boards == singly.next_boards).all()
    assert batched.solutions == singly.solutions
    rates = scrambled_of(starts.outcomes(batched)).to_dict()
    shortest = singly.solved & (singly.steps == starts.references.moves)
    assert rates["optimal_rate"] == np.mean(shortest) < 1
    assert sum(layer["starts"] for layer in rates["by_distance"]) == rates["starts"]


def test_a_beam_is_reported_beside_an_untrained_one(value_run, pegs):
    def run(width):
        return pegs("evaluate", value_run, "--beam", width, "--starts", "all", "--json").json[
            "results"
        ][0]

    narrow, wide = run(1), run(200)
    assert (narrow["moves"], narrow["greedy_moves"], narrow["nodes_expanded"]) == (15, 15, 15)
    assert narrow["optimal_rate"] > 0.95 > 0.5 > narrow["untrained_optimal_rate"]
    assert (wide["beam"], wide["untrained_moves"], wide["untrained_optimal_rate"]) == (200, 15, 1)
    assert "untrained beam" in pegs("evaluate", value_run, "--beam", 2).out
    assert pegs("evaluate", "pretrained", "--beam", 2).refused("needs a value agent")


def test_a_lower_bound_stands_in_for_an_exact_answer(pegs):
    (result,) = pegs("evaluate", "random", "square-7", "--starts", 3, "--json").json["results"]
    assert (result["bfs"], result["lower_bound"], result["optimal_rate"]) == (None, 96, None)
    assert "no exact answer" in pegs("evaluate", "random", "square-7").out
    assert pegs("evaluate", "random", "square-7", "--starts", "all").refused("too large")


def test_an_agent_refuses_puzzles_that_it_cannot_read(pegs):
    pegs("train", "2-2", "--observation", "board", "--steps", 0, "--out", "run", "--json")
    assert pegs("evaluate", "run", "3-1").refused("cannot play 3-1")
    assert pegs("evaluate", "run", "2-2", "--ring").refused("cannot play")
    assert pegs("evaluate", "run", "rr_gg", "--json").json["results"][0]["trained_on"]
    assert pegs("evaluate", "pretrained", "square-3").refused("grid")
    assert pegs("evaluate", "pretrained", "WW__BB").refused("holes")


def test_table_json_and_csv_agree(pegs):
    arguments = ("evaluate", "pretrained", "2-1", "7-7")
    assert "7-7 63 63 63 0 held out" in " ".join(pegs(*arguments).out.split())
    rows = list(csv.DictReader(io.StringIO(pegs(*arguments, "--csv", "-").out)))
    results = pegs(*arguments, "--json", "--solutions").json["results"]
    assert [int(row["moves"]) for row in rows] == [len(r["solution"]) for r in results] == [5, 63]


@pytest.mark.parametrize(
    ("name", "start", "most"),
    [
        ("value-square-7", "square-7", 115),
        ("value-square-7-strict", "square-7", 117),
        ("value-square-9", "square-9", 231),
        ("value-two-holes-30", "W{30}__B{30}", 990),
    ],
)
def test_the_kept_solutions_replay(name, start, most):
    kept = json.loads((ROOT / "experiments" / "solutions" / f"{name}.json").read_text())
    strict = name.endswith("strict")
    puzzle = Puzzle(start, forward_only=strict, opposite_only=strict)
    assert load_puzzle(kept["puzzle"]) == puzzle
    assert replay(puzzle, kept["solution"]).solved
    assert len(kept["solution"]) == kept["moves"] <= most


def test_a_board_that_begins_with_black_keeps_the_meaning_of_the_colours(pegs):
    for arguments in ("BBW_W --goal BB_WW", "2-2 --from BBW_W", "--from BBW_W"):
        (result,) = pegs("evaluate", "pretrained", *arguments.split(), "--json").json["results"]
        assert (result["moves"], result["bfs"]) == (1, 1)
    assert evaluate("pretrained", "BBB_WW")[0].moves == 11
    assert evaluate(DATA / "format-1" / "value", Puzzle("BW_W", "B_WW"))[0].moves == 1


def test_from_keeps_the_goal_and_the_sides_in_every_command(pegs):
    posed = ("2-2", "--forward-only", "--from", "BW_WB")
    solved = pegs("solve", *posed, "--json")
    assert solved.json["moves"] == Distances(Puzzle("2-2", forward_only=True)).distance("BW_WB")
    moves = solved.json["moves"]
    assert pegs("check", *posed, "--json", typed=solved.out).json["excess"] == 0
    assert (
        f"Solved in {moves} moves. The fewest possible is {moves}"
        in pegs("watch", "exact", *posed).out
    )
    assert "Reach BB_WW" in pegs("play", *posed).out
    assert pegs("solve", "2-2", "--from", "WWW_B").refused("other pegs")


def test_given_starts_are_scored_with_their_solutions(pegs, tmp_path):
    (tmp_path / "test.csv").write_text("\ufeffid;Board\r\n1;bb.ww\r\n\r\n2;W_WBB\r\n3;_WB\r\n")
    found = pegs("evaluate", "pretrained", "--starts", "test.csv", "--solutions", "--json").json
    small, large = found["results"]
    assert (small["puzzle"], small["starts"], small["sampling"]) == ("1-1", 1, "given")
    assert (large["mean_moves"], list(map(len, large["solutions"]))) == (3.5, [0, 7])
    assert replay(Puzzle("2-2"), large["solutions"][1], "W_WBB").solved
    assert pegs("evaluate", "exact", "2-2", "--starts", "test.csv").refused("'_WB'")
    (result,) = evaluate("exact", KINDS["strict"], starts=["_WWBB", "W_WBB"])
    assert (result.scrambled.unsolvable_starts, result.scrambled.optimal_rate) == (1, 1)


def test_large_boards_are_sampled_uniformly_where_all_are_solvable():
    (row,) = evaluate("pretrained", "20-20", starts=30)
    assert (row.scrambled.sampling, row.scrambled.optimal_rate) == ("uniform", None)
    assert 17 < (StartBoards.several(Puzzle("20-20"), 400).boards == 0).argmax(axis=1).mean() < 23
    assert StartBoards.several(Puzzle("square-7", forward_only=True), 3).sampling == "random walks"
