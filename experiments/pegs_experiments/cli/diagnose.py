"""`pegs diagnose`."""

from pathlib import Path
from typing import Annotated, Any

from typer import Option

from jumping_pegs.errors import counted
from jumping_pegs.puzzle.loading import load_puzzle
from jumping_pegs.utils.outputs import CSV
from pegs_experiments.cli import options
from pegs_experiments.cli.output import Outputs, print_json
from pegs_experiments.cli.progress import showing_progress
from pegs_experiments.diagnosis.harness import diagnose_agent
from pegs_experiments.diagnosis.results import Diagnosis
from pegs_experiments.evaluation.lookup import load_agent
from pegs_experiments.formatting import csv_text, percent, text_table


@options.with_own_code
@options.with_rules
def diagnose(
    run: options.Player,
    puzzle: options.OnePuzzle,
    slip: Annotated[
        float | None, Option(metavar="P", help="The chance of a slip. By default as in training.")
    ] = None,
    board: options.From = None,
    weights: options.Weights = "best",
    device: Annotated[str, Option(help="Where a value agent's network runs.")] = "cpu",
    csv: Annotated[
        Path | None, Option(metavar="FILE", help="Write the rows by distance; - prints them.")
    ] = None,
    json: options.Json = False,
    *,
    force: options.Force = False,
    rules: options.Rules,
    code: dict[str, Any],
) -> None:
    """Compute an agent's exact expected return, and how far its values are from the truth."""
    inputs = [run, puzzle, *map(str, code.values())]
    outputs = Outputs([(csv, CSV)], inputs, force=force, stdout_taken=json)
    posed = load_puzzle(puzzle, **rules).starting_from(board)
    with showing_progress():
        agent = load_agent(run, weights=weights, device=device, **code)
        found = diagnose_agent(agent, posed, slip)

    if csv:
        outputs.write(csv, csv_text(found.distance_rows()).encode())
    checkpoint = dict(zip(("weights", "step"), agent._checkpoint or (), strict=False))
    if json:
        print_json({"run": run, **checkpoint, **found.to_dict()})
    elif not outputs.printing:
        if checkpoint:
            print(f"The {checkpoint['weights']} weights, from step {checkpoint['step']:,}.")
        _print_diagnosis(found)


def _print_diagnosis(found: Diagnosis) -> None:
    states = counted(found.states, "state")
    print(f"{found.puzzle}: {states}, slip {found.slip:g}, {found.reward} reward.")
    print("Exact returns from the start, with no discount and no step limit:\n")
    print(text_table([returns_row(found)]))

    if found.compared_with:
        print(f"\nIts values against {found.compared_with} at a discount of {found.gamma:g}:\n")
        print(text_table([{"value bias": found.value_bias, "value error": found.value_error}]))

    print("\nMeans over the boards at each true distance:\n")
    rows = []
    for row in found.distance_rows():
        known = {name: value for name, value in row.items() if value is not None}
        rows.append({name.replace("_", " "): value for name, value in known.items()})
    print(text_table(rows))

    if found.notes:
        print("", *found.notes, sep="\n")


def returns_row(found: Diagnosis) -> dict[str, Any]:
    row = {
        "puzzle": found.puzzle,
        "expected return": found.expected_return,
        "optimal return": found.optimal_return,
        "solved within the step limit": percent(round(found.solve_chance, 12)),
    }
    if found.sampled_return is not None:
        row["return if it samples"] = found.sampled_return
    return row
