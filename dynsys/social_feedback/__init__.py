"""Social feedback theory (Banisch, Gaisbauer and Olbrich): a model of opinion expression and silence."""

from dynsys.social_feedback.models import (
    BY_GROUPS,
    BY_STRENGTH,
    by_groups,
    by_strength,
    from_groups,
)

__all__ = ["BY_GROUPS", "BY_STRENGTH", "by_groups", "by_strength", "from_groups"]
