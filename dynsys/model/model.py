"""The `Model` class: differential equations, parameter values and the bounds of the search region."""

from __future__ import annotations

import os
from collections.abc import Callable, Mapping, Sequence
from typing import TYPE_CHECKING, Any

from sympy import Expr, ImmutableSparseMatrix

from continuation.jit.garbage_collection import pause_garbage_collection
from dynsys.model.derivation import DerivationStep, build_equation_steps, build_jacobian_step
from dynsys.model.equation_system import EquationSystem
from dynsys.model.parameters import ParameterSet
from dynsys.model.sections import freeze_sections, read_sections, to_sections
from dynsys.model.structure import ModelStructure, Origin
from dynsys.model.validation import Interval
from dynsys.model.values import BoundExpressions, ModelValues
from dynsys.support.read_only import FrozenDict
from dynsys.symbolic.formula import Formula
from dynsys.symbolic.parser import Source
from dynsys.symbolic.piecewise import to_standard_sympy

if TYPE_CHECKING:
    from continuation.problem.problem import Problem


class Model:
    """A system of ordinary differential equations dx/dt = f(x, parameters), with parameter values and bounds.

    A model is immutable: `with_parameters`, `with_bounds` and `freeze` return new models. In the mappings below, a key
    is a name or a SymPy symbol, and an expression is a string, a number or a SymPy expression. Strings are parsed,
    never executed.

    Parameters
    ----------
    equations : mapping of str to expression
        The right-hand side for each state. The order of the keys is the order of the states. The name `t` is time,
        unless the model declares it.
    parameters : mapping of str to expression, optional
        The value of each parameter. An expression in other parameters defines a dependent parameter, which is
        evaluated again whenever they change.
    bounds : mapping of str to (low, high), optional
        The region to search, for any of the states, as numbers or expressions in the parameters.
    initial : mapping of str to expression, optional
        The initial values of any of the states and of `t`, as numbers or expressions in the parameters. The others
        are 0, unless a total in `conserved` determines them.
    conserved : mapping of expression to expression, optional
        The total of each conserved weighted sum of states, as in ``{"S + I + R": "N"}``. By default, conserved sums
        are detected in models of up to 100 states, and their totals are computed from `initial`.
    definitions : mapping of str to expression, optional
        Named expressions that the other expressions may use. A key such as ``"f(u, v)"`` defines a function.
    indicators : mapping of str to expression, optional
        Expressions whose signs classify the stable states, and so distinguish the regimes.
    auxiliary : mapping of str to expression, optional
        Expressions that a simulation reports in addition to the states.
    labels : mapping of str to str, optional
        The text that figures show for a name. It may contain math between dollar signs.
    name : str, default "model"
        The name shown in summaries and figures.
    valid : mapping of str to (float, float), optional
        The closed interval in which a parameter is meaningful. Values and ranges outside it are rejected.
    regime_names : mapping of str to list of list of str, optional
        Names for sets of coexisting stable states. Each state is given as the list of its positive indicators, as in
        ``{"bistable": [["high"], []]}``.
    origin : callable, optional
        A function without arguments that returns the `DerivationStep` objects that led to the equations.
        `derivation` begins with them.
    ignores_case : bool, default False
        Whether command-line options may spell the model's names in any case, as for an XPPAUT file.

    Raises
    ------
    InputError
        If an expression cannot be parsed, a name is unknown or declared twice, definitions or parameters depend on
        each other in a cycle, a value or an interval is invalid, or the equations do not conserve a sum in `conserved`.

    See Also
    --------
    load : Read a model from a file, or get a built-in model.

    Examples
    --------
    >>> import dynsys
    >>> model = dynsys.Model(
    ...     {"x": "r*x*(1 - x/K)"},
    ...     parameters={"r": 0.5, "K": 10},
    ...     bounds={"x": (0, "2*K")},
    ... )
    >>> model.states
    ('x',)
    >>> model.bounds
    {'x': (0.0, 20.0)}
    >>> model.jacobian.subs({"x": 10, "K": 10})
    Matrix([[-r]])
    """

    __slots__ = ("_derivation", "_structure", "_values")

    @pause_garbage_collection()
    def __init__(
        self,
        equations: Mapping[Any, Source],
        parameters: Mapping[Any, Source] | None = None,
        bounds: Mapping[Any, Sequence[Source]] | None = None,
        *,
        initial: Mapping[Any, Source] | None = None,
        conserved: Mapping[Any, Source] | None = None,
        definitions: Mapping[Any, Source] | None = None,
        indicators: Mapping[Any, Source] | None = None,
        auxiliary: Mapping[Any, Source] | None = None,
        labels: Mapping[Any, str] | None = None,
        name: str = "model",
        valid: Mapping[Any, Sequence[float]] | None = None,
        regime_names: Mapping[str, Sequence[Sequence[str]]] | None = None,
        origin: Origin | None = None,
        ignores_case: bool = False,
    ) -> None:
        sources = read_sections(locals())  # each section is the argument of the same name
        system = EquationSystem.from_sources(sources)
        structure = ModelStructure(system, name, origin, ignores_case)
        parameter_set = ParameterSet.from_sources(sources["parameters"], sources["valid"])
        self._set_values(ModelValues(structure, parameter_set, BoundExpressions(system.bounds, sources["bounds"])))

    @classmethod
    @pause_garbage_collection()
    def from_function(
        cls,
        function: Callable[..., Any],
        states: Sequence[str] | int | None = None,
        parameters: Mapping[str, Any] | None = None,
        bounds: Mapping[Any, Sequence[Source]] | None = None,
        **tables: Any,
    ) -> Model:
        """Create a model from a Python function f(t, y, ...), as written for `scipy.integrate.solve_ivp`.

        The function is called once with symbolic values. It must use NumPy's functions in place of those of `math`,
        and `numpy.where` in place of an `if` on the states, the parameters or time.

        Parameters
        ----------
        function : callable
            The right-hand side. It takes time, the state vector and then any parameters, and returns one derivative
            per state.
        states : sequence of str, str or int, optional
            The names of the states, as a sequence or as one string separated by spaces or commas, or their number,
            which gives the names y0, y1, and so on. By default, they are taken from `initial`.
        parameters : mapping of str to object, optional
            Values for the arguments after y, which replace their defaults. Numbers and strings become parameters of
            the model. Other values, such as matrices, are passed to `function` unchanged.
        bounds : mapping of str to (low, high), optional
            The region to search, as for `Model`.
        **tables
            Other keyword arguments of `Model`. Here `initial` may also be a sequence with one value per state, and
            `name` defaults to the name of `function`.

        Returns
        -------
        Model
            The model whose equations are the operations that `function` performed.

        Raises
        ------
        InputError
            If `function` has another signature, fails on symbolic values or returns the wrong number of derivatives,
            if neither `states` nor `initial` is given, or if the resulting model is invalid.

        Examples
        --------
        >>> import dynsys
        >>> def oscillator(t, y, k=4.0):
        ...     return [y[1], -k * y[0]]
        >>> model = dynsys.Model.from_function(oscillator, ["x", "v"])
        >>> model.equations
        {'x': v, 'v': -k*x}
        >>> model.parameters
        {'k': 4.0}
        """
        from dynsys.model.function_tracing import trace_function  # deferred to shorten start-up

        return cls(bounds=bounds, **trace_function(function, states, parameters, tables))

    def _set_values(self, values: ModelValues) -> None:
        """Initialize this instance from `values`."""
        self._structure, self._values = values.structure, values
        self._derivation: tuple[DerivationStep, ...] | None = None

    def _copy_with_values(self, values: ModelValues) -> Model:
        """Return a model of the same class with `values`, without parsing the equations again."""
        model = object.__new__(type(self))
        model._set_values(values)
        return model

    def __reduce__(self) -> tuple[Any, ...]:
        options = {"name": self.name, "origin": self.origin, "ignores_case": self.ignores_case}
        return _unpickle_model, (type(self), self.tables() | options)

    def __deepcopy__(self, memo: object) -> Model:
        return self

    def tables(self) -> dict[str, Any]:
        """Return the sections of the model as keyword arguments for `Model`.

        Returns
        -------
        dict of str to dict
            A new copy of each nonempty section, with the expressions as written and the current parameter values and
            bounds. `name`, `origin` and `ignores_case` are not included.

        Examples
        --------
        >>> import dynsys
        >>> dynsys.Model({"x": "-k*x"}, {"k": 1}).with_parameters(k=2).tables()
        {'equations': {'x': '-k*x'}, 'parameters': {'k': 2.0}}
        """
        return to_sections(self._values.sources)

    def save(self, path: str | os.PathLike[str]) -> None:
        """Write the model to a TOML file, which `load` reads.

        Parameters
        ----------
        path : str or path-like
            The file to create or replace. Missing directories are created.

        Raises
        ------
        InputError
            If `path` cannot be written or has the suffix ``.ode``, or if the name of a SymPy symbol is not valid in a
            model file.

        Examples
        --------
        >>> import dynsys
        >>> dynsys.Model({"x": "-k*x"}, {"k": 2}).save("decay.toml")
        >>> dynsys.load("decay.toml").parameters
        {'k': 2.0}
        """
        from dynsys.model.toml_writer import write_toml  # deferred to shorten start-up

        write_toml(self.tables(), path)

    @property
    def name(self) -> str:
        """The name of the model, as shown in summaries and figures."""
        return self._structure.name

    @property
    def ignores_case(self) -> bool:
        """Whether command-line options may spell the model's names in any case."""
        return self._structure.ignores_case

    @property
    def states(self) -> tuple[str, ...]:
        """The names of all states, in the order of the equations."""
        return self._structure.system.states

    @property
    def parameters(self) -> Mapping[str, float]:
        """The value of every parameter, including the dependent ones."""
        return self._values.parameters.values

    @property
    def ties(self) -> Mapping[str, Expr]:
        """The expression for each dependent parameter, in terms of other parameters."""
        return _to_expressions(self._values.parameters.dependents)

    @property
    def valid(self) -> Mapping[str, Interval]:
        """The valid range (low, high) of each parameter that has one."""
        return self._values.parameters.valid_ranges

    @property
    def equations(self) -> Mapping[str, Expr]:
        """The right-hand side for each state as a SymPy expression, with the definitions expanded."""
        return _to_expressions(self._structure.system.equations)

    @property
    def rates(self) -> Mapping[str, Formula]:
        """The right-hand sides as formulas with their domain conditions. For internal use; see `equations`."""
        return self._structure.system.equations

    @property
    def jacobian(self) -> ImmutableSparseMatrix:
        """The symbolic Jacobian, whose entry (i, j) is the derivative of equation i with respect to state j.

        It covers all `states`. At a nonsmooth point or a discontinuity, the derivatives are one-sided.
        """
        size = len(self.states)
        entries = {index: to_standard_sympy(entry) for index, entry in self._structure.system.jacobian_entries.items()}
        return ImmutableSparseMatrix(size, size, entries)

    @property
    def bounds(self) -> Mapping[str, Interval]:
        """The numeric bounds (low, high) of the states that have bounds, in the order of the states."""
        return self._values.bounds

    @property
    def initial(self) -> Mapping[str, float]:
        """The initial value of every state: as given, as determined by a declared total, or else 0."""
        return self._values.initial

    @property
    def indicators(self) -> Mapping[str, Expr]:
        """The SymPy expression for each indicator, with the definitions expanded."""
        return _to_expressions(self._structure.system.indicators)

    @property
    def auxiliary(self) -> tuple[str, ...]:
        """The names of the quantities that a simulation reports in addition to the states."""
        return tuple(self._structure.system.auxiliary)

    @property
    def initial_time(self) -> float:
        """The time at which a simulation starts: the initial value of `t`, or else 0."""
        return self._values.initial_time

    @property
    def system(self) -> EquationSystem:
        """The parsed equation system, reduced by the conservation laws. For internal use by the analyses.

        Access raises `InputError` in the same cases as for `eliminated`.
        """
        return self._structure.system.reduced

    @property
    def eliminated(self) -> Mapping[str, Expr]:
        """The states that conservation laws eliminate, as expressions in the other states and the parameters.

        Access raises `InputError` if the model depends on time, or if the total of a conserved sum is unknown.
        """
        return _to_expressions(self.system.eliminated)

    @property
    def origin(self) -> Origin | None:
        """The function that returns the steps that led to the equations, or None if they were given directly.

        Mainly for internal use, by models that are generated from a game. `derivation` includes its steps.
        """
        return self._structure.origin

    @property
    def derivation(self) -> tuple[DerivationStep, ...]:
        """The steps that present the model: those of `origin`, the definitions, the equations and the Jacobian."""
        if self._derivation is None:
            origin_steps = self.origin() if self.origin else ()
            system = self._structure.system
            self._derivation = (
                *origin_steps,
                *build_equation_steps(system, self._values.parameters.dependents),
                build_jacobian_step(system),
            )
        return self._derivation

    def completions(self, start: Mapping[str, float]) -> dict[str, float]:
        """Compute the initial values that the declared conserved totals determine. For internal use by `simulate`.

        Parameters
        ----------
        start : mapping of str to float
            Initial values that replace those of the model.

        Returns
        -------
        dict of str to float
            The value of each state that a total determines and that neither `start` nor the model gives.

        Raises
        ------
        InputError
            If one of these values is not finite.
        """
        return self._values.infer_initial_values(start)

    def label(self, name: str) -> str:
        """Return the text that figures show for a name.

        Parameters
        ----------
        name : str
            The name of a state, a parameter, a definition, an indicator or an auxiliary quantity.

        Returns
        -------
        str
            The entry of `labels` for `name`, or `name` itself if there is none.
        """
        return self._structure.labels.get(name, name)

    def regime_label(self, states: Sequence[Mapping[str, bool]]) -> str:
        """Return the name of the regime that has the given stable states.

        Parameters
        ----------
        states : sequence of mapping of str to bool
            For each stable state, whether each indicator is positive there.

        Returns
        -------
        str
            The matching `regime_names` and a description of any other states by their indicators, joined by "or".
            Without indicators, a word for the number of states, such as "bistable".

        Examples
        --------
        >>> import dynsys
        >>> model = dynsys.Model({"x": "x - x^3"}, indicators={"high": "x"})
        >>> model.regime_label([{"high": True}, {"high": False}])
        'high or not high'
        """
        return self._structure.regime_names.format_label(states)

    def with_parameters(self, /, **values: Source) -> Model:
        """Return a copy of the model with other parameter values.

        Parameters
        ----------
        **values : float, str or sympy.Expr
            The new value of each parameter to change. An expression in other parameters makes it a dependent
            parameter, and a number makes it independent.

        Returns
        -------
        Model
            The copy, with dependent parameters, bounds and initial values evaluated at the new values.

        Raises
        ------
        InputError
            If a name is not a parameter, an expression is invalid, a value is not finite or is outside its valid
            range, the dependencies form a cycle, or a bound or an initial value becomes invalid.

        Examples
        --------
        >>> import dynsys
        >>> model = dynsys.Model({"x": "a - b*x"}, {"a": 1, "b": 1})
        >>> model.with_parameters(b="2*a").with_parameters(a=3).parameters
        {'a': 3.0, 'b': 6.0}
        """
        return self._copy_with_values(self._values.with_parameters(values))

    def with_bounds(self, /, **bounds: Sequence[Source]) -> Model:
        """Return a copy of the model with other bounds for some of its states.

        Parameters
        ----------
        **bounds : (low, high)
            The new bounds of each state to change, as numbers or expressions in the parameters.

        Returns
        -------
        Model
            The copy. The other states keep their bounds.

        Raises
        ------
        InputError
            If a name is not a state, a bound depends on a state or on time, or a pair is not a finite interval of
            sufficient width.

        Examples
        --------
        >>> import dynsys
        >>> dynsys.Model({"x": "a - x"}, {"a": 2}).with_bounds(x=(0, "3*a")).bounds
        {'x': (0.0, 6.0)}
        """
        return self._copy_with_values(self._values.with_bounds(bounds))

    def freeze(self, /, *names: str, **values: Source) -> Model:
        """Return the model in which some states, or time `t`, are parameters.

        Freezing the slow variables gives the fast subsystem. The equations of the frozen states are removed, and so are
        the declared conserved sums that contain them.

        Parameters
        ----------
        *names : str
            The states to freeze at their initial values.
        **values : float, str or sympy.Expr
            The states to freeze at the given values.

        Returns
        -------
        Model
            The model of the remaining states.

        Raises
        ------
        InputError
            If a name is neither a state nor time, a value is invalid, or no state would remain.

        Examples
        --------
        >>> import dynsys
        >>> model = dynsys.Model({"v": "v - v^3 - w", "w": "0.01*(v - w)"})
        >>> fast = model.freeze(w=0.25)
        >>> fast.states, fast.parameters
        (('v',), {'w': 0.25})
        """
        system = self._structure.system
        initial = self._values.initial | ({system.time_name: self.initial_time} if system.time_name else {})
        sections = freeze_sections(self._values.sources, system, initial, names, values)
        return Model(**sections, name=self.name, ignores_case=self.ignores_case)

    def fixed_parameters(self, varied: Sequence[str]) -> dict[str, float]:
        """Return the values of the parameters that stay constant when some are varied.

        Parameters
        ----------
        varied : sequence of str
            The names of the varied parameters.

        Returns
        -------
        dict of str to float
            The value of each parameter that is not in `varied` and does not depend on one that is.

        Examples
        --------
        >>> import dynsys
        >>> model = dynsys.Model({"x": "a - b*x - c"}, {"a": 1, "b": "2*a", "c": 3})
        >>> model.fixed_parameters(["a"])
        {'c': 3.0}
        """
        return self._values.parameters.get_fixed_values(varied)

    def problem(self, ranges: Mapping[str, Interval] | None = None) -> Problem:
        """Return the model as a problem for the numerical engine. For internal use by the analyses.

        Parameters
        ----------
        ranges : mapping of str to (float, float), optional
            The range of each varied parameter. By default, all parameters are fixed.

        Returns
        -------
        Problem
            The problem whose unknowns are `system.states`, followed by the varied parameters. It is cached, so its
            arrays must not be modified.

        Raises
        ------
        InputError
            If `ranges` is invalid, a state has no bounds, the model depends on time, the total of a conserved sum is
            unknown, or the parameter values make an equation undefined for all states.
        """
        return self._values.get_problem(ranges)

    def motion(self) -> Problem:
        """Return the model as a problem for the integrator. For internal use by simulations.

        Returns
        -------
        Problem
            The cached problem whose unknowns are all `states`, followed by time if the model depends on it. The
            auxiliary quantities take the place of the indicators, and the box is a placeholder.

        Raises
        ------
        InputError
            If the parameter values make an equation undefined for all states.
        """
        return self._values.get_simulation_problem()

    def __repr__(self) -> str:
        lines = [line for step in build_equation_steps(self._structure.system, {}) for line in step.text()]
        dependents = self.ties
        values = [
            f"{name} = {dependents[name]} = {value:g}" if name in dependents else f"{name} = {value:g}"
            for name, value in self.parameters.items()
        ]
        bounds = [f"{state} in [{low:g}, {high:g}]" for state, (low, high) in self.bounds.items()]
        lines += [", ".join(part) for part in (values, bounds) if part]
        return "\n  ".join([f"Model {self.name}", *lines])


def _unpickle_model(cls: type[Model], arguments: dict[str, Any]) -> Model:
    """Recreate a pickled instance of `cls` from the `arguments` of `Model`."""
    model = object.__new__(cls)  # the constructor of a subclass may take other arguments
    Model.__init__(model, **arguments)
    return model


def _to_expressions(formulas: Mapping[str, Formula]) -> Mapping[str, Expr]:
    """Return `formulas` as a read-only mapping of expressions in SymPy's standard functions."""
    return FrozenDict({name: to_standard_sympy(formula.expression) for name, formula in formulas.items()})
