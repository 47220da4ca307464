"""Completion of a point in a portrait to a full initial condition."""

from collections.abc import Mapping

import numpy as np

from dynsys.model import Model


def complete_state(model: Model, supplied: Mapping[str, float]) -> dict[str, float]:
    """Extend `supplied` to a state that satisfies the conservation laws; unchanged if `model` has none.

    The other states take their initial values, with the smallest correction that the laws require.
    """
    if not model.eliminated or supplied.keys() >= set(model.states):
        return dict(supplied)
    free_values = {name: supplied.get(name, model.initial[name]) for name in model.system.states}
    supplied_eliminated = [name for name in model.eliminated if name in supplied]
    adjustable = [name for name in free_values if name not in supplied]
    if supplied_eliminated and adjustable:  # conservation laws are linear, so one least-squares step solves them

        def compute_residual(state: Mapping[str, float]) -> list[float]:
            values = _evaluate_eliminated(model, state)
            return [values[name] - supplied[name] for name in supplied_eliminated]

        residual = np.array(compute_residual(free_values))
        derivatives = (
            np.array([compute_residual(free_values | {name: free_values[name] + 1}) for name in adjustable]) - residual
        )
        for name, step in zip(adjustable, np.linalg.lstsq(derivatives.T, -residual)[0].tolist(), strict=True):
            free_values[name] += step
    return {**free_values, **_evaluate_eliminated(model, free_values), **supplied}


def _evaluate_eliminated(model: Model, free_values: Mapping[str, float]) -> dict[str, float]:
    """Return the values of the states that conservation laws eliminate, at `free_values`."""
    values = {**model.parameters, **free_values}
    return {
        name: float(expression.xreplace({symbol: values[symbol.name] for symbol in expression.free_symbols}))
        for name, expression in model.eliminated.items()
    }
