"""The benchmark: its frozen tracks, its score, files of answers, and its tables."""

import csv
import hashlib
import json
import signal
from dataclasses import replace
from pathlib import Path

import numpy as np
import pytest
from sb3_contrib import MaskablePPO

from jumping_pegs import JumpingPegsEnv, PegsError, Puzzle, best_known, solve
from pegs_agents import Estimator
from pegs_agents.agent import is_among
from pegs_experiments import benchmark, evaluate, load_agent, train
from pegs_experiments.benchmarking import building, harness
from pegs_experiments.benchmarking.entry import SizeScore
from pegs_experiments.benchmarking.saved import BASELINES, baselines, entries_in, load_entry
from pegs_experiments.benchmarking.track import TRACK_FILES, TRACKS, load_track
from support import DATA

CHECKSUMS = {
    "standard": "291137669c46672664c3c213bf5ff86852736b4ae8b4a091e06d417f438bd809",
    "size-v1": "4262ca7fcb46e6f85ad3b4b54fa76311f18e314176f54aa79de29f430ba0adcd",
    "two-holes-v1": "5206cd463dc9d939af9da1f422f7fe18ffdb14e408591281f2e94a75a34c1b5f",
    "grid-v1": "7be3b13637e33fc5b9556cd127289c27f73a28bceb1e0648c3b7854d2d0780dc",
}
"""What stored entries have."""

FILE_HASHES = {
    "dead-ends-v1": "fc21603591c2fd18",
    "explore-v1": "12fa3b4eee449931",
    "grid-v1": "8ec96fc860df4196",
    "grid-v2": "a12de246eeffd4a8",
    "size-v1": "83afabd6bc3019e7",
    "size-v2": "80d54e5681e635a4",
    "standard-v1": "268a737b0150ace9",
    "two-holes-v1": "2ed3a324822e5b8a",
    "two-holes-v2": "1215276466eaee66",
}


def first_legal(observation, mask):
    return mask.argmax()


class BestKnown(Estimator):
    def cost_to_go(self, puzzle, boards):
        return best_known(puzzle, boards)


class Inversions(Estimator):
    def cost_to_go(self, puzzle, boards):
        whites_so_far = (boards == 1).cumsum(axis=1)
        return (whites_so_far * (boards == 2)).sum(axis=1).astype(np.float32)


@pytest.mark.parametrize("key", TRACK_FILES)
def test_a_track_is_frozen_and_its_splits_are_apart(key):
    assert hashlib.sha256(TRACK_FILES[key].read_bytes()).hexdigest()[:16] == FILE_HASHES[key]
    test = load_track(key)
    boards = []
    for size in test.sizes + load_track(key, validation=True).sizes:
        boards += size.boards[:1] if test.training else size.boards
        assert is_among(size.puzzle, test.train_on) == (test.name == "grid")
    assert len(set(boards)) == len(boards)


def test_the_released_tracks_keep_their_checksums():
    assert {name: load_track(name).checksum for name in CHECKSUMS} == CHECKSUMS


@pytest.mark.parametrize("name", ["standard", "explore", "dead-ends"])
def test_a_track_is_rebuilt_as_it_is(name):
    text = TRACK_FILES[TRACKS[name]].read_text()
    assert building.build(text) == text


@pytest.mark.parametrize("name", ["grid", "size", "two-holes"])
@pytest.mark.parametrize(("validation", "seed"), [(False, 1), (True, 777)])
def test_shuffles_come_from_a_generator_that_no_command_has(name, validation, seed):
    for size in load_track(name, validation).sizes:
        assert size.boards == building._philox_shuffles(size.puzzle, len(size.boards), seed)


def test_the_seed_that_dealt_version_1_deals_no_test_board_now(pegs):
    tasks = pegs("tasks", "20-20", "--split", "train", "--seed", 1).out.splitlines()
    (result,) = evaluate("random", "W{7}__B{7}", starts=200, seed=1)
    episodes = result.scrambled_outcomes
    matched = {json.loads(task)["from"] for task in tasks} | set(
        episodes.puzzle.texts(episodes.boards)
    )

    def test_boards_dealt(track):
        return sum(board in matched for size in load_track(track).sizes for board in size.boards)

    assert (test_boards_dealt("size-v1"), test_boards_dealt("two-holes-v1")) == (73, 200)
    assert test_boards_dealt("size") == test_boards_dealt("two-holes") == 0


@pytest.mark.parametrize("name", ["grid", "size", "two-holes"])
def test_an_entry_of_an_earlier_version_ranks_among_its_own(name, pegs):
    stored = DATA / f"superseded-entries/{name}-v1.json"
    (row,) = pegs("leaderboard", stored, "--json").json["rows"]
    assert (row["track"], row["rank"]) == (f"{name}, version 1", 1)
    assert row["score"] == pytest.approx(json.loads(stored.read_text())["score"])
    assert row["checked"] == (name != "grid")  # That one has format 1, and so no moves.
    assert ("(unchecked)" in pegs("leaderboard", stored).out) == (name == "grid")

    later = BASELINES / f"{name}-v2/exact.json"
    assert pegs("leaderboard", later, "--track", f"{name}-v1").refused(f"of the track {name}-v1")


@pytest.mark.slow
@pytest.mark.parametrize("key", TRACKS.values())
def test_every_shipped_entry_holds_moves_that_replay(key):
    assert {entry.checked for entry in entries_in(BASELINES / key)} == {True}


def test_only_the_latest_tracks_have_shipped_entries():
    assert {folder.name for folder in BASELINES.iterdir()} == set(TRACKS.values())


def test_an_interrupted_run_is_marked_and_is_no_seed_of_its_method(pegs):
    def press_ctrl_c(row):
        signal.raise_signal(signal.SIGINT)

    keys = {"algo": "q-table", "puzzles": "2-2", "steps": 16_384, "name": "mine"}
    train(out="whole", **keys)
    with pytest.raises(KeyboardInterrupt):
        train(out="cut", seed=1, callback=press_ctrl_c, **keys)
    for run in ("whole", "cut"):
        benchmark(run, "standard").save(f"entries/{run}.json")

    rows = pegs("leaderboard", "entries", "--json").json["rows"]
    ours = [(row["seeds"], row["why_not_comparable"]) for row in rows if not row["baseline"]]
    assert ours == [([0], None), ([1], "its training did not finish")]
    assert (
        "did not finish" in benchmark(load_agent("cut"), "standard", quick=True).why_not_comparable
    )


@pytest.mark.slow
def test_the_exact_player_gets_every_reference_length():
    for name in ("size", "standard"):
        entry = benchmark("exact", name, quick=True)
        assert (entry.score, entry.mean_excess, entry.play) == (1, 0, "reference")


@pytest.mark.slow
def test_the_score_is_that_of_evaluate_averaged_over_the_sizes(pegs):
    shown = pegs("benchmark", "pretrained", "--track", "size", "--validation", "--json").json
    sizes = load_track("size", validation=True).sizes
    for size, row in zip(sizes, shown["sizes"], strict=True):
        (result,) = evaluate("pretrained", size.name, starts=size.boards)
        rates = result.scrambled
        best_rate = rates.best_known_rate if rates.optimal_rate is None else rates.optimal_rate
        assert (row["starts"], row["solved_rate"]) == (rates.starts, rates.solved_rate)
        assert row["best_rate"] == best_rate
    assert shown["solved_rate"] == pytest.approx(
        np.mean([s["solved_rate"] for s in shown["sizes"]])
    )
    assert shown["comparable"] is False


def test_an_unreadable_size_is_a_miss(tmp_path):
    run = train(algo="q-table", puzzles="2-2", steps=2000, seed=4, out=tmp_path / "run").run
    entry = benchmark(run, "standard")
    assert (entry.score, entry.solved_rate, entry.comparable) == (0, 0, True)
    assert all(size.unreadable for size in entry.sizes)
    assert (entry.name, entry.seed, entry.training.config["puzzles"]) == ("q-table", 4, ["2-2"])
    with pytest.raises(PegsError, match="trained with seed 4"):
        benchmark(run, "standard", seed=5)


@pytest.mark.parametrize(
    ("trained_on", "outside"),
    [
        (None, None),
        (["5-5", "RR_GGG"], []),
        (["5-5", "6-1"], ["6-1"]),
        (Puzzle("3-3", ring=True), ["3-3 --ring"]),
    ],
)
def test_training_outside_the_track_is_not_comparable(trained_on, outside):
    entry = benchmark(first_legal, "standard", observation="window", trained_on=trained_on)
    assert entry.trained_outside == outside
    assert entry.comparable == (not outside)


def test_declared_training_is_a_label_that_hides_nothing():
    entry = benchmark(Inversions(), "standard", quick=True, trained_on="5-5", play="search")
    assert (entry.trained_outside, entry.play) == ([], "search")
    assert not any(size.unreadable for size in entry.sizes)

    env = JumpingPegsEnv("7-7", observation="window")
    model = MaskablePPO("MlpPolicy", env, seed=7)
    entry = benchmark(model, "standard", quick=True, trained_on="5-5")
    assert (entry.trained_outside, entry.seed) == (["7-7"], 7)


def test_a_parents_training_counts_too(tmp_path):
    parent = train(puzzles="6-6", steps=0, out=tmp_path / "parent").run
    child = train(init=parent, puzzles="2-2", steps=0, out=tmp_path / "child").run
    assert benchmark(child, "standard", quick=True).trained_outside == ["6-6"]


@pytest.mark.slow
def test_the_shipped_entry_is_what_the_shipped_agent_plays():
    (shipped,) = [
        entry
        for entry in baselines(load_track("size"))
        if (entry.name, entry.play) == ("pretrained-rows", "greedy")
    ]
    played = benchmark("pretrained-rows", "size", quick=True)
    assert played.training.config.items() >= shipped.training.config.items()
    assert played.training.steps == shipped.training.steps
    steps_by_size = {size.puzzle: size.steps for size in shipped.sizes}
    for size in played.sizes:
        assert size.steps == steps_by_size[size.puzzle][: size.starts]


def test_quick_mode_says_so(pegs):
    shown = pegs("benchmark", "pretrained", "--track", "standard", "--quick").out
    assert "Not comparable: quick mode" in shown


@pytest.fixture
def lines(pegs):
    """A shortest solution for each task of the standard track's validation boards."""
    listed = pegs("tasks", "--track", "standard", "--validation").out
    tasks = [json.loads(line) for line in listed.splitlines()]
    assert all(task["from"] in task["prompt"] for task in tasks)
    return [task | {"answer": solve(task["puzzle"], method="crossings").solution} for task in tasks]


@pytest.fixture
def score(pegs, tmp_path):
    def run(lines, *flags):
        texts = [line if isinstance(line, str) else json.dumps(line) for line in lines]
        (tmp_path / "mine.jsonl").write_text("\r\n".join(texts), encoding="utf-8-sig")
        arguments = ("mine.jsonl", "--track", "standard", "--validation", "--json", *flags)
        return pegs("benchmark", *arguments)

    return run


def test_a_file_of_shortest_solutions_scores_all(pegs, score, lines):
    lines[0]["answer"] = f"I think so.\nmoves = {json.dumps(lines[0]['answer'])}"
    shown = score(lines[::-1]).json
    assert (shown["score"], shown["play"], shown["notes"]) == (1, "undeclared", [])
    assert pegs("check", "--batch", "mine.jsonl", "--require-optimal").status == 0
    assert score(lines, "--play", "search", "--trained-on", "9-9").json["trained_outside"] == [
        "9-9"
    ]
    assert score(lines, "--beam", 4).refused("is a file of answers")


def with_answer(change):
    return lambda line: [line | {"answer": change(line["answer"])}]


SPOILINGS = {
    "left out": lambda line: [],
    "given twice": lambda line: [line, line],
    "tried several ways": lambda line: [line | {"answer": []}, line],
    "under another id": lambda line: [line | {"id": "standard-v1/test/6-6/0"}],
    "with a list as its id": lambda line: [line | {"id": [line["id"]]}],
    "cut off": lambda line: [json.dumps(line)[:-9]],
    "from the goal": lambda line: [line | {"from": line["from"][::-1], "answer": []}],
    "for an easier puzzle": lambda line: [
        line | {"puzzle": "W_", "from": "W_", "answer": [[0, 1]]}
    ],
    "with its score claimed": lambda line: [line | {"answer": None, "solved": True, "score": 1}],
    "one move short": with_answer(lambda moves: moves[:-1]),
    "with an illegal move": with_answer(lambda moves: [(0, 0), *moves]),
    "with an illegal move at the end": with_answer(lambda moves: [*moves, (0, 0)]),
    "padded past the goal": with_answer(lambda moves: [*moves, moves[-1][::-1], moves[-1]]),
    "repeated": with_answer(lambda moves: moves * 2),
    "a number": with_answer(len),
}


@pytest.mark.parametrize("spoiling", SPOILINGS)
def test_a_spoiled_answer_is_a_miss_and_harms_no_other(score, lines, spoiling):
    shown = score([*SPOILINGS[spoiling](lines[0]), *lines[1:]]).json
    assert [size["best_rate"] for size in shown["sizes"]] == [0] + [1] * (len(lines) - 1)
    assert shown["score"] == pytest.approx(1 - 1 / len(lines))


def test_answers_that_solve_nothing_are_counted(score, lines):
    moves = lines[0]["answer"]
    lines[0]["answer"] = [(source + 1, target + 1) for source, target in moves]
    moves = lines[1]["answer"]
    lines[1]["answer"] = [moves[0], moves[0][::-1]] * 1000 + moves
    shown = score(lines).json
    assert [size["solved_rate"] for size in shown["sizes"][:3]] == [0, 0, 1]
    assert "counted from 0" in shown["notes"][0]
    assert shown["notes"][1] == "1 answer past the step limit"


def test_a_file_for_another_track_is_refused(pegs, score):
    assert score([{"id": "size-v1/test/10-10/0", "answer": []}]).refused("no line of mine.jsonl")
    assert pegs("benchmark", "absent.jsonl", "--track", "grid").refused("cannot read")
    assert pegs("benchmark", "exact", "--track", "sizes").refused("unknown track")
    assert pegs("benchmark", "exact", "--track", "grid", "--play", "best").refused("unknown play")


@pytest.fixture(scope="module")
def perfect():
    return benchmark("pretrained", "standard")


def with_misses(entry, count, **changes):
    missed = [SizeScore.of_episodes(size.boards, [None]) for size in entry.sizes[:count]]
    return replace(entry, sizes=missed + entry.sizes[count:], **changes)


def test_a_saved_score_is_derived_again(perfect, tmp_path):
    path = tmp_path / "entry.json"
    with_misses(perfect, 5).save(path)
    record = json.loads(path.read_text())
    path.write_text(json.dumps(record | {"score": 1.0}))
    assert load_entry(path).score == pytest.approx(0.8)

    too_short = [record["sizes"][0] | {"steps": [47]}, *record["sizes"][1:]]
    claimed = record["sizes"][0] | {"steps": [48]}
    wrong_moves = {"actions": ["12" * 24]}
    forgeries = {
        "one episode for each board": {"sizes": record["sizes"][5:]},
        "beats the fewest moves": {"sizes": too_short},
        "do not give its steps": {"sizes": [claimed, *record["sizes"][1:]]},
        "moves of an episode on 6-6": {"sizes": [claimed | wrong_moves, *record["sizes"][1:]]},
        "another version": {"checksum": "0"},
        "no track 'standard-v9'": {"version": 9},
        "its play is not greedy": {"play": "greedy", "search": "a beam of 2"},
        "damaged: play": {"play": "best"},
    }
    for cause, forged in forgeries.items():
        path.write_text(json.dumps(record | forged))
        with pytest.raises(PegsError, match=cause):
            load_entry(path)


def test_seeds_are_joined_and_kinds_of_play_are_ranked_apart(pegs, perfect, tmp_path):
    with_misses(perfect, 5, name="mine", seed=0).save("entries/a.json")
    with_misses(perfect, 10, name="mine", seed=1).save("entries/b.json")
    with_misses(perfect, 10, name="mine", seed=1).save("entries/copy.json")
    with_misses(perfect, 20, name="mine", play="search", search="a beam of 2").save(
        "entries/c.json"
    )
    replace(perfect, name="cheat", trained_outside=["9-9"]).save("entries/d.json")

    rows = pegs("leaderboard", "entries", "--json").json["rows"]
    by_method = {(row["method"], row["play"]): row for row in rows}
    greedy = by_method["mine", "greedy"]
    assert (greedy["seeds"], greedy["score"]) == ([0, 1], pytest.approx(0.7))
    assert greedy["rank"] > 1
    assert by_method["mine", "search"]["rank"] == 1
    assert by_method["cheat", "greedy"]["rank"] is None
    assert by_method["exact", "reference"]["score"] == 1
    assert pegs("report", "entries", "--json").json["benchmark"] == rows

    with_misses(perfect, 1, name="mine", seed=1).save("entries/e.json")
    assert pegs("leaderboard", "entries").refused("have seed 1 and different episodes")


def test_equal_scores_tie_and_baselines_take_in_no_other_entry(pegs, perfect, tmp_path):
    for name, misses in {"uneven": (6, 0, 0), "even": (2, 2, 2)}.items():
        for seed, count in enumerate(misses):
            with_misses(perfect, count, name=name, seed=seed).save(f"entries/{name}{seed}.json")
    with_misses(perfect, 5).save("entries/rerun.json")
    wider = replace(perfect.training, config=perfect.training.config | {"width": 999})
    with_misses(perfect, 10, training=wider).save("entries/wider.json")

    rows = pegs("leaderboard", "entries", "--json").json["rows"]
    assert len({row["rank"] for row in rows if "even" in row["method"]}) == 1
    namesakes = [row for row in rows if row["method"] == "pretrained"]
    assert [(row["baseline"], row["score"]) for row in namesakes] == [
        (True, 1),
        (False, 0.8),
        (False, 0.6),
    ]
    assert namesakes[2]["settings"] == "width=999"

    assert pegs("report", "entries", "--csv", "alone.csv").status == 0
    assert "uneven" in (tmp_path / "alone-benchmark.csv").read_text()
    pegs("report", "entries", "exact", "--on", "1-1", "--csv", "r.csv")
    assert "uneven" in (tmp_path / "r-benchmark.csv").read_text()


def test_a_search_is_recorded():
    entry = benchmark(Inversions(), "standard", quick=True, beam=2)
    assert (entry.play, entry.search, entry.name) == ("search", "a beam of 2", "Inversions")


def test_a_search_keeps_its_nodes_and_a_episode_past_the_budget_is_a_miss(
    pegs, monkeypatch, perfect
):
    small = replace(load_track("standard", quick=True), max_nodes=200)
    monkeypatch.setattr(harness, "load_track", lambda *_: small)
    entry = benchmark(BestKnown(), "standard", beam=2)
    within = [size.nodes[0] <= 200 for size in entry.sizes]
    assert [size.best_rate for size in entry.sizes] == within
    assert 0 < sum(within) < len(within)
    assert "over 200 nodes" in entry.notes[0]
    assert max(size.nodes[0] for size in entry.sizes) <= 200 + 2  # It stops there.
    assert benchmark(BestKnown(), "standard", astar=1).search == "A* of weight 1 to 200 nodes"
    with pytest.raises(PegsError, match="budget of 200 nodes"):
        benchmark(BestKnown(), "standard", astar=1, max_nodes=201)

    counted = [replace(size, nodes=size.steps) for size in with_misses(perfect, 0).sizes]
    replace(perfect, name="counted", play="search", sizes=counted).save("entries/a.json")
    with_misses(perfect, 5, name="inside", play="search").save("entries/b.json")
    assert load_entry(Path("entries/a.json")).sizes[0].nodes == [48]
    rows = pegs("leaderboard", "entries", "--json").json["rows"]
    assert [row["rank"] for row in rows if not row["baseline"]] == [1, 1]


def test_a_policy_that_does_not_repeat_its_episodes_is_ranked_apart():
    own_generator = np.random.default_rng(0)
    for choose in (np.random.choice, own_generator.choice):
        policy = lambda observation, mask, choose=choose: choose(np.flatnonzero(mask))  # noqa: E731
        assert benchmark(policy, "standard", quick=True, observation="window").play == "sampled"
    assert benchmark(first_legal, "standard", quick=True, observation="window").play == "greedy"


def test_every_file_in_a_folder_of_entries_is_read_or_named(pegs, perfect, tmp_path):
    replace(perfect, name="deep").save("entries/more/a.json")
    text = replace(perfect, name="wide").as_bytes().decode()
    (tmp_path / "entries/b.json").write_text(text, encoding="utf-16")
    (tmp_path / "entries/empty.json").touch()
    for command, key in {"leaderboard": "rows", "report": "benchmark"}.items():
        shown = pegs(command, "entries", "--json")
        assert {row["method"] for row in shown.json[key] if not row["baseline"]} == {"deep", "wide"}
        assert "Left out entries/empty.json" in shown.err


def test_a_name_stays_text_in_every_table(pegs, perfect, tmp_path):
    name = r"=A|b_c & <i>5% \input{x}"
    replace(perfect, name=name).save("entry.json")
    pegs("leaderboard", "entry.json", "--out", "t.csv", "--out", "t.md", "--out", "t.tex")
    pegs("report", "entry.json", "--out", "r.html")

    rows = csv.DictReader((tmp_path / "t.csv").read_text().splitlines())
    assert f"'{name}" in [row["method"] for row in rows]
    assert r"| =A\|b\_c \& \<i\>5% \\input{x} " in (tmp_path / "t.md").read_text()
    assert r"5\% \textbackslash{}input\{x\}" in (tmp_path / "t.tex").read_text()
    assert "&lt;i&gt;5%" in (tmp_path / "r.html").read_text()
    assert pegs("leaderboard", "entry.json", "--out", "t.pdf").refused("ending of --out")
