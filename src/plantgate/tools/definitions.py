"""A tool as a host is told of it."""

from collections.abc import Iterable, Mapping
from typing import Any, Literal

from plantgate.config.parameters import Parameter
from plantgate.tools.tool import Tool

Format = Literal["mcp", "openai", "anthropic"]


def definitions(tools: Iterable[Tool], format: Format) -> list[dict[str, Any]]:
    match format:
        case "mcp":
            return [definition(tool) for tool in tools]
        case "openai":
            return [{"type": "function", "function": _for_model(tool, "parameters")} for tool in tools]
        case "anthropic":
            return [_for_model(tool, "input_schema") for tool in tools]


def _for_model(tool: Tool, schema_key: str) -> dict[str, Any]:
    return {"name": tool.name, "description": tool.description, schema_key: input_schema(tool)}


def definition(tool: Tool) -> dict[str, Any]:
    """In the protocol's own field names."""
    described: dict[str, Any] = {
        "name": tool.name,
        "title": tool.title,
        "description": tool.description,
        "inputSchema": input_schema(tool),
        "outputSchema": output_schema(tool),
        "annotations": {
            "title": tool.title,
            "readOnlyHint": not tool.is_action,
            "destructiveHint": tool.is_action,
            # An action is too: its idempotency key makes a repeat harmless.
            "idempotentHint": True,
            "openWorldHint": False,
        },
    }
    if tool.is_action:
        described["_meta"] = {"anthropic/requiresUserInteraction": True}
    return described


def input_schema(tool: Tool) -> dict[str, Any]:
    """Flat, because hosts reject `$ref`, `anyOf` and lists of types."""
    schema: dict[str, Any] = {
        "type": "object",
        "properties": {name: _property(parameter) for name, parameter in tool.parameters.items()},
    }
    if required := [name for name, parameter in tool.parameters.items() if parameter.is_required]:
        schema["required"] = required
    return schema | {"additionalProperties": False}


def output_schema(tool: Tool) -> dict[str, Any]:
    """Admits an error too. Some hosts check errors against it, and would show the model only that check's failure."""
    schema: dict[str, Any] = _without_type_lists(tool.output_schema)
    if required := schema.pop("required", None):
        schema["anyOf"] = [{"required": required}, {"required": ["error", "message", "hint"]}]
    return schema


def _without_type_lists(schema: Any) -> Any:
    if not isinstance(schema, Mapping):
        return schema
    portable = {key: _without_type_lists(value) for key, value in schema.items()}
    if isinstance(portable.get("type"), list):
        portable["anyOf"] = [{"type": kind} for kind in portable.pop("type")]
    return portable


def _property(parameter: Parameter) -> dict[str, Any]:
    schema = parameter.model_dump(mode="json", exclude_none=True, exclude={"required"})
    if parameter.type == "asset":
        return {"description": "Asset id or name"} | schema | {"type": "string"}
    return schema
