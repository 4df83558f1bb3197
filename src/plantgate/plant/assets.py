"""The plant's assets, as each caller sees them. Nothing is cached: every answer is read under the caller's policy."""

import asyncio
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, field, replace
from typing import Any

from plantgate.core.errors import Code, GateError
from plantgate.core.query import Rows
from plantgate.plant.clock import Values
from plantgate.plant.filters import MOST_WORDS, all_of, has_id, mentions, text_columns
from plantgate.plant.labels import Labels, best_fits, near_ids, near_search, sure_fragments
from plantgate.plant.mentioned import MentionedAssets
from plantgate.plant.relation import MappedSelect, Relation, id_text
from plantgate.reading.reader import Databases, Reader, Statement

AGREED = ("id", "name", "parent", "alias")
MOST_ROWS = 1_000_000
LONGEST_LABEL = 500

_MOST_CANDIDATES = 10
_ROWS_WORTH_A_THREAD = 200


@dataclass(frozen=True, slots=True)
class Asset:
    """`id` and `parent` are text, whatever their columns' types.

    `parent` may name an asset that the caller cannot see: pass through `Assets.fit_to_show` before showing it.
    """

    id: str
    name: str | None = None
    parent: str | None = None
    attributes: Mapping[str, Any] = field(default_factory=dict)
    aliases: tuple[str, ...] = ()


@dataclass(frozen=True, slots=True)
class AssetPage:
    assets: list[Asset]
    total: int
    more: bool


class Assets:
    """With no `plant.assets`, the assets are the ids that readings and thresholds mention."""

    def __init__(self, databases: Databases) -> None:
        config = databases.config
        mapped = config.plant.assets
        self.mapping = MappedSelect(config, ("plant", "assets"), mapped, required=("id",)) if mapped else None
        self._mentioned = MentionedAssets(databases)

    @property
    def reads(self) -> tuple[Statement, ...]:
        """For the `reads` of a tool that takes an asset."""
        return (self.mapping.statement,) if self.mapping else ()

    async def resolve(self, reader: Reader, typed: str) -> Asset:
        """By id, or else by the one id, name or alias that fits best."""
        if asset := await self._with_id(reader, typed):
            return asset
        fits = await self._fits(reader, typed)
        if len(fits) == 1 and (asset := await self._with_id(reader, fits[0])):
            return asset
        if len(fits) > 1:
            raise await self._ambiguous(reader, typed, fits)
        raise await self._not_found(reader, typed, [])

    async def exact(self, reader: Reader, id: str) -> Asset:
        """By id alone, letter for letter. What `resolve` would have guessed is only suggested."""
        if asset := await self._with_id(reader, id):
            return asset
        raise await self._not_found(reader, id, await self._fits(reader, id))

    async def visible(self, reader: Reader) -> list[Asset]:
        if self.mapping is None:
            return [Asset(id) for id in await self._mentioned.ids(reader)]
        return await _assets(reader, await self.mapping.open(reader), "1 = 1", Values())

    async def page(
        self, reader: Reader, words: Sequence[str], parent: Asset | None, after: str | None, size: int
    ) -> AssetPage:
        """Up to `size` assets in the order of their ids, from the one that follows `after`."""
        assert self.mapping
        relation = await self.mapping.open(reader)
        values = Values()
        searched = [*_label_columns(relation), *text_columns(relation, *AGREED)]
        conditions = mentions(relation, values, searched, words)
        id_column = relation.column("id")
        conditions.append(f"{id_column} IS NOT NULL")
        if parent:
            conditions.append(has_id(relation, values, "parent", [parent.id]) if relation.has("parent") else "1 = 0")
        matching = f"FROM {relation.table} WHERE {all_of(conditions)}"

        # The ids come first because an asset may have many rows, and a page must not end among them.
        keys = relation.keys("id", [] if after is None else [after])
        onward = f" AND {id_column} > {values.bind(keys[0])}" if keys else ""
        limit = self.mapping.phrases.page.format(rows=size + 1, skip=0)
        sql = f"SELECT {id_column} {matching}{onward} GROUP BY {id_column} ORDER BY {id_column} {limit}"
        found = await relation.read(reader, sql, values, rows=size)
        total = len(found.rows)
        if found.more or keys:
            counted = await relation.read(reader, f"SELECT count(DISTINCT {id_column}) {matching}", values, rows=1)
            total = counted.rows[0][0]
        ids = [_listable_id(relation, key) for (key,) in found.rows]
        return AssetPage(await self.with_ids(reader, ids), total, found.more)

    async def respelled(self, reader: Reader, words: Sequence[str]) -> str | None:
        """The search that was probably meant by one which found nothing."""
        every = await self._labels(reader)
        return await asyncio.to_thread(lambda: near_search(words, _as_labels(every)))

    async def with_ids(self, reader: Reader, ids: Sequence[str]) -> list[Asset]:
        """Those of these ids that the caller can see."""
        if self.mapping is None:
            return [Asset(id) for id in ids if await self._mentioned.has(reader, id)]
        relation = await self.mapping.open(reader)
        if not relation.keys("id", ids):
            return []
        values = Values()
        return await _assets(reader, relation, has_id(relation, values, "id", ids), values)

    async def fit_to_show(self, reader: Reader, assets: Sequence[Asset]) -> list[Asset]:
        """A parent that the caller cannot see is dropped, and so is one that does not exist."""
        seen = {asset.id for asset in assets}
        unsure = sorted({asset.parent for asset in assets if asset.parent is not None} - seen)
        seen.update(asset.id for asset in await self.with_ids(reader, unsure))
        return [asset if asset.parent in seen else replace(asset, parent=None) for asset in assets]

    async def _with_id(self, reader: Reader, id: str) -> Asset | None:
        if len(id) > LONGEST_LABEL:
            message = f"An asset's id or name has at most {LONGEST_LABEL} characters."
            raise GateError(Code.INVALID_ARGUMENTS, message, "Give one asset's id.")
        # The engine's `=` may ignore case.
        return next((asset for asset in await self.with_ids(reader, [id]) if asset.id == id), None)

    async def _fits(self, reader: Reader, typed: str) -> list[str]:
        candidates = await self._labels(reader, sure_fragments(typed)[:MOST_WORDS])
        return await asyncio.to_thread(lambda: best_fits(typed, _as_labels(candidates)))

    async def _labels(self, reader: Reader, holding: Iterable[str] = ()) -> Sequence[tuple[Any, ...]]:
        if self.mapping is None:
            return [(id,) for id in await self._mentioned.ids(reader)]
        relation = await self.mapping.open(reader)
        names, values = _label_columns(relation), Values()
        where = all_of(mentions(relation, values, names, holding))
        return (await _rows(reader, relation, ", ".join(map(relation.column, names)), where, values)).rows

    async def _ambiguous(self, reader: Reader, typed: str, fits: list[str]) -> GateError:
        shown = await self.with_ids(reader, sorted(fits)[:_MOST_CANDIDATES])
        listed = ", ".join(f"{asset.id} ({asset.name})" if asset.name else asset.id for asset in shown)
        rest = f" and {len(fits) - len(shown)} more" if len(fits) > len(shown) else ""
        return GateError(Code.INVALID_ARGUMENTS, f"{len(fits)} assets fit {typed}.", f"Give one id: {listed}{rest}.")

    async def _not_found(self, reader: Reader, typed: str, fits: list[str]) -> GateError:
        near = sorted(fits)[:_MOST_CANDIDATES]
        if not near:
            every = await self._labels(reader)
            near = await asyncio.to_thread(lambda: near_ids(typed, _as_labels(every)))
        searchable = self.mapping and reader.access.may_call("find_assets")
        otherwise = "Search for it with find_assets." if searchable else "Check its id."
        return GateError(
            Code.NOT_FOUND, f"No asset {typed}.", f"Did you mean {' or '.join(near)}?" if near else otherwise
        )


def _listable_id(relation: Relation, key: object) -> str:
    """An id that cannot be looked up by its text would drop out of its page unnoticed."""
    id = id_text(key)
    keys = relation.keys("id", [id])
    is_number = isinstance(key, int | float)
    if not keys or (is_number and key not in keys) or (isinstance(key, str) and isinstance(keys[0], int)):
        raise relation.mapping.problem("has ids that are not all text, or all whole numbers.", "Cast them to text.")
    return id


def _label_columns(relation: Relation) -> list[str]:
    return list(filter(relation.has, ("id", "name", "alias")))


def _as_labels(rows: Iterable[tuple[Any, ...]]) -> list[Labels]:
    return [tuple(id_text(cell) for cell in row if cell is not None) for row in rows if row[0] is not None]


async def _rows(reader: Reader, relation: Relation, columns: str, rest: str, values: Values) -> Rows:
    found = await relation.read(reader, f"SELECT {columns} FROM {relation.table} WHERE {rest}", values, rows=MOST_ROWS)
    if found.more:
        raise relation.mapping.problem(f"has over {MOST_ROWS:,} rows.", "Make it yield one row for each asset.")
    return found


async def _assets(reader: Reader, relation: Relation, where: str, values: Values) -> list[Asset]:
    names = [*filter(relation.has, AGREED), *relation.others(*AGREED)]
    columns = ", ".join(map(relation.column, names))
    rows = (await _rows(reader, relation, columns, f"{where} ORDER BY {relation.column('id')}", values)).rows
    return (
        await asyncio.to_thread(_gathered, names, rows) if len(rows) > _ROWS_WORTH_A_THREAD else _gathered(names, rows)
    )


def _gathered(names: Sequence[str], rows: Sequence[tuple[Any, ...]]) -> list[Asset]:
    """One asset for each id. Of its further rows, only the aliases count."""
    firsts: dict[str, dict[str, Any]] = {}
    aliases: dict[str, set[str]] = {}
    for row in rows:
        cells = dict(zip(names, row, strict=True))
        if (key := cells.pop("id")) is None:
            continue
        id = id_text(key)
        if alias := _text(cells.pop("alias", None)):
            aliases.setdefault(id, set()).add(alias)
        firsts.setdefault(id, cells)
    return [
        Asset(
            id,
            _text(cells.pop("name", None)),
            _text(cells.pop("parent", None)),
            cells,
            tuple(sorted(aliases.get(id, ()))),
        )
        for id, cells in firsts.items()
    ]


def _text(cell: object) -> str | None:
    return None if cell is None else id_text(cell)
