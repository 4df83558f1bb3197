"""A statement that has been checked for one role, and lacks only its values."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from typing import Literal

from plantgate.core.query import ValueType
from plantgate.sql.template import Template

VISIBLE_ASSETS = "visible_assets"
RESERVED_PREFIX = "_plantgate"
"""Starts every name that we write into a statement, and none that a caller may."""

Attempt = Literal["usual", "empty", "careful"]
"""The last two follow a failure that may be a hidden row's.

`empty` reads no row of a ruled table. `careful` gives up speed so that the rules come before all else.
"""


@dataclass(frozen=True, slots=True)
class ClaimUse:
    """The slot `slot` takes the caller's claim, as a value for a column of this type."""

    slot: str
    claim: str
    type: ValueType
    takes_list: bool


@dataclass(frozen=True, slots=True)
class AssetsUse:
    """The slot `slot` takes the ids of the caller's assets, for a column of this type.

    `among` are the only ids that the statement asks about, if it says: literals, or the slots that hold them.
    """

    slot: str
    type: ValueType
    among: tuple[object, ...] | None


@dataclass(frozen=True, slots=True)
class AssetQueries:
    """SQL for the ids of every asset, and for those that are among `:ids`, which are of `id_type`."""

    every: str
    among: str
    id_type: ValueType


@dataclass(frozen=True, slots=True)
class Plan:
    """`strangers` are the columns that the statement names and its tables lack, each with a hint.

    `touches_hidden` is set if a view, a rule or a mapping may compute something from what the role cannot see.
    """

    template: Template
    claims: Sequence[ClaimUse] = ()
    assets: Sequence[AssetsUse] = ()
    restricted: bool = False
    strangers: Mapping[str, str] = field(default_factory=dict)
    touches_hidden: bool = False


class BrokenRuleError(Exception):
    """A rule that cannot be applied. The text is for the operator: it may name what the role cannot see."""
