"""Take the formatting out of an answer. Every line keeps its number."""

import json
import re

from jumping_pegs.puzzle.notation import plain_text

_ANSWER_KEYS = ("final_answer", "final_moves", "answer", "solution", "moves")

_FENCE = re.compile(r"```\w*")
_MARKUP = re.compile(
    r"(?m)^ {0,3}#{2,6} "  # A Markdown heading.
    r"|\*\*"  # Bold type.
    r"|\\(?:left|right)(?=[\[\]()])"  # LaTeX's command for a tall bracket.
    r"|\\[\[(](?=\s|\\[a-z])|(?<=[\s}\]])\\[\])]"  # The start or the end of a LaTeX formula.
    r"|\\(?=\")"  # The backslash that escapes a quote.
    r"|(?<=[0-9])\.0++(?![0-9.])"  # The .0 of a whole number.
)
_LATEX_TEXT = re.compile(r"\\text\w{0,4}\{([^{}\n]{0,40})\}")
_OTHER_ARROW = re.compile(r"[\u2192\u27f6\u21d2\u27a1]|\\(?:to|rightarrow)\b|=>|-- ?>|- >")
_STEP_HEADING = re.compile(r"(?im)^([ \t]*+(?:move|step) ?#?[0-9]+[.):]?)[ \t]*+\n(.*)")
"""A line with only `Step 3:`, and the line after it."""

COMMENT_START = r"(?:#(?![0-9]|N/A|[A-Z/0]+[!?])|//)"
"""It leaves out `#2`, and a spreadsheet's `#N/A` or `#REF!`."""
_TRAILING_COMMENT = re.compile(rf"(?<=[0-9\[\](),;])[ \t]*+{COMMENT_START}(?![#/_]).*")

# The keys of an object, or the headings of a table, that name the parts of a move.
SOURCE_NAME = re.compile(r"(?:\w+[ _])?from(?:[ _]\w+)?|source|src|start")
TARGET_NAME = re.compile(r"(?:\w+[ _])?to(?:[ _]\w+)?|target|dest|destination|dst|end")
COLOUR_NAME = re.compile(
    r"(?!.*(?:jumped|over|crossed))(?:\w+[ _])?(?:colou?r|peg|piece|checker)(?:[ _](?:moved|type))?"
)

_OBJECT = re.compile(r"\{((?:[^{}]++|\{[^{}]*+\})*+)\}")
"""Braces, which may hold one more level of them."""
_FIELD = re.compile(
    r"""\b(?P<key>\w++)['"]?\s*+:\s*+"""
    r"""(?P<value>"[^"\n]*+"|'[^'\n]*+'|\{[^{}]*+\}|\[[^\[\]]*+\]|[^\s,]*+)"""
)


def normalised(text: str) -> str:
    """Plain characters, with one kind of line end and one kind of arrow, and no emphasis."""
    text = text.replace("\r\n", "\n").replace("\r", "\n")
    first_visible = len(text) - len(text.lstrip())
    text = "\n" * text.count("\n", 0, first_visible) + plain_text(text)

    text = _FENCE.sub("```", text)
    text = _OTHER_ARROW.sub("->", text)
    text = _LATEX_TEXT.sub(r"\1", text)
    text = _MARKUP.sub("", text)
    return _STEP_HEADING.sub(r"\1 \2\n", text)


def unwrapped(text: str) -> str:
    """The answer inside a JSON object, if that is what the text is, and otherwise `text` itself."""
    unfenced = text.strip().removeprefix("```json").strip("`\n ")
    if not unfenced.startswith("{"):
        return text
    try:
        fields = json.loads(unfenced)
    except (ValueError, RecursionError):
        return text

    for key in _ANSWER_KEYS:
        answer = fields.get(key)
        if isinstance(answer, str):
            return answer
        if isinstance(answer, list):
            return json.dumps(answer, ensure_ascii=False)
    return text


def without_comments(text: str) -> str:
    """Take out each comment that follows a move on its line."""
    return _TRAILING_COMMENT.sub("", text)


def objects_as_brackets(text: str) -> str:
    """Rewrite each `{"from": 0, "to": 1}` as `[0, 1]`, with any colour first."""
    return _OBJECT.sub(_object_as_brackets, text)


def _object_as_brackets(found: re.Match[str]) -> str:
    fields = _FIELD.findall(found[1])
    sources = _values(fields, SOURCE_NAME)
    targets = _values(fields, TARGET_NAME)
    if not any(re.fullmatch(r"""['"]?-?[0-9]+['"]?""", value) for value in sources + targets):
        return "{" + objects_as_brackets(found[1]) + "}"

    # With a part missing, or given in two ways, the brackets hold no move and will be refused.
    parts = [*_values(fields, COLOUR_NAME), "?".join(sources), "?".join(targets)]
    line_breaks = "\n" * found[0].count("\n")
    return f"[{', '.join(parts)}]{line_breaks}"


def _values(fields: list[tuple[str, str]], name: re.Pattern[str]) -> list[str]:
    """The distinct values under keys with this name."""
    values = [" ".join(value.split()) for key, value in fields if name.fullmatch(key.lower())]
    return list(dict.fromkeys(values))
