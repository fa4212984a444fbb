"""Find the final answer in a reply. Whether its moves are any good plays no part.

Everything up to the end of the model's thinking, and up to the last answer marker, is dropped. What
is left is divided into blocks of moves and remarks, in time that is linear in its length.
"""

import re
from collections.abc import Iterator
from typing import Literal, NamedTuple

from jumping_pegs.errors import PegsError, TooLargeError
from jumping_pegs.puzzle import Puzzle
from jumping_pegs.text import markup
from jumping_pegs.text.lines import Content, LineGrammar, split_step_number
from jumping_pegs.text.tables import read_header

MAX_PROSE = 2**20
"""The most characters of thinking and remarks that a reply may have."""

_THINKING = r"(?:\w+:)?(?:think|thinking|thought|reasoning|scratchpad|analysis)"
_THINKING_TAG = re.compile(
    rf"(?i)(?P<end></{_THINKING}>|\[/think\]|\u25c1/think\u25b7|<\|end_of_thought\|>"
    r"|<\|channel\|>final(?:<\|message\|>)?)"
    rf"|<{_THINKING}>|\[think\]|\u25c1think\u25b7|<\|begin_of_thought\|>|<\|channel\|>analysis"
)
_MARKER = re.compile(
    r"""(?imx) (?![0-9\[\],])  # Lets the search hurry over a list of moves.
    (?P<binding>
        (?P<asked> ^[ \t`]*+moves[ \t]*+= | \bmoves\s*+=(?=\s*+(?:\[|none|null|\.\.|\Z)) )
      | (?:\b|_)answer['"]?[ ]?(?:\([^()\n]{0,40}\)[ ]?)?(?:[:=]|-[ ])  # Answer (8 moves):
      | \banswer[ ]is\b:?
      | ^[ \#]*+(?:final[ ])?answer[ \t]*+$  # A heading.
      | <answer> | \\boxed\{
    )
    | ^[ \#]*+(?:\w+[ ])?solution(?::|[ \t]*+$)
    | \b(?:final(?:[ ](?:moves|list|sequence))?|correct(?:ed|ion)|revised|instead):
      (?![^\n0-9]{0,80}_)  # But not `Final: BB_WW`.
    | \battempt[ ]?\#?[0-9]*+:
    | \b(?:me|us|let's|I'll)[ ](?:try[ ]again|start[ ]over)\b
    """
)
"""A `binding` marker names the answer, and the prompt has `asked` for one of them. The others only
end what came before."""
_IN_COMMENT = re.compile(markup.COMMENT_START)
_MOST_WORDS_AFTER_MARKER = 8
"""As in `Answer: the moves that solve it are [[0, 1], ...]`."""
_FORMAT_REMARK = re.compile(r"(?i)\b(?:format|form|e\.g\.)\W[^\[\n]{0,40}+\[[^\n]{0,60}?\.\.\. ?\]")
"""Such as `in the form moves = [[from, to], ...]`."""

_ASIDE = r"\([\[(][^\[\]()]*+[\])],? ?[a-z]"
"""Such as `([1, 2] above)`."""
_OPENING = rf"(?!{_ASIDE})" + r"[\[(](?:\s*+(?<=\n)#[^\n]*+){0,8}+\s*+(?:[\[(]\s*+[^\s\[(]|\{)"
_LIST_START = re.compile(rf"{_OPENING}|(?<![\w\]])\[\n*+\](?!\[)|\[\s*+(?:\[\s*+)?\Z")
"""A list of bracketed items, an empty list, or the first brackets of one that is cut off."""
_LIST = re.compile(r"[\[(](?:[^\[\]()]++|[\[(][^\[\]()]*+[\])])*+(?P<closed>[\])])?")
_NEXT_LIST = re.compile(rf"(?<!,)(?<!, ){_OPENING}")
_COMMENT_LINE = re.compile(rf"[ \t]*+{markup.COMMENT_START}")

_BEGINS_LIKE_MOVE = re.compile(
    r"""(?i)[\[(]? ?(?:['"]?\w['"]?,? )?[0-9]+ ?(?:,|->|to\b| [0-9])|#[a-z/0]+[!?]"""
)
_SETTING = re.compile(r"(?i)goal|target")
_TALLY = re.compile(r"(?i)slides|jumps|positions|indices|index")
_SEQUEL = re.compile(r"(?i)(?:first|and|then|next|finally|lastly)\b|the (?:last|final) move is")
_ARITHMETIC = re.compile(r"[+*^=\u00d7%]|[0-9]/[0-9]")
_UNKNOWN_HEADER = re.compile(r"(?i)[\w ]+[,;\t]\w+|to\W+from")
_MOST_WORDS_BESIDE_BOARDS = 3

Layout = Literal["list", "table", "steps", "lines"]


class NoMovesError(PegsError):
    """Nothing in the final answer looks like moves."""


class Line(NamedTuple):
    """A line, or the part of one beside a list. A whole list in brackets is one `Line` too."""

    number: int
    text: str
    step: int | None
    says: Content
    kind: Literal["list", "moves", "remark", "blank"]


class Block(NamedTuple):
    """A list in brackets, a table, numbered steps with any notes between them, or plain lines."""

    layout: Layout
    lines: list[Line]

    @property
    def span(self) -> tuple[int, int]:
        """Its first and its last line, counted from 1."""
        last = self.lines[-1]
        return self.lines[0].number, last.number + last.text.count("\n")


class FinalAnswer(NamedTuple):
    """What follows the thinking and the last marker.

    Attributes:
        blocks: there is at least one.
        remarks: the lines after the last block.
        is_marked: whether a binding marker stands right before the first block.
        is_as_asked: whether that marker is `moves =`.
    """

    blocks: list[Block]
    remarks: list[Line]
    is_marked: bool
    is_as_asked: bool


def after_thinking(text: str) -> str:
    """The text after the model's thinking, which gives way to as many empty lines."""
    tags = list(_THINKING_TAG.finditer(text))
    if not tags:
        return text

    last_tag = tags[-1]
    line_breaks = text.count("\n", 0, last_tag.end())
    beginnings = {tag[0].lower() for tag in tags if not tag["end"]}
    ends = {tag[0].lower() for tag in tags if tag["end"]}
    if not last_tag["end"] or len(ends) < len(beginnings):
        raise PegsError(f"the thinking has not ended by line {line_breaks + 1}")
    _require_little_prose(last_tag.end())
    return "\n" * line_breaks + text[last_tag.end() :]


def final_answer(text: str, puzzle: Puzzle, strict: bool = False) -> FinalAnswer:
    """Divide normalised text that has no thinking. If `strict`, begin at the last `moves =`."""
    text = _FORMAT_REMARK.sub("format", text).replace("</answer>", "")
    markers = [marker for marker in _MARKER.finditer(text) if not _is_commented_out(marker)]
    last_marker_line = text.count("\n", 0, markers[-1].end()) + 1 if markers else 1
    if strict:
        markers = [marker for marker in markers if marker["asked"]] or markers
    marker = markers[-1] if markers else None
    start = marker.end() if marker else 0

    rest = markup.without_comments(text[start:])
    if not strict:
        rest = markup.objects_as_brackets(rest)
    lines = _lines(rest, text.count("\n", 0, start) + 1, puzzle, prose=start)
    lines = list(_with_setting_as_remarks(lines, puzzle))
    blocks = [block for block in _blocks(lines) if not _is_remark(block, puzzle)]
    if not blocks or blocks[-1].span[1] < last_marker_line:
        raise NoMovesError(f"there are no moves from line {last_marker_line} on")

    index_of = {id(line): index for index, line in enumerate(lines)}
    before = lines[: index_of[id(blocks[0].lines[0])]]
    remarks = lines[index_of[id(blocks[-1].lines[-1])] + 1 :]
    words_before = sum(len(re.findall(r"\w+", line.text)) for line in before)
    if marker is None or not marker["binding"] or words_before > _MOST_WORDS_AFTER_MARKER:
        return FinalAnswer(blocks, remarks, is_marked=False, is_as_asked=False)
    is_as_asked = marker["asked"] is not None and words_before == 0
    return FinalAnswer(blocks, remarks, is_marked=True, is_as_asked=is_as_asked)


def _is_commented_out(marker: re.Match[str]) -> bool:
    """Such as `# old: moves = ...`. Before `Answer:`, a `#` is more likely a heading's."""
    just_before = marker.string[max(0, marker.start() - 80) : marker.start()]
    on_its_line = just_before.rpartition("\n")[2]
    return bool(
        marker["asked"] and _IN_COMMENT.search(on_its_line) and "answer" not in on_its_line.lower()
    )


def _require_little_prose(characters: int) -> None:
    if characters > MAX_PROSE:
        raise TooLargeError(
            f"the text beside the moves is past the limit of {MAX_PROSE:,} characters"
        )


def _lines(text: str, first_number: int, puzzle: Puzzle, prose: int) -> list[Line]:
    """`prose` counts the characters that came before this text."""
    _require_little_prose(prose)
    grammar = LineGrammar(puzzle)
    nothing = grammar.read("")

    lines = []
    number = first_number
    for piece, is_list in _pieces(text):
        if is_list:
            lines.append(Line(number, piece, None, nothing, "list"))
        else:
            for offset, line_text in enumerate(piece.split("\n")):
                _require_short_if_prose(line_text)
                line = _line(number + offset, line_text, grammar)
                lines.append(line)
                if line.kind == "remark":
                    prose += len(line_text) + 1
                    _require_little_prose(prose)
        number += piece.count("\n")
    return lines


def _require_short_if_prose(line: str) -> None:
    """Refuse a huge line before it is taken apart."""
    if len(line) > MAX_PROSE and re.search("[a-z]{4}", line):
        _require_little_prose(len(line))


def _pieces(text: str) -> Iterator[tuple[str, bool]]:
    """The lists in brackets and the text between them, each with whether it is a list."""
    taken = 0
    position = 0
    line_start = 0
    while opening := _LIST_START.search(text, position):
        start = opening.start()
        line_start = max(line_start, text.rfind("\n", position, start) + 1)
        body = _LIST.match(text, start)
        assert body  # It matches any opening bracket.

        position = body.end()
        if not body["closed"]:  # Its remains must not pass for an answer of their own.
            next_list = _NEXT_LIST.search(text, position)
            position = next_list.start() if next_list else len(text)

        piece = text[start:position]
        is_list_of_boards = "_" in piece and not re.search("[0-9]", piece)
        if not is_list_of_boards and not _COMMENT_LINE.match(text, line_start, line_start + 80):
            yield text[taken:start], False
            yield piece, True
            taken = position
        line_start = max(line_start, text.rfind("\n", start, position) + 1)
    yield text[taken:], False


def _line(number: int, text: str, grammar: LineGrammar) -> Line:
    step, rest = split_step_number(text)
    says = grammar.read(rest)
    is_blank = not text.strip(' \t,;|:-="') or _COMMENT_LINE.match(text)
    if is_blank and not read_header(text):
        return Line(number, text, None, says, "blank")
    return Line(number, text, step, says, "moves" if _looks_like_moves(says) else "remark")


def _looks_like_moves(says: Content) -> bool:
    """Whether a line is meant as moves, even if it is garbled."""
    if says.boards:
        return says.other_words <= _MOST_WORDS_BESIDE_BOARDS
    if says.label and (len(says.items) == 1 or re.fullmatch(r"[-0-9.]+%?", says.body)):
        return False  # A count, a date or a puzzle's size.
    if says.items and _TALLY.match(says.label):
        return False
    if says.items or says.is_only_moves:
        return True
    if _BEGINS_LIKE_MOVE.match(says.body) and not says.label:
        return True
    if says.moves and _SEQUEL.match(says.body):
        return True

    has_words = re.search(r"[^\W\d_]{2}", says.body) or _ARITHMETIC.search(says.body)
    return not has_words and re.search(r"[0-9\[\]]|\.\.", says.body) is not None


def _with_setting_as_remarks(lines: list[Line], puzzle: Puzzle) -> Iterator[Line]:
    """`Goal: BB_WW` is a remark. So is `We reach BB_WW`, unless it ends a list of boards.

    A line that numbers the cells is one too.
    """
    cell_numbers = [str(cell) for cell in range(puzzle.cells)]
    follows_boards = False
    for line in lines:
        says = line.says
        is_start_or_goal = says.boards in ([puzzle.start], [puzzle.goal])
        is_numbered = line.step is not None or re.match(r"\s*[0-9]+\s", line.text)
        is_worded = (says.label or says.other_words) and not says.moves and not is_numbered
        may_be_step = (
            follows_boards and says.boards == [puzzle.goal] and not _SETTING.match(says.label)
        )
        if (is_start_or_goal and is_worded and not may_be_step) or says.items == cell_numbers:
            line = line._replace(kind="remark")
        if line.kind != "blank":
            follows_boards = line.kind == "moves" and bool(says.boards)
        yield line


def _blocks(lines: list[Line]) -> Iterator[Block]:
    end_of_steps = _numbered_steps(lines)
    index = 0
    while index < len(lines):
        line = lines[index]
        start = index
        layout: Layout
        if line.kind == "list":
            layout = "list"
            end = index + 1
        elif header := read_header(line.text):
            layout = "table"
            end = _end_of_table(lines, index, header.delimiter)
        elif index in end_of_steps:
            layout = "steps"
            end = end_of_steps[index]
        elif line.kind == "moves":
            layout = "lines"
            end = _end_of_lines(lines, index, end_of_steps)
            if index and _is_unknown_header(lines[index - 1]):
                start -= 1
        else:
            index += 1
            continue
        yield Block(layout, lines[start:end])
        index = end


def _is_unknown_header(line: Line) -> bool:
    """Its columns may mean anything, so it joins the lines under it and makes them unreadable."""
    return line.kind == "remark" and _UNKNOWN_HEADER.fullmatch(line.text.strip()) is not None


def _numbered_steps(lines: list[Line]) -> dict[int, int]:
    """For each numbered list that is one of moves, the indices of its start and its end."""
    sequences: list[list[int]] = [[]]
    for index, line in enumerate(lines):
        if line.kind == "list":
            sequences.append([])
        elif line.step is not None:
            if sequences[-1] and _begins_again(lines, sequences[-1][-1], index):
                sequences.append([])
            sequences[-1].append(index)

    ends = {}
    for sequence in sequences:
        steps = [lines[index].says for index in sequence]
        with_moves = sum(bool(step.boards or (step.moves and step.is_clear)) for step in steps)
        is_mostly_moves = with_moves >= 2 and 2 * with_moves > len(steps)
        if is_mostly_moves or any(step.is_only_moves for step in steps):
            ends[sequence[0]] = sequence[-1] + 1
    return ends


def _begins_again(lines: list[Line], earlier: int, later: int) -> bool:
    """Whether the later of two successive steps begins a new list. `1.` under `1.` does not."""
    earlier_step = lines[earlier].step or 0
    later_step = lines[later].step or 0
    if later_step > 1 or later_step > earlier_step:
        return False
    is_parted = any(line.kind == "remark" for line in lines[earlier + 1 : later])
    return later_step < earlier_step or is_parted


def _end_of_table(lines: list[Line], header_index: int, delimiter: str) -> int:
    end = header_index + 1
    for index in range(end, len(lines)):
        line = lines[index]
        if line.kind == "blank":
            continue
        has_numbers = re.search("[0-9]", line.text) and not line.says.label
        is_row = delimiter in line.text and (delimiter == "|" or has_numbers)
        if read_header(line.text) or not (is_row or _is_bare_numbers(line)):
            break
        end = index + 1
    return end


def _is_bare_numbers(line: Line) -> bool:
    return line.kind == "moves" and not line.says.label and not line.says.boards


def _end_of_lines(lines: list[Line], start: int, end_of_steps: dict[int, int]) -> int:
    """Lines of moves run on over blank lines, unless boards then follow moves of another form."""
    end = start + 1
    has_boards = bool(lines[start].says.boards)
    for index in range(end, len(lines)):
        line = lines[index]
        if line.kind == "blank":
            continue
        boards_begin = line.says.boards and not has_boards and index > end
        if line.kind != "moves" or index in end_of_steps or boards_begin:
            break
        has_boards |= bool(line.says.boards)
        end = index + 1
    return end


def _is_remark(block: Block, puzzle: Puzzle) -> bool:
    """Whether it has too little to be an answer: one number or board, or the start and the goal."""
    if block.layout == "table":
        return len(block.lines) == 1
    if block.layout == "list":
        text = block.lines[0].text
        return text.endswith((")", "]")) and not re.search(r"[0-9]|\.\.|^\[\s*\]", text)

    lines = [line for line in block.lines if line.kind != "blank"]
    boards = [board for line in lines for board in line.says.boards]
    if any(line.says.moves for line in lines):
        return False
    if boards:
        written = {re.sub(r"""[ ,'"|\[\]]""", "", board).upper() for board in boards}
        return len(boards) == 1 or written <= {puzzle.start, puzzle.goal}

    items = [item for line in lines for item in line.says.items]
    is_garbled = any(re.search(r"\w", line.text) and not line.says.items for line in lines)
    return len(items) < 2 and not is_garbled
