"""Start boards, curricula, rewards and planes, in all three environments."""

import copy
from collections import Counter

import gymnasium
import numpy as np
import pytest
from scipy.stats import chisquare

from jumping_pegs import (
    JumpingPegsEnv,
    PegsError,
    Puzzle,
)
from jumping_pegs.env.task import Task
from jumping_pegs.env.vector import JumpingPegsVectorEnv
from pegs_agents.sb3_env import PegsVecEnv
from support import ENV_ID, python


def single(**options):
    env = gymnasium.make(ENV_ID, **options)
    env.reset(seed=0)
    return env.set_wrapper_attr, lambda: [env.reset() and env.unwrapped.board for _ in range(64)]


def batched(mode):
    def make(**options):
        envs = gymnasium.make_vec(ENV_ID, 64, mode, **options)
        envs.reset(seed=0)
        return envs.set_attr, lambda: envs.reset() and list(envs.get_attr("board"))

    return make


def sb3(**options):
    envs = PegsVecEnv(64, **options)
    envs.seed(0)
    return envs.set_attr, lambda: envs.reset().size and envs.get_attr("board")


ALL = pytest.mark.parametrize("make", [single, batched("sync"), batched(None), sb3])


@ALL
def test_a_curriculum_takes_effect(make):
    change, sample = make(puzzle="3-3")
    assert set(sample()) == {"WWW_BBB"}
    change("scramble", 1)
    assert set(sample()) == {"B_BBWWW", "BB_BWWW", "BBBW_WW", "BBBWW_W"}
    change("starts", "shuffled")
    assert len(set(sample())) > 40
    change("starts", "WBWBWB_")
    assert set(sample()) == {"WBWBWB_"}
    change("starts", "standard")
    assert set(sample()) == {"WWW_BBB"}


@ALL
@pytest.mark.parametrize(
    ("name", "value", "cause"),
    [
        ("starts", "WW_BB", "'WW_BB' has another shape"),
        ("starts", "shufled", "did you mean shuffled"),
        ("starts", 3, "starts must be"),
        ("scramble", -1, "scramble must be"),
        ("max_steps", 0, "max_steps must be"),
        ("scrambel", 3, "did you mean scramble"),
        ("puzzle", Puzzle("2-2"), "cannot be set"),
        ("reward", "sparse", "cannot be set"),
        ("max_jump", 2, "cannot be set"),
    ],
)
def test_a_bad_change_is_refused_and_changes_nothing(make, name, value, cause):
    change, sample = make(starts=["W_WWBBB"])
    with pytest.raises(PegsError, match=cause):
        change(name, value)
    assert set(sample()) == {"W_WWBBB"}


@ALL
def test_listed_starts_choose_their_puzzles(make):
    assert set(make(up_to=2, starts=["_WB", "bw.w"])[1]()) == {"_WB", "BW_W"}
    for starts, cause in (([], "empty"), (["W_B", "WWW_B"], "'WWW_B' fits none")):
        with pytest.raises(PegsError, match=cause):
            make(up_to=2, starts=starts)
    with pytest.raises(PegsError, match="one of them"):
        make(starts="shuffled", scramble=3)


def test_shuffles_are_uniform_over_all_boards_but_the_goal():
    envs = gymnasium.make_vec(ENV_ID, 5800, puzzle="2-2", starts="shuffled")
    envs.reset(seed=0)
    counts = Counter(Puzzle("2-2").texts(envs.boards))
    assert len(counts) == 29
    assert "BB_WW" not in counts
    assert chisquare(list(counts.values())).pvalue > 0.01


def test_a_new_step_limit_waits_for_the_next_reset():
    env = JumpingPegsEnv("1-1", max_steps=3)
    env.reset()
    env.max_steps = 1
    assert [env.step(0)[3] for _ in range(3)] == [False, False, True]
    env.reset()
    assert (env.step(0)[3], env.max_steps, copy.deepcopy(env).max_steps) == (True, 1, 1)
    with pytest.raises(PegsError, match="puzzle cannot be set"):
        env.puzzle = Puzzle("3-3")


def test_each_episode_gets_its_own_board_and_its_own_options():
    boards = ["_WB", "BW_W", None]
    envs, for_sb3 = gymnasium.make_vec(ENV_ID, 3, up_to=2), PegsVecEnv(3, up_to=2)
    envs.reset(options={"board": boards})
    for_sb3.set_options({"board": boards})
    for_sb3.reset()
    for each in (envs, for_sb3):
        assert each.boards[:2].tolist() == [[0, 1, 2, 3, 3], [2, 1, 0, 1, 3]]
    before = envs.boards
    for wrong in (["_WB"], ["_WB", "_WB", "WWW_B"], np.zeros(5), np.zeros((3, 5), int)):
        with pytest.raises(PegsError):
            envs.reset(seed=1, options={"board": wrong})
    assert (envs.boards == before).all()
    envs.reset(options={"board": before[::-1]})
    assert (envs.boards == before[::-1]).all()
    for_sb3.set_attr("scramble", 7, indices=[1])
    for_sb3.env_method("set_wrapper_attr", "max_steps", 4, indices=2)
    assert (for_sb3.get_attr("scramble"), for_sb3.get_attr("max_steps")[2]) == ([0, 7, 0], 4)


def test_a_sparse_reward_is_one_at_the_goal():
    env = JumpingPegsEnv("1-1", reward="sparse")
    env.reset()
    assert [env.step(action)[1] for action in (0, 1, 3, 1)] == [0, 0, 0, 1]
    env = JumpingPegsEnv("2-2", reward="sparse", forward_only=True, opposite_only=True)
    env.reset()
    assert [env.step(1)[1:3] for _ in range(2)] == [(0, False), (0, True)]


def test_planes_keep_the_shape_and_show_the_goal():
    env = JumpingPegsEnv(["square-3", {"start": "W_/B#", "goal": "BW/_#"}], "planes")
    planes, _ = env.reset(options={"board": "W_/B#"})
    lit = [np.argwhere(plane).tolist() for plane in planes]
    assert planes.shape == (7, 3, 3)
    assert lit[:6] == [[[0, 0]], [[1, 0]], [[0, 1]], [[0, 1]], [[0, 0]], [[1, 0]]]
    assert lit[6] == [[0, 0], [0, 1], [1, 0]]


def test_different_goals_share_an_env_only_where_they_are_shown():
    puzzles = ["2-2", {"start": "2-2", "goal": "WB_WB"}]
    env = JumpingPegsEnv(puzzles, "planes")
    assert len({env.reset(seed=seed)[0].tobytes() for seed in range(20)}) == 2
    for observation in ("board", "window"):
        with pytest.raises(PegsError, match="planes does"):
            JumpingPegsEnv(puzzles, observation)


@pytest.mark.parametrize(("key", "meant"), [("max_step", "max_steps"), ("scrambel", "scramble")])
def test_a_misspelt_argument_names_the_right_one(key, meant):
    with pytest.raises(PegsError, match=f"'{key}'; did you mean {meant}"):
        gymnasium.make(ENV_ID, **{key: 3})


@pytest.mark.parametrize("kind", [JumpingPegsEnv, JumpingPegsVectorEnv, PegsVecEnv])
def test_each_env_passes_on_the_options_of_a_task(kind):
    size = () if kind is JumpingPegsEnv else (2,)
    shared = {"observation": "window", "radius": 2, "reward": "sparse", "max_steps": 7}
    for options in (
        {"puzzle": "2-1", "starts": "shuffled", "max_jump": 2},
        {"family": "W{n}__B{n}", "up_to": 2, "scramble": 5},
    ):
        task = kind(*size, **shared, **options).task
        expected = Task(**shared, **options)
        assert task.puzzles == expected.puzzles
        assert task.options() == expected.options()


def test_make_vec_takes_what_the_sync_mode_takes():
    options = {"max_episode_steps": -1, "disable_env_checker": True, "render_mode": "ansi"}
    answers = []
    for envs in (gymnasium.make_vec(ENV_ID, 2, mode, **options) for mode in (None, "sync")):
        envs.reset()
        truncated = envs.step(np.array([1, 2]))[3].tolist()
        names = ("board", "puzzle", "scramble", "starts", "render", "action_space")
        masks = np.array(envs.call("action_masks")).tolist()
        answers.append([truncated, masks, envs.autoreset_mode, *map(envs.get_attr, names)])
    assert answers[0] == answers[1]


@pytest.mark.slow
def test_torchrl_builds_and_steps_the_env():
    """In a process of its own, since importing TorchRL changes the default start method."""
    python(f"""
from torchrl.envs import GymEnv

rollout = GymEnv({ENV_ID!r}, puzzle="4-4", categorical_action_encoding=True).rollout(5)
assert rollout["next", "reward"].flatten().tolist() == [-1] * 5
assert rollout["observation"].shape == (5, 27)
""")


def test_one_start_board_may_be_written_in_letters_alone():
    env = JumpingPegsEnv("2-2", starts="W\u7a7aWBB")
    env.reset(seed=0)
    assert env.board == "W_WBB"


def test_an_array_sets_an_option_for_each_episode():
    envs = gymnasium.make_vec(ENV_ID, 3)
    envs.set_attr("scramble", np.array([1, 2, 3]))
    assert list(envs.get_attr("scramble")) == [1, 2, 3]
    with pytest.raises(PegsError, match="scramble"):
        PegsVecEnv(3).set_attr("scramble", np.array([1, 1, 1]))


@pytest.mark.parametrize("name", ["slip", "reward", "goal", "board"])
def test_a_fixed_option_cannot_be_assigned(name):
    for env in (JumpingPegsEnv(), gymnasium.make_vec(ENV_ID, 2)):
        with pytest.raises(PegsError, match=f"{name} cannot be set"):
            setattr(env, name, 0)
