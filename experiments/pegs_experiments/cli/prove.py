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


@options.with_own_code
def prove(
    run: options.Player,
    weights: options.Weights = "best",
    json: options.Json = False,
    *,
    code: dict[str, Any],
) -> None:
    """Prove that a window policy is optimal on every m-n row, or find a row on which it is not."""
    with showing_progress():
        if names_code(run) and inspect.isroutine(load_reference(run)):
            code.setdefault("observation", "window")
        verdict = proofs.prove(load_agent(run, weights=weights, **code))
    if json:
        print_json({"run": run, **vars(verdict)})
    else:
        print(f"It meets {len(verdict.rules)} windows around the hole. # is off the board.")
        for move in sorted(set(verdict.rules.values())):
            windows = " ".join(window for window, own in verdict.rules.items() if own == move)
            print(f"\n{move} at:\n{textwrap.indent(textwrap.fill(windows, 78), '  ')}")
        if verdict.proved:
            print(f"\nProved for every m, n >= 1: {verdict.reason}.")
        else:
            print(
                f"\n{'Not optimal' if verdict.counterexample else 'Undecided'}: {verdict.reason}."
            )
    if not verdict.proved:
        raise Exit(1)
