"""Approximate value iteration, after DeepCubeA (Agostinelli and others, 2019).

A residual network estimates the moves to go. Epsilon-greedy rollouts start from shuffled boards,
from random walks and from the standard start. A board's target is one move plus the least estimate
among its successors. Four things keep that stable and quick:

- Targets are never recomputed, so the replay buffer acts as a target network.
- After a greedy move, the next board's target replaces most of its estimate (`trace`), so values
  spread many moves from the goal in one iteration.
- Mirror images that keep the goal and the rules count as one board.
- The hidden matrices are trained with Muon, at a learning rate that falls over the budget.

Under `forward_only` and `opposite_only` most boards are unsolvable, which gives a network nothing
to follow. So in training a move may break those rules, at the price `detour_cost`. Evaluation obeys
the real rules.

Value iteration runs in bfloat16 on hardware that has it. Policy iteration always runs in float32,
and each board that it plays from or trains on counts as a step.
"""

from pegs_agents.algorithm import Algorithm, deferred
from pegs_agents.algorithms.value.settings import ValueSettings

ALGORITHM = Algorithm(
    name="value",
    settings=ValueSettings,
    learner=deferred(f"{__name__}.learner:ValueLearner"),
    agent=deferred(f"{__name__}.agent:ValueAgent"),
    steps=5_000_000,
    eval_every=262_144,
)
