import gymnasium
import numpy as np
import pytest
from hypothesis import assume, given, settings
from hypothesis import strategies as st
from scipy.sparse import csr_array

from jumping_pegs import MDP, JumpingPegsEnv, PegsError, Puzzle
from jumping_pegs.errors import TooLargeError
from jumping_pegs.puzzle.counting import state_count
from pegs_agents.sb3_env import PegsVecEnv
from support import ENV_ID, KINDS, puzzles

REWARDS = st.sampled_from(["cost", "sparse"])
SLIPS = st.sampled_from([0, 0.1, 0.5, 1])
SMALL_PUZZLES = puzzles().filter(lambda puzzle: state_count(puzzle) <= 150)
STRICT = KINDS["strict"]


def uniform(mdp):
    return mdp.legal / np.maximum(mdp.legal.sum(axis=1, keepdims=True), 1)


def random_policy(mdp, seed):
    """It gives illegal actions a chance too."""
    return np.random.default_rng(seed).dirichlet(np.ones(mdp.puzzle.actions), len(mdp))


def plain_model(mdp):
    """Dense chances `[state, action, next]` and rewards, found by stepping an env without slips."""
    count, actions = mdp.legal.shape
    chances = np.zeros((count, actions, count))
    rewards = np.zeros((count, actions))
    env = JumpingPegsEnv(mdp.puzzle, reward=mdp.reward)
    for state in np.flatnonzero(~mdp.terminal):
        board = mdp.puzzle.decode(mdp.boards[state])
        for action in range(actions):
            _, info = env.reset(options={"board": board})
            legal = info["action_mask"].astype(bool)
            _, rewards[state, action], terminated, _, _ = env.step(action)
            (after,) = mdp.index(env.board)
            chances[state, action, after] = 1
            assert (after, terminated) == (mdp.next_state[state, action], mdp.terminal[after])
        assert legal.tolist() == mdp.legal[state].tolist()
        for table in (chances[state], rewards[state]):
            table[legal] = (1 - mdp.slip) * table[legal] + mdp.slip * table[legal].mean(axis=0)
    for state in np.flatnonzero(mdp.terminal):
        chances[state, :, state] = 1
    return chances, rewards


@pytest.mark.parametrize(
    ("puzzle", "slip", "gamma", "value"),
    [("3-3", 0.25, 1, -21.55742), ("2-2", 0.1, 1, -9.00172), ("3-3", 0, 0.98, -13.07154)],
)
def test_known_optimal_values(puzzle, slip, gamma, value):
    mdp = MDP(puzzle, slip)
    assert mdp.solve(gamma).v[mdp.start] == pytest.approx(value, abs=1e-5)


def test_uniform_play_on_2_2():
    mdp = MDP("2-2")
    assert mdp.value_of(uniform(mdp))[mdp.start] == pytest.approx(-122.5)
    assert mdp.occupancy(uniform(mdp)).sum() == pytest.approx(122.5)


@settings(max_examples=25)
@given(SMALL_PUZZLES, SLIPS, REWARDS, st.sampled_from([0, 0.5, 0.9]))
def test_equal_to_the_env_and_to_plain_value_iteration(puzzle, slip, reward, gamma):
    mdp = MDP(puzzle, slip, reward)
    chances, rewards = plain_model(mdp)
    assert np.allclose(mdp.transitions().toarray(), chances.reshape(-1, len(mdp)))
    assert np.allclose(mdp.rewards, rewards)
    assert mdp.index(mdp.boards).tolist() == list(range(len(mdp)))

    v = np.zeros(len(mdp))
    masked_v = v.copy()
    allowed = mdp.legal | mdp.terminal[:, None]
    for horizon in range(1, 250):
        q = rewards + gamma * chances @ v
        v = q.max(axis=1)
        masked_v = np.where(allowed, rewards + gamma * chances @ masked_v, -np.inf).max(axis=1)
        if horizon in (1, 4):
            assert np.allclose(mdp.solve(gamma, horizon).q, q)
            assert np.allclose(mdp.solve(gamma, horizon).v, v)
            assert np.allclose(mdp.solve(gamma, horizon, masked=True).v, masked_v)
    assert np.allclose(mdp.solve(gamma).v, v)
    assert np.allclose(mdp.solve(gamma).q, q)
    assert np.allclose(mdp.solve(gamma, masked=True).v, masked_v)


@settings(max_examples=25)
@given(SMALL_PUZZLES, SLIPS, REWARDS, st.sampled_from([0.9, 1]), st.integers(0, 9))
def test_a_policy_equals_plain_linear_algebra(puzzle, slip, reward, gamma, seed):
    mdp = MDP(puzzle, slip, reward)
    assume(gamma < 1 or (mdp.distance >= 0).all())
    policy = random_policy(mdp, seed)
    chances, rewards = plain_model(mdp)
    live = ~mdp.terminal
    moves = gamma * np.einsum("sa,san->sn", policy, chances) * live[:, None] * live
    step_rewards = (policy * rewards).sum(axis=1)

    visits = np.linalg.inv(np.eye(len(mdp)) - moves)
    assert np.allclose(mdp.value_of(policy, gamma), visits @ step_rewards)
    assert np.allclose(mdp.occupancy(policy, gamma), visits[mdp.start] * live)

    early_visits = np.eye(len(mdp)) + moves + moves @ moves
    assert np.allclose(mdp.value_of(policy, gamma, horizon=3), early_visits @ step_rewards)
    assert np.allclose(mdp.occupancy(policy, gamma, horizon=3), early_visits[mdp.start] * live)


@settings(max_examples=25)
@given(SMALL_PUZZLES, SLIPS, REWARDS)
def test_undiscounted_values_are_the_limit_of_long_horizons(puzzle, slip, reward):
    mdp = MDP(puzzle, slip, reward)
    v = mdp.solve().v
    within = mdp.solve(horizon=100_000).v
    finite = np.isfinite(v)
    assert np.allclose(v[finite], within[finite])
    assert (within[~finite] < -1000).all()


def test_without_slips_the_value_is_the_distance():
    mdp = MDP("4-3")
    assert np.array_equal(mdp.solve().v, -mdp.distance)
    assert mdp.distance[mdp.start] == 19


def test_a_policy_that_may_never_finish():
    mdp = MDP("2-2")
    first_legal = np.eye(4)[mdp.legal.argmax(axis=1)]
    assert mdp.value_of(first_legal)[mdp.start] == -np.inf
    assert mdp.value_of(first_legal, gamma=0.5)[mdp.start] == pytest.approx(-2)
    assert mdp.value_of(first_legal, horizon=7)[mdp.start] == -7
    assert np.isinf(mdp.occupancy(first_legal)).sum() == 2
    assert MDP("2-2", reward="sparse").value_of(first_legal)[mdp.start] == 0


def test_a_policy_that_finishes_only_by_luck_keeps_its_digits():
    """The visits must add up to the length, though the two come from different equations."""
    mdp = MDP("4-4", slip=0.01)
    first_legal = np.eye(4)[mdp.legal.argmax(axis=1)]
    length = -mdp.value_of(first_legal)[mdp.start]
    assert 1e10 < length < np.inf
    assert mdp.occupancy(first_legal).sum() == pytest.approx(length, rel=1e-9)


def _sampled_returns(step, state_of, policy, count, steps):
    rng = np.random.default_rng(0)
    returns = np.zeros(count)
    playing = np.ones(count, bool)
    for _ in range(steps):
        thresholds = policy[state_of()].cumsum(axis=1)[:, :-1]
        rewards, ended = step((rng.random((count, 1)) > thresholds).sum(axis=1))
        returns += rewards * playing
        playing &= ~ended
    assert not playing.any()
    return returns


@pytest.mark.parametrize("kind", ["native", "sync", "sb3"])
@pytest.mark.parametrize(("puzzle", "reward"), [(Puzzle("2-1"), "sparse"), (STRICT, "cost")])
def test_sampled_returns_agree(kind, puzzle, reward):
    mdp = MDP(puzzle, slip=0.3, reward=reward)
    policy = 0.7 * np.eye(4)[mdp.solve(0.99).q.argmax(axis=1)] + 0.3 * random_policy(mdp, 1)
    count = 200 if kind == "sync" else 4000
    options = {"puzzle": puzzle, "slip": 0.3, "reward": reward}
    if kind == "sb3":
        envs = PegsVecEnv(count, **options)
        envs.seed(0)
        envs.reset()
    else:
        mode = "sync" if kind == "sync" else None
        envs = gymnasium.make_vec(ENV_ID, count, vectorization_mode=mode, **options)
        envs.reset(seed=0)

    def step(actions):
        _, rewards, ended, *rest = envs.step(actions)
        return rewards, ended if kind == "sb3" else ended | rest[0]

    def state_of():
        return mdp.index(list(envs.get_attr("board")) if kind == "sync" else envs.boards)

    returns = _sampled_returns(step, state_of, policy, count, mdp.step_limit)
    exact = mdp.value_of(policy, horizon=mdp.step_limit)[mdp.start]
    assert abs(returns.mean() - exact) < 4 * returns.std() / np.sqrt(count) + 1e-3


def test_a_seed_gives_the_same_slips_in_single_and_batched_envs():
    options = {"puzzle": "3-3", "slip": 0.5, "scramble": 4}
    native = gymnasium.make_vec(ENV_ID, 3, **options)
    sync = gymnasium.make_vec(ENV_ID, 3, vectorization_mode="sync", **options)
    assert np.array_equal(native.reset(seed=5)[0], sync.reset(seed=5)[0])
    for actions in np.random.default_rng(0).integers(4, size=(200, 3)):
        assert np.array_equal(native.step(actions)[0], sync.step(actions)[0])


def test_an_illegal_action_never_slips():
    env = JumpingPegsEnv("2-2", slip=1)
    env.reset(seed=0, options={"board": "_WWBB"})
    assert all(env.step(0)[4]["illegal"] for _ in range(10))


@pytest.mark.parametrize("slip", [-0.1, 1.1, float("nan"), "0.1", True])
def test_a_bad_slip_is_refused(slip):
    for make in (MDP, JumpingPegsEnv):
        with pytest.raises(PegsError, match="slip must be a number from 0 to 1"):
            make("2-2", slip=slip)


def test_bad_arguments_are_refused():
    mdp = MDP("2-2")
    with pytest.raises(PegsError, match="shape"):
        mdp.value_of(np.ones(30))
    with pytest.raises(PegsError, match="add up to 1"):
        mdp.value_of(mdp.legal)
    with pytest.raises(PegsError, match="gamma"):
        mdp.solve(2)
    with pytest.raises(PegsError, match="horizon"):
        mdp.solve(horizon=-1)
    with pytest.raises(PegsError):
        mdp.index("WWW_B")
    with pytest.raises(TooLargeError):
        MDP("20-20")


def test_a_sum_over_a_horizon_ends_once_it_is_settled(monkeypatch):
    mdp = MDP("1-6")
    best = np.eye(4)[mdp.solve().q.argmax(axis=1)]
    products = []
    multiply = csr_array.__matmul__
    monkeypatch.setattr(csr_array, "__matmul__", lambda *two: products.append(1) or multiply(*two))
    assert mdp.value_of(best, horizon=10_000)[mdp.start] == -13
    assert 13 <= len(products) < 100
