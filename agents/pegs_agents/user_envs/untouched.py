"""Leave the user's random generators and network as scoring found them."""

from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from typing import Any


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
