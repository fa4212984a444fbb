"""Training, evaluation, sweeps, reports and the `pegs` command.

The names in `__init__.pyi` are the public interface, with `pegs_experiments.sb3.TrackerCallback`.
Importing them loads no torch.
"""

import lazy_loader

__getattr__, __dir__, __all__ = lazy_loader.attach_stub(__name__, __file__)
