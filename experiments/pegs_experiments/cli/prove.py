"""`pegs prove`."""

import inspect
import textwrap
from typing import Any

from typer import Exit

from pegs_agents.user_code import load_reference
from pegs_experiments.cli import options
from pegs_experiments.cli.output import print_json
from pegs_experiments.cli.progress import showing_progress
from pegs_experiments.evaluation import proofs
from pegs_experiments.evaluation.lookup import load_agent, names_code

_TEXT_WIDTH = 78


@options.with_own_code
def prove(
    run: options.Player,
    weights: options.Weights = "best",
    json: options.Json = False,
    *,
    code: dict[str, Any],
) -> None:
    """Prove that a window policy is optimal on every m-n row, or find a row on which it is not.

    It takes a run that uses the window, a model, or a function, which is shown the window by
    default. An agent that sees whole boards or has memory is refused, and so is a function whose
    answer changes when it is asked again. Behind wrappers, each row is also played in the env
    itself, and must give the same episode.

    --json has proved; counterexample, the smallest row on which the policy fails; rules, the move
    for each window, with # for a cell off the board; reason, radius and cut_off. The exit status is
    1 unless it is proved.
    """
    with showing_progress():
        if names_code(run) and inspect.isroutine(load_reference(run)):
            code.setdefault("observation", "window")
        agent = load_agent(run, weights=weights, **code)
        verdict = proofs.prove(agent)

    if json:
        print_json({"run": run, **vars(verdict)})
    else:
        _print_rules(verdict.rules)
        _print_verdict(verdict)

    if not verdict.proved:
        raise Exit(1)


def _print_rules(move_by_window: dict[str, str]) -> None:
    """Print each move that the policy makes, with the windows at which it makes it."""
    print(f"It meets {len(move_by_window)} windows around the hole. # is off the board.")
    for move in sorted(set(move_by_window.values())):
        windows = [window for window, chosen in move_by_window.items() if chosen == move]
        paragraph = textwrap.fill(" ".join(windows), _TEXT_WIDTH)
        print(f"\n{move} at:")
        print(textwrap.indent(paragraph, "  "))


def _print_verdict(verdict: proofs.Verdict) -> None:
    if verdict.proved:
        heading = "Proved for every m, n >= 1"
    elif verdict.counterexample:
        heading = "Not optimal"
    else:
        heading = "Undecided"
    print(f"\n{heading}: {verdict.reason}.")
