"""Options that several commands share."""

import functools
import inspect
from collections.abc import Callable, Mapping
from typing import Annotated, Any

from typer import Argument, Option

from jumping_pegs.errors import PegsError
from jumping_pegs.puzzle.rule_table import RULES

PUZZLE_HELP = "A size (4-3), a board (WW_BB), a name (see pegs puzzles) or a .toml file."

OnePuzzle = Annotated[str, Argument(metavar="PUZZLE", help=PUZZLE_HELP)]
Puzzles = Annotated[list[str] | None, Argument(metavar="PUZZLE", help=PUZZLE_HELP)]
Player = Annotated[
    str,
    Argument(
        metavar="RUN",
        help="A run folder, pretrained, pretrained-value, pretrained-rows, random, "
        "exact, an SB3 model's .zip file, or MODULE:NAME.",
    ),
]
UpTo = Annotated[int | None, Option(metavar="K", help="Add every row from 1-1 to K-K.")]
FamilyOption = Annotated[
    str | None,
    Option("--family", metavar="F", help="The family for --up-to: n-n, W{n}__B{n}, square."),
]
Prove = Annotated[
    bool, Option("--prove", help="Prove the fewest moves on classic rows of up to 201 cells.")
]
Json = Annotated[bool, Option("--json", help="Print one JSON object and nothing else.")]
Force = Annotated[bool, Option("--force", help="Overwrite existing output files.")]
Beam = Annotated[
    int | None, Option(metavar="W", help="Let a value agent use beam search of this width.")
]
AStar = Annotated[
    float | None,
    Option(metavar="W", help="Let a value agent search by A*: moves so far + W x its estimate."),
]
MaxNodes = Annotated[
    int | None,
    Option(metavar="N", help="Boards that A* may expand in an episode. By default 1,000,000."),
]
Weights = Annotated[str, Option(help="Which of the run's weights: best or last.")]
Seed = Annotated[int, Option(min=0, help="Seeds anything that is random.")]
MaxMemory = Annotated[
    float | None,
    Option(metavar="GIB", help="Search until this much is full. By default, what is free."),
]
From = Annotated[
    str | None,
    Option("--from", metavar="BOARD", help="Start from this board, with the same goal and rules."),
]
Width = Annotated[
    str | None,
    Option(help="The width of --plot: a paper's column (3.25 inches) or its page (6.75)."),
]
Track = Annotated[str, Option(help="The benchmark's track. pegs leaderboard lists them.")]
Quick = Annotated[
    bool, Option("--quick", help="A small part of the track, for development. Not comparable.")
]
Validation = Annotated[
    bool, Option("--validation", help="The boards for tuning, in place of the test boards.")
]

Rules = dict[str, Any]
Command = Callable[..., None]

_GIB = 2**30
_MAX_MEMORY_GIB = 2**20

_RULES = {
    "goal": (str, "The board to reach. By default the start read backwards."),
    **{rule.key: (type(rule.default), rule.help) for rule in RULES},
    "sides": (str, "Which colours form each side, as in 123,456."),
}


def bytes_of(max_memory: float | None) -> int | None:
    """The value of `--max-memory`, checked and turned from GiB into bytes."""
    if max_memory is None:
        return None
    if not 0 < max_memory <= _MAX_MEMORY_GIB:
        raise PegsError(
            f"--max-memory must be above 0 and at most {_MAX_MEMORY_GIB:,} GiB, not {max_memory}"
        )
    return max(1, int(max_memory * _GIB))


def with_flags(
    name: str, flags: Mapping[str, tuple[Any, str | None]], panel: Callable[[str], str]
) -> Callable[[Command], Command]:
    """Make a decorator that adds flags to a command.

    Args:
        name: The command's parameter that receives the flags which were given, as one dict.
        flags: The type and the help text of each flag, by its key. Without a text, it is hidden.
        panel: Gives the heading in `--help` for a flag's key.
    """

    def decorate(command: Command) -> Command:
        @functools.wraps(command, updated=())
        def wrapper(**arguments: Any) -> None:
            given = {}
            for key in flags:
                value = arguments.pop(key)
                if value is not None:
                    given[key] = value
            arguments[name] = given
            command(**arguments)

        # Typer reads the flags from the signature, so there the dict gives way to its keys.
        own_parameters = inspect.signature(command).parameters.values()
        parameters = [parameter for parameter in own_parameters if parameter.name != name]
        for key, (kind, text) in flags.items():
            parameters.append(_flag_parameter(key, kind, text, panel(key)))

        vars(wrapper)["__signature__"] = inspect.Signature(parameters)
        wrapper.__annotations__ = {parameter.name: parameter.annotation for parameter in parameters}
        return wrapper

    return decorate


def _flag_parameter(key: str, kind: Any, text: str | None, panel: str) -> inspect.Parameter:
    """The parameter for a flag whose value is None unless it is given."""
    option = Option(help=text, rich_help_panel=panel, show_default=False, hidden=text is None)
    annotation: Any = Annotated[kind | None, option]
    keyword_only = inspect.Parameter.KEYWORD_ONLY
    return inspect.Parameter(key, keyword_only, default=None, annotation=annotation)


with_rules = with_flags("rules", _RULES, lambda _: "Rules")

_OWN_CODE = {
    "algo": (str, "A run's algorithm as MODULE:NAME if it is not installed, or a .zip's class."),
    "network": (str, "A run's network as MODULE:NAME, if it is your own."),
    "observation": (str, "What a function or a model is shown. By default the board."),
    "radius": (int, "How far its window reaches. By default 3."),
    "batched": (bool, "The function takes a batch of observations and masks."),
}
with_own_code = with_flags("code", _OWN_CODE, lambda _: "Your own code")
