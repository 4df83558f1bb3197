"""Lists and calls the demo plant's tools with three clients. Needs Node.js 24.

They are the current SDK on both transports, the MCP Inspector's CLI with --strict, and mcp 1.2.0 on stdio.
"""

import argparse
import asyncio
import json
import os
import re
import subprocess
import sys
from pathlib import Path
from tempfile import TemporaryDirectory

from checks.packages import add_cache_option, npm_program, python_with
from plantgate.demo.build import build_plant
from tests.support.serving import PATIENCE, SERVE, http_server, stdio_client

INSPECTOR = "@modelcontextprotocol/inspector@2.19.0"
OLD_SDK = ("mcp==1.2.0", "pydantic==2.10.4", "pydantic-settings<2.8")

VERDICT = ("check_thresholds", {"asset_id": "turbine 4", "metric": "temperature"})
CHART = ("get_telemetry", {"asset_id": "TURBINE-04", "metric": "temperature", "start": "-7d", "chart": True})
MISTAKE = ("query_asset_database", {"asset_id": "TURBNE-04"})
CALLS = (VERDICT, CHART, MISTAKE)

OLD_CLIENT = """
import asyncio, json, os, sys
from mcp import ClientSession, StdioServerParameters
from mcp.client.stdio import stdio_client

async def main(calls, command, *args):
    env = {name: value for name, value in os.environ.items() if name != "PYTHONPATH"}
    async with stdio_client(StdioServerParameters(command=command, args=list(args), env=env)) as streams:
        async with ClientSession(*streams) as session:
            assert (await session.initialize()).protocolVersion == "2024-11-05"
            await session.list_resources(), await session.list_prompts()
            results = [await session.list_tools(), *[await session.call_tool(*call) for call in json.loads(calls)]]
            print(json.dumps([result.model_dump(mode="json") for result in results]))

asyncio.run(main(*sys.argv[1:]))
"""


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    add_cache_option(parser)
    cache = parser.parse_args().cache
    inspector = npm_program(cache, INSPECTOR, "mcp-inspector")
    old_python = python_with(cache, *OLD_SDK)
    with TemporaryDirectory() as temporary:
        config = build_plant(Path(temporary) / "demo")
        with http_server(config, "--no-auth") as server:
            for mode in ("auto", "legacy"):
                _judge(f"SDK, stdio, {mode}", asyncio.run(_with_sdk(stdio_client(config, mode=mode))))
                _judge(f"SDK, HTTP, {mode}", asyncio.run(_with_sdk(server.client(mode=mode))))
            servers = Path(temporary) / "servers.json"
            entries = {
                "stdio": {"command": SERVE[0], "args": [*SERVE[1:], str(config)]},
                "HTTP": {"type": "http", "url": server.url},
            }
            servers.write_text(json.dumps({"mcpServers": entries}))
            for transport in entries:
                for era in ("modern", "legacy"):
                    command = [inspector, "--cli", "--config", servers, "--server", transport, "--protocol-era", era]
                    _judge(f"Inspector, {transport}, {era}", _with_inspector(command, temporary))
        _judge("mcp 1.2.0, stdio", _with_old_sdk(*old_python, config))


async def _with_sdk(opening):
    async with opening as client:
        results = [await client.list_tools(), *[await client.call_tool(*call) for call in CALLS]]
    return [result.model_dump(mode="json", by_alias=True) for result in results]


def _with_inspector(command, home):
    def run(*arguments):
        env = os.environ | {"HOME": home, "USERPROFILE": home}
        done = subprocess.run([*command, *arguments], capture_output=True, text=True, env=env, timeout=PATIENCE)
        if not done.stdout:
            sys.exit(f"The Inspector failed on {arguments}:\n{done.stderr}")
        return done

    listing = run("--method", "tools/list", "--strict")
    if listing.returncode:
        sys.exit(f"The Inspector's --strict failed:\n{listing.stderr}")
    print(*re.findall(r"\d+ errors?, .*", listing.stderr) or ["No remarks from --strict."])
    calls = [
        run("--method", "tools/call", "--tool-name", name, "--tool-args-json", json.dumps(arguments))
        for name, arguments in CALLS
    ]
    return [json.loads(done.stdout) for done in (listing, *calls)]


def _with_old_sdk(python, env, config):
    command = [*python, "-c", OLD_CLIENT, json.dumps(CALLS), *SERVE, config]
    return json.loads(subprocess.check_output(command, env=os.environ | env, timeout=PATIENCE))


def _judge(client, results):
    listing, verdict, chart, mistake = results
    names = {tool["name"] for tool in listing["tools"]}
    found = (
        names >= {name for name, _ in CALLS},
        json.loads(verdict["content"][0]["text"])["verdict"],
        [block["type"] for block in chart["content"]],
        mistake["isError"],
        json.loads(mistake["content"][0]["text"])["error"],
    )
    if found != (True, "breach", ["text", "image"], True, "not_found"):
        sys.exit(f"{client}: got {found}")
    print(f"{client}: {len(names)} tools listed; a verdict, a chart and an error came back as expected.")


if __name__ == "__main__":
    main()
