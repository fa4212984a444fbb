"""Make the settings of a Stable-Baselines3 class from its signature."""

import inspect
import re
from types import NoneType
from typing import Annotated, Any, ClassVar, get_args, get_origin

import torch
from pydantic import Field, JsonValue, create_model

from jumping_pegs.errors import PegsError, quoted
from pegs_agents.algorithms.shared.settings import BonusSettings
from pegs_agents.settings import Envs, Scale

_NOT_SETTINGS = {
    # The run gives these.
    *("self", "policy", "env", "seed", "device", "verbose", "tensorboard_log", "stats_window_size"),
    # These are for continuous actions.
    *("use_sde", "sde_sample_freq", "use_sde_at_warmup", "action_noise"),
    # A checkpoint holds only the stock buffers.
    *("rollout_buffer_class", "rollout_buffer_kwargs", "optimize_memory_usage"),
    *("replay_buffer_class", "replay_buffer_kwargs"),
}
_SHARES = ("gamma", "gae_lambda", "tau", "exploration_initial_eps", "exploration_final_eps")
_POSITIVE = (
    *("learning_rate", "n_steps", "batch_size", "n_epochs", "buffer_size", "train_freq"),
    *("target_update_interval", "exploration_fraction", "clip_range", "max_grad_norm"),
)
_PREFERRED_TYPES = (dict, list, float, int, bool, str)
"""A setting has the first of these that its argument allows."""
_END_OF_SENTENCE = r"\s*\(i\.e\.|\.\s|, it can be|\n\s*:|\n\n|$"
_TORCH_CLASSES = {"activation_fn": torch.nn, "optimizer_class": torch.optim}
"""The `policy_kwargs` that name a class, and the one module in which it is looked up."""


class StockSettings(BonusSettings):
    """What every adapted class takes, beside its own arguments."""

    model_class: ClassVar[Any]

    policy: str = "MlpPolicy"
    n_envs: Envs = 8
    reward_scale: Scale = 1.0

    def model_arguments(self) -> dict[str, Any]:
        """The keyword arguments of the class, as a copy, because SB3 changes `policy_kwargs`.

        One that has its default is left out, so that a subclass may set it for its base class.
        """
        parameters = own_parameters(self.model_class)
        changed = {name for name in parameters if getattr(self, name) != parameters[name].default}
        arguments = self.model_dump(include=changed)
        policy_kwargs = arguments.get("policy_kwargs") or {}
        if "features_extractor_class" in policy_kwargs:
            raise PegsError("for a features extractor, give a subclass that sets it as --algo")
        for key in policy_kwargs.keys() & _TORCH_CLASSES:
            policy_kwargs[key] = _torch_class(key, policy_kwargs[key])
        return arguments


def settings_class(model_class: Any, defaults: dict[str, Any]) -> type[StockSettings]:
    """A field for each of the class's arguments. `defaults` replace its own."""
    policies = list(model_class.policy_aliases)
    if not policies:
        raise PegsError(f"{model_class.__name__} has no policy_aliases, such as MlpPolicy")
    mlp = next((policy for policy in policies if "Mlp" in policy), policies[0])

    fields: dict[str, Any] = {
        "policy": (str, Field(mlp, description=f"One of {', '.join(policies)}.")),
    }
    for name in defaults.keys() & StockSettings.model_fields:
        our_field = StockSettings.model_fields[name]
        fields[name] = (Annotated[our_field.annotation, our_field], defaults[name])
    for name, parameter in own_parameters(model_class).items():
        default = defaults.get(name, parameter.default)
        field = Field(description=_description(model_class, name))
        kind = _setting_type(parameter)
        annotation: Any = Annotated[kind, field]
        fields[name] = annotation if default is parameter.empty else (annotation, default)

    settings = create_model(f"{model_class.__name__}Settings", __base__=StockSettings, **fields)
    settings.model_class = model_class
    return settings


def own_parameters(model_class: Any) -> dict[str, inspect.Parameter]:
    """The arguments that become settings. Through `**kwargs`, those of the base class count too.

    An argument whose default is not plain JSON, such as a tuple, gets no flag.
    """
    parameters: dict[str, inspect.Parameter] = {}
    for cls in model_class.__mro__:
        if "__init__" not in vars(cls):
            continue
        declared = inspect.signature(cls.__init__).parameters.values()
        for parameter in declared:
            if parameter.kind not in (parameter.VAR_POSITIONAL, parameter.VAR_KEYWORD):
                parameters.setdefault(parameter.name, parameter)
        if not any(parameter.kind is parameter.VAR_KEYWORD for parameter in declared):
            break

    def is_setting(parameter: inspect.Parameter) -> bool:
        is_plain = isinstance(parameter.default, bool | int | float | str | dict | list | None)
        is_public = not parameter.name.startswith("_") and parameter.name not in _NOT_SETTINGS
        return is_public and (is_plain or parameter.default is parameter.empty)

    return {name: parameter for name, parameter in parameters.items() if is_setting(parameter)}


def _setting_type(parameter: inspect.Parameter) -> Any:
    """The part of an argument's type that a config file can hold: a number, but no schedule."""
    annotation = parameter.annotation
    allowed_types = [get_origin(each) or each for each in (annotation, *get_args(annotation))]
    allowed_types.append(type(parameter.default))
    if isinstance(parameter.default, str) and float in allowed_types:  # As `ent_coef="auto"` is.
        return float | str

    kind: Any = next((each for each in _PREFERRED_TYPES if each in allowed_types), None)
    if kind is None:
        return JsonValue
    if kind is dict:
        kind = dict[str, JsonValue]
    elif parameter.name in _SHARES:
        kind = Annotated[kind, Field(ge=0, le=1)]
    elif parameter.name in _POSITIVE:
        kind = Annotated[kind, Field(gt=0)]
    return kind | None if NoneType in allowed_types else kind


def _description(model_class: Any, name: str) -> str:
    """The first sentence of the argument's entry in the docstrings, as SB3 writes them."""
    if name == "policy_kwargs":
        return "The policy's arguments, as a TOML table such as '{net_arch = [64, 64]}'."
    docstrings = "\n".join(cls.__doc__ or "" for cls in model_class.__mro__)
    entry = re.search(rf":param {name}:(.*?)({_END_OF_SENTENCE})", docstrings, re.S)
    return " ".join(entry[1].replace("``", "").split()) + "." if entry else ""


def _torch_class(key: str, name: Any) -> type:
    """The class that `ReLU`, `nn.ReLU` or `torch.nn.ReLU` names. Nothing is imported."""
    module = _TORCH_CLASSES[key]
    prefix, _, class_name = str(name).rpartition(".")
    has_torch_prefix = prefix.partition(".")[0] in ("", "torch", "th", "nn", "optim")
    found = getattr(module, class_name, None)
    if not has_torch_prefix or not isinstance(found, type):
        raise PegsError(f"{key} must name a class of {module.__name__}, not {quoted(name)}")
    return found
