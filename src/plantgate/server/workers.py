"""Several processes on one socket. Each has its own runtime, and they share only what is on disk or in `state`."""

import logging
import multiprocessing
import os
import signal
import tempfile
import threading
import time
from collections.abc import Callable
from contextlib import suppress
from multiprocessing.connection import Connection, wait

from plantgate.config.settings import Config
from plantgate.core import garbage
from plantgate.core.errors import SetupError
from plantgate.observe import setup as observe
from plantgate.server import loop
from plantgate.server.launch import Launch

log = logging.getLogger(__name__)


class _Worker:
    """It sends one message: None when it is ready, or why it cannot start. It stops when its pipe closes."""

    def __init__(self, load: Callable[[], Config], launch: Launch) -> None:
        spawn = multiprocessing.get_context("spawn")
        self.pipe, theirs = spawn.Pipe()
        self.process = spawn.Process(target=_work, args=(load, launch, theirs))
        self.process.start()
        theirs.close()

    def failure(self) -> str | None:
        try:
            message: str | None = self.pipe.recv()
        except (EOFError, OSError):
            return "A worker stopped while it was starting."
        return message


def supervise(count: int, load: Callable[[], Config], launch: Launch, on_ready: Callable[[], None]) -> None:
    """Runs until a signal, and replaces a worker that dies."""
    stopping: list[int] = []
    for stop in (signal.SIGINT, signal.SIGTERM):
        signal.signal(stop, lambda number, _: stopping.append(number))
    with tempfile.TemporaryDirectory(prefix="plantgate-metrics-") as metrics:
        os.environ["PROMETHEUS_MULTIPROC_DIR"] = metrics
        workers = [_Worker(load, launch) for _ in range(count)]
        try:
            for worker in workers:
                if failure := worker.failure():
                    raise SetupError(failure)
            on_ready()
            while not stopping:
                dead = wait([worker.process.sentinel for worker in workers], timeout=0.2)
                if dead:
                    # A signal to the whole group may reach a worker first, and one that cannot start must not spin.
                    time.sleep(0.5)
                for index, worker in enumerate(workers):
                    if worker.process.sentinel in dead and not stopping:
                        workers[index] = _replacement(worker, load, launch)
        finally:
            launch.listener.close()
            for worker in workers:
                worker.pipe.close()
            for worker in workers:
                worker.process.join()


def _replacement(dead: _Worker, load: Callable[[], Config], launch: Launch) -> _Worker:
    dead.process.join()
    dead.pipe.close()
    log.error("Worker %s stopped with code %s. Starting another.", dead.process.pid, dead.process.exitcode)
    worker = _Worker(load, launch)
    if failure := worker.failure():
        log.error("The new worker cannot start: %s", failure)
    return worker


def _work(load: Callable[[], Config], launch: Launch, pipe: Connection) -> None:
    garbage.starting()
    from plantgate.server.http import serve_http

    def stop_with_the_parent() -> None:
        with suppress(EOFError, OSError):
            pipe.recv()
        signal.raise_signal(signal.SIGTERM)

    threading.Thread(target=stop_with_the_parent, daemon=True).start()
    observe.start(metrics=True)
    try:
        loop.run(serve_http(load(), launch, lambda: pipe.send(None)))
    except SetupError as error:
        with suppress(OSError):
            pipe.send(str(error))
