"""Small files, as people save them."""

import csv
import io
from datetime import UTC, date, datetime, time
from random import Random

import pytest

from tests.support.sources import failure

pytestmark = pytest.mark.anyio

HEADER = "time,asset,flow\n"
BODY = "2026-05-20 08:00:00,Süd-2,12.5\n2026-05-21 14:30:00,Süd-2,-1304.75\n"
PLAIN = HEADER + BODY
ROWS = [(datetime(2026, 5, 20, 8), "Süd-2", 12.5), (datetime(2026, 5, 21, 14, 30), "Süd-2", -1304.75)]
GERMAN = "time;asset;flow\r\n20.05.2026 08:00;Süd-2;12,5\r\n21.05.2026 14:30;Süd-2;-1.304,75\r\n"


def column(*cells, name="flow"):
    return f"n,{name}\n" + "".join(f'{n},"{cell}"\n' for n, cell in enumerate(cells))


async def values(read, *cells, name="flow", **options):
    result = await read(column(*cells, name=name), **options)
    return [(type(value), value) for _, value in result.rows], " ".join(result.notes)


def typed(values):
    return [(type(value), value) for value in values]


SAME = {
    "plain": PLAIN,
    "german in cp1252": GERMAN.encode("cp1252"),
    "unicode text": PLAIN.replace(",", "\t").encode("utf-16"),
    "byte order mark": PLAIN.encode("utf-8-sig"),
    "old mac": PLAIN.replace("\n", "\r"),
    "pipes": PLAIN.replace(",", "|"),
    "spaces": PLAIN.replace(",", " , "),
    "no last line end": PLAIN.rstrip(),
    "trailing separator": PLAIN.replace("\n", ",\n"),
    "separator line": "sep=;\n" + GERMAN,
    "capitals": PLAIN.replace(HEADER, "TIME, Asset ,Flow\n"),
    "title and blanks": f"Pump report,,\n,,\n{HEADER},,\n{BODY}\n,,\n",
    "export details": f"Site:,North\nExported,2026-06-01 10:00\nInterval,60\n\n{PLAIN}",
    "comments": f"# one, two, three\n#\n{PLAIN}",
    "commented header": f"# made by the logger\n#{PLAIN}",
    "group names": f"When,What,\n{PLAIN}",
    "units": f"{HEADER},,m³/h\n{BODY}",
    "joined exports": HEADER + BODY.replace("12.5\n", f"12.5\n{HEADER}"),
    "logger": f'"TOA5","a","b","1"\n{HEADER}"TS","","l/s"\n"","Smp","Avg"\n{BODY}',
    "decomposed accents": PLAIN.replace("ü", "u\u0308"),
    "padding after a power cut": PLAIN + "\0" * 64,
}


@pytest.mark.parametrize("content", SAME.values(), ids=SAME)
async def test_one_table_however_it_is_saved(read, content):
    result = await read(content)
    assert (result.columns, result.types) == (["time", "asset", "flow"], ["timestamp", "text", "float"])
    assert (result.rows, result.notes) == (ROWS, [])


@pytest.mark.parametrize(
    ("cells", "expected"),
    [
        (["1", "-20", "9007199254740993"], [1, -20, 9007199254740993]),
        (["1", "2.5", "1e-3", "1e300"], [1.0, 2.5, 0.001, 1e300]),
        (["1,234,567", "+5"], [1234567, 5]),
        (["1,234", "2.5"], [1234.0, 2.5]),
        (["1,234", "2,5"], [1.234, 2.5]),
        (["1 234,5", "1'000"], [1234.5, 1000.0]),
        (["(3.5)", "4-", "−1e-2", "７．５"], [-3.5, -4.0, -0.01, 7.5]),
        (["45 %", "7.5%"], [45.0, 7.5]),
        (["007", "70"], ["007", "70"]),
        (["007.5", "070"], [7.5, 70.0]),
        (["12345678901234567890123", "1"], ["12345678901234567890123", "1"]),
        (["TRUE", "false"], [True, False]),
        (["1.2.10", "1.2.11"], ["1.2.10", "1.2.11"]),
    ],
)
async def test_numbers(read, cells, expected):
    assert await values(read, *cells) == (typed(expected), "")


@pytest.mark.parametrize(
    ("cells", "expected"),
    [
        (["5/13/2026 1:05 PM", "5/2/2026 12:00 AM"], [datetime(2026, 5, 13, 13, 5), datetime(2026, 5, 2)]),
        (["02/05/26", "13/05/26"], [date(2026, 5, 2), date(2026, 5, 13)]),
        (["02.05.2026"], [date(2026, 5, 2)]),
        (["13-MAY-26 08:00:01", "June 2, 2026"], [datetime(2026, 5, 13, 8, 0, 1), datetime(2026, 6, 2)]),
        (["2026/05/02 08:00:00,25", "2026-05-03"], [datetime(2026, 5, 2, 8, 0, 0, 250000), datetime(2026, 5, 3)]),
        (["2026-05-02T08:00:00.1234560"], [datetime(2026, 5, 2, 8, 0, 0, 123456)]),
        (["2026-05-02 23:00", "2026-05-02 24:00"], [datetime(2026, 5, 2, 23), datetime(2026, 5, 3)]),
        (["2026-05-02T08:00:00Z", "2026-05-02 10:00+02:00"], [datetime(2026, 5, 2, 8, tzinfo=UTC)] * 2),
        (["6:30", "18:00:05"], [time(6, 30), time(18, 0, 5)]),
    ],
)
async def test_times(read, cells, expected):
    assert await values(read, *cells, name="time") == (typed(expected), "")


@pytest.mark.parametrize(
    ("name", "cells", "options", "expected"),
    [
        ("time", ["03/04/2026 06:00"], {"time_format": "%m/%d/%Y %H:%M"}, [datetime(2026, 3, 4, 6)]),
        ("time", ["03/04/2026 06:00"], {"time_format": "%d/%m/%Y"}, [datetime(2026, 4, 3, 6)]),
        ("time", ["20260304"], {"time_format": "%Y%m%d"}, [date(2026, 3, 4)]),
        ("time", ["46093.25"], {"time_format": "excel"}, [datetime(2026, 3, 12, 6)]),
        ("flow", ["1,234"], {"decimal": ","}, [1.234]),
        ("flow", ["1,234"], {"decimal": "."}, [1234]),
        ("flow", ["-200,0", "off", "1,5"], {"missing": [-200, "off"]}, [None, None, 1.5]),
        ("flow", ["1.50", "Bad"], {"text": ["Flow"]}, ["1.50", "Bad"]),
        ("tag", ["1.10", "1.1"], {}, ["1.10", "1.1"]),
        ("asset", ["101", "102", "spare"], {}, ["101", "102", "spare"]),
        ("parent id", ["7.0", "", "8"], {}, [7, None, 8]),
        ("region", ["NA"], {}, ["NA"]),
        ("status", ["1", "2", "error"], {}, ["1", "2", "error"]),
        ("inlet sensor", ["1.10", "2.5"], {}, [1.1, 2.5]),
        ("time", ["26-05-13"], {"time_format": "%y-%m-%d"}, [date(2026, 5, 13)]),
    ],
)
async def test_options_and_names_settle_a_column(read, name, cells, options, expected):
    assert await values(read, *cells, name=name, **options) == (typed(expected), "")


@pytest.mark.parametrize(
    ("name", "cells", "expected", "told"),
    [
        ("flow", ["1.5", "Bad Input", "I/O Timeout", ""], [1.5, None, None, None], "2 cells held text"),
        ("flow", ["1.5", "2.5", "about 3"], [1.5, 2.5, None], "'about 3' (in row 3)"),
        ("rowid", ["1.5", "2.5", "1_0"], [1.5, 2.5, None], "'1_0' (in row 3)"),
        ("flow", ["1", "2", "P-7"], ["1", "2", "P-7"], "kept as text: 'P-7'"),
        ("flow", ["70000000000000000.0001"], ["70000000000000000.0001"], "all of its digits"),
        ("time", ["2026-02-28", "2026-02-30"], [date(2026, 2, 28), None], "'2026-02-30'"),
        ("time", ["3. Mär 2026"], ["3. Mär 2026"], "`time_format`"),
        ("time", ["46093.25"], [46093.25], "`time_format: excel`"),
    ],
)
async def test_what_is_emptied_or_kept_as_text_is_told(read, name, cells, expected, told):
    found, notes = await values(read, *cells, name=name)
    assert found == typed(expected)
    assert told in notes


@pytest.mark.parametrize(
    ("content", "rows", "told"),
    [
        (PLAIN + "Total,,-1292.25\n", ROWS, "summary below the data: 'Total -1292.25'"),
        (PLAIN + "2026-05-22 0", ROWS, "'2026-05-22 0', is unfinished"),
        (PLAIN + '2026-05-22 08:00:00,"Sü', ROWS, "is unfinished"),
        (PLAIN + "# restarted\n" + BODY, ROWS * 2, "comments: 1 row (line 4)"),
        (PLAIN + "2026-05-22 08:00:00,A\n", [*ROWS, (datetime(2026, 5, 22, 8), "A", None)], "1 row (line 4)"),
        (HEADER + BODY * 60 + "2026-05-22 08:00:00,A,1,5\n", ROWS * 60, "more cells than the header: 1 row (line 122)"),
    ],
    ids=["total", "cut", "cut in quotes", "comment", "short", "long"],
)
async def test_odd_rows_are_told(read, content, rows, told):
    result = await read(content)
    assert result.rows == rows
    assert told in result.notes[0]


@pytest.mark.parametrize(
    ("content", "advice"),
    [
        (column("03/04/2026", name="time"), ["column time", "cannot be told apart", "time_format", "%m/%d/%Y"]),
        (column("13/04/2026", "04/14/2026"), ["mixes day first"]),
        (column("2026-05-02 08:00", "2026-05-02 08:00Z"), ["with a zone"]),
        (column("26-05-13"), ["day and year", "%y-%m-%d"]),
        (column("1,234"), ["column flow", "'1,234'", "decimal"]),
        ("n;flow\n1;1.234\n", ["'1.234'", "decimal"]),
        (column("1,5", "2.5"), ["mixes decimal points and decimal commas"]),
        (PLAIN + "2026-05-22 08:00:00,A,1,5\n", ["t.csv", "line 4", "quotes"]),
        (PLAIN + '2026-05-22 08:00:00,"A,1\n' + BODY, ["line 4", "do not pair up"]),
        ("", ["empty"]),
        (bytes(range(256)) * 9, ["not text"]),
        (b"PK\x03\x04 and no more", ["not a workbook"]),
    ],
    ids=range(12),
)
async def test_a_file_that_cannot_be_read_says_why(read, content, advice):
    error = await failure(read(content))
    assert [part for part in advice if part not in f"{error.message} {error.hint}"] == []


@pytest.mark.parametrize(
    ("content", "options", "columns", "first"),
    [
        ("2026-05-20,1.5\n2026-05-21,2.5\n", {}, ["column1", "column2"], (date(2026, 5, 20), 1.5)),
        ("site,2025,2026\nNorth,1,2\n", {}, ["site", "2025", "2026"], ("North", 1, 2)),
        ("tag,name\nP-1,Pump\nP-2,Fan\n", {}, ["tag", "name"], ("P-1", "Pump")),
        ("tag,flow\nP-1,Bad\nP-2,1.5\nP-3,2.5\n", {}, ["tag", "flow"], ("P-1", None)),
        ("tag,flow\n#1 pump,1.5\n#2 pump,2.5\n", {}, ["tag", "flow"], ("#1 pump", 1.5)),
        ("tag,kind,flow\nA,x,\nB,y,\nC,z,1.5\nD,w,2.5\n", {}, ["tag", "kind", "flow"], ("A", "x", None)),
        (',a,A,it\'s "x"\n0,1,2,3\n', {}, ["column1", "a", "a_2", 'it\'s "x"'], (0, 1, 2, 3)),
        ("tag,low,high\nP-1,-,-\nP-2,1,2\n", {}, ["tag", "low", "high"], ("P-1", None, None)),
        ("tag,unit,low\nP-1,bar,\nP-2,bar,2\n", {}, ["tag", "unit", "low"], ("P-1", "bar", None)),
        (",name\nP-1,Pump\nP-2,Fan\n", {}, ["column1", "name"], ("P-1", "Pump")),
        ("key,limit\nmin,1\nmax,2\n", {"sql": "from t order by 2 desc"}, ["key", "limit"], ("max", 2)),
        ("flow\n1,5\n2,5\n", {}, ["flow"], (1.5,)),
        ('tag,note\nP-1,"a\nb, ""c"""\n', {}, ["tag", "note"], ("P-1", 'a\nb, "c"')),
        ("a,b\nc,d\ne,f\n", {"header_line": 2}, ["c", "d"], ("e", "f")),
        ("a b\nx,y 1\n", {"separator": " "}, ["a", "b"], ("x,y", 1)),
        ("tag\nНасос\n".encode("cp1251"), {"encoding": "cp1251"}, ["tag"], ("Насос",)),
    ],
    ids=range(16),
)
async def test_the_header_is_found(read, content, options, columns, first):
    result = await read(content, **options)
    assert (result.columns, result.rows[0]) == (columns, first)


async def test_a_time_format_that_the_file_contradicts_is_refused(read):
    assert "'13/04/2026'" in (await failure(read(column("13/04/2026"), time_format="%m/%d/%Y"))).message
    assert "told apart" in (await failure(read(column("03/04/2026"), time_format="%Y-%m-%d"))).message


async def test_units_and_layout_are_described(files, tmp_path):
    (tmp_path / "t.csv").write_text("Report\ntime,flow,Head (m),load\n,l/s,,\n2026-05-20,1,2,3 %\n")
    [table] = (await files(t="t.csv").catalog()).tables
    assert [column.unit for column in table.columns] == [None, "l/s", "m", "%"]
    assert (table.kind, table.row_estimate) == ("file", 1)
    assert "line 2" in table.notes[0] and "Line 3 holds units" in table.notes[1]


@pytest.mark.parametrize("seed", range(12))
async def test_random_tables_in_random_dialects_come_back_as_written(read, seed):
    random = Random(seed)
    mark, stamp = random.choice(".,"), random.choice(["%d.%m.%Y %H:%M:%S", "%m/%d/%Y %I:%M:%S %p", "%Y-%m-%dT%H:%M:%S"])
    marks = str.maketrans(".,", ".," if mark == "." else ",.")
    rows = [
        (
            datetime(2026, random.randint(1, 12), random.randint(1, 28), random.randrange(24), 0, random.randrange(60)),
            "x" + "".join(random.choices('aü;,|"\n #', k=5)) + "y",
            random.randint(-(10**7), 10**7) / 100,
        )
        for _ in range(40)
    ]
    text = io.StringIO()
    writer = csv.writer(text, delimiter=random.choice(",;\t|"), lineterminator=random.choice(["\n", "\r\n"]))
    writer.writerows([["Export"], []] * random.randrange(2) + [["time", "asset", "flow"]])
    writer.writerows((at.strftime(stamp), asset, f"{flow:,.2f}".translate(marks)) for at, asset, flow in rows)
    assert (await read(text.getvalue().encode(random.choice(["utf-8", "cp1252", "utf-16"])))).rows == rows
