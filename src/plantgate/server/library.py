"""The protocol's side of resources, prompts and completion."""

from typing import Any

from mcp import MCPError, types
from mcp.server import Server

from plantgate.core.answer import Body, Reply
from plantgate.core.errors import Code
from plantgate.gate import Operation
from plantgate.server.context import Context, Serving, gate_of, origin_of
from plantgate.tools.library.completion import complete_prompt, complete_resource
from plantgate.tools.library.prompts import get_prompt, prompts
from plantgate.tools.library.resources import JSON, Resource, read_resource, resources


def register(server: Server[Serving]) -> None:
    server.add_request_handler("resources/list", types.PaginatedRequestParams, _list_resources)
    server.add_request_handler("resources/templates/list", types.PaginatedRequestParams, _list_templates)
    server.add_request_handler("resources/read", types.ReadResourceRequestParams, _read_resource)
    server.add_request_handler("prompts/list", types.PaginatedRequestParams, _list_prompts)
    server.add_request_handler("prompts/get", types.GetPromptRequestParams, _get_prompt)
    server.add_request_handler("completion/complete", types.CompleteRequestParams, _complete)


async def _list_resources(ctx: Context, params: types.PaginatedRequestParams) -> types.ListResourcesResult:
    listed = [types.Resource(uri=one.uri, **_described(one)) for one in _resources(ctx) if not one.is_template]
    return types.ListResourcesResult(resources=listed)


async def _list_templates(ctx: Context, params: types.PaginatedRequestParams) -> types.ListResourceTemplatesResult:
    listed = [
        types.ResourceTemplate(uri_template=one.uri, **_described(one)) for one in _resources(ctx) if one.is_template
    ]
    return types.ListResourceTemplatesResult(resource_templates=listed)


def _resources(ctx: Context) -> list[Resource]:
    gate, caller = gate_of(ctx), origin_of(ctx).caller
    return resources(gate.services.config, gate.access(caller), gate.tools(caller))


def _described(resource: Resource) -> dict[str, Any]:
    return {"name": resource.name, "description": resource.description, "mime_type": resource.mime_type}


async def _read_resource(ctx: Context, params: types.ReadResourceRequestParams) -> types.ReadResourceResult:
    reply = await _perform(ctx, "resources/read", lambda call: read_resource(call, params.uri), uri=params.uri)
    body = reply.body
    text, mime_type = (_text(body), body["mime_type"]) if "lines" in body else (reply.json.decode(), JSON)
    return types.ReadResourceResult(
        contents=[types.TextResourceContents(uri=params.uri, mime_type=mime_type, text=text)]
    )


async def _list_prompts(ctx: Context, params: types.PaginatedRequestParams) -> types.ListPromptsResult:
    gate, caller = gate_of(ctx), origin_of(ctx).caller
    listed = [
        types.Prompt(
            name=name,
            title=name.replace("_", " ").capitalize(),
            description=prompt.description,
            arguments=[types.PromptArgument(name=argument, required=True) for argument in prompt.arguments],
        )
        for name, prompt in prompts(gate.services.config, gate.access(caller), gate.tools(caller)).items()
    ]
    return types.ListPromptsResult(prompts=listed)


async def _get_prompt(ctx: Context, params: types.GetPromptRequestParams) -> types.GetPromptResult:
    body = (await _perform(ctx, "prompts/get", lambda call: get_prompt(call, params.name, params.arguments or {}))).body
    message = types.PromptMessage(role="user", content=types.TextContent(text=_text(body)))
    return types.GetPromptResult(description=body["description"], messages=[message])


async def _complete(ctx: Context, params: types.CompleteRequestParams) -> types.CompleteResult:
    ref, argument = params.ref, params.argument
    complete, owner = (complete_prompt, ref.name) if ref.type == "ref/prompt" else (complete_resource, ref.uri)
    reply = await _perform(
        ctx, "completion/complete", lambda call: complete(call, owner, argument.name, argument.value)
    )
    return types.CompleteResult(completion=types.Completion(**reply.body))


async def _perform(ctx: Context, method: str, operation: Operation, **about: str) -> Reply:
    """These methods have no error result, so an error goes out as the protocol's own."""
    reply = await gate_of(ctx).perform(origin_of(ctx), method, operation)
    if reply.error is None:
        return reply
    error = reply.body
    code = types.INVALID_PARAMS if reply.error in (Code.NOT_FOUND, Code.INVALID_ARGUMENTS) else types.INTERNAL_ERROR
    raise MCPError(code=code, message=f"{error['message']} {error['hint']}", data=error | about)


def _text(body: Body) -> str:
    text = "".join(body["lines"])
    return f"[Truncated. {body['notice']}]\n\n{text}" if body.get("truncated") else text
