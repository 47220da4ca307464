"""Why continuation of a branch, a two-parameter curve or a family of cycles stopped."""

from enum import StrEnum


class TerminationReason(StrEnum):
    """The reason at one endpoint. The values are public, in results, JSON and saved files.

    Results hold plain strings, so compare with `==` or `in`, never with `is`.
    """

    RANGE = "range"  # a parameter reached an end of its range
    BOUNDS = "bounds"  # a state reached one of its bounds
    CLOSED = "closed"  # the curve returned to its first point
    JOINED = "joined"  # it reached another curve, or a special point of one
    BORDER = "border"  # it reached a switching manifold
    DOMAIN = "domain"  # the right-hand side is undefined beyond this point
    FAILED = "failed"  # the corrector did not converge, or the step budget was exhausted
    INFINITE_PERIOD = "infinite_period"  # families of cycles only: the period diverges
    BOGDANOV_TAKENS = "bogdanov_takens"  # Hopf curves only: the frequency reached 0
    UNSTABLE = "unstable"  # threshold curves only: the equilibrium lost its stability

    def __repr__(self) -> str:
        """Return the value's repr, so that a tuple of reasons prints as plain strings."""
        return repr(self.value)
