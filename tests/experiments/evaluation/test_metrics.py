"""An episode has one score, by whichever way it is asked for."""

import csv
import json
from dataclasses import replace

import numpy as np
import pytest

from pegs_experiments import Tracker, evaluate, load_agent, train
from pegs_experiments.runs.metrics import read_metrics

SHIPPED = load_agent("pretrained")

QUICK = {"held_out": [], "final_starts": 0}


class Stumbler:
    """Optimal, but for three illegal actions when it first has the chance."""

    def reset(self):
        self.stumbles = 3

    def __call__(self, observation, mask):
        if self.stumbles and not mask.all():
            self.stumbles -= 1
            return mask.argmin()
        return SHIPPED.predict(observation, action_masks=mask)[0]


def test_an_illegal_action_is_excess_everywhere(pegs, tmp_path):
    (result,) = evaluate(Stumbler(), "3-3", observation="window", starts=["WWW_BBB"])
    assert (result.moves, result.illegal_actions) == (15, 3)
    assert result.excess == result.scrambled.mean_excess == 3
    with Tracker("run", "3-3", observation="window", **QUICK) as run:
        assert run.log(0, Stumbler())["eval/excess_moves"] == 3
    pegs("report", "run", "--out", "r.html", "--csv", "r.csv")
    (row,) = csv.DictReader((tmp_path / "r-boards.csv").read_text().splitlines())
    assert row["excess"] == "3"
    assert "<small>+3</small>" in (tmp_path / "r.html").read_text()


def test_the_step_limit_always_leaves_room_for_the_optimum(pegs):
    puzzle = ["13_3342", "--ring", "--forward-only", "--opposite-only", "--sides", "324,1"]
    command = ("evaluate", "exact", *puzzle, "--from", "33_3214", "--starts", "all", "--json")
    (result,) = pegs(*command).json["results"]
    assert (result["moves"], result["excess"], result["optimal_rate"]) == (41, 0, 1)


def test_a_result_has_only_the_fields_of_its_parts(value_run):
    (result,) = evaluate(value_run, "3-3", starts=5, beam=2)
    assert not [key for key in replace(result, scrambled=None).to_dict() if "rate" in key]
    assert "nodes_expanded" not in replace(result, search=None).to_dict()
    assert {"optimal_rate", "nodes_expanded"} <= result.to_dict().keys()
    assert json.loads(json.dumps(result.to_dict()))["moves"] == result.moves


def test_the_command_python_the_curves_and_the_report_agree(pegs, tmp_path):
    sizes = ["2-2", "3-3", "4-3"]
    keys = {"puzzles": sizes, "steps": 16_384, "eval_every": 10**6, "eval_starts": 2000}
    run = train(out=tmp_path / "run", algo="q-table", scramble=12, **keys).run
    results = evaluate(run, sizes, starts=2000)
    assert 0 < results[-1].scrambled.optimal_rate < 1
    expected = json.loads(json.dumps([result.to_dict() for result in results]))

    command = pegs("evaluate", run, *sizes, "--starts", 2000, "--save", "saved.json", "--json")
    assert command.json["results"] == expected

    with Tracker("tracked", sizes, eval_starts=2000, held_out=[]) as tracker:
        tracker.log(0, load_agent(run))
    for source in (run, "tracked", "saved.json"):
        boards = pegs("report", source, "--on", *sizes, "--json").json["boards"]
        for row, result in zip(boards, expected, strict=True):
            assert all(row[key] == result[key] for key in result.keys() - {"by_distance"})

    for folder in (run, tracker.folder):
        curves = read_metrics(folder / "metrics.csv")[-1]
        assert curves["eval/solve_rate"] == pytest.approx(np.mean([r.solved for r in results]))
        optimal = np.mean([result.excess == 0 for result in results])
        assert curves["eval/optimal_rate"] == pytest.approx(optimal)
        for name in ("solved_rate", "optimal_rate", "mean_excess", "optimal_actions"):
            mean = np.mean([result[name] for result in expected])
            assert curves[f"starts/{name}"] == pytest.approx(mean)
