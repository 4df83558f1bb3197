"""A function's type hints and docstring as a tool's description and parameters."""

import inspect
from collections.abc import Callable, Mapping
from types import NoneType, UnionType
from typing import Annotated, Any, Union, get_args, get_origin, get_type_hints

import docstring_parser
from pydantic import PydanticUserError, TypeAdapter, ValidationError

from plantgate.config.parameters import Parameter
from plantgate.core.errors import Code, GateError
from plantgate.tools.procedures.context import ActionContext, Context
from plantgate.tools.procedures.declare import ASSET

_USABLE = "Use str, int, float, bool, Decimal, date, datetime, a Literal, an Enum or plantgate.AssetId."


class Signature:
    """Raises ValueError, with the cause and the fix, for a function that cannot be a tool."""

    def __init__(self, function: Callable[..., Any]) -> None:
        docstring = docstring_parser.parse(inspect.getdoc(function) or "")
        self.description = " ".join((docstring.description or "").split())
        self.parameters: dict[str, Parameter] = {}
        self.context: str | None = None
        self.writes = False
        self._adapters: dict[str, TypeAdapter[Any]] = {}
        explained = {each.arg_name: " ".join((each.description or "").split()) for each in docstring.params}
        try:
            hints = get_type_hints(function, include_extras=True)
        except NameError as error:
            raise ValueError(f"A type hint cannot be read: {error}. Import it at the top of the file.") from None
        for name, declared in inspect.signature(function).parameters.items():
            hint = hints.get(name)
            if declared.kind not in (declared.POSITIONAL_OR_KEYWORD, declared.KEYWORD_ONLY):
                raise ValueError(f"`{name}` cannot be passed by name. Declare each parameter plainly.")
            if hint in (Context, ActionContext) or (hint is None and name in ("ctx", "context")):
                self.context, self.writes = name, hint is ActionContext
            elif hint is None:
                raise ValueError(f"`{name}` has no type hint. {_USABLE}")
            else:
                self._add(name, hint, declared.default, explained.get(name))

    def bind(self, context: Context, values: Mapping[str, object]) -> dict[str, object]:
        """The keyword arguments, as the types that the hints name. One that was left out takes its default."""
        bound: dict[str, object] = {self.context: context} if self.context else {}
        for name, adapter in self._adapters.items():
            value = values[name]
            if value is None and not self.parameters[name].is_required:
                bound[name] = None
                continue
            try:
                bound[name] = value if self.parameters[name].type == "asset" else adapter.validate_python(value)
            except ValidationError as error:
                message = f"The argument {name} is not valid: {error.errors()[0]['msg']}."
                raise GateError(Code.INVALID_ARGUMENTS, message, f"Call again with a valid {name}.") from None
        return bound

    def _add(self, name: str, hint: Any, default: object, description: str | None) -> None:
        try:
            adapter: TypeAdapter[Any] = TypeAdapter(hint)
            schema = _flat(adapter.json_schema())
        except PydanticUserError:
            schema = {}
        if schema.get("type") not in ("string", "integer", "number", "boolean"):
            raise ValueError(f"`{name}` has a type that hosts cannot send. {_USABLE}")
        fields = {key: value for key, value in schema.items() if key in Parameter.model_fields}
        if fields.get("format") not in ("date", "date-time"):
            fields.pop("format", None)
        if "const" in schema:
            fields["enum"] = [schema["const"]]
        if _names_an_asset(hint):
            fields["type"] = "asset"
        if description:
            fields["description"] = description
        if default is None:
            fields["required"] = False
        elif default is not inspect.Parameter.empty:
            try:
                fields["default"] = adapter.dump_python(adapter.validate_python(default), mode="json")
            except ValidationError:
                raise ValueError(f"The default of `{name}` does not fit its type. Give a plain value.") from None
        self.parameters[name] = Parameter.model_validate(fields)
        self._adapters[name] = adapter


def _flat(schema: dict[str, Any], definitions: Mapping[str, Any] | None = None) -> dict[str, Any]:
    """Without `$ref` and `anyOf`. Of several types, text is the one that can carry the others exactly."""
    definitions = definitions or schema.get("$defs", {})
    if "$ref" in schema:
        return {**definitions[schema["$ref"].rpartition("/")[2]], **schema}
    if "anyOf" not in schema:
        return schema
    choices = [_flat(choice, definitions) for choice in schema["anyOf"] if choice.get("type") != "null"]
    widest = ("string", "number", "integer", "boolean")
    return next((choice | schema for kind in widest for choice in choices if choice.get("type") == kind), {})


def _names_an_asset(hint: Any) -> bool:
    if get_origin(hint) in (Union, UnionType):
        return any(_names_an_asset(choice) for choice in get_args(hint) if choice is not NoneType)
    return get_origin(hint) is Annotated and (ASSET in hint.__metadata__ or _names_an_asset(hint.__origin__))
