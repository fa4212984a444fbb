"""Plain `--help`, with the options and the commands under headings."""

from collections import defaultdict
from typing import Any

from typer.core import TyperCommand, TyperGroup

Row = tuple[str, str]
"""A name and its description."""

_NAME_COLUMN_WIDTH = 24


def _write_sections(formatter: Any, sections: dict[str, list[Row]]) -> None:
    for heading, rows in sections.items():
        with formatter.section(heading):
            formatter.write_dl(rows, col_max=_NAME_COLUMN_WIDTH)


class PlainCommand(TyperCommand):
    def format_options(self, ctx: Any, formatter: Any) -> None:
        sections = defaultdict(list)
        for parameter in self.get_params(ctx):
            row = parameter.get_help_record(ctx)
            if row is not None:
                is_argument = parameter.param_type_name == "argument"
                usual_heading = "Arguments" if is_argument else "Options"
                heading = getattr(parameter, "rich_help_panel", None) or usual_heading
                if is_argument:
                    row = (parameter.metavar or row[0], row[1])  # Without its Python type.
                sections[heading].append(row)
        _write_sections(formatter, sections)


class PlainGroup(TyperGroup):
    def format_commands(self, ctx: Any, formatter: Any) -> None:
        sections = defaultdict(list)
        for name in self.list_commands(ctx):
            command: Any = self.get_command(ctx, name)
            summary = command.help.partition("\n\n")[0]
            sections[command.rich_help_panel].append((name, summary))
        _write_sections(formatter, sections)
