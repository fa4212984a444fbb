"""What several test files share, including rules written without the move table."""

import json
import os
import shutil
import subprocess
import sys
import time
from collections import Counter
from contextlib import contextmanager
from pathlib import Path

import pytest
from hypothesis import strategies as st

from jumping_pegs import Puzzle
from jumping_pegs.puzzle.loading import load_puzzles
from pegs_experiments.runs.metrics import read_metrics
from pegs_experiments.runs.storage import load_tree

DATA = Path(__file__).parent / "data"
ROOT = Path(__file__).parent.parent
PEGS = [sys.executable, "-m", "pegs_experiments"]
ENV_ID = "jumping_pegs:JumpingPegs-v0"
TIMINGS = ("seconds", "time/steps_per_second")

KINDS = {
    "row": Puzzle("3-2"),
    "colours": Puzzle("_1234", "_4321"),
    "holes": Puzzle("WW__BB"),
    "long jumps": Puzzle("3-3", max_jump=2),
    "ring": Puzzle("12_34", ring=True, forward_only=True, opposite_only=True, sides="12,34"),
    "strict": Puzzle("2-2", forward_only=True, opposite_only=True),
    "square": Puzzle("square-3"),
    "gaps": Puzzle("WW#/W_B/#BB"),
}


STARTS = ("standard", "shuffled", "scrambled", "listed")


def start_options(kind, puzzle):
    if kind == "listed":
        return {"starts": [board for p in load_puzzles(puzzle) for board in (p.start, p.goal)]}
    return {"scramble": 5} if kind == "scrambled" else {"starts": kind}


def python(code, **options):
    done = subprocess.run([sys.executable, "-c", code], capture_output=True, text=True, **options)
    assert done.returncode == 0, done.stderr
    return done.stdout


def wait_until(condition, seconds=120):
    deadline = time.monotonic() + seconds
    while not (result := condition()):
        assert time.monotonic() < deadline, "timed out"
        time.sleep(0.02)
    return result


def plain_moves(puzzle, board):
    """Each legal (from, to) and the board after it, found by walking out from every peg."""
    rows = board.split("/")
    places = [(y, x) for y, row in enumerate(rows) for x, mark in enumerate(row) if mark != "#"]
    at = {(y, x): rows[y][x] for y, x in places}
    side = {colour: i for i, colours in enumerate(puzzle.sides) for colour in colours}
    moves = {}
    for (y, x), peg in at.items():
        for dy, dx in () if peg == "_" else ((0, 1), (1, 0), (0, -1), (-1, 0)):
            if puzzle.forward_only and side[peg] != (dy + dx < 0):
                continue
            for far in range(1, puzzle.max_jump + 2):
                to = (y + far * dy, (x + far * dx) % len(rows[0]) if puzzle.ring else x + far * dx)
                if to not in at or to == (y, x):
                    break
                if at[to] == "_":
                    after = [list(row) for row in rows]
                    after[y][x], after[to[0]][to[1]] = "_", peg
                    moves[places.index((y, x)), places.index(to)] = "/".join(map("".join, after))
                    break
                if puzzle.opposite_only and side[at[to]] == side[peg]:
                    break
    return moves


def plain_search(puzzle, start):
    """Each reachable board's distance, and how many shortest paths lead to it."""
    depth, paths, layer = {start: 0}, Counter([start]), [start]
    for board in layer:
        for after in plain_moves(puzzle, board).values():
            if after not in depth:
                depth[after] = depth[board] + 1
                layer.append(after)
            if depth[after] == depth[board] + 1:
                paths[after] += paths[board]
    return depth, paths


@st.composite
def puzzles(draw):
    height, width = draw(st.sampled_from([(1, 2), (1, 3), (1, 5), (1, 7), (2, 3), (3, 3), (4, 1)]))
    size = height * width
    pool = draw(st.sampled_from(["WB", "WB", "WB_", "WB#", "WBG_#"]))
    rest = draw(st.lists(st.sampled_from(pool), min_size=size - 2, max_size=size - 2))
    marks = draw(st.permutations(["W", "_", *rest]))
    shuffled = iter(draw(st.permutations([mark for mark in marks if mark != "#"])))
    start, goal = (
        "/".join("".join(cells[i : i + width]) for i in range(0, size, width))
        for cells in (marks, [mark if mark == "#" else next(shuffled) for mark in marks])
    )
    colours = "".join(draw(st.permutations(sorted(set(marks) - set("_#")))))
    cut = draw(st.integers(0, len(colours)))
    sides = [side for side in (colours[:cut], colours[cut:]) if side]
    forward_only = draw(st.booleans())
    return Puzzle(
        start,
        goal,
        max_jump=draw(st.sampled_from([1, 1, 2, 3, 0])),
        ring=height == 1 and draw(st.booleans()),
        forward_only=forward_only,
        opposite_only=draw(st.booleans()),
        sides=sides if forward_only or draw(st.booleans()) else None,
    )


def weights_of(run, name="last.npz"):
    return {k: v.tobytes() for k, v in load_tree(run / name, "weights")["weights"].items()}


def untimed(run):
    """A run's logged rows, without what depends on the clock."""
    return [
        {tag: value for tag, value in row.items() if tag not in TIMINGS}
        for row in read_metrics(run / "metrics.csv")
    ]


def chart_specs(page):
    """By title, each chart's Vega-Lite specifications on a report's page, with their data."""
    from bs4 import BeautifulSoup

    soup = BeautifulSoup(page.read_text(), "html.parser")
    datasets = json.loads(soup.find(id="datasets").string)
    return {
        figure.figcaption.text: [
            each["spec"] | {"datasets": datasets} for each in json.loads(figure.div["data-specs"])
        ]
        for figure in soup.select(".chart")
    }


def chart_data(page, title):
    """The table behind the chart whose title begins so."""
    import pandas as pd

    (spec,) = [specs[0] for name, specs in chart_specs(page).items() if name.startswith(title)]
    return pd.DataFrame(json.loads(spec["datasets"][spec["data"]["name"]]))


@contextmanager
def browser_tab(file):
    """A page in Chromium, which must raise no error."""
    from playwright.sync_api import sync_playwright

    browser = next(filter(None, map(shutil.which, ("chromium", "chromium-browser"))), None)
    if not browser and not os.environ.get("CI"):
        pytest.skip("chromium is not installed")
    flags = ["--disable-background-networking", "--host-resolver-rules=MAP * ~NOTFOUND"]
    with sync_playwright() as playwright:
        tab = playwright.chromium.launch(executable_path=browser, args=flags).new_page()
        errors = []
        tab.on("pageerror", errors.append)
        tab.goto(file.as_uri())
        yield tab
        assert not errors
