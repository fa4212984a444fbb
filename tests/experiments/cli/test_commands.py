import functools
import os
import re
import signal
import subprocess
from importlib import metadata

import nbformat
import pytest
from nbclient import NotebookClient
from PIL import Image

from pegs_experiments.paper import shortest_solutions
from support import PEGS, ROOT, python


def test_help_and_imports_load_no_torch_and_change_nothing():
    code = """
import os, sys
before = dict(os.environ)
import jumping_pegs, pegs_agents, pegs_experiments.cli as cli
assert cli.run(["--help"]) == cli.run(["train", "--help"]) == 0
assert cli.run(["evaluate", "pretrained", "3-3"]) == 0
print({"torch", "numba", "pandas", "altair"} & set(sys.modules), dict(os.environ) == before)"""
    assert python(code).splitlines()[-1] == "set() True"


def test_solve_prints_each_board(pegs):
    assert re.findall("[WB_]{3}", pegs("solve", "1-1").out) == ["W_B", "_WB", "BW_", "B_W"]
    assert "direct construction" in pegs("solve", "300-300").out


@pytest.mark.parametrize(
    "command", ["solve W_", "check W_ -", "play W_", "watch exact W_ --delay 0"]
)
def test_one_move_is_singular(pegs, command):
    assert re.search(r" 1 move[.,]", pegs(*command.split(), typed="0->1\n").out)


def test_solve_as_json(pegs):
    answer = pegs("solve", "www_bbb", "--count", "--all-states", "--json").json
    expected = {"status": "solved", "moves": 15, "formula": 15, "method": "bfs", "states": 140}
    assert expected.items() <= answer.items()
    assert (answer["optimal_solutions"], answer["max_distance"]) == (2, 15)
    unsolvable = pegs("solve", "2-2", "--max-jump", 0, "--json")
    assert (unsolvable.status, unsolvable.json["status"]) == (0, "unsolvable")


@pytest.mark.parametrize(
    ("arguments", "moves"),
    [
        ("WW__BB", 10),
        ("WW__BB --forward-only --opposite-only", 12),
        ("square-3 --forward-only --opposite-only", 12),
        ("3 --max-jump 2", 10),
        ("_1234 --goal _4321 --ring", 6),
        ("12_34 --ring --forward-only --opposite-only --sides 12,34", 14),
    ],
)
def test_rule_flags_reach_every_command(pegs, arguments, moves):
    solved = pegs("solve", *arguments.split(), "--json")
    assert solved.json["moves"] == moves
    assert pegs("check", *arguments.split(), "--json", typed=solved.out).json["excess"] == 0
    assert (
        pegs("evaluate", "exact", *arguments.split(), "--json").json["results"][0]["moves"] == moves
    )
    assert f"Solved in {moves} moves" in pegs("watch", "exact", *arguments.split()).out
    typed = "".join(f"{source} {target}\n" for source, target in solved.json["solution"])
    assert f"fewest possible is {moves}." in pegs("play", *arguments.split(), typed=typed).out
    pegs("train", *arguments.split(), "--algo", "q-table", "--steps", 0, "--out", "run", "--json")
    assert pegs("evaluate", "run", "--json").json["results"][0]["bfs"] == moves


@pytest.mark.parametrize(
    ("arguments", "cause"),
    [
        ("solve 3x3", "ambiguous"),
        ("solve square-7", "too large"),
        ("solve 99999999999", "4,096 cells"),
        ("solve absent.toml", "absent.toml"),
        ("solve", "PUZZLE"),
        ("solve 3 --rng", "--ring"),
        ("solv", "solv"),
        ("solve square-3 --method construction", "classic row"),
        ("solve 3 --max-memory 1e308", "--max-memory"),
        ("watch exact --delay nan", "--delay"),
        ("check 3 absent.txt", "absent.txt"),
        ("evaluate absent", "not a run"),
        ("evaluate exact --starts few", "--starts"),
        ("evaluate exact --starts 0", "starts"),
        ("evaluate exact --up-to 101", "up_to"),
        ("watch exact --out film.mp4", ".gif or .png"),
        ("watch exact 100-100", "128 cells"),
    ],
)
def test_bad_input_gets_one_line(pegs, arguments, cause):
    assert pegs(*arguments.split()).refused(cause)


@pytest.mark.slow
def test_a_long_search_shows_progress_and_stops_on_ctrl_c():
    command = [
        *PEGS,
        "solve",
        "WWWWWWWWW___BBBBBBBBBBB",
        "--all-states",
        "--threads",
        "1",
        "--json",
    ]
    # A shell's background job inherits an ignored SIGINT.
    heed = functools.partial(signal.signal, signal.SIGINT, signal.SIG_DFL)
    with subprocess.Popen(command, stdout=-1, stderr=-1, text=True, preexec_fn=heed) as process:
        assert "states" in process.stderr.readline()
        process.send_signal(signal.SIGINT)
        out, err = process.communicate()
    assert (process.returncode, out) == (130, "")
    assert "Traceback" not in err


def test_named_puzzles_are_listed(pegs):
    listed = {row["name"]: row["states"] for row in pegs("puzzles", "--json").json["puzzles"]}
    assert (listed["fore-and-aft"], listed["square-5"]) == (218_790, 67_603_900)


@pytest.mark.parametrize(
    ("moves", "status", "expected"),
    [
        ("[['R',0,1],['B',2,0],['R',1,2]]", 0, {"excess": 0, "first_wasted_move": None}),
        ("0 1\n1 0\n0 1\n2 0\n1 2", 0, {"solved": True, "excess": 2, "first_wasted_move": 2}),
        (
            "0 1\n2 0",
            1,
            {"legal": True, "solved": False, "excess": None, "first_wasted_move": None},
        ),
        ("0 1\n0 2", 1, {"first_illegal_move": 2, "reason": "cell 0 holds no peg"}),
        ("[['B',0,1]]", 1, {"legal": False, "reason": "cell 0 holds R, not B"}),
        ("0 1\n2 0\n1 2\n2 1", 1, {"solved": False, "first_wasted_move": 4}),
        ("0 1\n2 0\n1 2\n9 1", 1, {"solved": False, "first_illegal_move": 4}),
    ],
)
def test_check_grades_a_solution(pegs, tmp_path, moves, status, expected):
    (tmp_path / "moves.txt").write_text(moves)
    outcome = pegs("check", "R_B", "moves.txt", "--json")
    assert outcome.status == pegs("check", "R_B", "-", typed=moves).status == status
    assert expected.items() <= outcome.json.items()


def test_the_paper_holds_with_one_exception(pegs):
    found = pegs("paper", "--json").json
    assert all(b["minimum"] == b["formula"] == b["bfs"] for b in found["boards"])
    assert [d["bfs"] for d in found["differences"]] == [3, 4, 5, 6, 7]
    assert [o["checked"] for o in found["observations"]] == [23, 23, 23, 12, 5, 5]
    failures = [
        (o["number"], c["puzzle"], c["movers"])
        for o in found["observations"]
        for c in o["counterexamples"]
    ]
    assert failures == [(3, "2-1", "BWBWB")]
    assert "Counterexample, 2-1" in pegs("paper").out


@pytest.mark.parametrize("n", range(1, 7))
def test_the_missing_middle_moves_are_those_that_the_docs_name(n):
    def white_first(black):
        (solution,) = (s for s in shortest_solutions(n + 1, black) if s.movers[0] == "W")
        return solution

    equal, unequal = white_first(n + 1), white_first(n)
    seam = n * (n + 3) // 2
    lengths = [[abs(a - b) for a, b in solution.moves] for solution in (equal, unequal)]
    assert lengths[0][seam : seam + n + 3] == [1, *[2] * (n + 1), 1]
    assert lengths[0][:seam] + lengths[0][seam + n + 2 :] == lengths[1]
    assert equal.moves[:seam] == unequal.moves[:seam]
    swapped = equal.movers[seam + n + 3 :].translate(str.maketrans("WB", "BW"))
    assert unequal.movers[seam:] == "W" + swapped


def test_watch_shows_preferences_and_saves_pictures(pegs, tmp_path):
    out = pegs("watch", "pretrained", "2-2", "--out", "a.gif", "--out", "a.png").out
    assert out.count("probability  optimal") == len(re.findall(r"yes +<", out)) == 8
    with Image.open(tmp_path / "a.gif") as film, Image.open(tmp_path / "a.png") as sheet:
        assert (film.n_frames, sheet.format) == (9, "PNG")
    assert "Failed (step limit)" in pegs("watch", "random", "4-4").out


def test_play_with_a_slip_an_undo_and_a_hint(pegs):
    out = pegs("play", "1-1", typed="u\nwhat\n0 2\n2\nundo\n0\nh\n2->0\n1 2\n").out
    for words in ("nothing to undo", "not a hole", "Hint: 2->0\n", "Solved in 3 moves"):
        assert words in out
    assert "Hint: 51->49\n" in pegs("play", "50-50", typed="49\nh\n").out


def test_a_wasted_move_is_found_on_a_row_too_large_to_search(pegs):
    graded = pegs("check", "20-20", "--json", typed="21 20\n19 21\n20 19").json
    assert (graded["legal"], graded["first_wasted_move"]) == (True, 3)


def test_output_to_a_pipe_does_not_replace_it(pegs, tmp_path):
    os.mkfifo(tmp_path / "pipe")
    reader = os.open(tmp_path / "pipe", os.O_RDONLY | os.O_NONBLOCK)
    pegs("evaluate", "exact", "1-1", "--csv", "pipe")
    assert os.read(reader, 6) == b"puzzle"
    os.close(reader)


def python_examples():
    for page in [ROOT / "README.md", *sorted(ROOT.glob("docs/**/*.md"))]:
        for number, code in enumerate(re.findall(r"```python\n(.*?)```", page.read_text(), re.S)):
            yield pytest.param(code, id=f"{page.stem}-{number}")
    for name in ("minari_dataset", "own_values", "shaping"):
        yield pytest.param((ROOT / f"experiments/examples/{name}.py").read_text(), id=name)


@pytest.mark.slow
@pytest.mark.parametrize("code", list(python_examples()))
def test_examples_in_the_docs_print_what_they_say(code, capsys, monkeypatch, tmp_path):
    monkeypatch.chdir(tmp_path)
    monkeypatch.setenv("MINARI_DATASETS_PATH", str(tmp_path))
    exec(code, {})
    promised = re.findall(r"^print\(.*\)  # (.*)$", code, re.M)
    assert promised
    assert capsys.readouterr().out.splitlines() == promised


@pytest.mark.slow
def test_the_notebook_runs_and_shows_pictures_and_tables(tmp_path):
    notebook = nbformat.read(ROOT / "experiments/examples/classroom.ipynb", 4)
    NotebookClient(notebook, resources={"metadata": {"path": str(tmp_path)}}).execute()
    outputs = [cell.outputs[-1].data for cell in notebook.cells if "outputs" in cell]
    shown = [output.get("text/html") or " ".join(output) for output in outputs]
    kinds = [re.search("image/png|image/gif|<table>|<iframe", html)[0] for html in shown]
    by_hand = [kinds.pop(3), kinds.pop(3)]
    assert by_hand == ["<table>"] * 2
    assert all("<td>15</td><td>15</td>" in "".join(html.split()) for html in shown[3:5])
    to_learn = ["image/png", "image/gif", "image/png", "<table>"]
    assert kinds == [*to_learn, "image/gif", "image/png", "<iframe", *["<table>"] * 3]
    assert "<td>960</td>" in shown[10]


def test_the_version(pegs):
    assert pegs("--version").out == f"pegs {metadata.version('jumping-pegs')}\n"


@pytest.mark.parametrize("order", ["gymnasium, jumping_pegs", "jumping_pegs, gymnasium"])
def test_the_env_is_registered_in_either_order_of_import(order):
    code = f"import {order}; print(gymnasium.make('JumpingPegs-v0').unwrapped.board)"
    assert python(code).strip() == "WWW_BBB"
