"""Reading SHOW GRANTS, which MySQL and ClickHouse spell alike."""

import re
from collections.abc import Iterable

_GRANT = re.compile(r"GRANT (?P<privileges>.+?) ON ")
_COLUMN_LIST = re.compile(r"\(.*?\)")
_READS = re.compile(r"\s*(SELECT|USAGE|SHOW.*|dictGet)\s*")


def grants_writes(lines: Iterable[str]) -> bool:
    """Whether any line grants more than reading. Lines that grant a role are passed over."""
    return any(
        not _READS.fullmatch(privilege)
        for line in lines
        if (grant := _GRANT.match(line))
        for privilege in _COLUMN_LIST.sub("", grant["privileges"]).split(",")
    )
