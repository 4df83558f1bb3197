"""Recognises the conditions that cannot fail on any row: a column compared with constants of a fitting type."""

import re
from collections.abc import Mapping
from dataclasses import dataclass

from sqlglot import exp

from plantgate.core.catalog import Column
from plantgate.sql.parse import Parsed, span
from plantgate.sql.template import Edit, Piece, Slot, splice
from plantgate.sql.values import Kind, compares_safely, kind_of

_OPERATORS = {exp.EQ: "=", exp.NEQ: "<>", exp.GT: ">", exp.GTE: ">=", exp.LT: "<", exp.LTE: "<="}
_MIRRORED = {">": "<", ">=": "<=", "<": ">", "<=": ">="}
_INTERVAL = re.compile(r"\d{1,3} (second|minute|hour|day|week|month|year)s?", re.ASCII | re.IGNORECASE)
_CLOCKS = ("now", "today", "getdate", "getutcdate", "sysdatetime", "sysutcdatetime")
_UNITS = ("minute", "hour", "day", "week", "month", "quarter", "year")


@dataclass(frozen=True, slots=True)
class Condition:
    """`subject`, then `rest`. It is never true of NULL.

    If the subject must equal one of some values, `choices` holds them: literals, or the slots that will.
    """

    subject: exp.Column
    rest: list[Piece]
    kinds: list[Kind]
    choices: tuple[object, ...] | None = None


class Conditions:
    """`kinds` are those of the parameters' values."""

    def __init__(self, parsed: Parsed, parameters: Mapping[int, Edit], kinds: Mapping[str, Kind]) -> None:
        self.parsed = parsed
        self.parameters = parameters
        self.kinds = kinds

    def is_safe(self, condition: Condition, column: Column) -> bool:
        engine = self.parsed.text.engine
        is_pattern = condition.rest[0] == " LIKE "
        if is_pattern and column.type != "text":
            return False
        return all(compares_safely(engine, column.type, kind) for kind in condition.kinds)

    def read(self, node: exp.Expr) -> Condition | None:
        if any(node.args.get(key) for key in ("negate", "symmetric", "query", "unnest", "is_global")):
            return None
        if operator := _OPERATORS.get(type(node)):  # type: ignore[arg-type]
            if self.is_column(node.this):
                return self._condition(node.this, [f" {operator} ", node.expression], is_choice=operator == "=")
            mirrored = _MIRRORED.get(operator, operator)
            return self._condition(node.expression, [f" {mirrored} ", node.this], is_choice=operator == "=")
        if isinstance(node, exp.Between):
            return self._condition(node.this, [" BETWEEN ", node.args["low"], " AND ", node.args["high"]])
        if isinstance(node, exp.Like):
            pattern = self.parsed.token(node.expression)
            is_plain = pattern.kind == "string" and "\\" not in pattern.text and len(pattern.text) < 200
            return self._condition(node.this, [" LIKE ", node.expression]) if is_plain else None
        if isinstance(node, exp.In) and node.expressions:
            items = [part for item in node.expressions for part in (", ", item)]
            return self._condition(node.this, [" IN (", *items[1:], ")"], is_choice=True)
        if isinstance(node, exp.In) and self.is_column(node.this):
            token = self.parsed.parameter(node.args["field"]) if node.args.get("field") else None
            if token:
                slot = Slot(token.text[1:], "in")
                return Condition(node.this, [" ", slot], [self.kinds.get(slot.name, "other")], (slot,))
        return None

    def is_column(self, node: exp.Expr) -> bool:
        return isinstance(node, exp.Column) and not self.parsed.parameter(node)

    def _condition(self, subject: exp.Expr, parts: list[str | exp.Expr], is_choice: bool = False) -> Condition | None:
        if not isinstance(subject, exp.Column) or not self.is_column(subject):
            return None
        rest: list[Piece] = []
        kinds: list[Kind] = []
        choices = []
        for part in parts:
            if isinstance(part, str):
                rest.append(part)
            elif (kind := self._kind(part)) and (place := span(part)):
                rest += splice(self.parsed.text, self.parameters.values(), *place)
                kinds.append(kind)
                choices.append(self._value(part))
            else:
                return None
        return Condition(subject, rest, kinds, tuple(choices) if is_choice and None not in choices else None)

    def _value(self, node: exp.Expr) -> object:
        """A parameter's slot, or the value of a literal that every engine reads alike."""
        if parameter := self.parsed.parameter(node):
            return Slot(parameter.text[1:])
        token = self.parsed.token(node) if isinstance(node, exp.Literal) else None
        if token and token.text.startswith("'") and "\\" not in token.text:
            return token.name
        return int(token.text) if token and token.text.isdigit() and len(token.text) < 19 else None

    def _kind(self, node: exp.Expr) -> Kind | None:
        """None unless the expression is a constant that is sure to have a value."""
        if parameter := self.parsed.parameter(node):
            return self.kinds.get(parameter.text[1:], "other")
        if isinstance(node, exp.Boolean):
            return "boolean"
        if isinstance(node, exp.Neg) and isinstance(node.this, exp.Literal) and not node.this.is_string:
            return self._kind(node.this)
        if (value := self._value(node)) is not None:
            return kind_of(value)
        if isinstance(node, exp.Literal):
            return "number" if re.fullmatch(r"\d{0,12}\.\d{0,12}", self.parsed.token(node).text) else None
        return "moment" if self._is_moment(node) else None

    def _is_moment(self, node: exp.Expr, steps: int = 4) -> bool:
        if steps == 0:
            return False
        if isinstance(node, exp.Paren):
            return self._is_moment(node.this, steps - 1)
        if isinstance(node, exp.Add | exp.Sub):
            return self._is_interval(node.expression) and self._is_moment(node.this, steps - 1)
        if isinstance(node, exp.Cast):
            is_moment = node.to.is_type("date", "timestamp", "timestamptz", "timestampntz") and not node.to.expressions
            return is_moment and (kind_of(self._value(node.this)) == "moment text" or self._is_moment(node.this, 1))
        if isinstance(node, exp.Anonymous):
            name, arguments = self.parsed.token(node).word, node.expressions
            if name == "date_trunc" and len(arguments) == 2:
                return self._value(arguments[0]) in _UNITS and self._is_moment(arguments[1], steps - 1)
            if name in ("date", "datetime") and self.parsed.text.engine.comparisons_never_fail:
                return all(isinstance(self._value(argument), str) for argument in arguments)
            return name in _CLOCKS and not arguments
        return isinstance(node, exp.CurrentDate | exp.CurrentTimestamp) and not node.this

    def _is_interval(self, node: exp.Expr) -> bool:
        if not isinstance(node, exp.Interval) or not isinstance(node.this, exp.Literal):
            return False
        return bool(_INTERVAL.fullmatch(f"{node.this.name} {node.text('unit')}"))
