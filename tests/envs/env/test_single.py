import copy
import pickle
import warnings

import gymnasium
import numpy as np
import pytest
from gymnasium import wrappers
from gymnasium.utils.env_checker import check_env
from stable_baselines3.common.env_checker import check_env as check_env_for_sb3

from jumping_pegs import (
    Distances,
    JumpingPegsEnv,
    PegsError,
    Puzzle,
    solve,
)
from jumping_pegs.puzzle.rules import Game
from support import ENV_ID, KINDS

OPTIONS = {kind: {"puzzle": puzzle} for kind, puzzle in KINDS.items()}

OPTIONS["mix"] = {"up_to": 3, "scramble": 9}

OPTIONS["shuffled"] = {"up_to": 2, "starts": "shuffled", "reward": "sparse"}


def started(**options):
    env = JumpingPegsEnv(**options)
    env.reset(seed=0)
    return env


@pytest.mark.parametrize("observation", ["board", "window", "planes"])
@pytest.mark.parametrize("kind", OPTIONS)
def test_both_checkers_pass_without_a_warning(kind, observation):
    with warnings.catch_warnings(action="error"):
        env = gymnasium.make(ENV_ID, observation=observation, **OPTIONS[kind]).unwrapped
        check_env(env)
        # SB3 warns that any three axes are not a uint8 image of at least 36 by 36 pixels.
        warnings.filterwarnings("ignore", "(?s).*(image|CnnPolicy)")
        check_env_for_sb3(env)


def test_actions_are_offsets_from_the_hole():
    for action, board in enumerate(["_BACD", "A_BCD", "ABC_D", "ABDC_"]):
        env = started(puzzle="AB_CD")
        env.step(np.array(action))
        assert env.board == board


def test_observations():
    white, black, other = np.eye(3).tolist()
    board, _ = JumpingPegsEnv(["1-1", "2-1"]).reset(options={"board": "W_B"})
    assert board.reshape(-1, 3).tolist() == [white, other, black, [0, 0, 0]]
    window, _ = JumpingPegsEnv("2-1", "window").reset()
    assert window.reshape(-1, 3).tolist() == [other, white, white, black, other, other]
    assert JumpingPegsEnv("1000-1000", "window").observation_space.shape == window.shape


@pytest.mark.parametrize("kind", KINDS)
def test_an_expert_earns_minus_the_optimum(kind):
    env, answer = started(puzzle=KINDS[kind]), solve(KINDS[kind])
    steps = []
    for move in answer.solution:
        actions = {
            move: action for action, move in Game(env.puzzle, env.board).legal_moves().items()
        }
        steps.append(env.step(actions[move]))
    assert sum(step[1] for step in steps) == -answer.moves
    assert [step[2] for step in steps] == [False] * (answer.moves - 1) + [True]
    assert steps[-1][4]["is_success"] is True


def test_an_illegal_action_costs_a_move_and_changes_nothing():
    env = started(puzzle="1-1")
    _, reward, terminated, truncated, info = env.step(0)
    assert (env.board, reward, terminated, truncated) == ("W_B", -1.0, False, False)
    assert (type(reward), type(terminated), type(truncated)) == (float, bool, bool)
    assert info["illegal"] is True
    assert info["action_mask"].dtype == np.int8
    assert info["action_mask"].tolist() == env.action_masks().tolist() == [0, 1, 1, 0]


@pytest.mark.parametrize("action", [-1, 4, 1.0, "1", None, np.array([1, 2])])
def test_an_action_outside_the_space_is_an_error(action):
    with pytest.raises(PegsError, match="not in"):
        started().step(action)


def test_solving_on_the_last_step_is_a_success():
    env = started(puzzle="1-1", max_steps=3)
    assert [env.step(action)[2:4] for action in (1, 3, 1)][-1] == (True, False)
    env.reset()
    assert [env.step(0)[2:4] for _ in range(3)][-1] == (False, True)


def test_a_dead_end_terminates_and_pays_less_than_the_slowest_solution():
    env = started(puzzle="2-2", forward_only=True, opposite_only=True)
    env.step(1)
    _, reward, terminated, _, info = env.step(1)
    assert (env.board, terminated, info["dead_end"], info["is_success"]) == (
        "_WWBB",
        True,
        True,
        False,
    )
    assert reward < -env.puzzle.step_limit
    env.reset(options={"board": "_WWBB"})
    assert env.step(0)[2] is True


def test_a_start_board_is_checked():
    env = JumpingPegsEnv(up_to=2)
    env.reset(options={"board": "b w . w"})
    assert (env.board, env.puzzle) == ("BW_W", Puzzle("2-1"))
    with pytest.raises(PegsError, match="fits none"):
        env.reset(options={"board": "WWW_B"})
    with pytest.raises(PegsError, match="unknown reset option"):
        env.reset(options={"bord": "W_B"})


def test_a_mix_deals_every_size_and_refuses_other_kinds():
    env = started(up_to=3, observation="window")
    assert {env.reset()[1]["puzzle_index"] for _ in range(200)} == set(range(9))
    with pytest.raises(PegsError, match="cannot share"):
        JumpingPegsEnv(["3-3", "square-3"])


@pytest.mark.parametrize("kind", KINDS)
def test_shuffled_starts_are_solvable_and_unsolved(kind):
    env, exact = started(puzzle=KINDS[kind], scramble=30), Distances(KINDS[kind])
    distances = {exact.distance(env.reset() and env.board) for _ in range(100)}
    assert len(distances) > 2
    assert not distances & {None, 0}


def test_rendering(capsys):
    assert started(puzzle="square-3", render_mode="ansi").render() == "WWB\nW_B\nWBB"
    started(puzzle="1-1", render_mode="human").step(1)
    assert capsys.readouterr().out.split() == ["W_B", "_WB"]
    frame = started(puzzle="1-1", render_mode="rgb_array").render()
    assert frame.shape == (40, 120, 3)
    assert frame[20, 20].min() == 255
    assert frame[20, 100].max() < 60
    mix = started(up_to=3, render_mode="rgb_array")
    assert {(mix.reset() and mix.render()).shape for _ in range(20)} == {(40, 280, 3)}


def test_subprocess_workers_find_the_env():
    options = {"vectorization_mode": "async", "vector_kwargs": {"context": "spawn"}}
    envs = gymnasium.make_vec(ENV_ID, 1, puzzle="1-1", **options)
    envs.reset(seed=0)
    assert envs.step(np.array([1]))[1].tolist() == [-1]
    envs.close()


@pytest.mark.parametrize("steps_before", [0, 25])
@pytest.mark.parametrize(
    "options", [{}, {"up_to": 3, "starts": "shuffled"}, {"slip": 0.5}], ids=str
)
def test_a_state_that_is_put_back_has_the_same_future(options, steps_before):
    def play(env, actions):
        steps = []
        for action in actions:
            observation, reward, terminated, truncated, _ = env.step(action)
            steps.append((observation.tobytes(), reward, terminated, truncated))
            if terminated or truncated:
                steps.append(env.reset()[0].tobytes())
        return steps, env.np_random.random()

    actions = np.random.default_rng(0).integers(4, size=60)
    env, other = (JumpingPegsEnv(max_steps=7, **options) for _ in range(2))
    env.reset(seed=1)
    play(env, actions[:steps_before])
    state = env.get_state()
    mask = env.action_masks()
    future = play(env, actions)

    other.reset(seed=2)
    play(other, actions[:9])
    for each in (env, env, other):
        _, info = each.set_state(pickle.loads(pickle.dumps(state)))
        assert (each.board, info["action_mask"].tolist()) == (state.board, mask.tolist())
        assert each.get_state() == state
        assert play(each, actions) == future


def test_a_state_of_another_puzzle_is_refused():
    with pytest.raises(PegsError, match="that state is of 1-1"):
        JumpingPegsEnv("2-2").set_state(JumpingPegsEnv("1-1").get_state())


@pytest.mark.parametrize("bit_generator", [np.random.MT19937, np.random.PCG64, np.random.Philox])
def test_a_state_with_any_generator_can_be_set_on_a_new_env(bit_generator):
    def future(env):
        return [env.step(1)[0].tobytes() + env.reset()[0].tobytes() for _ in range(9)]

    env, new = (JumpingPegsEnv(starts="shuffled", slip=0.5) for _ in range(2))
    env.np_random = np.random.Generator(bit_generator(0))
    env.reset()
    new.set_state(env.get_state())
    assert future(new) == future(env)


@pytest.mark.parametrize("own_generator", [False, True])
def test_putting_back_the_generator_gives_the_same_starts_and_slips(own_generator):
    env = JumpingPegsEnv("4-4", starts="shuffled", slip=0.5)
    env.reset(seed=3)
    if own_generator:
        env.np_random = np.random.default_rng(3)

    def boards(env):
        seen = []
        for _ in range(4):
            env.reset()
            env.step(env.action_masks().argmax())
            seen.append(env.board)
        return seen

    state = env.np_random.bit_generator.state
    equivalent = copy.deepcopy(env)
    new = JumpingPegsEnv("4-4", starts="shuffled", slip=0.5)
    new.set_state(env.get_state())
    first = boards(env)
    assert boards(env) != first
    env.np_random.bit_generator.state = state
    assert boards(env) == boards(equivalent) == boards(new) == first


def make(puzzle="2-2", **options):
    return gymnasium.make(ENV_ID, puzzle=puzzle, observation="window", **options)


def test_the_spec_is_as_gymnasium_expects():
    env = wrappers.TransformReward(wrappers.TransformReward(make(), lambda r: r + 3), abs)
    again = gymnasium.make(env.spec)
    again.reset()
    assert again.step(1)[1] == 2
    assert gymnasium.envs.registration.EnvSpec.from_json(make().spec.to_json()) == make().spec
