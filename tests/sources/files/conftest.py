import pytest

from plantgate.config.settings import Config
from plantgate.sources.registry import Sources
from tests.support.sources import fetch


@pytest.fixture
async def files(tmp_path):
    """`files(table=path or settings, ...)` gives a source over files in tmp_path."""
    registries = []

    def make(**tables):
        document = {"sources": {"s": {"files": tables}}, "state": "state"}
        registries.append(Sources(Config.model_validate(document, context={"folder": tmp_path})))
        return registries[-1]["s"]

    yield make
    for registry in registries:
        await registry.close()


@pytest.fixture
def read(files, tmp_path):
    """`await read(content, **options)` gives the rows of a file that holds `content`."""

    async def read_content(content, name="t.csv", sql="select * from t", **options):
        (tmp_path / name).write_bytes(content.encode() if isinstance(content, str) else content)
        return await fetch(files(t={"path": name, **options}), sql, rows=100_000)

    return read_content
