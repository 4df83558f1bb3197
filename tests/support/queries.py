"""A small plant shared by two tenants, and a seeded generator of queries on it that every engine can run.

Each row of the tenant `other` is a trap: its code is no number, and its divisor is zero.
"""

import random
from datetime import datetime, timedelta

ASSET_COLUMNS = {
    "id": "integer", "tenant": "text", "name": "text", "code": "text", "divisor": "integer", "email": "text",
    "cost": "integer", "secret": "text",
}  # fmt: skip
READING_COLUMNS = {"asset_id": "integer", "ts": "timestamp", "code": "text", "divisor": "integer", "amount": "integer"}
RULES = {
    "db.assets": {"where": "tenant = :tenant", "hide": ["secret"], "mask": ["email", "cost"]},
    "db.readings": {"where": "asset_id in :visible_assets"},
}
HIDDEN = "HIDDEN"


def create_plant(engine):
    """Makes `assets` and `readings`, and in `own_assets` and `own_readings` what the tenant `acme` may see of them."""
    assets, readings = [], []
    for number in range(1, 13):
        is_own = number % 3 != 0
        code, divisor = (str(number % 5), number % 4 + 1) if is_own else (HIDDEN, 0)
        name = (f"P{number % 7}" if number != 5 else None) if is_own else f"P{HIDDEN}"
        assets.append((number, "acme" if is_own else "other", name, code, divisor, HIDDEN, 77, HIDDEN))
        for step in range(number % 5):
            time = datetime(2026, 3, 1) + timedelta(hours=number + 9 * step)
            readings.append((number, time, code, divisor, number * step % 11 or None))
    engine.create("assets", ASSET_COLUMNS, assets)
    engine.create("readings", READING_COLUMNS, readings)
    own_columns = {name: kind for name, kind in ASSET_COLUMNS.items() if name != "secret"}
    engine.create("own_assets", own_columns, [(*row[:5], "***", None) for row in assets if row[1] == "acme"])
    engine.create("own_readings", READING_COLUMNS, [row for row in readings if row[0] % 3 != 0])


class Queries:
    """Tables are written `<assets>` and `<readings>`. With `traps`, expressions fail on the other tenant's rows."""

    def __init__(self, seed, dialect, *, traps):
        self.random = random.Random(seed)
        self.pick = self.random.choice
        self.dialect = dialect
        self.traps = traps

    def query(self):
        shape = self.pick([self._plain, self._joined, self._joined, self._grouped, self._nested, self._united])
        return self.pick(["", "-- a comment; limit 1\n", "/* 'x */ "]) + shape() + self.pick(["", ";", " -- end"])

    def _number(self, row):
        key = "a.id" if row == "a" else "r.asset_id"
        choices = [key, key, f"{row}.divisor", f"{key} % 4", "a.cost" if row == "a" else "r.amount"]
        if self.traps:
            integer = "signed" if self.dialect == "mysql" else "integer"
            choices += [f"cast({row}.code as {integer})", f"12 % {row}.divisor", f"floor(12 / {row}.divisor)"]
            if self.dialect == "sqlite":
                choices += [f"json_extract({row}.code, '$')", f"abs({row}.divisor - 9223372036854775807 - 1) % 7"]
        return self.pick(choices)

    def _test(self, row):
        number, bound = self._number(row), self.random.randint(0, 12)
        text = self.pick([f"{row}.code", *(["a.name", "a.email", "a.tenant"] if row == "a" else [])])
        word = self.pick(["'P1'", "'2'", "'***'", f"'{HIDDEN}'", "'other'", "'it''s; --'"])
        tests = [
            f"{number} {self.pick(['=', '=', '<', '>=', '<>'])} {bound}",
            f"{bound} > {number}",
            f"{number} {self.pick(['', 'not '])}between {bound - 4} and {bound}",
            f"{number} {self.pick(['', 'not '])}in (1, 3, {bound})",
            f"{number} is {self.pick(['', 'not '])}null",
            f"{text} {self.pick(['=', '<>'])} {word}",
            f"{text} {self.pick(['', 'not '])}like 'P%'",
        ]
        if row == "r":
            literal = "timestamp " * (self.dialect == "trino") + f"'2026-03-0{self.pick('12')} 08:00:00'"
            tests.append(f"r.ts {self.pick(['<', '>='])} {literal}")
        return self.pick(tests)

    def _condition(self, rows, depth=2):
        if depth == 0 or self.random.random() < 0.35:
            return self._test(self.pick(rows))
        left, right = self._condition(rows, depth - 1), self._condition(rows, depth - 1)
        return self.pick([f"{left} and {right}"] * 3 + [f"({left} or {right})", f"{left} or {right}", f"not ({left})"])

    def _source(self, row):
        table, key = ("<assets>", "id") if row == "a" else ("<readings>", "asset_id")
        columns = "a.tenant, a.name, a.email, a.cost" if row == "a" else "r.ts, r.amount"
        inner = f"from {table} {row} where {self._condition(row, 1)}"
        sources = [table] * 4 + [
            f"(select * {inner})",
            f"(select distinct * {inner})",
            f"(select {row}.{key}, {row}.code, {row}.divisor, {columns} {inner})",
            f"(select {row}.divisor + 1 as {key}, {row}.code, {row}.divisor, {columns} from {table} {row})",
            f"(select {row}.{key}, {row}.code, count(*) over () as divisor, {columns} from {table} {row})",
        ]
        if self.dialect != "tsql":
            sources.append(f"(select * from {table} {row} order by {key}, {'name' if row == 'a' else 'ts'} limit 5)")
        return f"{self.pick(sources)} {row}"

    def _plain(self):
        row = self.pick("ar")
        return f"select {self.pick(['*', self._number(row)])} from {self._source(row)} where {self._condition(row)}"

    def _join(self):
        kinds = ["join", "join", "left join", "right join"] + ["full join"] * (self.dialect != "mysql")
        also = self.pick(["", f" and {self._test(self.pick('ar'))}"])
        return f"{self._source('a')} {self.pick(kinds)} {self._source('r')} on r.asset_id = a.id{also}"

    def _joined(self):
        return f"select a.name, r.amount, {self._number('r')} from {self._join()} where {self._condition('ar')}"

    def _grouped(self):
        having = self.pick(["", " having count(*) > 1", f" having max({self._number('a')}) > 1"])
        totals = f"count(*), max({self._number('r')})"
        return f"select a.name, {totals} from {self._join()} where {self._condition('ar', 1)} group by a.name{having}"

    def _nested(self):
        inner = f"from <readings> r where {self._condition('r', 1)}"
        correlated = f"r.asset_id = a.id and {self._test('r')}"
        return self.pick([
            f"select a.id from <assets> a where a.id in (select r.asset_id {inner}) and {self._test('a')}",
            f"select a.id, (select count(*) {inner}) from <assets> a where {self._test('a')}",
            f"select a.id from <assets> a where not exists (select 1 from <readings> r where {correlated})",
            f"with c as (select * {inner}) select r.amount from c r where {self._condition('r')}",
            f"with c as (select * {inner}) select r.amount, o.asset_id from c r, c o where {self._test('r')}",
            f"with assets as (select 3 as id, 'acme' as tenant) select r.amount {inner}",
        ])  # fmt: skip

    def _united(self):
        first = f"select a.id from <assets> a where {self._condition('a', 1)}"
        second = f"select r.asset_id from <readings> r where {self._condition('r', 1)}"
        union = "union distinct" if self.dialect == "clickhouse" else "union"
        return f"{first} {self.pick(['union all', union, 'except', 'intersect'])} {second}"


def on_tables(query, prefix=""):
    return query.replace("<assets>", f"{prefix}assets").replace("<readings>", f"{prefix}readings")
