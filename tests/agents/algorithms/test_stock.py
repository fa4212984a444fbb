"""Any Stable-Baselines3 class trains through one adapter."""

import json

import numpy as np
import pytest
import torch
from sb3_contrib import QRDQN, MaskablePPO
from stable_baselines3 import A2C

from jumping_pegs import PegsError
from pegs_agents.algorithms.stock import NAMED
from pegs_agents.sb3_env import PegsVecEnv
from pegs_experiments import diagnose, evaluate, load_agent, resume, train
from pegs_experiments.runs.folder import Run
from pegs_experiments.runs.metrics import read_metrics
from support import untimed, weights_of

SMALL = {"puzzles": "2-1", "n_envs": 64, "eval_every": 2048, "exact_states": 0}
SETTINGS = {
    "a2c": {},
    "trpo": {"n_steps": 32, "cg_max_steps": 2},
    "qrdqn": {"learning_starts": 2500, "n_steps": 3, "train_freq": 8, "buffer_size": 3000},
    "recurrent-ppo": {"n_steps": 32, "n_epochs": 1},
}


@pytest.mark.slow
@pytest.mark.parametrize("algo", NAMED)
def test_a_named_algorithm_resumes_exactly_and_exports_its_model(algo, tmp_path):
    keys = {"algo": algo, "steps": 6144, "slip": 0.1, **SMALL, **SETTINGS[algo]}
    whole = train(out=tmp_path / "whole", **keys).run
    broken = train(out=tmp_path / "broken", callback=lambda row: row["step"] < 4096, **keys)
    assert broken.steps == 4096
    resume(broken.run)
    assert weights_of(broken.run) == weights_of(whole)
    assert untimed(broken.run) == untimed(whole)

    model = load_agent(whole).to_sb3()
    assert type(model).__module__.startswith(("stable_baselines3", "sb3_contrib"))
    assert evaluate(model, "2-1", starts="all") == evaluate(whole, "2-1", starts="all")


@pytest.mark.slow
@pytest.mark.parametrize(
    ("model_class", "arguments"),
    [
        (A2C, {"n_steps": 32}),
        (QRDQN, {"train_freq": 32, "buffer_size": 9000, "exploration_fraction": 0.6}),
    ],
)
def test_the_adapter_trains_just_as_the_class_does(model_class, arguments, tmp_path):
    trained = train(algo=model_class, steps=6144, seed=3, out=tmp_path, **SMALL, **arguments)
    env = PegsVecEnv(64, puzzle="2-1", observation="window")
    stock = model_class("MlpPolicy", env, seed=3, **arguments).learn(6144)
    ours = load_agent(trained.run, algo=model_class, weights="last").to_sb3()
    torch.testing.assert_close(ours.policy.state_dict(), stock.policy.state_dict())


@pytest.mark.slow
def test_it_learns_and_has_the_curves_and_tables_of_any_learner(pegs, tmp_path):
    outcome = pegs("train", "2-1", "--algo", "a2c", "--eval-every", 4096, "--out", "run")
    assert "Optimal on every training puzzle" in outcome.out
    curves = read_metrics(tmp_path / "run/metrics.csv")[-1]
    assert curves["exact/expected_return"] == curves["exact/optimal_return"] == -5
    assert {"episodes/regret", "exact/value_error", "train/value_loss"} <= curves.keys()
    assert curves["train/entropy"] == -curves["train/entropy_loss"]
    assert not list(tmp_path.glob("run/*.zip"))

    assert diagnose(tmp_path / "run", "2-1").expected_return == -5
    assert pegs("report", "run", "--on", "2-1", "--json").json["boards"][0]["moves"] == 5
    entry = pegs("benchmark", "run", "--track", "standard", "--quick", "--json").json
    assert entry["training"]["config"]["algo"] == "a2c"


def test_flags_come_from_the_signature_and_policy_kwargs_from_a_file(pegs, tmp_path):
    shown = " ".join(pegs("train", "--algo", "trpo", "--help").out.split())
    assert "--cg-damping" in shown
    assert "damping in the Hessian" in shown

    (tmp_path / "c.toml").write_text('[policy_kwargs]\nnet_arch = [7]\nactivation_fn = "nn.ELU"')
    flags = ["--algo", "a2c", "--config", "c.toml", "--rms-prop-eps", 0.01, "--steps", 0]
    assert pegs("train", "1-1", *flags, "--out", "run").status == 0
    agent = load_agent(tmp_path / "run")
    linear, activation = agent.to_sb3().policy.mlp_extractor.policy_net
    assert (linear.out_features, type(activation)) == (7, torch.nn.ELU)
    assert agent.to_sb3().policy.optimizer.defaults["eps"] == 0.01

    in_python = {"policy_kwargs": {"activation_fn": torch.nn.ELU}, "steps": 0}
    run = train(algo="a2c", puzzles="1-1", out=tmp_path / "python", **in_python).run
    assert load_agent(run).to_sb3().policy.activation_fn is torch.nn.ELU


@pytest.mark.parametrize(
    ("arguments", "cause"),
    [
        ("--algo stable_baselines3:SAC", "SAC cannot train here"),
        ("--algo sac", "needs continuous actions"),
        ("--algo qrdqn --policy-kwargs {n_quantiles=0}", "QRDQN cannot train here"),
        ("--algo stable_baselines3:HerReplayBuffer", "not a pegs_agents.Algorithm or an SB3 class"),
        ("--algo a2c --gamma 2", "gamma must be less than or equal to 1"),
        ("--algo a2c --n-steps 0", "n_steps must be greater than 0"),
        ("--algo a2c --policy CnnPolicy", "A2C cannot train here"),
        ("--algo a2c --policy-kwargs {depth=3}", "depth"),
        ("--algo a2c --policy-kwargs {activation_fn='os.system'}", "a class of torch.nn"),
        ("--algo qrdqn --buffer-size 100000000000", "memory"),
    ],
)
def test_what_cannot_work_gets_one_line_and_no_folder(pegs, tmp_path, arguments, cause):
    assert pegs("train", "1-1", *arguments.split(), "--out", "run").refused(cause)
    assert not (tmp_path / "run").exists()


SUBCLASS = """
from stable_baselines3 import A2C

class Mine(A2C):
    def __init__(self, policy, env, patience_left: int = 3, **kwargs):
        super().__init__(policy, env, **kwargs)
"""


@pytest.mark.slow
def test_a_subclass_has_its_bases_flags_needs_naming_and_refuses_to_resume(pegs, tmp_path):
    (tmp_path / "mine.py").write_text(SUBCLASS)
    algo = ["--algo", "mine:Mine"]
    flags = ["--patience-left", 1, "--n-steps", 64, "--observation", "board", "--steps", 1]
    assert pegs("train", "1-1", *algo, *flags, "--out", "run").status == 0
    assert json.loads((tmp_path / "run/run.json").read_text())["config"]["patience_left"] == 1

    assert pegs("evaluate", "run").refused("--algo mine:Mine")
    assert pegs("evaluate", "run", *algo).status == 0
    assert pegs("train", "--resume", "run", *algo, "--steps", 9000).refused("cannot resume")
    assert Run(tmp_path / "run").error is None
    assert pegs("train", "1-1", "--init", "run", *algo, "--steps", 0, "--out", "b").status == 0


@pytest.mark.filterwarnings("error")
def test_a_subclass_may_set_its_bases_arguments_and_take_a_number_or_a_word(tmp_path):
    class Mine(A2C):
        def __init__(self, policy, env, temperature: str | float = "auto", **kwargs):
            kwargs.setdefault("policy_kwargs", {"net_arch": [7]})
            super().__init__(policy, env, learning_rate=lambda remaining: 0.5, **kwargs)

    run = train(algo=Mine, puzzles="1-1", observation="board", steps=0, out=tmp_path).run
    policy = load_agent(run, algo=Mine).to_sb3().policy
    assert (policy.net_arch, policy.optimizer.defaults["lr"]) == ([7], 0.5)


def test_an_edited_subclass_is_refused_and_is_another_method(pegs, tmp_path):
    def with_activation(name):
        source = SUBCLASS.replace(
            "env, **", f"env, policy_kwargs={{'activation_fn': nn.{name}}}, **"
        )
        code = {"__name__": "mine", "nn": torch.nn}
        exec(source, code)
        return code["Mine"]

    for seed, name in enumerate(["Tanh", "Sigmoid"]):
        train(algo=with_activation(name), puzzles="1-1", steps=0, seed=seed, out=f"runs/{seed}")
    assert load_agent("runs/0", algo=with_activation("Tanh"))
    with pytest.raises(PegsError, match="other outputs"):
        load_agent("runs/0", algo=with_activation("Sigmoid"))
    assert len(pegs("report", "runs", "--json").json["summary"]) == 2


@pytest.mark.parametrize("algo", ["a2c", "qrdqn"])
def test_the_agent_plays_through_its_network_and_exports_a_copy(algo, tmp_path):
    agent = load_agent(train(algo=algo, puzzles="1-1", steps=0, out=tmp_path).run)
    outputs = []
    agent.network.register_forward_hook(lambda layer, inputs, output: outputs.append(output))
    for parameter in agent.to_sb3().policy.parameters():
        parameter.data.zero_()
    evaluate(agent, "1-1")
    assert outputs[0].any()


def test_a_masked_class_gets_masks(tmp_path):
    keys = {"puzzles": "1-1", "observation": "board", "n_steps": 16, "steps": 0}
    run = train(algo=MaskablePPO, out=tmp_path, **keys).run
    (result,) = evaluate(load_agent(run, algo=MaskablePPO), starts="all")
    assert not result.scrambled_outcomes.illegal_actions.any()


def test_weights_that_diverge_end_the_run_in_one_line(tmp_path):
    with pytest.raises(PegsError, match="diverged"):
        train(algo="a2c", puzzles="2-2", learning_rate=float(np.float32(3e38)), out=tmp_path)
