"""One file for each SQL engine. It defines `open_engine(request)`, which yields an `Engine` on an empty database.

A new file here joins the `engine` fixture, and so the contract suite, with no other change.
"""

import json
import pkgutil

ENGINES = [module.name for module in pkgutil.iter_modules(__path__)]


class Engine:
    name: str
    """As in `SourceSettings.engine`."""
    dialect: str
    settings: dict
    """Its entry under `sources:`."""
    types: dict
    """Its spelling of text, integer (64 bits), float, decimal (30, 4), boolean, timestamp, timestamptz, date, bytes."""
    slow_query: str
    """A read that the guard accepts and that runs for minutes."""

    def source(self, **more):
        """The settings as one line of YAML. Ask for it once the tables exist."""
        return json.dumps(self.settings | more, default=str)

    def create(self, table, columns, rows=()):
        """`create("pumps", {"tag": "text", "flow": "float"}, [("P-1", 2.5)])`. Any other type is passed through."""
        definitions = ", ".join(f"{self.quote(name)} {self.types.get(kind, kind)}" for name, kind in columns.items())
        self.execute(f"create table {self.quote(table)} ({definitions})")
        if rows := list(rows):
            self.insert(table, rows)

    def quote(self, name):
        return '"' + name.replace('"', '""') + '"'

    def insert(self, table, rows):
        raise NotImplementedError

    def execute(self, sql):
        """As the database's owner."""
        raise NotImplementedError

    def query(self, sql):
        """A list of tuples, straight from the driver."""
        raise NotImplementedError

    def running(self):
        """How many of Plantgate's queries the engine is working on, or None where it runs in this process."""
