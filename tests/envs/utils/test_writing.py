"""A file is replaced whole, or not at all."""

import os
import pathlib

import numpy as np
import pytest

from jumping_pegs import (
    dataset,
)
from jumping_pegs.utils.writing import replacing, write_bytes


def test_two_writers_of_one_path_leave_one_whole_file(tmp_path):
    path = tmp_path / "file"
    with replacing(path) as first:
        first.write(b"the first, which is longer")
        with replacing(path) as second:
            second.write(b"second")
        assert path.read_bytes() == b"second"
    assert path.read_bytes() == b"the first, which is longer"
    assert os.listdir(tmp_path) == ["file"]  # noqa: PTH208


def test_a_failed_save_keeps_the_old_dataset(tmp_path, monkeypatch):
    labelled = dataset("1-1")
    labelled.save(tmp_path / "data")
    old = (tmp_path / "data.npz").read_bytes()

    def full_disk(*_, **__):
        raise OSError(28, "No space left on device")

    monkeypatch.setattr(np.lib.format, "write_array", full_disk)
    with pytest.raises(OSError, match="No space"):
        labelled.save(tmp_path / "data", force=True)
    assert (tmp_path / "data.npz").read_bytes() == old


def test_a_file_that_a_reader_holds_is_replaced_once_it_is_free(tmp_path, monkeypatch):
    replace, refusals = pathlib.Path.replace, [PermissionError()] * 2

    def as_on_windows(source, target):
        if refusals:
            raise refusals.pop()
        return replace(source, target)

    monkeypatch.setattr(pathlib.Path, "replace", as_on_windows)
    write_bytes(tmp_path / "file", b"new")
    assert (tmp_path / "file").read_bytes() == b"new"
