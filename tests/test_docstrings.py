"""The public docstrings are the API reference, so they are complete and their examples run."""

import doctest
import importlib
import inspect
import re

import pytest

from support import ROOT

PACKAGES = ("jumping_pegs", "pegs_agents", "pegs_experiments")
OTHER_PUBLIC_NAMES = ("pegs_agents.sb3_env:PegsVecEnv", "pegs_experiments.sb3:TrackerCallback")


def public_names():
    yield from OTHER_PUBLIC_NAMES
    for package in PACKAGES:
        for name in importlib.import_module(package).__all__:
            yield f"{package}:{name}"


def modules_with_examples():
    for root in ("envs", "agents", "experiments"):
        for path in sorted((ROOT / root).rglob("*.py")):
            if ">>> " in path.read_text():
                parts = path.relative_to(ROOT / root).with_suffix("").parts
                yield ".".join(parts).removesuffix(".__init__")


@pytest.mark.parametrize("name", list(public_names()))
def test_a_public_docstring_explains_each_argument(name):
    module, attribute = name.split(":")
    public = getattr(importlib.import_module(module), attribute)
    docstring = inspect.getdoc(public)
    assert len(docstring.splitlines()) > 1
    if inspect.isclass(public) and issubclass(public, Exception):
        return

    inherited = [inspect.getdoc(base) or "" for base in getattr(public, "__mro__", ())]
    text = "\n".join([docstring, *inherited])
    arguments = inspect.signature(public).parameters
    assert [each for each in arguments if not re.search(rf"\b{each}(, \w+)*:", text)] == []


@pytest.mark.parametrize("module", list(modules_with_examples()))
def test_the_examples_in_docstrings_run(module, monkeypatch, tmp_path):
    monkeypatch.chdir(tmp_path)
    outcome = doctest.testmod(importlib.import_module(module))
    assert outcome.attempted > 0
    assert outcome.failed == 0
