"""What commands write to terminals, pipes and CSV files."""

import csv
import errno
import io
import os
import subprocess

import pytest

from jumping_pegs.utils import activity
from pegs_experiments import train
from pegs_experiments.cli.output import _UnbreakableStream
from pegs_experiments.cli.progress import progress_bar
from pegs_experiments.formatting import csv_text
from pegs_experiments.runs.folder import Run
from support import PEGS

TABLE = {"algo": "q-table", "puzzles": "1-1"}


def test_control_codes_stay_text_in_csv():
    text = csv_text([{"name": "a\rb\x1b[31m", "n": 1}])
    assert list(csv.reader(io.StringIO(text))) == [["name", "n"], [r"a\rb\x1b[31m", "1"]]


def test_a_closed_pipe_as_windows_reports_it_ends_quietly(tmp_path, monkeypatch):
    monkeypatch.setattr("sys.platform", "win32")

    class Closed(io.TextIOWrapper):
        def write(self, text):
            raise OSError(errno.EINVAL, "Invalid argument")

    with Closed((tmp_path / "out").open("wb")) as stream:
        assert _UnbreakableStream(stream).write("text") == 4


def test_a_log_file_gets_no_progress_for_short_work(monkeypatch, capsys):
    clock = [0]
    monkeypatch.setattr(activity.time, "monotonic", lambda: clock[0])
    with progress_bar("", delay=1) as show:
        for clock[0] in (2, 4, 6, 9):
            show(0, f"second {clock[0]}")
    assert capsys.readouterr().err == "second 6 (0%)\n"


@pytest.mark.slow
@pytest.mark.parametrize(
    "arguments",
    ["report exact --on 1-1 --out", "table W{n}_B --up-to 3 --csv", "evaluate exact 1-1 --csv"],
)
def test_files_are_written_though_nobody_reads_the_output(arguments, tmp_path):
    reading, writing = os.pipe()
    os.close(reading)
    command = [*PEGS, *arguments.split(), "file"]
    environment = os.environ | {"PYTHONUNBUFFERED": "1"}
    done = subprocess.run(command, stdout=writing, stderr=-1, cwd=tmp_path, env=environment)
    os.close(writing)
    assert (done.returncode, (tmp_path / "file").exists()) == (0, True), done.stderr


def test_escape_codes_do_not_reach_the_terminal(pegs):
    run = Run(train(out="run", name="a\x1b[2Jb\x9b", steps=0, **TABLE).run)
    run.reconfigure(run.config, "oh\x1b]0;title\x07")
    for command in ("report run", "benchmark run --track standard --quick", "evaluate no\x1b[2J"):
        done = pegs(*command.split())
        assert (done.out + done.err).replace("\n", "").isprintable()
