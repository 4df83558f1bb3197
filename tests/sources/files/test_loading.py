"""When files are loaded, and what a call gets meanwhile."""

import asyncio
import io
import os
import shutil

import pytest
from filelock import FileLock

from plantgate.sources.files import loader, table
from tests.support.sources import failure, fetch, row

pytestmark = pytest.mark.anyio


@pytest.fixture
def file(tmp_path):
    (tmp_path / "t.csv").write_text("n,flow\n1,1.5\n")
    return tmp_path / "t.csv"


def loads(tmp_path):
    return {path: path.stat().st_mtime_ns for path in tmp_path.glob("state/cache/files/*/*.duckdb")}


def holding_up_loads(tmp_path):
    return FileLock(next(tmp_path.glob("state/cache/files/*/lock")))


async def test_the_next_start_loads_nothing(files, file, tmp_path):
    await fetch(files(t="t.csv"), "from t")
    before = loads(tmp_path)
    with holding_up_loads(tmp_path):
        assert await row(files(t="t.csv"), "from t") == (1, 1.5)
    assert loads(tmp_path) == before and len(before) == 1


async def test_changes_reach_every_server_that_shares_the_cache(files, file, tmp_path):
    first, second = files(t="*.csv"), files(t="*.csv")
    assert await asyncio.gather(row(first, "from t"), row(second, "from t")) == [(1, 1.5)] * 2
    file.write_text("n,head\n2,2.5\n")
    assert await row(first, "select head from t") == await row(second, "select head from t") == (2.5,)
    (tmp_path / "u.csv").write_text("n,head\n3,1\n")
    assert await row(second, "select sum(head) from t") == (3.5,)
    assert len(loads(tmp_path)) == 1


async def test_calls_while_a_file_keeps_being_replaced_all_get_a_whole_version(files, file, tmp_path):
    servers = [files(t="t.csv"), files(t="t.csv")]
    for version in range(2, 6):
        calls = [asyncio.create_task(row(server, "select n from t")) for server in servers * 2]
        await asyncio.sleep(0)
        (tmp_path / "next").write_text(f"n\n{version}\n")
        (tmp_path / "next").replace(file)
        assert await row(servers[0], "select n from t") == (version,)
        assert set(await asyncio.gather(*calls)) <= {(version - 1,), (version,)}


async def test_an_emptied_or_damaged_cache_is_made_again(files, file, tmp_path):
    source = files(t="t.csv")
    await source.ping()
    shutil.rmtree(tmp_path / "state")
    await source.ping()
    [database] = loads(tmp_path)
    database.write_bytes(b"damaged")
    assert await row(files(t="t.csv"), "from t") == (1, 1.5)


async def test_a_load_that_was_replaced_does_not_fail_other_tables(files, file, tmp_path):
    (tmp_path / "u.csv").write_text("n\n3\n")
    source = files(t="t.csv", u="u.csv")
    await source.ping()
    file.write_text("n\n2\n")
    await files(t="t.csv").ping()
    assert (await row(source, "from u"), await row(source, "from t")) == ((3,), (2,))


async def test_loads_that_nobody_has_used_for_a_month_are_removed(files, file, tmp_path):
    await files(t="t.csv").ping()
    [old] = loads(tmp_path)
    os.utime(old.parent, (0, 0))
    await files(t={"path": "t.csv", "missing": [0]}).ping()
    assert not old.parent.exists()


async def test_a_load_outlives_the_call_that_timed_out(files, file, tmp_path):
    await files(t="t.csv").ping()
    file.write_text("n\n2\n")
    (tmp_path / "u.csv").write_text("n\n3\n")
    with holding_up_loads(tmp_path):
        source = files(t="t.csv", u="u.csv")
        source.start()
        error = await failure(fetch(source, "from t", seconds=0.1))
        assert (error.code, "being loaded" in error.message) == ("timeout", True)
        assert await row(source, "from u") == (3,)
    assert await row(source, "from t") == (2,)


async def test_a_slow_reload_answers_from_the_load_before_and_says_so(files, file, tmp_path, monkeypatch):
    source = files(t="t.csv")
    await source.ping()
    file.write_text("n\n2\n")
    with holding_up_loads(tmp_path), monkeypatch.context() as patch:
        patch.setattr(table, "RELOAD_PATIENCE_SECONDS", 0)
        result = await fetch(source, "from t")
        assert (result.rows, "being loaded again" in result.notes[0]) == ([(1, 1.5)], True)
    result = await fetch(source, "from t")
    assert (result.rows, result.notes) == ([(2,)], [])


async def test_half_a_number_at_the_end_of_a_growing_file_is_not_a_reading(files, file):
    source = files(t="t.csv")
    await source.ping()
    with file.open("a") as logger:
        logger.write("2,10")
        logger.flush()
        result = await fetch(source, "from t")
        assert (result.rows, "unfinished" in result.notes[0]) == ([(1, 1.5)], True)
        logger.write("72.25")
    os.utime(file, (0, 0))
    assert (await fetch(source, "from t")).rows == [(1, 1.5), (2, 1072.25)]


@pytest.mark.parametrize(
    ("usual", "last", "kept"),
    [
        ("n,1072.25", "n,10", False),
        ("n,1072.25", "n,1072.", False),
        ("n,1072.25", "n,", False),
        ("n;1072,25", "n;107", False),
        ("n,1500", "n,15", False),
        ("n,1072.25", "n,9.75", True),
        ("n,1500", "n,1499", True),
        ("n,running", "n,off", True),
    ],
)
async def test_a_first_look_at_a_file_tells_half_a_number_from_a_whole_one(read, usual, last, kept):
    assert len((await read(f"name{usual[1]}flow\n" + f"{usual}\n" * 6 + last)).rows) == 6 + kept


async def test_a_bad_file_fails_only_its_own_table_until_it_is_mended(files, file, tmp_path):
    (tmp_path / "bad.csv").write_text("day\n01/02/2026\n")
    source = files(t="t.csv", flow="bad.csv", gone="gone.csv")
    assert await row(source, "select flow from t") == (1.5,)
    assert "time_format" in (await failure(fetch(source, "from flow"))).hint
    assert "No file matches" in (await failure(fetch(source, "from gone"))).message
    message = (await failure(source.ping())).message
    assert "Table flow" in message and "Table gone" in message
    assert [len(each.columns) for each in (await source.catalog()).tables] == [2, 0, 0]
    (tmp_path / "gone.csv").write_text("n\n5\n")
    assert await row(source, "from gone") == (5,)


async def test_a_removed_file_is_not_served_from_the_cache(files, file):
    source = files(t="t.csv")
    await source.ping()
    file.unlink()
    assert (await failure(fetch(source, "from t"))).code == "source_unavailable"


async def test_notes_are_those_of_the_tables_that_a_query_reads(files, file, tmp_path):
    (tmp_path / "odd.csv").write_text("n,flow\n1,1.5\n2,Bad\n")
    source = files(t="t.csv", flow="odd.csv")
    assert (await fetch(source, "select flow from t")).notes == []
    assert "'Bad'" in (await fetch(source, "select 1 from FLOW")).notes[0]


async def test_a_caller_under_a_row_rule_is_told_nothing_of_other_rows(open_gate, tmp_path):
    (tmp_path / "t.csv").write_text("tenant,flow\nacme,1.5\nacme,2.5\nother,Hush\n")
    (tmp_path / "bad.csv").write_text("tenant,day\nother,07/11/2031\n")
    gate = await open_gate("""
        sources: {s: {files: {t: t.csv, bad: bad.csv}}}
        roles:
          engineer: {tools: ["*"], tables: {"*": {}}}
          customer: {tools: ["*"], tables: {s.t: {where: "tenant = 'acme'"}, s.bad: {where: "tenant = 'acme'"}}}
    """)
    for tool, arguments, secret in [
        ("execute_sql_query", {"query": "select * from t"}, "Hush"),
        ("describe_table", {"table": "t"}, "Hush"),
        ("execute_sql_query", {"query": "select * from bad"}, "2031"),
        ("describe_table", {"table": "bad"}, "2031"),
    ]:
        assert secret in str(await gate.ask(tool, role="engineer", **arguments))
        assert secret not in str(await gate.ask(tool, role="customer", **arguments))


@pytest.mark.parametrize("terminal", [True, False])
async def test_progress_is_shown_on_a_terminal_only(monkeypatch, terminal):
    stream = io.StringIO()
    stream.isatty = lambda: terminal
    monkeypatch.setattr("sys.stderr", stream)
    monkeypatch.setenv("TERM", "xterm")
    monkeypatch.setattr(loader, "_QUIET_SECONDS", -1)
    monkeypatch.setattr(loader, "_bars", loader._bars.__wrapped__)
    with loader.showing_progress("Loading [t]") as advance:
        if advance:
            advance(0.5)
            await asyncio.sleep(0)
    assert ("Loading [t]" in stream.getvalue() and "50%" in stream.getvalue()) == terminal
