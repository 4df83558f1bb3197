"""Checks at load time that each `{slot}` in the config names a parameter."""

from collections.abc import Collection

from plantgate.actions.templates import slots
from plantgate.core.errors import SetupError
from plantgate.core.suggest import did_you_mean


def check_slots(place: str, template: object, parameters: Collection[str]) -> None:
    for name in slots(template):
        if name not in parameters:
            fix = did_you_mean(name, parameters, "Declare it as a parameter, or remove it.")
            raise SetupError(f"{place}: {{{name}}} is not a parameter. {fix}")
