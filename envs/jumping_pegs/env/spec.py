"""An env's `spec`, which is the only exact list of its wrappers that a worker process can give."""

import copy
import pickle
from dataclasses import replace
from typing import Any

from gymnasium.envs.registration import EnvSpec

ENTRY_POINT = "jumping_pegs.env:JumpingPegsEnv"


class PortableSpec(EnvSpec):
    """An `EnvSpec` that can always be pickled.

    Each wrapper adds its arguments to a copy of the env's spec. A worker process would die of
    being asked for a spec that holds a lambda. So such arguments are pickled as None, which is
    Gymnasium's sign for a wrapper that cannot be made again.
    """

    @classmethod
    def of(cls, state: dict[str, Any]) -> "PortableSpec":
        spec = cls.__new__(cls)
        vars(spec).update(state)
        return spec

    def __eq__(self, other: object) -> bool:
        return isinstance(other, EnvSpec) and vars(self) == vars(other)

    def __deepcopy__(self, memo: dict[int, Any]) -> "PortableSpec":
        return self.of(copy.deepcopy(vars(self), memo))

    def __reduce__(self) -> tuple[Any, ...]:
        wrappers = [
            replace(wrapper, kwargs=_if_picklable(wrapper.kwargs))
            for wrapper in self.additional_wrappers
        ]
        state = {name: _if_picklable(value) for name, value in vars(self).items()}
        return self.of, (state | {"additional_wrappers": tuple(wrappers)},)


class HasPortableSpec:
    """For an env: whatever spec it is given becomes a `PortableSpec`."""

    _spec: EnvSpec | None = None

    @property
    def spec(self) -> EnvSpec | None:
        return self._spec

    @spec.setter
    def spec(self, spec: EnvSpec | None) -> None:
        self._spec = spec and PortableSpec.of(vars(spec))


def _if_picklable(value: Any) -> Any:
    try:
        pickle.dumps(value)
    except (pickle.PicklingError, TypeError, AttributeError):
        return None
    return value
