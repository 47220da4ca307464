"""Validation of the mappings that define an opinion game."""

import pytest

from dynsys import Group, InputError, OpinionGame


def test_group_names_need_not_be_identifiers():
    game = OpinionGame({"the few": Group(10, {"the many": 0.2}), "the many": Group(20, {"the many": 0.1})})
    assert [game.parameters[name] for name in ("q11", "q12", "q21", "q22")] == [0, 0.2, 0.2, 0.1]


@pytest.mark.parametrize(
    ("group", "message"),
    [
        (Group(10, {"the fwe": 0.2}), "The links of the few: Unknown group 'the fwe'. Did you mean 'the few'"),
        (Group(10, None), "The links of the few must map group names"),
        (Group(10, {1: 0.2}), "The links of the few must map group names"),
        (Group(10, {"the few": 0.2}, rewards={"silent": 1}), "The rewards of the few: Unknown response 'silent'"),
        (Group(10, {"the few": 0.2}, rewards=[1]), "The rewards of the few must map"),
    ],
)
def test_invalid_mappings_are_rejected(group, message):
    with pytest.raises(InputError, match=message):
        OpinionGame({"the few": group})
