"""What one caller may see and do."""

from dataclasses import dataclass
from functools import cached_property

from plantgate.config.roles import Limits, Role, TableRule
from plantgate.config.settings import Config
from plantgate.core.caller import Caller

UNRESTRICTED = TableRule()


@dataclass(frozen=True, eq=False)
class Access:
    """One role's rights. There is one for each role of a loaded config, so it can key a cache.

    `every_action` belongs to the one caller of a config with no roles: no role gets actions by wildcard.
    """

    role_name: str | None
    role: Role
    limits: Limits
    every_action: bool = False

    @cached_property
    def restricted(self) -> bool:
        """Whether any rule filters, hides or masks."""
        return any(rule.restricts for rule in self.role.tables.values())

    def may_call(self, tool: str) -> bool:
        return _lists(self.role.tools, tool)

    def may_read_guide(self, guide: str) -> bool:
        return _lists(self.role.resources, guide) or self._has_by_default("resources")

    def may_use_prompt(self, prompt: str) -> bool:
        return _lists(self.role.prompts, prompt) or self._has_by_default("prompts")

    def _has_by_default(self, key: str) -> bool:
        """A role with every tool and every table has every guide and prompt, unless it lists its own."""
        has_everything = "*" in self.role.tools and "*" in self.role.tables and not self.restricted
        return has_everything and key not in self.role.model_fields_set

    def may_request(self, action: str) -> bool:
        return self.every_action or action in self.role.actions

    def may_approve(self, action: str) -> bool:
        return self.every_action or action in self.role.approves

    def sees_any_of(self, source: str) -> bool:
        return any(grant == "*" or grant.startswith(f"{source}.") for grant in self.role.tables)

    def sees_all_of(self, source: str) -> bool:
        return not self.restricted and ("*" in self.role.tables or f"{source}.*" in self.role.tables)

    def table_rule(
        self, source: str, schema: str, table: str, *, on_search_path: bool, exactly: bool = False
    ) -> TableRule | None:
        """The rule for a table, or None if the table does not exist for this role.

        Every grant that names the table applies, whatever its case, so that no rule is missed.
        `exactly` is for a table whose name differs from another's only in case.
        """
        names = [f"{source}.{schema}.{table}", *([f"{source}.{table}"] if on_search_path else [])]
        if rules := self._rules(source, names, exactly):
            return _all_of(rules)
        wildcards = self._rules(source, [f"{source}.{schema}.*", f"{source}.*", "*"], exactly=False)
        # Any other wildcard would hand a restricted role each new view, unfiltered.
        usable = [rule for rule in wildcards if rule.where is not None or not self.restricted]
        return _all_of(usable) if usable else None

    def _rules(self, source: str, names: list[str], exactly: bool) -> list[TableRule]:
        grants = [grant for name in names for grant in self._grants.get(name.casefold(), ())]
        return [
            self.role.tables[grant]
            for grant in grants
            if grant in names or (not exactly and grant.startswith(f"{source}."))
        ]

    @cached_property
    def _grants(self) -> dict[str, list[str]]:
        grants: dict[str, list[str]] = {}
        for grant in self.role.tables:
            grants.setdefault(grant.casefold(), []).append(grant)
        return grants


NOBODY = Access(None, Role(), Limits())


class Policy:
    def __init__(self, config: Config) -> None:
        everything = Role(tools=("*",), tables={"*": UNRESTRICTED})
        self.roles: dict[str | None, Access] = {
            name: Access(name, role, _merged(config.limits, role.limits)) for name, role in config.roles.items()
        } or {None: Access(None, everything, config.limits, every_action=True)}

    def access(self, caller: Caller) -> Access:
        return self.roles.get(caller.role, NOBODY)


def _lists(granted: tuple[str, ...], name: str) -> bool:
    return name in granted or "*" in granted


def _all_of(rules: list[TableRule]) -> TableRule:
    if len(rules) == 1:
        return rules[0]
    # The line break ends any comment that closes a condition.
    conditions = [f"({rule.where}\n)" for rule in rules if rule.where is not None]
    return TableRule(
        where=" AND ".join(conditions) or None,
        hide=tuple(column for rule in rules for column in rule.hide),
        mask=tuple(column for rule in rules for column in rule.mask),
    )


def _merged(general: Limits, own: Limits | None) -> Limits:
    return general.model_copy(update={key: getattr(own, key) for key in own.model_fields_set}) if own else general
