"""The grammar of one line of an answer: which moves, boards or single items it names."""

import re
from itertools import pairwise
from typing import NamedTuple

from jumping_pegs.errors import PegsError
from jumping_pegs.puzzle import Puzzle
from jumping_pegs.puzzle.cells import CHINESE_EMPTY, HOLE, NO_CELL, ROW_END, colour_names

_CELL = r"-?[0-9]{1,9}+(?!\.?[0-9])"
_QUOTED_CELL = rf"""['"]?({_CELL})['"]?"""
_COLOUR_NAMES = "white|black|red|blue|green|yellow|orange|purple|brown|gr[ae]y"
_FIRST_IN_BRACKETS = (
    r"""(?:['"] ?([^\s'"_])(?:[a-z]{2,8}|(?<=[A-Z])[0-9]{1,2})? ?['"]"""
    rf"|((?i:{_COLOUR_NAMES})|[^\W\d_]))"
)
"""A colour: `'R'` or `'Red'` in quotes, or else bare. Each of the two has a group."""
BRACKETED = re.compile(
    rf"[\[(]\s*+(?:{_FIRST_IN_BRACKETS}\s*+,\s*+)?"
    rf"{_QUOTED_CELL}\s*+,\s*+{_QUOTED_CELL}\s*+(?:,\s*+)?[\])]"
)
"""One move in brackets, such as `(0, 1)` or `['R', 0, 1]`."""

_PLACE_WORDS = "the|an?|empty|cell|position|pos|index|hole|space|square|slot|spot|at|in|on"
_PEG_WORDS = rf"peg|piece|checker|frog|toad|{_COLOUR_NAMES}|[^\W\d_]"
_MOVE_WORDS = (
    "(?:move|slide|jump|hop|step)s?|goes|over|left|right|up|down|forwards?|back|backwards?"
)
_BETWEEN_CELLS = rf"(?:[ (),:]*+(?:{_PLACE_WORDS}|{_PEG_WORDS}|{_MOVE_WORDS})\b){{0,8}}?[ (),:]*+"
_PAIR = (
    rf"(?<![0-9.])(?P<source>{_CELL})(?! (?:step|cell|space|square|position)s?\b)"
    rf"(?:{_BETWEEN_CELLS}(?:->|(?:in|on)?to)(?: (?:{_PLACE_WORDS})\b){{0,4}} ?"
    r"|(?P<mark> ?[-,;>] ?| )(?![0-9]{1,9} ?(?:->|to\b)))"
    rf"(?P<target>{_CELL})"
)
"""`0 -> 1` or `0 slides to cell 1`; or two cells with only a `mark` between them."""
_MOVE = re.compile(f"{BRACKETED.pattern}|(?i:{_PAIR})")
_CROSSED_PEG = re.compile(
    rf"(?i)\b(?:over|jumps(?= [^\W\d_]\b))(?: \(?(?:{_PLACE_WORDS}|{_PEG_WORDS})\b\)?){{0,6}}"
    r"(?: \(?[0-9]++\)?(?! ?->|,? ?[0-9]))?"
)
"""Such as `over the white peg at 2`, which names neither the moving peg nor its cells."""
_CHAIN = re.compile("-> ?[0-9]+ ?-> ?[0-9]")
"""As in `0 -> 1 -> 2`, which may be moves or sources."""
_MAY_BE_NO_MOVER = re.compile(
    rf"(?i:\b(?:jump|hop) (?:the )?(?:{_COLOUR_NAMES}|[a-z])\b)|\bA [a-z]"
)
"""`Jump B` may name the peg that is crossed, and `A jump` may name no peg."""

_WORD = re.compile(r"[^\W\d_]++(?:'[a-z]+)?")
_VOCABULARY = re.compile(
    f"(?i){_PLACE_WORDS}|{_MOVE_WORDS}|{_COLOUR_NAMES}"
    "|peg|piece|checker|frog|toad|from|(?:in|on)?to|then|and|with|of|by"
)
_COLOUR_NAME = re.compile(f"(?i){_COLOUR_NAMES}")
_CLAUSE_END = re.compile(r"[,;]|\bthen\b|(?<=\))")

_STEP_NUMBER = re.compile(
    r"(?i)(?:[-*\u2022] )?(?:"
    r"(?:move|step) ?#?([0-9]{1,9})(?:[.):]| -(?= )|(?= (?!to\b|->)))"
    r"|#?([0-9]{1,9})[.):](?= |$)"
    r"|\| ?([0-9]{1,9}) ?\|(?=.*(?:->| to |[\[(]))"
    r")?"
)
"""A bullet, and `Step 3:`, `3.` or a table's `| 3 |`. Each of the three has a group."""
_LABEL = re.compile(r"[^\W\d][^:=\[(]{0,200}+[:=]")
"""Such as `Total moves:` or `moves =`."""
_BETWEEN_ITEMS = re.compile(r"""[\s,;'"\[\]()]+""")
_CELL_NUMBER = re.compile("[0-9]{1,9}")
_WORD_OF_BOARD = re.compile(r"""(?:[^\s,'"\[\]()`|:;>-]|-(?!>))+""")
_MAX_CHARACTERS_PER_CELL = 8
"""A line with more than this for each cell is not tried as one board. `'W', ` takes five."""


class WrittenMove(NamedTuple):
    """A move as somebody wrote it, which need not be legal."""

    source: int
    target: int
    colour: str | None = None
    """The colour that the writer says is moving, if they say."""


class Content(NamedTuple):
    """What a line says, after any step number. A line may be read in several of these ways.

    Attributes:
        label: its label, unless that only describes its one move, as `Black:` or `Jump:` does.
        body: the text after any label.
        boards: its words that look like boards, whether or not they have the puzzle's pegs.
        items: its cell numbers or names of pegs, if it has nothing else.
        moves: the from-to moves that it mentions.
        other_words: how many of its words do not belong to a move.
        is_only_moves: whether the moves account for all of it, but for the label and any boards.
        is_clear: whether its moves have brackets, arrows or words. In a sentence, `3, 4` may be
            anything.
        is_colour_clear: whether any colour in it can only be that of the moving peg.
    """

    label: str
    body: str
    boards: list[str]
    items: list[str]
    moves: list[WrittenMove]
    other_words: int
    is_only_moves: bool
    is_clear: bool
    is_colour_clear: bool


def split_step_number(line: str) -> tuple[int | None, str]:
    """A line's step number if it has one, and the rest, with single spaces."""
    line = " ".join(line.split()).strip("`$ ")
    found = _STEP_NUMBER.match(line)
    assert found  # Every part of it is optional.
    number = found[1] or found[2] or found[3]
    return int(number) if number else None, line[found.end() :].strip()


def bracketed_move(found: re.Match[str]) -> WrittenMove:
    """The move in a match of `BRACKETED`."""
    quoted_colour, bare_colour, source, target = found.groups()[:4]
    return written_move(source, target, quoted_colour or bare_colour)


def written_move(source: str, target: str, colour: str | None = None) -> WrittenMove:
    """A move from the text of its parts. A colour's name stands for its first letter."""
    initial = colour_names(colour[0]) if colour else None
    return WrittenMove(int(source), int(target), initial)


class LineGrammar:
    """Reads the lines of an answer to one puzzle, whose colours and boards it recognises."""

    def __init__(self, puzzle: Puzzle) -> None:
        self._puzzle = puzzle
        self._colours = set(puzzle.colours)
        initials = {name[0].upper() for name in _COLOUR_NAMES.split("|")}
        self._has_named_colours = bool(self._colours & initials)
        self._marks = self._colours | {HOLE, NO_CELL, ROW_END}
        mark = f"[{re.escape(''.join(sorted(self._marks)))}]"
        self._spaced_board = re.compile(rf"""(?<!\w){mark}(?:[ ,'"|\[\]]{{0,4}}+{mark})*(?!\w)""")
        self._known: dict[str, Content] = {}

    def read(self, text: str) -> Content:
        """What a line says. `text` comes from `split_step_number`."""
        if text not in self._known:  # A long solution repeats its lines.
            self._known[text] = self._read(text)
        return self._known[text]

    def _read(self, text: str) -> Content:
        label, body = self._split_label(text)
        boards, rest = self._take_boards(body)
        rest = _CROSSED_PEG.sub("over", rest.replace('"', ""))
        found = list(_MOVE.finditer(rest))
        moves, has_two_colours = self._moves(label, rest, found)

        leftover = _MOVE.sub(" ", rest)
        other_words = self._other_words(leftover)
        is_chain = _CHAIN.search(rest) is not None
        letters = {colour_names(word) for word in _WORD.findall(leftover) if len(word) == 1}
        stray_letters = letters - {move.colour for move in moves} - {"A"}
        has_strays = other_words or stray_letters or re.search(r"[0-9]|\.\.", leftover)
        is_ambiguous = is_chain or has_two_colours or _is_run_of_numbers(rest, found)
        is_only_moves = bool(moves) and not has_strays and not is_ambiguous

        is_label_of_move = len(moves) == 1 and not self._other_words(label)
        return Content(
            label="" if is_label_of_move else label,
            body=body,
            boards=boards,
            items=self._items(body),
            moves=moves,
            other_words=other_words,
            is_only_moves=is_only_moves,
            is_clear=not is_chain and not any(match["mark"] for match in found),
            is_colour_clear=is_only_moves and not _MAY_BE_NO_MOVER.search(f"{label} {rest}"),
        )

    def _split_label(self, text: str) -> tuple[str, str]:
        found = _LABEL.match(text)
        if found is None or _MOVE.search(found[0]) or HOLE in found[0].replace("_moves", ""):
            return "", text
        return found[0], text[found.end() :].strip("`$ ")

    def _other_words(self, text: str) -> int:
        """Single letters do not count, since they may be colours."""
        words = _WORD.findall(text)
        return sum(len(word) > 1 and not _VOCABULARY.fullmatch(word) for word in words)

    def _items(self, body: str) -> list[str]:
        words = [word for word in _BETWEEN_ITEMS.split(body.strip(" .`*${}")) if word]
        items = [colour_names(word) for word in words]
        if all(item in self._colours or _CELL_NUMBER.fullmatch(item) for item in items):
            return items
        return []

    def _take_boards(self, body: str) -> tuple[list[str], str]:
        """The boards on a line, and the rest of it."""
        length = len(self._puzzle.start)
        if length <= len(body) <= _MAX_CHARACTERS_PER_CELL * length and self._is_board(body):
            return [body], ""

        boards = []

        def take(found: re.Match[str]) -> str:
            board = re.sub(r"""[ ,'"|\[\]]""", "", found[0])
            if HOLE in board:
                board = board.rstrip(".")
            if not self._looks_like_board(board):
                return found[0]
            boards.append(board)
            return " "

        rest = self._spaced_board.sub(take, _WORD_OF_BOARD.sub(take, body))
        return boards, " ".join(rest.split())

    def _looks_like_board(self, word: str) -> bool:
        """A board with a slip of the pen counts, so that it is refused and not passed over."""
        missing = len(self._puzzle.start) - len(word)
        if HOLE in word and abs(missing) <= 1:
            return word.isupper() or set(colour_names(word)) <= self._marks
        return missing == 0 and self._is_board(word)

    def _is_board(self, text: str) -> bool:
        is_ordinary_word = text.isalpha() and CHINESE_EMPTY not in text
        if is_ordinary_word or not self._colours <= set(colour_names(text)):
            return False
        try:
            self._puzzle.encode(text)
        except PegsError:
            return False
        return True

    def _moves(
        self, label: str, text: str, found: list[re.Match[str]]
    ) -> tuple[list[WrittenMove], bool]:
        """The moves with their stated colours, and whether any was given two.

        A move's colour is the one in its brackets, or else the last before it in its clause, the
        first after it, or that of the line's label.
        """
        cuts = [_clause_end(text, one.end(), two.start()) for one, two in pairwise(found)]
        label_colours = self._colours_in(label, may_be_foreign=False)

        moves = []
        has_two_colours = False
        for match, (start, end) in zip(found, pairwise([0, *cuts, len(text)]), strict=False):
            if match["source"] is None:
                move = bracketed_move(match)
                before = text[start : match.start()]
            else:
                move = written_move(match["source"], match["target"])
                before = text[start : match.end()]

            colours = [move.colour] if move.colour else []
            colours += reversed(self._colours_in(before, may_be_foreign=True))
            colours += self._colours_in(text[match.end() : end], may_be_foreign=False)
            colours += label_colours
            has_two_colours |= len(set(colours)) > 1
            moves.append(move._replace(colour=colours[0] if colours else None))
        return moves, has_two_colours

    def _colours_in(self, text: str, may_be_foreign: bool) -> list[str]:
        """The colours that some words name, as letters.

        With `may_be_foreign`, a lone letter counts even if the puzzle has no such colour. That is
        for the words before a move. After it, `(J)` more likely stands for a jump.
        """
        colours = []
        for found in re.finditer(rf"{_WORD.pattern}|(?<=peg )[0-9](?= from| at)|[^\w\s]", text):
            word = found[0]
            initial = colour_names(word[0])
            is_english = word in "aAI" and re.match(
                " [a-z]{2}", text[found.end() : found.end() + 3]
            )
            if len(word) > 1:
                is_colour = self._has_named_colours and bool(_COLOUR_NAME.fullmatch(word))
            elif word in self._colours:
                is_colour = True
            elif is_english or not word.isalpha():
                is_colour = False
            else:
                stands_out = word.isupper() or text.startswith(f"{word} ")
                is_colour = initial in self._colours or (may_be_foreign and stands_out)
            if is_colour:
                colours.append(initial)
        return colours


def _clause_end(text: str, start: int, end: int) -> int:
    """Where one move's words end and the next one's begin, in the gap between the two."""
    found = _CLAUSE_END.search(text[start:end])
    return start + found.end() if found else start


def _is_run_of_numbers(text: str, found: list[re.Match[str]]) -> bool:
    """Whether the same mark stands within a move and after it, as in `1, 3, 4, 2`."""
    for one, two in pairwise(found):
        gap = text[one.end() : two.start()]
        if one["mark"] and one["mark"].strip() == gap.strip():
            return True
    return False
