"""Files that DuckDB reads where they are, with something odd far past the rows that chose the types."""

from datetime import datetime

import pytest

from tests.support.sources import failure

pytestmark = pytest.mark.anyio

HEADER = "time,asset,starts,flow,spare\n"
USUAL = "2026-05-02 08:00:00,A-long-enough-asset-name-to-fill-a-megabyte,7,1.5,\n"
ROWS = 16_000
AT = datetime(2026, 5, 2, 9)


async def late(read, line, usual=USUAL, encoding="utf-8", ending="\n"):
    """The odd row, if there is one, and the notes. Every usual row must be there too."""
    content = (HEADER + usual * ROWS + line + usual * 2000).replace("\n", ending)
    result = await read(
        content.encode(encoding, "surrogateescape"), sql="select *, count(*) from t group by all order by 6"
    )
    *odd, common = result.rows
    assert common[-1] == ROWS + 2000
    return [row[:-1] for row in odd], " ".join(result.notes)


@pytest.mark.parametrize(
    ("line", "row", "told"),
    [
        ("B,1.5,2,", ("B", 1.5, 2.0, None), ""),
        ("B,007,2,", ("B", "007", 2.0, None), "row 16,001 holds '007'"),
        ("B,P-7,2,", ("B", "P-7", 2.0, None), "kept as text"),
        ('B,1,"1,072.25",', ("B", 1, 1072.25, None), ""),
        ("B,1,2,new", ("B", 1, 2.0, "new"), ""),
        ("B,1,Bad Input,", ("B", 1, None, None), "'Bad Input' (in row 16,001)"),
        ("B,1", ("B", 1, None, None), "line 16,002"),
        ('"B\nC",1,2,', ("B\nC", 1, 2.0, None), ""),
        ("B\0\0,1,2,", ("B", 1, 2.0, None), ""),
        ('B, 1, "2",', ("B", 1, 2.0, None), ""),
        ("B,1,2,\r", ("B", 1, 2.0, None), ""),
    ],
)
async def test_a_late_value_changes_the_type_or_is_told(read, line, row, told):
    odd, notes = await late(read, f"2026-05-02 09:00:00,{line}\n")
    assert odd == [(AT, *row)]
    assert told in notes and bool(told) == bool(notes)


@pytest.mark.parametrize("ending", ["\n", "\r\n", "\r"])
@pytest.mark.parametrize("line", ["", "\n", ",,,,\n", HEADER])
async def test_late_blank_rows_and_headers_are_not_data(read, line, ending):
    assert await late(read, line, ending=ending) == ([], "")


async def test_a_late_letter_decides_the_encoding(read):
    odd, _ = await late(read, "2026-05-02 09:00:00,Süd,1,2,\n", encoding="cp1252")
    assert odd[0][1] == "Süd"


async def test_a_stray_byte_spoils_one_letter(read):
    odd, notes = await late(read, "2026-05-02 09:00:00,S\udcfcd,1,2,\n", USUAL.replace("A-", "Ä-"))
    assert (odd[0][1], "in 1 line" in notes) == ("S\ufffdd", True)


async def test_a_late_date_decides_the_order_of_day_and_month(read):
    odd, notes = await late(read, "05/13/2026 09:00:00,B,1,2,\n", USUAL.replace("2026-05-02", "05/02/2026"))
    assert (odd[0][0], notes) == (datetime(2026, 5, 13, 9), "")


async def test_a_late_offset_is_not_dropped(read):
    assert "with a zone" in (await failure(late(read, "2026-05-02 09:00:00+02:00,B,1,2,\n"))).message


async def test_a_sensor_that_starts_late_is_a_number(read):
    odd, notes = await late(read, "2026-05-02 09:00:00,B,1,2.5,\n", USUAL.replace("1.5", "Not fitted"))
    assert (odd[0][3], "18,000 cells" in notes) == (2.5, True)


@pytest.mark.parametrize(("ending", "told"), [("2026-05-02 09", "unfinished"), ("Total,,1,2,\n", "summary")])
async def test_the_end_of_a_large_file(read, ending, told):
    result = await read(HEADER + USUAL * ROWS + ending, sql="select count(*) from t")
    assert (result.rows, told in result.notes[0]) == ([(ROWS,)], True)


async def test_a_thousand_columns(read):
    content = ",".join(f"s{n}" for n in range(1000)) + "\n" + ("1.5," * 999 + "2\n") * 20
    assert (await read(content, sql="select sum(s998), sum(s999) from t")).rows == [(30, 40)]
