"""The bit generator behind an env's `np_random`."""

from typing import Any

import numpy as np


class PCG64(np.random.PCG64):
    """NumPy's, whose `state` also holds the stream that the env's starts and slips come from.

    It has NumPy's name, which a state records, so that either takes the other's states.
    """

    stream: int | None = None
    """None until the first draw seeds it from this generator."""

    @property  # type: ignore[override]
    def state(self) -> dict[str, Any]:
        return {**super().state, "stream": self.stream}

    @state.setter
    def state(self, value: dict[str, Any]) -> None:
        # `super()` cannot set a property, so NumPy's setter is called directly.
        vars(np.random.PCG64)["state"].__set__(self, value)
        self.stream = value.get("stream")


def with_state(rng: np.random.Generator, state: dict[str, Any]) -> np.random.Generator:
    """This generator in that state or, if the state is of another kind, a new one of that kind."""
    present = rng.bit_generator.state
    name = state["bit_generator"]
    if name != present["bit_generator"] or state.keys() != present.keys():
        bit_generator_class = PCG64 if "stream" in state else getattr(np.random, name)
        rng = np.random.Generator(bit_generator_class())
    rng.bit_generator.state = state
    return rng
