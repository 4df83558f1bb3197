from datetime import UTC, datetime
from zoneinfo import ZoneInfo

import pytest

from plantgate.core.errors import GateError
from plantgate.plant.times import EARLIEST, Range, parse_range, parse_time

BERLIN = ZoneInfo("Europe/Berlin")
# Half past midnight in Berlin, on the day after the clocks went forward.
NOW = datetime(2025, 3, 30, 22, 30, tzinfo=UTC)


@pytest.mark.parametrize(
    ("typed", "in_utc"),
    [
        ("now", "2025-03-30T22:30"),
        (" Today ", "2025-03-30T22:00"),
        ("yesterday", "2025-03-29T23:00"),
        ("-24h", "2025-03-29T22:30"),
        ("now - 1.5h", "2025-03-30T21:00"),
        ("-2w", "2025-03-16T22:30"),
        ("2025-01-05", "2025-01-04T23:00"),
        ("2025-07-05 10:00", "2025-07-05T08:00"),
        ("2025-07-05t10:00:00z", "2025-07-05T10:00"),
        ("2025-07-05T10:00-04:00", "2025-07-05T14:00"),
    ],
)
def test_times_as_people_type_them(typed, in_utc):
    assert parse_time("start", typed, BERLIN, NOW) == datetime.fromisoformat(in_utc + "Z")


@pytest.mark.parametrize("typed", ["soon", "24h", "-1M", "01/02/2025", "2025-02-30", "0001-01-01", "-999999999w"])
def test_what_is_no_time_is_refused_by_name(typed):
    with pytest.raises(GateError, match="The argument end must be a time"):
        parse_time("end", typed, BERLIN, NOW)


def test_a_range_may_leave_out_either_end():
    assert parse_range(None, "", BERLIN, NOW) is None
    assert parse_range("-1h", None, BERLIN, NOW).seconds == 3600
    assert parse_range(None, "now", BERLIN, NOW) == Range(EARLIEST, NOW)
    assert parse_range("yesterday", "today", BERLIN, NOW).seconds == 23 * 3600


@pytest.mark.parametrize(("start", "end", "fault"), [("now", "-1h", "reversed"), ("today", "2025-03-31", "empty")])
def test_a_range_must_run_forwards(start, end, fault):
    with pytest.raises(GateError, match=f"The range is {fault}"):
        parse_range(start, end, BERLIN, NOW)
