"""A user's bonus is known by its source and a network by its outputs. Both resume exactly."""

import json
import math
import sys
from functools import partial
from pathlib import Path

import numpy as np
import pytest
import torch
from torch import nn

from jumping_pegs import PegsError, Puzzle
from pegs_experiments import evaluate, load_agent, resume, train
from pegs_experiments.runs.config import make_config
from pegs_experiments.runs.storage import load_tree, save_tree
from support import python, untimed, weights_of

SMALL = {
    "q-table": {},
    "ppo": {"n_envs": 16, "batch_size": 256, "observation": "board"},
    "dqn": {
        "n_envs": 16,
        "batch_size": 16,
        "learning_starts": 64,
        "train_freq": 8,
        "target_update_interval": 2048,
    },
    "value": {"n_envs": 32, "batch_size": 128, "eval_starts": 0, "starts": "standard"},
}
NEURAL = ["ppo", "dqn", "value"]
MINE = """
from functools import partial
import numpy as np
from torch import nn

SCALE = 0.1
CONFIG = {"weight": np.array([3.0])}
def helper(boards):
    return [SCALE * 1 for _ in boards]
def f(boards, actions, next_boards, terminated):
    return helper(boards)
def configured(boards, *_):
    return TERMS[0](boards) * CONFIG["weight"]
TERMS = [helper]
def scaled(scale, boards, *_):
    return np.full(len(boards), scale)
bound = partial(scaled, 0.25)
def net(shape, outputs):
    return nn.Sequential(nn.Linear(shape[0], 16), nn.ReLU(), nn.Linear(16, outputs))
"""


def run(out, algo="q-table", steps=2048, **keys):
    keys = {"puzzles": "2-2", "eval_every": 2048, **SMALL[algo], **keys}
    return train(algo=algo, steps=steps, out=out, **keys).run


def write_mine(old="", new=""):
    """Write the module, with an edit, as if for another process."""
    assert old in MINE
    Path("mine.py").write_text(MINE.replace(old, new) if old else MINE)
    sys.modules.pop("mine", None)


@pytest.fixture(autouse=True)
def no_bytecode(monkeypatch):
    """Python takes a file of the same size, written within a second, for the same."""
    monkeypatch.setattr(sys, "dont_write_bytecode", True)


def methods(pegs, *arguments):
    return len(pegs("report", "runs", "--on", "2-2", *arguments, "--json").json["summary"])


@pytest.mark.parametrize(
    ("function", "old", "new", "name"),
    [
        ("f", "return helper(boards)", "return helper(next_boards)", "mine"),
        ("f", "SCALE * 1", "SCALE * 2", "mine"),
        ("f", "SCALE = 0.1", "SCALE = 0.2", "mine"),
        ("configured", "3.0", "4.0", None),
        ("configured", "SCALE * 1", "SCALE * 2", None),
        ("bound", "0.25", "0.5", None),
    ],
)
def test_an_edited_bonus_is_another_method_and_cannot_resume(function, old, new, name, pegs):
    bonus = f"mine.py:{function}"
    write_mine()
    run("runs/0", bonus=bonus, name=name)
    write_mine(old, new)
    run("runs/1", bonus=bonus, name=name, seed=1)
    assert methods(pegs) == 2
    assert pegs("train", "--resume", "runs/0", "--bonus", bonus).refused("undo the change")


def test_the_code_that_runs_is_hashed_and_not_the_file_as_it_is_now(pegs):
    write_mine()
    run("runs/0", bonus="mine:f")
    Path("mine.py").write_text(MINE.replace("SCALE * 1", "SCALE * 5"))
    run("runs/1", bonus="mine:f", seed=1)
    assert methods(pegs) == 1

    del sys.modules["mine"]
    run("runs/2", bonus="mine:f", seed=2)
    summary = pegs("report", "runs", "--on", "2-2", "--json").json["summary"]
    assert ["code_hashes.bonus=" in row["experiment"] for row in summary] == [True, True]


def test_an_edit_in_a_helper_module_counts(pegs):
    Path("outer.py").write_text("import mine\ndef g(boards, *_):\n    return mine.helper(boards)")
    write_mine()
    run("run", bonus="outer:g")
    write_mine("SCALE * 1", "SCALE * 2")
    del sys.modules["outer"]
    assert pegs("train", "--resume", "run", "--bonus", "outer:g").refused("other code")


def test_a_bonus_may_write_to_an_open_file(tmp_path):
    with (tmp_path / "log").open("w") as log:

        def bonus(boards, *_):
            print("step", file=log)
            return np.zeros(len(boards))

        assert resume(run(tmp_path / "run", bonus=bonus), steps=4096, bonus=bonus).steps == 4096


def test_an_edit_elsewhere_in_the_file_changes_nothing(pegs):
    write_mine()
    run("runs/0", bonus="mine.py:f")
    write_mine("nn.ReLU()", "nn.Tanh()")
    Path("mine.py").write_text("# Moved down.\n" + Path("mine.py").read_text())
    run("runs/1", bonus="mine.py:f", seed=1)
    assert methods(pegs) == 1
    assert resume("runs/0", bonus="mine:f", steps=4096).steps == 4096


@pytest.mark.parametrize(("name", "count"), [(None, 2), ("mine", 1)])
def test_a_partial_is_pooled_only_under_a_name(name, count, pegs):
    write_mine()
    for seed in range(2):
        run(f"runs/{seed}", bonus="mine:bound", seed=seed, name=name)
    assert methods(pegs) == count


@pytest.mark.slow
def test_a_sweep_refuses_to_add_a_seed_with_an_edited_bonus(pegs):
    config = 'algo = "q-table"\npuzzles = "1-1"\nsteps = 64\nbonus = "mine.py:f"\n[grid]\nseed = '
    write_mine()
    Path("s.toml").write_text(config + "[0]")
    assert pegs("sweep", "s.toml", "--out", "runs").status == 0
    write_mine("SCALE = 0.1", "SCALE = 0.25")
    Path("s.toml").write_text(config + "[0, 1]")
    assert pegs("sweep", "s.toml", "--out", "runs").refused("other code as its bonus")


@pytest.mark.parametrize("algo", NEURAL)
@pytest.mark.parametrize(("old", "new"), [("ReLU", "Tanh"), ("16", "24")])
def test_another_network_of_the_same_name_is_refused(algo, old, new, pegs):
    write_mine()
    run("runs/0", algo, steps=0, network="mine.py:net")
    write_mine(old, new)
    for command in ("evaluate", "report", "train --resume", "train 2-2 --init"):
        refusal = pegs(*command.split(), "runs/0", "--network", "mine.py:net")
        assert refusal.refused("another network")

    run("runs/1", algo, steps=0, network="mine.py:net", seed=1)
    assert methods(pegs) == methods(pegs, "--network", "mine.py:net") == 2


def test_an_edited_network_with_the_same_outputs_plays_but_does_not_resume(pegs):
    write_mine()
    run("run", "dqn", steps=0, network="mine.py:net")
    write_mine("nn.ReLU()", "nn.Sequential(nn.ReLU(), nn.Dropout(0.5))")
    assert pegs("evaluate", "run", "--network", "mine.py:net").status == 0
    assert pegs("train", "--resume", "run", "--network", "mine.py:net").refused("other code")


def test_init_on_a_board_of_another_size_does_not_blame_the_code(pegs):
    write_mine()
    run("run", "dqn", steps=0, network="mine.py:net")
    assert pegs("train", "3-3", "--init", "run", "--network", "mine:net").refused(
        "do not fit: this"
    )


def test_the_actor_and_the_critic_begin_with_different_weights():
    weights = learner_of("ppo", Transposed).weights()
    assert not np.array_equal(weights["module.first"], weights["critic.module.first"])


def test_a_run_without_hashes_and_probes_opens_and_resumes(pegs):
    write_mine()
    code = {"network": "mine.py:net", "bonus": "mine.py:f"}
    folder = run("run", "dqn", **code)
    record = json.loads((folder / "run.json").read_text())
    del record["config"]["code_hashes"]
    (folder / "run.json").write_text(json.dumps(record | {"format": 3}))
    tree = load_tree(folder / "last.npz", "weights", "progress", "learner", "diagnostics")
    del tree["learner"]["bonus_is_stateful"]
    del tree["weights"]["probe.observations"], tree["weights"]["probe.outputs"]
    save_tree(folder / "last.npz", tree)

    assert evaluate(load_agent(folder, weights="last", network=code["network"]), "2-2")
    assert resume(folder, steps=4096, **code).steps == 4096


class RandomFeatures(nn.Module):
    def __init__(self, shape, outputs):
        super().__init__()
        self.register_buffer("features", torch.randn(math.prod(shape), 64), persistent=False)
        self.last = nn.Linear(64, outputs)

    def forward(self, observations):
        return self.last((observations @ self.features).relu())


class UnseededFeatures(RandomFeatures):
    def __init__(self, shape, outputs):
        super().__init__(shape, outputs)
        self.features = torch.tensor(np.random.default_rng().normal(size=(15, 64))).float()


def learner_of(algo, network):
    config = make_config(algo=algo, puzzles="2-2", network=network, **SMALL[algo])
    return config.algorithm.learner(config, config.training_puzzles)


def test_fixed_random_features_are_the_same_in_training_in_the_target_and_in_play():
    learner = learner_of("dqn", RandomFeatures)
    puzzle = Puzzle("2-2")
    agent = learner.agent()
    observations = agent.encoder.encode(puzzle, puzzle.batch(puzzle.start))
    played = agent._network(observations)
    for network in (learner.model.q_net, learner.model.q_net_target):
        assert network.q_net(torch.tensor(observations)).detach().numpy() == pytest.approx(played)


@pytest.mark.parametrize("algo", NEURAL)
def test_a_network_that_cannot_be_rebuilt_is_refused_before_training(algo, tmp_path):
    with pytest.raises(PegsError, match="not in its state_dict"):
        run(tmp_path / "run", algo, network=UnseededFeatures)
    assert not (tmp_path / "run/run.json").exists()


def test_the_target_network_equals_the_network_after_a_copy():
    def normed(shape, outputs):
        return nn.utils.parametrizations.spectral_norm(nn.Linear(shape[0], outputs))

    learner = learner_of("dqn", normed)
    learner.advance(0)
    model = learner.model
    model._n_calls = -1  # The next call makes a copy.
    model._on_step()
    torch.testing.assert_close(model.q_net_target.state_dict(), model.q_net.state_dict())


class Transposed(nn.Module):
    def __init__(self, shape, outputs):
        super().__init__()
        self.first = nn.Parameter(torch.randn(16, math.prod(shape)).T / 4)
        self.last = nn.Linear(16, outputs)

    def forward(self, observations):
        return self.last((observations @ self.first).relu())


@pytest.mark.parametrize("algo", ["ppo", "dqn"])
def test_a_parameter_with_other_strides_resumes_exactly(algo, tmp_path):
    straight = run(tmp_path / "straight", algo, 4096, network=Transposed)
    cut = run(tmp_path / "cut", algo, network=Transposed)
    resume(cut, steps=4096, network=Transposed)
    assert weights_of(cut) == weights_of(straight)


class WithExtraState(Transposed):
    def get_extra_state(self):
        return {"calls": 0}

    def set_extra_state(self, state):
        pass


class InBfloat16(Transposed):
    def __init__(self, shape, outputs):
        super().__init__(shape, outputs)
        self.bfloat16()

    def forward(self, observations):
        return super().forward(observations.bfloat16())


@pytest.mark.parametrize("network", [WithExtraState, InBfloat16])
def test_a_state_that_cannot_be_saved_gets_one_line_before_training(network, tmp_path):
    with pytest.raises(PegsError, match="cannot be saved"):
        run(tmp_path / "run", "ppo", network=network)
    assert not (tmp_path / "run").exists()


class Forgetful:
    def __init__(self):
        self.calls = 0

    def __call__(self, boards, *_):
        self.calls += 1
        return np.full(len(boards), 1 / self.calls)


def forgetful_closure():
    seen = {}

    def bonus(boards, *_):
        seen[boards.tobytes()] = True
        return np.full(len(boards), 1 / len(seen))

    return bonus


def constant(value, boards, *_):
    return np.full(len(boards), value)


@pytest.mark.parametrize(
    "pair",
    [
        (Forgetful, Forgetful),
        (forgetful_closure(), forgetful_closure()),
    ],
)
def test_a_bonus_that_no_longer_holds_what_it_held_cannot_resume(pair, tmp_path):
    first, second = pair
    run(tmp_path, bonus=first)
    before = weights_of(tmp_path)
    with pytest.raises(PegsError, match=r"needs state\(\) and restore"):
        resume(tmp_path, steps=4096, bonus=second)
    assert weights_of(tmp_path) == before


class Scaled:
    def __init__(self, scale):
        self.scale = scale
        self.calls = 0

    def __call__(self, boards, *_):
        self.calls += 1
        return np.full(len(boards), self.scale / self.calls)

    def state(self):
        return self.calls

    def restore(self, state):
        self.calls = state


@pytest.mark.parametrize("make", [Scaled, partial(partial, constant)])
def test_an_object_or_a_partial_resumes_only_with_its_own_arguments(make, tmp_path):
    first = make(1)
    run(tmp_path, bonus=first)
    with pytest.raises(PegsError, match=r"other values|had scale = 1"):
        resume(tmp_path, steps=4096, bonus=make(100))
    assert resume(tmp_path, steps=4096, bonus=first).steps == 4096
    assert resume(tmp_path, steps=6144, bonus=make(1)).steps == 6144


@pytest.mark.slow
def test_a_bonus_whose_values_are_fixed_resumes_in_another_process(pegs):
    Path("fixed.py").write_text(
        "import torch\n"
        "class Fixed:\n"
        "    def __init__(self):\n"
        "        self.names = {'a', 'b', 'c', 'd'}\n"
        "        self.network = torch.nn.Linear(5, 1)\n"
        "    def __call__(self, boards, *_):\n"
        "        return self.network(torch.tensor(boards).float())[:, 0]\n"
    )
    straight = run("straight", steps=4096, bonus="fixed:Fixed")
    run("cut", bonus="fixed:Fixed")
    python("import pegs_experiments as p; p.resume('cut', steps=4096, bonus='fixed:Fixed')")
    assert weights_of(Path("cut")) == weights_of(straight)


class WithAdam:
    def __init__(self):
        self.network = nn.Linear(5, 1)
        self.optimiser = torch.optim.Adam(self.network.parameters())
        self.scale = np.float32(1)

    def __call__(self, boards, *_):
        errors = self.network(torch.tensor(boards).float())[:, 0].square()
        self.optimiser.zero_grad()
        errors.mean().backward()
        self.optimiser.step()
        self.scale = self.scale * 0.999
        return errors * float(self.scale)

    def state(self):
        weights = self.network.state_dict()
        return {"weights": weights, "adam": self.optimiser.state_dict(), "scale": self.scale}

    def restore(self, state):
        self.network.load_state_dict({k: torch.from_numpy(v) for k, v in state["weights"].items()})
        self.optimiser.load_state_dict(state["adam"])
        self.scale = state["scale"]
        assert type(self.scale) is np.float32


def test_a_state_with_adam_and_a_numpy_number_resumes_exactly(tmp_path):
    straight = run(tmp_path / "straight", steps=4096, bonus=WithAdam)
    cut = run(tmp_path / "cut", bonus=WithAdam)
    resume(cut, steps=4096, bonus=WithAdam)
    assert weights_of(cut) == weights_of(straight)
    assert untimed(cut) == untimed(straight)


@pytest.mark.parametrize("algo", ["q-table", "ppo", "dqn"])
def test_a_bonus_that_asks_is_told_of_the_step_limit(algo, tmp_path):
    flags = []

    def episodic(boards, actions, next_boards, terminated, truncated):
        flags.append(truncated)
        return np.zeros(len(boards))

    run(tmp_path, algo, bonus=episodic, max_steps=4)  # No episode of 2-2 is solved so soon.
    assert [step.all() for step in flags[:8]] == [False, False, False, True] * 2
