"""Confidence intervals."""

import math
from statistics import NormalDist

_Z = NormalDist().inv_cdf(0.975)
"""A normal variable lies within this many standard deviations of its mean 95% of the time."""


def wilson_interval(share: float, trials: float) -> tuple[float, float]:
    """Wilson's 95% interval for a share of successes."""
    shrinkage = _Z**2 / trials
    centre = (share + shrinkage / 2) / (1 + shrinkage)
    variance = (share * (1 - share) + shrinkage / 4) / trials
    half_width = _Z * math.sqrt(variance) / (1 + shrinkage)

    low = 0.0 if share == 0 else centre - half_width
    high = 1.0 if share == 1 else centre + half_width
    return low, high
