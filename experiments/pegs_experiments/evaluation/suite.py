"""What is to be played: puzzles with their rules, start boards, and whether each was trained on."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, field, replace
from typing import Any

from jumping_pegs.errors import PegsError, whole_number
from jumping_pegs.exact.crossings.rows import require_provable
from jumping_pegs.exact.search.limits import searchable
from jumping_pegs.puzzle import Puzzle
from jumping_pegs.puzzle.family import Family
from jumping_pegs.puzzle.loading import boards_by_puzzle, load_puzzles, match_boards, split_family
from pegs_agents.agent import Agent
from pegs_experiments.evaluation.held_out import default_puzzles, named_puzzles
from pegs_experiments.evaluation.start_boards import MAX_STARTS, StartBoards, Wanted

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
    starts: Mapping[Puzzle, Wanted] = field(default_factory=dict)
    """The scrambled boards that are wanted, for each puzzle that is also played from some."""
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
        starts: Mapping[Puzzle, Wanted] | None = None,
        board: str | None = None,
        seed: int = 0,
        family: str | None = None,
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
            chosen = named_puzzles(agent, puzzles, family, up_to, rules)
        if family:
            family_with_goal = Family(family).with_goal(rules.get("goal"))
            family = str(family_with_goal)

        starts_by_puzzle = starts_for_each(chosen, starts)
        require_readable(agent, chosen)
        seed = whole_number("seed", seed, 0, _MAX_SEED)
        for puzzle in starts_by_puzzle:
            if prove and not searchable(puzzle):
                require_provable(puzzle)
        return replace(cls.of(agent, chosen, starts_by_puzzle, board, seed, family), prove=prove)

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

    If `board` or `starts` gives boards, only the puzzles that those fit are kept.
    """
    plays_other_boards = starts is not None or board is not None
    defaults = default_puzzles(agent, small=plays_other_boards)
    puzzles = load_puzzles(defaults, **(rules or {}))

    if board is not None:
        return [puzzles[index] for index, _ in match_boards(puzzles, [board])]
    if starts is None:
        return puzzles
    starts_by_puzzle = starts_for_each(puzzles, starts)
    return [puzzle for puzzle in puzzles if puzzle in starts_by_puzzle]


def starts_for_each(puzzles: Sequence[Puzzle], starts: Any) -> dict[Puzzle, Wanted]:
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
