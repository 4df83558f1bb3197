"""Each way in, as an async function from a tool and its arguments to the answer."""

import http.client
import json
import subprocess
import sys
from contextlib import AsyncExitStack, asynccontextmanager, closing
from select import select
from urllib.parse import urlsplit

from benchmarks.sweep.plant import KEY
from plantgate import GateError, Plantgate
from tests.support.serving import MODERN, headers_for, http_server, request, stdio_server

OLD = "2025-06-18"
COMMAND_LINE = "command line"


@asynccontextmanager
async def interfaces(config):
    async with AsyncExitStack() as stack:
        plant = await stack.enter_async_context(Plantgate(config))
        pipes = stack.enter_context(stdio_server(config))
        pipes.open()
        address = urlsplit(stack.enter_context(http_server(config)).address).netloc

        async def python(tool, arguments):
            try:
                return await plant.call(tool, **arguments)
            except GateError as error:
                return {"error": error.code, "message": error.message, "hint": error.hint}

        async def stdio(tool, arguments):
            return pipes.exchange(_call(tool, arguments, MODERN))["result"]["structuredContent"]

        def over_http(revision):
            link = stack.enter_context(closing(http.client.HTTPConnection(address)))

            async def call(tool, arguments):
                message = _call(tool, arguments, revision)
                # The server closes a connection that has waited while the other ways took their turns.
                if link.sock and select([link.sock], [], [], 0)[0]:
                    link.close()
                link.request("POST", "/mcp", json.dumps(message).encode(), headers_for(message, revision, KEY))
                return json.loads(link.getresponse().read().rpartition(b"\ndata: ")[2])["result"]["structuredContent"]

            return call

        async def command_line(tool, arguments):
            pairs = (f"{name}={value}" for name, value in arguments.items())
            command = [sys.executable, "-m", "plantgate", "call", tool, *pairs, "--json", "--config", config]
            return json.loads(subprocess.run(command, stdout=subprocess.PIPE, check=False).stdout)

        yield {
            "Python": python,
            "stdio": stdio,
            f"HTTP {MODERN}": over_http(MODERN),
            f"HTTP {OLD}": over_http(OLD),
            COMMAND_LINE: command_line,
        }


def _call(tool, arguments, revision):
    return request("tools/call", {"name": tool, "arguments": arguments}, revision)
