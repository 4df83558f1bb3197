"""A config file as a checked `Config`, or an error that names every problem with its line."""

from collections.abc import Iterator
from pathlib import Path
from typing import Any, get_args

from pydantic import BaseModel, ValidationError
from pydantic_core import ErrorDetails

from plantgate.config.document import read_document
from plantgate.config.expand import expand
from plantgate.config.references import broken_references
from plantgate.config.settings import Config, KeyPath, place
from plantgate.core.errors import SetupError
from plantgate.core.secrets import redact
from plantgate.core.suggest import did_you_mean

Problem = tuple[KeyPath, str]

# Elsewhere `${` is ordinary text, and a secret could end up in front of the model.
_SECTIONS_WITH_REFERENCES = ("sources", "state", "auth", "http")

_EXPECTED = {
    "dict_type": "Expected keys and values here, as in `key: value`.",
    "model_type": "Expected keys and values here, as in `key: value`.",
    "tuple_type": "Expected a list here, as in [a, b], or one `- item` a line.",
    "string_type": "Expected text here. Put the value in quotes.",
}


def load_config(path: str | Path) -> Config:
    file = Path(path).absolute()
    document, lines = read_document(file)
    if not isinstance(document, dict):
        raise SetupError(f"{file.name}:1: A config starts with `sources:`. Write one with `plantgate init`.")
    problems: list[Problem] = []
    for section in _SECTIONS_WITH_REFERENCES:
        if section in document:
            document[section] = _expanded(document[section], (section,), file.parent, problems)
    if not problems:
        try:
            config = Config.model_validate(document, context={"folder": file.parent, "file": file, "lines": lines})
            problems += broken_references(config)
        except ValidationError as error:
            problems += _explained(error.errors(include_url=False))
    if problems:
        found = (f"{place(file, lines, keys)}: {'.'.join(map(str, keys))}: {text}" for keys, text in problems)
        raise SetupError(redact("\n".join(dict.fromkeys(found))))
    return config


def _expanded(value: Any, keys: KeyPath, folder: Path, problems: list[Problem]) -> Any:
    match value:
        case dict():
            return {key: _expanded(item, (*keys, key), folder, problems) for key, item in value.items()}
        case list():
            return [_expanded(item, (*keys, index), folder, problems) for index, item in enumerate(value)]
        case str():
            try:
                return expand(value, folder)
            except ValueError as error:
                problems.append((keys, str(error)))
    return value


def _explained(errors: list[ErrorDetails]) -> Iterator[Problem]:
    seen = set()
    for error in errors:
        keys, siblings = _locate(error["loc"])
        # A value that fits no member of a union fails once for each member.
        if keys not in seen:
            seen.add(keys)
            yield keys, _explain(error, str(keys[-1]) if keys else "", siblings)


def _explain(error: ErrorDetails, key: str, siblings: list[str]) -> str:
    match error["type"]:
        case "extra_forbidden":
            return f"Unknown key. {did_you_mean(key, siblings, 'The keys here are: ' + ', '.join(siblings) + '.')}"
        case "missing":
            return f"This key is required. Add `{key}:`."
        case "model_type" | "dict_type" if error["input"] is None:
            return "This key has no value. Give it its keys, or write {} for none."
        case _ if error["input"] is None:
            return "This key has no value. Give it one, or take it out."
        case "value_error":
            return str(error["ctx"]["error"])
        case "string_pattern_mismatch" if error["loc"][-1] == "[key]":
            return "A name has up to 64 letters, digits, _ or -, and starts with a letter. Rename it."
        case kind:
            return _EXPECTED.get(kind, error["msg"].replace("Input should", "This should") + ".")


def _locate(location: KeyPath) -> tuple[KeyPath, list[str]]:
    """The keys that the user wrote, without pydantic's own markers, and the keys allowed beside the last."""
    keys: list[str | int] = []
    siblings: list[str] = []
    shape: Any = Config
    for key in location:
        if isinstance(shape, type) and issubclass(shape, BaseModel):
            siblings = list(shape.model_fields)
            field = shape.model_fields.get(str(key))
            shape = _container(field.annotation) if field else None
        elif shape is not None and key != "[key]":
            shape = _container(get_args(shape)[0 if shape.__origin__ is tuple else 1])
        else:
            break
        keys.append(key)
    return tuple(keys), siblings


def _container(annotation: Any) -> Any:
    """The section, dict or tuple within an annotation, or None for a single value."""
    if isinstance(annotation, type) and issubclass(annotation, BaseModel):
        return annotation
    if getattr(annotation, "__origin__", None) in (dict, tuple):
        return annotation
    members = [member for member in get_args(annotation) if member is not type(None)]
    sections = [found for member in members if (found := _container(member)) is not None]
    return next((found for found in sections if isinstance(found, type) or len(members) == 1), None)
