"""Judges a caller's statement: known constructs, and known functions in every position."""

from collections.abc import Collection

from sqlglot import exp

from plantgate.core.errors import Code, GateError
from plantgate.core.suggest import near_names
from plantgate.sql.dialects.engine import words
from plantgate.sql.parse import Parsed, span
from plantgate.sql.plan import RESERVED_PREFIX
from plantgate.sql.shape import MAX_TABLES, READ_ONLY, USE_DISCOVERY, parameter_refused, refused
from plantgate.sql.tables import Tables
from plantgate.sql.tokens import Text

_KNOWN_NODES = (
    exp.Func, exp.Binary, exp.Unary, exp.Predicate, exp.Column, exp.Identifier, exp.Literal, exp.Alias, exp.Table,
    exp.TableAlias, exp.Select, exp.From, exp.Join, exp.Where, exp.Group, exp.Having, exp.Order, exp.Ordered, exp.Limit,
    exp.Star, exp.Subquery, exp.SetOperation, exp.With, exp.CTE, exp.Var, exp.Null, exp.Boolean, exp.DataType,
    exp.DataTypeParam, exp.Interval, exp.IntervalSpan, exp.Tuple, exp.Values, exp.Lateral, exp.Distinct, exp.Offset,
    exp.Fetch, exp.LimitOptions, exp.Window, exp.WindowSpec, exp.WithinGroup, exp.Filter, exp.IgnoreNulls,
    exp.RespectNulls, exp.Qualify, exp.Cube, exp.Rollup, exp.GroupingSets, exp.Bracket, exp.Slice, exp.AtTimeZone,
    exp.Lambda, exp.Comprehension, exp.ColumnDef, exp.Aliases, exp.Pivot, exp.PivotAlias, exp.UnpivotColumns,
    exp.TableSample, exp.RecursiveWithSearch, exp.Variadic, exp.PositionalColumn, exp.Introducer, exp.CharacterSet,
    exp.JSON, exp.JSONPath, exp.JSONPathPart, exp.JSONKeyValue, exp.JSONValue, exp.JSONSchema, exp.JSONColumnDef,
    exp.OpenJSONColumnDef, exp.JSONExtractQuote, exp.FormatJson, exp.OnCondition, exp.OverflowTruncateBehavior,
    exp.PreWhere, exp.Final, exp.WithFill, exp.WithTableHint, exp.IndexTableHint, exp.ForClause, exp.QueryOption,
    exp.XMLKeyValueOption, exp.HexString, exp.BitString, exp.Partition, exp.Version,
)  # fmt: skip
_REFUSED_NODES: dict[type[exp.Expr], tuple[str, str]] = {
    exp.Lock: ("FOR UPDATE or FOR SHARE", "Leave it out: a read takes no row locks."),
    exp.NextValueFor: ("NEXT VALUE FOR", READ_ONLY),
    exp.Apply: ("APPLY on a set of columns", "Call the function on each column."),
    exp.Operator: ("OPERATOR()", "Write the operator itself."),
}
_REFUSED_CLAUSES = {
    "settings": "SETTINGS", "format": "FORMAT", "hint": "An optimiser hint", "udfs": "WITH FUNCTION",
}  # fmt: skip
_CALL_SUFFIXES = (exp.Window, exp.Filter, exp.WithinGroup, exp.IgnoreNulls, exp.RespectNulls)
_HARMLESS_MODIFIERS = words("sql_big_result sql_buffer_result sql_no_cache sql_small_result straight_join")

# What may stand before a parenthesis without being a call.
_KEYWORDS = words("""
    against all and any apply array as asymmetric bernoulli between both by case columns cube distinct div else escape
    except exclude exists fetch filter first for from glob group groups having ilike in include index intersect interval
    is join key lambda lateral leading like limit match materialized name next not nulls offset on option or over
    overlaps partition percent pivot placing prewhere qualify range regexp rename repeatable replace reservoir rlike
    rollup row rows sample select sets some symmetric system tablesample then ties to top trailing union unnest unpivot
    using value values variadic when where with xor zone
""")
_STANDARD_CALLS = words("all any array cast coalesce cube exists extract grouping nullif rollup row some")
_SIZED_TYPES = words("""
    binary bit char character datetime datetime2 datetimeoffset dec decimal double enum float int integer nchar numeric
    nvarchar second time timestamp varbinary varchar varying
""")


def check_constructs(parsed: Parsed, tables: Tables, own_functions: Collection[str]) -> None:
    """`own_functions` are those that the config allows beyond the engine's list."""
    calls = _Calls(parsed, {name.lower() for name in own_functions})
    table_count = 0
    for node in parsed.root.walk():
        table_count += isinstance(node, exp.Table)
        _check_node(parsed, node)
        calls.notice(node)
        if isinstance(node, exp.DataType):
            _check_type(parsed, node, tables)
    if table_count > MAX_TABLES:
        raise refused(f"Naming tables more than {MAX_TABLES} times", "Split the query into several calls.")
    calls.check_tokens()
    if parsed.text.engine.names_lambdas:
        _check_lambdas(parsed.text, parsed.text.engine.higher_order | calls.own)
    for token in parsed.text.tokens:
        if token.kind == "parameter":
            raise parameter_refused()
        if token.text.lower().startswith(RESERVED_PREFIX, token.kind != "word"):
            raise refused(f"A name that starts with {RESERVED_PREFIX}", "Choose another name.")


def check_nothing_is_missed(parsed: Parsed) -> None:
    """Refuses where the engine would read a table that the tree does not show as one."""
    text = parsed.text
    before_a_table = set()
    for node in parsed.root.walk():
        if isinstance(node, exp.Table) and node.parts:
            before_a_table.add(parsed.index(node.parts[0]) - 1)
        elif isinstance(node, exp.In) and text.engine.in_takes_table:
            _check_in(parsed, node)
        elif isinstance(node, exp.Select | exp.Values) and isinstance(node.parent, exp.From | exp.Join):
            _check_is_no_table(text, node)
        elif isinstance(node, exp.DML | exp.DDL | exp.Command):
            raise refused(node.key.upper(), READ_ONLY)
        elif isinstance(node, exp.Dot) and node.expression is None:
            raise GateError(Code.QUERY_FAILED, "Syntax error: no name follows a dot.", "Take the dot out.")
        elif isinstance(node, exp.Lateral) and _is_a_name(node.this):
            raise refused("LATERAL or APPLY before a table's name", "Use JOIN, or a subquery.")
    for index, token in enumerate(text.tokens):
        if token.word == "table" and index not in before_a_table and text.token(index - 1).word not in (".", "as"):
            raise refused("This use of TABLE", "Write SELECT * FROM and the table's name.")
    if text.engine.in_takes_wrapped_table:
        # An IN that the parser took for a name would escape `_check_in`.
        written = sum(token.word == "in" for token in text.tokens)
        if written != sum(1 for _ in parsed.root.find_all(exp.In)):
            raise refused("This use of IN", "Write value IN (...), or position(text, part).")


def _check_lambdas(text: Text, takers: Collection[str]) -> None:
    """After `WITH (a, b) -> 1 AS equals`, the `=` of a rule is always true. So a lambda can only be an argument."""
    error = refused("A lambda with a name, or outside a call,", "Pass it directly, as in arrayMap(x -> x + 1, list).")
    # For each open bracket: the word before it, and whether its current item is a lambda.
    brackets = [("", False)]
    for index, token in enumerate(text.tokens):
        function, is_lambda = brackets[-1]
        following = text.token(index + 1).word
        if token.word in ("(", "["):
            brackets.append((text.token(index - 1).word if token.word == "(" else "", False))
        elif token.word in (")", "]") and len(brackets) > 1:
            brackets.pop()
        elif token.word == ",":
            brackets[-1] = (function, False)
        elif (token.word, following) == ("-", ">") and function in takers:
            brackets[-1] = (function, True)
        elif (token.word, following) in (("-", ">"), ("lambda", "(")) or (token.word == "as" and is_lambda):
            raise error


def _check_is_no_table(text: Text, node: exp.Expr) -> None:
    """ClickHouse reserves no word: to it, `FROM values v` reads a table."""
    for index, token in enumerate(text.tokens):
        is_placed_as_table = text.token(index - 1).word in ("from", "join", ",")
        if token.word == node.key and is_placed_as_table and text.token(index + 1).word != "(":
            raise refused(
                f"{token.word.upper()} in a table's place", "Put a query in parentheses, or a name in quotes."
            )


def _is_a_name(node: exp.Expr) -> bool:
    last = node.expression if isinstance(node, exp.Dot) else node
    return isinstance(last, exp.Identifier | exp.Column)


def _check_in(parsed: Parsed, node: exp.In) -> None:
    operand = node.args.get("field")
    if operand is None and parsed.text.engine.in_takes_wrapped_table and len(node.expressions) in (1, 2):
        # Where the engine expects a value, it reads `in (x, t)` as a call that looks x up in the table t.
        operand = node.expressions[-1]
        while isinstance(operand, exp.Paren | exp.Alias):
            operand = operand.this
        if not _is_a_name(operand):
            return
    if operand is not None and not parsed.parameter(operand) and not isinstance(operand, exp.Array):
        raise refused("A bare name after IN", "Write IN (SELECT ... FROM ...), or list the values.")


def _check_node(parsed: Parsed, node: exp.Expr) -> None:
    if type(node) in _REFUSED_NODES:
        raise refused(*_REFUSED_NODES[type(node)])
    if isinstance(node, exp.Placeholder | exp.Parameter | exp.SessionParameter):
        raise parameter_refused()
    if not isinstance(node, _KNOWN_NODES):
        raise refused(f"The construct {type(node).__name__}", "Say the same with a plain SELECT.")
    if isinstance(node, exp.Query | exp.With | exp.Table):
        for key, clause in _REFUSED_CLAUSES.items():
            if node.args.get(key):
                raise refused(clause, "Leave it out.")
        for modifier in node.args.get("operation_modifiers") or ():
            if modifier.name.lower() not in _HARMLESS_MODIFIERS:
                raise refused(modifier.name.upper(), "Leave it out.")
    elif isinstance(node, exp.WithTableHint) and any(hint.name.lower() != "nolock" for hint in node.expressions):
        raise refused("A table hint other than NOLOCK", "Leave it out.")
    elif isinstance(node, exp.QueryOption) and node.arg_key == "options":
        if node.name.lower() not in ("maxrecursion", "recompile"):
            raise refused(f"OPTION ({node.name[:40]})", "Leave it out.")
    elif parsed.text.engine.types and _is_name_then_string(parsed, node):
        # To the engine, `name 'text'` is a value of the type `name`.
        raise refused("A string after a name", "Write CAST('...' AS type), or AS \"alias\".")


def _is_name_then_string(parsed: Parsed, node: exp.Expr) -> bool:
    if isinstance(node, exp.Identifier) and (index := parsed.index(node)) >= 0:
        return parsed.text.token(index + 1).kind == "string"
    return isinstance(node, exp.Alias) and parsed.token(node.args["alias"]).kind == "string"


def _check_type(parsed: Parsed, node: exp.DataType, tables: Tables) -> None:
    """A table's name as a type, or a type such as regclass, would tell what the catalog holds."""
    known = parsed.text.engine.types
    if known is None:
        return
    if place := span(node):
        index = parsed.index_at[place[0]]
        tokens = parsed.text.tokens[index : index + (3 if parsed.text.token(index + 1).word == "." else 1)]
        name = "".join(token.word or token.name for token in tokens).lower().removeprefix("pg_catalog.")
    elif node.this == exp.DataType.Type.USERDEFINED and not isinstance(node.parent, exp.DataType):
        name = str(node.args.get("kind")).lower()
    else:
        return
    if name not in known and name not in tables.declared_types:
        raise refused(f"The type {name[:80]}", "Cast to a built-in type, or to the type of a column.")


class _Calls:
    """Calls are judged by their tokens, so that it does not matter what the parser made of them."""

    def __init__(self, parsed: Parsed, own: set[str]) -> None:
        self.parsed = parsed
        self.engine = parsed.text.engine
        self.own = own
        self.column_lists: set[int] = set()
        self.calls: set[int] = set()
        self.in_from: set[int] = set()

    def notice(self, node: exp.Expr) -> None:
        parsed = self.parsed
        if isinstance(node, exp.TableAlias) and node.this and (node.columns or isinstance(node.parent, exp.CTE)):
            self.column_lists.add(parsed.index(node.this))
        elif isinstance(node, exp.Func) and (index := parsed.index(node)) >= 0:
            self.calls.add(index)
            if _stands_for_a_table(node):
                self.in_from.add(index)
            if parsed.text.tokens[index].word in self.engine.higher_order and len(node.expressions) > 1:
                first = node.expressions[0].unnest()
                if isinstance(first, exp.Column | exp.Identifier | exp.Dot | exp.Alias):
                    raise refused("A function passed by name", "Write a lambda, such as x -> f(x).")

    def check_tokens(self) -> None:
        text = self.parsed.text
        for index, token in enumerate(text.tokens):
            if text.token(index + 1).word != "(" or index in self.column_lists:
                continue
            if token.kind in ("word", "quoted") or (token.kind == "string" and index in self.calls):
                self._check_call(index)

    def _check_call(self, index: int) -> None:
        text, engine = self.parsed.text, self.engine
        token = text.tokens[index]
        name = token.name.lower()
        if text.token(index - 1).word == "." and not (engine.chains_calls and index not in self.in_from):
            qualifier = text.token(index - 2)
            schema = qualifier.name.lower() if qualifier.kind in ("word", "quoted") else ""
            if schema != engine.builtin_schema or text.token(index - 3).word == ".":
                name = f"{schema}.{name}"
        if name in self.own:
            return
        if index in self.in_from and engine.table_functions is not None:
            known = engine.table_functions
        elif (index not in self.calls and token.kind == "word" and (name in _KEYWORDS or name in _SIZED_TYPES)) or (
            token.kind == "word" and name in _STANDARD_CALLS
        ):
            return
        else:
            known = engine.functions
        if self._is_among(name, known):
            return
        if index in self.in_from:
            hint = f"FROM takes tables and row generators only. {USE_DISCOVERY}"
        else:
            hint = f"This source speaks {engine.dialect}: use its ordinary functions."
        if near := near_names(name[:80], sorted(known | self.own)):
            hint += f" Allowed, with a like name: {', '.join(near)}."
        hint += " The operator can allow another under the source's `functions`."
        raise GateError(Code.REFUSED, f"The function {name[:80]} is not allowed here.", hint)

    def _is_among(self, name: str, known: frozenset[str]) -> bool:
        while name not in known:
            suffix = next((suffix for suffix in self.engine.function_suffixes if name.endswith(suffix)), None)
            if not suffix:
                return False
            name = name.removesuffix(suffix)
        return True


def _stands_for_a_table(call: exp.Expr) -> bool:
    node = call
    # After a table function, the engine takes a word such as OVER for an alias.
    while isinstance(node.parent, exp.Dot) or (node.arg_key == "this" and isinstance(node.parent, _CALL_SUFFIXES)):
        node = node.parent
    holder = node.parent
    if node.arg_key != "this" or not isinstance(holder, exp.Table | exp.Lateral | exp.From | exp.Join):
        return False
    # What follows ClickHouse's ARRAY JOIN is a value.
    return not any(isinstance(join, exp.Join) and join.kind == "ARRAY" for join in (holder, holder.parent))
