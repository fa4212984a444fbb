"""What is to be played: puzzles with their rules, start boards, and whether each was trained on."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any

from jumping_pegs.errors import PegsError, whole_number
from jumping_pegs.exact.crossings.rows import require_provable
from jumping_pegs.exact.search.limits import searchable
from jumping_pegs.puzzle import Puzzle
from jumping_pegs.puzzle.family import Family
from jumping_pegs.puzzle.loading import (
    boards_by_puzzle,
    gather_puzzles,
    load_puzzles,
    match_boards,
    split_family,
)
from pegs_agents.agent import Agent, training_puzzles
from pegs_experiments.evaluation.held_out import Scope, default_puzzles, distinct_row_rules
from pegs_experiments.evaluation.start_boards import MAX_STARTS, StartBoards, StartSpec
from pegs_experiments.paper import PAPER_SIZES

_MAX_SEED = 2**128


@dataclass(frozen=True)
class Problem:
    """One puzzle of a suite, with its boards drawn."""

    trained_on: bool | None
    start: StartBoards
    scrambled: StartBoards | None

    @property
    def puzzle(self) -> Puzzle:
        return self.start.puzzle


@dataclass(frozen=True)
class Suite:
    """The puzzles of one evaluation, and the boards to play them from.

    Iterating gives a `Problem` for each distinct puzzle, whose boards are drawn only then.
    """

    puzzles: Sequence[Puzzle]
    trained_on: Mapping[Puzzle, bool | None]
    """Whether the agent trained on each distinct puzzle. None where nobody has said."""
    starts: Mapping[Puzzle, StartSpec] = field(default_factory=dict)
    """The shuffled boards that are wanted, for each puzzle that is also played from some."""
    board: str | None = None
    """A board to play from, in place of each puzzle's start."""
    seed: int = 0
    family: str | None = None
    """The template whose members among the puzzles get a conjectured minimum."""
    prove: bool = False
    """Whether every board of a long classic row gets a certificate."""

    @classmethod
    def of(
        cls,
        agent: Agent,
        puzzles: Sequence[Puzzle],
        starts: Mapping[Puzzle, StartSpec] | None = None,
        board: str | None = None,
        seed: int = 0,
        family: str | None = None,
        prove: bool = False,
    ) -> "Suite":
        """These puzzles, labelled by what the agent is known to have trained on."""
        training_is_unknown = agent.learned and not agent.trained_on
        trained_on: dict[Puzzle, bool | None]
        if training_is_unknown:
            trained_on = dict.fromkeys(puzzles, None)
        else:
            trained_on = {puzzle: agent.has_trained_on(puzzle) for puzzle in puzzles}
        return cls(
            puzzles=puzzles,
            trained_on=trained_on,
            starts=starts or {},
            board=board,
            seed=seed,
            family=family or agent.family,
            prove=prove,
        )

    @classmethod
    def choose(
        cls,
        agent: Agent,
        puzzles: Any = None,
        *,
        family: str | None = None,
        up_to: int | None = None,
        rules: Mapping[str, Any] | None = None,
        starts: Any = None,
        board: str | None = None,
        seed: int = 0,
        prove: bool = False,
    ) -> "Suite":
        """The suite that the arguments of `evaluate` ask for. What cannot be played is refused."""
        rules = rules or {}
        puzzles, family = split_family(puzzles, family)
        if puzzles is None and family is None and up_to is None:
            chosen = choose_puzzles(agent, starts, board, rules)
        else:
            chosen = _named_puzzles(agent, puzzles, family, up_to, rules)
            require_readable(agent, chosen)
        if family:
            family_with_goal = Family(family).with_goal(rules.get("goal"))
            family = str(family_with_goal)

        starts_by_puzzle = starts_for_each(chosen, starts)
        seed = whole_number("seed", seed, 0, _MAX_SEED)
        for puzzle in starts_by_puzzle:
            if prove and not searchable(puzzle):
                require_provable(puzzle)
        return cls.of(agent, chosen, starts_by_puzzle, board, seed, family, prove)

    def __len__(self) -> int:
        return len(self.trained_on)

    def __iter__(self) -> Iterator[Problem]:
        for puzzle, trained_on in self.trained_on.items():
            start = StartBoards.one(puzzle, self.board, self.prove)
            scrambled = None
            if puzzle in self.starts:
                scrambled = StartBoards.several(puzzle, self.starts[puzzle], self.seed, self.prove)
            yield Problem(trained_on, start, scrambled)


def choose_puzzles(
    agent: Agent, starts: Any, board: str | None, rules: Mapping[str, Any] | None = None
) -> list[Puzzle]:
    """The agent's default puzzles under these rules.

    With a `board` or `starts`, they are only its training puzzles, or else the paper's rows. If
    those give boards, only the puzzles that the boards fit are kept.
    """
    trained_on = training_puzzles(agent)
    if not trained_on and not agent.default_cells:
        raise PegsError("this agent does not say which puzzle it is for; name that puzzle")
    if starts is None and board is None:
        defaults = default_puzzles(Scope.of(agent))
    else:
        defaults = trained_on or load_puzzles(PAPER_SIZES)
    playable = without_unreadable(agent, defaults)
    if not playable:
        require_readable(agent, defaults)  # Raises, with the reason.
    puzzles = load_puzzles(playable, **(rules or {}))

    if board is not None:
        puzzles = [puzzles[index] for index, _ in match_boards(puzzles, [board])]
    elif starts is not None:
        starts_by_puzzle = starts_for_each(puzzles, starts)
        puzzles = [puzzle for puzzle in puzzles if puzzle in starts_by_puzzle]
    require_readable(agent, puzzles)
    return puzzles


def without_unreadable(agent: Agent, puzzles: Sequence[Puzzle]) -> list[Puzzle]:
    """Leave out the held-out puzzles that the agent cannot play."""
    trained_on = set(training_puzzles(agent))
    return [each for each in puzzles if each in trained_on or not agent.why_unreadable(each)]


def _named_puzzles(
    agent: Agent, puzzles: Any, family: str | None, up_to: int | None, rules: Mapping[str, Any]
) -> list[Puzzle]:
    """The puzzles asked for, under `rules`.

    Where `up_to` means the agent's own family or rows, those members also keep the rules that it
    was trained with, unless `rules` overrides them.
    """
    is_own_family = family is None or family == agent.family
    if up_to is None or not is_own_family:
        return gather_puzzles(puzzles, family, up_to, **rules)

    trained_on = training_puzzles(agent)
    rule_sets: Sequence[Mapping[str, Any]]
    if agent.family and trained_on:
        rule_sets = [trained_on[-1].rules]
    else:
        rule_sets = distinct_row_rules(trained_on)

    members = []
    for training_rules in rule_sets:
        member_rules = {**training_rules, **rules}
        members += gather_puzzles(None, agent.family, up_to, **member_rules)
    distinct_members = list(dict.fromkeys(members))
    return load_puzzles(puzzles or [], **rules) + distinct_members


def starts_for_each(puzzles: Sequence[Puzzle], starts: Any) -> dict[Puzzle, StartSpec]:
    """Read `evaluate`'s `starts`. Each listed board goes to the puzzles that it fits."""
    if starts is None:
        return {}
    if isinstance(starts, str) and starts == "all":
        return dict.fromkeys(puzzles, "all")

    is_list = hasattr(starts, "__len__") and not isinstance(starts, str)
    if not is_list:
        count = whole_number("starts", starts, 1, MAX_STARTS)
        return dict.fromkeys(puzzles, count)

    return dict(boards_by_puzzle(puzzles, starts))


def require_readable(agent: Agent, puzzles: Sequence[Puzzle]) -> None:
    for puzzle in puzzles:
        reason = agent.why_unreadable(puzzle)
        if reason:
            raise PegsError(f"this agent cannot play {puzzle}: {reason}")
