"""An opinion game of any number of groups as a model, defined in Python or in a TOML file."""

from collections.abc import Mapping
from typing import Any, NamedTuple

from dynsys.model import Model
from dynsys.model.validation import to_key, validate_known_names, validate_names
from dynsys.social_feedback.group_game import PAPER_REWARDS, RESPONSES, GroupGame
from dynsys.support.errors import InputError
from dynsys.symbolic.parser import Source


class Group(NamedTuple):
    """One group of an `OpinionGame`. Each number may also be an expression in the game's parameters.

    Attributes
    ----------
    size : float or str
        The number of agents.
    links : mapping of str to float or str
        The probability of an edge to an agent of each group, by the name of that group.
    opinion : str, optional
        The opinion of the group, by default its name. Groups with the same opinion agree.
    cost : float or str, optional
        The cost of speaking, by default the game's parameter c.
    beta : float or str, optional
        The inverse temperature of the softmax choice, by default the game's parameter beta.
    rewards : mapping of str to float or str, optional
        The rewards for "silence", "agreement" and "disagreement", each by default the game's.

    Examples
    --------
    >>> import dynsys
    >>> group = dynsys.Group(100, {"all": 0.1}, cost="2*c")
    >>> dynsys.OpinionGame({"all": group}, parameters={"c": 0.25}).parameters["c1"]
    0.5
    """

    size: Source
    links: Mapping[str, Source]
    opinion: str | None = None
    cost: Source | None = None
    beta: Source | None = None
    rewards: Mapping[str, Source] | None = None


class OpinionGame(Model):
    """The mean-field model of groups that learn whether to express their opinion.

    The groups are numbered in order, which gives the states Q1, Q2, ... and the parameters N1,
    q12, c1, beta1 and so on. The game can also be passed to `simulate_agents`.

    Parameters
    ----------
    groups : mapping of str to Group
        The groups, by name. A link probability that only one of two groups gives applies in both
        directions, and one that neither gives is 0.
    rewards : mapping of str to float or str, optional
        The rewards for the responses "silence", "agreement" and "disagreement", before the cost
        is subtracted. The defaults are 0, 1 and -1.
    parameters : mapping of str to float or str, optional
        The values of beta (default 8) and c (default 0), and any further parameters that
        expressions use.
    name : str, default "game"
        The name of the model.

    Raises
    ------
    InputError
        If there is no group, if a name is unknown or a value is invalid, if `parameters` sets a
        parameter that `groups` or `rewards` defines, or if the agents of a group have no neighbors.

    Examples
    --------
    >>> import dynsys
    >>> minority = dynsys.Group(100, {"minority": 0.2, "majority": 0.05})
    >>> majority = dynsys.Group(200, {"majority": 0.05})
    >>> game = dynsys.OpinionGame({"minority": minority, "majority": majority})
    >>> game.states, game.parameters["q21"]
    (('Q1', 'Q2'), 0.05)
    """

    __slots__ = ()

    def __init__(
        self,
        groups: Mapping[str, Group],
        rewards: Mapping[str, Source] | None = None,
        parameters: Mapping[str, Source] | None = None,
        name: str = "game",
    ) -> None:
        groups = _validate_group_table(groups, "groups")
        if not groups or not all(isinstance(group, Group) for group in groups.values()):
            raise InputError("A game needs at least one group, and each value of `groups` must be a Group.")
        custom_reward_groups = [g for g, group in enumerate(groups.values()) if group.rewards is not None]
        opinions = [key if group.opinion is None else str(group.opinion) for key, group in groups.items()]
        game = GroupGame(list(groups), opinions, custom_reward_groups)
        derived = PAPER_REWARDS | validate_known_names(rewards, "rewards", "response", RESPONSES)
        derived |= _resolve_links(game, groups)
        for g, (key, group) in enumerate(groups.items(), 1):
            values = {"N": group.size, "c": group.cost, "beta": group.beta}
            if group.rewards is not None:
                values |= {response: response for response in RESPONSES}
                values |= validate_known_names(group.rewards, f"The rewards of {key}", "response", RESPONSES)
            derived |= {f"{prefix}{g}": value for prefix, value in values.items() if value is not None}
        supplied = {"beta": 8, "c": 0} | validate_names(parameters or {}, "parameters")
        if conflicts := [key for key in supplied if key in derived]:
            raise InputError(f"parameters: '{conflicts[0]}' is set by the groups or the rewards.")
        super().__init__(**game.build_model_arguments(supplied | derived), name=name)
        for g, key in enumerate(groups):
            if not any(game.count_neighbors(g, h).subs(self.parameters) > 0 for h in game.groups):
                raise InputError(f"The agents of {key} have no neighbors. Give the group a positive entry in `links`.")


def build_game(sections: Mapping[str, Any], name: str) -> OpinionGame:
    """Return the game `name` from the parsed `sections` of a TOML file."""
    validate_known_names(sections, "A game", "section", ("groups", "rewards", "parameters"))
    groups = {}
    for key, table in _validate_group_table(sections["groups"], "groups").items():
        fields = validate_known_names(table, f"Group {key}", "key", Group._fields)
        if "size" not in fields:
            raise InputError(f"Group {key} needs a size.")
        groups[key] = Group(links=fields.pop("links", {}), **fields)
    return OpinionGame(groups, sections.get("rewards"), sections.get("parameters"), name)


def _validate_group_table(table: object, title: str) -> Mapping[str, Any]:
    """Return `table` if it is a mapping by group name, which may be any string. `title` names it in the error."""
    if not isinstance(table, Mapping) or not all(isinstance(key, str) for key in table):
        raise InputError(f"{title} must map group names to values, but is {table!r}.")
    return table


def _resolve_links(game: GroupGame, groups: Mapping[str, Group]) -> dict[str, Source]:
    """Return each parameter q_gh: as supplied in `groups`, else equal to q_hg, else 0."""
    supplied = []
    for name, group in groups.items():
        title = f"The links of {name}"
        table = {to_key(key): value for key, value in _validate_group_table(group.links, title).items()}
        supplied.append(validate_known_names(table, title, "group", groups))
    links: dict[str, Source] = {}
    for g, source in enumerate(groups):
        for h, target in enumerate(groups):
            backward = supplied[h].get(source, supplied[g].get(target, 0))
            forward = supplied[g].get(target, backward)
            # A dependent parameter keeps a symmetric link symmetric when its probability is set or varied.
            links[game.links[g][h].name] = game.links[h][g].name if h < g and forward == backward else forward
    return links
