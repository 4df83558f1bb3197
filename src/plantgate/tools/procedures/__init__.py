"""Python functions from the config's `modules`, as tools and actions.

A module imports `declare` and `context` by way of `plantgate`. The rest is loaded only if there is one.
"""

from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from plantgate.actions.action import Action
    from plantgate.tools.procedures.served import Procedures
    from plantgate.tools.services import Services
    from plantgate.tools.tool import Tool


def tools(services: "Services") -> "list[Tool]":
    return _procedures(services).tools if services.config.modules else []


def procedure_actions(services: "Services") -> "list[Action]":
    return _procedures(services).actions if services.config.modules else []


def _procedures(services: "Services") -> "Procedures":
    from plantgate.tools.procedures.served import Procedures

    return services.shared(Procedures)
