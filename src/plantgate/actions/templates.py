"""Filling `{parameter}` slots so that a value stays a value: in a sentence, a topic, a path or JSON."""

import re
from collections.abc import Callable, Iterator, Mapping
from datetime import date
from urllib.parse import quote

import orjson

from plantgate.core.errors import Code, GateError
from plantgate.core.text import printable

Values = Mapping[str, object]

_SLOT = re.compile(r"\{([A-Za-z_][A-Za-z0-9_-]*)\}")


def slots(template: object) -> Iterator[str]:
    """The names that a text, or the texts inside a JSON value, ask for."""
    if isinstance(template, str):
        yield from _SLOT.findall(template)
    elif isinstance(template, dict | list):
        for part in template.values() if isinstance(template, dict) else template:
            yield from slots(part)


def spelled(value: object) -> str:
    if isinstance(value, bool):
        return str(value).lower()
    if isinstance(value, date):
        return value.isoformat()
    return "" if value is None else str(value)


def shown(value: object) -> str:
    """A value for a person to read. Anything but a single word is quoted, so it cannot pass for our own words."""
    if value is None:
        return "(none)"
    text = spelled(value)
    return printable(text if re.fullmatch(r"[\w.:+/@-]+", text) else orjson.dumps(text).decode())


def fill_sentence(template: str, values: Values) -> str:
    return _fill(" ".join(template.split()), values, lambda _, value: shown(value))


def _fill_text(template: str, values: Values) -> str:
    return _fill(template, values, lambda _, value: spelled(value))


def fill_topic(template: str, values: Values) -> str:
    return _fill(template, values, _topic_level)


def fill_path(template: str, values: Values) -> str:
    return _fill(template, values, _path_segment)


def fill_json(template: object, values: Values) -> object:
    """A text that is one slot and nothing else takes the value's own type."""
    if isinstance(template, dict):
        return {key: fill_json(part, values) for key, part in template.items()}
    if isinstance(template, list):
        return [fill_json(part, values) for part in template]
    if not isinstance(template, str):
        return template
    whole = _SLOT.fullmatch(template)
    return values[whole[1]] if whole else _fill_text(template, values)


def fill_payload(template: object, values: Values) -> object:
    return _fill(template, values, _one_line) if isinstance(template, str) else fill_json(template, values)


def fill_query(template: Mapping[str, object], values: Values) -> dict[str, str]:
    return {
        key: _fill_text(spelled(part), values)
        for key, part in template.items()
        if all(values[name] is not None for name in slots(part))
    }


def _fill(template: str, values: Values, spell: Callable[[str, object], str]) -> str:
    return _SLOT.sub(lambda slot: spell(slot[1], values[slot[1]]), template)


def _topic_level(name: str, value: object) -> str:
    text = spelled(value)
    if not text or text.startswith("$") or not text.isprintable() or any(mark in text for mark in "/+#"):
        raise _misfit(name, "one level of an MQTT topic", "/, +, #, a leading $ or control characters")
    return text


def _one_line(name: str, value: object) -> str:
    if not (text := spelled(value)).isprintable():
        raise _misfit(name, "part of one line", "line breaks or control characters")
    return text


def _path_segment(name: str, value: object) -> str:
    text = spelled(value)
    # Many servers decode %2F before they route, and some drop what follows a semicolon, so escaping is not enough.
    if not text.partition(";")[0].strip(". ") or not text.isprintable() or any(mark in text for mark in "/\\"):
        raise _misfit(name, "one segment of a URL", "/, \\ or control characters, and not dots alone")
    return quote(text, safe="")


def _misfit(name: str, place: str, forbidden: str) -> GateError:
    return GateError(Code.INVALID_ARGUMENTS, f"`{name}` must fill {place}.", f"Give a value without {forbidden}.")
