"""Throwaway server processes on loopback."""

import os
import shutil
import signal
import socket
import subprocess
import tempfile
import time
from pathlib import Path

import pytest

IS_ROOT = hasattr(os, "geteuid") and os.geteuid() == 0


def find_program(name, *folders):
    """The program's path. Skips the test if it is not installed."""
    search = os.pathsep.join([os.environ.get("PATH", ""), "/usr/sbin", "/usr/local/sbin", *map(str, folders)])
    return shutil.which(name, path=search) or pytest.skip(f"{name} is not installed")


def free_port():
    with socket.socket() as probe:
        probe.bind(("127.0.0.1", 0))
        return probe.getsockname()[1]


def wait_until(condition, seconds=30):
    give_up = time.monotonic() + seconds
    while not (result := condition()):
        assert time.monotonic() < give_up, "the condition never held"
        time.sleep(0.02)
    return result


class ServerProcess:
    """A context manager with a folder and a port of its own. It can be stopped and started again on that port."""

    stop_signal = signal.SIGTERM
    start_seconds = 30

    def __init__(self):
        self.port = free_port()
        self.process = None

    def prepare(self):
        """Fills `self.folder` before the first start."""

    def command(self):
        raise NotImplementedError

    def is_ready(self):
        with socket.socket() as probe:
            return probe.connect_ex(("127.0.0.1", self.port)) == 0

    def __enter__(self):
        self.folder = Path(tempfile.mkdtemp(prefix="plantgate-"))
        try:
            self._hand_over(self.folder)
            self.prepare()
            self.start()
        except BaseException:
            self.__exit__()
            raise
        return self

    def __exit__(self, *_):
        self.stop()
        shutil.rmtree(self.folder, ignore_errors=True)

    def write(self, name, text):
        """A file that only the server can read."""
        path = self.folder / name
        path.write_text(text)
        path.chmod(0o600)
        self._hand_over(path)
        return path

    def run(self, *command):
        done = subprocess.run(command, capture_output=True, text=True, **self._unprivileged())
        assert done.returncode == 0, done.stdout + done.stderr

    def start(self):
        log = self.folder / "log"
        with log.open("ab") as output:
            self.process = subprocess.Popen(
                self.command(), stdin=subprocess.DEVNULL, stdout=output, stderr=output, **self._unprivileged()
            )
        wait_until(lambda: self.process.poll() is not None or self.is_ready(), self.start_seconds)
        assert self.process.poll() is None, log.read_text()

    def stop(self):
        if self.process:
            self.process.send_signal(self.stop_signal)
            self.process.wait(30)
            self.process = None

    def restart(self):
        self.stop()
        self.start()

    def _unprivileged(self):
        """PostgreSQL and PgBouncer refuse to run as root."""
        return {"cwd": self.folder, **({"user": "nobody", "extra_groups": []} if IS_ROOT else {})}

    def _hand_over(self, path):
        if IS_ROOT:
            shutil.chown(path, "nobody")
