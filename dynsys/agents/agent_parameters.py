"""Expansion of `learning_rate`, `beta`, `cost` and `first_value` to one value per agent."""

from collections.abc import Mapping
from typing import Any, NamedTuple

import numpy as np
import pandas
from numpy.typing import ArrayLike

from continuation.jit.arrays import Floats
from dynsys.agents.game_parameters import GameParameters
from dynsys.agents.network import Network
from dynsys.agents.nodes import find_node_indices
from dynsys.support.errors import ArgumentName, InputError, make_name_error

# A number, a mapping or list by group or by agent, or the name of a node attribute.
AgentParameter = ArrayLike | Mapping[Any, float] | None

DEFAULT_LEARNING_RATE = 0.05
_MAX_MAGNITUDE = 1e100  # so that no sum overflows
_VALID_RANGES = {"learning_rate": (0, 1), "beta": (0, _MAX_MAGNITUDE)}


class AgentParameters(NamedTuple):
    """The per-agent arguments as the caller supplied them. None, or a key missing from a mapping, means the default."""

    learning_rate: AgentParameter = None
    beta: AgentParameter = None
    cost: AgentParameter = None
    first_value: AgentParameter = None

    def get_attribute_names(self) -> list[str]:
        """Return the distinct node attributes that the fields refer to by name."""
        return list(dict.fromkeys(value for value in self if isinstance(value, str)))

    def to_agent_arrays(self, network: Network, game_parameters: GameParameters) -> dict[str, Floats]:
        """Return a validated array with one value per agent of `network` for each field, by field name."""
        defaults = (DEFAULT_LEARNING_RATE, game_parameters.beta, game_parameters.cost, 0.0)
        arrays = {}
        for name, supplied, default in zip(self._fields, self, defaults, strict=True):
            values = _broadcast_to_agents(name, default if supplied is None else supplied, default, network)
            arrays[name] = _validate_range(name, values)
        return arrays


def _broadcast_to_agents(name: str, supplied: Any, default: Any, network: Network) -> Floats:
    """Expand the `supplied` value of the argument `name` to one value per agent.

    A sequence may have one entry per input node (including the dropped ones), per agent, or per group.
    """
    if isinstance(supplied, str):
        if supplied not in network.attributes:
            error = make_name_error("node attribute", supplied, network.attributes)
            raise InputError(ArgumentName(name), ": ", *error.args)
        return network.attributes[supplied]
    if isinstance(supplied, Mapping | pandas.Series):
        return _expand_mapping(name, dict(supplied.items()), default, network)
    values = _to_float_array(name, supplied)
    if values.ndim == 0:
        return np.broadcast_to(values, len(network))
    if supplied is not default:  # a default array is always by group
        if network.kept is not None and values.shape == network.kept.shape:
            return values[network.kept]
        if values.shape == (len(network),):
            return values
    if values.shape == (len(network.group_names),):
        is_uniform = (values == values[0]).all()
        return np.broadcast_to(values[0], len(network)) if is_uniform else values[network.groups]
    sizes = f"{len(network.group_names)} groups and {len(network)} agents"
    raise InputError(ArgumentName(name), f" has {values.size} values, but the network has {sizes}.")


def _expand_mapping(name: str, supplied: dict[Any, Any], default: Any, network: Network) -> Floats:
    """Expand a mapping from group names or agent ids to one value per agent, with `default` for the rest."""
    keys, values = [str(key) for key in supplied], _to_float_array(name, list(supplied.values()))
    if values.ndim != 1:
        raise InputError(ArgumentName(name), " must map each group or agent to one number.")
    by_group = np.array(np.broadcast_to(default, len(network.group_names)))
    if set(keys) <= set(network.group_names):
        by_group[[network.group_names.index(key) for key in keys]] = values
        return by_group[network.groups]
    agent_indices = find_node_indices(pandas.Index(network.ids).astype(str), pandas.Index(keys))
    if (agent_indices < 0).any():
        unknown_keys = [key for key, index in zip(keys, agent_indices, strict=True) if index < 0]
        key = next((key for key in unknown_keys if key not in network.group_names), unknown_keys[0])
        raise InputError(ArgumentName(name), ": ", *make_name_error("group or agent", key, network.group_names).args)
    by_agent = by_group[network.groups]
    by_agent[agent_indices] = values
    return by_agent


def _to_float_array(name: str, supplied: Any) -> Floats:
    """Convert `supplied` to a float array, or raise an InputError that names the argument `name`."""
    try:
        return np.asarray(supplied, np.float64)
    except (TypeError, ValueError):
        raise InputError(ArgumentName(name), " must contain only numbers.") from None


def _validate_range(name: str, values: Floats) -> Floats:
    """Return `values`, or raise InputError if one is NaN or outside the valid range of the argument `name`."""
    low, high = _VALID_RANGES.get(name, (-_MAX_MAGNITUDE, _MAX_MAGNITUDE))
    for extreme in (values.min(), values.max()):
        if not low <= extreme <= high:
            raise InputError(ArgumentName(name), f" must lie between {low:g} and {high:g}, not {extreme:g}.")
    return values
