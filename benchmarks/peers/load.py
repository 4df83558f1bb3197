"""Drives a server over HTTP or stdio with as little CPU of its own as it can, and checks every answer."""

import asyncio
import json
import subprocess
import time
from contextlib import contextmanager
from dataclasses import dataclass
from itertools import cycle
from statistics import quantiles

import httptools
import psutil

from tests.support.processes import ServerProcess
from tests.support.serving import headers_for, request


@dataclass
class Question:
    """`expected` are byte strings that a right answer holds."""

    tool: str
    arguments: dict
    expected: tuple[bytes, ...]

    def message(self, revision, request_id=1):
        return request("tools/call", {"name": self.tool, "arguments": self.arguments}, revision, request_id)

    def check(self, answer):
        assert all(part in answer for part in self.expected), f"A wrong answer to {self}: {answer[:400]}"


@dataclass
class Figures:
    calls_per_second: float
    cpu_us: float
    p50_ms: float
    p99_ms: float
    bytes: float


async def measure(callers, seconds, process):
    """Each caller is an async function that makes one call and gives the answer's size."""
    latencies, sizes = [], []

    async def keep_calling(call):
        while (started := time.perf_counter()) < stop_at:
            sizes.append(await call())
            latencies.append(time.perf_counter() - started)

    began, cpu_before = time.perf_counter(), _cpu_seconds(process)
    stop_at = began + seconds
    await asyncio.gather(*map(keep_calling, callers))
    calls, cuts = len(sizes), quantiles(latencies, n=100, method="inclusive")
    cpu = _cpu_seconds(process) - cpu_before
    return Figures(
        calls / (time.perf_counter() - began), cpu / calls * 1e6, cuts[49] * 1e3, cuts[98] * 1e3, sum(sizes) / calls
    )


def _cpu_seconds(process):
    return sum(sum(member.cpu_times()[:2]) for member in (process, *process.children(recursive=True)))


class HttpServer(ServerProcess):
    def __init__(self, contender):
        super().__init__()
        self.contender = contender

    def command(self):
        return [*self.contender.http, str(self.port)]

    def _unprivileged(self):
        return {"cwd": self.folder}

    def peak_megabytes(self):
        with open(f"/proc/{self.process.pid}/status") as status:  # noqa: PTH123
            return next(int(line.split()[1]) for line in status if line.startswith("VmHWM")) / 1024

    async def load(self, questions, seconds, connections):
        upcoming = cycle([(question, self._request(question)) for question in questions])
        loop = asyncio.get_running_loop()
        links = [(await loop.create_connection(_Link, "127.0.0.1", self.port))[1] for _ in range(connections)]

        def caller(link):
            async def call():
                question, sent = next(upcoming)
                answer = await link.exchange(sent)
                question.check(answer)
                return len(answer)

            return call

        try:
            return await measure([caller(link) for link in links], seconds, psutil.Process(self.process.pid))
        finally:
            for link in links:
                link.transport.close()

    def _request(self, question):
        message = question.message(self.contender.revision)
        body = json.dumps(message).encode()
        headers = headers_for(message, self.contender.revision, self.contender.token)
        headers |= {"host": f"127.0.0.1:{self.port}", "content-length": len(body)}
        lines = "".join(f"{name}: {value}\r\n" for name, value in headers.items())
        return f"POST /mcp HTTP/1.1\r\n{lines}\r\n".encode() + body


class _Link(asyncio.Protocol):
    """One kept-alive connection."""

    def connection_made(self, transport):
        self.transport = transport
        self._parser = httptools.HttpResponseParser(self)

    def exchange(self, sent):
        self._parts, self._answer = [], asyncio.get_running_loop().create_future()
        self.transport.write(sent)
        return self._answer

    def data_received(self, data):
        self._parser.feed_data(data)

    def on_body(self, part):
        self._parts.append(part)

    def on_message_complete(self):
        self._answer.set_result(b"".join(self._parts))


@contextmanager
def stdio_session(contender):
    """Gives a function that sends a message and returns the answer's line, once the tools are listed."""
    pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE, "stderr": subprocess.DEVNULL}
    with subprocess.Popen(contender.stdio, **pipes) as process:

        def exchange(message):
            process.stdin.write(json.dumps(message).encode() + b"\n")
            process.stdin.flush()
            return process.stdout.readline()

        try:
            listing = exchange(request("tools/list", version=contender.revision))
            assert b"one_row" in listing, listing
            yield exchange
        finally:
            process.terminate()
