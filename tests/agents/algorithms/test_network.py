"""A user's torch module in `ppo`, `dqn` and `value`."""

import math
import sys
from functools import partial

import numpy as np
import pytest
import torch
from torch import nn

from jumping_pegs import PegsError, Puzzle
from pegs_agents.algorithms.value.conv import ConvNetwork
from pegs_agents.algorithms.value.mlp import ResidualMlp
from pegs_experiments import benchmark, diagnose, evaluate, load_agent, resume, train
from pegs_experiments.runs.folder import Run
from support import ROOT, untimed, weights_of

SMALL = {
    "ppo": {"n_envs": 16, "batch_size": 256, "observation": "board"},
    "dqn": {"n_envs": 16, "batch_size": 16, "learning_starts": 64, "train_freq": 8},
    "value": {"n_envs": 32, "batch_size": 128, "eval_starts": 0},
}
EXAMPLE = f"{ROOT}/experiments/examples/any_size.py:RowNetwork"


def run(out, algo, steps=2048, **keys):
    keys = {"puzzles": "2-2", "eval_every": 2048, **SMALL[algo], **keys}
    return train(algo=algo, steps=steps, out=out, **keys).run


def plain(shape, outputs):
    return nn.Sequential(nn.Linear(math.prod(shape), 32), nn.ReLU(), nn.Linear(32, outputs))


class Awkward(nn.Module):
    """It draws random numbers, keeps statistics, and has lazy, frozen and unused parameters."""

    def __init__(self, shape, outputs):
        super().__init__()
        layers = [nn.LazyLinear(8), nn.BatchNorm1d(8), nn.Dropout(0.2), nn.Linear(8, outputs)]
        self.layers = nn.Sequential(*layers)
        self.layers[1].bias.requires_grad = False
        self.unused = nn.Linear(1, 1)

    def forward(self, observations):
        return self.layers(observations)


@pytest.mark.slow
@pytest.mark.parametrize("algo", SMALL)
def test_it_learns_and_is_evaluated_and_diagnosed(algo, tmp_path):
    keys = {"exploration_steps": 4096} if algo == "dqn" else {}
    folder = run(tmp_path, algo, 100_000, network=plain, early_stop=True, patience=1, **keys)
    agent = load_agent(folder, network=plain)
    assert evaluate(agent, "2-2")[0].moves == 8
    found = diagnose(agent, "2-2")
    assert found.expected_return == -8
    assert math.isfinite(found.value_error)
    assert agent.why_unreadable(Puzzle("3-3"))


@pytest.mark.slow
@pytest.mark.parametrize("algo", SMALL)
def test_it_resumes_exactly_and_plays_without_dropout(algo, tmp_path):
    keys = {"network": Awkward, "minutes": 10**9, "early_stop": False}  # No schedule moves.
    straight = run(
        tmp_path / "straight", algo, None, callback=lambda row: row["step"] < 4096, **keys
    )
    cut = run(tmp_path / "cut", algo, None, callback=lambda row: row["step"] < 2048, **keys)
    torch.manual_seed(99)
    resume(cut, network=Awkward, callback=lambda row: row["step"] < 4096)
    assert weights_of(cut) == weights_of(straight)
    assert untimed(cut) == untimed(straight)

    agent = load_agent(cut, network=Awkward)
    puzzle = Puzzle("2-2")
    question = (puzzle, puzzle.batch("WW_BB"), np.ones((1, 4), bool))
    assert (agent.scores(*question) == agent.scores(*question)).all()


@pytest.mark.parametrize(
    ("name", "make"),
    [
        ("mlp", partial(ResidualMlp, width=8, blocks=1)),
        ("conv", partial(ConvNetwork, width=8, blocks=1, counts=True, modes=4, ring=False)),
    ],
)
def test_our_own_value_networks_have_the_same_interface(name, make, tmp_path):
    observation = "planes" if name == "conv" else "board"
    ours = run(tmp_path / "ours", "value", 0, network=name, width=8, blocks=1, symmetry=False)
    theirs = run(tmp_path / "theirs", "value", 0, network=make, observation=observation)
    their_weights = [data for name, data in weights_of(theirs).items() if "probe" not in name]
    assert list(weights_of(ours).values()) == their_weights
    agent = load_agent(theirs, network=make)
    assert (agent.why_unreadable(Puzzle("9-9")) is None) == (name == "conv")


@pytest.mark.slow
def test_the_example_searches_and_enters_the_track_size(tmp_path):
    keys = {"puzzles": None, "up_to": 3, "n_envs": 128, "eval_every": 10**6}
    folder = run(tmp_path, "value", 40_000, network=EXAMPLE, **keys)
    agent = load_agent(folder, network=EXAMPLE)
    (result,) = evaluate(agent, "4-4", beam=16)
    assert (result.trained_on, result.solved) == (False, True)
    assert result.search.untrained is not None

    entry = benchmark(folder, "size", quick=True, network=EXAMPLE)
    assert [size.unreadable for size in entry.sizes] == [None] * 5
    assert entry.trained_outside == []


@pytest.mark.parametrize("algo", ["ppo", "dqn"])
def test_any_size_lets_a_policy_play_other_sizes(algo, tmp_path):
    folder = run(tmp_path, algo, 0, network=EXAMPLE, observation=None)
    agent = load_agent(folder, network=EXAMPLE)
    assert agent.encoder.kind == "planes"
    assert evaluate(agent, "7-6")[0].trained_on is False
    assert "grid" in agent.why_unreadable(Puzzle("square-3"))


MINE = """
import torch
from torch import nn
def good(shape, outputs):
    return nn.Linear(shape[0], outputs)
def wide(shape, outputs):
    return nn.Linear(shape[0], outputs + 1)
def deaf(shape, outputs):
    return nn.Linear(3, outputs)
def nan(shape, outputs):
    network = good(shape, outputs)
    nn.init.constant_(network.bias, float("nan"))
    return network
def flat(shape, outputs):
    return nn.Sequential(nn.BatchNorm2d(1), good(shape, outputs))
def frozen(shape, outputs):
    return good(shape, outputs).requires_grad_(False)
def liar(shape, outputs):
    network = good(shape, outputs)
    network.any_size = True
    return network
nothing = lambda shape, outputs: None
short = lambda shape: None
made = nn.Linear(1, 1)
"""


@pytest.mark.parametrize("algo", SMALL)
@pytest.mark.parametrize(
    ("name", "cause"),
    [
        ("wide", "mine:wide must return shape (2, "),
        ("deaf", "mine:deaf failed on a batch of shape (2, 9)"),
        ("flat", "mine:flat failed on a batch"),
        ("frozen", "no parameter to train"),
        ("liar", "mine:liar failed on a batch of shape (2, 18)"),
        ("nan", "mine:nan gave NaN"),
        ("nothing", "not a torch module"),
        ("short", "f(shape, outputs)"),
        ("made", "name the class"),
    ],
)
def test_a_bad_network_gets_one_line_before_any_folder(algo, name, cause, pegs, tmp_path):
    (tmp_path / "mine.py").write_text(MINE)
    flags = ("--algo", algo, "--observation", "board", "--network", f"mine:{name}", "--out", "run")
    assert pegs("train", "1-1", *flags).refused(cause)
    assert not (tmp_path / "run").exists()


def test_a_run_never_imports_its_network(pegs, tmp_path):
    (tmp_path / "mine.py").write_text(MINE)
    flags = ("--algo", "dqn", "--steps", 0, "--network", "mine:good", "--out", "run")
    assert "watch run --network mine:good" in pegs("train", "1-1", *flags).out
    del sys.modules["mine"]

    for command in ("evaluate run", "watch run", "train --resume run", "train --init run"):
        assert pegs(*command.split()).refused("give --network mine:good")
    (saved,) = pegs("report", "run", "--json").json["boards"]
    assert "mine" not in sys.modules

    assert pegs("report", "run", "--network", "mine:good", "--json").json["boards"] == [saved]
    (tmp_path / "other.py").write_text(MINE)
    for wrong in ("mine:wide", "other:good"):
        assert pegs("evaluate", "run", "--network", wrong).refused("keeps its network")
        assert pegs("report", "run", "--network", wrong).refused("none of these runs")
    assert pegs("evaluate", "pretrained", "--network", "mine:good").refused("keeps its network")
    child = pegs("train", "1-1", "--init", "run", "--network", "mine:good", "--steps", 0, "--json")
    assert Run(tmp_path / child.json["run"]).config.network == "mine:good"


@pytest.mark.parametrize(
    ("algo", "key"), [("ppo", "layers"), ("value", "width"), ("value", "modes")]
)
def test_the_sizes_of_our_networks_are_refused(algo, key):
    with pytest.raises(PegsError, match=f"{key} is a setting of the"):
        train(algo=algo, network=plain, **{key: 7})


def test_a_run_that_its_callback_ends_at_once_is_kept(tmp_path):
    with pytest.raises(ZeroDivisionError):
        run(tmp_path, "dqn", network=plain, callback=lambda row: 1 / 0)
    assert Run(tmp_path).progress().stopped == "callback"
