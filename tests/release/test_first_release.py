"""Programs and files made with the first release keep working.

`data/release-1.json` is what this file printed when it was run as a script on that release.
It is never regenerated.
"""

import hashlib
import json
import shutil
import sys
import tempfile
from pathlib import Path

import gymnasium
import numpy as np
import pytest

from pegs_agents.sb3_env import PegsVecEnv
from pegs_experiments import evaluate, load_agent, resume
from support import DATA, ENV_ID
from surface import flags, json_fields

RUNS = DATA / "format-1"
ALGOS = ("ppo", "dqn", "q-table", "value")
COMMANDS = (
    "solve 2-2 --count --all-states",
    "puzzles",
    "paper",
    "check square-3 {data}/format-1/square-3-moves.json",
    "evaluate pretrained 3-3 --starts 20 --solutions",
    "evaluate {data}/format-1/value --starts all --beam 2",
    "train 1-1 --algo q-table --out {scratch}/run",
    "sweep {data}/format-1/sweep.toml --out {scratch}/sweep",
    "report {data}/format-1/sweep {data}/format-1/value exact --beam 2",
)
EPISODES = (
    {},
    {"up_to": 3, "scramble": 9, "observation": "window"},
    {"puzzle": "square-3", "scramble": 20, "max_steps": 7},
    {"puzzle": ["WW__BB", "W__BB"], "forward_only": True, "opposite_only": True},
    {"puzzle": "3-2", "ring": True, "max_jump": 2, "observation": "window", "radius": 2},
)


def episodes(options):
    """A digest of seeded random play in each of the three environments."""
    rng, digest = np.random.default_rng(0), hashlib.sha256()

    def note(*arrays):
        for array in arrays:
            digest.update(np.asarray(array, np.float32).tobytes())

    env = gymnasium.make(ENV_ID, **options)
    note(env.reset(seed=1)[0])
    for action in rng.integers(env.action_space.n, size=300):
        *step, info = env.step(action)
        note(*step, info["action_mask"], info["puzzle_index"])
        if step[2] or step[3]:
            note(env.reset()[0])
    batch, sb3 = gymnasium.make_vec(ENV_ID, 4, **options), PegsVecEnv(4, **options)
    sb3.seed(2)
    note(batch.reset(seed=3)[0], sb3.reset())
    for actions in rng.integers(env.action_space.n, size=(200, 4)):
        note(*batch.step(actions)[:4], *sb3.step(actions)[:3])
    return digest.hexdigest()[:16]


def scores(algo):
    results = [
        evaluate(load_agent(RUNS / algo, weights=weights), starts="all")[0].to_dict(True)
        for weights in ("best", "last")
    ]
    return json.loads(json.dumps(results))


def resumed_table(scratch):
    run = shutil.copytree(RUNS / "q-table", scratch / "q-table")
    resume(run, steps=20_000)
    with np.load(run / "last.npz") as saved:
        return hashlib.sha256(saved["a0"].tobytes() + saved["a1"].tobytes()).hexdigest()[:16]


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as folder:
        recorded = {
            "flags": flags(),
            "fields": {command: json_fields(command, folder) for command in COMMANDS},
            "episodes": list(map(episodes, EPISODES)),
            "scores": {algo: scores(algo) for algo in ALGOS},
            "resumed_table": resumed_table(Path(folder)),
        }
    json.dump(recorded, sys.stdout, indent=1)
    sys.exit()

RELEASED = json.loads((DATA / "release-1.json").read_text())


def test_each_flag_is_still_there():
    now = flags()
    for command, released in RELEASED["flags"].items():
        assert set(released.split()) <= set(now[command].split()), command


@pytest.mark.slow
@pytest.mark.parametrize("command", COMMANDS, ids=lambda command: command.split()[0])
def test_each_json_field_is_still_there(command, tmp_path):
    assert set(RELEASED["fields"][command].split()) <= set(json_fields(command, tmp_path).split())


def test_seeded_episodes_are_unchanged():
    assert list(map(episodes, EPISODES)) == RELEASED["episodes"]


@pytest.mark.parametrize("algo", ALGOS)
def test_saved_runs_score_the_same(algo):
    for released, now in zip(RELEASED["scores"][algo], scores(algo), strict=True):
        assert {key: now[key] for key in released} == released


def test_a_saved_run_resumes_to_the_same_weights(tmp_path):
    assert resumed_table(tmp_path) == RELEASED["resumed_table"]


def test_a_saved_sweep_is_already_done(pegs, tmp_path):
    shutil.copytree(RUNS / "sweep", tmp_path / "sweep")
    outcome = pegs("sweep", RUNS / "sweep.toml", "--out", "sweep", "--json")
    assert (outcome.status, outcome.err) == (0, "")
    assert [run["status"] for run in outcome.json["runs"]] == ["done", "done"]


def test_a_saved_env_spec_still_builds():
    spec = gymnasium.envs.registration.EnvSpec(
        "JumpingPegs-v0",
        entry_point="jumping_pegs.env:JumpingPegsEnv",
        vector_entry_point="jumping_pegs.env.vector:JumpingPegsVectorEnv",
    )
    assert gymnasium.make(spec).reset()[0].shape == (21,)
    assert gymnasium.make_vec(spec, 2).reset()[0].shape == (2, 21)
