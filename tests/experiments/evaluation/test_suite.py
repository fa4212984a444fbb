"""Which puzzles are played, and which count as trained on."""

import pytest
from gymnasium.wrappers import FlattenObservation

from jumping_pegs import JumpingPegsEnv, Puzzle
from pegs_experiments import evaluate


@pytest.mark.slow
def test_default_boards_keep_the_rules_of_training(pegs):
    outcome = pegs("train", "--up-to", 5, "--forward-only", "--opposite-only", "--out", "run")
    assert "Optimal from the standard start on 14 of 14" in outcome.out
    boards = pegs("report", "run", "--json").json["boards"]
    assert {row["outcome"] for row in boards} == {"optimal"}
    assert all(row["puzzle"].endswith("--forward-only --opposite-only") for row in boards)
    assert pegs("evaluate", "run", "--up-to", 6, "--require-optimal").status == 0
    classic = pegs(
        "evaluate", "run", "--up-to", 1, "--no-forward-only", "--no-opposite-only", "--json"
    )
    assert classic.json["results"][0]["puzzle"] == "1-1"


def test_one_episode_has_one_label(pegs):
    spellings = ("WBW_BWB --goal BBB_WWW", "3-3 --from WBW_BWB")
    results = [pegs("evaluate", "pretrained-value", *s.split(), "--json").json for s in spellings]
    first, second = (each["results"][0] for each in results)
    assert first["trained_on"] is second["trained_on"] is True
    assert first["moves"] == second["moves"]
    assert evaluate("pretrained", Puzzle("WBW_BWB", "BWB_WBW"))[0].trained_on is False


def test_an_agent_of_one_large_board_plays_only_that_by_default():
    env = FlattenObservation(JumpingPegsEnv("120-120"))
    assert [r.puzzle for r in evaluate(lambda _, mask: mask.argmax(), env=env)] == ["120-120"]
