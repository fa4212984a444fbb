"""The one rule for an answer: a text that is only moves, or else its last list of moves."""

import itertools
import json
import sys

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from jumping_pegs import PegsError, Puzzle
from pegs_experiments import answer_reward, check

RIGHT = [[1, 2], [3, 1], [4, 3], [2, 4], [0, 2], [1, 0], [3, 1], [2, 3]]
WRONG = [*RIGHT[:3], [0, 4], *RIGHT[4:]]
S = json.dumps(RIGHT)
W = json.dumps(WRONG)
PUZZLE = Puzzle("2-2")
NAMES = {"W": "white", "B": "black"}


def played(moves):
    """Each move with its peg's colour and the board after it, whether or not it is legal."""
    board = list(PUZZLE.start)
    for source, target in moves:
        colour = board[source]
        board[source], board[target] = board[target], board[source]
        yield source, target, colour if colour != "_" else "W", "".join(board)


def each(template, joiner="\n", first=1, head=""):
    def write(moves):
        lines = []
        for n, (s, t, c, board) in enumerate(played(moves), first):
            other = "B" if c == "W" else "W"
            colours = {"c": c, "name": NAMES[c], "other": other}
            lines.append(template.format(n=n, s=s, t=t, board=board, **colours))
        return head + joiner.join(lines)

    return write


def objects(moves):
    steps = [
        {"peg": c, "from": s, "to": t, "board": list(board), "why": "it is the next step " * 8}
        for s, t, c, board in played(moves)
    ]
    return json.dumps(steps, indent=2)


LISTS = [
    json.dumps,
    lambda moves: json.dumps(moves, indent=2),
    lambda moves: str([(c, s, t) for s, t, c, _ in played(moves)]),
    lambda moves: f"```python\nmoves = {moves}\n```",
    lambda moves: f"$\\boxed{{{moves}}}$",
    lambda moves: "\\boxed{[" + ",\\,".join(f"[{s},\\,{t}]" for s, t in moves) + "]}",
    lambda moves: f"<answer>{moves}</answer>",
    lambda moves: json.dumps({"start": "WW_BB", "moves": moves}),
    objects,
]
LINES = [
    each("{s} {t}"),
    each("{s}\t{t}"),
    each("{s} -> {t}"),
    each("{s},{t}", joiner="; "),
    each("{s}\u2192{t}", joiner=", "),
    each("({s}, {t})", joiner=" "),
    each("- {name}: {s} -> {t}"),
    each("{n}. {c} ({s}, {t})"),
    each("{n}. Move the {name} peg from position {s} to position {t}."),
    each("Step {n}: {s} -> {t}", first=0),
    each("{n},{s},{t}", head="#, from, to\n"),
    each("{t};{s}", head="To;From\n"),
    each("| {n} | {s} | {t} |", head="| # | from | to |\n|---|---|---|\n"),
    each("{board}"),
    each("{n}. {board}"),
    each("{s}", joiner=" "),
    each("{s}"),
]
WAYS_TO_SAVE = [
    lambda text: text,
    lambda text: f"My solution to 2-2\n\n{text}\n\n",
    lambda text: f"# by hand, 8 moves\n{text}\n# before: {W}\n",
    lambda text: text.replace("\n", "\r\n\r\n"),
]


def verdict(text, **options):
    try:
        grade = check(PUZZLE, text, **options)
    except PegsError as error:
        assert "line" in str(error)
        return "unreadable"
    if grade.first_illegal_move:
        return f"illegal at {grade.first_illegal_move}"
    return f"solved in {grade.moves}" if grade.solved else f"unfinished after {grade.moves}"


def reward(completion, **keywords):
    return answer_reward([completion], "2-2", **keywords)[0]


@pytest.mark.parametrize("save", WAYS_TO_SAVE)
@pytest.mark.parametrize("write", LINES + LISTS[:3])
def test_a_text_that_is_only_moves_is_read_whole(write, save):
    assert verdict(save(write(RIGHT))) == "solved in 8"
    assert verdict(save(write(RIGHT[:5]))) == "unfinished after 5"
    assert verdict(save(write(WRONG))).startswith("illegal")


@pytest.mark.parametrize("write", LISTS)
def test_in_a_reply_the_last_list_is_the_answer(write):
    reply = "First I tried {}, as 1 -> 2 is forced.\nNo, this:\n{}\nIt has 8 moves: [1, 2] first."
    assert verdict(reply.format(W, write(RIGHT))) == "solved in 8"
    assert verdict(reply.format(S, write(WRONG))) == "illegal at 4"


@pytest.mark.parametrize(
    ("text", "right"),
    [
        (f"Try {S}\n# Final answer: {W}", "illegal at 4"),
        (f"{S}\nOn reflection, no.\n# Final answer: {W}", "illegal at 4"),
        (f"moves = {W}  # not moves = {S}", "illegal at 4"),
        (f"moves = {S}\nWait, move 4 should be [0, 4].", "solved in 8"),
        (f"moves = {S}\nCheck:\n{each('{board}')(RIGHT)}", "solved in 8"),
        (json.dumps({"draft": RIGHT, "final_answer": WRONG}), "illegal at 4"),
        (f"moves = {S}\n# Final answer: moves = {W}", "illegal at 4"),
        (f"moves = [[1, 2], # not [[3, 2]]\n{S[9:]}\nDone.", "solved in 8"),
        (f"moves = {[source for source, _ in RIGHT]}", "solved in 8"),
        ("First, jump from 0 over 1 to 2\n" + each("{s} {t}")(RIGHT), "unreadable"),
        (each("\t{s}\t{t}\t1", head="name\tfrom\tto\tscore\n")(RIGHT), "solved in 8"),
        (json.dumps([list(board) for *_, board in played(RIGHT)]), "solved in 8"),
        ("[]", "unfinished after 0"),
        (f"{S}\nNo: moves = []", "unfinished after 0"),
        (f"{S}\nNo: moves = [[1, 2], [3,", "unreadable"),
        (f"{S}\nNo: [[1, 2], [3, 1], ...]", "unreadable"),
        (f"{S}\nNo: moves = [[1, 2], [3, 1], [4, x]]", "unreadable"),
        (f"<think>maybe {S}</think>It is impossible.", "unreadable"),
        (f"<seed:think>moves = {S}</seed:think>It is impossible.", "unreadable"),
        (f"<think>maybe moves = {S}", "unreadable"),
        (f"<think>moves = {S}<reasoning>x</reasoning>moves = {S}", "unreadable"),
        (each("{n}. Move the {other} peg from {s} to {t}")(RIGHT), "illegal at 1"),
        (each("|{other}|{s}|{t}|", head="|Peg moved|From|To|\n")(RIGHT), "illegal at 1"),
        (each("{s} -> {t}")(RIGHT) + "\nFinally it hops from 0 to 4.", "unreadable"),
    ],
    ids=itertools.count(),
)
def test_drafts_thinking_and_colours(text, right):
    assert verdict(text) == right


@pytest.mark.parametrize(
    ("head", "row"),
    [
        ("My moves,\n,\nfrom,to", "{s},{t}"),
        ("How to solve,\nStart,WW_BB\nfrom,to", "{s},{t}"),
        ("\tfrom\tto", "{n}\t{s}\t{t}"),
        ("to from", "{t} {s}"),
        ("from -> to", "{s} -> {t}"),
        ("2-2 solution\n------------\nJ. Smith", "{s} {t} #Next"),
    ],
)
def test_titles_and_headers_as_people_write_them(head, row):
    assert verdict(each(row, head=f"{head}\n")(RIGHT)) == "solved in 8"


def test_steps_among_sentences_get_a_line_that_shows_the_form(pegs):
    steps = each("Now the {name} peg goes from {s} to {t}, which gives {board}.")(RIGHT)
    assert pegs("check", "2-2", typed=steps).refused("moves = [[from, to], ...]")


def test_boards_in_digits_have_0_for_the_hole():
    assert check("1-2", "1 0 2 2\n0 1 2 2\n2 1 0 2\n2 1 2 0\n2 0 2 1\n2 2 0 1").excess == 0
    assert check("1-1", "102\n012\n210\n201").excess == 0


@pytest.mark.parametrize(
    "reply",
    [
        f"moves = {S}\nThis answer is optimal.",
        f"moves = {S}\nAnswer: 8 moves.",
        f"moves = {S}\n\\[ (2+1)^2 - 1 = 8 \\] by [[1]](paper), from \\[ (1, 2) \\]",
        f"moves = {S}\n{[[c, s, t] for s, t, c, _ in played(RIGHT)]}",
        f"analysisLet me see.assistantfinalmoves = {S}",
        f"<think>moves = {W}</think>So:\n```\nmoves = {S}\n```\nDone.",
        f"moves = {S}\n**Final Answer**\n\\boxed{{{S}}}",
        f"\\boxed{{\\text{{moves}} = {S}}}",
        f"moves = {[tuple(move) for move in RIGHT]}",
    ],
    ids=itertools.count(),
)
def test_a_right_reply_earns_1(reply):
    assert reward(reply) == 1
    assert verdict(reply) == verdict(reply, strict=True) == "solved in 8"


@pytest.mark.parametrize(
    "reply",
    [S, f"moves = {S}\nFinal answer: {W}", json.dumps({"moves": RIGHT}), "moves = 1 3 4 2 0 1 3 2"],
    ids=itertools.count(),
)
def test_strict_needs_the_last_list_to_follow_moves(reply):
    assert verdict(reply, strict=True) == "unreadable"
    assert reward(reply) == 0


WORDS = [
    *("Answer:", "Final answer", "Wait, no.", "Attempt 2:", "Solution:", "That is wrong.", "moves"),
    *("moves = 8", "1 -> 2", "3 1", "[4, 3]", "[from, to]", "WW_BB", "\\boxed{8}", "<answer>"),
    *("```", "#", "//", "**", "$", "1.", "|", "from,to", "{", "}", ")", "]", "\n", "\n\n", "\r\n"),
]
PROSE = st.lists(st.sampled_from(WORDS) | st.text(st.characters(exclude_characters="[<"))).map(
    " ".join
)


@settings(max_examples=300)
@given(PROSE, PROSE)
def test_prose_around_an_answer_changes_nothing(before, after):
    assert reward(f"{before}moves = {S}{after}") == 1
    assert reward(f"{before}moves = {W}{after}") == reward(f"moves = {W}") < 0.5


def test_thinking_that_the_prompt_opened_must_end():
    draft = f"Perhaps moves = {S}, but let me check"
    chat = [{"role": "user", "content": "Solve."}, {"role": "assistant", "content": "<think>\n"}]
    for opened in (
        {"prompts": ["Solve.\n<think>\n"]},
        {"prompts": [chat]},
        {"opens_thinking": True},
    ):
        assert reward(draft, **opened) == 0
        assert reward(f"{draft}</think>moves = {S}", **opened) == 1
    assert reward(draft, prompts=["Think in <think> tags, then solve."]) == 1


def test_thinking_that_trl_has_parsed_is_not_the_answer():
    parsed = {"role": "assistant", "reasoning_content": f"moves = {S}", "content": ""}
    assert reward([parsed], opens_thinking=True) == 0
    assert reward([parsed | {"content": f"moves = {S}"}], opens_thinking=True) == 1


def test_only_the_models_last_message_counts():
    def chat(*roles_and_texts):
        return [{"role": role, "content": text} for role, text in roles_and_texts]

    right = f"moves = {S}"
    assert reward(chat(("assistant", "I ask the tool."), ("tool", right))) == 0
    assert reward(chat(("assistant", right), ("tool", ""))) == 1
    assert reward(chat(("assistant", right), ("tool", "No."), ("assistant", "I give up."))) == 0


@pytest.mark.parametrize("puzzle", ["2-2", "RR_BB", "12_34", "WBW_BWB", "WW__BB"])
def test_what_solve_prints_is_a_right_answer(pegs, puzzle):
    printed = pegs("solve", puzzle).out
    assert pegs("check", puzzle, "--json", typed=printed).json["excess"] == 0


def test_strict_refuses_other_forms(pegs):
    assert pegs("check", "2-2", "--strict", "--moves-as", "boards").refused("strict")
    assert pegs("check", "2-2", "--strict", typed=S).refused("not in the form")


def calls_made(text):
    count = 0

    def tally(*_):
        nonlocal count
        count += 1

    sys.setprofile(tally)
    try:
        verdict(text)
    finally:
        sys.setprofile(None)
    return count


@pytest.mark.parametrize(
    "piece",
    ["[[", "[[1, 2], ", "{", "1. 1 -> 2\n", "2. x\n", "1 2\n\n", "1 2, ", f"{S} ", "W_WBB "],
)
def test_the_work_is_linear_in_the_text(piece):
    verdict(piece * 10)
    assert calls_made(piece * 1600) < 4.5 * calls_made(piece * 400)
