"""Epsilon-greedy exploration among the legal actions."""

import numpy as np


def explore(
    values: np.ndarray, legal: np.ndarray, epsilon: float, rng: np.random.Generator
) -> np.ndarray:
    """The best legal action in each row or, with chance `epsilon`, a random legal one."""
    at_random = rng.random((len(legal), 1)) < epsilon
    return np.where(legal, np.where(at_random, rng.random(legal.shape), values), -np.inf).argmax(1)


def exploration_metrics(legal: np.ndarray, epsilon: float) -> dict[str, float]:
    """The exploration rate, and the mean entropy of `explore` on these masks."""
    options = np.maximum(legal.sum(axis=1), 1)
    other = max(epsilon, 1e-12) / options
    best = 1 - other * (options - 1)
    entropy = -best * np.log(best) - (options - 1) * other * np.log(other)
    return {"exploration": epsilon, "entropy": float(entropy.mean())}
