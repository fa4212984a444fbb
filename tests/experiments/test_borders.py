"""Where the product meets users' files, signals, threads and other libraries."""

import copy
import csv
import errno
import io
import os
import signal
from concurrent.futures import ThreadPoolExecutor

import gymnasium
import numpy as np
import optuna
import pytest
from gymnasium.wrappers import Autoreset, TransformReward
from sb3_contrib import MaskablePPO
from stable_baselines3.common.env_util import make_vec_env
from stable_baselines3.common.monitor import Monitor

from jumping_pegs import Family, GoalConditioned, JumpingPegsEnv, PegsError, Puzzle, TextPlay, solve
from jumping_pegs.utils import activity
from jumping_pegs.utils.writing import replacing
from pegs_agents.sb3_env import PegsVecEnv
from pegs_experiments import evaluate, train
from pegs_experiments.cli.output import _UnbreakableStream
from pegs_experiments.cli.progress import progress_bar
from pegs_experiments.formatting import csv_text
from pegs_experiments.runs.folder import Run
from pegs_experiments.runs.storage import load_tree
from support import ENV_ID, ROOT


def test_two_writers_of_one_path_leave_one_whole_file(tmp_path):
    path = tmp_path / "file"
    with replacing(path) as first:
        first.write(b"the first, which is longer")
        with replacing(path) as second:
            second.write(b"second")
        assert path.read_bytes() == b"second"
    assert path.read_bytes() == b"the first, which is longer"
    assert os.listdir(tmp_path) == ["file"]  # noqa: PTH208


@pytest.mark.parametrize(
    ("number", "error"), [(signal.SIGINT, KeyboardInterrupt), (signal.SIGTERM, SystemExit)]
)
@pytest.mark.parametrize("prunes", [False, True])
def test_in_python_a_signal_saves_and_raises(number, error, prunes, tmp_path):
    def interrupt(row):
        signal.raise_signal(number)
        if prunes:
            raise optuna.TrialPruned

    def objective(trial):
        return train(algo="q-table", puzzles="2-2", out=tmp_path, callback=interrupt).steps

    study = optuna.create_study()
    with pytest.raises(error):
        study.optimize(objective, n_trials=2)
    assert [trial.state.name for trial in study.trials] in (["FAIL"], ["RUNNING"])
    assert Run(tmp_path).progress().stopped == ("callback" if prunes else "interrupted")


@pytest.mark.parametrize("algo", ["ppo", "dqn"])
def test_runs_in_two_threads_have_the_weights_that_they_have_alone(algo, tmp_path):
    def weights(seed, folder):
        run = train(algo=algo, puzzles="2-2", seed=seed, steps=12_288, out=tmp_path / folder).run
        evaluate("random", "2-2", starts=5)
        return load_tree(run / "last.npz", "weights")["weights"]

    alone = [weights(0, "a"), weights(1, "b")]
    with ThreadPoolExecutor(2) as pool:
        together = list(pool.map(weights, [0, 1], "cd"))
    np.testing.assert_equal(together, alone)


@pytest.mark.parametrize("rules", [{"forward_only": True, "opposite_only": True}, {"max_jump": 0}])
def test_every_default_goal_can_be_reached(rules):
    env = GoalConditioned(JumpingPegsEnv("2-2", **rules))
    goals = set()
    for seed in range(60):
        env.reset(seed=seed)
        goals.add(env.goal_board)
    assert len(goals) > 3
    assert all(solve(Puzzle("WW_BB", goal, sides="W,B", **rules)).moves for goal in goals)


def test_goals_that_can_all_be_reached_are_still_shuffles():
    env = GoalConditioned(JumpingPegsEnv("fore-and-aft"))
    _, info = env.reset(seed=0)
    puzzle = env.unwrapped.puzzle
    shuffle = np.random.default_rng(0).permutation(puzzle.batch(puzzle.start)[0])
    assert env.goal_board == puzzle.decode(shuffle)
    assert info.keys() == env.step(0)[4].keys()


def test_goals_are_made_again_from_the_spec_and_say_when_episodes_end():
    env = gymnasium.make(GoalConditioned(gymnasium.make(ENV_ID, puzzle="1-1"), ["_WB"]).spec)
    env.reset(seed=0)
    for action in (1, 2, 2, 2, 2, 2, 2, 2, 2, 2, 2):
        observation, _, terminated, truncated, info = env.step(action)
        goals = observation["achieved_goal"], observation["desired_goal"], info
        assert env.compute_terminated(*goals) == terminated
        assert env.compute_truncated(*goals) == truncated
        if terminated:
            env.reset()


@pytest.mark.parametrize("wrap", [Monitor, Autoreset, lambda env: TransformReward(env, abs)])
def test_goals_refuse_an_inner_wrapper_that_they_would_ignore(wrap):
    with pytest.raises(PegsError, match="outside GoalConditioned"):
        GoalConditioned(wrap(JumpingPegsEnv("1-1")))


@pytest.mark.slow
def test_text_comes_through_shared_memory():
    def make():
        return TextPlay(JumpingPegsEnv("1-1"))

    plain = gymnasium.vector.SyncVectorEnv([make] * 2)
    shared = gymnasium.vector.AsyncVectorEnv([make] * 2, context="fork")
    try:
        assert shared.reset(seed=0)[0] == plain.reset(seed=0)[0]
        actions = ("move = [0, 1]", "no move")
        assert shared.step(actions)[0] == plain.step(actions)[0]
    finally:
        shared.close()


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


def test_reset_infos_are_those_of_a_dummy_vec_env():
    options = {"puzzle": "2-1", "starts": "shuffled", "max_steps": 3}
    ours = PegsVecEnv(2, **options)
    theirs = make_vec_env(ENV_ID, 2, env_kwargs=options)
    theirs._seeds = list(ours.seed(0))
    for envs in (ours, theirs):
        envs.reset()
    for actions in np.random.default_rng(0).integers(4, size=(20, 2)):
        for envs in (ours, theirs):
            envs.step(actions)
        for info, expected in zip(ours.reset_infos, theirs.reset_infos, strict=True):
            np.testing.assert_equal({key: info[key] for key in expected}, expected)


def test_a_model_may_sample_and_the_result_says_so(pegs):
    model = MaskablePPO("MlpPolicy", PegsVecEnv(1, puzzle="1-1"), seed=0)
    (greedy,) = evaluate(model, "1-1", starts="all")
    results = [evaluate(model, "1-1", starts="all", deterministic=False, seed=s) for s in (0, 0, 1)]
    steps = [each[0].scrambled_outcomes.steps.tolist() for each in results]
    assert steps[0] == steps[1] != steps[2]
    assert (results[0][0].to_dict()["sampled"], "sampled" in greedy.to_dict()) == (True, False)

    results[0].save("sampled.json")
    assert (
        "Sampling its moves"
        in pegs("report", "sampled.json", "--json").json["summary"][0]["answer"]
    )
    with pytest.raises(PegsError, match="for a Stable-Baselines3 model"):
        evaluate("pretrained", "1-1", deterministic=False)


def test_an_eval_every_that_is_shorter_than_a_round_is_named(pegs, caplog):
    pegs("train", "1-1", "--algo", "q-table", "--eval-every", 64, "--steps", 8192)
    assert caplog.text.count("eval_every is 64, but a round took up to 2,048") == 1


def test_control_codes_stay_text_in_csv():
    text = csv_text([{"name": "a\rb\x1b[31m", "n": 1}])
    assert list(csv.reader(io.StringIO(text))) == [["name", "n"], [r"a\rb\x1b[31m", "1"]]


def test_a_closed_pipe_as_windows_reports_it_ends_quietly(tmp_path, monkeypatch):
    monkeypatch.setattr("sys.platform", "win32")

    class Closed(io.TextIOWrapper):
        def write(self, text):
            raise OSError(errno.EINVAL, "Invalid argument")

    with Closed((tmp_path / "out").open("wb")) as stream:
        assert _UnbreakableStream(stream).write("text") == 4


def test_a_log_file_gets_no_progress_for_short_work(monkeypatch, capsys):
    clock = [0]
    monkeypatch.setattr(activity.time, "monotonic", lambda: clock[0])
    with progress_bar("", delay=1) as show:
        for clock[0] in (2, 4, 6, 9):
            show(0, f"second {clock[0]}")
    assert capsys.readouterr().err == "second 6 (0%)\n"


def test_help_groups_the_commands_and_shows_switches_plainly(pegs):
    shown = pegs("--help").out
    assert shown.index("Train") < shown.index("Compare ─") < shown.index("Puzzle ─")
    assert "<bool>" not in shown + pegs("train", "--help").out


def test_sizes_with_letters_are_families(pegs):
    assert (Family("n-n"), Family("m-n")) == (Family("W{n}_B{n}"), Family("W{m}_B{n}"))
    assert [row["moves"] for row in pegs("table", "n-n", "--up-to", 2, "--json").json["rows"]] == [
        3,
        8,
    ]
    for family in (["n-n"], ["--family", "n-n"]):
        results = pegs("evaluate", "exact", *family, "--up-to", 2, "--json").json["results"]
        assert [result["puzzle"] for result in results] == ["1-1", "2-2"]


def test_the_citation_has_the_version(pegs):
    version = pegs("--version").out.split()[1]
    assert f"version: {version}\n" in (ROOT / "CITATION.cff").read_text()
    assert f"## {version}\n" in (ROOT / "CHANGELOG.md").read_text()
