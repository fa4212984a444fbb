"""Reports of many methods, their figures, and LaTeX."""

import itertools
import json
import re
import shutil
import subprocess
from dataclasses import replace

import altair as alt
import numpy as np
import pandas as pd
import pytest
from PIL import Image
from playwright.sync_api import expect

from jumping_pegs import Distances, Puzzle, best_known
from jumping_pegs.puzzle.rules import replay
from pegs_agents.algorithms.value import whole_rows
from pegs_experiments import Tracker, benchmark, evaluate, load_agent, state_map, train
from pegs_experiments.report.line_chart import line_table
from support import browser_tab, chart_data, chart_specs

LONG_NAME = "λ-return, with a long name that tells all about it"
TABLE = {"algo": "q-table", "puzzles": "2-2"}


def stuck(observation, mask):
    return mask.argmax()


def track(folder, name, seed, policy):
    options = {"observation": "window", "held_out": [], "final_starts": 10, "exact_states": 0}
    with Tracker(folder, "2-2", name=name, seed=seed, **options) as tracker:
        tracker.log(0, stuck, loss=seed)
        tracker.log(1000, policy, loss=1 / (1 + seed))


@pytest.fixture(scope="module")
def many(tmp_path_factory):
    """Of 20 methods, the first has 12 seeds, of which 9 are optimal. The others all fail."""
    folder = tmp_path_factory.mktemp("many")
    optimal = load_agent("pretrained")
    for seed in range(12):
        track(folder / f"00-{seed}", LONG_NAME, seed, stuck if seed < 3 else optimal)
    for method in range(1, 20):
        track(folder / f"{method:02}", f"method {method}", 0, stuck)
    return folder


def data_of(page, kind):
    return [json.loads(found) for found in re.findall(f"data-{kind}='(.*?)'", page)]


def test_runs_are_called_what_they_are(pegs, tmp_path):
    (train(out="runs/lost", steps=64, **TABLE).run / "run.json").unlink()
    tables = pegs("report", "pretrained", "runs", "--on", "2-2", "--out", "r.html", "--json").json
    assert [row["experiment"] for row in tables["summary"]] == ["pretrained", "runs/lost"]
    assert tables["runs"][1]["seed"] is None

    evaluate("exact", "2-2", board="WB_WB").save("given.json")
    assert "WB_WB" in pegs("report", "given.json", "--json").json["summary"][0]["answer"]


@pytest.mark.parametrize("source", ["pretrained", "few.json", "all.json"])
def test_the_smallest_wasteful_episode_from_a_shuffled_board_is_replayed(source, pegs, tmp_path):
    starts = {"few.json": 2000, "all.json": "all", "pretrained": 2000}[source]
    (result,) = results = evaluate("pretrained", "5-5", starts=starts)
    results.save(source if source.endswith("json") else "unused.json")
    episodes = result.scrambled_outcomes
    fewest = episodes.references.moves[episodes.excess > 0].min()

    pegs("report", source, "--on", "5-5", "--out", "r.html")
    page = (tmp_path / "r.html").read_text()
    shown = data_of(page, "replay")[0]
    board = "".join(shown["names"][code] for code in shown["start"])
    played, best = (side["moves"] for side in shown["sides"])
    assert len(played) > len(best) == fewest == Distances("5-5").distance(board)
    assert all(replay(Puzzle("5-5"), moves, board).solved for moves in (played, best))
    assert "from a shuffled board" in shown["title"]


def test_on_a_long_row_it_stands_beside_the_best_known(pegs, tmp_path):
    pegs("report", "pretrained", "--on", "14-14", "--out", "r.html")
    shown = data_of((tmp_path / "r.html").read_text(), "replay")[0]
    board = "".join(shown["names"][code] for code in shown["start"])
    assert len(shown["sides"][1]["moves"]) == best_known("14-14", board)[0]
    assert shown["wasted"]


def test_two_replays_that_are_cut_stop_at_one_move(pegs, tmp_path):
    agent = load_agent("pretrained")
    detour = [1, 2]

    def dawdle(observation, mask):
        return detour.pop(0) if detour else agent.predict(observation, action_masks=mask)[0]

    evaluate(dawdle, "115-115", observation="window").save("long.json")
    pegs("report", "long.json", "--out", "r.html")
    (shown,) = data_of((tmp_path / "r.html").read_text(), "replay")
    assert [len(side["moves"]) for side in shown["sides"]] == [12_000, 12_000]


@pytest.mark.parametrize("pattern", ["0[0-4]*", "*"])
def test_curves_fit_a_column_and_name_every_method(pattern, many, pegs, tmp_path):
    folders = sorted(many.glob(pattern))
    for file in ("c.svg", "c.png"):
        assert pegs("report", *folders, "--plot", file, "--curves", "train/loss").status == 0
    words = " ".join(re.findall(r">([^<>]+)</t", (tmp_path / "c.svg").read_text()))
    assert LONG_NAME in words
    assert len(set(re.findall(r"method \d+", words))) == len(folders) - 12

    picture = np.asarray(Image.open(tmp_path / "c.png").convert("L"))
    assert 3 < picture.shape[1] / 200 < 3.3
    edges = [picture[0], picture[-1], picture[:, 0], picture[:, -1]]
    assert all((edge == 255).all() for edge in edges)


def test_a_curve_is_the_mean_of_its_seeds_and_two_points_make_no_line(many, pegs, tmp_path):
    curves = ("--curves", "train/loss", "--plot", "c.svg")
    pegs("report", *many.glob("00-*"), *curves, "--out", "r.html")
    points = chart_data(tmp_path / "r.html", "Learning curves").query("kind == 'mean'")
    assert list(points["y"]) == [points["high"].max(), points["high"].max() * 3 / 12]
    assert "mark-symbol" in (tmp_path / "c.svg").read_text()
    assert "line mark" not in (tmp_path / "c.svg").read_text()


def test_a_curve_hides_no_peak_and_no_divergence_and_averages_no_crashed_seed():
    losses = {
        0: [1000 if step == 201 else 1 for step in range(400)],
        1: [float("nan") if step >= 100 else 5 for step in range(400)],
        2: [3] * 50,  # It stopped early.
        3: [77] * 400,  # It crashed.
    }
    rows = [
        {"method": "mine", "seed": seed, "finished": seed != 3, "x": step, "y": loss}
        for seed in losses
        for step, loss in enumerate(losses[seed])
    ]
    points = dict(list(line_table(pd.DataFrame(rows)).groupby("kind")))
    assert points["seed"]["y"].max() == 1000
    assert list(points["not finite"]["x"]) == [100]
    assert set(points["unfinished"]["y"]) == {77}
    assert list(points["mean"]["y"].iloc[[0, -1]]) == [3, 3]
    assert points["mean"]["x"].max() == 99
    assert set(line_table(pd.DataFrame(rows), 10, 12)["x"]) == {10, 11, 12}


def test_a_figure_has_readable_names_one_legend_and_the_width_asked_for(many, pegs, tmp_path):
    folders = sorted(many.glob("0[1-3]*"))
    curves = ("--curves", "eval/excess_moves", "train/loss", "--step-range", 0, 500)
    pegs("report", *folders, *curves, "--plot", "c.svg")
    words = re.findall(r"<text[^>]*>([^<]*)", (tmp_path / "c.svg").read_text())
    assert (words.count("excess moves"), words.count("method 2"), "1k" in words) == (1, 1, False)

    for width, points in {"column": 234, "page": 486}.items():
        pegs("report", many, "exact", "--plot", "c.svg", "--width", width)
        drawn = re.search(r'width="([\d.]+)"', (tmp_path / "c.svg").read_text())[1]
        assert 0.85 * points < float(drawn) < 1.02 * points
    pegs("report", *folders, "--plot", "c.pdf")
    assert b"FontFile" in (tmp_path / "c.pdf").read_bytes()


def test_an_entry_that_never_found_the_goal_is_drawn_and_labelled(pegs, tmp_path):
    train(algo="q-table", puzzles="3-3", steps=64, out="runs/short")
    benchmark("runs", "explore", quick=True, name="lost").save("entry.json")
    assert pegs("leaderboard", "entry.json", "--plot", "b.svg").status == 0
    assert "lost, not comparable" in (tmp_path / "b.svg").read_text()
    assert ">never<" in (tmp_path / "b.svg").read_text()
    assert "first success" in pegs("leaderboard").out


def test_curves_that_cannot_be_drawn_are_refused(many, pegs):
    assert pegs("report", many, "--curves", "train/loss").refused("give --plot")
    misspelt = ("--plot", "c.png", "--curves", "train/loss", "train/los")
    assert pegs("report", many, *misspelt).refused("did you mean train/loss")
    assert pegs("report", "exact", "--weights", "last").refused("is for runs")
    assert pegs("report", "exact", "--width", "page").refused("give --plot")
    assert pegs("report", "exact", "--plot", "c.png", "--width", "3").refused("column")
    assert pegs("report", "exact", "--step-range", 0, 9).refused("give --out or --plot")
    assert pegs("report", "exact", "--out", "r.html", "--step-range", 9, 9).refused("later")


def test_the_benchmark_has_its_scores_by_size(pegs, tmp_path):
    assert pegs("leaderboard", "--track", "size", "--plot", "b.svg").status == 0
    assert "pretrained-rows" in (tmp_path / "b.svg").read_text()


@pytest.mark.slow
def test_one_method_and_twenty_fit_each_window(many, pegs, tmp_path):
    benchmark("pretrained", "standard", name=LONG_NAME).save("entry.json")
    pegs("report", many, "entry.json", "--out", "twenty.html")
    pegs("report", many / "01", "--out", "one.html")
    too_wide = "boxes => boxes.filter(box => box.scrollWidth > box.clientWidth + 1).length"

    with browser_tab(tmp_path / "one.html") as page:
        for file, width in itertools.product(("one.html", "twenty.html"), (390, 768, 1280)):
            page.set_viewport_size({"width": width, "height": 800})
            page.goto((tmp_path / file).as_uri())
            expect(page.locator(".chart svg")).to_have_count(page.locator(".chart").count())
            assert page.evaluate("document.documentElement.scrollWidth") == width
            assert page.locator("td, th, figure").evaluate_all(too_wide) == 0
            heights = "texts => texts.map(text => text.getBoundingClientRect().height)"
            assert min(filter(None, page.locator(".chart text").evaluate_all(heights))) > 10

        last_row = page.locator(".methods .summary").last.bounding_box()
        assert last_row["y"] + last_row["height"] < 900
        titles = page.locator(".chart").first.locator("text").all_text_contents()
        assert {f"method {number}" for number in range(1, 20)} <= set(titles)
        page.locator(".chart .mark-rect path").last.hover(force=True)
        expect(page.locator("#vg-tooltip-element")).to_contain_text("solved")

    for specs in chart_specs(tmp_path / "twenty.html").values():
        alt.FacetChart.validate(specs[0] | {"datasets": {}})
    framed = chart_data(tmp_path / "twenty.html", "standard").query("highlighted")
    assert set(framed["method"]) == {LONG_NAME}


@pytest.mark.parametrize("method", [{}, {"algo": "q-table"}])
def test_the_map_shows_learning_on_2_2(method, tmp_path):
    (shown,) = data_of(state_map(train(puzzles="2-2", out=tmp_path, **method).run).page, "map")
    counts_of_best = {frame["marks"].count("b") for frame in shown["frames"]}
    assert len(counts_of_best) >= 4
    assert shown["discount"] == (1 if method else 0.98)


def test_the_map_marks_each_move_into_a_dead_end(tmp_path):
    run = train(out=tmp_path, forward_only=True, steps=0, **TABLE).run
    (shown,) = data_of(state_map(run).page, "map")
    (frame,) = shown["frames"]
    distances = shown["distances"]
    for state, (moves, mark) in enumerate(zip(shown["moves"], frame["marks"], strict=True)):
        after = [move[3] for move in moves if move[0] == frame["actions"][state]]
        assert (mark == "d") == (distances[state] > 0 and distances[after[0]] < 0)
    assert "d" in frame["marks"]


def test_any_number_of_cores_gives_equal_estimates(monkeypatch):
    puzzle = Puzzle("30-30")
    boards = np.random.default_rng(0).permuted(puzzle.batch(*[puzzle.start] * 300), axis=1)
    estimates = []
    for cores in (1, 3):
        monkeypatch.setattr(whole_rows, "_cores", lambda cores=cores: cores)
        estimates.append(load_agent("pretrained-rows").cost_to_go(puzzle, boards))
    assert np.array_equal(*estimates)


NAMES = [
    LONG_NAME,
    "x" * 80,
    "\u2018\u2019\u2013\u2014\u00d7",
    r"Ω é ßæÆœŒøØłŁµ°±…“” a--b 白 Ж 🙂 \input{a} & 5% #_^~ <|> [1]",
]


@pytest.fixture
def latex_table(pegs, tmp_path):
    entry = benchmark("pretrained", "standard")
    for number, name in enumerate(NAMES):
        replace(entry, name=name, play="undeclared").save(f"entries/{number}.json")
    pegs("leaderboard", "entries", "--out", "table.tex")
    return (tmp_path / "table.tex").read_text(encoding="utf-8")


def test_latex_keeps_names_as_text(latex_table):
    assert r"$\lambda$" in latex_table
    assert r"\input{a}" not in latex_table


@pytest.mark.skipif(not shutil.which("pdflatex"), reason="pdflatex is not installed")
def test_latex_compiles_and_fits_the_page(latex_table, tmp_path):
    document = r"\documentclass{article}\usepackage{booktabs}\begin{document}\noindent"
    (tmp_path / "paper.tex").write_text(document + r"\input{table}\end{document}")
    command = ["pdflatex", "-halt-on-error", "paper"]
    log = subprocess.run(command, capture_output=True, text=True, check=True).stdout
    assert "Overfull" not in log
