"""The settings that we pass to SB3 have its names, and files with the old names still open."""

import shutil

import pytest

from jumping_pegs import PegsError
from pegs_experiments import benchmark, load_agent, train
from pegs_experiments.benchmarking.saved import load_entry
from pegs_experiments.runs import config
from pegs_experiments.runs.folder import Run
from pegs_experiments.runs.metrics import read_metrics
from support import DATA, weights_of

STORED = DATA / "release-4"
DQN = {
    "train_freq": 2,
    "lookahead": 2,
    "learning_starts": 64,
    "target_update_interval": 256,
    "exploration_final_eps": 0.1,
}


def test_a_stored_run_entry_and_config_file_get_the_new_names(pegs, tmp_path, caplog):
    config._warn_of_n_steps.cache_clear()
    trained = pegs("train", "--config", STORED / "dqn.toml", "--out", "run", "--json").json
    assert "n_steps is read as train_freq" in caplog.text
    for settings in (
        Run(STORED / "runs/dqn").config.model_dump(),
        load_entry(STORED / "entries/dqn.json").training.config,
        Run(tmp_path / trained["run"]).config.model_dump(),
    ):
        assert DQN.items() <= settings.items()
        assert "n_steps" not in settings


def test_a_stored_entry_is_pooled_with_a_new_seed_of_its_run(pegs, tmp_path):
    shutil.copy(STORED / "entries/dqn.json", tmp_path)
    run = train(STORED / "dqn.toml", seed=1, out=tmp_path / "run").run
    benchmark(run, "standard", quick=True).save(tmp_path / "new.json")
    rows = pegs("leaderboard", "dqn.json", "new.json", "--json").json["rows"]
    assert [row["seeds"] for row in rows if not row["baseline"]] == [[0, 1]]


def test_a_flag_beats_the_files_old_key_and_value_keeps_its_own(pegs, tmp_path):
    (tmp_path / "c.toml").write_text('puzzles = "1-1"\nsteps = 0\ntrace = 0.5\nepochs = 3')
    ppo = Run(train(tmp_path / "c.toml", gae_lambda=0.7, out="ppo").run).config
    value = Run(train(tmp_path / "c.toml", algo="value", out="value").run).config
    assert (ppo.gae_lambda, ppo.n_epochs, value.trace, value.epochs) == (0.7, 3, 0.5, 3)

    (tmp_path / "c.toml").write_text("trace = 0.5\ngae_lambda = 0.6")
    assert pegs("train", "--config", "c.toml").refused("give only gae_lambda")


@pytest.mark.parametrize(
    ("arguments", "cause"),
    [
        ("--trace 0.9", "trace is now called gae_lambda"),
        ("--algo ppo --epochs 2", "epochs is now called n_epochs"),
        ("--algo dqn --warm-up 9", "warm_up is now called learning_starts"),
        ("--target-every 9", "target_every is now called target_update_interval"),
        ("--algo dqn --epsilon 0.1", "exploration_final_eps"),
        ("--algo dqn --n-steps 3", "train_freq counts the steps between updates, and lookahead is"),
        ("--algo dqn --exploration-fraction 0.1 --exploration-steps 5", "without exploration_frac"),
        ("--total-timesteps 9", "called steps"),
        ("--policy-kwargs {net_arch=[8]}", "width, layers or network"),
    ],
)
def test_an_old_or_a_missing_name_gets_the_one_to_use(pegs, arguments, cause):
    assert pegs("train", *arguments.split()).refused(cause)


def test_in_python_too():
    with pytest.raises(PegsError, match="gae_lambda"):
        train(trace=0.9)


PPO_KEYS = {"algo": "ppo", "n_envs": 8, "batch_size": 64, "steps": 512}
DQN_KEYS = {"algo": "dqn", "n_envs": 64, "learning_starts": 0, "batch_size": 16, "steps": 2048}
DQN_KEYS |= {"target_update_interval": 256}


@pytest.mark.parametrize(
    ("keys", "changes"),
    [
        (PPO_KEYS, {"clip_range": 0.01, "clip_range_vf": 0.001, "normalize_advantage": False}),
        (PPO_KEYS, {"vf_coef": 0.1, "max_grad_norm": 0.001, "target_kl": 1e-9}),
        (DQN_KEYS, {"tau": 0.1, "gradient_steps": 2, "max_grad_norm": 1e-4}),
        (DQN_KEYS, {"exploration_initial_eps": 0.2, "exploration_fraction": 0.1}),
    ],
)
def test_each_of_sb3s_arguments_takes_effect(keys, changes, tmp_path):
    usual = weights_of(train(puzzles="2-1", width=8, out=tmp_path / "usual", **keys).run)
    for key, value in changes.items():
        run = train(puzzles="2-1", width=8, out=tmp_path / key, **keys, **{key: value}).run
        assert weights_of(run) != usual, key


def test_exploration_fraction_is_a_share_of_the_budget(tmp_path):
    keys = DQN_KEYS | {"steps": 8192, "eval_every": 2048, "exploration_final_eps": 0.2}
    run = train(puzzles="2-1", width=8, exploration_fraction=0.5, out=tmp_path, **keys).run
    rates = [row["train/exploration"] for row in read_metrics(run / "metrics.csv")[1:]]
    assert rates == pytest.approx([0.6, 0.2, 0.2, 0.2])
    assert load_agent(run).to_sb3().exploration_fraction == 0.5
