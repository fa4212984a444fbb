"""One episode has one score and one label, by whichever way it is asked for."""

import csv
import json
import shutil
from dataclasses import replace

import gymnasium
import numpy as np
import pytest
from sb3_contrib import MaskablePPO
from stable_baselines3.common.vec_env import DummyVecEnv

from jumping_pegs import Encoder, PegsError, Puzzle
from pegs_agents import Agent, ObservingAgent, as_agent
from pegs_agents.sb3_env import PegsVecEnv
from pegs_experiments import Tracker, evaluate, load_agent, train
from pegs_experiments.runs.folder import Run
from pegs_experiments.runs.metrics import read_metrics
from pegs_experiments.sb3 import TrackerCallback
from support import DATA, ENV_ID

SHIPPED = load_agent("pretrained")
QUICK = {"held_out": [], "final_starts": 0}


class Improving(ObservingAgent):
    learnt = False

    def rate(self, observations, legal):
        return SHIPPED.rate(observations, legal) if self.learnt else np.zeros(legal.shape)


def test_a_window_agent_is_scored_on_todays_weights(tmp_path):
    agent = Improving([Puzzle("2-2")], Encoder("2-2", "window"))
    with Tracker(tmp_path, "2-2", **QUICK) as run:
        assert [result.solved for result in evaluate(agent, ["2-2", "30-30"])] == [False, False]
        assert run.log(0, agent)["eval/optimal_rate"] == 0
        agent.learnt = True
        assert [result.moves for result in evaluate(agent, ["2-2", "30-30"])] == [8, 960]
        assert run.log(1, agent)["eval/optimal_rate"] == 1


def test_a_wrapped_model_is_scored_on_todays_weights_and_env():
    model = MaskablePPO("MlpPolicy", PegsVecEnv(16, puzzle="2-2", observation="window"), seed=0)
    agent = as_agent(model)
    assert not evaluate(agent, "2-2")[0].solved
    model.predict = SHIPPED.predict
    model.set_env(PegsVecEnv(16, puzzle="3-3", observation="window"))
    results = evaluate(agent, ["2-2", "3-3"])
    assert [(result.moves, result.trained_on) for result in results] == [(8, True), (15, True)]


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


def labels(results):
    return {result.puzzle: result.trained_on for result in results}


def test_every_sub_env_and_every_later_env_is_trained_on(pegs):
    def env_of(*sizes):
        options = {"observation": "window"}
        return DummyVecEnv([lambda s=s: gymnasium.make(ENV_ID, puzzle=s, **options) for s in sizes])

    model = MaskablePPO("MlpPolicy", env_of("1-1", "2-2"), n_steps=32, n_epochs=1)
    callback = TrackerCallback("run", held_out=["3-3", "4-4"], final_starts=0)
    model.learn(64, callback)
    model.set_env(env_of("3-3", "3-3"))
    model.learn(64, callback)
    expected = {"1-1": True, "2-2": True, "3-3": True, "4-4": False}
    assert labels(callback.tracker.results) == labels(evaluate(model, list(expected))) == expected
    boards = pegs("report", "run", "--json").json["boards"]
    assert {row["puzzle"]: row["trained_on"] for row in boards} == expected
    assert [row["step"] for row in read_metrics(callback.tracker.folder / "metrics.csv")] == [
        0,
        64,
        128,
    ]
    assert len(Run(callback.tracker.folder).config.puzzles) == 3


class Borrowed(Agent):
    def scores(self, puzzle, boards, legal):
        return SHIPPED.scores(puzzle, boards, legal)


def test_one_agent_in_two_trackers_is_left_unchanged(tmp_path):
    agent = Borrowed()
    with Tracker(tmp_path / "a", "2-2", final_starts=0) as run:
        run.log(0, agent)
    assert labels(run.results) == {"2-2": True}
    with Tracker(tmp_path / "b", "3-3", held_out=["2-2", "4-4"], final_starts=0) as run:
        run.log(0, agent)
    assert labels(run.results) == {"3-3": True, "2-2": True, "4-4": False}
    assert (agent.trained_on, agent.family) == ((), None)

    agent.trained_on = ["2-2"]
    assert labels(evaluate(agent)) == {"2-2": True}
    assert agent.trained_on == ["2-2"]


def test_one_episode_has_one_label(pegs):
    spellings = ("WBW_BWB --goal BBB_WWW", "3-3 --from WBW_BWB")
    results = [pegs("evaluate", "pretrained-value", *s.split(), "--json").json for s in spellings]
    first, second = (each["results"][0] for each in results)
    assert first["trained_on"] is second["trained_on"] is True
    assert first["moves"] == second["moves"]
    assert evaluate("pretrained", Puzzle("WBW_BWB", "BWB_WBW"))[0].trained_on is False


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
    assert " +3 <small>" in (tmp_path / "r.html").read_text()


def test_older_saved_scores_get_the_same_excess(pegs, tmp_path):
    scores = shutil.copytree(DATA / "format-2/tracked", tmp_path / "run") / "scores.json"
    record = json.loads(scores.read_text())
    record["boards"][0]["result"]["illegal_actions"] = 3
    scores.write_text(json.dumps(record))
    assert pegs("report", "run", "--on", "2-1", "--json").json["boards"][0]["excess"] == 3


def test_a_named_held_out_puzzle_is_scored_or_refused_at_the_first_log(tmp_path):
    conv = load_agent("pretrained-value")
    options = {"up_to": 2, "observation": "planes", "held_out": ["6-6"], "final_starts": 0}
    with Tracker(tmp_path / "any size", **options) as run:
        run.log(0, lambda o, mask: conv.predict(o, action_masks=mask)[0])
    assert (run.results[-1].puzzle, run.results[-1].moves) == ("6-6", 48)

    weights = np.ones((7 * 5, 4))
    with pytest.raises(PegsError, match="leave it out of held_out"):
        Tracker(tmp_path / "one size", **options).__enter__().log(
            0, lambda o, mask: (o.ravel() @ weights).argmax()
        )


def test_a_method_that_plays_few_boards_says_so(pegs):
    boards = ("--on", "1-1", "2-1", "3-3", "4-4", "5-5", "6-6")
    train(out="run", algo="q-table", puzzles=["1-1", "2-1"])
    few, every = pegs("report", "run", "pretrained", *boards, "--json").json["summary"]
    assert (few["greedy_optimal"], few["boards_played"], few["boards"]) == (1, 2, 6)
    assert "It played only 2 of 6 boards: it cannot read 3-3, 4-4, 5-5 and 6-6." in few["answer"]
    assert every["boards_played"] == 6
    assert "played only" not in every["answer"]
    assert "2 of 6" in pegs("report", "run", *boards).out.splitlines()[-1]


def test_the_step_limit_always_leaves_room_for_the_optimum(pegs):
    puzzle = ["13_3342", "--ring", "--forward-only", "--opposite-only", "--sides", "324,1"]
    command = ("evaluate", "exact", *puzzle, "--from", "33_3214", "--starts", "all", "--json")
    (result,) = pegs(*command).json["results"]
    assert (result["moves"], result["excess"], result["optimal_rate"]) == (41, 0, 1)


def test_an_option_takes_effect_or_is_refused(pegs):
    for agent in ("pretrained", SHIPPED, "exact"):
        for options in ({"observation": "nonsense"}, {"observation": "board"}, {"radius": 2}):
            with pytest.raises(PegsError, match="has its own"):
                evaluate(agent, "1-1", **options)
    assert evaluate("pretrained", "1-1", observation="window", radius=3)[0].optimal
    windowed = as_agent(lambda _, mask: mask.argmax(), observation="window")
    assert evaluate(windowed, "2-2", observation="window")[0].failure == "loop"
    with pytest.raises(PegsError, match="give the observation too"):
        evaluate(lambda *_: 0, "1-1", radius=2)
    refused = pegs("train", "3-2", "--init", "pretrained", "--observation", "board", "--steps", 0)
    assert refused.refused("they read the window observation")


def test_the_seed_reaches_a_random_policy():
    def policy(observation, mask):
        return np.random.choice(np.flatnonzero(mask))

    episodes = []
    for seed in (0, 0, 2):
        np.random.random()
        episodes.append(evaluate(policy, "3-3", seed=seed)[0].outcomes.opening_moves)
    assert episodes[0] == episodes[1] != episodes[2]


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
