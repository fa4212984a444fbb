"""Only a reply's final answer is graded, and all of it."""

import json
import random
import sys

import pytest

from jumping_pegs import PegsError, Puzzle, TooLargeError
from jumping_pegs.puzzle.rules import Game
from pegs_experiments import check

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
            colours = {"c": c, "name": NAMES[c], "other": other, "other_name": NAMES[other].title()}
            lines.append(template.format(n=n, s=s, t=t, board=board, **colours))
        return head + joiner.join(lines)

    return write


def objects(moves):
    steps = [
        {"peg": c, "from": s, "to": t, "board": list(board), "why": "it is the next step " * 8}
        for s, t, c, board in played(moves)
    ]
    return json.dumps(steps, indent=2)


FORMS = [
    json.dumps,
    lambda moves: json.dumps(moves, indent=2),
    lambda moves: str([(c, s, t) for s, t, c, _ in played(moves)]),
    lambda moves: f"```python\nmoves = {moves}\n```",
    lambda moves: f"$\\boxed{{{moves}}}$",
    objects,
    each("{s} {t}"),
    each("{s} -> {t}"),
    each("{s},{t}", joiner="; "),
    each("{s}\u2192{t}", joiner=", "),
    each("({s}, {t})", joiner=" "),
    each("- {name}: {s} -> {t}"),
    each("{n}. {c} ({s}, {t})"),
    each("{n}. Move the {name} peg from position {s} to position {t}."),
    each("{n}. {c} at {s} leaps gladly from {s} to {t}, giving {board}"),
    each("Step {n}: {s} -> {t}", first=0),
    each("Move #{n}: {s} -> {t}\n   Now {board}"),
    each("**Step {n}:**\n{s} -> {t}", joiner="\n\n"),
    each("{n},{s},{t}", head="#, from, to\n"),
    each("| {n} | {s} | {t} |", head="| # | from | to |\n|---|---|---|\n"),
    each("| {n} | {s} -> {t} | {board} |", head="| Step | Move | Board |\n|---|---|---|\n"),
    each("{board}"),
    each("{n}. {board}"),
    each("{s}", joiner=" "),
]
REMARKS = [
    "So we reach BB_WW",
    "Total moves: 8",
    "The first move ([1, 2] above) is a slide.",
    "Puzzle: 2-2",
    "That takes 2 * 2 + 2 + 2 = 8 moves.",
    "Start: WW_BB\nGoal: BB_WW",
    "Notes:\n1. Whites go right.\n2. Blacks go left.",
    "The cells run from 0 to 4.",
    "Slides: 1, 3, 6, 8",
    "Final: BB_WW",
    "I hope that this helps!",
]
TURNS = ["Hmm, let me try again.", "Final answer:", "# Final answer", "</think>", "Attempt #2:"]


def verdict(text, **options):
    try:
        grade = check(PUZZLE, text, **options)
    except PegsError as error:
        assert "line" in str(error)
        return "unreadable"
    if grade.first_illegal_move:
        return f"illegal at {grade.first_illegal_move}"
    return f"solved in {grade.moves}" if grade.solved else f"unfinished after {grade.moves}"


SOLVED = {"solved in 8"}
UNREADABLE = {"unreadable"}
BOARDS = each("{board}")(RIGHT)
STEPS = each("{n}. {s} -> {t}")(RIGHT).split("\n")
CASES = [
    (f"Try {S}\n# Final answer: {W}", {"illegal at 4"}),
    (f"Attempt 1: {S}\nAttempt #2: {W}", {"illegal at 4"}),
    (f"Attempt 1: {W}\nAttempt #2: {S}", SOLVED),
    (f"<think>maybe {S}</think>moves = []", {"unfinished after 0"}),
    (f"<think>maybe {S}</think>moves = [[1, 2], [3,", UNREADABLE),
    (f"<think>maybe {S}</think>moves = [[1, 2], [3, 1], ...]", UNREADABLE),
    (f"<think>maybe {S}</think>It is impossible.", UNREADABLE),
    (f"<think>maybe moves = {S}", UNREADABLE),
    (f"{S}\nNo: []", {"unfinished after 0"}),
    (f"{S}\nAgain: [", UNREADABLE),
    (f"{S}\nmoves = None", UNREADABLE),
    (f"{S}\nSo I play {each('{s} {t}', ', ')(WRONG)} and win.", UNREADABLE),
    (f"{S}\n# Second try {W}", UNREADABLE),
    (f"{S}\n{objects(WRONG)}", {"illegal at 4"}),
    (f"{S}, [0, 4]", UNREADABLE),
    (f"[[0, 4], {S}]", UNREADABLE),
    (f"Final answer: {W}\nOne might also try {S}", UNREADABLE),
    (json.dumps({"solution": RIGHT, "final_answer": WRONG}), {"illegal at 4"}),
    (f"{BOARDS}\nFinal answer: moves = [[1,2],[3,1],[4,x]]", UNREADABLE),
    (f"moves = {S}\nCheck:\n{BOARDS}", SOLVED),
    ("\n".join([*STEPS[:3], "3. 0 -> 4", *STEPS[3:]]), UNREADABLE),
    ("\n".join([*STEPS[:3], "7. 0 -> 4", *STEPS[3:]]), UNREADABLE),
    ("\n".join(["1. 0 -> 4", *STEPS]), UNREADABLE),
    ("\n".join([*STEPS[:3], "then 0 -> 4", *STEPS[3:]]), UNREADABLE),
    ("\n".join([*STEPS, "Finally it hops boldly from 0 to 4."]), UNREADABLE),
    (each("{n}. Move the {other} peg from {s} to {t}")(RIGHT), {"illegal at 1"}),
    (each("{other_name}: {s} -> {t}")(RIGHT), {"illegal at 1"}),
    (each("{n}. {other} ({s}, {t})")(RIGHT), {"illegal at 1"}),
    (each("{s} -> {t} ({other})")(RIGHT), {"illegal at 1"}),
    (each("{n}. {other_name} bravely goes from {s} to {t}")(RIGHT), UNREADABLE),
    (each("{n}. Move from {s} over the {other_name} peg to {t}")(RIGHT), SOLVED),
    ("Here are the steps.\n" + each("Step {n}: {s} -> {t}", first=0)(RIGHT), SOLVED),
    *((f"{S}\n{remark}", SOLVED) for remark in REMARKS),
    *((f"{remark}\n{S}", SOLVED) for remark in REMARKS),
    *((f"{each('{s} {t}')(RIGHT)}\n{remark}", SOLVED) for remark in REMARKS[:3]),
    (f"moves = {S}\nNo. Use this:\n{each('{n}. Swap {s} and {t}')(WRONG)}", UNREADABLE),
    (f"{S}\n" + each("- from: {s}\n  to: {t}")(WRONG), UNREADABLE),
    (f"moves = {W}\n# old: moves = {S}", UNREADABLE),
    (f"moves = {W}  # not moves = {S}", {"illegal at 4"}),
    *(
        (f"moves = {S}\n{retraction}", UNREADABLE)
        for retraction in (
            "The correct answer is: impossible.",
            "So moves = None",
            "Final Answer - no solution",
            "## Solution\nThere is none.",
            "No, the moves are [1,2],[3,",
            "Wait, move 4 should be [0, 4].",
        )
    ),
    *(
        (f"moves = {S}\n{remark}", SOLVED)
        for remark in (
            "This is the optimal solution: 8 moves.",
            "The W pegs end at 3, 4 and the B pegs at 0, 1.",
            "Do you want to try again?",
            "Confidence: 0.95",
            "Check:\n1. The white pegs end in cells 3, 4.\n2. The black pegs end in cells 0, 1.",
        )
    ),
    (f"<seed:think>moves = {S}</seed:think>It is impossible.", UNREADABLE),
    (f"<think>moves = {S}<reasoning>x</reasoning>moves = {S}", UNREADABLE),
    (f"Final answer: the moves are {W}\n\nI rejected {S}.", UNREADABLE),
    (f"First half: {RIGHT[:3]}\nSecond half: {RIGHT[3:]}", UNREADABLE),
    (each("{n}. {s} -> {t} (jumps {other})")(RIGHT), SOLVED),
    (each("{n}. Jump {other}: {s} -> {t}")(RIGHT), UNREADABLE),
    (each("{n}. {c} at {s} moves 1 step left to {t}")(RIGHT), UNREADABLE),
    (each("{s}", " -> ")(RIGHT), UNREADABLE),
    (each("|{other}|{s}|{t}|", head="|Peg moved|From|To|\n")(RIGHT), {"illegal at 1"}),
    (each("|*{c}*|{s}|{t}|", head="|Piece|From|To|\n")(RIGHT), SOLVED),
    ("Result:\n" + json.dumps({"start": "WW_BB", "goal": "BB_WW", "moves": RIGHT}), SOLVED),
    ("0 1 2 3 4\nW W _ B B\n\n" + each("{s} {t}")(RIGHT), SOLVED),
    ("Puzzle: 2-2\n" + each("{s} {t}")(RIGHT), SOLVED),
]


@pytest.mark.parametrize(("text", "allowed"), CASES, ids=range(len(CASES)))
def test_drafts_remarks_and_colours(text, allowed):
    assert verdict(text) in allowed


@pytest.mark.parametrize("write", FORMS, ids=range(len(FORMS)))
def test_each_form_is_read(write):
    assert verdict(write(RIGHT)) == "solved in 8"
    assert verdict(write(RIGHT[:5])) == "unfinished after 5"
    assert verdict(write(WRONG)).startswith("illegal")


def some_moves(rng):
    """The solution, or it with a wrong move, or its beginning, or a random walk."""
    kind = rng.randrange(4)
    if kind == 0:
        return RIGHT
    if kind == 1:
        at = rng.randrange(len(RIGHT))
        return [*RIGHT[:at], rng.sample(range(5), 2), *RIGHT[at + 1 :]]
    if kind == 2:
        return RIGHT[: rng.randint(3, 7)]

    game = Game(PUZZLE)
    moves = []
    for _ in range(rng.randint(3, 10)):
        moves.append(list(rng.choice(game.distinct_moves())))
        game.play(moves[-1])
    return moves


def test_the_grade_is_that_of_the_final_answer_alone_or_unreadable():
    rng = random.Random(0)
    graded = 0
    for _ in range(1500):
        final = rng.choice(FORMS)(some_moves(rng))
        parts = []
        for _ in range(rng.randrange(3)):
            parts += [rng.choice(FORMS)(some_moves(rng)), *rng.sample(REMARKS, rng.randrange(2))]
        if parts:
            parts.append(rng.choice(TURNS))
        parts += [*rng.sample(REMARKS, rng.randrange(2)), final]
        parts += rng.sample(REMARKS, rng.randrange(3))
        text = rng.choice(["\n", "\n\n"]).join(parts)

        found = verdict(text)
        assert found in (verdict(final), "unreadable"), text
        graded += found != "unreadable"
    assert graded > 1000


@pytest.mark.parametrize(
    ("text", "right"),
    [
        (f"moves = {S}", "solved in 8"),
        (f"<think>moves = {W}</think>So:\n```\nmoves = {S}\n```\nDone.", "solved in 8"),
        (f"moves = {[[c, s, t] for s, t, c, _ in played(RIGHT)]}", "solved in 8"),
        (f"moves = {S}\nmoves = {W}", "illegal at 4"),
        (f"moves = {S}\n**Final Answer**\n\\boxed{{{S}}}", "solved in 8"),
        (f"moves = {S}\nFinal answer: none", "unreadable"),
        (S, "unreadable"),
        (f"<think>moves = {S}</think>", "unreadable"),
        (f"moves = {S}\nFinal answer: {W}", "unreadable"),
        (f"moves = {[tuple(move) for move in RIGHT]}", "unreadable"),
        (f"moves = {objects(RIGHT)}", "unreadable"),
        (json.dumps({"moves": RIGHT}), "unreadable"),
        ("moves = 1 3 4 2 0 1 3 2", "unreadable"),
    ],
    ids=range(13),
)
def test_strict_reads_only_the_form_that_the_prompt_asks_for(text, right):
    assert verdict(text, strict=True) == right


@pytest.mark.parametrize("puzzle", ["2-2", "RR_BB", "12_34", "WBW_BWB", "WW__BB"])
def test_what_solve_prints_is_a_right_answer(pegs, puzzle):
    printed = pegs("solve", puzzle).out
    assert pegs("check", puzzle, "--json", typed=printed).json["excess"] == 0


def test_strict_refuses_other_forms(pegs):
    assert pegs("check", "2-2", "--strict", "--moves-as", "boards").refused("strict")
    assert pegs("check", "2-2", "--strict", typed=S).refused("not in the form")


@pytest.mark.parametrize(
    "prose", ["Let me think. " * 80_000, "I think.\n" * 123_000, "x" * 1_100_000], ids=range(3)
)
@pytest.mark.parametrize("answer", [f"moves = {S}", S, f"</think>{S}"], ids=range(3))
def test_too_much_prose_is_refused(prose, answer):
    with pytest.raises(TooLargeError, match="1,048,576"):
        check(PUZZLE, f"{prose}\n{answer}")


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
