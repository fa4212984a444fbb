"""Observe what the installed code offers, and what it makes of a release's files.

`data/release-N.json` is what `python observing.py N` printed on that release, with `tests` on the
path. It is never regenerated. Each of its keys is the name of a function here, and each release
has only some of them.
"""

import hashlib
import inspect
import io
import json
import shutil
import sys
import tempfile
from contextlib import redirect_stdout
from importlib import import_module
from pathlib import Path

import gymnasium
import numpy as np
import typer

from jumping_pegs import Distances, Puzzle
from pegs_agents.sb3_env import PegsVecEnv
from pegs_experiments import cli, evaluate, load_agent, resume
from pegs_experiments.evaluation.start_boards import StartBoards
from release.releases import RELEASES
from support import DATA, ENV_ID, weights_of

EPISODES = (
    {},
    {"up_to": 3, "scramble": 9, "observation": "window"},
    {"puzzle": "square-3", "scramble": 20, "max_steps": 7},
    {"puzzle": ["WW__BB", "W__BB"], "forward_only": True, "opposite_only": True},
    {"puzzle": "3-2", "ring": True, "max_jump": 2, "observation": "window", "radius": 2},
)
SAMPLES = (
    (Puzzle("5-5"), 40, 0),
    (Puzzle("4-3", forward_only=True), 20, 3),
    (Puzzle("square-3"), "all", 1),
    (Puzzle("20-20"), 10, 2),
    (Puzzle("square-7", forward_only=True), 3, 4),
)
EVALUATIONS = {
    "window": ("pretrained", ["4-4", "20-20"], {"starts": 50, "seed": 7}),
    "given": ("pretrained", "2-2", {"starts": ["W_WBB", "BW_WB", "BB_WW"]}),
    "random": ("random", ["1-1", "2-2"], {"starts": 20, "seed": 5}),
    "exact": ("exact", "square-3", {"starts": 30}),
    "table": (DATA / "format-2/q-table", None, {"starts": "all"}),
    "conv": (DATA / "format-2/conv", "2-2", {"starts": "all"}),
    "beam": (DATA / "format-2/conv", "2-2", {"starts": 10, "beam": 3}),
}


def digest(data):
    return hashlib.sha256(data).hexdigest()[:16]


def printed(*arguments):
    with redirect_stdout(io.StringIO()) as out:
        assert cli.run([*map(str, arguments), "--json"]) == 0
    return json.loads(out.getvalue())


def parameters(thing):
    """The names of a function's or a class's parameters, in order."""
    if "pegs" not in str(getattr(thing, "__module__", "")) or not callable(thing):
        return []
    try:
        found = inspect.signature(thing).parameters.values()
    except ValueError:
        return []
    return [p.name for p in found if p.kind in (p.POSITIONAL_OR_KEYWORD, p.KEYWORD_ONLY)]


def names():
    """The parameters of each name that a package lists."""
    packages = map(import_module, ("jumping_pegs", "pegs_agents", "pegs_experiments"))
    return {
        f"{package.__name__}:{name}": " ".join(parameters(getattr(package, name)))
        for package in packages
        for name in package.__all__
    }


def flags():
    commands = typer.main.get_command(cli.make_app([])).commands
    return {
        name: " ".join(flag for p in command.params for flag in [*p.opts, *p.secondary_opts])
        for name, command in commands.items()
    }


def field_paths(value, path=""):
    if isinstance(value, list):
        return {field for item in value for field in field_paths(item, path)}
    if isinstance(value, dict):
        return {
            f for k, v in value.items() for f in [f"{path}.{k}", *field_paths(v, f"{path}.{k}")]
        }
    return set()


def fields(command):
    with tempfile.TemporaryDirectory() as scratch:
        words = [word.format(data=DATA, scratch=scratch) for word in command.split()]
        return " ".join(sorted(field_paths(printed(*words))))


def random_play(options):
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


def episodes():
    return list(map(random_play, EPISODES))


def samples():
    drawn = [StartBoards.several(*arguments).boards for arguments in SAMPLES]
    drawn.append(Distances("4-4").sample(25, seed=9))
    return [digest(boards.tobytes()) for boards in drawn]


def evaluations(name):
    agent, puzzles, options = EVALUATIONS[name]
    results = [result.to_dict() for result in evaluate(agent, puzzles, **options)]
    return json.loads(json.dumps(results))


def scores(run):
    agents = [load_agent(run, weights=weights) for weights in ("best", "last")]
    results = [evaluate(agent, agent.trained_on[-1], starts="all")[0] for agent in agents]
    return json.loads(json.dumps([result.to_dict(True) for result in results]))


def saved_scores(source):
    """What a report shows of episodes whose agent is absent."""
    tables = printed("report", source)
    return tables["boards"] + tables["distances"]


def entries(release):
    """The stored entries' rows of the leaderboard."""
    kept = ("track", "method", "play", "score", "solved_rate", "mean_excess")
    rows = printed("leaderboard", release.stored / "entries")["rows"]
    return [{key: row[key] for key in kept} for row in rows if not row["baseline"]]


def resumed_table(release):
    with tempfile.TemporaryDirectory() as scratch:
        run = shutil.copytree(release.run("q-table"), Path(scratch, "q-table"))
        resume(run, steps=release.resumed_steps)
        assert load_agent(run).trained_on
        return digest(b"".join(weights_of(run).values()))


def record(release):
    def without_paths(rows):
        return [{key: value for key, value in row.items() if key != "run"} for row in rows]

    return {
        "names": names(),
        "flags": flags(),
        "fields": {command: fields(command) for command in release.commands},
        "episodes": episodes(),
        "scores": {run: scores(release.run(run)) for run in release.playable},
        "saved_scores": {
            source: without_paths(saved_scores(release.stored / source))
            for source in release.without_code
        },
        "entries": entries(release),
        "resumed_table": resumed_table(release),
    }


if __name__ == "__main__":
    json.dump(record(RELEASES[int(sys.argv[1]) - 1]), sys.stdout, indent=1)
