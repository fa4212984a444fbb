"""The value network that reads any size, and beginning from another run's weights."""

import numpy as np
import pytest
import torch

from jumping_pegs import Encoder, JumpingPegsEnv, PegsError, Puzzle
from jumping_pegs.puzzle.rules import replay
from pegs_agents.algorithms.value import conv
from pegs_agents.algorithms.value.learner import ValueLearner
from pegs_experiments import evaluate, load_agent, resume, train
from pegs_experiments.evaluation.scoring import play_once
from pegs_experiments.runs.folder import Run
from support import DATA, KINDS, ROOT, untimed, weights_of

TINY = {"algo": "value", "network": "conv", "width": 8, "blocks": 1, "n_envs": 16, "batch_size": 64}


@pytest.mark.slow
def test_it_learns_tiny_rows_and_plays_a_larger_one(tmp_path):
    keys = TINY | {"up_to": 4, "width": 16, "blocks": 2, "n_envs": 128, "mix": 2, "eval_starts": 0}
    trained = load_agent(train(out=tmp_path, steps=80_000, **keys).run)
    ours, control = (
        evaluate(each, "5-5", starts=200)[0] for each in (trained, trained.untrained())
    )
    assert (ours.trained_on, ours.solved) == (False, True)
    assert ours.scrambled.solved_rate > 0.9 > 0.1 > control.scrambled.solved_rate


@pytest.mark.parametrize("kind", KINDS)
def test_it_takes_each_kind_of_puzzle_and_resumes_exactly(kind, tmp_path):
    keys = TINY | {"puzzles": KINDS[kind], "eval_every": 128, "eval_starts": 0}
    keys |= {"steps": 384}
    cut = train(out=tmp_path / "cut", callback=lambda row: row["step"] < 128, **keys).run
    straight = train(out=tmp_path / "straight", **keys).run
    assert weights_of(cut) != weights_of(straight)
    assert resume(cut).steps == 384
    assert (weights_of(cut), untimed(cut)) == (weights_of(straight), untimed(straight))
    assert evaluate(cut, KINDS[kind])[0].trained_on


@pytest.mark.parametrize(
    "puzzles",
    [
        ["2-1", "4-4"],
        [Puzzle("2-1", ring=True), Puzzle("4-4", ring=True)],
        [KINDS["gaps"], "square-5"],
    ],
)
def test_padding_and_company_change_no_estimate_and_gradients_are_right(puzzles):
    small, mixed = Encoder(puzzles[0], "planes"), Encoder(puzzles, "planes")
    first, second = mixed.puzzles
    network = conv.ConvNetwork(mixed.shape, 1, 4, 2, counts=True, modes=2, ring=first.ring)
    torch.nn.init.normal_(network.counted)
    alone = network(torch.tensor(small.encode(first, first.batch(first.start))))
    planes = torch.cat([torch.tensor(mixed.encode(p, p.batch(p.start))) for p in (second, first)])
    torch.testing.assert_close(network(planes)[1:], alone)

    exists = planes[:, -1] > 0
    around = network._neighbours(exists, exists.flatten().nonzero()[:, 0])
    hidden, weight, bias = (
        torch.rand(*shape, dtype=torch.float64, requires_grad=True)
        for shape in ((len(around), 2), (2, 2 * around.shape[1]), (2,))
    )
    assert torch.autograd.gradcheck(conv._Convolution.apply, (hidden, around, weight, bias))


def test_the_read_out_is_the_soft_minimum_of_alternating_sums():
    outputs = 10 * torch.randn(1, 1, 5, 4, generator=torch.Generator().manual_seed(0))
    cells = outputs[0, 0]
    sums = []
    for mode in (0, 1):
        for parity in (0, 1):
            sums.append(sum(cells[x, 2 * mode + (x + parity) % 2] for x in range(5)))
    assert min(sums) - 0.3 * np.log(4) <= conv._least_sum(outputs) <= min(sums)


def test_new_runs_have_modes_and_saved_ones_keep_their_network(tmp_path):
    new = train(out=tmp_path / "new", puzzles="2-2", steps=0, **TINY).run
    child = train(out=tmp_path / "child", init=DATA / "format-2/conv", puzzles="2-2", steps=0).run
    assert [Run(run).config.modes for run in (new, child, DATA / "format-2/conv")] == [4, 0, 0]
    with pytest.raises(PegsError, match="modes is a setting of the conv network"):
        train(algo="value", modes=2)


def test_without_counts_nothing_of_them_is_left(tmp_path):
    run = train(out=tmp_path, puzzles="2-2", steps=256, counts=False, **TINY).run
    assert not load_agent(run, weights="last").network.counted.any()
    with pytest.raises(PegsError, match="conv network"):
        train(algo="value", counts=False)


@pytest.mark.slow
@pytest.mark.parametrize(
    "keys",
    [
        TINY,
        {"width": 8},
        {"algo": "dqn", "observation": "window"},
        {"algo": "q-table", "observation": "window"},
    ],
)
def test_a_run_begins_from_anothers_weights_and_settings(keys, pegs, tmp_path):
    parent = train(out="parent", puzzles="2-2", steps=4096, **keys).run
    assert (
        pegs("train", "3-3", "--init", "parent", "--steps", 0, "--seed", 1, "--out", "child").status
        == 0
    )
    inherited, own = weights_of(parent, "best.npz"), weights_of(tmp_path / "child")
    for name, values in inherited.items():
        if not name.startswith("critic."):  # A critic begins afresh.
            assert own[name].startswith(values)
    assert [r.trained_on for r in evaluate("child", ["2-2", "3-3", "4-4"])] == [True, True, False]
    assert pegs("train", "square-3", "--init", "parent").refused("do not fit")
    assert pegs("train", "--init", "absent").refused("not a run")


def test_a_diverged_loss_ends_the_run_and_is_reported(tmp_path, monkeypatch):
    monkeypatch.setattr(ValueLearner, "_fit", lambda _: float("nan"))
    with pytest.raises(PegsError, match="diverged"):
        train(out=tmp_path, puzzles="1-1", **TINY)
    assert "diverged" in Run(tmp_path).error
    assert evaluate(tmp_path, "1-1")[0].bfs == 3


@pytest.mark.slow
def test_the_shipped_agents_claims_hold_on_a_sample():
    agent = load_agent("pretrained-value")
    assert max(puzzle.cells for puzzle in agent.trained_on) == 41
    assert all(result.optimal for result in evaluate(agent, ["9-9", "20-20", "31-31"]))
    assert evaluate(agent, "10-10", starts=300)[0].scrambled.optimal_rate > 0.95
    assert evaluate(agent, "40-40", starts=3)[0].scrambled.solved_rate == 1
    env = JumpingPegsEnv("9-9", "planes")
    observation, _ = env.reset()
    for _ in range(99):
        observation, *_, info = env.step(agent.predict(observation)[0])
    assert info["is_success"]


@pytest.mark.slow
def test_the_kept_weights_play_a_square_that_they_never_trained_on(pegs):
    run = ROOT / "experiments/solutions/value-squares"
    (result,) = evaluate(run, "square-9")
    assert (result.trained_on, result.solved) == (False, True)
    assert result.moves < 240
    shown = pegs("evaluate", run, "square-3", "square-9").out
    assert "Known to be optimal from the standard start on 1 of 2 puzzles." in shown


@pytest.mark.slow
def test_the_kept_weights_meet_the_two_hole_conjecture_past_their_training():
    agent = load_agent(ROOT / "experiments/solutions/value-two-holes")
    assert max(puzzle.cells for puzzle in agent.trained_on) == 18
    for n in (9, 20, 30):
        puzzle = Puzzle("W" * n + "__" + "B" * n)
        moves = play_once(agent, puzzle).moves
        assert replay(puzzle, moves).solved
        assert len(moves) == n * n + 3 * n
