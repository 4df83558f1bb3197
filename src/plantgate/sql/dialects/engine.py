"""What the guard and the policy need to know of an engine."""

import string
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field

from plantgate.core.query import Dialect

Bind = Callable[[object], str]
"""Adds one parameter to the query, and gives its placeholder."""

STRING = r"'(?:[^']|'')*+'"
BACKSLASH_STRING = r"'(?:[^'\\]|''|\\.)*+'"
DOUBLE_QUOTED = r'"(?:[^"]|"")*+"'
BACKTICKED = r"`(?:[^`]|``)*+`"

# Engines fold only ASCII letters: to them, `É` and `é` are different names.
_LOWER = str.maketrans(string.ascii_uppercase, string.ascii_lowercase)


def words(text: str) -> frozenset[str]:
    return frozenset(text.lower().split())


def ignoring_case(name: str, quoted: bool) -> str:
    return name.translate(_LOWER)


def lower_unless_quoted(name: str, quoted: bool) -> str:
    return name if quoted else name.translate(_LOWER)


def as_written(name: str, quoted: bool) -> str:
    return name


class Converted(list[object]):
    """Values that are known to have the type of the column that they are compared with."""


def spelled_out(values: Sequence[object], negated: bool, bind: Bind) -> str:
    """`IN (?, ?, ...)`, with one parameter for each value."""
    items = ", ".join(map(bind, values)) or "SELECT NULL WHERE 1 = 0"
    return f"{'NOT IN' if negated else 'IN'} ({items})"


@dataclass(frozen=True, eq=False, kw_only=True)
class Engine:
    """Patterns are regular expressions, in which `.` matches a line break too. Names in sets are lower case."""

    dialect: Dialect

    strings: str = STRING
    """Every spelling of a string literal, prefix included, exactly as the engine's own lexer reads it."""
    quoted_names: str = DOUBLE_QUOTED
    """Every spelling of a quoted name. Inside, a doubled closing quote stands for one."""
    line_comment: str = r"--[^\r\n]*"
    nested_comments: bool = False
    refused_text: Mapping[str, str] = field(default_factory=dict)
    """Patterns that free SQL may not hold outside strings, names and comments, each with what it is called."""

    quotes: str = '""'
    """The characters that open and close a name that we write."""
    fold: Callable[[str, bool], str] = ignoring_case
    """Two names are the same if they fold alike. Names from the catalog count as quoted."""

    functions: frozenset[str]
    """All that free SQL may write before `(`, apart from the standard's keywords and `table_functions`."""
    function_suffixes: tuple[str, ...] = ()
    """Endings that make a known function of a known function, as ClickHouse's `sumIf`."""
    table_functions: frozenset[str] | None = frozenset()
    """The functions that may stand in FROM. None where each of `functions` means the same there."""
    higher_order: frozenset[str] = frozenset()
    """Functions whose first argument, if it is a name and others follow, is a function to call."""
    names_lambdas: bool = False
    """Whether a lambda with an alias takes the place of the function or operator of that name."""
    builtin_schema: str | None = None
    """The schema that may qualify those functions."""
    types: frozenset[str] | None = None
    """Where a table's name is also a type, the first words of the types that free SQL may name."""
    refused_words: frozenset[str] = frozenset()
    """Reserved words that have no place in a read."""
    plain_words: frozenset[str] = frozenset()
    """Words that the parser takes for keywords, and that mean nothing in one of this engine's reads."""
    bare_tables: frozenset[str] = frozenset()
    """Built-in tables that hold no data, such as `dual`."""
    explain_options: frozenset[str] | None = frozenset()
    """The words that may follow EXPLAIN. None where there is no EXPLAIN."""
    fields_call_functions: bool = False
    """Whether `t.name` can mean `name(t)`."""
    chains_calls: bool = False
    """Whether `x.name()` means `name(x)`."""
    in_takes_table: bool = False
    """Whether `x IN name` reads a table."""
    in_takes_wrapped_table: bool = False
    """Whether `x IN (name)` does too."""
    implicit_recursion: bool = False
    """Whether a CTE can name itself without RECURSIVE."""
    names_columns_by_text: bool = False
    """Whether a result column with no alias is named after its expression's text."""
    lists_subqueries_whole: bool = False
    """Whether `IN (SELECT ...)` runs the whole subquery first, even to test one row."""
    prefers_aliases: bool = False
    """Whether an alias, wherever it is given, stands in for a column of the same name."""
    pads_with_defaults: bool = False
    """Whether an outer join gives a row with no partner zeros and empty text, not NULL."""
    computes_on_read: bool = False
    """Whether a table works out a column's default as it is read, for the rows that are older than the column."""
    groups_by_key: bool = False
    """Whether grouping by a table's key lets its other columns be selected, while a subquery's does not."""

    placeholder: Callable[[int, object], str]
    """From the parameter's position, counted from 1, and its value."""
    typed_placeholders: bool = False
    """Whether a placeholder depends on its value."""
    numbered: bool = True
    """Whether one placeholder can be written twice. If not, its value is sent twice."""
    in_list: Callable[[Sequence[object], bool, Bind], str] = spelled_out
    """What stands for `[NOT] IN :name`. It must cope with no values, and with 50,000."""

    fence: str
    """Wraps `SELECT {columns} FROM {rest}` so that nothing outside it is evaluated on the rows that it drops."""
    fenced_column: Callable[[str, str], str] = lambda column, declared_type: column
    """What a fence selects for a column, so that nothing of the dropped rows travels with it."""
    limit: str | None = "LIMIT {rows}"
    """The clause that ends a query which has no limit of its own."""
    masked_text: str = "'***'"
    masked_value: str = "CASE WHEN 1 = 0 THEN {column} END"
    """NULL, of the column's own type."""
    comparisons_never_fail: bool = False
    """Whether any column can be compared with any value without an error."""
    exact_text_types: tuple[str, ...] = ()
    """How the declared types start in which equal text is the same text, whatever the collation."""
    compares_decimals_safely: bool = False
    """Whether comparing an integer or decimal column with any number is sure not to overflow."""

    def quote(self, name: str) -> str:
        opening, closing = self.quotes[0], self.quotes[1]
        return opening + name.replace(closing, closing * 2) + closing
