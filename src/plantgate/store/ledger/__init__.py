"""The action ledger: what was asked, who decided, and what came of it.

Every change is one statement that names the status it expects, so processes need no lock but the
database's own. SQLite and PostgreSQL run the same statements.

That statement also lists the new status under `unaudited`, where it stays until the audit trail has it.
"""

import secrets
from dataclasses import fields, replace
from pathlib import Path
from time import time
from typing import Any, Protocol

import orjson

from plantgate.config.settings import Config
from plantgate.core.errors import Code, GateError
from plantgate.store.ledger.entry import REACHED_FROM, Entry, Request, Status

FORMAT = "1"

_SCHEMA = """
create table if not exists plantgate_actions (
    id text primary key,
    caller text not null,
    key text not null,
    action text not null,
    target text not null,
    status text not null,
    created double precision not null,
    lapses double precision,
    request text not null,
    decided_by text,
    started double precision,
    notice text,
    result text not null,
    unaudited text not null default '',
    touched double precision,
    unique (caller, key)
);
create index if not exists plantgate_actions_waiting on plantgate_actions (lapses) where lapses is not null;
create index if not exists plantgate_actions_started on plantgate_actions (action, target, started)
    where started is not null;
create index if not exists plantgate_actions_unaudited on plantgate_actions (touched) where unaudited <> '';
create table if not exists plantgate_ledger (format text primary key, secret text not null);
"""
_COLUMNS = [field.name for field in fields(Entry)]
_SELECT = f"select {', '.join(_COLUMNS)} from plantgate_actions"


class Store(Protocol):
    """Runs statements with `$1` placeholders. A change is on disk when `execute` returns."""

    async def execute(self, sql: str, *values: object) -> list[tuple[Any, ...]]: ...

    async def has_table(self, name: str) -> bool: ...

    async def set_up(self, script: str) -> None:
        """Runs the statements as one transaction, one process at a time."""

    async def close(self) -> None: ...


def open_store(config: Config) -> Store:
    if isinstance(config.state, Path):
        from plantgate.store.ledger.sqlite import SqliteStore

        return SqliteStore(config.state / "ledger.sqlite")
    from plantgate.store.ledger.postgres import PostgresStore

    return PostgresStore(config.state)


class Ledger:
    """Makes its tables on first use."""

    def __init__(self, store: Store) -> None:
        self._store = store
        self._secret: str | None = None

    async def secret(self) -> str:
        """Random, and the same for every process that shares this ledger."""
        if self._secret is None:
            self._secret = await self._open()
        return self._secret

    async def add(self, entry: Entry) -> bool:
        """False if the caller has already used the key."""
        slots = ", ".join(f"${number}" for number in range(1, len(_COLUMNS) + 3))
        added = await self._execute(
            f"insert into plantgate_actions ({', '.join(_COLUMNS)}, unaudited, touched) values ({slots})"
            " on conflict (caller, key) do nothing returning id",
            *(_stored(column, getattr(entry, column)) for column in _COLUMNS),
            f"{entry.status} ",
            time(),
        )
        return bool(added)

    async def move(self, entry: Entry, status: Status, lapses: float | None = None, **changes: Any) -> Entry | None:
        """The entry in its new status, or None if it is no longer as it was read."""
        if entry.status not in REACHED_FROM[status]:
            raise ValueError(f"An action cannot go from {entry.status} to {status}.")
        changes |= {"status": status, "lapses": lapses}
        assignments = ", ".join(f"{column} = ${number}" for number, column in enumerate(changes, start=6))
        moved = await self._execute(
            f"update plantgate_actions set {assignments}, unaudited = unaudited || $4, touched = $5"
            " where id = $1 and status = $2 and coalesce(lapses, 0) = $3 returning id",
            entry.id,
            entry.status.value,
            entry.lapses or 0.0,
            f"{status} ",
            time(),
            *(_stored(column, value) for column, value in changes.items()),
        )
        return replace(entry, **changes) if moved else None

    async def renew(self, entry: Entry, lapses: float) -> None:
        """The runner's sign of life."""
        await self._execute(
            "update plantgate_actions set lapses = $2 where id = $1 and status = 'running'", entry.id, lapses
        )

    async def mark_audited(self, entry: Entry) -> None:
        await self._execute(
            "update plantgate_actions set unaudited = replace(unaudited, $2, '') where id = $1",
            entry.id,
            f"{entry.status} ",
        )

    async def claim_unaudited(self, before: float) -> list[Entry]:
        """An entry in each status that it took and that the trail may lack. Only one process gets them."""
        overdue = "where unaudited <> '' and touched < $1"
        # Looking first spares nearly every call a write lock. The order keeps PostgreSQL on the index.
        if not await self._first(f"{overdue} order by touched limit 1", before):
            return []
        claim = f"update plantgate_actions set touched = $2 {overdue} returning unaudited, {', '.join(_COLUMNS)}"
        rows = await self._execute(claim, before, time())
        return [replace(_entry(row[1:]), status=Status(step)) for row in rows for step in row[0].split()]

    async def get(self, action_id: str) -> Entry | None:
        return await self._first("where id = $1", action_id)

    async def find(self, caller: str, key: str) -> Entry | None:
        return await self._first("where caller = $1 and key = $2", caller, key)

    async def waiting(self) -> list[Entry]:
        """Every entry that is not final, the first to lapse first."""
        return await self._entries("where lapses is not null order by lapses")

    async def count_waiting(self, caller: str, now: float) -> int:
        # Joining to '' keeps the planner off the index by caller, which holds all of their history.
        rows = await self._execute(
            "select count(*) from plantgate_actions where lapses > $2 and caller || '' = $1", caller, now
        )
        return int(rows[0][0])

    async def has_twin(self, entry: Entry, now: float) -> bool:
        """Whether another request for the same action and target is waiting too."""
        clauses = "where lapses > $1 and action = $2 and target = $3 and id <> $4 limit 1"
        return bool(await self._first(clauses, now, entry.action, entry.target, entry.id))

    async def runs_since(self, action: str, target: str, since: float) -> list[Entry]:
        """The latest few that may have had an effect, newest first."""
        return await self._entries(
            "where action = $1 and target = $2 and started > $3 and status <> 'failed' order by started desc limit 10",
            action,
            target,
            since,
        )

    async def close(self) -> None:
        await self._store.close()

    async def _open(self) -> str:
        if not await self._store.has_table("plantgate_ledger"):
            first_row = f"insert into plantgate_ledger values ('{FORMAT}', '{secrets.token_hex(32)}')"
            await self._store.set_up(f"{_SCHEMA}{first_row} on conflict do nothing;")
        [(found, secret)] = await self._store.execute("select format, secret from plantgate_ledger")
        if found != FORMAT:
            raise GateError(
                Code.SOURCE_UNAVAILABLE,
                f"The action ledger has format {found}, and this version of Plantgate reads format {FORMAT}.",
                "Run the version that wrote the ledger, or a later one.",
            )
        return str(secret)

    async def _execute(self, sql: str, *values: object) -> list[tuple[Any, ...]]:
        await self.secret()
        return await self._store.execute(sql, *values)

    async def _entries(self, clauses: str, *values: object) -> list[Entry]:
        return [_entry(row) for row in await self._execute(f"{_SELECT} {clauses}", *values)]

    async def _first(self, clauses: str, *values: object) -> Entry | None:
        return next(iter(await self._entries(clauses, *values)), None)


def _stored(column: str, value: object) -> object:
    if column in ("request", "result"):
        return orjson.dumps(value).decode()
    return value.value if isinstance(value, Status) else value


def _entry(row: tuple[Any, ...]) -> Entry:
    stored = dict(zip(_COLUMNS, row, strict=True))
    stored["status"] = Status(stored["status"])
    stored["request"] = Request(**orjson.loads(stored["request"]))
    stored["result"] = orjson.loads(stored["result"])
    return Entry(**stored)
