"""The global random generators of Python, NumPy and torch, from which users' code may draw."""

import random
import sys
import threading
from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any

import numpy as np

_SEED_RANGE = 2**32
"""NumPy's global generator takes only seeds below this."""
_IN_USE = threading.RLock()
"""The generators belong to the whole process, so its threads take turns."""


def seed_generators(seed: int) -> None:
    random.seed(seed)
    np.random.seed(seed % _SEED_RANGE)
    if torch := sys.modules.get("torch"):
        torch.default_generator.manual_seed(seed % _SEED_RANGE)
        if torch.cuda.is_initialized():
            torch.cuda.manual_seed_all(seed % _SEED_RANGE)


def generator_states() -> dict[str, Any]:
    """Their states, in a form that a checkpoint can hold. Reading them starts no library."""
    torch_states = []
    if torch := sys.modules.get("torch"):
        torch_states.append(torch.get_rng_state())
        if torch.cuda.is_initialized():
            torch_states += torch.cuda.get_rng_state_all()

    return {
        "python_rng": random.getstate(),
        "numpy_rng": np.random.get_state(legacy=False),
        "torch_rng": [state.numpy() for state in torch_states],
    }


def restore_generators(states: dict[str, Any]) -> None:
    """Undo `generator_states`. The checkpoints of earlier releases lack Python's generator."""
    if "python_rng" in states:
        version, numbers, gauss = states["python_rng"]
        random.setstate((version, tuple(numbers), gauss))
    np.random.set_state(states["numpy_rng"])

    if states["torch_rng"]:
        torch = sys.modules["torch"]
        cpu_state, *cuda_states = map(torch.tensor, states["torch_rng"])
        torch.set_rng_state(cpu_state)
        if torch.cuda.is_initialized():
            torch.cuda.set_rng_state_all(cuda_states[: torch.cuda.device_count()])


@contextmanager
def fork_rng(seed: int | None = None) -> Iterator[None]:
    """Put the generators back afterwards, so that a random policy changes no training.

    With a seed, they are seeded meanwhile, so that such a policy plays the same episodes each time.
    """
    with _IN_USE:
        states = generator_states()
        try:
            if seed is not None:
                seed_generators(seed)
            yield
        finally:
            restore_generators(states)


class RunRng:
    """Gives one run the generators to itself, whatever draws from them between its turns."""

    def __init__(self) -> None:
        self._states: dict[str, Any] | None = None

    @contextmanager
    def turn(self) -> Iterator[None]:
        with _IN_USE:
            if self._states:
                restore_generators(self._states)
            try:
                yield
            finally:
                self._states = generator_states()
