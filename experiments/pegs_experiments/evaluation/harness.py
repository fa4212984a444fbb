"""`evaluate`: find the agent, choose the puzzles, play, and tabulate."""

from collections.abc import Mapping, Sequence
from dataclasses import replace
from typing import Any

from jumping_pegs.puzzle import Puzzle
from jumping_pegs.puzzle.loading import PuzzleLike
from pegs_agents.planners.choice import choose_search
from pegs_experiments.evaluation.conjectures import conjectured_minima
from pegs_experiments.evaluation.lookup import load_agent
from pegs_experiments.evaluation.metrics import result_of
from pegs_experiments.evaluation.outcomes import PuzzleOutcomes
from pegs_experiments.evaluation.result_list import Results
from pegs_experiments.evaluation.scoring import play_suite
from pegs_experiments.evaluation.suite import Suite


def evaluate(
    agent: Any,
    puzzles: PuzzleLike | Sequence[PuzzleLike] | None = None,
    *,
    observation: str | None = None,
    radius: int | None = None,
    starts: int | str | Sequence[str] | None = None,
    beam: int | None = None,
    astar: float | None = None,
    max_nodes: int | None = None,
    seed: int = 0,
    board: str | None = None,
    family: str | None = None,
    up_to: int | None = None,
    env: Any = None,
    trained_on: PuzzleLike | Sequence[PuzzleLike] | None = None,
    batched: bool = False,
    prove: bool = False,
    deterministic: bool = True,
    weights: str = "best",
) -> Results:
    """Play an agent on each puzzle, and compare its episodes with the fewest moves possible.

    This is `pegs evaluate`. The agent plays one episode from each puzzle's start, greedily unless
    `beam` or `astar` asks for a search.

    Args:
        agent: anything that `load_agent` or `as_agent` takes: a run, an `Agent`, a
            Stable-Baselines3 model or a function `(observation, mask) -> action`.
        puzzles: a puzzle or a list of them. By default they are the training puzzles. An agent
            that can play rows of any length gets 14 rows from 1-1 to 1000-1000 instead,
            unless `starts` or `board` is given. One that was trained on a `family` up to size K
            also gets the sizes K + 1, K + 2 and 2K, if it can read them.
        observation: for a function or a model without an env, the kind of observation that it
            is shown; by default `"board"`. Any other agent accepts only the kind that it has.
        radius: the cells that a window `observation` shows on each side of the hole.
        starts: also play from shuffled boards: a sample of this many solvable ones, `"all"` of
            them, or a list of boards. Each listed board is played in the puzzle that it fits.
        beam: let a value agent or an `Estimator` search with a beam of this width, up to 65,536.
        astar: let it search by A*, on the moves so far plus this weight times its estimate. The
            weight is from 0 to 1,000. A greater one usually takes fewer nodes and more moves.
        max_nodes: the boards that A* may expand in one episode; by default a million.
        seed: seeds the sample of starts, the env's resets and a random policy. The global random
            generators are put back afterwards.
        board: play from this board, in place of the puzzle's start.
        family: a template such as `"W{n}__B{n}"`, whose members `up_to` adds. By default the
            agent's own family, or else the m-n rows. The results of a template's members say
            what minimum is `conjectured`.
        up_to: add the family's members up to this size.
        env: for a function or a model, the environment that it was trained on, or a function
            `puzzle -> env`. It plays in a copy, wrappers and all.
        trained_on: for a function or a model, its training puzzles, by which each result is
            labelled as trained on or held out.
        batched: the function takes a batch of observations and masks, and keeps no state.
        prove: prove the fewest moves from each board of a classic row of up to 201 cells, on all
            cores. By default only a single `board` of up to 61 cells is proved.
        deterministic: with False, a model samples its actions, and the results are `sampled`.
        weights: which of a run's checkpoints to play, `"best"` or `"last"`.

    Returns:
        A list with a `Result` for each puzzle, in order. A notebook shows it as a table, and its
        `save` method writes a file for `pegs report`.

    Raises:
        PegsError: if an argument is not valid, the agent cannot read one of the puzzles, or a
            search is asked of an agent that does not estimate the moves to go.
        TooLargeError: if a puzzle is too large for the `starts` that are asked for.

    Notes:
        **Episodes** have no slips. Their step limit is the env's default, or twice the optimum if
        that is more. `Agent` says when an episode counts as a loop. To change the rules, give a
        `Puzzle`. For a run with its own code, or on another device, give `load_agent(run, ...)`.

        **The optimum** comes from BFS on up to 10^8 arrangements, and fewer on boards of over 40
        cells. Where the formula holds, BFS stops at about 10-10. A row whose goal is its start
        reversed is searched up to 5 * 10^8 arrangements. Any larger puzzle gets a search from both
        ends in 256 MiB. If that does not finish, the result has a `lower_bound`: the depth that the
        search proved or, if higher, the cost of moving the pegs to goal cells if they could always
        jump.

        **Shuffled boards** are a uniform sample of the solvable boards. `"all"` includes the goal,
        and takes up to 5 million. A puzzle that is too large to search can be sampled uniformly
        only if every board is solvable, as on rows and full grids with jumps and no one-way rule.
        Other large puzzles, of up to 128 cells, get long random walks from the goal instead.

        **A search** is also run with the untrained agent, as a control, which may go twice as deep
        as the trained one needed. On a large puzzle the untrained A* uses all of `max_nodes`, so
        lower that. While the estimate stops falling, A* expands ever larger batches. Its solution
        is a shortest one if the weighted estimate never exceeds the true distance, which a learned
        estimate does not promise.

    Example:
        >>> from pegs_experiments import evaluate
        >>> for result in evaluate("pretrained", ["3-3", "20-20"]):
        ...     print(result.puzzle, result.moves, result.optimum, result.trained_on)
        3-3 15 15 True
        20-20 440 440 False

        A function is an agent too. This one always takes the first legal action:

        >>> (result,) = evaluate(lambda observation, mask: mask.argmax(), "3-3")
        >>> result.solved, result.failure
        (False, 'loop')
    """
    search = choose_search(beam, astar, max_nodes)
    agent = load_agent(
        agent,
        weights=weights,
        observation=observation,
        radius=radius,
        seed=seed,
        env=env,
        trained_on=trained_on,
        batched=batched,
        deterministic=deterministic,
    )
    suite = Suite.choose(
        agent,
        puzzles,
        family=family,
        up_to=up_to,
        starts=starts,
        board=board,
        seed=seed,
        prove=prove,
    )
    played = play_suite(agent, suite, search)
    return tabulate(played, suite)


def tabulate(played: Mapping[Puzzle, PuzzleOutcomes], suite: Suite) -> Results:
    """A result for each of the suite's puzzles, in its order."""
    minima = {}
    if played and suite.family and suite.board is None:
        minima = conjectured_minima(list(played), suite.family)

    results = Results()
    for puzzle in suite.puzzles:
        outcomes = played[puzzle]
        if puzzle in minima:
            outcomes = replace(outcomes, family=suite.family, conjectured=minima[puzzle])
        results.append(result_of(outcomes))
    return results
