"""Rows of results as text, HTML, Markdown, LaTeX and CSV."""

import csv
import io
import re
import shlex
import sys
import unicodedata
from collections.abc import Mapping, Sequence
from itertools import chain
from typing import Any

from jumping_pegs.utils.files import printable

_LEAST_SHARE_SHOWN = 0.0001
_GREATEST_SHARE_SHOWN = 0.9999
_FORMULA_SIGNS = ("=", "+", "-", "@")
"""A spreadsheet takes text that begins with one of these for a formula."""
_MARKDOWN_SIGNS = re.compile(r"[\\`*_~$&|<>\[\]]")
_LATEX_SIGNS = {sign: f"\\{sign}" for sign in "&%$#_{}"} | {
    "\\": r"\textbackslash{}",
    "~": r"\textasciitilde{}",
    "^": r"\textasciicircum{}",
    "<": r"\textless{}",
    ">": r"\textgreater{}",
    "|": r"\textbar{}",
    "\N{NO-BREAK SPACE}": "~",
}
_LATEX_ACCENTS = dict(
    zip("\u0300\u0301\u0302\u0303\u0308\u030a\u030c\u0327", "`'^~\"rvc", strict=True)
)
_IN_DEFAULT_FONTS = "ßæÆœŒøØłŁµ°±…“”\u2018\u2019\u2013\u2014\u00d7"
_GREEK = "αβγδεζηθικλμνξπρστυφχψωΓΔΘΛΞΠΣΥΦΨΩ"
"""The letters that LaTeX has a name for."""
_PIECE_OF_WORD = 8


def command_line(*words: object) -> str:
    """Words as they are typed in this platform's shell."""
    texts = [str(word) for word in words]
    if sys.platform == "win32":
        from subprocess import list2cmdline

        return list2cmdline(texts)
    return shlex.join(texts)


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
    headings, cells = _headings_and_cells(rows)
    has_words = [any(text[:1].isalpha() for text in column) for column in zip(*cells, strict=True)]
    alignments = ["left", *("left" if words else "right" for words in has_words[1:])]

    # As a row of the table, the headings get no padding. The rule above them goes below.
    rule, heading_line, *lines, _ = _tabulated([headings, *cells], colalign=alignments).split("\n")
    return "\n".join([heading_line, rule, *lines])


def html_table(rows: Sequence[Mapping[str, Any]]) -> str:
    headings, cells = _headings_and_cells(rows)
    return _tabulated(cells, headers=headings, tablefmt="html", stralign=None)


def markdown_table(rows: Sequence[Mapping[str, Any]]) -> str:
    headings, cells = _headings_and_cells(rows)
    escaped = [[_MARKDOWN_SIGNS.sub(r"\\\g<0>", text) for text in row] for row in cells]
    return _tabulated(escaped, headers=headings, tablefmt="github")


def latex_table(rows: Sequence[Mapping[str, Any]], wrapped: Mapping[str, float]) -> str:
    """A `tabular` that needs only booktabs. `wrapped` gives some columns a share of the line."""
    headings, cells = _headings_and_cells(rows)
    kinds = [f"p{{{wrapped[name]}\\linewidth}}" if name in wrapped else "r" for name in headings]
    openings = [r"\raggedright " if name in wrapped else "" for name in headings]

    def line(texts: list[str]) -> str:
        pairs = zip(openings, texts, strict=True)
        return " & ".join(opening + _latex(text, bool(opening)) for opening, text in pairs) + r" \\"

    top = [r"{\scriptsize\setlength{\tabcolsep}{2pt}", f"\\begin{{tabular}}{{{''.join(kinds)}}}"]
    body = [r"\toprule", line(headings), r"\midrule", *map(line, cells), r"\bottomrule"]
    return "\n".join([*top, *body, r"\end{tabular}}"])


def _latex(text: str, may_break: bool) -> str:
    """Text that compiles with LaTeX's default fonts. A very long word may break."""
    words = []
    for word in unicodedata.normalize("NFC", text).split(" "):
        is_too_long = may_break and len(word) > 2 * _PIECE_OF_WORD
        pieces = re.findall(f".{{1,{_PIECE_OF_WORD}}}", word) if is_too_long else [word]
        escaped = ["".join(map(_latex_character, piece)) for piece in pieces]
        words.append(r"\allowbreak{}".join(escaped))
    return re.sub("-(?=-)", "-{}", " ".join(words))  # Two hyphens would become a dash.


def _latex_character(character: str) -> str:
    """What those fonts lack is written as its code point."""
    if character.isascii() or character in _LATEX_SIGNS:
        return _LATEX_SIGNS.get(character, character)
    if character in _IN_DEFAULT_FONTS:
        return character
    letter, *marks = list(unicodedata.normalize("NFD", character))
    if letter.isascii() and letter.isalpha() and len(marks) == 1 and marks[0] in _LATEX_ACCENTS:
        return f"\\{_LATEX_ACCENTS[marks[0]]}{{{letter}}}"
    if character in _GREEK:
        name = unicodedata.name(character).split()[-1].lower().replace("lamda", "lambda")
        return f"$\\{name.title() if character.isupper() else name}$"
    return f"[U+{ord(character):04X}]"


def csv_text(rows: Sequence[Mapping[str, Any]]) -> str:
    """CSV in which no text can be taken for a spreadsheet formula."""
    text = io.StringIO()
    writer = csv.DictWriter(text, _headings(rows), lineterminator="\n")
    writer.writeheader()
    for row in rows:
        escaped = {heading: _as_plain_text(value) for heading, value in row.items()}
        writer.writerow(escaped)
    return text.getvalue()


def _headings(rows: Sequence[Mapping[str, Any]]) -> list[str]:
    """Every key of any row, in the order in which they first appear."""
    keys = chain.from_iterable(rows)
    return list(dict.fromkeys(keys))


def _tabulated(cells: list[list[str]], **options: Any) -> str:
    from tabulate import tabulate  # Slow to load, and `pegs solve` prints no table.

    return str(tabulate(cells, disable_numparse=True, **options))


def _headings_and_cells(rows: Sequence[Mapping[str, Any]]) -> tuple[list[str], list[list[str]]]:
    headings = _headings(rows)
    return headings, [[cell(row.get(heading)) for heading in headings] for row in rows]


def _as_plain_text(value: Any) -> Any:
    """Control codes are spelt out. A leading apostrophe makes a spreadsheet show text as it is."""
    if not isinstance(value, str):
        return value
    apostrophe = "'" if value.lstrip().startswith(_FORMULA_SIGNS) else ""
    return apostrophe + printable(value)
