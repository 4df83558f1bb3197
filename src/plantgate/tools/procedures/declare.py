"""What a module of procedures imports from `plantgate` to declare them."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Annotated, Any, Literal, TypeVar, overload

from plantgate.core.errors import Code, GateError

Function = TypeVar("Function", bound=Callable[..., Any])

DECLARATION = "__plantgate__"
ASSET = "plantgate.asset"

AssetId = Annotated[str, ASSET]
"""A parameter that names an asset. The function gets the id of an asset that the caller may see."""


class ProcedureError(GateError):
    """An expected failure. The caller reads the message and the hint, with the error code `refused`."""

    def __init__(self, message: str, hint: str = "Tell the user why the procedure stopped.") -> None:
        super().__init__(Code.REFUSED, message, hint)


@dataclass(frozen=True, slots=True)
class Declaration:
    """`terms` is None for a read tool."""

    name: str | None
    title: str | None
    terms: dict[str, str] | None = None
    check: Callable[..., Any] | None = None

    def __call__(self, function: Function) -> Function:
        setattr(function, DECLARATION, self)
        return function


@overload
def tool(function: Function, /) -> Function: ...
@overload
def tool(*, name: str | None = None, title: str | None = None) -> Callable[[Function], Function]: ...
def tool(function: Any = None, /, *, name: str | None = None, title: str | None = None) -> Any:
    """Serves a function as a read tool. Its type hints and docstring give the schema."""
    declare = Declaration(name, title)
    return declare if function is None else declare(function)


@overload
def action(function: Function, /) -> Function: ...
@overload
def action(
    *,
    effect: str | None = None,
    check: Callable[..., Any] | None = None,
    approval: Literal["person", "second_person"] | None = None,
    expires: str | None = None,
    name: str | None = None,
    title: str | None = None,
) -> Callable[[Function], Function]: ...
def action(
    function: Any = None,
    /,
    *,
    effect: str | None = None,
    check: Callable[..., Any] | None = None,
    approval: str | None = None,
    expires: str | None = None,
    name: str | None = None,
    title: str | None = None,
) -> Any:
    """Serves a function as an action: it runs once, after a person approves `effect`.

    `check` takes a read-only context and any of the action's parameters. It runs at the preview and again
    just before the function, and refuses by raising `ProcedureError` or by returning `False` or no rows.
    """
    terms = {"effect": effect, "approval": approval, "expires": expires}
    declare = Declaration(name, title, {key: value for key, value in terms.items() if value is not None}, check)
    return declare if function is None else declare(function)
