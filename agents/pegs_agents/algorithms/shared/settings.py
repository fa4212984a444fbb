"""The settings through which built-in learners take a user's bonus and network."""

from collections.abc import Iterable, Sequence
from typing import Annotated, Any, ClassVar, Self

from pydantic import Field, model_validator

from jumping_pegs.puzzle import Puzzle
from pegs_agents.settings import EnvSettings, Settings

NetworkName = Annotated[
    str, Field(description="mlp, your own as MODULE:NAME, or conv (value only).")
]
_COUNT_SCALES = {"cost": 1.0, "sparse": 0.01}
"""The default `bonus_scale` of `count` under each reward."""


class BonusSettings(EnvSettings):
    _built_in_code: ClassVar = {"bonus": ("none", "count")}

    bonus: str = Field("none", description="An intrinsic reward: none, count or MODULE:NAME.")
    bonus_scale: float = Field(1.0, description="Multiplies the bonus.")

    @model_validator(mode="after")
    def _scale_needs_bonus(self) -> Self:
        if self.bonus == "none":
            require_defaults(self, ["bonus_scale"], "a run with a bonus")
        return self

    def automatic(self, puzzles: Sequence[Puzzle]) -> dict[str, Any]:
        values = super().automatic(puzzles)
        if self.bonus == "count":
            values["bonus_scale"] = _COUNT_SCALES[self.reward]
        return values


class NetworkSettings(BonusSettings):
    """Of a learner whose own network is a perceptron of some `width` and `layers`."""

    _built_in_code: ClassVar = BonusSettings._built_in_code | {"network": ("mlp",)}

    network: NetworkName = "mlp"

    @model_validator(mode="after")
    def _sizes_need_our_network(self) -> Self:
        if self.network != "mlp":
            require_defaults(self, ["width", "layers"], "the mlp network")
        return self

    def automatic(self, puzzles: Sequence[Puzzle]) -> dict[str, Any]:
        values = super().automatic(puzzles)
        if users_network_reads_any_size(self):
            values["observation"] = "planes"
        return values


def users_network_reads_any_size(settings: Settings) -> bool:
    """Whether the class or function that makes the user's network says `any_size`."""
    return bool(getattr(settings._code.get("network"), "any_size", False))


def require_defaults(settings: Settings, keys: Iterable[str], owner: str) -> None:
    """Refuse a value for any of these keys, which take effect only in `owner`."""
    for key in keys:
        if getattr(settings, key) != type(settings).model_fields[key].default:
            raise ValueError(f"{key} is a setting of {owner}")
