"""Enter an agent, a file of answers or a folder of runs on a track."""

from collections.abc import Sequence
from inspect import isclass
from pathlib import Path
from typing import Any, cast

from jumping_pegs.errors import PegsError, counted, one_of
from jumping_pegs.puzzle import Puzzle
from jumping_pegs.puzzle.loading import PuzzleLike, load_puzzles
from jumping_pegs.utils import activity
from jumping_pegs.utils.files import printable, user_path
from jumping_pegs.utils.run_layout import LAST
from pegs_agents.adapters import puzzles_of_model
from pegs_agents.agent import Agent, is_among
from pegs_agents.planners.beam import Beam
from pegs_agents.planners.choice import choose_search
from pegs_agents.planners.rollouts import Rollouts
from pegs_agents.planners.search import Search
from pegs_agents.training_history import recorded_training
from pegs_agents.user_agents import is_model
from pegs_agents.user_code import load_reference
from pegs_experiments.benchmarking.answers import replay_file
from pegs_experiments.benchmarking.entry import UNFINISHED, Entry, Play, SizeScore, Solved, Training
from pegs_experiments.benchmarking.exploration import enter_runs
from pegs_experiments.benchmarking.track import BoardSet, Track, load_track
from pegs_experiments.evaluation.lookup import (
    BASELINES,
    SHIPPED,
    load_agent,
    names_code,
    names_run,
    open_run,
)
from pegs_experiments.evaluation.model_files import load_model, names_model_file
from pegs_experiments.evaluation.saved import checked_name, checked_seed
from pegs_experiments.evaluation.scoring import scoring
from pegs_experiments.runs.config import without_none
from pegs_experiments.runs.folder import Run

_STEPS_REPEATED = 2000
"""A policy is greedy if its first episodes, of at least this many moves in all, come out again."""


def benchmark(
    agent: Any,
    track: str,
    *,
    validation: bool = False,
    quick: bool = False,
    beam: int | None = None,
    astar: float | None = None,
    max_nodes: int | None = None,
    name: str | None = None,
    seed: int | None = None,
    play: str | None = None,
    trained_on: PuzzleLike | Sequence[PuzzleLike] | None = None,
    observation: str | None = None,
    radius: int | None = None,
    env: Any = None,
    batched: bool = False,
    algo: object = None,
    network: object = None,
) -> Entry:
    """Score an agent on a track of the benchmark, as `pegs benchmark` does.

    The score is the share of episodes played in the fewest moves, averaged over the sizes. A board
    that the agent cannot read, or does not solve, is a miss.

    Args:
        agent: anything that `evaluate` takes, or the path of a JSON Lines file that has an `id` and
            an `answer` for each of the boards that `pegs tasks` lists. For an exploration track, a
            folder of runs.
        track: `"standard"`, `"size"`, `"two-holes"` or `"grid"`, or the exploration tracks
            `"explore"` and `"dead-ends"`. An earlier version is named as `"grid-v1"` is.
        validation: play the boards that are meant for tuning, and not the test boards.
        quick: play only a few of the smaller boards. Such a score is not comparable.
        beam: let a value agent or an `Estimator` search with a beam of this width.
        astar: let it search by A* with this weight.
        max_nodes: the boards that A* may expand in one episode; by default the track's budget.
        name: what tables call the method. Entries of one name and config are its seeds.
        seed: the seed that the agent was trained with, by default a model's own or else 0. It also
            seeds a random policy. A saved run knows its own.
        play: `"greedy"` or `"search"`: how a file's answers were made, or that an agent searches
            inside.
        trained_on: the puzzles that it trained on, unless it is a saved run. They add to those that
            are known.
        observation: as for `evaluate`.
        radius: as for `evaluate`.
        env: as for `evaluate`.
        batched: as for `evaluate`.
        algo: a run's `Algorithm`, or its `MODULE:NAME`, if it is not installed. For a `.zip`
            file, the model's class.
        network: a run's network, or its `MODULE:NAME`, if it is your own.

    Returns:
        An `Entry`, with `score`, `comparable` and `sizes`. Its `save` writes a file for tables.

    Raises:
        PegsError: if an argument is not valid or does not apply, or a file answers no board.

    Example:
        >>> from pegs_experiments import benchmark
        >>> entry = benchmark("pretrained", "standard")
        >>> entry.score, entry.comparable
        (1.0, True)
    """
    boards = load_track(track, validation, quick)
    options = {
        "observation": observation,
        "radius": radius,
        "env": env,
        "batched": batched,
    }
    code = without_none({"algo": algo, "network": network})

    if boards.training:
        searches = {"beam": beam, "astar": astar, "max_nodes": max_nodes}
        declared = {"seed": seed, "play": play, "trained_on": trained_on}
        _refuse(options | searches | declared, f"{boards.name} scores a folder of runs")
        if not names_run(agent):
            raise PegsError(
                f"{boards.name} scores a folder of runs, which pegs sweep --track makes"
            )
        return enter_runs(user_path(agent), boards, name, code)

    search = _search_within_budget(beam, astar, max_nodes, boards)
    declared_play = None if play is None else cast(Play, one_of("play", play, ("greedy", "search")))
    declared_puzzles = [] if trained_on is None else load_puzzles(trained_on)

    default_name = None
    if names_model_file(agent):
        default_name = Path(agent).stem
        agent = load_model(agent, code.pop("algo", None))
    if _is_answer_file(agent):
        _refuse({"beam": beam, "astar": astar, **options, **code}, f"{agent} is a file of answers")
        return _enter_file(user_path(agent), boards, name, seed, declared_play, declared_puzzles)
    if search and declared_play == "greedy":
        raise PegsError(f"{search.description} is a search; leave out play")

    run = open_run(agent) if names_run(agent) else None
    is_built_in = isinstance(agent, str) and not names_code(agent)
    is_named = name is not None or bool(run.config.name if run else is_built_in)
    policy = load_reference(agent) if names_code(agent) else agent
    if name is None:
        name = default_name or _default_name(agent, run)
    name = checked_name(name)
    seed = _seed_of(policy, run, seed)

    # To an `Agent`, its own `trained_on` also says what it can read. Ours is only a label.
    is_agent = isinstance(policy, Agent) or (isclass(policy) and issubclass(policy, Agent))
    label = None if is_agent else trained_on
    player = load_agent(agent, seed=seed, trained_on=label, **options, **code)
    training_puzzles = [
        *declared_puzzles,
        *player._all_training_puzzles(),
        *puzzles_of_model(policy),
        *recorded_training(policy),
    ]
    outside = _outside(boards, training_puzzles)
    if outside is None and not player.learned:
        outside = []

    all_episodes = _play_track(player, boards, search, seed)
    sizes = [
        _size_score(player, size, episodes, is_searched=search is not None)
        for size, episodes in zip(boards.sizes, all_episodes, strict=True)
    ]
    played = _play_of(player, is_searching=search is not None or declared_play == "search")
    if played == "greedy" and not _repeats(player, boards, all_episodes, seed):
        played = "sampled"

    notes = []
    slip = player.training_slip(boards.sizes[0].puzzle)
    if slip:
        notes.append(f"it trained with a slip of {slip:g}, and played without")
    if search:
        notes += _on_episodes_past_budget(sizes, boards)
    return Entry(
        track=boards,
        name=name,
        seed=seed,
        play=played,
        search=search.description if search else None,
        sizes=sizes,
        trained_outside=outside,
        training=_training_of(run) if run else None,
        notes=notes,
        is_named=is_named,
        broken_rule=UNFINISHED if _is_unfinished(player) else None,
    )


def _is_unfinished(agent: Agent) -> bool:
    """Whether it was loaded from a run that has not reached its end."""
    folder = agent._run_folder
    return folder is not None and (folder / LAST).exists() and not Run(folder).progress().finished


def _on_episodes_past_budget(sizes: list[SizeScore], track: Track) -> list[str]:
    assert track.max_nodes
    all_nodes = [nodes for size in sizes if size.nodes for nodes in size.nodes]
    past_budget = [nodes for nodes in all_nodes if nodes > track.max_nodes]
    if not past_budget:
        return []
    return [f"{counted(len(past_budget), 'episode')} took over {track.max_nodes:,} nodes: a miss"]


def _refuse(options: dict[str, Any], why: str) -> None:
    for key, value in options.items():
        if value is not None and value is not False:
            raise PegsError(f"{key} is for an agent, and {why}; leave it out")


def _search_within_budget(
    beam: int | None, astar: float | None, max_nodes: int | None, track: Track
) -> Search | None:
    assert track.max_nodes
    if astar is not None and max_nodes is None:
        max_nodes = track.max_nodes
    search = choose_search(beam, astar, max_nodes)
    if max_nodes and max_nodes > track.max_nodes:
        raise PegsError(f"{track.name} has a budget of {track.max_nodes:,} nodes for each episode")
    if isinstance(search, Beam):
        return Beam(search.width, track.max_nodes)
    return search


def _play_track(
    agent: Agent, track: Track, search: Search | None, seed: int
) -> list[Rollouts | None]:
    """The episodes of each size, or None where the agent cannot read it."""
    all_episodes = []
    with scoring(agent, search, seed) as planners:
        for number, size in enumerate(track.sizes):
            note = f"Playing {size.name}, size {number + 1} of {len(track.sizes)}"
            activity.report(note, number / len(track.sizes), headline=True)
            is_readable = not agent.why_unreadable(size.puzzle)
            all_episodes.append(planners.play(size.starts) if is_readable else None)
    return all_episodes


def _size_score(
    agent: Agent, size: BoardSet, episodes: Rollouts | None, is_searched: bool
) -> SizeScore:
    if episodes is None:
        reason = agent.why_unreadable(size.puzzle)
        return SizeScore.of_episodes(size, [None] * len(size.boards), unreadable=reason)

    assert episodes.moves is not None
    played = zip(episodes.moves, episodes.steps.tolist(), episodes.solved, strict=True)
    solved = [Solved(moves, steps) if is_solved else None for moves, steps, is_solved in played]
    nodes = episodes.nodes_expanded.tolist() if is_searched else None
    return SizeScore.of_episodes(size, solved, nodes=nodes)


def _repeats(agent: Agent, track: Track, all_episodes: list[Rollouts | None], seed: int) -> bool:
    """Whether the first sizes' episodes are played again, move for move, under another seed."""
    steps_repeated = 0
    other_seed = 1 if seed == 0 else 0
    with scoring(agent, seed=other_seed) as planners:
        for size, episodes in zip(track.sizes, all_episodes, strict=True):
            if episodes and steps_repeated < _STEPS_REPEATED:
                if planners.play(size.starts).moves != episodes.moves:
                    return False
                steps_repeated += episodes.steps.sum()
    return True


def _is_answer_file(agent: object) -> bool:
    if not isinstance(agent, str | Path) or agent in BASELINES or agent in SHIPPED:
        return False
    path = user_path(agent)
    return path.is_file() or (path.suffix.lower() == ".jsonl" and not path.is_dir())


def _enter_file(
    path: Path,
    track: Track,
    name: str | None,
    seed: int | None,
    play: Play | None,
    training_puzzles: list[Puzzle],
) -> Entry:
    name = checked_name(printable(path.stem) if name is None else name)
    seed = _seed_of(None, None, seed)
    replayed = replay_file(path, track)
    return Entry(
        track=track,
        name=name,
        seed=seed,
        play=play or "undeclared",
        search=None,
        sizes=replayed.sizes,
        trained_outside=_outside(track, training_puzzles),
        notes=replayed.notes,
    )


def _seed_of(policy: Any, run: Run | None, seed: int | None) -> int:
    if run is None:
        if seed is None and is_model(policy):
            seed = getattr(policy, "seed", None)
        return checked_seed(0 if seed is None else seed)
    if seed is not None and seed != run.config.seed:
        raise PegsError(f"{run.folder} was trained with seed {run.config.seed}; leave out seed")
    return run.config.seed


def _default_name(agent: Any, run: Run | None) -> str:
    if run and agent not in SHIPPED:
        return run.config.name or run.config.algo
    if isinstance(agent, str):
        return agent
    return getattr(agent, "__name__", type(agent).__name__)


def _play_of(agent: Agent, is_searching: bool) -> Play:
    if not agent.learned:
        return "reference"
    return "search" if is_searching else "greedy"


def _outside(track: Track, training_puzzles: Sequence[Puzzle]) -> list[str] | None:
    """The training puzzles that the track does not allow, or None if none at all are known."""
    if not training_puzzles:
        return None
    distinct = dict.fromkeys(training_puzzles)
    return [str(puzzle) for puzzle in distinct if not is_among(puzzle, track.train_on)]


def _training_of(run: Run) -> Training:
    config = run.config.model_dump(mode="json")
    config["puzzles"] = [str(puzzle) for puzzle in run.config.training_puzzles]
    progress = run.progress()
    return Training(config, progress.steps, round(progress.seconds, 1))
