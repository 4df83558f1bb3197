"""SQL as its author wrote it, with holes where values are bound."""

from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import Literal

from plantgate.core.errors import Code, GateError
from plantgate.core.query import GovernedQuery
from plantgate.sql.dialects.engine import Engine
from plantgate.sql.tokens import Text


@dataclass(frozen=True, slots=True)
class Slot:
    """Where a value goes. The list forms stand for the IN as well, and `is null` for whether there is a value."""

    name: str
    form: Literal["value", "in", "not in", "is null"] = "value"


Piece = str | Slot


@dataclass(frozen=True, slots=True)
class Edit:
    """What to write in place of a stretch of the text."""

    start: int
    end: int
    pieces: Sequence[Piece]


@dataclass(frozen=True)
class Template:
    engine: Engine
    pieces: Sequence[Piece]
    fingerprint: str

    def bind(self, values: Mapping[str, object]) -> GovernedQuery:
        try:
            if fixed := self._fixed:
                return GovernedQuery(
                    fixed.sql, tuple(map(values.__getitem__, map(str, fixed.parameters))), self.fingerprint
                )
            return self._written_out(values)
        except KeyError as missing:
            raise GateError(
                Code.QUERY_FAILED,
                f"The query uses :{missing.args[0]}, which has no value.",
                "Declare it under `parameters`, or correct its name.",
            ) from None

    @cached_property
    def _fixed(self) -> GovernedQuery | None:
        """Where no value changes the text: the query, with each parameter's name in place of its value."""
        slots = [piece for piece in self.pieces if isinstance(piece, Slot)]
        if self.engine.typed_placeholders or any(slot.form != "value" for slot in slots):
            return None
        return self._written_out({slot.name: slot.name for slot in slots})

    def _written_out(self, values: Mapping[str, object]) -> GovernedQuery:
        engine = self.engine
        parameters: list[object] = []

        def add(value: object) -> str:
            parameters.append(value)
            return engine.placeholder(len(parameters), value)

        parts: list[str] = []
        written: dict[tuple[str, str], str] = {}
        for piece in self.pieces:
            if isinstance(piece, str):
                parts.append(piece)
                continue
            key = (piece.name, piece.form)
            if not engine.numbered or key not in written:
                value = values[piece.name]
                if piece.form == "value":
                    written[key] = add(value)
                elif piece.form == "is null":
                    # PostgreSQL cannot tell the type of a parameter that is first met in IS NULL.
                    written[key] = f"NULLIF({add(int(value is not None))}, 0)"
                else:
                    items = value if isinstance(value, list | tuple) else [value]
                    written[key] = engine.in_list(items, piece.form == "not in", add)
            parts.append(written[key])
        return GovernedQuery("".join(parts), tuple(parameters), self.fingerprint)


def parameter_edits(text: Text) -> dict[int, Edit]:
    """An edit for each `:name`, keyed by where the name stands."""
    edits = {}
    for index, token in enumerate(text.tokens):
        if token.kind != "parameter":
            continue
        name = token.text[1:]
        two_before, before, after, two_after = (text.token(index + step) for step in (-2, -1, 1, 2))
        if before.word == "in" and two_before.word == "not":
            edit = Edit(two_before.start, token.end, [Slot(name, "not in")])
        elif before.word == "in":
            edit = Edit(before.start, token.end, [Slot(name, "in")])
        elif before.word in _BEFORE_A_TEST and _tests_for_null(after.word, two_after.word, text.token(index + 3).word):
            edit = Edit(token.start, token.end, [Slot(name, "is null")])
        else:
            edit = Edit(token.start, token.end, [Slot(name)])
        # `limit:count` must not become the one word `limit$1`.
        edits[token.start] = (
            Edit(edit.start, edit.end, [" ", *edit.pieces])
            if before.end == edit.start and before.kind == "word"
            else edit
        )
    return edits


_BEFORE_A_TEST = frozenset({"(", "where", "and", "or", "when", "on", "having", "not"})


def _tests_for_null(*words: str) -> bool:
    return words[:2] == ("is", "null") or words == ("is", "not", "null")


def splice(text: Text, edits: Iterable[Edit], start: int = 0, end: int | None = None) -> list[Piece]:
    """A stretch of the text, by default all of it, with the edits that fall inside it."""
    end = len(text.sql) if end is None else end
    pieces: list[Piece] = []
    for edit in sorted(edits, key=lambda edit: (edit.start, edit.end)):
        if start <= edit.start and edit.end <= end:
            pieces += [text.sql[start : edit.start], *edit.pieces]
            start = edit.end
    return [*pieces, text.sql[start:end]]


def as_written(text: Text) -> Template:
    return Template(text.engine, splice(text, parameter_edits(text).values()), text.fingerprint)
