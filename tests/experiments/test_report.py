import csv
import html
import json
import os
import re
import shutil
import subprocess

import pytest

from pegs_experiments import train
from pegs_experiments.report.numbers import interquartile_mean
from support import KINDS

HOSTILE = "=1+1 </script><img src=x onerror=\"errors.push('run')\"> $x^$ '"
DRIVER = """<script>
const found = [];
for (const box of document.querySelectorAll(".replay")) {
  const slider = box.querySelector("input"), notes = [];
  for (let step = 0; step < slider.max; step++) {
    box.querySelector(".next").click();
    if (box.querySelector("output.wasted")) notes.push(step + 1);
  }
  const boards = [...box.querySelectorAll("figure")].map((figure) => figure.dataset.board);
  box.querySelector(".play").click();
  found.push({ title: box.querySelector("h3").textContent, boards, notes, slider });
}
setTimeout(() => {
  const replays = found.map((each) => ({ ...each, slider: each.slider.valueAsNumber }));
  const headings = [...document.querySelectorAll("h2")].map((h) => h.textContent);
  const drawn = [...document.images].map((image) => image.naturalWidth > 0);
  document.body.textContent = JSON.stringify({ replays, headings, drawn, errors });
}, 1000);
</script>"""


@pytest.fixture(scope="module")
def runs(tmp_path_factory):
    folder = tmp_path_factory.mktemp("runs")
    for seed in range(3):
        train(out=folder / f"a{seed}", algo="q-table", puzzles="square-3", seed=seed, name=HOSTILE)
    train(out=folder / "b", algo="q-table", puzzles=KINDS["ring"])
    train(out=folder / "c", algo="q-table", puzzles="3-3", steps=0)
    return folder


def test_the_interquartile_mean_ignores_outliers_and_repeats():
    values = [1, 2, 3, 4, 5, 6, 7, 1000]
    middle, low, high = interquartile_mean(values)
    assert low < middle == 4.5 < high
    assert interquartile_mean(values[::-1]) == (middle, low, high)
    assert interquartile_mean([5, 5]) == (5, 5, 5)
    assert interquartile_mean([]) == (None, None, None)


def test_seeds_are_grouped_failures_stay_and_runs_are_only_read(runs, pegs, tmp_path):
    before = {path: path.stat().st_mtime_ns for path in runs.rglob("*")}
    outcome = pegs("report", runs, "pretrained", "--out", "r.html", "--csv", "r.csv")
    assert {path: path.stat().st_mtime_ns for path in runs.rglob("*")} == before
    assert re.findall(r"\d of \d", outcome.out) == ["3 of 3", "1 of 1", "0 of 1", "1 of 1"]
    tables = {
        p.stem: list(csv.DictReader(p.read_text().splitlines())) for p in tmp_path.glob("*.csv")
    }
    assert set(tables) == {"r", "r-runs", "r-boards", "r-distances"}
    assert {rows[0]["experiment"] for rows in tables.values()} == {"'" + HOSTILE}
    assert tables["r"][2]["steps_iqm"] == ""
    assert tables["r-boards"][-1]["moves"] == tables["r-boards"][-1]["formula"] == "10200"
    links = re.findall(r'(?:src|href)="([^"]*)"', (tmp_path / "r.html").read_text())
    assert links
    assert all(link.startswith("data:") for link in links)


def test_the_page_works_in_a_browser(runs, pegs, tmp_path):
    browser = next(filter(None, map(shutil.which, ("chromium", "chromium-browser"))), None)
    if not browser and not os.environ.get("CI"):
        pytest.skip("chromium is not installed")
    pegs("report", runs, "--out", "r.html")
    listener = "<head><script>const errors = []; onerror = (e) => errors.push(e);</script>"
    page = (tmp_path / "r.html").read_text().replace("<head>", listener)
    (tmp_path / "r.html").write_text(page.replace("</body>", DRIVER + "</body>"))
    flags = "headless disable-gpu disable-quic no-first-run disable-background-networking"
    flags += " disable-component-update disable-sync virtual-time-budget=5000 dump-dom"
    flags += " no-sandbox" * (hasattr(os, "geteuid") and os.geteuid() == 0)
    command = [browser, *(f"--{flag}" for flag in flags.split()), f"--user-data-dir={tmp_path}/c"]
    command += ["--host-resolver-rules=MAP * ~NOTFOUND", (tmp_path / "r.html").as_uri()]
    dom = subprocess.run(command, capture_output=True, text=True, timeout=120).stdout
    seen = json.loads(html.unescape(re.search(r"<body>(\{.*\})", dom)[1]))

    assert (seen["errors"], seen["drawn"]) == ([], [True] * 3)
    assert seen["headings"][0] == HOSTILE
    grid, ring, failed = seen["replays"]
    assert (grid["boards"], grid["notes"]) == (["BBWB_WBWW"] * 2, [])
    assert ring["boards"] == ["43_21"] * 2
    assert failed["boards"][0] != failed["boards"][1] == "BBB_WWW"
    assert failed["notes"][0] == 1
    assert grid["slider"] == 2


def test_baselines_play_the_puzzles_of_the_runs(runs, pegs):
    summary = pegs("report", runs / "a0", "exact", "random", "--out", "r.html", "--json").json[
        "summary"
    ]
    assert [row["experiment"] for row in summary[1:]] == ["random on square-3", "exact on square-3"]
    assert summary[1]["scrambled_optimal"] < 0.1 < summary[2]["scrambled_optimal"] == 1
    assert summary[2]["reached_optimum"] is None


def test_a_folder_without_runs_is_refused(pegs):
    assert pegs("report", ".", "--out", "r.html").refused("not a run")
