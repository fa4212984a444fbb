"""`pegs train --help`, with the defaults that the rest of the command would train with."""

from pathlib import Path
from typing import Any

from typer import Context

from jumping_pegs.errors import PegsError
from pegs_agents.settings import EnvSettings
from pegs_experiments.runs.config import Config, make_config
from pegs_experiments.training.launch import resolve_keys

LEARNER = "Settings of the learner"
_ENVIRONMENT_KEYS = (*EnvSettings.model_fields, "bonus")


def heading_of(key: str) -> str:
    if key in Config.model_fields or key == "network":
        return "Run"
    return "Environment" if key in _ENVIRONMENT_KEYS else LEARNER


def train_help(context: Context, file: Path | None, settings: dict[str, Any]) -> str:
    """The help. A learner's own settings are listed only if the command names the learner."""
    options: list[Any] = context.command.params
    try:
        keys, picked = resolve_keys(file, settings)
        config = make_config(**keys)
    except PegsError as error:
        context.command.epilog = f"The defaults are left out, because of this error: {error}"
        return context.get_help()

    fields = type(config).model_fields
    for option in options:
        if option.name in fields and option.name != "puzzles":
            default = getattr(config, option.name)
            is_given = settings.get(option.name) is not None
            if default is not None and not is_given:
                option.help = f"{option.help}  [default: {default}]"
        elif option.rich_help_panel in ("Run", "Environment", LEARNER):
            option.hidden = True  # The picked learner lacks it.

    epilog = "Some defaults depend on the learner and the puzzle. These are for this command"
    if "algo" in picked:
        epilog += f", which picks {config.algo}. Add --algo {config.algo} to list its settings too"
    context.command.epilog = f"{epilog}."
    return context.get_help()
