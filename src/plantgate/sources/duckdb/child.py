"""A DuckDB process: runs one job at a time for the server that started it, and ends when that server does."""

import os
import pickle
import queue
import shutil
import signal
import sys
import threading
from importlib import import_module
from typing import BinaryIO

from plantgate.core.errors import Code, GateError
from plantgate.sources.duckdb.jobs import Job

_replies: BinaryIO
_sending = threading.Lock()


def scratch_folder() -> str:
    """This process's own folder, which goes when the process does."""
    return sys.argv[1]


def report_progress(fraction: float) -> None:
    _send("progress", fraction)


def main() -> None:
    global _replies
    # Ctrl-C reaches the whole process group, and it is for the server to decide what stops.
    signal.signal(signal.SIGINT, signal.SIG_IGN)
    requests, _replies = os.fdopen(os.dup(0), "rb"), os.fdopen(os.dup(1), "wb")
    for stream in (0, 1):
        os.dup2(os.open(os.devnull, os.O_RDWR), stream)
    jobs: queue.SimpleQueue[Job] = queue.SimpleQueue()
    threading.Thread(target=_receive, args=(requests, jobs), daemon=True).start()
    _send("started", os.getpid())
    while True:
        _run(jobs.get())


def _run(job: Job) -> None:
    try:
        _send("result", getattr(import_module(job.module), job.function)(*job.arguments))
    except GateError as error:
        _send("error", (error.code, error.message, error.hint, error.details))
    except Exception as error:
        _send("error", (Code.QUERY_FAILED, f"DuckDB could not finish: {error!r}.", "Ask for less.", {}))


def _receive(requests: BinaryIO, jobs: queue.SimpleQueue[Job]) -> None:
    try:
        while True:
            jobs.put(pickle.load(requests))
    finally:
        shutil.rmtree(scratch_folder(), ignore_errors=True)
        os._exit(0)


def _send(kind: str, content: object) -> None:
    message = pickle.dumps((kind, content), pickle.HIGHEST_PROTOCOL)
    with _sending:
        _replies.write(message)
        _replies.flush()
