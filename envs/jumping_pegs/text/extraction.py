"""Find the last complete list of from-to moves in prose, a table or JSON.

Four searches each report the lists of one layout: in brackets, in a table, in numbered steps, and
on lines of their own. The list that ends last is the answer. Lines are counted from 1, and the
time taken is linear in the length of the text.
"""

import csv
import json
import re
from collections.abc import Iterator
from typing import NamedTuple

from jumping_pegs.errors import PegsError, quoted
from jumping_pegs.text.move_lists import (
    BRACKETED,
    PASSED_OVER,
    WrittenMove,
    bracketed_move,
    bracketed_moves,
    read_line,
    unreadable_line_message,
    written_move,
)

_ANSWER_KEYS = ("solution", "moves", "final_answer", "answer")
_CUT_SHORT = "cut short"

_MARKUP = re.compile(
    r"(?m)^ {0,3}#{2,6} "  # A Markdown heading.
    r"|\*\*"  # Bold type.
    r"|\\(?:left|right)(?=[\[\]()])"  # LaTeX's command for a tall bracket.
    r"|\\(?=\")"  # The backslash that escapes a quote.
)
_LATEX_TEXT = re.compile(r"\\text\w{0,4}\{([^{}]{0,12})\}")

# The keys of an object, or the headings of a table, that name the parts of a move.
_SOURCE_NAME = re.compile(r"(?:\w+[ _])?from(?:[ _]\w+)?|source|src|start")
_TARGET_NAME = re.compile(r"(?:\w+[ _])?to(?:[ _]\w+)?|target|dest|destination|dst|end")
_COLOUR_NAME = re.compile(r"(?:checker[ _])?colou?r|peg|piece|checker")

_OBJECT = re.compile(r"\{([^{}\[\]]{9,120})\}")
"""Braces that could hold one move, such as `{"from": 0, "to": 1}`."""
_KEY_AND_VALUE = re.compile(r"""\b([a-z_]{2,16})['"]? ?: ?['"]?(-?\w+)""", re.IGNORECASE)

_MOVE_OR_BRACKET = re.compile(BRACKETED.pattern + r"|[\[\]()]")
_OPENING_BRACKET = re.compile(r"\s*+[\[(]")
_SEPARATORS = re.compile(r"[\s,;]*+")
_MAX_STRAY_LENGTH = 60

_MAY_BE_HEADER = re.compile("(?i)from|s(?:ou)?rc|start")
_MAX_HEADER_LENGTH = 299
_CELL_NUMBER = re.compile("-?[0-9]{1,9}")

_STEP_LABEL = re.compile(
    r"(?i)\s*+(?:[-*\u2022] )?(?:(?:move|step) ?([0-9]{1,9})[.):]?|([0-9]{1,9})[.):]) "
)
"""`Step 3` or `3.`, perhaps after a bullet. Each of the two has a group for its number."""
_MOVE_IN_WORDS = re.compile(
    r"(?i)(?<![\w.])([0-9]{1,9}) ?(?:-{1,2}>|=>|\u2192|to) ?(?:position |cell |index )?"
    r"([0-9]{1,9})\b"
)
"""A move within a sentence, such as `0 -> 1` or `0 to cell 1`."""

_TEXT_LABEL = re.compile(r"\A[^0-9\[(:=]{2,40}[:=]")
"""Such as `Final answer:` or `moves =`."""
_ANY_HEADER = re.compile(r"[\w ]+[,;\t]\w+")
_BEGINS_LIKE_MOVE = re.compile(r"[-0-9#][^a-z]*")
_WORDS_IN_A_SENTENCE = 5


class Found(NamedTuple):
    """A list of moves on lines `first` to `last`, or the `problem` that makes it unreadable."""

    last: int
    first: int
    moves: list[WrittenMove]
    problem: str | None = None


def unwrapped(text: str) -> str:
    """The answer inside a JSON object, if that is what the text is, and otherwise `text` itself."""
    if not text.lstrip().startswith("{"):
        return text
    try:
        fields = json.loads(text)
    except (ValueError, RecursionError):
        return text

    for key in _ANSWER_KEYS:
        answer = fields.get(key)
        if isinstance(answer, str):
            return answer
        if isinstance(answer, list):
            return json.dumps(answer, ensure_ascii=False)
    return text


def last_move_list(text: str) -> Found | None:
    """The last list of moves in the text, or None if there is none.

    A list that is cut short counts only if there is no other. A last list that is complete but
    garbled raises `PegsError`, because an earlier list is not what the writer gave as the answer.
    """
    lists = _all_lists(text)
    if not lists:
        return None

    complete_lists = [found for found in lists if not _is_cut_short(found)]
    candidates = complete_lists or lists
    # Of lists that end on the same line, take the longest, and of those the one found last.
    answer = max(reversed(candidates), key=lambda found: (found.last, -found.first))
    if answer.problem:
        raise PegsError(answer.problem)
    return answer


def _is_cut_short(found: Found) -> bool:
    return not found.moves and _CUT_SHORT in str(found.problem)


def _all_lists(text: str) -> list[Found]:
    text = _MARKUP.sub("", text)
    text = _LATEX_TEXT.sub(r"\1", text)
    lines = [PASSED_OVER.sub("", line) for line in text.split("\n")]
    text = _OBJECT.sub(_object_as_brackets, "\n".join(lines))

    blocks = [*_lists_in_brackets(text), *_lists_in_tables(lines)]
    other_lines = _blank_out(text.split("\n"), blocks)
    return [*blocks, *_lists_in_steps(other_lines), *_lists_on_lines(other_lines)]


def _blank_out(lines: list[str], blocks: list[Found]) -> list[str]:
    """The lines, with those that belong to a block left empty."""
    is_taken = bytearray(len(lines) + 2)  # By line number.
    for block in blocks:
        line_count = block.last + 1 - block.first
        is_taken[block.first : block.last + 1] = b"\1" * line_count
    return ["" if is_taken[number] else line for number, line in enumerate(lines, 1)]


def _object_as_brackets(found: re.Match[str]) -> str:
    """Rewrite `{"from": 0, "to": 1}` as `[0, 1]`, over the same number of lines."""
    fields = _KEY_AND_VALUE.findall(found[1])
    source = _first_value(fields, _SOURCE_NAME)
    target = _first_value(fields, _TARGET_NAME)
    colour = _first_value(fields, _COLOUR_NAME)
    if source is None or target is None:
        return found[0]

    line_breaks = "\n" * found[0].count("\n")
    if colour:
        return f"['{colour[0]}', {source}, {target}]{line_breaks}"
    return f"[{source}, {target}]{line_breaks}"


def _first_value(fields: list[tuple[str, str]], name: re.Pattern[str]) -> str | None:
    for key, value in fields:
        if name.fullmatch(key.lower()):
            return value
    return None


# Lists in brackets: [[0, 1], [2, 0]]


class _OpenBracket(NamedTuple):
    content_start: int
    """The place in the text just after the bracket."""
    line: int
    moves: list[re.Match[str]]
    """The bracketed moves directly inside it so far."""


def _lists_in_brackets(text: str) -> Iterator[Found]:
    """Each pair of brackets around bracketed moves, and then the outermost list left open."""
    stack: list[_OpenBracket] = []
    line = 1
    position = 0
    for token in _MOVE_OR_BRACKET.finditer(text):
        line += text.count("\n", position, token.start())
        position = token.start()

        if token[0] in ("[", "("):
            stack.append(_OpenBracket(token.end(), line, []))
        elif not stack:
            continue
        elif token[0] in ("]", ")"):
            bracket = stack.pop()
            if _opens_move_list(text, bracket):
                yield _closed_list(text, bracket, position, line)
        else:
            stack[-1].moves.append(token)

    for bracket in stack:
        if _opens_move_list(text, bracket):
            last_line = line + text.count("\n", position)
            problem = f"the list of moves on line {bracket.line} is {_CUT_SHORT}"
            yield Found(last_line, bracket.line, [], problem)
            break


def _opens_move_list(text: str, bracket: _OpenBracket) -> bool:
    """Whether it holds moves and begins with another bracket, unlike a remark in parentheses."""
    if not bracket.moves:
        return False
    return _OPENING_BRACKET.match(text, bracket.content_start) is not None


def _closed_list(text: str, bracket: _OpenBracket, content_end: int, last_line: int) -> Found:
    stray = _first_stray_text(text, bracket, content_end)
    if stray is None:
        moves = [bracketed_move(move) for move in bracket.moves]
        return Found(last_line, bracket.line, moves)

    if ".." in stray:
        fault = f"is {_CUT_SHORT}"
    else:
        fault = f"has something that is no move, {quoted(stray)}"
    return Found(last_line, bracket.line, [], f"the list of moves on line {bracket.line} {fault}")


def _first_stray_text(text: str, bracket: _OpenBracket, content_end: int) -> str | None:
    """The first text inside the brackets that is neither a move nor a separator."""
    gap_starts = [bracket.content_start] + [move.end() for move in bracket.moves]
    gap_ends = [move.start() for move in bracket.moves] + [content_end]
    for start, end in zip(gap_starts, gap_ends, strict=True):
        if not _SEPARATORS.fullmatch(text, start, end):
            shown_end = min(end, start + _MAX_STRAY_LENGTH)
            return text[start:shown_end].strip(", \n")
    return None


# Lists in tables: | from | to |


class _Header(NamedTuple):
    line: int
    delimiter: str
    source_column: int
    target_column: int
    colour_column: int | None


def _lists_in_tables(lines: list[str]) -> Iterator[Found]:
    """CSV and Markdown tables whose headers name a from and a to column."""
    header = None
    moves: list[WrittenMove] = []
    last_line = 0
    end_of_text = "```"  # Any line that is no row ends the last table.
    for number, line in enumerate([*lines, end_of_text], 1):
        is_blank_or_rule = not line.strip(' \t,;|:-"')
        if is_blank_or_rule:
            continue
        new_header = _read_header(line, number)

        if header and not new_header and header.delimiter in line:
            source, target, colour = _read_row(line, header)
            if _CELL_NUMBER.fullmatch(source) and _CELL_NUMBER.fullmatch(target):
                moves.append(written_move(source, target, colour[:1]))
                last_line = number
                continue
            if source or target:
                yield Found(len(lines), header.line, [], unreadable_line_message(number, line))
                return

        if header and moves:
            yield Found(last_line, header.line, moves)
        header = new_header
        moves = []


def _read_header(line: str, number: int) -> _Header | None:
    """The line as a table's header, if it has exactly one from and one to column."""
    if len(line) > _MAX_HEADER_LENGTH or not _MAY_BE_HEADER.search(line):
        return None

    for delimiter in ",;\t|":
        headings = [cell.lower() for cell in _split_cells(line, delimiter)]
        sources = _columns_named(headings, _SOURCE_NAME)
        targets = _columns_named(headings, _TARGET_NAME)
        colours = _columns_named(headings, _COLOUR_NAME)
        if len(sources) == 1 and len(targets) == 1:
            colour_column = colours[0] if colours else None
            return _Header(number, delimiter, sources[0], targets[0], colour_column)
    return None


def _columns_named(headings: list[str], name: re.Pattern[str]) -> list[int]:
    return [column for column, heading in enumerate(headings) if name.fullmatch(heading)]


def _read_row(line: str, header: _Header) -> tuple[str, str, str]:
    """The text of a row's source, target and colour. Each is empty if the row lacks it."""
    cells = _split_cells(line, header.delimiter)
    source = _cell_at(cells, header.source_column)
    target = _cell_at(cells, header.target_column)
    colour = _cell_at(cells, header.colour_column)
    return source, target, colour


def _cell_at(cells: list[str], column: int | None) -> str:
    if column is None or column >= len(cells):
        return ""
    return cells[column]


def _split_cells(line: str, delimiter: str) -> list[str]:
    reader = csv.reader([line], delimiter=delimiter, skipinitialspace=True)
    try:
        cells = next(reader, [])
    except csv.Error:
        return []
    return [cell.strip(" '`") for cell in cells]


# Lists in numbered steps: 1. Slide the peg from 0 to 1.


class _Step(NamedTuple):
    line: int
    moves: list[WrittenMove]


def _lists_in_steps(lines: list[str]) -> Iterator[Found]:
    """Steps 1, 2, 3, ... that each name one move, with any prose on them and between them."""
    for steps in _step_sequences(lines):
        steps_with_one_move = [step for step in steps if len(step.moves) == 1]
        is_move_list = len(steps_with_one_move) > max(1, len(steps) // 2)
        if not is_move_list:
            continue

        moves = []
        problem = None
        for step in steps:
            moves += step.moves
            if len(step.moves) != 1 and problem is None:
                problem = unreadable_line_message(step.line, lines[step.line - 1])
        yield Found(steps[-1].line, steps[0].line, moves, problem)


def _step_sequences(lines: list[str]) -> Iterator[list[_Step]]:
    """The steps from each step 1 up to the next. Steps that are out of sequence are skipped."""
    steps: list[_Step] = []
    for number, line in enumerate(lines, 1):
        label = _STEP_LABEL.match(line)
        if label is None:
            continue

        step_number = _step_number(label)
        if step_number == 1:
            yield steps
            steps = []
        if step_number == len(steps) + 1:
            steps.append(_Step(number, _moves_in_step(line, label)))
    yield steps


def _step_number(label: re.Match[str]) -> int:
    return int(label[1] or label[2])


def _moves_in_step(line: str, label: re.Match[str]) -> list[WrittenMove]:
    after_label = line[label.end() :]
    if moves := bracketed_moves(after_label):
        return moves
    if moves := _moves_alone_on(line):
        return moves
    pairs = _MOVE_IN_WORDS.findall(after_label)
    return [written_move(source, target) for source, target in pairs]


# Lists on lines of their own: 0 -> 1


def _lists_on_lines(lines: list[str]) -> Iterator[Found]:
    """Runs of lines that hold nothing but moves, two or more in all.

    Other text or a new step 1 ends a run, but one short line within a run is a garbled move.
    """
    moves: list[WrittenMove] = []
    first_line = 0
    last_line = 0
    for number, line in enumerate(lines, 1):
        moves_on_line = _moves_alone_on(line)
        if not moves_on_line:
            continue

        if moves:
            label = _STEP_LABEL.match(line)
            between = lines[last_line : number - 1]
            is_interrupted = any(other.strip(" \t,;") for other in between)
            if is_interrupted and not label and _is_garbled_move(between):
                problem = unreadable_line_message(last_line + 1, between[0])
                yield Found(len(lines), first_line, [], problem)
                return

            restarts = label is not None and _step_number(label) == 1
            if is_interrupted or restarts:
                if len(moves) > 1:
                    yield Found(last_line, first_line, moves)
                moves = []

        if not moves:
            first_line = number
        last_line = number
        moves += moves_on_line

    if len(moves) > 1:
        yield _checked_at_ends(Found(last_line, first_line, moves), lines)


def _is_garbled_move(between: list[str]) -> bool:
    """Whether the lines between two moves are a single one, and neither a label nor a sentence."""
    if len(between) != 1:
        return False
    line = between[0].strip()
    return not line.endswith((":", ".")) and len(line.split()) < _WORDS_IN_A_SENTENCE


def _checked_at_ends(found: Found, lines: list[str]) -> Found:
    """The list, or a problem if the line just before or after it casts doubt on it."""
    # Headers that name from and to were read as tables, so these columns mean something else.
    before = _line_at(lines, found.first - 1)
    if _ANY_HEADER.fullmatch(before):
        problem = unreadable_line_message(found.first - 1, before)
        return Found(found.last, found.first - 1, [], problem)

    after = _line_at(lines, found.last + 1)
    is_rule = not after.strip("-")
    if _BEGINS_LIKE_MOVE.fullmatch(after) and not is_rule:
        problem = unreadable_line_message(found.last + 1, after)
        return Found(found.last + 1, found.last + 1, [], problem)
    return found


def _line_at(lines: list[str], number: int) -> str:
    """The stripped line with this number, which is empty outside the text."""
    if 1 <= number <= len(lines):
        return lines[number - 1].strip()
    return ""


def _moves_alone_on(line: str) -> list[WrittenMove]:
    """The moves on a line that holds nothing else, except perhaps a label."""
    if not re.search("[0-9]", line):
        return []
    line = _TEXT_LABEL.sub("", line).strip(" `")

    outside_brackets = BRACKETED.sub("", line).rstrip(".")
    if _SEPARATORS.fullmatch(outside_brackets):
        return bracketed_moves(line)
    try:
        return read_line(line, 0)
    except PegsError:
        return []
