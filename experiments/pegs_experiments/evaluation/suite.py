"""What is to be played: puzzles with their rules, start boards, and whether each was trained on."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any

from jumping_pegs.errors import PegsError, whole_number
from jumping_pegs.puzzle import Puzzle
from jumping_pegs.puzzle.family import Family
from jumping_pegs.puzzle.loading import deal_boards, load_puzzles, split_family
from pegs_agents.agent import Agent
from pegs_experiments.evaluation.held_out import default_puzzles, named_puzzles
from pegs_experiments.evaluation.start_boards import MAX_STARTS, StartBoards, Wanted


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
    """Iterating gives each distinct puzzle's `Problem`. Its boards are drawn only then."""

    puzzles: Sequence[Puzzle]
    trained_on: Mapping[Puzzle, bool | None]
    """None where nobody has said what the agent trained on."""
    starts: Mapping[Puzzle, Wanted] = field(default_factory=dict)
    """For the puzzles that are also played from scrambled boards."""
    board: str | None = None
    """A board to play from, in place of each puzzle's start."""
    seed: int = 0
    family: str | None = None
    """The template whose members among the puzzles get a conjectured minimum."""

    @classmethod
    def of(
        cls,
        agent: Agent,
        puzzles: Sequence[Puzzle],
        starts: Mapping[Puzzle, Wanted] | None = None,
        board: str | None = None,
        seed: int = 0,
        family: str | None = None,
    ) -> "Suite":
        """These puzzles, labelled by what the agent is known to have trained on."""
        undeclared = agent.learned and not agent.trained_on
        labels = {
            puzzle: None if undeclared else agent.has_trained_on(puzzle) for puzzle in puzzles
        }
        return cls(puzzles, labels, starts or {}, board, seed, family or agent.family)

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
    ) -> "Suite":
        """The suite that the arguments of `evaluate` ask for. What cannot be played is refused."""
        rules = rules or {}
        puzzles, family = split_family(puzzles, family)
        if puzzles is None and family is None and up_to is None:
            chosen = choose_puzzles(agent, starts, board, rules)
        else:
            chosen = named_puzzles(agent, puzzles, family, up_to, rules)
        if family:
            family = str(Family(family).with_goal(rules.get("goal")))
        wanted = starts_for_each(chosen, starts)
        require_readable(agent, chosen)
        return cls.of(agent, chosen, wanted, board, whole_number("seed", seed, 0, 2**128), family)

    def __len__(self) -> int:
        return len(self.trained_on)

    def __iter__(self) -> Iterator[Problem]:
        for puzzle, trained_on in self.trained_on.items():
            start = StartBoards.one(puzzle, self.board)
            scrambled = None
            if puzzle in self.starts:
                scrambled = StartBoards.several(puzzle, self.starts[puzzle], self.seed)
            yield Problem(trained_on, start, scrambled)


def choose_puzzles(
    agent: Agent, starts: Any, board: str | None, rules: Mapping[str, Any] | None = None
) -> list[Puzzle]:
    """The default puzzles under these rules. Given boards narrow them to those that they fit."""
    usual = default_puzzles(agent, small=starts is not None or board is not None)
    puzzles = load_puzzles(usual, **(rules or {}))
    if board is not None:
        return [puzzles[index] for index, _ in deal_boards(puzzles, [board])]
    if starts is None:
        return puzzles
    dealt = starts_for_each(puzzles, starts)
    return [puzzle for puzzle in puzzles if puzzle in dealt]


def starts_for_each(puzzles: Sequence[Puzzle], starts: Any) -> dict[Puzzle, Wanted]:
    """Read `evaluate`'s `starts`. Each listed board goes to the puzzles that it fits."""
    if starts is None:
        return {}
    if isinstance(starts, str) and starts == "all":
        return dict.fromkeys(puzzles, "all")
    if isinstance(starts, str) or not hasattr(starts, "__len__"):
        return dict.fromkeys(puzzles, whole_number("starts", starts, 1, MAX_STARTS))
    distinct = list(dict.fromkeys(puzzles))
    boards: dict[Puzzle, list[str]] = {}
    for index, codes in deal_boards(distinct, starts):
        puzzle = distinct[index]
        boards.setdefault(puzzle, []).append(puzzle.decode(codes))
    return dict(boards)


def require_readable(agent: Agent, puzzles: Sequence[Puzzle]) -> None:
    for puzzle in puzzles:
        if why := agent.why_unreadable(puzzle):
            raise PegsError(f"this agent cannot play {puzzle}: {why}")
