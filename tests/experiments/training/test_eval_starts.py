"""Which boards a run's evaluations play, and which of them choose its best weights."""

import shutil

import numpy as np
import pytest

from jumping_pegs import Distances, Puzzle, solve, successors
from jumping_pegs.puzzle.rules import boards_along
from pegs_agents import Agent, Algorithm, EnvSettings, Learner
from pegs_experiments import evaluate, resume, train
from pegs_experiments.runs.folder import Run
from pegs_experiments.runs.metrics import read_metrics
from pegs_experiments.runs.storage import load_tree
from support import DATA, weights_of

TABLE = {"algo": "q-table", "puzzles": "4-4", "n_envs": 16, "eval_every": 512}


def boards_at(distances, count):
    return Puzzle("4-4").texts(Distances("4-4").sample(count, distances=distances)).tolist()


def last_row(run):
    return read_metrics(run / "metrics.csv")[-1]


def test_all_plays_every_solvable_board(pegs, tmp_path):
    flags = ["--algo", "q-table", "--starts", "shuffled", "--steps", 20_000, "--out", "run"]
    assert pegs("train", "4-4", *flags, "--eval-starts", "all").status == 0
    (result,) = pegs("evaluate", "run", "--starts", "all", "--weights", "last", "--json").json[
        "results"
    ]
    assert 0 < result["optimal_rate"] < 1
    assert last_row(tmp_path / "run")["starts/optimal_rate"] == pytest.approx(
        result["optimal_rate"]
    )


@pytest.mark.parametrize("starts", ["standard", "shuffled", "listed"])
def test_a_files_boards_are_logged_and_choose_nothing(starts, tmp_path):
    if starts == "listed":
        starts = boards_at(range(1, 8), 20)
    held_out = boards_at(range(15, 25), 30)
    (tmp_path / "test.txt").write_text("\n".join(held_out))
    keys = TABLE | {"starts": starts, "steps": 30_000, "early_stop": True}

    plain = train(out=tmp_path / "plain", **keys)
    logged = train(out=tmp_path / "logged", eval_starts=tmp_path / "test.txt", **keys)
    assert (logged.steps, logged.stopped) == (plain.steps, plain.stopped)
    assert weights_of(logged.run, "best.npz") == weights_of(plain.run, "best.npz")

    assert Run(logged.run).config.eval_starts == held_out
    (result,) = evaluate(Run(logged.run).agent("last"), starts=held_out)
    assert logged.scores["starts/solved_rate"] == result.scrambled.solved_rate


@pytest.mark.slow
def test_a_files_boards_do_not_delay_a_picked_run_from_the_standard_start(tmp_path):
    plain = train(out=tmp_path / "plain", puzzles="RRG_GBB")
    logged = train(out=tmp_path / "logged", puzzles="RRG_GBB", eval_starts=["RGBRGB_"])
    assert logged.steps == plain.steps


def test_a_config_file_finds_its_boards_beside_it(pegs, tmp_path):
    (tmp_path / "in").mkdir()
    (tmp_path / "in/test.txt").write_text("W_WBB")
    text = 'algo = "q-table"\npuzzles = "2-2"\nsteps = 0\neval_starts = "test.txt"'
    (tmp_path / "in/c.toml").write_text(text)
    assert Run(train("in/c.toml").run).config.eval_starts == ["W_WBB"]


@pytest.mark.parametrize(
    ("arguments", "cause"),
    [
        ("2-2 --eval-starts some", "--eval-starts takes a whole number, all or a file"),
        ("2-2 --eval-starts -1", "eval_starts must be greater than or equal to 0"),
        ("2-2 --eval-starts absent.txt", "absent.txt"),
        ("20-20 --eval-starts all", "too large"),
    ],
)
def test_bad_eval_starts_get_one_line_and_leave_nothing(arguments, cause, pegs, tmp_path):
    assert pegs("train", *arguments.split(), "--algo", "q-table").refused(cause)
    assert not list(tmp_path.iterdir())


class TwoRounds(Learner):
    def __init__(self, settings, puzzles):
        pass

    def advance(self, progress):
        self.steps += 1

    def weights(self):
        return {"round": np.array(self.steps)}

    state = weights

    def restore(self, state):
        pass


class GoodElsewhereThenAtTheStart(Agent):
    """After round 1 it is wrong only at the start, and else right only on the way from there."""

    def __init__(self, settings, puzzles, weights):
        self.round = int(weights["round"])

    def scores(self, puzzle, boards, legal):
        after, _ = successors(puzzle, boards)
        distances = Distances(puzzle).of_batch(after.reshape(-1, puzzle.cells)).reshape(legal.shape)
        path = list(boards_along(puzzle, solve(puzzle).solution))
        texts = puzzle.texts(boards)
        is_right = texts != puzzle.start if self.round == 1 else np.isin(texts, path)
        return np.where(is_right[:, None], -distances, distances)


@pytest.mark.parametrize(
    "keys", [{"starts": ["BWBW_W", "W_WWBB"]}, {"starts": "shuffled"}, {"scramble": 40}]
)
def test_the_starts_of_training_choose_the_best_weights(keys, tmp_path):
    algo = Algorithm("scripted", EnvSettings, TwoRounds, GoodElsewhereThenAtTheStart, eval_every=1)
    train(out=tmp_path, algo=algo, puzzles="WWW_BB", steps=2, exact_states=0, **keys)
    _, first, second = read_metrics(tmp_path / "metrics.csv")
    assert first["eval/optimal_rate"] < second["eval/optimal_rate"]
    assert load_tree(tmp_path / "best.npz", "steps")["steps"] == 1


def test_a_list_of_starts_stops_training_without_the_standard_start(tmp_path):
    starts = boards_at(range(1, 4), 5)
    trained = train(
        out=tmp_path, starts=starts, max_steps=6, steps=50_000, early_stop=True, **TABLE
    )
    assert (trained.stopped, trained.scores["eval/solve_rate"]) == ("optimal", 0)


def test_a_stored_value_run_goes_on_without_policy_iteration(tmp_path):
    run = shutil.copytree(DATA / "format-1/value", tmp_path / "run")
    resume(run, steps=Run(run).progress().steps + 1)
    config = Run(run).config
    assert (config.starts, config.value_steps) == ("standard", None)


@pytest.mark.parametrize("puzzle", ["3-3", "2-1"])
def test_a_number_of_starts_is_refused_with_the_flag_that_takes_one(pegs, puzzle):
    assert pegs("train", puzzle, "--starts", 1000).refused("--eval-starts 1000")
