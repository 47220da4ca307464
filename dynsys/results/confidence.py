"""Confidence intervals for a fraction that is estimated from a sample."""

CONFIDENCE_LEVEL = 0.95


def compute_binomial_interval(count: int, total: int) -> tuple[float, float]:
    """Return the Clopper-Pearson interval (low, high) for `count` successes in `total` trials.

    Its coverage is never below CONFIDENCE_LEVEL.
    """
    from scipy.special import betaincinv

    tail = (1 - CONFIDENCE_LEVEL) / 2
    low = betaincinv(count, total - count + 1, tail) if count else 0
    high = betaincinv(count + 1, total - count, 1 - tail) if count < total else 1
    return float(low), float(high)
