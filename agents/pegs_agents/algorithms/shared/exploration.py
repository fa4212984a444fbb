"""Epsilon-greedy exploration among the legal actions."""

import numpy as np

_MIN_EPSILON = 1e-12  # Keeps the logarithm finite when there is no exploration.


def explore(
    values: np.ndarray, legal: np.ndarray, epsilon: float, rng: np.random.Generator
) -> np.ndarray:
    """The best legal action in each row or, with chance `epsilon`, a random legal one.

    `values` and `legal` are `[row, action]`. A row that explores has its values replaced by random
    numbers, whose maximum is equally likely to be at any legal action.
    """
    explores = rng.random((len(legal), 1)) < epsilon
    random_values = rng.random(legal.shape)
    preferences = np.where(explores, random_values, values)
    return np.where(legal, preferences, -np.inf).argmax(axis=1)


def exploration_metrics(legal: np.ndarray, epsilon: float) -> dict[str, float]:
    """The exploration rate, and the mean entropy of `explore` on these masks."""
    legal_count = np.maximum(legal.sum(axis=1), 1)
    other_count = legal_count - 1  # The legal actions other than the best.

    other_chance = max(epsilon, _MIN_EPSILON) / legal_count
    best_chance = 1 - other_chance * other_count

    best_entropy = -best_chance * np.log(best_chance)
    others_entropy = -other_count * other_chance * np.log(other_chance)
    entropy = best_entropy + others_entropy
    return {"exploration": epsilon, "entropy": float(entropy.mean())}
