"""A gate on a config written by the test."""

from contextlib import AsyncExitStack
from textwrap import dedent

import jsonschema
import pytest

from plantgate.config.load import load_config
from plantgate.core.caller import Origin
from plantgate.runtime import Runtime
from plantgate.store.audit import read_records
from plantgate.tools.definitions import output_schema


class OpenGate:
    def __init__(self, runtime):
        self.runtime = runtime

    def origin(self, role=None, claims=None):
        return Origin(self.runtime.local_caller(role, claims), "python")

    async def reply(self, tool, /, role=None, claims=None, **arguments):
        return await self.runtime.gate.call(self.origin(role, claims), tool, arguments)

    async def ask(self, tool, /, role=None, claims=None, **arguments):
        """The answer or the error as the model gets it. Either is held to the tool's output schema."""
        reply = await self.reply(tool, role, claims, **arguments)
        schema = output_schema(self.runtime.gate.tools(self.origin(role, claims).caller)[tool])
        jsonschema.Draft202012Validator(schema).validate(reply.body)
        return reply.body

    def audit_records(self):
        return list(read_records(self.runtime.config.audit))


@pytest.fixture
async def open_gate(tmp_path):
    async with AsyncExitStack() as stack:

        async def open_on(yaml):
            file = tmp_path / "plantgate.yaml"
            file.write_text(dedent(yaml), encoding="utf-8")
            return OpenGate(await stack.enter_async_context(Runtime(load_config(file))))

        yield open_on
