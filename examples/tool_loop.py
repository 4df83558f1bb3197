"""A tool-calling loop over an MCP client.

    plantgate demo
    python examples/tool_loop.py plantgate-demo/plantgate.yaml

The model's side is scripted, so this runs with no account. To use a real model, replace
`scripted_model` with a call to its API: the messages and tools are in the Anthropic format.
"""

import asyncio
import json
import os
import sys

from mcp import Client, StdioServerParameters

MOST_TURNS = 8


def scripted_model(system, tools, messages):
    """Looks for a breach, asks for that sensor's last day, then answers from what came back."""
    results = [json.loads(turn["content"][0]["content"]) for turn in messages[2::2]]
    if not results:
        return [{"type": "tool_use", "id": "1", "name": "check_thresholds", "input": {}}]
    worst = results[0]["checks"][0]
    if worst["verdict"] != "breach":
        return [{"type": "text", "text": f"The verdict for the fleet is {results[0]['verdict']}."}]
    if len(results) == 1:
        arguments = {"asset_id": worst["asset_id"], "metric": worst["metric"], "start": "-24h"}
        return [{"type": "tool_use", "id": "2", "name": "get_telemetry", "input": arguments}]
    peak = results[1]["series"][0]["max"]["value"]
    text = f"{worst['asset_id']} is over its {worst['metric']} limit of {worst['high']:g}, and peaked at {peak}."
    return [{"type": "text", "text": text}]


async def answer(client, model, question):
    listed = (await client.list_tools()).tools
    tools = [{"name": tool.name, "description": tool.description, "input_schema": tool.input_schema} for tool in listed]
    messages = [{"role": "user", "content": question}]
    for _ in range(MOST_TURNS):
        blocks = model(client.instructions, tools, messages)
        uses = [block for block in blocks if block["type"] == "tool_use"]
        if not uses:
            return "".join(block["text"] for block in blocks)
        messages.append({"role": "assistant", "content": blocks})
        messages.append({"role": "user", "content": [await run_tool(client, use) for use in uses]})
    return f"No answer after {MOST_TURNS} turns."


async def run_tool(client, use):
    # An error goes back to the model like any result: its hint says how to mend the call.
    result = await client.call_tool(use["name"], use["input"])
    text = result.content[0].text
    return {"type": "tool_result", "tool_use_id": use["id"], "content": text, "is_error": result.is_error}


async def main(config):
    serve = ["-m", "plantgate", "serve", config]
    async with Client(StdioServerParameters(command=sys.executable, args=serve, env=dict(os.environ))) as client:
        print(await answer(client, scripted_model, "Is anything wrong at the plant?"))


if __name__ == "__main__":
    asyncio.run(main(sys.argv[1]))
