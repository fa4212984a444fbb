"""People's files read the same whichever editor saved them, and anything else gives one line."""

import codecs
import io

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from jumping_pegs import PegsError, Puzzle, TooLargeError, load_puzzle
from jumping_pegs.puzzle.board_lists import read_boards
from jumping_pegs.utils.files import MIB, read_stream, read_text, read_toml

BOMS = [
    codecs.BOM_UTF8,
    codecs.BOM_UTF16_LE,
    codecs.BOM_UTF16_BE,
    codecs.BOM_UTF32_LE,
    codecs.BOM_UTF32_BE,
]

UNICODE_FORMATS = [
    pytest.param(b"", "utf-8", id="utf-8"),
    pytest.param(codecs.BOM_UTF8, "utf-8", id="utf-8-bom"),
    pytest.param(codecs.BOM_UTF16_LE, "utf-16-le", id="utf-16-le"),
    pytest.param(codecs.BOM_UTF16_BE, "utf-16-be", id="utf-16-be"),
    pytest.param(codecs.BOM_UTF32_LE, "utf-32-le", id="utf-32-le"),
    pytest.param(codecs.BOM_UTF32_BE, "utf-32-be", id="utf-32-be"),
]

FORMATS = [*UNICODE_FORMATS, pytest.param(b"", "cp1252", id="windows-1252")]

LINE_ENDINGS = ["\n", "\r\n", "\r"]

NOT_TEXT = {
    "utf-16 cut within a character": codecs.BOM_UTF16_LE + "W_B".encode("utf-16-le")[:-1],
    "utf-16-be cut within a character": codecs.BOM_UTF16_BE + "W_B".encode("utf-16-be")[:-1],
    "utf-16 cut within a surrogate pair": codecs.BOM_UTF16_LE + b"W\x00\x3d\xd8",
    "utf-16 without a bom": "W_B".encode("utf-16-le"),
    "png": b"\x89PNG\r\n\x1a\n\x00\x00\x00\rIHDR",
}


def read(data):
    return read_stream(io.BytesIO(data), "the file", MIB)


def saved(text, bom, encoding, line_ending):
    return bom + text.replace("\n", line_ending).encode(encoding)


@pytest.mark.parametrize("line_ending", LINE_ENDINGS)
@pytest.mark.parametrize(("bom", "encoding"), FORMATS)
@pytest.mark.parametrize(
    "text",
    [
        "WW_BB",
        "WW_BB\n\nBB_WW\n\n",
        "# Caf\u00e9 \u201cfrogs\u201d\n4\u20133\n",
        # In Windows-1252, these resemble the two bytes that Java writes for a NUL.
        "B_\u00c0\n",
        "\u00c0\u20ac_B\n",
    ],
)
def test_every_encoding_and_line_ending_gives_the_same_text(text, bom, encoding, line_ending):
    assert read(saved(text, bom, encoding, line_ending)) == text


@pytest.mark.parametrize(("bom", "encoding"), UNICODE_FORMATS)
def test_characters_beyond_windows_1252(bom, encoding):
    # In UTF-16, U+010D and U+010A each hold the byte of a line ending.
    text = "\u767d\u7a7a\u9ed1\n\U0001f7e9_\ud55c\n\u010d_\u010a"
    assert read(saved(text, bom, encoding, "\r\n")) == text


@pytest.mark.parametrize("line_ending", LINE_ENDINGS)
def test_every_character_of_windows_1252(line_ending):
    for character in bytes(range(0x80, 0x100)).decode("cp1252", errors="ignore"):
        text = f"W_B\nW_{character}\n"
        assert read(saved(text, b"", "cp1252", line_ending)) == text


def test_line_endings_may_be_mixed():
    assert read(b"a\r\nb\rc\nd\r") == "a\nb\nc\nd\n"


@pytest.mark.parametrize("line_ending", LINE_ENDINGS)
@pytest.mark.parametrize(("bom", "encoding"), FORMATS)
def test_puzzle_files_and_board_lists(tmp_path, bom, encoding, line_ending):
    puzzle_file = tmp_path / "puzzle.toml"
    puzzle_file.write_bytes(saved('start = "4\u20133"\nring = true\n', bom, encoding, line_ending))
    assert load_puzzle(puzzle_file) == Puzzle("4-3", ring=True)

    board_list = tmp_path / "boards.csv"
    board_list.write_bytes(saved("board,n\n\u00c9_B,1\nB_\u00c9,2\n", bom, encoding, line_ending))
    assert read_boards(board_list) == ["\u00c9_B", "B_\u00c9"]


@pytest.mark.parametrize("data", [b"", *BOMS])
def test_a_file_without_text_is_empty(tmp_path, data):
    path = tmp_path / "empty.toml"
    path.write_bytes(data)
    assert read_text(path) == ""
    assert read_toml(path) == {}
    with pytest.raises(PegsError, match="the key start is missing"):
        load_puzzle(path)
    with pytest.raises(PegsError, match="lists no boards"):
        read_boards(path)


@pytest.mark.parametrize("data", [b"", *BOMS])
def test_a_file_without_text_logs_no_warning(caplog, data):
    assert read(data) == ""
    assert caplog.messages == []


@pytest.mark.parametrize("kind", NOT_TEXT)
def test_what_is_not_text_is_refused_in_one_line(tmp_path, kind):
    path = tmp_path / "puzzle.toml"
    path.write_bytes(NOT_TEXT[kind])
    with pytest.raises(PegsError) as refusal:
        load_puzzle(path)
    assert str(refusal.value) == f"{path} is not a text file; save it as UTF-8"


@settings(deadline=None)
@given(st.sampled_from([b"", *BOMS]), st.binary())
def test_any_bytes_are_read_or_refused_in_one_line(bom, data):
    try:
        text = read(bom + data)
    except PegsError as error:
        assert str(error) == "the file is not a text file; save it as UTF-8"
    else:
        assert "\r" not in text
        assert "\0" not in text


def test_the_limit_on_size_is_exact():
    assert len(read(b"W" * MIB)) == MIB
    with pytest.raises(TooLargeError, match="the file is past the limit of 1 MiB"):
        read(b"W" * (MIB + 1))


@pytest.mark.parametrize("name", ["missing.txt", ".", "nul\0.txt"])
def test_a_file_that_cannot_be_opened_is_refused(tmp_path, name):
    with pytest.raises(PegsError, match="cannot read"):
        read_text(tmp_path / name)


@pytest.mark.parametrize("text", ["W_B\n123", "W _ B\n0 1 2", "012\nW_B"])
def test_a_board_with_its_cell_numbers_is_ambiguous(text):
    with pytest.raises(PegsError, match="numbers of its cells"):
        Puzzle(text)
    assert Puzzle("W_B/123").cells == Puzzle("123\n45_").cells == 6
