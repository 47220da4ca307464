"""Labels for regimes: sets of stable states, identified by the signs of their indicators."""

from collections import Counter
from collections.abc import Collection, Mapping, Sequence

from dynsys.support.errors import InputError, make_name_error

IndicatorSet = frozenset[str]  # the indicators that are positive in a state

_LABELS_BY_COUNT = {0: "no stable equilibrium", 1: "monostable", 2: "bistable"}


class RegimeNames:
    """The regime names of a model, validated from `declared`, the section [regime_names]."""

    def __init__(self, declared: object, indicators: Collection[str]) -> None:
        if not isinstance(declared, Mapping | None):
            raise InputError(f"regime_names must map each name to a list of stable states, not {declared!r}.")
        self._indicators = tuple(indicators)
        self._patterns = {name: self._parse_pattern(name, states) for name, states in (declared or {}).items()}

    def format_label(self, states: Sequence[Mapping[str, bool]]) -> str:
        """Return the label of the stable `states`, each of which maps indicators to whether they are positive.

        Declared names are matched in order, and the remaining states are described by their indicators. Without
        indicators, the label gives the number of states, as in "bistable".
        """
        if not states or not self._indicators:
            return _LABELS_BY_COUNT.get(len(states), f"{len(states)} stable states")
        unmatched = Counter(frozenset(name for name in state if state[name]) for state in states)
        parts = []
        for name, pattern in self._patterns.items():
            match_count = 0
            while pattern <= unmatched:
                unmatched -= pattern
                match_count += 1
            if match_count:
                parts.append(name if match_count == 1 else f"{name} ({match_count * pattern.total()} states)")
        for positive in sorted(unmatched, key=lambda positive: [name not in positive for name in self._indicators]):
            count = unmatched[positive]
            parts.append(self._describe_state(positive) + (f" ({count} states)" if count > 1 else ""))
        return " or ".join(parts)

    def _describe_state(self, positive: IndicatorSet) -> str:
        """Return a label such as "a and b" or "neither a nor b" for a state with the indicators `positive`."""
        if positive:
            return " and ".join(name for name in self._indicators if name in positive)
        return ("not " if len(self._indicators) == 1 else "neither ") + " nor ".join(self._indicators)

    def _parse_pattern(self, name: object, states: object) -> Counter[IndicatorSet]:
        """Validate the stable `states` of the regime `name`, and return them as a multiset of indicator sets."""
        if not (
            isinstance(name, str)
            and isinstance(states, list | tuple)
            and states
            and all(isinstance(state, list | tuple | set | frozenset) for state in states)
        ):
            raise InputError(
                f"Regime name {name!r} needs a list of stable states, each a list of its positive "
                'indicators, as in [["a"], ["a", "b"]].'
            )
        for state in states:
            for indicator in state:
                if indicator not in self._indicators:
                    error = make_name_error("indicator", indicator, self._indicators)
                    raise InputError(f"Regime name {name!r}: ", *error.args)
        return Counter(map(frozenset, states))
