import json
from dataclasses import dataclass
from datetime import UTC, date, datetime, time, timedelta
from decimal import Decimal
from ipaddress import ip_address
from uuid import UUID
from zoneinfo import ZoneInfo

import pytest
from hypothesis import given
from hypothesis import strategies as st

from plantgate.core.encoding import encode

BERLIN = ZoneInfo("Europe/Berlin")


def spelled(value, zone=BERLIN):
    assert encode(value, zone) == encode(value, zone, rows=1000)
    return json.loads(encode(value, zone))


@dataclass
class Point:
    x: float


@pytest.mark.parametrize(
    ("value", "expected"),
    [
        (2**53 - 1, 2**53 - 1),
        (1798761600123456789, "1798761600123456789"),
        ({"a": [-(2**70)]}, {"a": [str(-(2**70))]}),
        (Decimal("70000000000000000.0001"), "70000000000000000.0001"),
        (Decimal("0E-8"), "0.00000000"),
        (
            [float("nan"), float("inf"), -float("inf"), None, "", "NULL"],
            ["NaN", "Infinity", "-Infinity", None, "", "NULL"],
        ),
        (date(2026, 3, 1), "2026-03-01"),
        (datetime(2026, 3, 1, 10), "2026-03-01T10:00:00"),
        (datetime(2026, 7, 1, 10, tzinfo=UTC), "2026-07-01T12:00:00+02:00"),
        (datetime(1880, 1, 1, tzinfo=UTC), "1880-01-01T00:53:28+00:53:28"),
        (datetime.max.replace(tzinfo=UTC), "9999-12-31T23:59:59.999999+00:00"),
        (time(6, 30, tzinfo=UTC), "06:30:00+00:00"),
        (timedelta(hours=-1), "-1:00:00"),
        (b"\x00\xff", "\\x00ff"),
        (UUID(int=1), "00000000-0000-0000-0000-000000000001"),
        (ip_address("192.0.2.1"), "192.0.2.1"),
        ({1: {2, 1}}, {"1": [1, 2]}),
        (Point(float("nan")), {"x": "NaN"}),
    ],
)
def test_spelling(value, expected):
    assert spelled(value) == expected


def test_endless_nesting_ends_in_a_note():
    loop = []
    loop.append(loop)
    assert "nested deeper" in json.dumps(spelled(loop))


KINDS = [
    st.integers(),
    st.floats(),
    st.text(),
    st.booleans(),
    st.decimals(),
    st.binary(),
    st.datetimes(timezones=st.none() | st.just(UTC)),
]
COLUMNS = st.sampled_from([*KINDS, st.one_of(KINDS)]).flatmap(
    lambda kind: st.lists(st.none() | kind, min_size=9, max_size=9)
)


@given(st.lists(COLUMNS, min_size=1, max_size=3))
def test_a_cell_is_spelled_the_same_in_a_table_as_alone(columns):
    rows = list(zip(*columns, strict=True))
    assert spelled(rows) == [[spelled(cell) for cell in row] for row in rows]


@given(
    st.sampled_from(
        [
            st.decimals(),
            st.decimals(places=2, allow_nan=False),
            st.datetimes(),
            st.datetimes(timezones=st.just(UTC)),
            st.datetimes(datetime(1974, 1, 1), datetime(2100, 1, 1), timezones=st.sampled_from([UTC, BERLIN])),
            st.datetimes(timezones=st.sampled_from([UTC, None])),
        ]
    ).flatmap(lambda cells: st.lists(cells, min_size=8, max_size=10)),
    st.sampled_from([BERLIN, ZoneInfo("UTC"), ZoneInfo("Europe/London")]),
)
def test_so_is_a_column_with_no_empty_cell(cells, zone):
    assert spelled([(cell,) for cell in cells], zone) == [[spelled(cell, zone)] for cell in cells]
