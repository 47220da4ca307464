"""Validation and defaults for the varied parameter and the slider ranges."""

import math
from contextlib import suppress

import dynsys
from dynsys.model import Model, validation
from dynsys.numeric.state_arrays import NamedBox
from dynsys.support.errors import InputError, make_name_error

_MAX_CANDIDATES, _MAX_STATES_FOR_SEARCH = 6, 4
_MIN_SLIDER_STEPS = 500


def validate_ranges(model: Model, ranges: NamedBox | None) -> dict[str, tuple[float, float]]:
    """Return `ranges` as float pairs, or raise `InputError` for an unknown parameter or an invalid interval."""
    validated = {}
    for name, limits in validation.validate_names(ranges, "Ranges", model.parameters).items():
        if name not in model.parameters:
            raise make_name_error("parameter", name, model.parameters)
        description = f"The range of {name}"
        low, high = (
            validation.validate_number(limit, description) for limit in validation.validate_pair(limits, description)
        )
        validated[name] = validation.validate_interval(low, high, description)
    return validated


def get_default_range(model: Model, name: str) -> tuple[float, float]:
    """Return 0.1 to 3 times the value of parameter `name`, or (-1, 1) for 0, clipped to its valid range.

    The range of a nonzero value excludes 0, where many models are degenerate.
    """
    value = model.parameters[name]
    low, high = sorted(float(f"{limit:.3g}") for limit in (value / 10, 3 * value)) if value else (-1, 1)
    valid_low, valid_high = model.valid.get(name, (-math.inf, math.inf))
    return (max(low, valid_low), min(high, valid_high)) if valid_low < valid_high else (low, high)


def choose_varied_parameter(model: Model, ranges: NamedBox) -> NamedBox:
    """Return {name: range} for the first independent parameter whose diagram has a special point.

    If none has, or the model is too large to search, use the first whose diagram can be computed. The result is empty
    if there is no such parameter. `ranges` overrides the default ranges.
    """
    independent = [name for name in model.parameters if name not in model.ties]
    fallback: NamedBox = {}
    for name in independent[:_MAX_CANDIDATES]:
        vary = {name: ranges.get(name) or get_default_range(model, name)}
        with suppress(InputError):
            diagram = dynsys.bifurcation_diagram(model, vary)
            if diagram.special_points or len(model.states) > _MAX_STATES_FOR_SEARCH:
                return vary
            fallback = fallback or vary
    return fallback


def round_to_resolution(value: float, low: float, high: float) -> float:
    """Round `value` to the pointer's resolution in [`low`, `high`], so that values are short and 0 is selectable."""
    decimals = -math.floor(math.log10((high - low) / _MIN_SLIDER_STEPS))
    return min(max(round(float(value), decimals) + 0.0, low), high)
