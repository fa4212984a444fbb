"""In `--help`, a plain switch shows no type."""

from typing import Any

from typer.core import TyperCommand, TyperGroup


def _without_types_on_switches(parameters: list[Any]) -> list[Any]:
    for parameter in parameters:
        if getattr(parameter, "is_flag", False):
            parameter.metavar = " "
    return parameters


class PlainCommand(TyperCommand):
    def get_params(self, ctx: Any) -> list[Any]:
        return _without_types_on_switches(super().get_params(ctx))


class PlainGroup(TyperGroup):
    def get_params(self, ctx: Any) -> list[Any]:
        return _without_types_on_switches(super().get_params(ctx))
