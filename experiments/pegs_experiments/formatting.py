"""Rows of results as text, HTML, Markdown, LaTeX and CSV."""

import csv
import html
import io
import re
from collections.abc import Mapping, Sequence
from itertools import chain
from typing import Any

from jumping_pegs.utils.files import printable

_LEAST_SHARE_SHOWN = 0.0001
_GREATEST_SHARE_SHOWN = 0.9999
_FORMULA_SIGNS = ("=", "+", "-", "@")
"""A spreadsheet takes text that begins with one of these for a formula."""
_MARKDOWN_SIGNS = re.compile(r"[\\`*_~$&|<>\[\]]")


def percent(share: float | None) -> str:
    """A share in percent. Only exactly all is shown as 100%, and only exactly none as 0%."""
    if share is None:
        return "-"
    if share in (0, 1):
        return f"{share:.0%}"
    shown = min(max(share, _LEAST_SHARE_SHOWN), _GREATEST_SHARE_SHOWN)
    return f"{shown:.2%}"


def cell(value: Any) -> str:
    """One value as a table shows it."""
    if value is None:
        return "-"
    if isinstance(value, bool):
        return "yes" if value else "no"
    if isinstance(value, int):
        return f"{value:,}"
    if isinstance(value, float):
        return f"{value:,.2f}"
    return printable(str(value))


def text_table(rows: Sequence[Mapping[str, Any]]) -> str:
    """Aligned columns that are never wrapped or cut.

    The first column and any column with words align left. The others align right.
    """
    columns = []
    for index, heading in enumerate(_headings(rows)):
        cells = [cell(row.get(heading)) for row in rows]
        width = max(len(text) for text in [heading, *cells])
        column = [heading, "-" * width, *cells]

        has_words = any(text[:1].isalpha() for text in cells)
        if index == 0 or has_words:
            columns.append([text.ljust(width) for text in column])
        else:
            columns.append([text.rjust(width) for text in column])

    lines = ["  ".join(texts).rstrip() for texts in zip(*columns, strict=True)]
    return "\n".join(lines)


def html_table(rows: Sequence[Mapping[str, Any]]) -> str:
    headings = _headings(rows)
    html_rows = [_html_row("th", headings)]
    for row in rows:
        cells = [cell(row.get(heading)) for heading in headings]
        html_rows.append(_html_row("td", cells))
    return "<table>" + "".join(html_rows) + "</table>"


def markdown_table(rows: Sequence[Mapping[str, Any]]) -> str:
    headings = _headings(rows)
    lines = [_markdown_row(headings), "|---" * len(headings) + "|"]
    for row in rows:
        lines.append(_markdown_row([cell(row.get(heading)) for heading in headings]))
    return "\n".join(lines)


def latex_table(rows: Sequence[Mapping[str, Any]]) -> str:
    """A `tabular` for the package booktabs."""
    from tabulate import tabulate  # Most commands write no LaTeX.

    headings = _headings(rows)
    cells = [[cell(row.get(heading)) for heading in headings] for row in rows]
    return tabulate(cells, headings, tablefmt="latex_booktabs", disable_numparse=True)


def csv_text(rows: Sequence[Mapping[str, Any]]) -> str:
    """CSV in which no text can be taken for a spreadsheet formula."""
    text = io.StringIO()
    writer = csv.DictWriter(text, _headings(rows), lineterminator="\n")
    writer.writeheader()
    for row in rows:
        escaped = {heading: _escape_formula(value) for heading, value in row.items()}
        writer.writerow(escaped)
    return text.getvalue()


def _headings(rows: Sequence[Mapping[str, Any]]) -> list[str]:
    """Every key of any row, in the order in which they first appear."""
    keys = chain.from_iterable(rows)
    return list(dict.fromkeys(keys))


def _html_row(tag: str, texts: list[str]) -> str:
    cells = [f"<{tag}>{html.escape(text)}</{tag}>" for text in texts]
    return "<tr>" + "".join(cells) + "</tr>"


def _markdown_row(texts: list[str]) -> str:
    escaped = [_MARKDOWN_SIGNS.sub(r"\\\g<0>", text) for text in texts]
    return f"| {' | '.join(escaped)} |"


def _escape_formula(value: Any) -> Any:
    """A leading apostrophe makes a spreadsheet show the text as it is."""
    if isinstance(value, str) and value.lstrip().startswith(_FORMULA_SIGNS):
        return f"'{value}"
    return value
