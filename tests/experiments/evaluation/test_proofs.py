import itertools

import numpy as np
import pytest

from jumping_pegs import Encoder, PegsError
from jumping_pegs.exact.construction import both_solutions
from pegs_agents import ObservingAgent, as_agent
from pegs_experiments import evaluate, load_agent
from pegs_experiments.evaluation.proofs import cut_off, prove
from support import DATA

SHIPPED = load_agent("pretrained")
OFFSETS = (-2, -1, 1, 2)


def observation_of(window):
    return np.array([[mark == c for c in "WB#"] for mark in window if mark != "_"], "f").ravel()


class Table(ObservingAgent):
    """A dict from windows to actions. Other windows get the shipped agent's action."""

    def __init__(self, entries, radius=3):
        super().__init__([], Encoder("3-3", "window", radius))
        self.entries = entries

    def action(self, window):
        if window not in self.entries:
            middle = window[len(window) // 2 - 3 :][:7]
            mask = [middle[3 + offset] != "#" for offset in OFFSETS]
            self.entries[window] = int(
                SHIPPED.predict(observation_of(middle), action_masks=mask)[0]
            )
        return self.entries[window]

    def act(self, puzzle, boards, legal):
        return self.scores(puzzle, boards, legal).argmax(axis=1)  # Even an illegal action.

    def rate(self, observations, legal):
        cells = ["".join("WB#"[k] for k in each.reshape(-1, 3).argmax(1)) for each in observations]
        half = self.encoder.radius
        return np.eye(4)[[self.action(f"{each[:half]}_{each[half:]}") for each in cells]]


def is_optimal(table, m, n):
    """Replay, with no code of ours."""
    board, hole = list(f"###{'W' * m}_{'B' * n}###"), m + 3
    for _ in range(m * n + m + n):
        window = "".join(board[hole - 3 : hole + 4])
        source = hole + OFFSETS[table.action(window)]
        if board[source] == "#":
            return False
        board[hole], board[source], hole = board[source], "_", source
    return "".join(board) == f"###{'B' * n}_{'W' * m}###"


def test_the_shipped_and_the_default_agent_are_proved(pegs, default_run):
    found = pegs("prove", "pretrained", "--json")
    assert (found.status, found.json["proved"], found.json["counterexample"]) == (0, True, None)
    assert (len(found.json["rules"]), found.json["rules"]["WWB_WWW"]) == (100, "W jumps right")
    assert "Proved for every m, n >= 1" in pegs("prove", default_run).out


def mirrored(entries):
    swap = str.maketrans("WB", "BW")
    return {window[::-1].translate(swap): 3 - action for window, action in entries.items()}


@pytest.mark.slow
@pytest.mark.parametrize("view", [dict, mirrored])
def test_verdicts_on_changed_tables_agree_with_replay_to_twenty_six(view):
    sizes = sorted(itertools.product(range(1, 27), repeat=2), key=sum)
    original = Table({})
    assert all(is_optimal(original, *size) for size in sizes)
    met, verdicts = view(original.entries), []
    for window, action in itertools.product(met, range(4)):
        table = Table(met | {window: action})
        if action != met[window]:
            verdicts.append(verdict := prove(table))
            if verdict.proved:
                assert all(is_optimal(table, *size) for size in sizes)
            else:
                assert not is_optimal(table, *map(int, verdict.counterexample.split("-")))
    assert len(verdicts) == 273
    assert {verdict.proved for verdict in verdicts} == {True, False}


@pytest.mark.parametrize("radius", [2, 3, 5])
def test_rows_past_the_cut_off_show_no_new_window(radius):
    def situations(sizes):
        found, edge = set(), "#" * radius
        for m, n in sizes:
            for first, moves in enumerate(both_solutions(m, n)):
                board = list(f"{edge}{'W' * m}_{'B' * n}{edge}")
                for source, hole in moves:
                    window = "".join(board[hole : hole + 2 * radius + 1])
                    found.add((first, min(m, radius), min(n, radius), window, source - hole))
                    board[hole + radius], board[source + radius] = board[source + radius], "_"
        return found

    largest = cut_off(radius)
    beyond = itertools.product([2, 3, 7, largest + 1, largest + 2, 2 * largest + 3], repeat=2)
    assert situations(beyond) <= situations(itertools.product(range(2, largest + 1), repeat=2))


def test_a_wider_window_can_fail_on_a_larger_row_only():
    table = Table({"W" * 8 + "_" + "B" * 8: 0}, radius=8)
    assert prove(table).counterexample == "8-8"
    assert not evaluate(table, "8-8")[0].optimal


def test_functions_are_proved_and_other_agents_refused(pegs, tmp_path):
    (tmp_path / "mine.py").write_text("def first(observation, mask):\n    return mask.argmax()")
    outcome = pegs("prove", "mine:first", "--radius", 1, "--json")
    assert (outcome.status, outcome.json["proved"]) == (1, False)
    assert outcome.json["counterexample"] == "1-1"
    assert outcome.json["rules"]["#W_B#"] == "W slides right"
    for other in ("exact", "random", DATA / "format-1/value", DATA / "format-1/dqn"):
        assert pegs("prove", other).refused("only a window")
    rng = np.random.default_rng(0)
    with pytest.raises(PegsError, match="random or keeps state"):
        prove(as_agent(lambda *_: rng.integers(4), observation="window"))
