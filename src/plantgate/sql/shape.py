"""What can be told of a statement from its tokens alone, before any time is spent on parsing it."""

import re

from plantgate.core.errors import Code, GateError
from plantgate.sql.dialects.engine import Engine, words
from plantgate.sql.tokens import Text, split

MAX_LENGTH = 50_000
MAX_DEPTH = 32
MAX_TABLES = 256

_STARTS_A_READ = words("select with values from table pivot unpivot (")
_OTHER_STATEMENTS = words("""
    abort alter analyze attach backup begin call checkpoint close cluster comment commit copy create dbcc deallocate
    declare delete deny desc describe detach discard do drop end exec execute explain export fetch flush force grant
    handler import insert install kill listen load lock merge notify optimize pragma prepare reassign refresh reindex
    release rename repair replace reset restore revoke rollback savepoint set show shutdown start summarize system
    truncate unlisten unlock update use vacuum waitfor
""")
_DISCOVERY = words("desc describe pragma show")
_WRITES = {("delete", "from"), ("insert", "into"), ("merge", "into"), ("replace", "into")}

READ_ONLY = "This connection only reads. Send one SELECT."
USE_DISCOVERY = "Use list_tables and describe_table to see the schema."


def refused(construct: str, alternative: str) -> GateError:
    return GateError(Code.REFUSED, f"{construct} is not allowed.", alternative)


def callers_read(sql: str, engine: Engine, *, may_explain: bool) -> Text:
    """A caller's statement. The tokens leave out any EXPLAIN in front, and the text keeps it."""
    if len(sql) > MAX_LENGTH:
        raise refused(f"A query of more than {MAX_LENGTH:,} characters", "Shorten it, or split it into several calls.")
    text = split(sql, engine)
    if text.token(0).word == "explain" and engine.explain_options is not None:
        if not may_explain:
            raise refused("For this role, EXPLAIN", "Run the query itself.")
        text = _without_explain(text, engine.explain_options)
    check_is_read(text)
    _check_tokens(text)
    return text


def check_is_read(text: Text) -> None:
    """One statement, which is a read. This much is asked of the operator's SQL too."""
    if not text.tokens:
        raise GateError(Code.INVALID_ARGUMENTS, "The query is empty.", "Send one SELECT.")
    first = text.tokens[0]
    if first.word in _OTHER_STATEMENTS or first.word in text.engine.refused_words:
        raise _statement_refused(first.word)
    for index, token in enumerate(text.tokens):
        if token.word == ";":
            raise refused("More than one statement", "Send one SELECT in each call.")
        if text.token(index - 1).word in (".", "as"):
            continue
        if (token.word, text.token(index + 1).word) in _WRITES or _starts_update(text, index):
            raise _statement_refused(token.word)
        if token.word == "into" and not _names_unpivoted_columns(text, index):
            raise refused("SELECT INTO", "Leave out INTO: the rows come back in the answer.")
        if token.word in text.engine.refused_words:
            raise _statement_refused(token.word)
    if first.word not in _STARTS_A_READ:
        construct = f"A statement that starts with {first.text[:40]}"
        raise refused(construct, "Send one query that starts with SELECT or WITH.")


def _names_unpivoted_columns(text: Text, index: int) -> bool:
    """DuckDB's `UNPIVOT ... INTO NAME a VALUE b`."""
    return text.token(index + 1).word == "name" and text.token(index + 3).word in ("value", "values")


def _starts_update(text: Text, index: int) -> bool:
    if text.tokens[index].word != "update" or text.token(index - 1).word not in ("(", ")"):
        return False
    return any(token.word == "set" for token in text.tokens[index + 2 : index + 10])


def _statement_refused(keyword: str) -> GateError:
    if keyword == "summarize":
        return refused("SUMMARIZE", "Select the figures, as in count(columns(*)), min(columns(*)), max(columns(*)).")
    return refused(keyword.upper(), USE_DISCOVERY if keyword in _DISCOVERY else READ_ONLY)


def _without_explain(text: Text, options: frozenset[str]) -> Text:
    index = 1
    if text.token(1).word == "(" and text.token(2).word in options:
        index = 2
        while text.token(index).word in options or text.token(index).word == ",":
            index += 1
        if text.token(index).word != ")":
            known = ", ".join(sorted(options)).upper()
            raise refused(f"The EXPLAIN option {text.token(index).text[:40]}", f"Use only: {known}.")
        index += 1
    while text.token(index).word in options or (text.token(index - 1).word, text.token(index).kind) == ("=", "number"):
        index += 1
    return Text(text.engine, text.sql, text.tokens[index:])


def _check_tokens(text: Text) -> None:
    depth = 0
    for index, token in enumerate(text.tokens):
        following = text.token(index + 1)
        depth += (token.word in ("(", "[", "{")) - (token.word in (")", "]", "}"))
        if depth > MAX_DEPTH:
            raise too_deep()
        if token.kind == "refused":
            names = text.engine.refused_text.items()
            name = next((name for pattern, name in names if re.match(pattern, text.sql[token.start :])), "This text")
            raise refused(f"{name} ({token.text[:40]})", "Leave it out, and write any value as a literal.")
        if token.word in ("'", '"'):
            message = f"A {token.word} is never closed, near: {text.sql[token.start : token.start + 40]}"
            raise GateError(Code.QUERY_FAILED, message, "Close it. To write a quote inside quotes, double it.")
        if token.kind == "symbol" and not (token.text.isascii() and token.text.isprintable()):
            raise refused(f"Outside quotes, the character {token.text!a}", "Use a plain space.")
        # Engines differ on where such a number ends.
        if token.kind == "number" and following.start == token.end and following.kind in ("word", "string", "number"):
            run = f"A number that runs into what follows ({token.text[:20]}{following.text[:20]})"
            raise refused(run, "Put a space after the number, or put the name in quotes.")
        if token.word == "$":
            raise parameter_refused()


def too_deep() -> GateError:
    hint = f"Nest at most {MAX_DEPTH} brackets, name inner queries in a WITH clause, and give each JOIN its ON."
    return refused("Nesting this deep", hint)


def parameter_refused() -> GateError:
    return refused("A parameter", "Write the value into the query as a literal.")
