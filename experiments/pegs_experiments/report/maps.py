"""The map of a small puzzle's states, which `map.js` draws."""

import html
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

import numpy as np

from jumping_pegs.errors import PegsError
from jumping_pegs.puzzle.rules import Game
from pegs_agents.agent import Agent
from pegs_agents.randomness import fork_rng
from pegs_experiments.diagnosis.exact_values import ExactValues, compare_if_possible
from pegs_experiments.diagnosis.policy_table import PolicyTable
from pegs_experiments.diagnosis.state_map import (
    MAX_CELLS,
    MAX_STATES,
    Snapshot,
    Snapshots,
    choose_puzzle,
    snapshot_of,
)
from pegs_experiments.evaluation.lookup import open_run
from pegs_experiments.report.pictures import picture_data
from pegs_experiments.report.reported_run import ReportedRun
from pegs_experiments.report.sources import load_run
from pegs_experiments.report.templates import template
from pegs_experiments.tables.records import read_record

_TIE = 1e-9
_DECIMALS = 3
_NOTEBOOK_HEIGHT_PIXELS = 720


class NoMapError(Exception):
    """Its message says why a run has no map."""


@dataclass(frozen=True)
class StateMap:
    """What `state_map` returns. A notebook shows it, and `page` is the same as a file's text."""

    page: str = field(repr=False)

    def _repr_html_(self) -> str:
        size = f'width="100%" height="{_NOTEBOOK_HEIGHT_PIXELS}"'
        return f'<iframe title="The map" {size} srcdoc="{html.escape(self.page)}"></iframe>'


def state_map(run: str | Path) -> StateMap:
    """The report's map of every board of a run's small training puzzle, for a notebook.

    Args:
        run: a run's folder, or the name of a shipped run.

    Returns:
        An object that a notebook shows. Its `page` is the text of an HTML file.

    Raises:
        PegsError: if the run cannot be read, or has no map.

    Example:
        >>> "<script>" in state_map("pretrained").page
        True
    """
    record = read_record(open_run(run).folder, str(run))
    reported = load_run(record, code={}, weights="best")
    if reported.status.startswith("damaged"):
        raise PegsError(f"{run} is {reported.status}")

    try:
        data = map_data(reported)
    except NoMapError as reason:
        raise PegsError(f"{run} has no map: {reason}") from None
    return StateMap(template("map_page.html").render(map=data))


def map_data(run: ReportedRun) -> dict[str, Any]:
    """The keys that `map.js` describes."""
    if not run.config.puzzles:
        raise NoMapError("that needs a run, or an agent that says what it trained on")
    puzzle = choose_puzzle(run.config.training_puzzles)
    if puzzle is None:
        raise NoMapError(
            f"that needs a training puzzle of at most {MAX_STATES} boards and {MAX_CELLS} cells"
        )

    env_options = run.config.training_options()
    if run.agent:
        env_options = dict(run.agent.options_in_training(puzzle)[0])
    exact = ExactValues.of(puzzle, env_options)
    mdp = exact.mdp

    # It opens on the weights that the rest of the report plays.
    played = _frame_of_agent(run.agent, exact) if run.agent else None
    snapshots = Snapshots(run.saved.diagnostics().get("film")).snapshots if run.saved else []
    if played:
        others = [snapshot for snapshot in snapshots if snapshot["steps"] != played.get("steps")]
        snapshots = sorted([*others, played], key=lambda snapshot: snapshot.get("steps", 0))
    if not snapshots or len(snapshots[0]["actions"]) != len(mdp):
        raise NoMapError("that needs an agent whose action is known to follow from the board alone")

    moves = []
    for state, board in enumerate(mdp.boards):
        legal_moves = {} if mdp.terminal[state] else Game(puzzle, board.tobytes()).legal_moves()
        next_state = mdp.next_state[state].tolist()
        moves.append([[action, *move, next_state[action]] for action, move in legal_moves.items()])

    return {
        "title": f"{puzzle}, seed {run.config.seed}",
        **picture_data(puzzle),
        "slip": mdp.slip,
        "step_limit": mdp.step_limit,
        "reward": env_options.get("reward", "cost"),
        "discount": next(
            (snapshot["gamma"] for snapshot in snapshots if "gamma" in snapshot), None
        ),
        "start": mdp.start,
        "boards": mdp.boards.tolist(),
        "distances": mdp.distance.tolist(),
        "moves": moves,
        "opens": next(
            (i for i, snapshot in enumerate(snapshots) if snapshot is played), len(snapshots) - 1
        ),
        "frames": _snapshots_data(snapshots, exact),
    }


def _frame_of_agent(agent: Agent, exact: ExactValues) -> Snapshot | None:
    """A snapshot of the agent as it is, if that can be had. That of a run names its weights."""
    if not agent.is_deterministic_markov:
        return None
    try:
        with fork_rng():
            policy_table = PolicyTable(agent, exact.mdp)
            snapshot = snapshot_of(
                policy_table.played_policy(), compare_if_possible(policy_table, exact)
            )
    except Exception:  # A user's agent may know only the boards that it has met.
        return None

    if agent._checkpoint:
        snapshot["weights"], snapshot["steps"] = agent._checkpoint
    return snapshot


def _snapshots_data(snapshots: list[Snapshot], exact: ExactValues) -> list[dict[str, Any]]:
    all_data = []
    earlier_exact = np.empty(0)
    for snapshot in snapshots:
        data = {
            "steps": snapshot.get("steps"),
            "weights": snapshot.get("weights"),
            "actions": snapshot["actions"].tolist(),
            "marks": _marks(snapshot["actions"], exact),
        }
        if "estimates" in snapshot:
            data["target"] = snapshot["target"]
            data["estimates"] = _rounded(snapshot["estimates"])
            if not np.array_equal(snapshot["truth"], earlier_exact):
                data["truth"] = _rounded(snapshot["truth"])
            earlier_exact = snapshot["truth"]
        all_data.append(data)
    return all_data


def _marks(actions: np.ndarray, exact: ExactValues) -> str:
    """A letter for each state: its action is best, wasteful, looping or a dead end, or `-`."""
    mdp = exact.mdp
    states = np.arange(len(mdp))
    next_state = np.where(mdp.terminal, states, mdp.next_state[states, actions])

    is_best = mdp.distance[next_state] == mdp.distance - 1
    if mdp.slip:
        optimal = exact.under("cost").optimal()
        is_best = optimal.q[states, actions] >= optimal.v - _TIE

    final_state = next_state
    for _ in range(len(mdp).bit_length()):  # Each round doubles the moves that are followed.
        final_state = final_state[final_state]

    marks = np.where(mdp.terminal[final_state], "w", "l")
    marks[mdp.distance[next_state] < 0] = "d"
    marks[is_best] = "b"
    marks[mdp.distance <= 0] = "-"
    return "".join(marks)


def _rounded(values: np.ndarray) -> list[Any]:
    """As lists for JSON, with None for a number that is not finite."""
    rounded = values.astype(np.float64).round(_DECIMALS).astype(object)
    rounded[~np.isfinite(values)] = None
    return list(rounded.tolist())
