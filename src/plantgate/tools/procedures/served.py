"""Declared functions as tools and actions."""

import inspect
import re
from collections.abc import Callable
from typing import Any

from pydantic import ValidationError

from plantgate.actions import action
from plantgate.actions.templates import Values
from plantgate.config.actions import ActionTerms
from plantgate.core.answer import Answer
from plantgate.core.errors import Code, GateError, SetupError
from plantgate.sources.base import OutcomeUnknownError
from plantgate.tools.declared.binding import Binder
from plantgate.tools.declared.slots import check_slots
from plantgate.tools.procedures.context import MOST_ROWS, ActionContext, Context
from plantgate.tools.procedures.load import Declared, load_modules
from plantgate.tools.procedures.running import as_answer, invoke
from plantgate.tools.procedures.signature import Signature
from plantgate.tools.services import Services
from plantgate.tools.tool import Arguments, Call, Tool


class Procedures:
    """Get it with `services.shared(Procedures)`, so that the modules run once for each config."""

    def __init__(self, services: Services) -> None:
        self.tools: list[Tool] = []
        self.actions: list[action.Action] = []
        found, code = load_modules(services.config)
        for declared in found:
            name = declared.declaration.name or declared.function.__name__
            try:
                self._add(services, declared, name, code)
            except ValidationError as error:
                problem = error.errors()[0]
                cause = f"{'.'.join(map(str, problem['loc']))} {problem['msg'].removeprefix('Value error, ')}"
                raise SetupError(f"{declared.place}: {name}: {cause.strip()}") from None
            except ValueError as error:
                raise SetupError(f"{declared.place}: {name}: {error}") from None

    def _add(self, services: Services, declared: Declared, name: str, code: str) -> None:
        signature = Signature(declared.function)
        if not re.fullmatch(r"[A-Za-z_][A-Za-z0-9_-]{0,63}", name):
            raise ValueError("A tool's name is at most 64 ASCII letters, digits, _ and -. Pass another as `name=`.")
        if not signature.description:
            raise ValueError("It has no docstring. Write one that tells the model when to use it.")
        if declared.declaration.terms is not None:
            self.actions.append(_Action(services, declared, name, signature, code))
        elif signature.writes:
            raise ValueError("Only an action can write. Take a plantgate.Context, or use @plantgate.action.")
        else:
            self.tools.append(_tool(services, declared, name, signature))


def _tool(services: Services, declared: Declared, name: str, signature: Signature) -> Tool:
    title = declared.declaration.title or name.replace("_", " ").capitalize()
    binder = Binder(services, None, signature.parameters)

    async def run(call: Call, arguments: Arguments) -> Answer:
        values = await binder.values(call.reader, arguments)
        most = call.reader.access.limits.rows
        with Context(call) as context:
            return as_answer(title, await invoke(declared.function, signature.bind(context, values), most), most)

    return Tool(name, title, signature.description, signature.parameters, {"type": "object"}, run, binder.reads)


class _Action(action.Action):
    def __init__(self, services: Services, declared: Declared, name: str, signature: Signature, code: str) -> None:
        config, declaration = services.config, declared.declaration
        terms = ActionTerms.model_validate(
            {
                "description": signature.description,
                "title": declaration.title,
                "parameters": signature.parameters,
                "effect": _plain_effect(name, signature),
                **(declaration.terms or {}),
            }
        )
        check_slots(f"{declared.place}: {name}", terms.effect, terms.parameters)
        # The function may use any source, so moving any of them voids its approvals.
        super().__init__(name, terms, config, [key for key, source in config.sources.items() if source.url], code)
        self._declared = declared
        self._signature = signature
        self._binder = Binder(services, None, terms.plain_parameters)
        self._check = declaration.check and _Check(declaration.check, signature)

    def destination(self, values: Values) -> str:
        return f"The Python function at {self._declared.place}"

    async def check(self, call: action.Call, values: Values) -> None:
        with Context(call) as context:
            arguments = self._signature.bind(context, self._binder.with_times(values))
            if self._check:
                await self._check.run(context, arguments)

    async def perform(self, call: action.Call, values: Values, action_id: str) -> object:
        context = ActionContext(call, action_id)
        try:
            with context:
                arguments = self._signature.bind(context, self._binder.with_times(values))
                return await invoke(self._declared.function, arguments, MOST_ROWS)
        except GateError as error:
            if not context.writes:
                raise
            notice = f"It stopped after {context.writes} of its writes, which stay: {error.message}"
            raise OutcomeUnknownError(notice) from None


class _Check:
    def __init__(self, function: Callable[..., Any], signature: Signature) -> None:
        self._function = function
        self._names = list(inspect.signature(function).parameters)
        first = self._names[0] if self._names else None
        self._context = first if first not in signature.parameters else None
        if unknown := [name for name in self._names[1:] if name not in signature.parameters]:
            raise ValueError(f"Its check takes `{unknown[0]}`. A check takes a context, then any of the action's own.")

    async def run(self, context: Context, arguments: Values) -> None:
        bound = {name: context if name == self._context else arguments[name] for name in self._names}
        verdict = await invoke(self._function, bound, MOST_ROWS)
        if verdict is not None and not verdict:
            raise GateError(Code.REFUSED, "The action's check did not pass.", "It cannot run until that changes.")


def _plain_effect(name: str, signature: Signature) -> str:
    values = ", ".join(f"{parameter} = {{{parameter}}}" for parameter in signature.parameters)
    return (
        f"Run {name}{f' with {values}' if values else ''}. {signature.description.replace('{', '(').replace('}', ')')}"
    )
