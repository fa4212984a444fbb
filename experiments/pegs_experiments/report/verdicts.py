"""Say in plain words how an experiment did."""

from collections.abc import Sequence
from statistics import fmean
from typing import Any

from jumping_pegs.errors import counted
from jumping_pegs.puzzle import Puzzle
from pegs_experiments.evaluation.results import EXPOSURE, Result
from pegs_experiments.formatting import percent
from pegs_experiments.report.grouping import Experiment, is_every_row
from pegs_experiments.report.sources import ReportedRun
from pegs_experiments.runs.slips import slip_sentences

UNREADABLE = "cannot read it"
UNSCORED = "not scored"
UNSOLVED = "not solved"

_MAX_NAMED = 6
_BASELINE_SENTENCES = {
    "exact": "A reference, not a learner: it follows a shortest solution, or else the best known.",
    "random": "A reference, not a learner: it plays legal moves at random.",
}
_VERB_OF_OUTCOME = {
    UNSOLVED: "does not solve",
    "wasteful": "wastes moves on",
    "best known": "reaches the best known length on",
    "solved": "solves, with no optimum known,",
}
"""For each outcome short of optimal, the worst first."""


def outcome(run: ReportedRun, puzzle: Puzzle) -> str:
    """How a run's greedy episode on a puzzle went, or why there is none, in a word or two."""
    result = run.results.get(puzzle)
    if result is not None:
        return outcome_of(result)
    if puzzle in run.evaluation.unreadable:
        return UNREADABLE
    return UNSCORED


def outcome_of(result: Result) -> str:
    """`not solved`, `optimal`, `wasteful`, `best known`, or with no reference only `solved`."""
    if not result.solved:
        return UNSOLVED
    if result.optimal_from_start:
        return "optimal"
    if result.over_best_known == 0:
        return "best known"
    if result.excess is None and result.over_best_known is None:
        return "solved"
    return "wasteful"


def control_is_optimal(result: Result) -> bool:
    """Whether the same search, untrained, is known to have taken the fewest moves."""
    return result.untrained is not None and result.untrained.optimal_from_start


def named(puzzles: Sequence[Puzzle]) -> str:
    """Boards as text: `1-1, 2-1 and 2-2`, or for a long list `9 of the sizes from 1-1 to 5-1`.

    `25 boards from 1-1 to 5-5` is said only if none between them is missing.
    """
    names = [str(puzzle) for puzzle in puzzles]
    if len(names) > _MAX_NAMED:
        if is_every_row(puzzles):
            return f"{len(names)} boards from {names[0]} to {names[-1]}"
        return f"{len(names)} of the sizes from {names[0]} to {names[-1]}"
    if len(names) == 1:
        return names[0]
    all_but_last = ", ".join(names[:-1])
    return f"{all_but_last} and {names[-1]}"


def verdict(experiment: Experiment) -> str:
    """A paragraph on an experiment.

    It says where the agents are optimal and whether they trained there, how they do from scrambled
    boards and with searches, and which runs fell short.
    """
    sentences = []
    if experiment.is_reference:
        algo = experiment.seeds[0].config.algo
        sentences.append(_BASELINE_SENTENCES.get(algo, "A reference, not a learner."))

    runs = [run for run in experiment.seeds if run.results]
    if runs:
        sentences += _on_slips(runs)
        sentences += _on_standard_starts(runs, experiment)
        sentences += _on_unplayed_boards(runs)
        sentences += _on_scrambled_boards(runs)
        sentences += _on_searches(experiment)
        sentences += _on_shorter_episodes(runs)
        sentences += _on_weights(runs)
    elif experiment.scored:
        sentences.append("It cannot read any of these boards.")
    else:
        sentences.append("There is nothing to score.")

    if not experiment.is_reference:
        sentences += _on_shortfalls(experiment.seeds)
        sentences += _on_stale_scores(experiment.seeds)
        sentences += _on_copies(experiment.seeds)

    paragraph = " ".join(sentences)
    # The term is explained where it first appears.
    return paragraph.replace("(held out)", "(held out: never seen in training)", 1)


def _on_weights(runs: list[ReportedRun]) -> list[str]:
    kinds = sorted({run.weights for run in runs if run.weights})
    return [f"These scores are of its {' or '.join(kinds)} weights."] if kinds else []


def _on_stale_scores(runs: list[ReportedRun]) -> list[str]:
    return [
        f"Seed {run.config.seed} was last scored at step {run.stale_scores:,} and trained on, so "
        "those scores are not shown."
        for run in runs
        if run.stale_scores is not None
    ]


def _on_slips(runs: list[ReportedRun]) -> list[str]:
    config = runs[0].config
    if not config.has_slips:
        return []

    final_rows = []
    for run in runs:
        scored_rows = [row for row in run.curves if "eval/excess_moves" in row]
        final_rows.append(scored_rows[-1] if scored_rows else {})
    episodes = f"From the standard start of {named(config.training_puzzles)}"
    sentences = slip_sentences(config, final_rows, episodes, "last")
    return [*sentences, "Every episode from here on is played without slips."]


def _played_boards(runs: list[ReportedRun]) -> list[Puzzle]:
    """The report's boards on which at least one of these runs has a result."""
    return [puzzle for puzzle in runs[0].boards if _results_on(puzzle, runs)]


def _results_on(puzzle: Puzzle, runs: list[ReportedRun]) -> list[Result]:
    return [run.results[puzzle] for run in runs if puzzle in run.results]


def _on_standard_starts(runs: list[ReportedRun], experiment: Experiment) -> list[str]:
    """Where every run is optimal, and then each other board under the worst outcome on it."""
    is_baseline = experiment.is_reference
    boards = _played_boards(runs)
    outcomes: dict[Puzzle, set[str]] = {}
    trained_on: dict[Puzzle, bool | None] = {}
    for puzzle in boards:
        results = _results_on(puzzle, runs)
        outcomes[puzzle] = {outcome_of(result) for result in results}
        trained_on[puzzle] = None if is_baseline else results[0].trained_on

    optimal = [puzzle for puzzle in boards if outcomes[puzzle] == {"optimal"}]
    opening = "From" if is_baseline else "Playing greedily from"
    if any(result.sampled for run in runs for result in run.results.values()):
        opening = "Sampling its moves from"
    are_standard = all(_is_standard(_results_on(puzzle, runs)[0]) for puzzle in boards)
    opening += " the standard start" if are_standard else " the given start"
    sentences = []
    if optimal:
        which_seeds = _which_seeds(experiment.seeds, optimal)
        where = _named_by_exposure(optimal, trained_on)
        sentences.append(f"{opening}{which_seeds} it is optimal on {where}.")
    elif any("optimal" in outcomes[puzzle] for puzzle in boards):
        sentences.append(f"{opening}, {_best_share(boards, runs)}.")
    elif all(outcomes[puzzle] <= {UNSOLVED, "wasteful"} for puzzle in boards):
        sentences.append(f"{opening} it is optimal on no board.")

    remaining = [puzzle for puzzle in boards if puzzle not in optimal]
    for shortfall, verb in _VERB_OF_OUTCOME.items():
        affected = [puzzle for puzzle in remaining if shortfall in outcomes[puzzle]]
        if not affected:
            continue
        by_seeds: dict[str, list[Puzzle]] = {}
        for puzzle in affected:
            count = _count_of(shortfall, puzzle, runs)
            played = len(_results_on(puzzle, runs))
            seeds = f", with {count} of {played} seeds" if count < played else ""
            by_seeds.setdefault(seeds, []).append(puzzle)
        for seeds, puzzles in by_seeds.items():
            where = _named_by_exposure(puzzles, trained_on).replace(", and on ", ", and ")
            sentences.append(f"It {verb} {where}{seeds}.")
        remaining = [puzzle for puzzle in remaining if puzzle not in affected]
    return sentences


def _is_standard(result: Result) -> bool:
    return result.outcomes is None or result.outcomes.sampling == "standard"


def _count_of(wanted: str, puzzle: Puzzle, runs: list[ReportedRun]) -> int:
    return [outcome_of(result) for result in _results_on(puzzle, runs)].count(wanted)


def _best_share(boards: list[Puzzle], runs: list[ReportedRun]) -> str:
    """For when some seeds are optimal, but on no board all."""
    best = max(boards, key=lambda puzzle: _count_of("optimal", puzzle, runs))
    played = len(_results_on(best, runs))
    share = f"it is optimal on {best} with {_count_of('optimal', best, runs)} of {played} seeds"
    return share if len(boards) == 1 else f"{share}, and on no board with more"


def _which_seeds(runs: list[ReportedRun], puzzles: list[Puzzle]) -> str:
    """A clause that says of which seeds a claim about these puzzles is true."""
    if len(runs) == 1:
        return ""
    all_played = all(len(_results_on(puzzle, runs)) == len(runs) for puzzle in puzzles)
    if all_played and all(run.results for run in runs):
        return f", with all {len(runs)} seeds,"
    return ", with each seed that played,"


def _named_by_exposure(puzzles: list[Puzzle], trained_on: dict[Puzzle, bool | None]) -> str:
    """Such as `1-1 and 2-2 (trained on), and on 3-3 (held out)`."""
    phrases = []
    for exposure in (True, False, None):
        matching = [puzzle for puzzle in puzzles if trained_on[puzzle] is exposure]
        if not matching:
            continue
        played = list(trained_on.values()).count(exposure)
        phrase = _named_among(matching, played)
        if exposure is not None:
            phrase += f" ({EXPOSURE[exposure]})"
        phrases.append(phrase)
    return ", and on ".join(phrases)


def _named_among(puzzles: list[Puzzle], played: int) -> str:
    """A long list with gaps is counted against the boards of its kind that were played."""
    if len(puzzles) <= _MAX_NAMED or is_every_row(puzzles):
        return named(puzzles)
    if len(puzzles) == played:
        return f"all {played} boards played, from {puzzles[0]} to {puzzles[-1]}"
    return f"{len(puzzles)} of {played} boards"


def _on_unplayed_boards(runs: list[ReportedRun]) -> list[str]:
    """Name the boards that were not played, so that nobody takes a rate to be over them all."""
    boards = runs[0].boards
    played = _played_boards(runs)
    sentences = []
    if len(played) < len(boards):
        unplayed = [puzzle for puzzle in boards if puzzle not in played]
        reasons = _why_unplayed(unplayed, runs)
        sentences.append(f"It played only {len(played)} of {len(boards)} boards: it {reasons}.")

    for run in runs:
        lacking = [puzzle for puzzle in played if puzzle not in run.results]
        if lacking:
            sentences.append(f"Seed {run.config.seed} has no score on {named(lacking)}.")
    return sentences


def _why_unplayed(puzzles: list[Puzzle], runs: list[ReportedRun]) -> str:
    unreadable = []
    unscored = []
    for puzzle in puzzles:
        if any(puzzle in run.evaluation.unreadable for run in runs):
            unreadable.append(puzzle)
        else:
            unscored.append(puzzle)

    reasons = []
    if unreadable:
        reasons.append(f"cannot read {named(unreadable)}")
    if unscored:
        reasons.append(f"has no score on {named(unscored)}")
    return " and ".join(reasons)


def _on_scrambled_boards(runs: list[ReportedRun]) -> list[str]:
    """A sentence for each set of boards, with the range of rates among the runs that played it."""
    rates_by_boards: dict[str, list[dict[str, Any]]] = {}
    for run in runs:
        rates = run.scrambled
        if not rates:
            continue
        kind = "given" if rates["sampling"] == "given" else "scrambled"
        boards = f"{rates['starts']:,} {kind} boards of {rates['puzzle']}"
        rates_by_boards.setdefault(boards, []).append(rates)

    sentences = []
    for boards, rates_of_runs in rates_by_boards.items():
        solved = _percent_range([rates["solved_rate"] or 0 for rates in rates_of_runs])
        optimal_rates = [rates["optimal_rate"] for rates in rates_of_runs]
        best_known_rates = [rates["best_known_rate"] for rates in rates_of_runs]
        if None in optimal_rates and None not in best_known_rates:
            reached = _percent_range(best_known_rates)
            sentences.append(
                f"Of {boards} it solves {solved}, and {reached} in the best known length."
            )
        elif None in optimal_rates:
            sentences.append(f"Of {boards} it solves {solved}; their optima are not known.")
        else:
            optimal = _percent_range(optimal_rates)
            sentences.append(f"Of {boards} it solves {solved}, and {optimal} in the fewest moves.")
    return sentences


def _on_searches(experiment: Experiment) -> list[str]:
    sentences = []
    for search in experiment.searches:
        results = experiment.searched(search)
        if not results:
            continue
        trained = percent(fmean(result.optimal_from_start for result in results))
        sentence = (
            f"Helped by {search.description}, {trained} of its episodes are known to be optimal"
        )
        if all(result.untrained for result in results):
            control = percent(fmean(control_is_optimal(result) for result in results))
            sentence += f"; with the same {search.name} and an untrained network, {control}"
        sentences.append(f"{sentence}.")
    return sentences


def _on_shorter_episodes(runs: list[ReportedRun]) -> list[str]:
    count = sum(len(run.shorter_than_best_known) for run in runs)
    if not count:
        return []
    return [
        f"It beats the best known length in {counted(count, 'episode')}; pegs report prints them."
    ]


def _on_shortfalls(runs: list[ReportedRun]) -> list[str]:
    """Such as `Seeds 0, 2: did not solve.`"""
    seeds_by_shortfall: dict[str, list[int | None]] = {}
    for run in runs:
        shortfall = _shortfall(run)
        if shortfall is not None:
            seeds_by_shortfall.setdefault(shortfall, []).append(run.seed)

    sentences = []
    for shortfall, seeds in seeds_by_shortfall.items():
        noun = "Seeds" if len(seeds) > 1 else "Seed"
        subject = "This run" if None in seeds else f"{noun} {', '.join(map(str, seeds))}"
        sentences.append(f"{subject}: {shortfall}.")
    return sentences


def _shortfall(run: ReportedRun) -> str | None:
    """The run's error, or how it fell short on its training puzzles, or None if it did not."""
    if run.state in ("optimal", "solved, optimum unknown"):
        return None

    ending, _, error = run.status.partition(": ")
    if error:
        return f"{ending} ({error.rstrip('.')})"

    played_training_puzzle = any(result.trained_on for result in run.evaluation.results.values())
    if run.config.puzzles or played_training_puzzle:
        return run.state
    return None


def _on_copies(runs: list[ReportedRun]) -> list[str]:
    sentences = []
    for run in runs:
        for copy in run.copies:
            sentences.append(f"{copy} repeats seed {run.config.seed}, which is counted once.")
    return sentences


def _percent_range(shares: list[float]) -> str:
    low = percent(min(shares))
    high = percent(max(shares))
    if low == high:
        return low
    return f"{low} to {high}"
