import asyncio
from pathlib import Path

import plantgate


@plantgate.tool
def test_simple_text() -> str:
    """Returns text."""
    return "This is a simple text response for testing."


@plantgate.tool
def test_error_handling() -> str:
    """Always fails."""
    raise plantgate.ProcedureError("This tool intentionally returns an error for testing")


@plantgate.tool
async def test_tool_with_progress() -> str:
    """Takes long enough for three reports of progress."""
    await asyncio.sleep(4)
    return "Done."


@plantgate.tool
def test_logging_tool() -> str:
    """Prints, which must not become a log message to the client."""
    print("A line for the server's own log.")
    return "Done."


@plantgate.tool
def test_streaming_elicitation() -> str:
    """Answers without a request of its own on the stream."""
    return "Done."


@plantgate.tool
def test_trigger_tool_change() -> str:
    """Makes the server reload, as it does when a module changes."""
    Path(__file__).touch()
    return "Done."


@plantgate.tool
def test_trigger_prompt_change() -> str:
    """Makes the server reload."""
    return test_trigger_tool_change()


@plantgate.action
def restart() -> str:
    """Asks for approval, and changes nothing."""
    return "Done."
