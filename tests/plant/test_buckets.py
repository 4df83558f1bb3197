from datetime import UTC, datetime, timedelta
from zoneinfo import ZoneInfo

from hypothesis import given
from hypothesis import strategies as st

from plantgate.plant.buckets import Buckets, changes, offset_at
from plantgate.plant.times import Range

ZONES = st.sampled_from(["UTC", "Europe/Berlin", "America/Santiago", "Asia/Kathmandu", "Australia/Lord_Howe"])
STARTS = st.datetimes(datetime(1980, 1, 1), datetime(2035, 1, 1), timezones=st.just(UTC))


@given(ZONES, STARTS, st.integers(1, 10**9), st.integers(1, 300))
def test_a_range_never_has_more_buckets_than_were_asked_for(zone, start, seconds, most):
    span = Range(start, start + timedelta(seconds=seconds))
    buckets = Buckets.over(span, most, ZoneInfo(zone))
    moments = [start + (span.end - start) * (n / 400) for n in range(400)]
    starts = list(map(buckets.start_of, moments))
    assert len(set(starts)) <= most
    assert starts == sorted(starts)
    assert all(first <= moment for first, moment in zip(starts, moments, strict=True))


def test_changes_of_the_clocks_are_found_to_the_second():
    year = Range(datetime(2025, 1, 1, 0, 0, 7, 5, tzinfo=UTC), datetime(2026, 1, 1, tzinfo=UTC))
    found = changes(year, lambda moment: offset_at(moment, ZoneInfo("Europe/Berlin")))
    assert list(found) == [datetime(2025, 3, 30, 1, tzinfo=UTC), datetime(2025, 10, 26, 1, tzinfo=UTC)]
