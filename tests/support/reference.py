"""The figures of a series, worked out the slow and obvious way. A reading is `(time in UTC, value)`."""

from datetime import UTC, datetime, timedelta
from itertools import groupby, pairwise
from math import fsum
from statistics import median_low

MONDAY = datetime(1899, 12, 25)


def figures(readings):
    low = min(readings, key=lambda reading: (reading[1], reading[0]))
    high = min(readings, key=lambda reading: (-reading[1], reading[0]))
    mean = fsum(value for _, value in readings) / len(readings)
    return {"count": len(readings), "mean": mean, "min": low, "max": high, "latest": max(readings)}


def bucket_start(time, seconds, zone):
    local = time.astimezone(zone)
    into = (local.replace(tzinfo=None) - MONDAY) % timedelta(seconds=seconds)
    return time - into if seconds <= 3600 else (local - into).replace(fold=0).astimezone(UTC)


def buckets(readings, seconds, zone):
    grouped = {}
    for time, value in sorted(readings):
        grouped.setdefault(bucket_start(time, seconds, zone), []).append(value)
    return [(start, min(all), fsum(all) / len(all), max(all), len(all)) for start, all in grouped.items()]


def gaps(readings, bucket_seconds):
    pauses = list(pairwise(sorted({time for time, _ in readings})))
    if not pauses:
        return []
    longest = max(timedelta(seconds=bucket_seconds), 3 * median_low(end - start for start, end in pauses))
    return [(start, end) for start, end in pauses if end - start > longest]


def excursions(readings, low, high):
    def excess(reading):
        return max(reading[1] - high, low - reading[1], 0)

    worst = [max(at_once, key=excess) for _, at_once in groupby(sorted(readings), lambda one: one[0])]
    runs = [list(run) for outside, run in groupby(worst, lambda one: excess(one) > 0) if outside]
    return [(run[0][0], run[-1][0], max(run, key=excess)[1]) for run in runs]


def no_data_seconds(readings, start, end, allowance):
    times = [start, *sorted(time for time, _ in readings), end]
    return sum((later - earlier).total_seconds() for earlier, later in pairwise(times) if later - earlier > allowance)
