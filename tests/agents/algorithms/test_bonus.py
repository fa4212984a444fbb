"""A bonus changes what is learned, and no curve or score."""

import sys
from collections import Counter

import numpy as np
import pytest

from jumping_pegs import PegsError, Puzzle, successors
from pegs_agents.algorithms.shared.counts import CountBonus
from pegs_experiments import evaluate, load_agent, resume, train
from pegs_experiments.runs.folder import Run
from pegs_experiments.runs.metrics import read_metrics
from support import ROOT, untimed, weights_of

SMALL = {
    "ppo": {"n_envs": 16, "batch_size": 256, "width": 8},
    "dqn": {"n_envs": 16, "batch_size": 16, "width": 8, "learning_starts": 64, "train_freq": 8},
    "q-table": {},
}
RND = f"{ROOT}/experiments/examples/rnd.py:RND"


def run(out, algo="q-table", steps=2048, **keys):
    keys = {"puzzles": "2-2", "eval_every": 2048, "observation": "board", **SMALL[algo], **keys}
    return train(algo=algo, steps=steps, out=out, **keys).run


def noise(boards, actions, next_boards, terminated):
    return np.random.random(len(boards))


@pytest.mark.parametrize("algo", SMALL)
def test_it_sees_each_step_before_any_reset_and_the_curves_keep_the_true_reward(algo, tmp_path):
    calls = []

    def bonus(*step):
        calls.append(step)
        return np.full(len(step[0]), 100.0)

    last_row = untimed(run(tmp_path, algo, puzzles="1-1", bonus=bonus, bonus_scale=0.5))[-1]
    boards, actions, next_boards, terminated = map(np.concatenate, zip(*calls, strict=True))
    after, _ = successors("1-1", boards)
    assert len(boards) == 2048
    assert (after[np.arange(2048), actions] == next_boards).all()
    assert terminated.any()
    assert (terminated == (next_boards == Puzzle("1-1").batch("B_W")).all(axis=1)).all()
    assert last_row["train/bonus"] == 50
    assert last_row["episodes/return"] <= last_row["exact/optimal_return"] == -3


@pytest.mark.parametrize("algo", SMALL)
def test_it_is_added_in_the_units_of_the_reward(algo, tmp_path):
    """A step's cost, and a bonus that turns the sparse reward into it, teach the same."""
    same = {"gamma": 0.9} if algo == "q-table" else {"reward_scale": 0.05}

    def to_sparse(boards, actions, next_boards, terminated):
        return 1.0 + terminated

    sparse = run(tmp_path / "sparse", algo, reward="sparse", **same)
    shaped = run(tmp_path / "shaped", algo, bonus=to_sparse, **same)
    plain = run(tmp_path / "plain", algo, **same)
    idle = run(tmp_path / "idle", algo, bonus="count", bonus_scale=0, **same)
    assert weights_of(shaped) != weights_of(plain) == weights_of(idle)
    if algo != "q-table":  # Its table begins from other values under the sparse reward.
        assert weights_of(shaped) == weights_of(sparse)


def test_count_is_one_over_the_root_of_the_visits():
    puzzle = Puzzle("5-5")
    starts = np.repeat(puzzle.batch(puzzle.start), 3000, axis=0)
    boards = np.random.default_rng(0).permuted(starts, axis=1)
    visits = Counter()
    expected = []
    for board in map(bytes, boards):
        visits[board] += 1
        expected.append(visits[board] ** -0.5)
    assert CountBonus()(starts, None, boards, None) == pytest.approx(expected)


@pytest.mark.parametrize("algo", SMALL)
@pytest.mark.parametrize("bonus", ["count", noise, pytest.param(RND, marks=pytest.mark.slow)])
def test_it_resumes_exactly(algo, bonus, tmp_path):
    straight = run(tmp_path / "straight", algo, 4096, bonus=bonus)
    cut = run(tmp_path / "cut", algo, bonus=bonus)
    np.random.seed(99)
    resume(cut, steps=4096, bonus=bonus)
    assert weights_of(cut) == weights_of(straight)
    assert untimed(cut) == untimed(straight)


@pytest.mark.slow
def test_count_finds_a_goal_that_ppo_alone_does_not(tmp_path):
    keys = {"algo": "ppo", "puzzles": "5-5", "observation": "board", "reward": "sparse"}
    keys |= {"steps": 250_000, "eval_every": 32_768, "exact_states": 0}
    runs = [train(out=tmp_path / bonus, bonus=bonus, **keys).run for bonus in ("none", "count")]
    assert [evaluate(each, "5-5")[0].solved for each in runs] == [False, True]


MINE = """
import numpy as np
def flat(boards, actions, next_boards, terminated):
    return np.zeros(len(boards))
def other(boards, actions, next_boards, terminated):
    return np.ones(len(boards))
column = lambda boards, *_: np.zeros((len(boards), 1))
scalar = lambda *_: 1.0
nan = lambda boards, *_: np.full(len(boards), np.nan)
short = lambda boards: 0
class Keyed:
    def __init__(self):
        self.seen = {}
    def __call__(self, boards, *_):
        self.seen[boards.tobytes()] = 1
        return np.zeros(len(boards))
    def state(self):
        return self.seen
    def restore(self, state):
        self.seen = state
"""


@pytest.mark.parametrize(
    ("bonus", "cause"),
    [
        ("mine:column", "one number for each of 32 envs, not float64 of shape (32, 1)"),
        ("mine:scalar", "one number for each of 32 envs"),
        ("mine:nan", "the bonus mine:nan gave NaN"),
        ("mine:short", "f(boards, actions, next_boards, terminated)"),
        ("mine:Keyed", "dicts with text or whole numbers for keys"),
        ("mine:absent", "mine has no 'absent'"),
        ("cuont", "did you mean count?"),
    ],
)
def test_a_bad_bonus_gets_one_line_and_leaves_the_folder_free(bonus, cause, pegs, tmp_path):
    (tmp_path / "mine.py").write_text(MINE)
    command = ("train", "1-1", "--algo", "q-table", "--steps", 2048, "--out", "run", "--json")
    assert pegs(*command, "--bonus", bonus).refused(cause)
    assert pegs(*command, "--bonus", "mine:flat").status == 0


def test_a_late_nan_keeps_the_run_as_it_was(tmp_path):
    calls = iter(range(10**6))

    def bonus(boards, *_):
        return np.full(len(boards), 0.0 if next(calls) < 150 else np.inf)

    with pytest.raises(PegsError, match="NaN or infinity"):
        run(tmp_path, steps=10_000, bonus=bonus, checkpoint_seconds=0)
    assert Run(tmp_path).progress().steps == 4096
    assert evaluate(load_agent(tmp_path, weights="last"), "2-2")[0].moves == 8


def test_a_run_never_imports_its_bonus_and_needs_it_only_to_resume(pegs, tmp_path):
    (tmp_path / "mine.py").write_text(MINE)
    run("run", bonus="mine:flat")
    del sys.modules["mine"]
    assert pegs("evaluate", "run").status == pegs("report", "run", "--json").status == 0
    assert pegs("train", "2-2", "--init", "run", "--steps", 0, "--json").status == 0
    assert pegs("train", "--resume", "run").refused("give --bonus mine:flat")
    with pytest.raises(PegsError, match=r"pass bonus=\.\.\. to resume"):
        resume("run")
    assert "mine" not in sys.modules
    assert pegs("train", "--resume", "run", "--bonus", "mine:other").refused("keeps its bonus")
    assert pegs("train", "--resume", "run", "--bonus", "mine.py:flat", "--steps", 4096).status == 0


def test_options_that_would_change_nothing_are_refused(pegs):
    assert pegs("train", "--bonus-scale", 2).refused("a run with a bonus")
    assert pegs("train", "--algo", "value", "--bonus", "count").refused("give --algo ppo")


@pytest.mark.slow
def test_a_sweep_finds_the_bonus_beside_its_file(pegs, tmp_path):
    (tmp_path / "study").mkdir()
    (tmp_path / "study/mine.py").write_text(MINE)
    (tmp_path / "study/sweep.toml").write_text(
        'algo = "q-table"\npuzzles = "1-1"\nsteps = 2048\n[grid]\nbonus = ["none", "mine.py:other"]'
    )
    runs = pegs("sweep", "study/sweep.toml", "--out", "runs", "--json").json["runs"]
    rows = [read_metrics(tmp_path / each["run"] / "metrics.csv")[-1] for each in runs]
    assert [row.get("train/bonus") for row in rows] == [None, 1]
