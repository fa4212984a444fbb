"""What a release offers to programs: its names, parameters, flags and JSON fields."""

import inspect
import io
import json
from contextlib import redirect_stdout

import typer

from pegs_experiments import cli
from support import DATA


def parameters(thing):
    """The names of a function's or a class's parameters, in order."""
    if "pegs" not in str(getattr(thing, "__module__", "")) or not callable(thing):
        return []
    try:
        found = inspect.signature(thing).parameters.values()
    except ValueError:
        return []
    return [p.name for p in found if p.kind in (p.POSITIONAL_OR_KEYWORD, p.KEYWORD_ONLY)]


def flags():
    commands = typer.main.get_command(cli.make_app([])).commands
    return {
        name: " ".join(flag for p in command.params for flag in [*p.opts, *p.secondary_opts])
        for name, command in commands.items()
    }


def fields(value, path=""):
    if isinstance(value, list):
        return {field for item in value for field in fields(item, path)}
    if isinstance(value, dict):
        return {f for k, v in value.items() for f in [f"{path}.{k}", *fields(v, f"{path}.{k}")]}
    return set()


def json_fields(command, scratch):
    with redirect_stdout(io.StringIO()) as out:
        words = [word.format(data=DATA, scratch=scratch) for word in command.split()]
        assert cli.run([*words, "--json"]) == 0
    return " ".join(sorted(fields(json.loads(out.getvalue()))))
