"""Plantgate, with a key, a row rule and the audit on, beside Google's MCP Toolbox, DBHub and the bare driver.

    python -m benchmarks.peers [--seconds 3] [--rounds 3] [--chart docs/speed.png]

Needs Linux, PostgreSQL's programs and Node.js 22 or newer. Installs the peers into the user's cache folder.
"""

import argparse
import subprocess
import sys
import time
from pathlib import Path
from statistics import median
from tempfile import TemporaryDirectory

import platformdirs
import uvloop

from benchmarks.peers import contenders, data, jobs
from benchmarks.peers.jobs import BARE, FREE_SQL, MANY_ROWS, MONTH, ONE_ROW
from plantgate.demo.build import build_plant
from tests.support.postgres import PostgresServer


def main():
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("--seconds", type=float, default=3)
    parser.add_argument("--rounds", type=int, default=3)
    parser.add_argument("--chart", type=Path)
    parser.add_argument("--cache", type=Path, default=platformdirs.user_cache_path("plantgate-benchmark"))
    options = parser.parse_args()
    with TemporaryDirectory() as temporary, PostgresServer(max_connections=200, shared_buffers="512MB") as server:
        folder, database = Path(temporary), server.create_database()
        data.fill(database)
        field = [
            contenders.plantgate(folder, database),
            contenders.toolbox(folder, database, options.cache),
            contenders.dbhub(folder, database, options.cache),
        ]
        http, memory = uvloop.run(jobs.over_http(field, database, options.seconds, options.rounds))
        stdio, start = uvloop.run(jobs.over_stdio([*field, contenders.empty_sdk()], database, options.rounds))
        start["SDK import"] = median(_import_milliseconds() for _ in range(options.rounds * 2))
        characters = jobs.definition_characters(build_plant(folder / "demo"))
    _print_figures(http, memory, stdio, start)
    _print_targets(http, memory, stdio, start, characters)
    if options.chart:
        _draw(http, options.chart)


def _import_milliseconds():
    began = time.perf_counter()
    subprocess.run([sys.executable, "-c", "import mcp.server, os; os._exit(0)"], check=True)
    return (time.perf_counter() - began) * 1e3


def _table(header, rows):
    print("", *(f"| {' | '.join(row)} |" for row in (header, ["---"] * len(header), *rows)), sep="\n")


def _cells(figures):
    numbers = (figures.calls_per_second, figures.cpu_us, figures.p50_ms, figures.p99_ms, figures.bytes)
    return [f"{number:,.{number < 100:d}f}" if number else "" for number in numbers]


def _print_figures(http, memory, stdio, start):
    _table(
        ["Job, over HTTP", "Server", "Calls/s", "CPU µs a call", "p50 ms", "p99 ms", "Bytes"],
        ([job, name, *_cells(figures)] for job, field in http.items() for name, figures in field.items()),
    )
    columns = ((stdio, ".3f"), (start, ".0f"), (memory, ".0f"))
    _table(
        ["Server", "One row over stdio, ms", "Start to first list, ms", "Peak memory, MB"],
        ([name, *(format(of[name], shape) if name in of else "" for of, shape in columns)] for name in stdio | start),
    )


def _print_targets(http, memory, stdio, start, characters):
    def calls_for_cpu(job, peer):
        return http[job][peer].cpu_us / http[job]["Plantgate"].cpu_us

    month = http[MONTH]
    ratios = {
        "One row: calls for each CPU second, beside Toolbox": calls_for_cpu(ONE_ROW, "Toolbox"),
        "200 rows: the same": calls_for_cpu(MANY_ROWS, "Toolbox"),
        "Free SQL: the same, beside Toolbox, which has no guard": calls_for_cpu(FREE_SQL, "Toolbox"),
        "Free SQL: the same, beside DBHub": calls_for_cpu(FREE_SQL, "DBHub"),
        "A month: time, beside the bare bucket query": month["Plantgate"].p50_ms / month[BARE].p50_ms,
        "A month: Toolbox's bytes, beside ours": month["Toolbox"].bytes / month["Plantgate"].bytes,
        "stdio: latency, beside an empty SDK tool plus the bare query": stdio["Plantgate"]
        / (stdio["SDK"] + stdio[BARE]),
        "stdio: latency, beside DBHub": stdio["Plantgate"] / stdio["DBHub"],
        "Start: time, beside importing the SDK": start["Plantgate"] / start["SDK import"],
        "Start: time, beside DBHub": start["Plantgate"] / start["DBHub"],
        "Peak memory, beside Toolbox": memory["Plantgate"] / memory["Toolbox"],
    }
    _table(["Plantgate", "Ratio"], ([name, f"{ratio:,.2f}×"] for name, ratio in ratios.items()))
    print(f"\nNames, descriptions and input schemas of the built-in tools: {characters:,} characters.")


def _draw(http, file):
    from matplotlib.figure import Figure

    figure = Figure(figsize=(9, 2.3), dpi=120, layout="constrained")
    figure.suptitle("Calls for each second of server CPU, over HTTP (more is better)", fontsize=11)
    for axes, job in zip(figure.subplots(1, 3), (ONE_ROW, MANY_ROWS, FREE_SQL), strict=True):
        rates = {name: 1e6 / figures.cpu_us for name, figures in http[job].items() if name != BARE}
        bars = axes.barh(list(rates), list(rates.values()), color=["#1f6fb2", "#a5adb5", "#a5adb5"])
        axes.bar_label(bars, fmt="{:,.0f}", padding=3)
        axes.set(title=job, xticks=[], xlim=(0, max(rates.values()) * 1.25))
        axes.invert_yaxis()
        axes.spines[["top", "right", "bottom"]].set_visible(False)
    figure.savefig(file)


if __name__ == "__main__":
    main()
