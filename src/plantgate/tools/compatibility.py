"""Tells a change to a tool that would break its consumers from a harmless one."""

from collections.abc import Iterable, Iterator, Mapping
from typing import Any, NamedTuple

Schema = Mapping[str, Any]

_LOWER_BOUNDS = ("minimum", "minLength")
_UPPER_BOUNDS = ("maximum", "maxLength")


class Change(NamedTuple):
    place: str
    what: str
    breaking: bool


def changes(saved: Iterable[Schema], current: Iterable[Schema]) -> Iterator[Change]:
    """Both are tool definitions in MCP's shape."""
    old, new = ({tool["name"]: tool for tool in tools} for tools in (saved, current))
    for name in old | new:
        if name not in new:
            yield Change(name, "the tool is gone", True)
        elif name not in old:
            yield Change(name, "a new tool", False)
        else:
            yield from _tool_changes(name, old[name], new[name])


def _tool_changes(name: str, old: Schema, new: Schema) -> Iterator[Change]:
    if old.get("annotations", {}).get("readOnlyHint") and not new["annotations"]["readOnlyHint"]:
        yield Change(name, "it is no longer read-only", True)
    for key in ("title", "description"):
        if key in old and old[key] != new[key]:
            yield Change(name, f"the {key} changed", False)
    yield from _schema_changes(f"{name} input", old["inputSchema"], new["inputSchema"], is_input=True)
    if "outputSchema" in old:
        yield from _schema_changes(f"{name} output", old["outputSchema"], new["outputSchema"], is_input=False)


def _schema_changes(place: str, old: Schema, new: Schema, *, is_input: bool) -> Iterator[Change]:
    """An input may accept more than it did. An output may promise more than it did."""
    old, new = _unfolded(old), _unfolded(new)
    narrower, wider = (old, new) if is_input else (new, old)
    for key in ("type", "enum", "pattern", "format", *_LOWER_BOUNDS, *_UPPER_BOUNDS):
        if old.get(key) != new.get(key):
            what = f"{key} was {old.get(key, 'not set')} and is {new.get(key, 'not set')}"
            yield Change(place, what, not _admits(key, wider.get(key), narrower.get(key)))
    if old.get("default") != new.get("default"):
        yield Change(place, f"the default was {old.get('default')} and is {new.get('default')}", "default" in old)
    if old.get("description") != new.get("description"):
        yield Change(place, "the description changed", False)
    if "items" in old or "items" in new:
        yield from _schema_changes(f"{place}[]", old.get("items", {}), new.get("items", {}), is_input=is_input)
    yield from _property_changes(place, old, new, is_input=is_input)


def _unfolded(schema: Schema) -> Schema:
    """A published schema's `anyOf` is either a choice of types, or the answer and then the error."""
    choices = schema.get("anyOf")
    if not choices:
        return schema
    return (
        {**schema, "type": [choice["type"] for choice in choices]} if "type" in choices[0] else {**schema, **choices[0]}
    )


def _property_changes(place: str, old: Schema, new: Schema, *, is_input: bool) -> Iterator[Change]:
    before, after = old.get("properties", {}), new.get("properties", {})
    for name in before | after:
        here = f"{place}.{name}"
        was_required, is_required = name in old.get("required", ()), name in new.get("required", ())
        if name not in after:
            yield Change(here, "it is gone", True)
        elif name not in before:
            yield Change(here, "new and required" if is_required else "new", is_input and is_required)
        else:
            if was_required != is_required:
                yield Change(here, "now required" if is_required else "now optional", is_required == is_input)
            yield from _schema_changes(here, before[name], after[name], is_input=is_input)


def _admits(key: str, wider: Any, narrower: Any) -> bool:
    """Whether every value that meets `narrower` also meets `wider`."""
    if wider is None or narrower is None:
        return wider is None
    if key == "type":
        allowed, given = ({kinds} if isinstance(kinds, str) else set(kinds) for kinds in (wider, narrower))
        return given <= allowed | ({"integer"} if "number" in allowed else set())
    if key == "enum":
        return all(value in wider for value in narrower)
    return bool(wider <= narrower if key in _LOWER_BOUNDS else key in _UPPER_BOUNDS and wider >= narrower)
