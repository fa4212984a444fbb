import csv
import json
import os
import re
import shutil

import pytest
from bs4 import BeautifulSoup
from playwright.sync_api import expect

from jumping_pegs import Distances, PegsError, Puzzle
from pegs_experiments import Tracker, evaluate, load_agent, state_map, train
from support import DATA, KINDS, browser_tab, chart_data

HOSTILE = "=1+1 </script><img src=x onerror=\"throw 'run'\"> $x^$ ' 白"


@pytest.fixture(scope="module")
def runs(tmp_path_factory):
    folder, table = tmp_path_factory.mktemp("runs"), {"algo": "q-table"}
    for seed in range(3):
        train(out=folder / f"a{seed}", puzzles="square-3", seed=seed, name=HOSTILE, **table)
    train(out=folder / "b", puzzles=KINDS["ring"], **table)
    train(out=folder / "c", puzzles="3-3", steps=0, **table)
    with pytest.raises(PegsError):
        train(out=folder / "d", puzzles="5-5", max_rows=50, **table)
    (train(out=folder / "e", puzzles="1-1", **table).run / "best.npz").unlink()
    agent = load_agent("pretrained")

    class Dawdler:
        """Optimal, but for one move there and back."""

        def reset(self):
            self.detour = [1, 2]

        def __call__(self, observation, mask):
            return (
                self.detour.pop(0)
                if self.detour
                else agent.predict(observation, action_masks=mask)[0]
            )

    with Tracker(
        folder / "f", "3-3", name="dawdler", observation="window", held_out="80-80"
    ) as run:
        run.log(0, Dawdler())
    return folder


def by_label(rows):
    return {row["experiment"]: row for row in rows}


def test_every_run_has_a_true_state_and_runs_are_only_read(runs, pegs, tmp_path):
    before = {path: path.stat().st_mtime_ns for path in runs.rglob("*")}
    outcome = pegs(
        "report", runs, "--out", "r.html", "--csv", "r.csv", "--plot", "p.svg", "--weights", "best"
    )
    assert {path: path.stat().st_mtime_ns for path in runs.rglob("*")} == before
    tables = {
        p.stem: list(csv.DictReader(p.read_text().splitlines())) for p in tmp_path.glob("*.csv")
    }
    assert set(tables) == {"r", "r-runs", "r-boards", "r-distances"}
    assert outcome.out.count("Wrote") == 6
    assert {rows[0]["experiment"] for rows in tables.values()} == {"'" + HOSTILE}
    states = ["optimal"] * 4 + ["did not solve", "failed", "damaged", "solved with waste"]
    assert [row["state"] for row in tables["r-runs"]] == states
    assert "outgrown max_rows" in tables["r-runs"][5]["status"]
    assert tables["r"][2]["answer"] == "Optimal on 0 of 1 puzzle."
    assert b"<svg" in (tmp_path / "p.svg").read_bytes()[:400]
    page = (tmp_path / "r.html").read_text()
    links = re.findall(r'(?:src|href)="([^"]*)"', page.partition("<script")[0])
    assert links
    assert all(link.startswith(("data:", "#")) for link in links)


def test_the_answer_has_the_boards_and_numbers_of_evaluate(pegs):
    tables = pegs("report", "pretrained", "--json").json
    boards = {row["puzzle"]: row for row in tables["boards"]}
    for result in evaluate("pretrained"):
        assert result.to_dict().items() <= boards[result.puzzle].items()
    (summary,) = tables["summary"]
    assert (
        summary["scrambled_optimal"]
        == evaluate("pretrained", "5-5", starts=2000)[0].scrambled.optimal_rate
    )
    assert set(boards) == {result.puzzle for result in evaluate("pretrained")}
    assert summary["answer"] == f"Optimal on 14 of 14 puzzles: {', '.join(boards)}."


def test_named_puzzles_are_played_by_every_run(pegs):
    train(out="table", algo="q-table", puzzles="4-4")
    arguments = ("report", "table", "pretrained", "exact", "random", "--on", "4-4", "5-5")
    tables = pegs(*arguments, "--json", "--out", "r.html").json
    summary = by_label(tables["summary"])
    assert list(summary)[2:] == ["exact", "random"]
    assert [row["scrambled_on"] for row in summary.values()] == ["4-4", "5-5", "5-5", "5-5"]
    assert tables["warnings"][0] == "q-table: cannot read 5-5."
    assert "not comparable" in tables["warnings"][1]
    assert summary["random"]["scrambled_optimal"] < 0.1 < summary["exact"]["scrambled_optimal"] == 1
    assert summary["exact"]["held_out_optimal"] is summary["exact"]["reached_optimum"] is None
    assert not re.search("learned|held out", summary["exact"]["answer"].lower())
    assert [row["puzzle"] for row in tables["boards"]] == ["4-4", "5-5"] * 4
    assert tables["boards"][1]["outcome"] == "cannot read it"
    assert pegs(*arguments, "--csv", "-").out.startswith("experiment,seeds,")
    family = pegs("report", "exact", "--family", "W{n}__B{n}", "--up-to", 2, "--json").json
    assert [row["moves"] for row in family["boards"]] == [5, 10]


def test_greedy_the_beam_and_its_control_stand_apart(pegs, tmp_path):
    train(out="run", algo="value", puzzles="3-3", steps=0, width=8)
    (row,) = pegs("report", "run", "--beam", 200, "--json", "--out", "r.html").json["summary"]
    assert (row["trained_optimal"], row["beam_optimal"], row["untrained_beam_optimal"]) == (0, 1, 1)
    cells = chart_data(tmp_path / "r.html", "Seeds that play")
    assert dict(zip(cells["method"], cells["text"], strict=True)) == {
        "value": "0%",
        "value, beam 200": "100%",
        "value, untrained beam 200": "100%",
    }


def test_no_beam_is_optimal_where_there_is_no_solution(pegs):
    train(out="run", algo="value", network="conv", puzzles="2-2", steps=0, width=8)
    unsolvable = ["--on", "BBW_WWB", "--goal", "BBB_WWW", "--forward-only"]
    (row,) = pegs("report", "run", *unsolvable, "--beam", 8, "--json").json["summary"]
    assert (row["beam_optimal"], row["untrained_beam_optimal"]) == (0, 0)


def test_a_function_stands_beside_the_runs(pegs, tmp_path):
    (tmp_path / "mine.py").write_text("def first(observation, mask):\n    return mask.argmax()")
    tables = pegs(
        "report", DATA / "format-1/dqn", "mine:first", "--on", "2-1", "--out", "r.html", "--json"
    ).json
    assert [(row["moves"], row["trained_on"]) for row in tables["boards"]][:1] == [(5, True)]
    assert by_label(tables["boards"])["mine:first"]["trained_on"] is None


def test_a_users_own_baseline_is_reported_as_one(pegs, tmp_path):
    code = "from pegs_agents.baselines import RandomAgent\nagent = RandomAgent()"
    (tmp_path / "mine.py").write_text(code)
    (row,) = pegs("report", "mine:agent", "--on", "1-1", "--json").json["summary"]
    assert row["states"] == "1 reference"


def test_a_flag_for_a_function_is_refused_without_one(pegs):
    assert pegs("report", "random", "--batched", "--algo", "a:b").refused("--batched is for")


def test_damage_and_odd_names_stop_no_report(pegs, tmp_path):
    shutil.copytree(DATA / "format-1/ppo", os.fsdecode(b"runs/caf\xe9"))
    (shutil.copytree(DATA / "format-1/dqn", tmp_path / "runs/cut") / "run.json").write_text("{")
    rows = pegs("report", "runs", "--on", "2-1", "--out", "r.html", "--json").json["runs"]
    assert [(row["run"], row["state"]) for row in rows] == [
        ("runs/café", "optimal"),
        ("runs/cut", "damaged"),
    ]
    (tmp_path / "empty").mkdir()
    assert pegs("report", "empty", "--out", "r.html").refused("not a run")


@pytest.fixture
def page(runs, pegs, tmp_path):
    pegs("report", runs, "exact", "--out", "r.html")
    with browser_tab(tmp_path / "r.html") as tab:
        yield tab


@pytest.fixture
def blank_page(tmp_path):
    (tmp_path / "blank.html").touch()
    with browser_tab(tmp_path / "blank.html") as tab:
        yield tab


def boards(replay):
    return [figure.get_attribute("data-board") for figure in replay.locator("figure").all()]


@pytest.mark.slow
def test_the_page_works_in_a_browser(page):
    assert HOSTILE in page.locator(".name").all_text_contents()
    expect(page.locator(".chart svg").first).to_contain_text("onerror")
    expect(page.locator(".replay").first).to_be_hidden()
    for name in page.locator(".name").all():
        name.click()
    for width in (390, 768, 1280):
        page.set_viewport_size({"width": width, "height": 800})
        assert page.evaluate("document.documentElement.scrollWidth") == width
        wider = "boxes => boxes.some(box => box.scrollWidth > box.clientWidth + 1)"
        assert not page.locator("td, figure").evaluate_all(wider)

    grid = page.locator(".replay", has_text="square-3, seed 0")
    for _ in range(11):
        grid.locator(".next").click()
    assert boards(grid) == ["BBWB_WBWW"]
    grid.locator(".play").click()
    expect(grid.locator("input")).to_have_value("2")
    grid.locator(".play").click()

    replay = page.locator("tbody", has_text="dawdler").locator(".replay").first
    replay.locator(".waste").click()
    assert boards(replay) == ["WW_WBBB"] * 2
    ((source, target),) = Distances(Puzzle("3-3")).optimal_moves("WW_WBBB")
    assert replay.locator("output").all_text_contents() == [
        "Move 2, the first wasted move: 3 → 2",
        f"Best from this board: {source} → {target}",
    ]
    assert replay.locator("figure").first.locator(".number").all_text_contents() == list("0123456")
    page.keyboard.press("ArrowRight")
    assert boards(replay) == ["WWW_BBB", "WWBW_BB"]

    page.goto("about:blank")
    page.go_back()
    step = int(replay.locator("input").input_value())
    assert boards(replay)[1] == ["WWW_BBB", "WW_WBBB", "WWBW_BB"][step]

    light = page.evaluate("getComputedStyle(document.body).backgroundColor")
    page.emulate_media(color_scheme="dark")
    assert page.evaluate("getComputedStyle(document.body).backgroundColor") != light


@pytest.mark.slow
def test_the_map_works_in_a_browser(blank_page, tmp_path):
    page = blank_page
    trained = train(algo="q-table", puzzles="2-2", eval_every=2048, out=tmp_path / "table")
    (tmp_path / "map.html").write_text(state_map(trained.run).page)
    page.set_viewport_size({"width": 390, "height": 800})
    page.goto((tmp_path / "map.html").as_uri())
    assert page.evaluate("document.documentElement.scrollWidth") == 390
    assert page.locator(".layer button").count() == 30
    assert page.locator(".counts").text_content().endswith("29 best, 0 wasteful, 0 looping")

    detail = page.locator(".detail")
    page.locator(".layer [data-board=W_WBB]").click()
    row = detail.locator("tbody tr", has_text="agent").locator("td")
    assert row.all_text_contents() == ["3 → 1 agent", "6", "\u22127.00", "\u22127.00"]

    detail.get_by_label("Move the peg in cell 0").click()
    assert detail.get_attribute("data-board") == "_WWBB"
    assert "made 1 move, and wasted 2" in detail.text_content()
    page.keyboard.press("Tab")
    page.keyboard.press("Enter")
    assert detail.get_attribute("data-board") == "W_WBB"
    place = detail.locator(".agents-move").bounding_box()
    for _ in range(7):
        detail.locator(".agents-move").click()
        assert detail.locator(".agents-move").bounding_box() == place
    assert "The goal. You have made 9 moves, and wasted 2." in detail.text_content()

    page.locator(".layer [data-board=BB_WW]").focus()
    page.keyboard.press("ArrowDown")
    assert detail.locator(".where").text_content() == "1 move from the goal."

    page.locator("input").focus()
    page.keyboard.press("Home")
    assert page.locator(".counts").text_content().startswith("After 0 steps")
    assert page.locator(".layer .bad").count() > 0
    assert detail.locator("tbody td").nth(2).text_content() == "0.00"


@pytest.mark.slow
def test_a_peg_with_two_moves_asks_for_the_hole(blank_page, tmp_path):
    page = blank_page
    trained = train(algo="q-table", puzzles="_W_B", steps=2048, out=tmp_path / "holes")
    (tmp_path / "map.html").write_text(state_map(trained.run).page)
    page.goto((tmp_path / "map.html").as_uri())
    page.get_by_label("Lift the peg in cell 1").click()
    assert page.locator(".lifted").count() == 1
    page.get_by_label("Put it in cell 2").click()
    assert page.locator(".detail").get_attribute("data-board") == "__WB"


def test_a_long_replay_is_whole(pegs, tmp_path):
    pegs("report", "pretrained", "--on", "80-80", "--out", "r.html")
    (replay,) = re.findall("data-replay='(.*?)'", (tmp_path / "r.html").read_text())
    assert len(json.loads(replay)["sides"][0]["moves"]) == 6560


def test_the_details_have_the_moves_beside_the_fewest(pegs, tmp_path):
    pegs("report", "pretrained", "--on", "2-2", "--out", "r.html")
    page = BeautifulSoup((tmp_path / "r.html").read_text(), "html.parser")
    cells = [" ".join(cell.text.split()) for cell in page.select(".puzzles > tr > *")]
    assert cells[:4] == ["2-2 trained on", "✓ 8", "8", "8"]
    assert page.select_one("details").has_attr("open")
    assert page.select_one(".answer").text == "Optimal on 1 of 1 puzzle: 2-2."
