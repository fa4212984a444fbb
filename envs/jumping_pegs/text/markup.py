"""Take the thinking and the formatting out of an answer. Every line keeps its number."""

import re

from jumping_pegs.errors import PegsError
from jumping_pegs.puzzle.notation import plain_text

_THINKING = r"(?:\w{1,20}:)?(?:think|thinking|thought|reasoning|scratchpad|analysis)"
_THINKING_TAG = re.compile(
    rf"(?i)(?P<end></{_THINKING}>|\[/think\]|\u25c1/think\u25b7|<\|end_of_thought\|>"
    r"|<\|channel\|>final(?:<\|message\|>)?)"
    rf"|<{_THINKING}>|\[think\]|\u25c1think\u25b7|<\|begin_of_thought\|>|<\|channel\|>analysis"
)
_LATEX_TEXT = re.compile(r"\\(?:text|math)\w{0,4}\{([^{}\n]{0,40})\}")
_ARROW = re.compile(r"[\u2192\u27f6\u21d2\u27a1]|\\(?:to|rightarrow)\b|=>|-- ?>|- >")
_MARKUP = re.compile(
    r"```\w*+(?= *\n)|[`$]|\*\*"  # Code, formulas and bold type.
    r"|\\(?:boxed\{|left|right|q?quad|[,;:! \\])"  # LaTeX's box, tall brackets and spaces.
    r"|\\(?=\")|\\n(?![a-z])"  # Escapes, as in a string of JSON.
    r"|(?<=[0-9])\.0++(?![0-9.])"  # The .0 of a whole number.
)


def after_thinking(text: str) -> str:
    """The text after the model's thinking, which gives way to as many empty lines."""
    tags = list(_THINKING_TAG.finditer(text))
    if not tags:
        return text

    last_tag = tags[-1]
    line_breaks = text.count("\n", 0, last_tag.end())
    beginnings = {tag[0].lower() for tag in tags if not tag["end"]}
    ends = {tag[0].lower() for tag in tags if tag["end"]}
    has_kind_left_open = len(ends) < len(beginnings)
    if not last_tag["end"] or has_kind_left_open:
        raise PegsError(f"the thinking has not ended by line {line_breaks + 1}")
    return "\n" * line_breaks + text[last_tag.end() :]


def opened_thinking(prompt: str) -> str:
    """The tag with which a prompt ends, if that begins the model's thinking. Else it is empty."""
    for tag in _THINKING_TAG.finditer(prompt):
        if not tag["end"] and tag.end() == len(prompt.rstrip()):
            return tag[0]
    return ""


def normalised(text: str) -> str:
    """Plain characters, with one kind of line end and one kind of arrow, and no emphasis."""
    text = text.replace("\r\n", "\n").replace("\r", "\n")
    first_visible = len(text) - len(text.lstrip())
    text = text[:first_visible] + plain_text(text)

    text = _ARROW.sub("->", text)
    text = _LATEX_TEXT.sub(r"\1", text)
    return _MARKUP.sub("", text)
