"""Rows of results as text, HTML and CSV."""

import csv
import html
import io
from collections.abc import Mapping, Sequence
from typing import Any


def percent(share: float | None) -> str:
    """A share in percent. Nothing short of all is shown as 100%."""
    if share is None:
        return "-"
    return f"{share:.0%}" if share in (0, 1) else f"{min(max(share, 1e-4), 0.9999):.2%}"


def cell(value: Any) -> str:
    """One value as a table shows it."""
    if isinstance(value, bool):
        return "yes" if value else "no"
    if isinstance(value, int):
        return f"{value:,}"
    if isinstance(value, float):
        return f"{value:,.2f}"
    return "-" if value is None else str(value)


def text_table(rows: Sequence[Mapping[str, Any]]) -> str:
    """Aligned columns that are never wrapped or cut. The first and all text align left."""
    columns = []
    for number, key in enumerate(_keys(rows)):
        cells = [cell(row.get(key)) for row in rows]
        numeric = number and all(not text or not text[0].isalpha() for text in cells)
        width = max(map(len, [key, *cells]))
        pad = str.rjust if numeric else str.ljust
        columns.append([pad(text, width) for text in [key, "-" * width, *cells]])
    return "\n".join("  ".join(line).rstrip() for line in zip(*columns, strict=True))


def html_table(rows: Sequence[Mapping[str, Any]]) -> str:
    keys = _keys(rows)
    lines = [[f"<th>{html.escape(key)}</th>" for key in keys]]
    lines += [[f"<td>{html.escape(cell(row.get(key)))}</td>" for key in keys] for row in rows]
    return "<table><tr>" + "</tr><tr>".join(map("".join, lines)) + "</tr></table>"


def csv_text(rows: Sequence[Mapping[str, Any]]) -> str:
    """CSV in which no text can be taken for a spreadsheet formula."""
    text = io.StringIO()
    writer = csv.DictWriter(text, _keys(rows), lineterminator="\n")
    writer.writeheader()
    writer.writerows({key: _inert(value) for key, value in row.items()} for row in rows)
    return text.getvalue()


def _keys(rows: Sequence[Mapping[str, Any]]) -> list[str]:
    return list(dict.fromkeys(key for row in rows for key in row))


def _inert(value: Any) -> Any:
    risky = isinstance(value, str) and value.lstrip().startswith(("=", "+", "-", "@"))
    return f"'{value}" if risky else value
