import numpy as np
import pytest
import torch
from sb3_contrib import MaskablePPO

from jumping_pegs import Distances, JumpingPegsEnv, Puzzle, boards_along, solve
from jumping_pegs.env.batch import Batch
from jumping_pegs.puzzle.compiled_rules import find_moves
from pegs_agents.agent import Estimator
from pegs_agents.algorithms import BUILT_IN
from pegs_agents.algorithms.ppo.learner import ppo_arguments
from pegs_agents.algorithms.value.muon import Muon
from pegs_agents.algorithms.value.symmetry import Symmetries
from pegs_agents.algorithms.value.walkers import Walkers
from pegs_agents.sb3_env import PegsVecEnv
from pegs_experiments import evaluate, load_agent, train
from pegs_experiments.evaluation.scoring import play_once
from pegs_experiments.runs.config import make_config
from pegs_experiments.runs.storage import load_tree, save_tree
from support import KINDS

SMALL = {
    "ppo": {"n_envs": 16, "batch_size": 128},
    "dqn": {"learning_starts": 128, "exploration_steps": 5000, "buffer_size": 3000, "width": 32},
    "q-table": {},
    "value": {"n_envs": 32, "batch_size": 128, "width": 32, "blocks": 1, "eval_every": 4096},
}


def learner_for(algo, **keys):
    config = make_config(algo=algo, **{"up_to": 2, **SMALL[algo], **keys})
    return config.algorithm.learner(config, config.training_puzzles), config


def advanced(learner, rounds):
    for _ in range(rounds):
        learner.advance(0.5)
    return {name: array.tobytes() for name, array in learner.weights().items()}


@pytest.mark.slow
@pytest.mark.parametrize("algo", BUILT_IN)
def test_each_agent_learns_a_small_puzzle(algo, tmp_path):
    keys = {"algo": algo, "puzzles": "2-2", **SMALL[algo]}
    trained = train(out=tmp_path / "run", steps=300_000, early_stop=True, **keys)
    assert trained.stopped == "optimal"
    assert evaluate(trained.run, "2-2")[0].moves == 8
    assert not evaluate(train(out=tmp_path / "untrained", steps=0, **keys).run, "2-2")[0].solved


@pytest.mark.parametrize("kind", KINDS)
@pytest.mark.parametrize("algo", BUILT_IN)
def test_each_agent_trains_and_plays_on_each_kind_of_puzzle(algo, kind, tmp_path):
    run = train(out=tmp_path, algo=algo, puzzles=KINDS[kind], steps=1, **SMALL[algo]).run
    (result,) = evaluate(run, KINDS[kind], starts=20)
    assert (result.trained_on, result.bfs) == (True, solve(KINDS[kind]).moves)
    # The env is the judge: the same weights, asked through `predict`, play the same episode there.
    agent = load_agent(run)
    env = JumpingPegsEnv(KINDS[kind], agent.encoder.kind)
    observation, boards, over = env.reset()[0], [env.board], [False]
    while not any(over):
        action, _ = agent.predict(observation, action_masks=env.action_masks())
        observation, _, *over, info = env.step(action)
        boards.append(env.board)
    moves = play_once(agent, KINDS[kind]).moves
    assert list(boards_along(KINDS[kind], moves)) == boards[: len(moves) + 1]
    assert result.moves == (len(boards) - 1 if info["is_success"] else None)


@pytest.mark.parametrize("algo", BUILT_IN)
def test_the_same_seed_gives_the_same_weights(algo):
    first, again, other = (advanced(learner_for(algo, seed=seed)[0], 2) for seed in (1, 1, 2))
    assert first == again != other


@pytest.mark.parametrize("algo", BUILT_IN)
def test_a_restored_learner_goes_on_exactly(algo, tmp_path):
    learner, _ = learner_for(algo)
    advanced(learner, 3)
    save_tree(tmp_path / "state.npz", {"state": learner.state()})
    expected = advanced(learner, 2)
    restored, _ = learner_for(algo)
    restored.restore(load_tree(tmp_path / "state.npz", "state")["state"])
    assert advanced(restored, 2) == expected
    assert restored.steps == learner.steps


@pytest.mark.parametrize(
    ("algo", "keys", "any_illegal"),
    [
        ("ppo", {}, False),
        ("dqn", {}, False),
        ("q-table", {}, False),
        ("ppo", {"masks": False}, True),
    ],
)
def test_masked_learners_never_try_an_illegal_action(algo, keys, any_illegal, monkeypatch):
    step, illegal = Batch.step, []

    def watched(self, actions):
        outcome = step(self, actions)
        illegal.append(outcome.illegal.any())
        return outcome

    monkeypatch.setattr(Batch, "step", watched)
    advanced(
        learner_for(algo, forward_only=True, opposite_only=True, **keys)[0],
        8 if algo == "q-table" else 4,
    )
    assert len(illegal) > 50
    assert any(illegal) == any_illegal


def test_the_dqn_target_ignores_illegal_actions_and_stays_finite():
    learner, _ = learner_for("dqn", forward_only=True, opposite_only=True)
    advanced(learner, 2)
    batch = learner.model.replay_buffer.sample(512)
    legal = batch.next_observations[:, -4:].bool()
    values = learner.model.q_net_target(batch.next_observations)
    alive = legal.any(dim=1)
    assert legal[alive].gather(1, values[alive].argmax(1, True)).all()
    assert values.isfinite().all()
    assert (~alive).any()
    assert batch.dones[~alive].all()


@pytest.mark.parametrize("masks", [True, False])
def test_lean_ppo_and_its_numpy_agent_equal_stock_maskable_ppo(masks):
    learner, config = learner_for("ppo", masks=masks)
    advanced(learner, 2)
    options = {"puzzle": config.training_puzzles, **config.env_options()}
    env = PegsVecEnv(config.n_envs, reward_scale=config.reward_scale, **options)
    shape = {"net_arch": [config.width] * config.layers}
    stock = MaskablePPO("MlpPolicy", env, policy_kwargs=shape, **ppo_arguments(config))
    stock.learn(learner.steps, use_masking=masks)
    for name in ("actions", "rewards", "returns", "advantages", "log_probs", "action_masks"):
        ours, theirs = (getattr(model.rollout_buffer, name) for model in (learner.model, stock))
        np.testing.assert_allclose(ours, theirs, atol=1e-4)
    torch.testing.assert_close(
        learner.model.policy.state_dict(), stock.policy.state_dict(), atol=1e-4, rtol=0
    )
    observations, legal = env.batch.observe(), env.action_masks()
    expected = stock.policy.get_distribution(torch.tensor(observations), legal).distribution.probs
    np.testing.assert_allclose(
        learner.agent().rate(observations, legal), expected.detach(), atol=1e-4
    )


def test_dqn_sums_as_many_rewards_as_it_looks_ahead():
    def longest(lookahead):
        learner, _ = learner_for("dqn", lookahead=lookahead, gamma=0.5, reward_scale=1)
        advanced(learner, 1)
        return float(learner.model.replay_buffer.sample(256).rewards.min())

    assert (longest(1), longest(3)) == (-1, -1.75)


class Flat(Estimator):
    """Estimates one move for every board but the goal."""

    scores = untrained = None

    def cost_to_go(self, puzzle, boards):
        return (boards != puzzle.batch(puzzle.goal)).any(axis=1).astype(float)


def targets_along(puzzle, board, **keys):
    keys = {"n_steps": 3, "epsilon": 0, "walk_length": 10**9, **keys}
    config = make_config(algo="value", puzzles=puzzle, **keys)
    walkers = Walkers(puzzle, 1, config, np.random.default_rng(0))
    walkers.boards = puzzle.batch(board)
    boards, targets = walkers.walk(Flat())
    return list(map(puzzle.decode, boards)), targets.tolist()


def test_a_trace_carries_the_goal_back_along_the_best_moves():
    for trace, targets in ((0, [2, 2, 2]), (0.5, [2.75, 2.5, 2]), (1, [4, 3, 2])):
        assert targets_along(Puzzle("4-3"), "WWWBBBW_", trace=trace)[1] == targets
    assert targets_along(Puzzle("1-1"), "BW_", n_steps=1) == (["BW_"], [1])


def test_breaking_a_rule_costs_the_detour():
    strict = Puzzle("2-2", forward_only=True, opposite_only=True)
    assert targets_along(strict, "_WWBB", n_steps=1, detour_cost=5)[1] == [1 + 5 + 1]
    assert targets_along(strict, "W_WBB", n_steps=1, detour_cost=5)[1] == [1 + 1]


def test_muon_equals_torchs():
    start, gradients = (
        torch.ones(24, 8),
        torch.randn(3, 24, 8, generator=torch.Generator().manual_seed(0)),
    )
    ours, theirs = (torch.nn.Parameter(start.clone()) for _ in range(2))
    optimisers = (
        Muon([ours], 0.1, 0.5, torch.float32),
        torch.optim.Muon([theirs], 0.1, weight_decay=0.5, momentum=0.9, ns_steps=3),
    )
    for gradient in gradients:
        ours.grad, theirs.grad = gradient.clone(), gradient.clone()
        for optimiser in optimisers:
            optimiser.step()
    torch.testing.assert_close(ours, theirs, atol=0.01, rtol=0)


@pytest.mark.parametrize(
    ("puzzle", "count"),
    [
        (Puzzle("3-3"), 2),
        (Puzzle("3-2"), 1),
        (Puzzle("square-3", forward_only=True, opposite_only=True), 2),
        (Puzzle("WW#/W_B/#BB"), 4),
        (Puzzle("WB_BW", "BW_WB", forward_only=True), 1),
        (KINDS["ring"], 2),
    ],
    ids=str,
)
def test_symmetries_keep_every_distance(puzzle, count):
    exact, symmetries = Distances(puzzle), Symmetries(puzzle)
    boards = find_moves(puzzle, exact.sample()).successors()[2]
    assert len(symmetries) == count
    assert (exact.of_batch(symmetries.canonical(boards)) == exact.of_batch(boards)).all()


@pytest.mark.slow
def test_a_table_learns_from_the_sparse_reward(tmp_path):
    for seed in range(3):
        options = {"reward": "sparse", "steps": 40_000, "seed": seed}
        run = train(algo="q-table", puzzles="2-2", out=tmp_path / str(seed), **options).run
        assert evaluate(run, "2-2")[0].moves == 8
