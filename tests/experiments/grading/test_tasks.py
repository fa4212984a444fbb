"""Tasks for language models, their grades and rewards, and play in words."""

import csv
import json

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from jumping_pegs import Distances, PegsError, Puzzle, solve
from jumping_pegs.exact.search.layers import LayeredSearch
from jumping_pegs.puzzle.definition import RULE_KEYS
from pegs_experiments import answer_reward, check
from pegs_experiments.report.accuracy_plot import accuracy_table

S = [[1, 2], [3, 1], [4, 3], [2, 4], [0, 2], [1, 0], [3, 1], [2, 3]]

STRICT_RULES = {"forward_only": True, "opposite_only": True}


def tasks(pegs, *arguments):
    return [json.loads(line) for line in pegs("tasks", *arguments).out.splitlines()]


def puzzle_of(task):
    rules = {key: task[key] for key in RULE_KEYS if key in task}
    return Puzzle(task["puzzle"], **rules).starting_from(task["from"])


def asked(moves):
    return f"moves = {json.dumps(moves)}"


def batch(pegs, lines, *options):
    typed = "\n".join(map(json.dumps, lines))
    return pegs("check", "--batch", "-", "--json", *options, typed=typed).json


@pytest.mark.parametrize(
    "arguments",
    [
        "3-3 4-2",
        "3-3 --forward-only --opposite-only",
        "3-3 --starts standard",
        "square-3 --max-jump 2",
        "12_34 --goal 34_21 --sides 12,34 --ring --opposite-only",
        "--family W{n}__B{n} --up-to 2",
    ],
)
def test_tasks_come_back_solved(pegs, arguments):
    lines = tasks(pegs, *arguments.split(), "--count", 6, "--seed", 1)
    assert len({task["id"] for task in lines}) == len(lines) >= 6
    for task in lines:
        assert f"Start: {task['from']}\n" in task["prompt"]
        task["answer"] = asked(solve(puzzle_of(task)).solution)

    results = batch(pegs, lines, "--strict")["results"]
    assert [(row["excess"], row["moves"]) for row in results] == [
        (0, task["distance"]) for task in lines
    ]
    columns = {key: [task.get(key) for task in lines] for key in lines[0]}
    assert answer_reward(columns.pop("answer"), **columns) == [1.0] * len(lines)


def test_seeds_distances_and_splits(pegs):
    first = tasks(pegs, "4-4", "--count", 50)
    assert first == tasks(pegs, "4-4", "--count", 50, "--seed", 0)
    assert first != tasks(pegs, "4-4", "--count", 50, "--seed", 1)
    assert len({task["from"] for task in first}) == 50

    near = tasks(pegs, "4-4", "--distance", "3-5", "--count", 20)
    assert {Distances("4-4").distance(task["from"]) for task in near} == {3, 4, 5}

    train = tasks(pegs, "3-3", "--split", "train", "--count", 200)
    test = tasks(pegs, "3-3", "--split", "test", "--count", 200, "--seed", 5)
    train_boards, test_boards = ({task["from"] for task in part} for part in (train, test))
    assert not train_boards & test_boards
    assert {
        board[::-1].translate(str.maketrans("WB", "BW")) for board in test_boards
    } == test_boards
    assert len(train_boards | test_boards) == 139
    assert "they repeat" in pegs("tasks", "1-1").err


def test_tasks_from_a_file_and_of_a_long_row(pegs, tmp_path):
    (tmp_path / "boards.txt").write_text("W_WBB\nWB_\nWBW_B\n")
    listed = tasks(pegs, "1-1", "2-2", "--starts", "boards.txt")
    assert [task["from"] for task in listed] == ["WB_", "W_WBB", "WBW_B"]
    assert [task["distance"] for task in tasks(pegs, "30-30", "--count", 2)] == [None, None]


@pytest.mark.parametrize(
    ("arguments", "cause"),
    [
        ("", "give a PUZZLE"),
        ("3-3 --track size", "fixed"),
        ("--track size --seed 1", "fixed"),
        ("3-3 --validation", "--split"),
        ("30-30 --forward-only", "too large to draw"),
        ("3-3 --count 0", "count"),
        ("3-3 --distance 9-2", "--distance"),
        ("3-3 --distance 90-99", "no unsolved board"),
        ("30-30 --distance 1-5", "too large"),
        ("3-3 --starts standard --split test", "nothing to split"),
        ("3-3 --max-jump 0 --starts standard", "unsolvable"),
    ],
)
def test_bad_options_get_one_line(pegs, arguments, cause):
    assert pegs("tasks", *arguments.split()).refused(cause)


@pytest.mark.parametrize(
    "keys",
    [{"forward-only": True}, {"forwardOnly": True}, {"rules": {"forward_only": True}}],
)
def test_a_rule_on_a_line_is_honoured(pegs, keys):
    line = {"puzzle": "2-2", "answer": [[1, 2], [2, 1], *S], **keys}
    assert batch(pegs, [line])["results"][0]["first_illegal_move"] == 2


def test_other_keys_are_honoured_or_refused(pegs):
    from_one = [[source + 1, target + 1] for source, target in S]
    lines = [
        {"start": "W_WBB", "answer": S[1:]},
        {"board": "W_WBB", "answer": S[1:], "model": "mine"},
        {"one_based": True, "answer": from_one},
        {"forward_onyl": True, "answer": S},
        {"rules": "forward", "answer": S},
        {"rules": {"backward": True}, "answer": S},
        {"from": "W_WBB", "board": "WW_BB", "answer": S},
        {"one_based": "no", "answer": S},
        {},
    ]
    found = batch(pegs, [{"puzzle": "2-2", **line} for line in lines])
    assert [row.get("excess") for row in found["results"][:3]] == [0, 0, 0]
    assert all("error" in row for row in found["results"][3:])
    assert found["summary"][0]["unreadable"] == 6


@pytest.mark.parametrize("key", ["form", "start_board", "initial_state", "scrambled"])
def test_no_key_with_another_start_is_ignored(pegs, key):
    (row,) = batch(pegs, [{"puzzle": "2-2", key: "W_WBB", "answer": S}])["results"]
    assert "error" in row or row["first_illegal_move"] == 1


@pytest.mark.parametrize(
    "keys",
    [
        {"init": "W _ W B B"},
        {"state": [1, 0, 1, 2, 2]},
        {"metadata": {"from": "W_WBB"}},
        {"one_indexed": True},
        {"opens_thinking": True},
        {"prompt": [{"role": "assistant", "content": "<think>"}]},
    ],
)
def test_nor_is_any_other_that_changes_the_grade(pegs, keys):
    (row,) = batch(pegs, [{"puzzle": "2-2", "answer": asked(S), **keys}])["results"]
    assert not row.get("solved")


@pytest.mark.parametrize(("broken", "tasks"), [({"form": "pairs"}, 1), ({"from": "W_WB"}, 2)])
def test_a_broken_line_is_a_miss_of_the_task_that_it_names(pegs, broken, tasks):
    line = {"puzzle": "2-2", "answer": S}
    (summary,) = batch(pegs, [line] * 9 + [line | broken])["summary"]
    assert summary["tasks"] == tasks
    assert summary["solved_rate"] == (0.9 if tasks == 1 else 0.5)
    assert summary["pass@10" if tasks == 1 else "pass@9"] == 1 / tasks


def test_every_line_is_in_the_summary(pegs):
    typed = "\n".join([json.dumps({"puzzle": "2-2", "answer": S}), '{"puzzle": "2-2", "ans', "7"])
    summary = pegs("check", "--batch", "-", "--json", typed=typed).json["summary"]
    counts = [(row["puzzle"], row["answers"], row["unreadable"]) for row in summary]
    assert counts == [("(no puzzle)", 2, 2), ("2-2", 1, 0)]
    assert "(no puzzle)" in pegs("check", "--batch", "-", typed=typed).out


def test_the_samples_of_a_task_count_once(pegs):
    lines = []
    for number, board in enumerate(Puzzle("3-3").texts(Distances("3-3").sample(10)).tolist()):
        answer = solve(Puzzle("3-3").starting_from(board)).solution if number % 2 else "No idea."
        lines += [{"puzzle": "3-3", "from": board, "answer": answer}] * 16

    (summary,) = batch(pegs, lines, "--plot", "curve.svg")["summary"]
    assert (summary["tasks"], summary["answers"], summary["pass@16"]) == (10, 160, 0.5)
    solved = accuracy_table([summary]).iloc[0]
    assert (solved["low"], solved["high"]) == pytest.approx((0.24, 0.76), abs=0.005)


def test_pass_at_k_weighs_each_task_alike(pegs):
    lines = [{"puzzle": "2-2", "answer": answer} for answer in (S, [], [], [])]
    lines += [{"puzzle": "2-2", "from": "W_WBB", "answer": S[1:]}] * 2
    lines += [{"puzzle": "2-2", "from": "WWB_B", "answer": []}] * 2
    (summary,) = batch(pegs, lines)["summary"]
    assert summary["pass@1"] == pytest.approx((1 / 4 + 1 + 0) / 3)
    assert summary["pass@2"] == pytest.approx((1 / 2 + 1 + 0) / 3)


def test_many_starts_share_one_search_and_one_row(pegs, monkeypatch, tmp_path):
    searches = []
    search = LayeredSearch.search
    monkeypatch.setattr(
        LayeredSearch, "search", lambda *a, **k: searches.append(1) or search(*a, **k)
    )
    boards = Puzzle("PPPP_QQQQ").texts(Distances("4-4").sample(30)).tolist()
    searches.clear()
    lines = [{"puzzle": "PPPP_QQQQ", "from": board, "answer": []} for board in boards]
    lines[0] |= {"answer": "No idea.", "id": "=1+1"}

    (summary,) = batch(pegs, lines, "--csv", "grades.csv", "--plot", "curve.svg")["summary"]
    assert (len(searches), summary["answers"], summary["cells"]) == (1, 30, 9)
    rows = list(csv.DictReader((tmp_path / "grades.csv").read_text().splitlines()))
    assert (len(rows), rows[0]["id"], rows[0]["solved"]) == (30, "'=1+1", "False")
    assert rows[1]["moves_needed"] == rows[1]["optimum"] != ""
    assert "cells on the board" in (tmp_path / "curve.svg").read_text()
    assert pegs("check", "2-2", "--csv", "x.csv").refused("--batch")


def test_a_grade_gives_the_moves_needed_and_the_first_dead_end():
    assert check("2-2", S).moves_needed == 0
    assert check("2-2", [*S[:3], [0, 4]]).moves_needed == 5
    assert check("2-2", [[1, 2], [2, 1]]).moves_needed == 8
    for size in (2, 40):
        stuck = check(size, [[size - 1, size], [size - 2, size - 1]], **STRICT_RULES)
        assert (stuck.legal, stuck.first_dead_end_move, stuck.moves_needed) == (True, 2, None)
    assert check("2-2", [[1, 2], [0, 1]], forward_only=True).first_dead_end_move == 2
    assert check("40-40", [[39, 40]]).moves_needed == 1679


@pytest.mark.parametrize("puzzle", ["2-2", "20-20", Puzzle("20-20", **STRICT_RULES), "square-3"])
def test_the_reward_ranks_answers(puzzle):
    best = solve(puzzle).solution
    half = best[: len(best) // 2]
    answers = [best, half, [*half, (0, 0)], []]
    if isinstance(puzzle, str):
        answers.insert(1, [best[0], best[0][::-1], *best])
    rewards = answer_reward([asked(moves) for moves in answers], puzzle)
    assert rewards == sorted(set(rewards), reverse=True)
    assert (rewards[0], rewards[-1]) == (1, 0)


@pytest.mark.parametrize("length", range(1, 9))
def test_padding_and_repeating_never_gain(length):
    moves = S[:length]
    plain = asked(moves)
    padded = [
        f"{plain}\n{plain}",
        f"{plain}\n{'So it goes. ' * 50}",
        asked(moves * 2),
        asked([*moves, moves[-1][::-1], moves[-1]]),
        asked([*moves, [9, 9]]),
        f"{asked(S)}\n{plain}",
        f"<think>{asked(S)}</think>{plain}",
    ]
    assert max(answer_reward(padded, "2-2")) <= answer_reward([plain], "2-2")[0]


JSON = st.recursive(
    st.none() | st.integers() | st.text() | st.text("moves =[],0123<think>/\n"),
    lambda inner: st.lists(inner) | st.dictionaries(st.sampled_from(["content", "type"]), inner),
    max_leaves=5,
)


@settings(max_examples=200)
@given(JSON)
def test_no_completion_raises(completion):
    assert 0 <= answer_reward([completion], ["2-2"])[0] <= 1


def test_the_reward_takes_what_trl_gives():
    chat = [[{"role": "assistant", "content": asked(S)}]] * 2
    columns = {"prompts": ["?", "?"], "trainer_state": object(), "forward_only": [None, True]}
    assert answer_reward(completions=chat, puzzle=["2-2", "2-2"], **columns) == [1, 1]
    with pytest.raises(PegsError, match="each of the 2"):
        answer_reward(chat, ["2-2"])
