"""Say in plain words how an experiment did."""

from collections.abc import Sequence
from statistics import fmean
from typing import Any

from jumping_pegs.puzzle import Puzzle
from pegs_experiments.evaluation.results import EXPOSURE, Result
from pegs_experiments.formatting import percent
from pegs_experiments.report.grouping import Experiment
from pegs_experiments.report.sources import ReportedRun

UNREADABLE, UNSCORED, UNSOLVED = "cannot read it", "not scored", "not solved"
_MOST_NAMED = 6
_REFERENCES = {
    "exact": "A reference, not a learner: it follows a shortest solution.",
    "random": "A reference, not a learner: it plays legal moves at random.",
}


def outcome(seed: ReportedRun, puzzle: Puzzle) -> str:
    """One greedy game, in a word or two."""
    if (result := seed.results.get(puzzle)) is None:
        return UNREADABLE if puzzle in seed.card.unreadable else UNSCORED
    return outcome_of(result)


def outcome_of(result: Result) -> str:
    if not result.solved:
        return UNSOLVED
    if result.optimal_from_start:
        return "optimal"
    return "solved" if result.excess is None else "wasteful"


def control_is_optimal(result: Result) -> bool:
    """Whether the same search, untrained, is known to have taken the fewest moves."""
    return result.untrained is not None and result.untrained.optimal_from_start


def named(puzzles: Sequence[Puzzle]) -> str:
    """A list of boards. A long one gives its ends."""
    names = list(map(str, puzzles))
    if len(names) > _MOST_NAMED:
        return f"{len(names)} boards from {names[0]} to {names[-1]}"
    return " and ".join(filter(None, [", ".join(names[:-1]), names[-1]]))


def verdict(experiment: Experiment) -> str:
    """Where it is optimal, whether it trained there, how it does scrambled, and what fell short."""
    seeds = [seed for seed in experiment.seeds if seed.results]
    sentences = [_REFERENCES[experiment.seeds[0].config.algo]] if experiment.is_reference else []
    if seeds:
        sentences += [
            *_from_the_start(seeds, experiment.is_reference),
            *_unplayed(seeds),
            *_scrambled(seeds),
            *_searches(experiment),
        ]
    elif experiment.scored:
        sentences.append("It cannot read any of these boards.")
    else:
        sentences.append("There is nothing to score.")
    sentences += [] if experiment.is_reference else _shortfalls(experiment.seeds)
    return " ".join(sentences).replace("(held out)", "(held out: never seen in training)", 1)


def _from_the_start(seeds: list[ReportedRun], reference: bool) -> list[str]:
    boards = [puzzle for puzzle in seeds[0].boards if any(puzzle in s.results for s in seeds)]
    outcomes = {p: {outcome(s, p) for s in seeds if p in s.results} for p in boards}
    trained = {p: next(s.results[p].trained_on for s in seeds if p in s.results) for p in boards}

    def listed(puzzles: list[Puzzle]) -> str:
        if reference:
            return named(puzzles)
        notes = {key: f" ({word})" for key, word in EXPOSURE.items()} | {None: ""}
        parts = {key: [p for p in puzzles if trained[p] is key] for key in notes}
        return ", and on ".join(named(some) + notes[key] for key, some in parts.items() if some)

    optimal = [puzzle for puzzle in boards if outcomes[puzzle] == {"optimal"}]
    every = ""
    if len(seeds) > 1:
        all_played = all(puzzle in seed.results for seed in seeds for puzzle in optimal)
        every = f", with all {len(seeds)} seeds," if all_played else ", with each seed that played,"
    where = listed(optimal) if optimal else "no board"
    how = "From" if reference else "Playing greedily from"
    sentences = [f"{how} the standard start{every} it is optimal on {where}."]
    rest = [puzzle for puzzle in boards if puzzle not in optimal]
    for kind, verb in (
        (UNSOLVED, "does not solve"),
        ("wasteful", "wastes moves on"),
        ("solved", "solves, with no optimum known,"),
    ):
        if some := [puzzle for puzzle in rest if kind in outcomes[puzzle]]:
            who = "It" if all(outcomes[p] == {kind} for p in some) else "At least one seed"
            sentences.append(f"{who} {verb} {listed(some).replace(', and on ', ', and ')}.")
            rest = [puzzle for puzzle in rest if puzzle not in some]
    return sentences


def _unplayed(seeds: list[ReportedRun]) -> list[str]:
    """A share of fewer boards than the others had must not pass for one of them all."""
    boards = seeds[0].boards
    played = [puzzle for puzzle in boards if any(puzzle in seed.results for seed in seeds)]
    sentences = []
    if len(played) < len(boards):
        missing = [puzzle for puzzle in boards if puzzle not in played]
        unreadable = [p for p in missing if any(p in seed.card.unreadable for seed in seeds)]
        unscored = [puzzle for puzzle in missing if puzzle not in unreadable]
        reasons = []
        if unreadable:
            reasons.append(f"cannot read {named(unreadable)}")
        if unscored:
            reasons.append(f"has no score on {named(unscored)}")
        sentences.append(
            f"It played only {len(played)} of {len(boards)} boards: it {' and '.join(reasons)}."
        )
    for seed in seeds:
        if lacking := [puzzle for puzzle in played if puzzle not in seed.results]:
            sentences.append(f"Seed {seed.config.seed} has no score on {named(lacking)}.")
    return sentences


def _scrambled(seeds: list[ReportedRun]) -> list[str]:
    if not (rates := [seed.scrambled for seed in seeds if seed.scrambled]):
        return []
    by_boards: dict[str, list[dict[str, Any]]] = {}
    for each in rates:
        kind = "given" if each["sampling"] == "given" else "scrambled"
        boards = f"{each['starts']:,} {kind} boards of {each['puzzle']}"
        by_boards.setdefault(boards, []).append(each)
    sentences = []
    for boards, some in by_boards.items():
        solved = _spread([each["solved_rate"] or 0 for each in some])
        optimal = [each["optimal_rate"] for each in some]
        if None in optimal:
            sentences.append(f"Of {boards} it solves {solved}; their optima are not known.")
        else:
            in_fewest = f"{_spread(optimal)} in the fewest moves"
            sentences.append(f"Of {boards} it solves {solved}, and {in_fewest}.")
    return sentences


def _searches(experiment: Experiment) -> list[str]:
    sentences = []
    for search in experiment.searches:
        if not (results := experiment.searched(search)):
            continue
        trained = percent(fmean(result.optimal_from_start for result in results))
        sentence = f"Helped by {search.description}, {trained} of its games are known to be optimal"
        if all(result.untrained for result in results):
            control = percent(fmean(map(control_is_optimal, results)))
            sentence += f"; with the same {search.name} and an untrained network, {control}"
        sentences.append(f"{sentence}.")
    return sentences


def _shortfalls(seeds: list[ReportedRun]) -> list[str]:
    by_state: dict[str, list[str]] = {}
    for seed in seeds:
        state, _, error = seed.status.partition(": ")
        if seed.state not in ("optimal", "solved, optimum unknown") and (
            seed.config.puzzles or error or any(r.trained_on for r in seed.card.results.values())
        ):
            key = f"{state} ({error.rstrip('.')})" if error else seed.state
            by_state.setdefault(key, []).append(str(seed.config.seed))
    sentences = [
        f"Seed{'s' * (len(numbers) > 1)} {', '.join(numbers)}: {state}."
        for state, numbers in by_state.items()
    ]
    copies = [f"{copy} repeats seed {seed.config.seed}" for seed in seeds for copy in seed.copies]
    return sentences + [f"{copy}, which is counted once." for copy in copies]


def _spread(shares: list[float]) -> str:
    low, high = percent(min(shares)), percent(max(shares))
    return low if low == high else f"{low} to {high}"
