"""Leave the user's random generators and network as scoring found them."""

import random
import sys
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from typing import Any

import numpy as np


@contextmanager
def undisturbed_randomness(seed: int = 0) -> Iterator[None]:
    """Put the global generators back afterwards, so that a random policy changes no training.

    A seed other than 0 is mixed into them meanwhile, so that such a policy plays other games.
    """
    torch = sys.modules.get("torch")
    with ExitStack() as stack:
        stack.callback(random.setstate, random.getstate())
        stack.callback(np.random.set_state, np.random.get_state())
        if torch:
            devices = range(torch.cuda.device_count() if torch.cuda.is_initialized() else 0)
            stack.enter_context(torch.random.fork_rng(devices))
        if seed:
            random.seed(random.getrandbits(32) + seed)
            np.random.seed((np.random.randint(2**31) + seed) % 2**32)
            if torch:
                torch.default_generator.manual_seed((int(torch.randint(2**31, ())) + seed) % 2**32)
        yield


@contextmanager
def undisturbed_space(space: Any) -> Iterator[None]:
    """Put back the generator of a space, from which a policy may sample."""
    generator = space._np_random
    state = generator.bit_generator.state if generator else None
    try:
        yield
    finally:
        if generator:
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
