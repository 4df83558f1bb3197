"""What one caller may see and do."""

from dataclasses import dataclass

from plantgate.config.roles import Limits, Role, TableRule
from plantgate.config.settings import Config
from plantgate.core.caller import Caller

UNRESTRICTED = TableRule()


@dataclass(frozen=True, eq=False)
class Access:
    """One role's rights. There is one for each role of a loaded config, so it can key a cache."""

    role_name: str | None
    role: Role
    limits: Limits

    @property
    def restricted(self) -> bool:
        """Whether any rule filters, hides or masks."""
        return any(rule.restricts for rule in self.role.tables.values())

    def may_call(self, tool: str) -> bool:
        return tool in self.role.tools or "*" in self.role.tools

    def may_request(self, action: str) -> bool:
        return action in self.role.actions or (self is not NOBODY and self.role_name is None)

    def may_approve(self, action: str) -> bool:
        return action in self.role.approves or (self is not NOBODY and self.role_name is None)

    def table_rule(self, source: str, schema: str, table: str, *, on_search_path: bool) -> TableRule | None:
        """The rule for a table, or None if the table does not exist for this role."""
        names = [f"{source}.{schema}.{table}"]
        if on_search_path:
            names.append(f"{source}.{table}")
        names += [f"{source}.{schema}.*", f"{source}.*", "*"]
        return next((self.role.tables[name] for name in names if name in self.role.tables), None)


NOBODY = Access(None, Role(), Limits())


class Policy:
    def __init__(self, config: Config) -> None:
        everything = Role(tools=("*",), tables={"*": UNRESTRICTED}, resources=("*",), prompts=("*",))
        self.roles: dict[str | None, Access] = {
            name: Access(name, role, _merged(config.limits, role.limits)) for name, role in config.roles.items()
        } or {None: Access(None, everything, config.limits)}

    def access(self, caller: Caller) -> Access:
        return self.roles.get(caller.role, NOBODY)


def _merged(general: Limits, own: Limits | None) -> Limits:
    return general.model_copy(update={key: getattr(own, key) for key in own.model_fields_set}) if own else general
