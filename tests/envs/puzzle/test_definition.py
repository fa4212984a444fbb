import codecs
import contextlib
import copy
import dataclasses
import re

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from jumping_pegs import PegsError, Puzzle, TooLargeError, load_puzzle, solve
from jumping_pegs.puzzle.rule_table import RULES
from support import DATA, puzzles


@pytest.mark.parametrize(
    "text",
    [
        *("4-3", "4,3", "(4, 3)", "[4,3]", "4 - 3", "4 3", "4\u20133", "4\u22123", " 04-3\n"),
        *("\uff14\uff0d\uff13", "wwww_bbb", "WwWw.bBb", "WWWW*BBB", "W W W W _ B B B"),
        *("WWWW _ BBB", "['W','W','W','W','_','B','B','B']", "\ufeffWWWW_BBB/"),
    ],
)
def test_ways_to_type_four_three(text):
    assert Puzzle(text) == Puzzle("WWWW_BBB", "BBB_WWWW")


@pytest.mark.parametrize(
    "text", ["WWB/W_B/WBB", "\n  w w b\r\n  w . b\r\n  w b b\n", "WWB /\nW_B /\nWBB", "Square_3"]
)
def test_ways_to_type_a_grid(text):
    assert Puzzle(text) == Puzzle("square-3")


@pytest.mark.parametrize(
    "text",
    [
        *(
            "WW-BB",
            "ww-bb",
            "WW0BB",
            ">>.<<",
            "@@_oo",
            "\u2192 \u2192 _ \u2190 \u2190",
            "W{2}_B{2}",
        ),
        *(
            "\u26aa\ufe0f\u26aa\ufe0f_\u26ab\ufe0f\u26ab\ufe0f",
            "XX\u25a1OO",
            "\u2b1c\u2b1c_\u2b1b\u2b1b",
        ),
        "\U0001f438\U0001f438\u2b1c\U0001f422\U0001f422",
    ],
)
def test_ways_to_draw_two_two(text):
    assert Puzzle(text).identity == Puzzle("2-2").identity
    assert Puzzle(**Puzzle(text).to_dict()) == Puzzle(text)


def test_numbers_and_pairs_are_sizes():
    assert load_puzzle(3) == load_puzzle("3") == load_puzzle((3, 3)) == Puzzle("WWW_BBB")
    assert (Puzzle("12").size, Puzzle("100").size) == ((12, 12), (100, 100))


@pytest.mark.parametrize(
    ("keys", "cause"),
    [
        ({"start": "3x3"}, "ambiguous"),
        ({"start": "3 X 3"}, "ambiguous"),
        ({"start": "3*3"}, "ambiguous"),
        ({"start": "WWB W_B WBB"}, "ambiguous"),
        ({"start": "_ 8 9 10"}, "ambiguous"),
        ({"start": "0-3"}, "at least one peg"),
        ({"start": "-1"}, "at least one peg"),
        ({"start": ""}, "empty"),
        ({"start": "WWBB"}, "no hole"),
        ({"start": "___"}, "no pegs"),
        ({"start": "WW-_-BB"}, "two different hole marks"),
        ({"start": "W-W-B-B"}, "ambiguous"),
        ({"start": "3-3-3"}, "ambiguous"),
        ({"start": "m-n"}, "ambiguous"),
        ({"start": "FORE-AND-ATF"}, "did you mean"),
        ({"start": "sq-3"}, "no puzzle's name"),
        ({"start": "WW_BB!"}, "cannot read '!'"),
        ({"start": "WW_BB\u2192BB_WW"}, "cannot read"),
        ({"start": "WW_BB to BB_WW"}, "two boards"),
        ({"start": "red red _ blue blue"}, "one character"),
        ({"start": "R1 _ B1"}, "one character"),
        ({"start": "WB_wb"}, "letter case"),
        ({"start": "AAa/A_a/Aaa"}, "letter case"),
        ({"start": "\U0001f44d\U0001f3fd_\U0001f44d"}, "one character"),
        ({"start": "\u2b1c\u2b1c\U0001f7eb\u2b1b\u2b1b"}, "no hole"),
        ({"start": "1 1 0 2 2"}, "hole is written _"),
        ({"start": "fore-and-atf"}, "did you mean fore-and-aft"),
        ({"start": "W_/BBB"}, "ragged"),
        ({"start": "W_B", "goal": "W_W"}, "other pegs"),
        ({"start": "W_B", "goal": "B/_/W"}, "another shape"),
        ({"start": "W_#/BBW"}, "give a goal"),
        ({"start": "square-3", "ring": True}, "one row"),
        ({"start": "AB_C", "forward_only": True}, "two sides"),
        ({"start": "AB_C", "sides": "A,B"}, "each of the colours"),
        ({"start": "AB_C", "sides": 7}, "sides must"),
        ({"start": "3", "ring": "no"}, "true or false"),
        ({"start": "3", "max_jump": 1.5}, "whole number"),
        ({"start": "3", "max_jump": 17}, "from 0 to 16"),
        ({"start": "3", "foward_only": True}, "did you mean forward_only"),
        ({"goal": "3"}, "start is missing"),
    ],
)
def test_bad_puzzles_name_their_cause(keys, cause):
    with pytest.raises(PegsError, match=re.escape(cause)):
        load_puzzle(keys)


@pytest.mark.parametrize("text", ["2048-2048", "9" * 5000, "1-" + "9" * 30, "W" * 4096 + "_"])
def test_boards_past_the_limit_are_refused(text):
    with pytest.raises(TooLargeError, match="4,096 cells"):
        Puzzle(text)


@settings(max_examples=500)
@given(st.text() | st.text("WBwb_#/.*-,x()[]' \n0123\u00df\u0130>{}\u7a7a\u2b1c\ufe0f"))
def test_any_text_gives_a_puzzle_or_our_own_one_line_error(text):
    try:
        puzzle = Puzzle(text)
    except PegsError as error:
        assert "\n" not in str(error)
    else:
        assert puzzle.decode(puzzle.encode(puzzle.start)) == puzzle.start
        assert Puzzle(**puzzle.to_dict()) == puzzle
        with contextlib.suppress(PegsError):
            assert Puzzle(text.swapcase()).identity == puzzle.identity or not text.isascii()


@given(puzzles())
def test_a_puzzle_survives_its_keys_and_copying(puzzle):
    assert Puzzle(**puzzle.to_dict()) == puzzle == copy.deepcopy(puzzle)


FILE = '# Caf\u00e9 frogs\nstart = """\nww_bb\n"""\nMax-Jump = 2\n'


@pytest.mark.parametrize(
    "data",
    [
        FILE.encode(),
        codecs.BOM_UTF8 + FILE.replace("\n", "\r\n").encode(),
        FILE.encode("utf-16"),
        FILE.encode("cp1252"),
    ],
)
def test_files_as_editors_save_them(tmp_path, data):
    (tmp_path / "p.TOML").write_bytes(data)
    assert load_puzzle(str(tmp_path / "p.TOML")) == Puzzle("2-2", max_jump=2)


def test_flags_replace_a_files_keys(tmp_path):
    (tmp_path / "p.toml").write_text('start = "2-2"\nring = true\nmax_jump = 2')
    assert load_puzzle(tmp_path / "p.toml", ring=False) == Puzzle("2-2", max_jump=2)


def test_a_puzzle_file_of_the_first_release_opens_whole():
    puzzle = load_puzzle(DATA / "format-1" / "frogs.toml")
    rules = {"ring": True, "forward_only": True, "opposite_only": True, "sides": "123,456"}
    assert puzzle == Puzzle("123_456", "645_231", **rules)
    assert solve(puzzle).moves == 31


@pytest.mark.parametrize("key", [rule.key for rule in RULES])
def test_every_rule_is_a_field_so_that_equality_compares_it(key):
    compared = [field.name for field in dataclasses.fields(Puzzle) if field.compare]
    assert key in compared
