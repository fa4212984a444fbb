"""Programs and files made with the second release, 27cfc4d, keep working.

`data/release-2.json` is what this file printed when it was run as a script on that release, with
`tests` on the path. It is never regenerated.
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

import pytest

from jumping_pegs import Distances, Puzzle
from pegs_experiments import cli, evaluate, load_agent, resume
from support import DATA, weights_of
from surface import defined_names, flags, json_fields, members, parameters

RUNS = DATA / "format-2"
COMMANDS = (
    "solve 2-2 --from BW_WB --count --all-states",
    "table W{{n}}__B{{n}} --up-to 6",
    "prove pretrained",
    "check square-3 {data}/format-1/square-3-moves.json",
    "evaluate exact --family W{{n}}__B{{n}} --up-to 3",
    "evaluate pretrained 3-3 --from WBWBWB_ --starts 20 --solutions",
    "evaluate {data}/format-2/conv 2-2 --starts all --beam 2",
    "train 1-1 --algo q-table --out {scratch}/run",
    "report {data}/format-2 random --on 2-1 2-2 --beam 2",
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
    "table": (RUNS / "q-table", None, {"starts": "all"}),
    "conv": (RUNS / "conv", "2-2", {"starts": "all"}),
    "beam": (RUNS / "conv", "2-2", {"starts": 10, "beam": 3}),
}


def public_modules():
    for package in ("jumping_pegs", "pegs_agents", "pegs_experiments"):
        root = Path(import_module(package).__file__).parent
        for path in sorted(root.rglob("*.py")):
            parts = path.relative_to(root.parent).with_suffix("").parts
            name = ".".join(parts).removesuffix(".__init__")
            if "._" not in name:
                yield name, path


def call_shape(thing):
    """The parameters in order. Those after `*` are keywords, and `=` marks a default."""
    names = parameters(thing)
    if not names:
        return ""
    words = []
    for parameter in map(inspect.signature(thing).parameters.get, names):
        if parameter.kind is parameter.KEYWORD_ONLY and "*" not in words:
            words.append("*")
        optional = parameter.default is not parameter.empty
        words.append(f"{parameter.name}=" if optional else parameter.name)
    return " ".join(words)


def surface():
    """For each module: the call shape of each name, and of each member of a class."""
    found = {}
    for module_name, path in public_modules():
        module = import_module(module_name)
        shapes = found[module_name] = {}
        for name in [*defined_names(path), *getattr(module, "__all__", ())]:
            thing = getattr(module, name)
            shapes[name] = call_shape(thing)
            for member in members(thing):
                shapes[f"{name}.{member}"] = call_shape(getattr(thing, member, None))
    return found


def digest(data):
    return hashlib.sha256(data).hexdigest()[:16]


def samples():
    from pegs_experiments.evaluation.samples import Sample

    drawn = [Sample(*arguments).boards for arguments in SAMPLES]
    drawn.append(Distances("4-4").sample(25, seed=9))
    return [digest(boards.tobytes()) for boards in drawn]


def evaluation(name):
    agent, puzzles, options = EVALUATIONS[name]
    results = [result.to_dict() for result in evaluate(agent, puzzles, **options)]
    return json.loads(json.dumps(results))


def saved_scores(run):
    """What a report shows of a run that has no code."""
    with redirect_stdout(io.StringIO()) as out:
        assert cli.run(["report", str(RUNS / run), "--json"]) == 0
    tables = json.loads(out.getvalue())
    return tables["boards"] + tables["distances"]


def resumed_table(scratch):
    run = shutil.copytree(RUNS / "q-table", scratch / "q-table")
    resume(run, steps=60_000)
    return digest(b"".join(weights_of(run).values()))


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as folder:
        recorded = {
            "modules": surface(),
            "flags": flags(),
            "fields": {command: json_fields(command, folder) for command in COMMANDS},
            "samples": samples(),
            "evaluations": {name: evaluation(name) for name in EVALUATIONS},
            "saved_scores": {run: saved_scores(run) for run in ("tracked", "plug-in")},
            "resumed_table": resumed_table(Path(folder)),
        }
    json.dump(recorded, sys.stdout, indent=1)
    sys.exit()

RELEASED = json.loads((DATA / "release-2.json").read_text())
# The release passed these on as `*arguments`, which hid them from the record.
RELEASED["modules"]["pegs_agents.wrapping"]["ModelAgent"] = (
    "policy observation radius view= batched="
)


def split_shape(shape):
    positional, _, keywords = shape.partition("*")
    return positional.split(), keywords.split()


def accepts_the_calls_of(released, shape):
    """Whether each call that fitted the released shape fits this one, and means the same."""
    old_positional, old_keywords = split_shape(released)
    positional, keywords = split_shape(shape)
    old_order = [word.rstrip("=") for word in old_positional]
    order = [word.rstrip("=") for word in positional]
    old_words = {*old_positional, *old_keywords}
    words = {*positional, *keywords}
    none_is_lost = all(word in words or f"{word}=" in words for word in old_words)
    none_is_newly_required = all(word.endswith("=") or word in old_words for word in words)
    return order[: len(old_order)] == old_order and none_is_lost and none_is_newly_required


def test_the_check_of_call_shapes_notices_each_kind_of_break():
    assert accepts_the_calls_of("a b= * c=", "a= b= d= * e= c=")
    for broken in ("b= a * c=", "a * b= c=", "a b * c=", "a b=", "a b= * c= d"):
        assert not accepts_the_calls_of("a b= * c=", broken)


@pytest.mark.parametrize("path", RELEASED["modules"])
def test_each_name_takes_the_same_calls(path):
    module = import_module(path)
    for dotted, released in RELEASED["modules"][path].items():
        name, _, member = dotted.partition(".")
        thing = getattr(module, name)
        if member:
            assert hasattr(thing, member) or member in parameters(thing), dotted
            thing = getattr(thing, member, None)
        assert accepts_the_calls_of(released, call_shape(thing)), dotted


def test_each_flag_is_still_there():
    now = flags()
    for command, released in RELEASED["flags"].items():
        assert set(released.split()) <= set(now[command].split()), command


@pytest.mark.parametrize("command", COMMANDS, ids=lambda command: command.split()[0])
def test_each_json_field_is_still_there(command, tmp_path):
    assert set(RELEASED["fields"][command].split()) <= set(json_fields(command, tmp_path).split())


def test_seeded_samples_are_unchanged():
    assert samples() == RELEASED["samples"]


def assert_rows_kept(released_rows, rows):
    for released, row in zip(released_rows, rows, strict=True):
        assert {key: row[key] for key in released} == released


@pytest.mark.parametrize("name", EVALUATIONS)
def test_seeded_evaluations_are_unchanged(name):
    assert_rows_kept(RELEASED["evaluations"][name], evaluation(name))


@pytest.mark.parametrize("run", RELEASED["saved_scores"])
def test_saved_scores_are_reported_whole(run):
    assert_rows_kept(RELEASED["saved_scores"][run], saved_scores(run))


def test_a_saved_run_resumes_to_the_same_weights(tmp_path):
    assert resumed_table(tmp_path) == RELEASED["resumed_table"]
    assert load_agent(tmp_path / "q-table").trained_on
