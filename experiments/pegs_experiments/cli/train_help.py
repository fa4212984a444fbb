"""`pegs train --help`, with the defaults that the rest of the command would train with."""

from pathlib import Path
from typing import Any

from typer import Context

from jumping_pegs.errors import PegsError
from jumping_pegs.utils.files import user_path
from pegs_agents.algorithms import find_algorithm
from pegs_agents.settings import EnvSettings
from pegs_experiments.runs.config import Config, as_flags, config_class, make_config
from pegs_experiments.runs.folder import Run
from pegs_experiments.training.launch import resolve_keys, resumed_config

RUN = "Run"
ENVIRONMENT = "Environment"
LEARNER = "Settings of the learner"
_RUN_KEYS = (*Config.model_fields, "network")
_ENVIRONMENT_KEYS = (*EnvSettings.model_fields, "bonus")


def heading_of(key: str) -> str:
    if key in _RUN_KEYS:
        return RUN
    return ENVIRONMENT if key in _ENVIRONMENT_KEYS else LEARNER


def print_help(
    context: Context,
    file: Path | None,
    settings: dict[str, Any],
    resume: Path | None,
    given: dict[str, Any],
) -> None:
    """Fit the command's options to its learner, and print them.

    `settings` are the command's flags, and `given` adds those of its config `file`. A setting that
    is given shows no default. A learner's own settings are listed only if `algo` is given.
    """
    defaults = {}
    try:
        config, picked = _config_of_command(file, settings, resume)
    except PegsError as error:
        fields = config_class(find_algorithm(given.get("algo", "ppo"))).model_fields
        epilog = f"The defaults are left out, because of this error: {error}"
    else:
        fields = type(config).model_fields
        defaults = config.model_dump(exclude={"algo", *given}, exclude_none=True)
        epilog = "Some defaults depend on the learner and the puzzle. These are for this command."
        if "algo" not in given:
            flags = as_flags(picked or {"algo": config.algo})
            epilog += f" To list its learner's settings too, add: {flags}"

    options: list[Any] = context.command.params
    for option in options:
        heading = option.rich_help_panel
        if heading not in (RUN, ENVIRONMENT, LEARNER):
            continue
        if option.name not in fields or (heading == LEARNER and "algo" not in given):
            option.hidden = True
            continue
        option.help = fields[option.name].description or ""
        if option.name in defaults:
            option.help += f"  [default: {defaults[option.name]}]"

    context.command.epilog = epilog
    print(context.get_help())


def _config_of_command(
    file: Path | None, settings: dict[str, Any], resume: Path | None
) -> tuple[Config, dict[str, Any]]:
    """The config that the command would train with, and the settings that were picked for it."""
    if resume:
        return resumed_config(Run(user_path(resume)), settings), {}
    keys, picked = resolve_keys(file, settings)
    return make_config(**keys), picked
