"""What a sweep's fork server imports, so that its runs need not."""

import gc
from importlib import import_module

_MODULES = (
    "pegs_experiments.sweep.job",
    "pegs_experiments.training.loop",
    "pegs_agents.algorithms.shared.sb3",
    "sb3_contrib",
    "pegs_agents.planners.batched_rollout",
    "jumping_pegs.drawing",
    "jumping_pegs.env.batch",
    "jumping_pegs.exact.mdp.model",
)

gc.set_threshold(50_000)  # Imports make millions of objects and next to no garbage.
for _name in _MODULES:
    import_module(_name)
gc.freeze()
