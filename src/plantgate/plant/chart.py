"""Series as a picture: the min-max band, the mean, limits and gaps, on the plant's clock."""

import warnings
from collections.abc import Iterable, Sequence
from datetime import tzinfo
from io import BytesIO
from math import isfinite, nan
from threading import Lock
from typing import Any

from matplotlib.axes import Axes
from matplotlib.dates import AutoDateLocator, ConciseDateFormatter
from matplotlib.figure import Figure

from plantgate.plant.limits import Band
from plantgate.plant.series import Series
from plantgate.plant.times import EARLIEST, Range

_INK, _FAINT, _GRID, _BLUE, _RED, _GAP = "#1f2933", "#616e7c", "#e4e7eb", "#1f63b5", "#c62828", "#f0e6d2"
_LONGEST_TITLE, _LONGEST_METRIC, _LONGEST_UNIT = 42, 40, 12
_PAPER = {"facecolor": "white", "edgecolor": "none", "alpha": 0.75, "pad": 0.5}

# Matplotlib's fonts and caches are shared by all threads.
_DRAWING = Lock()


def draw(title: str, panels: Sequence[tuple[Series, Band]], span: Range, zone: tzinfo) -> bytes:
    """A PNG with one panel for each series, all of which have figures. Slow: call it in a thread."""
    with _DRAWING, warnings.catch_warnings():
        warnings.filterwarnings("ignore", "Glyph .* missing from")
        height = 1.15 + (3.3 if len(panels) == 1 else 2.2 * len(panels))
        figure = Figure(figsize=(10, height), dpi=110)
        figure.subplots_adjust(left=0.075, right=0.91, top=1 - 0.8 / height, bottom=0.5 / height, hspace=0.32)
        figure.text(
            0.075,
            1 - 0.33 / height,
            _label(title, _LONGEST_TITLE),
            size=13,
            weight="bold",
            color=_INK,
            parse_math=False,
        )
        column = figure.subplots(len(panels), sharex=True, squeeze=False)[:, 0]
        if span.start == EARLIEST:
            span = Range(min(series.figures.first for series, _ in panels if series.figures), span.end)
        dates = " to ".join(f"{moment.astimezone(zone):%Y-%m-%d %H:%M}" for moment in (span.start, span.end))
        figure.text(0.91, 1 - 0.33 / height, f"{dates}, {zone}", size=9, color=_FAINT, ha="right")
        for axes, (series, band) in zip(column, panels, strict=True):
            _readings(axes, series)
            _gaps(axes, series, span)
            _limits(axes, band)
            _frame(axes, series)
        locator = AutoDateLocator(tz=zone, minticks=4, maxticks=11)  # type: ignore[no-untyped-call]
        formats = ["%Y", "%b", "%d %b", "%H:%M", "%H:%M", "%H:%M:%S"]
        zeros = ["%Y", "%Y", "%d %b", "%d %b", "%H:%M", "%H:%M:%S"]
        column[-1].xaxis.set_major_locator(locator)
        column[-1].xaxis.set_major_formatter(
            ConciseDateFormatter(locator, zone, formats, zero_formats=zeros, show_offset=False)  # type: ignore[no-untyped-call]
        )
        column[-1].set_xlim(span.start, span.end)
        picture = BytesIO()
        figure.savefig(picture, format="png", metadata={"Software": None})
        return picture.getvalue()


def _readings(axes: Axes, series: Series) -> None:
    assert series.figures
    if series.buckets:
        # Each bucket spans only the time for which it has readings, so nothing is drawn across a gap.
        edges = [(time, one.last, one.low, one.high) for one in series.buckets for time in (one.first, one.last)]
        times, low, high = _broken(series, [(time, low, high) for time, _, low, high in edges])
        axes.fill_between(times, low, high, color=_BLUE, alpha=0.2, linewidth=0.6, label="min to max")
        middles = [(one.first + (one.last - one.first) / 2, one.total / one.readings) for one in series.buckets]
        label = f"mean of each {_duration(series.width or 0)}"
        axes.plot(*_broken(series, middles), color=_BLUE, linewidth=1.5, marker=".", markersize=2, label=label)
    else:
        axes.plot(*_broken(series, series.points), color=_BLUE, linewidth=1.3, marker=".", label="readings")
    low, high = series.figures.low, series.figures.high
    for point, name, rise in ((high, "max", 5), (low, "min", -11))[: 1 + (low != high)]:
        place: Any = point
        axes.plot(*place, marker="o", markersize=3.5, color=_INK, clip_on=False)
        text = f"{name} {_number(point.value)}"
        axes.annotate(text, place, (0, rise), textcoords="offset points", ha="center", size=8, color=_INK, bbox=_PAPER)


def _broken(series: Series, rows: Iterable[tuple[Any, ...]]) -> list[tuple[Any, ...]]:
    """The rows' columns, with a break in the line at each gap."""
    rows = list(rows)
    breaks = [(gap.start + (gap.end - gap.start) / 2, *[nan] * (len(rows[0]) - 1)) for gap in series.gaps]
    return list(zip(*sorted(rows + breaks, key=lambda row: row[0]), strict=True))


def _gaps(axes: Axes, series: Series, span: Range) -> None:
    for index, gap in enumerate([*series.gaps, *filter(None, series.silent_ends(span))]):
        ends: tuple[Any, Any] = gap.start, gap.end
        axes.axvspan(*ends, color=_GAP, linewidth=0, zorder=0, label=None if index else "no data")


def _limits(axes: Axes, band: Band) -> None:
    for name, limit in (("high", band.high), ("low", band.low)):
        if isfinite(limit):
            axes.axhline(limit, color=_RED, linewidth=1.1, linestyle=(0, (5, 3)))
            where: Any = {"xycoords": ("axes fraction", "data"), "textcoords": "offset points", "va": "center"}
            axes.annotate(f"{name} {_number(limit)}", (1, limit), (4, 0), size=8.5, color=_RED, **where)


def _frame(axes: Axes, series: Series) -> None:
    name = _label(series.metric, _LONGEST_METRIC) + (f" ({_label(series.unit, _LONGEST_UNIT)})" if series.unit else "")
    axes.set_title(name, loc="left", size=10.5, color=_INK, parse_math=False)
    axes.legend(loc="lower right", bbox_to_anchor=(1, 1), ncols=3, frameon=False, fontsize=8.5, borderaxespad=0,
                labelcolor=_FAINT)  # fmt: skip
    axes.margins(y=0.13)
    axes.ticklabel_format(axis="y", useOffset=False, scilimits=(-4, 7))
    axes.grid(color=_GRID, linewidth=0.7)
    axes.set_axisbelow(True)
    axes.tick_params(length=0, labelsize=9, labelcolor=_FAINT, pad=6)
    axes.spines[["top", "left", "right"]].set_visible(False)
    axes.spines["bottom"].set_color(_FAINT)


def _label(text: str, longest: int) -> str:
    text = "".join(letter if letter.isprintable() else " " for letter in text[: longest + 1])
    return text if len(text) <= longest else text[: longest - 1] + "…"


def _number(value: float) -> str:
    return f"{value:,.0f}" if 1e3 <= abs(value) < 1e9 else f"{value:.4g}"


def _duration(seconds: int) -> str:
    size, name = next(unit for unit in ((86400, "d"), (3600, "h"), (60, "min"), (1, "s")) if seconds % unit[0] == 0)
    return f"{seconds // size} {name}"
