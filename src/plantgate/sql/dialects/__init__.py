"""How the engines differ, as data. Each module defines one `ENGINE`."""

from functools import cache
from importlib import import_module

from plantgate.core.query import Dialect
from plantgate.sql.dialects.engine import Engine


@cache
def engine_of(dialect: Dialect) -> Engine:
    engine: Engine = import_module(f"{__name__}.{dialect}").ENGINE
    return engine
