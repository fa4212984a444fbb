"""Find the last complete list of from-to moves in prose, a table or JSON. Time is linear."""

import csv
import json
import re
from collections.abc import Iterator
from contextlib import suppress
from typing import Any, NamedTuple

from jumping_pegs.errors import PegsError, quoted
from jumping_pegs.puzzle.cells import colour_names
from jumping_pegs.text.move_lists import (
    BRACKETED,
    HOW_TO_WRITE_MOVES,
    PASSED_OVER,
    WrittenMove,
    bracketed_move,
    read_line,
)

_ANSWER_KEYS = ("solution", "moves", "final_answer", "answer")
_MARKUP = re.compile(r"(?m)^ {0,3}#{2,6} |\*\*|\\(?:left|right)(?=[\[\]()])|\\(?=\")")
_LATEX_TEXT = re.compile(r"\\text\w{0,4}\{([^{}]{0,12})\}")
_OBJECT = re.compile(r"\{([^{}\[\]]{9,120})\}")
_FIELD = re.compile(r"""\b([a-z_]{2,16})['"]? ?: ?['"]?(-?\w+)""", re.IGNORECASE)
_GAP = re.compile(r"[\s,;]*+")
_NUMBER = re.compile(
    r"(?i)\s*+(?:[-*\u2022] )?(?:(?:move|step) ?([0-9]{1,9})[.):]?|([0-9]{1,9})[.):]) "
)
_IN_WORDS = re.compile(
    r"(?i)(?<![\w.])([0-9]{1,9}) ?(?:-{1,2}>|=>|\u2192|to) ?(?:position |cell |index )?"
    r"([0-9]{1,9})\b"
)
_COLUMNS = (
    re.compile(r"(?:\w+[ _])?from(?:[ _]\w+)?|source|src|start"),
    re.compile(r"(?:\w+[ _])?to(?:[ _]\w+)?|target|dest|destination|dst|end"),
    re.compile(r"(?:checker[ _])?colou?r|peg|piece|checker"),
)


class Found(NamedTuple):
    """A list on lines `first` to `last`, or the reason why what stands there cannot be read."""

    last: int
    first: int
    moves: list[WrittenMove]
    problem: str | None = None


def unwrapped(text: str) -> str:
    """The answer inside a JSON object, if that is what the text is."""
    value: Any = None
    with suppress(ValueError, RecursionError):
        value = json.loads(text) if text.lstrip().startswith("{") else None
    for key in _ANSWER_KEYS if isinstance(value, dict) else ():
        if isinstance(answer := value.get(key), list | str):
            return answer if isinstance(answer, str) else json.dumps(answer, ensure_ascii=False)
    return text


def last_move_list(text: str) -> Found | None:
    """A last list that is closed but garbled is refused, since an earlier one is not the answer."""
    text = _LATEX_TEXT.sub(r"\1", _MARKUP.sub("", text))
    lines = [PASSED_OVER.sub("", line) for line in text.split("\n")]
    text = _OBJECT.sub(_as_brackets, "\n".join(lines))
    blocks = [*_in_brackets(text), *_in_tables(lines)]
    taken = bytearray(len(lines) + 2)
    for block in blocks:
        taken[block.first : block.last + 1] = b"\1" * (block.last + 1 - block.first)
    free = ["" if taken[number] else line for number, line in enumerate(text.split("\n"), 1)]
    found = [*blocks, *_numbered(free), *_on_lines(free)]
    if not (
        whole := [each for each in found if each.moves or "cut short" not in str(each.problem)]
    ):
        whole = found
    best = max(reversed(whole), key=lambda each: (each.last, -each.first), default=None)
    if best and best.problem:
        raise PegsError(best.problem)
    return best


def _unreadable(number: int, line: str) -> Found:
    return Found(
        number,
        number,
        [],
        f"cannot read line {number} of the moves, {quoted(line.strip())}: {HOW_TO_WRITE_MOVES}",
    )


def _as_brackets(found: re.Match[str]) -> str:
    """`{"from": 0, "to": 1}` as `[0, 1]`, over the same number of lines."""
    fields = _FIELD.findall(found[1])
    source, target, colour = (
        next((value for key, value in fields if name.fullmatch(key.lower())), None)
        for name in _COLUMNS
    )
    if source is None or target is None:
        return found[0]
    lead = f"'{colour[0]}', " if colour else ""
    return f"[{lead}{source}, {target}]" + "\n" * found[0].count("\n")


def _in_brackets(text: str) -> Iterator[Found]:
    """Each pair of brackets that holds bracketed moves, and begins with a bracket."""
    stack: list[tuple[int, int, list[re.Match[str]]]] = []
    line, counted = 1, 0
    for token in re.finditer(f"{BRACKETED.pattern}|[\\[\\]()]", text):
        line, counted = line + text.count("\n", counted, token.start()), token.start()
        if token[0] in "[(":
            stack.append((token.end(), line, []))
        elif len(token[0]) > 1 and stack:
            stack[-1][2].append(token)
        elif len(token[0]) == 1 and stack:
            begin, first, moves = stack.pop()
            if moves and _opens_a_list(text, begin):
                ends, starts = (
                    [begin, *(m.end() for m in moves)],
                    [*(m.start() for m in moves), token.start()],
                )
                gaps = (
                    gap for gap in zip(ends, starts, strict=True) if not _GAP.fullmatch(text, *gap)
                )
                if (gap := next(gaps, None)) is None:
                    yield Found(line, first, list(map(bracketed_move, moves)))
                else:
                    junk = text[gap[0] : min(gap[1], gap[0] + 60)].strip(", \n")
                    why = (
                        "is cut short"
                        if ".." in junk
                        else f"has something that is no move, {quoted(junk)}"
                    )
                    yield Found(line, first, [], f"the list of moves on line {first} {why}")
    for begin, first, moves in stack:
        if moves and _opens_a_list(text, begin):
            last = line + text.count("\n", counted)
            yield Found(last, first, [], f"the list of moves on line {first} is cut short")
            break


def _opens_a_list(text: str, begin: int) -> bool:
    return bool(re.compile(r"\s*+[\[(]").match(text, begin))


def _in_tables(lines: list[str]) -> Iterator[Found]:
    """CSV and Markdown tables, by their headers."""
    header, moves, last = None, list[WrittenMove](), 0
    for number, line in enumerate([*lines, "```"], 1):
        if header and not line.strip(' \t,;|:-"'):
            continue
        if header and (delimiter := header[1]) in line and not _header(line):
            cells = _cells(line, delimiter)
            source, target, colour = (
                "".join(cells[i : i + 1]) if i >= 0 else "" for i in header[2]
            )
            if re.fullmatch("-?[0-9]{1,9} -?[0-9]{1,9}", f"{source} {target}"):
                moves.append(
                    WrittenMove(int(source), int(target), colour_names(colour[:1]) or None)
                )
                last = number
                continue
            if source or target:
                yield _unreadable(number, line)._replace(first=header[0], last=len(lines))
                return
        if header and moves:
            yield Found(last, header[0], moves)
        found, moves = _header(line), []
        header = (number, *found) if found else None


def _header(line: str) -> tuple[str, list[int]] | None:
    """A header's delimiter, and where it has each of `_COLUMNS`, or -1."""
    for delimiter in (
        ",;\t|" if re.search("(?i)from|s(?:ou)?rc|start", line[:300]) and len(line) < 300 else ""
    ):
        names = [name.lower() for name in _cells(line, delimiter)]
        places = [[i for i, name in enumerate(names) if kind.fullmatch(name)] for kind in _COLUMNS]
        if len(places[0]) == len(places[1]) == 1:
            return delimiter, [[*found, -1][0] for found in places]
    return None


def _cells(line: str, delimiter: str) -> list[str]:
    with suppress(csv.Error):
        return [
            cell.strip(" '`")
            for cell in next(csv.reader([line], delimiter=delimiter, skipinitialspace=True), [])
        ]
    return []


def _numbered(lines: list[str]) -> Iterator[Found]:
    """Steps 1, 2, 3, ... that each name one move, with any prose on them and between them."""
    steps: list[tuple[int, list[WrittenMove]]] = []
    for number, line in enumerate([*lines, "1. "], 1):
        if not (label := _NUMBER.match(line)):
            continue
        if (count := int(label[1] or label[2])) == 1:
            if sum(len(moves) == 1 for _, moves in steps) > max(1, len(steps) // 2):
                odd = [
                    _unreadable(n, lines[n - 1]).problem for n, moves in steps if len(moves) != 1
                ][:1]
                yield Found(steps[-1][0], steps[0][0], [m for _, some in steps for m in some], *odd)
            steps = []
        if count == len(steps) + 1:
            rest = line[label.end() :]
            moves = list(map(bracketed_move, BRACKETED.finditer(rest))) or _plain(line)
            steps.append(
                (number, moves or [WrittenMove(int(a), int(b)) for a, b in _IN_WORDS.findall(rest)])
            )


def _on_lines(lines: list[str]) -> Iterator[Found]:
    """Lines that hold nothing but moves. A short line among them is a garbled move."""
    moves: list[WrittenMove] = []
    first = last = 0
    for number, line in enumerate(lines, 1):
        if not (own := _plain(line)):
            continue
        between = (
            [n for n in range(last + 1, number) if lines[n - 1].strip(" \t,;")] if last else []
        )
        label = _NUMBER.match(line)
        if between or (last and label and int(label[1] or label[2]) == 1):
            stray = (
                lines[between[0] - 1].strip() if len(between) == 1 and number == last + 2 else ":"
            )
            if not label and not stray.endswith((":", ".")) and len(stray.split()) < 5:
                yield _unreadable(between[0], stray)._replace(first=first, last=len(lines))
                return
            yield from [Found(last, first, moves)] * (len(moves) > 1)
            moves = []
        first, last = first if moves else number, number
        moves += own
    if len(moves) > 1:
        before = "".join(lines[max(0, first - 2) : first - 1]).strip()
        if re.fullmatch(r"[\w ]+[,;\t]\w+", before):  # A header, and not one of from and to.
            yield _unreadable(first - 1, before)._replace(last=last)
            return
        after = "".join(lines[last : last + 1]).strip()
        garbled = re.fullmatch(r"[-0-9#][^a-z]*", after) and after.strip("-")
        yield _unreadable(last + 1, after) if garbled else Found(last, first, moves)


def _plain(line: str) -> list[WrittenMove]:
    """The moves on a line that holds nothing else, but perhaps a label."""
    if not re.search("[0-9]", line):
        return []
    line = re.sub(r"\A[^0-9\[(:=]{2,40}[:=]", "", line).strip(" `")
    if _GAP.fullmatch(BRACKETED.sub("", line).rstrip(".")):
        return list(map(bracketed_move, BRACKETED.finditer(line)))
    with suppress(PegsError):
        return read_line(line, 0)
    return []
