"""Leave the user's random generators and network as scoring found them."""

import random
import sys
from collections.abc import Iterable, Iterator
from contextlib import ExitStack, contextmanager
from typing import Any

import numpy as np

_SEED_RANGE = 2**32
"""NumPy's global generator takes only seeds below this."""


@contextmanager
def undisturbed_randomness(seed: int | None = None) -> Iterator[None]:
    """Put the global generators back afterwards, so that a random policy changes no training.

    With a seed, they are seeded meanwhile, so that such a policy plays the same games each time.
    """
    torch = sys.modules.get("torch")
    with ExitStack() as stack:
        stack.callback(random.setstate, random.getstate())
        stack.callback(np.random.set_state, np.random.get_state())
        if torch:
            # Saving a GPU's generator would start CUDA, so do it only if CUDA is running.
            gpus = torch.cuda.device_count() if torch.cuda.is_initialized() else 0
            stack.enter_context(torch.random.fork_rng(range(gpus)))

        if seed is not None:
            random.seed(seed)
            np.random.seed(seed % _SEED_RANGE)
            if torch:
                torch.default_generator.manual_seed(seed % _SEED_RANGE)
        yield


@contextmanager
def undisturbed_generators(owners: Iterable[Any]) -> Iterator[None]:
    """Put back the `np_random` of envs and spaces, from which a policy may draw."""
    # Reading the public `np_random` would create a generator where there is none yet.
    generators = [owner._np_random for owner in owners if getattr(owner, "_np_random", None)]
    states = [generator.bit_generator.state for generator in generators]
    try:
        yield
    finally:
        for generator, state in zip(generators, states, strict=True):
            generator.bit_generator.state = state


@contextmanager
def undisturbed_modes(model: Any) -> Iterator[None]:
    """Put back the training mode of each part of a model, which `predict` turns off."""
    network: Any = getattr(model, "policy", model)
    modules = list(network.modules()) if hasattr(network, "modules") else []
    modes = [module.training for module in modules]
    try:
        yield
    finally:
        for module, training in zip(modules, modes, strict=True):
            module.training = training
