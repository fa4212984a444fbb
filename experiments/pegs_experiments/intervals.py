"""Confidence intervals. The tests simulate how often each covers the truth."""

import math
from collections.abc import Sequence
from statistics import NormalDist

_Z = NormalDist().inv_cdf(0.975)
"""A normal variable lies within this many standard deviations of its mean 95% of the time."""
_FEWEST_FOR_MEDIAN = 6


def wilson_interval(share: float, trials: float) -> tuple[float, float]:
    """Wilson's 95% interval for a share of successes."""
    shrinkage = _Z**2 / trials
    centre = (share + shrinkage / 2) / (1 + shrinkage)
    variance = (share * (1 - share) + shrinkage / 4) / trials
    half_width = _Z * math.sqrt(variance) / (1 + shrinkage)

    low = 0.0 if share == 0 else centre - half_width
    high = 1.0 if share == 1 else centre + half_width
    return low, high


def median_interval(values: Sequence[float]) -> tuple[float | None, float | None]:
    """Two of the values, between which the true median lies with a chance of at least 95%.

    That holds for any distribution. It takes six values; with fewer, both ends are None.
    """
    if len(values) < _FEWEST_FOR_MEDIAN:
        return None, None
    from scipy import stats  # Slow to load.

    low, high = stats.quantile_test(values).confidence_interval(0.95)
    return float(low), float(high)
