"""Parquet files, which bring their own types."""

from collections.abc import Sequence
from pathlib import Path

import duckdb

from plantgate.sources.duckdb.text import identifier, literal
from plantgate.sources.duckdb.values import value_type
from plantgate.sources.files.options import Findings, Options, unreadable
from plantgate.sources.files.reading import exact_path, sql_list


def load_parquet(connection: duckdb.DuckDBPyConnection, paths: Sequence[Path], options: Options) -> Findings:
    findings = Findings()
    whole = [path for path in paths if _is_finished(path)]
    if not whole:
        raise unreadable(
            f"{paths[0].name} is not a whole Parquet file.", "Wait until it is written, or export it again."
        )
    findings.notes += [f"{path.name} is unfinished and is left out." for path in paths if path not in whole]

    scan = f"read_parquet([{sql_list([exact_path(path) for path in whole])}], union_by_name = true)"
    columns = []
    for name, kind, *_ in connection.execute(f"FROM {scan} LIMIT 0").description:
        column, missing = identifier(name), None
        if value_type(kind) == "text":
            missing = sql_list(options.missing)
        elif value_type(kind) in ("integer", "float", "decimal"):
            missing = ", ".join(map(repr, options.missing_numbers))
        columns.append(f"CASE WHEN {column} NOT IN ({missing}) THEN {column} END AS {column}" if missing else column)
        if len(whole) > 1 and kind.id == "varchar":
            findings.notes += _retyped(connection, whole, name)
    if options.file_column:
        columns.append(f"parse_filename(filename, true) AS {identifier(options.file_column)}")
    connection.execute(f"CREATE TABLE data AS SELECT {', '.join(columns)} FROM {scan}")
    return findings


def _is_finished(path: Path) -> bool:
    with path.open("rb") as file:
        file.seek(max(path.stat().st_size - 4, 4))
        return file.read() == b"PAR1"


def _retyped(connection: duckdb.DuckDBPyConnection, paths: Sequence[Path], name: str) -> list[str]:
    schemas = f"parquet_schema([{sql_list([exact_path(path) for path in paths])}])"
    typed = (
        f"SELECT parse_filename(file_name) FROM {schemas} WHERE name = {literal(name)} AND type <> 'BYTE_ARRAY' LIMIT 1"
    )
    return [
        f"Column {name} is read as text: it is text in some files, but not in {file}."
        for (file,) in connection.execute(typed).fetchall()
    ]
