"""One entry of the `plant` section that is being drafted."""

from dataclasses import dataclass, field
from typing import Literal

from plantgate.core.catalog import Column
from plantgate.onboarding.columns import epoch_of
from plantgate.onboarding.survey import Surveyed
from plantgate.sql.phrases import phrases_of

Part = Literal["assets", "thresholds", "telemetry", "incidents", "events"]

_MOST_ATTRIBUTES = 12


@dataclass(slots=True)
class Entry:
    """`selected` gives the SQL for each name that the mapping yields. `guesses` are told to the user.

    Assets that no table lists are the distinct ids of the `united` entries. `respelled` gives metrics other names.
    """

    part: Part
    table: Surveyed
    selected: dict[str, str] = field(default_factory=dict)
    columns: dict[str, Column] = field(default_factory=dict)
    settings: dict[str, str] = field(default_factory=dict)
    units: dict[str, str] = field(default_factory=dict)
    guesses: list[str] = field(default_factory=list)
    united: list["Entry"] = field(default_factory=list)
    respelled: dict[str, str] = field(default_factory=dict)
    only_asset: str | None = None
    distinct: bool = False

    @property
    def sql(self) -> str:
        if self.united:
            return self._union()
        spell, selected = self.table.spell, dict(self.selected)
        if self.respelled:
            cases = " ".join(f"when {_text(old)} then {_text(new)}" for old, new in self.respelled.items())
            selected["metric"] = f"case {selected['metric']} {cases} else {selected['metric']} end"
        items = (sql if sql == spell(name) else f"{sql} as {spell(name)}" for name, sql in selected.items())
        return f"select {'distinct ' * self.distinct}{', '.join(items)} from {self.table.sql_name}"

    def _union(self) -> str:
        types = {entry.columns["asset"].type if "asset" in entry.columns else "text" for entry in self.united}
        alike = "{0}" if len(types) == 1 else phrases_of(self.table.engine.dialect).text
        ids = ((alike.format(entry.selected["asset"]), entry.table.sql_name) for entry in self.united)
        return " union ".join(f"select distinct {id} as id from {table}" for id, table in ids)

    def take(self, **columns: Column | None) -> None:
        for name, column in columns.items():
            if column:
                self.selected[name], self.columns[name] = self.table.spell(column.name), column

    def take_time(self, name: str, column: Column) -> None:
        self.take(**{name: column})
        if epoch := epoch_of(self.table, column):
            self.settings["epoch"] = epoch
            self.guesses.append(f"{column.name} counts {epoch} since 1970.")
        clocks = [each for each in self.table.table.columns if each.type == "time"]
        if column.type == "date" and len(clocks) == 1 and self.table.engine.dialect in ("duckdb", "postgres"):
            self.selected[name] += f" + {self.table.spell(clocks[0].name)}"
            self.columns["clock"] = clocks[0]

    def take_others(self, columns: list[Column], reserved: tuple[str, ...]) -> None:
        """Under their own names, unless such a name has an agreed meaning."""
        others = [column for column in columns if column not in self.columns.values()]
        for column in others[:_MOST_ATTRIBUTES]:
            clashes = column.name.lower() in (*reserved, *self.selected)
            self.take(**{f"{self.table.table.name}_{column.name}" if clashes else column.name: column})

    def constant(self, name: str, text: str) -> None:
        self.selected[name] = _text(text)

    def rename(self, old: str, new: str) -> None:
        self.selected[new], self.columns[new] = self.selected.pop(old), self.columns.pop(old)
        if old in self.units:
            self.units[new] = self.units.pop(old)

    def join_as_id(self, *names: str) -> None:
        """For a table with no id of its own."""
        dialect = self.table.engine.dialect
        parts = [self.selected[name] for name in names if name in self.selected]
        if dialect == "duckdb" and "epoch" not in self.settings:
            stamps = [self.selected.get(name) for name in ("time", "opened")]
            parts = [f"strftime({part}, '%Y%m%dT%H%M%S')" if part in stamps else part for part in parts]
        if dialect == "sqlite":
            sql = " || '-' || ".join(f"ifnull({part}, '')" for part in parts)
        elif dialect == "trino":
            sql = f"concat_ws('-', {', '.join(f'cast({part} as varchar)' for part in parts)})"
        else:
            sql = f"concat_ws('-', {', '.join(parts)})" if len(parts) > 1 else parts[0]
        self.selected = {"id": sql, **self.selected}
        self.guesses.append("It has no id, so one is made from each row's values.")


def _text(text: str) -> str:
    return "'" + text.replace("\\", "/").replace("'", "''") + "'"
