"""Sheets of text into one typed table.

Types are chosen from the first rows, and the table is written in one pass that also keeps every cell which did not
fit. Those cells join the examples. If they change a choice the pass is repeated, and if not they are reported.
"""

from collections import defaultdict
from collections.abc import Iterable, Sequence
from itertools import groupby, islice
from typing import NamedTuple

import duckdb

from plantgate.core.suggest import did_you_mean
from plantgate.sources.duckdb.text import identifier, literal
from plantgate.sources.files.columns import TEXT, choose_reading
from plantgate.sources.files.lines import LONGEST_LINE
from plantgate.sources.files.names import names_a_label, split_unit, unnamed
from plantgate.sources.files.numbers import proofs
from plantgate.sources.files.options import Findings, Options, counted, quoted, unreadable
from plantgate.sources.files.reading import CELL, Reading, UndecidedError, exact_path, sql_list
from plantgate.sources.files.sheet import Sheet

_SAMPLE_ROWS = 2000
_EXAMPLES = 200
_SHAPE = str.maketrans("012345678", "999999999")
_MOST_PASSES = 6
_COPY_LINE_END = r"new_line = '\n',"
_MISFITS = identifier("\x1fmisfits")


class _Misfit(NamedTuple):
    text: str
    cells: int
    first_row: int


class Conversion:
    def __init__(self, connection: duckdb.DuckDBPyConnection, sheets: Sequence[Sheet], options: Options) -> None:
        self._run = connection.execute
        self._sheets = sheets
        self._options = options
        spellings = {name.lower(): name for sheet in reversed(sheets) for name in sheet.names}
        self._names = list(dict.fromkeys(spellings[name.lower()] for sheet in sheets for name in sheet.names))
        self._examples: list[dict[str, None]] = [{} for _ in self._names]
        self._cells = " UNION ALL ".join(self._select(list(alike)) for _, alike in groupby(sheets, self._shape))
        self._late_text: dict[int, _Misfit] = {}
        self._check_options()

    def run(self) -> Findings:
        sample = self._run(f"FROM ({self._cells}) LIMIT {_SAMPLE_ROWS}").fetchall()
        for at, examples in enumerate(self._examples):
            examples |= _varied((row[at] for row in sample), _EXAMPLES)
        readings = self._choose()
        for passes in range(1, _MOST_PASSES + 1):
            self._write(readings)
            misfits = self._misfits()
            known = list(map(len, self._examples))
            self._add_misfits(misfits)
            self._add_late_numbers(readings)
            revised = self._choose() if list(map(len, self._examples)) != known else readings
            for at, found in misfits.items():
                if revised[at] == TEXT and known[at] and not names_a_label(self._names[at]):
                    self._late_text[at] = found[0]
            same = [reading.sql for reading in revised] == [reading.sql for reading in readings]
            if same or passes == _MOST_PASSES:
                break
            readings = revised
        self._run(f"ALTER TABLE data DROP COLUMN {_MISFITS}")
        self._drop_unnamed_and_empty()
        return self._findings(revised if same else readings, misfits)

    def _check_options(self) -> None:
        known = [name.lower() for name in self._names]
        for name in self._options.text:
            if name.lower() not in known:
                fix = did_you_mean(name, self._names, "Correct `text`.")
                raise unreadable(f"`text` lists {name!r}, which is not a column.", fix)
        if (self._options.file_column or "").lower() in known:
            raise unreadable(f"It has a column {self._options.file_column} already.", "Choose another `file_column`.")

    def _shape(self, sheet: Sheet) -> object:
        return sheet.names, sheet.direct, sheet.separator, sheet.skip, self._options.file_column and sheet.origin

    def _select(self, alike: list[Sheet]) -> str:
        """Gives c0, c1... in the table's order of columns, then the file's name."""
        sheet = alike[0]
        own = {name.lower(): f"raw{at}" for at, name in enumerate(sheet.names)}
        cells = [own.get(name.lower(), "CAST(NULL AS VARCHAR)") for name in self._names]
        if missing := sql_list(self._options.missing):
            cells = [f"CASE WHEN trim({cell}) NOT IN ({missing}) THEN {cell} END" for cell in cells]
        scan = f"""read_csv(
            [{sql_list([exact_path(each.text) for each in alike])}], auto_detect = false, header = false,
            columns = {{{", ".join(f"{raw}: 'VARCHAR'" for raw in own.values())}}}, hive_partitioning = false,
            delim = {literal(sheet.separator)}, quote = '"', escape = '"', skip = {sheet.skip}, compression = 'none',
            strict_mode = true, null_padding = {not sheet.direct}, parallel = {sheet.direct},
            {"" if sheet.direct else _COPY_LINE_END} max_line_size = {LONGEST_LINE * (1 if sheet.direct else 8)})"""
        if sheet.direct:
            # A blank row, a comment or a repeated header stops the read, and the file is tidied after all.
            blank = f"trim(concat({', '.join(own.values())})) = ''"
            heading = literal(sheet.first_header_cell)
            odd = f"raw0 = {heading} OR CASE WHEN raw0 IS NULL OR raw0 < '!' THEN {blank} END"
            scan += f" WHERE CASE WHEN {odd} THEN error('irregular row') ELSE true END"
        selected = ", ".join(f"{cell} AS c{at}" for at, cell in enumerate(cells))
        return f"SELECT {selected}, {literal(sheet.origin.stem)} AS origin FROM {scan}"

    def _choose(self) -> list[Reading]:
        measured = (each for name, each in zip(self._names, self._examples, strict=True) if not names_a_label(name))
        marks = {mark for examples in measured for mark in proofs(examples)}
        return [self._choose_one(at, marks) for at in range(len(self._names))]

    def _choose_one(self, at: int, marks: set[str]) -> Reading:
        semicolons = any(sheet.semicolons for sheet in self._sheets)
        while True:
            try:
                return choose_reading(self._names[at], list(self._examples[at]), self._options, marks, semicolons)
            except UndecidedError as doubt:
                search = f"SELECT trim(c{at}) FROM ({self._cells}) WHERE regexp_matches(c{at}, $1) LIMIT 50"
                if not self._learn(at, search, doubt.telling):
                    raise doubt.otherwise from None

    def _learn(self, at: int, search: str, *parameters: object) -> bool:
        known = len(self._examples[at])
        self._examples[at] |= _varied((text for (text,) in self._run(search, parameters).fetchall()), _EXAMPLES)
        return len(self._examples[at]) > known

    def _add_misfits(self, misfits: dict[int, list[_Misfit]]) -> None:
        """They outweigh the first rows' examples only where they are most of the column."""
        [(rows,)] = self._run("SELECT count(*) FROM data").fetchall()
        for at, found in misfits.items():
            most = 2 * sum(misfit.cells for misfit in found) > rows
            self._examples[at] |= _varied((misfit.text for misfit in found), _SAMPLE_ROWS if most else _EXAMPLES // 4)

    def _add_late_numbers(self, readings: Sequence[Reading]) -> None:
        """A sensor that was off for the first rows makes its column look like text, and text fits everything."""
        for at, name in enumerate(self._names):
            if readings[at] == TEXT and len(self._examples[at]) <= 3 and not names_a_label(name):
                self._learn(at, f"SELECT DISTINCT {identifier(name)} FROM data WHERE {identifier(name)} > '' LIMIT 200")

    def _write(self, readings: Sequence[Reading]) -> None:
        values = [f"{reading.sql.replace(CELL, f'c{at}')} AS v{at}" for at, reading in enumerate(readings)]
        missing = ", ".join(map(repr, self._options.missing_numbers))
        columns, failed = [], {}
        for at, (name, reading) in enumerate(zip(self._names, readings, strict=True)):
            value = (
                f"CASE WHEN v{at} NOT IN ({missing}) THEN v{at} END"
                if missing and reading.kind == "number"
                else f"v{at}"
            )
            columns.append(f"{value} AS {identifier(name)}")
            if reading.kind != "text":
                failed[at] = f"(v{at} IS NULL AND c{at} IS NOT NULL)"
        if self._options.file_column:
            columns.append(f"origin AS {identifier(self._options.file_column)}")
        entries = (f"CASE WHEN {test} THEN '{at}:' || trim(c{at}) END" for at, test in failed.items())
        misfits = f"CASE WHEN {' OR '.join(failed.values())} THEN concat_ws(chr(30), {', '.join(entries)}) END"
        self._run("DROP TABLE IF EXISTS data")
        self._run("CHECKPOINT")
        self._run(
            f"CREATE TABLE data AS SELECT {', '.join(columns)}, {misfits if failed else 'NULL::VARCHAR'} AS {_MISFITS}"
            f" FROM (SELECT *, {', '.join(values)} FROM ({self._cells}))"
        )

    def _misfits(self) -> dict[int, list[_Misfit]]:
        """For each column its commonest texts, the last of which counts all the rarer ones too."""
        rows = self._run(f"""
            WITH entries AS (
                SELECT row, unnest(string_split(misfits, chr(30))) AS entry
                FROM (SELECT row_number() OVER () AS row, {_MISFITS} AS misfits FROM data) WHERE misfits IS NOT NULL
            ), texts AS (
                SELECT TRY_CAST(split_part(entry, ':', 1) AS INTEGER) AS position,
                    substr(entry, strpos(entry, ':') + 1) AS text, count(*) AS cells, min(row) AS first_row
                FROM entries GROUP BY entry
            ), ranked AS (
                SELECT *, row_number() OVER (PARTITION BY position ORDER BY cells DESC, first_row) AS rank
                FROM texts WHERE text <> '' AND position < {len(self._names)}
            )
            SELECT position, min(text), sum(cells), min(first_row) FROM ranked
            GROUP BY position, least(rank, {_SAMPLE_ROWS}) ORDER BY position, min(rank)
        """).fetchall()
        misfits = defaultdict(list)
        for at, *misfit in rows:
            misfits[at].append(_Misfit(*misfit))
        return misfits

    def _drop_unnamed_and_empty(self) -> None:
        for at, name in enumerate(self._names):
            if name == unnamed(at + 1) and not self._examples[at] and any(self._examples):
                self._run(f"ALTER TABLE data DROP COLUMN {identifier(name)}")

    def _findings(self, readings: Sequence[Reading], misfits: dict[int, list[_Misfit]]) -> Findings:
        findings = Findings()
        for at, (name, reading) in enumerate(zip(self._names, readings, strict=True)):
            units = {unit for sheet in self._sheets if (unit := sheet.units.get(name))}
            if len(units) > 1 and reading.kind == "number":
                cause = f"Column {name} has different units in different files: {', '.join(sorted(units))}."
                raise unreadable(cause, "Give each kind of file a table of its own.")
            if reading.kind == "number" and (unit := reading.unit or next(iter(units), split_unit(name)[1])):
                findings.units[name] = unit
            if reading.note:
                findings.notes.append(reading.note)
            if late := self._late_text.get(at):
                findings.notes.append(
                    f"Column {name} is kept as text: row {late.first_row:,} holds {quoted(late.text)}."
                )
            if at in misfits:
                findings.notes.append(_emptied(name, reading, misfits[at]))
        return findings


def _varied(cells: Iterable[str | None], count: int) -> dict[str, None]:
    """The first `count` distinct texts, and a few more that are spelled in some other way."""
    texts = list(filter(None, dict.fromkeys(cell.strip() for cell in cells if cell)))
    others = {text.translate(_SHAPE): text for text in texts[count:]}
    return dict.fromkeys([*texts[:count], *islice(others.values(), _EXAMPLES // 4)])


def _emptied(name: str, reading: Reading, misfits: Sequence[_Misfit]) -> str:
    total = sum(misfit.cells for misfit in misfits)
    shown = [
        f"{quoted(text)} ({f'{cells:,} times, first ' if cells > 1 else ''}in row {row:,})"
        for text, cells, row in misfits[:3]
    ]
    listed = ", ".join(shown) + (" and others" if len(misfits) > 3 else "")
    are = "is" if total == 1 else "are"
    return (
        f"In column {name}, {counted(total, 'cell')} held text that is not a {reading.kind} and {are} empty: {listed}."
    )
