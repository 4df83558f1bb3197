"""The `roles` and `limits` sections."""

from datetime import timedelta

from pydantic import Field

from plantgate.config.base import Duration, Section


class Limits(Section):
    rows: int = Field(default=200, ge=1, le=100_000)
    """The most rows in one answer."""
    bytes: int = Field(default=40_000, ge=1_000, le=50_000_000)
    """The most bytes of JSON in one answer."""
    timeout: Duration = timedelta(seconds=30)
    """The longest that one call may take, waiting included."""
    calls_per_minute: int = Field(default=600, ge=1)
    """For each caller, in each process."""
    concurrent_calls: int = Field(default=4, ge=1)
    """How many of one caller's calls run at once. Further ones wait their turn."""


class TableRule(Section):
    where: str | None = None
    """Only rows that meet this are visible. `:name` is a claim; `:visible_assets` the caller's asset ids."""
    hide: tuple[str, ...] = ()
    """Columns that do not exist for this role."""
    mask: tuple[str, ...] = ()
    """Columns that exist but show no real value."""

    @property
    def restricts(self) -> bool:
        return bool(self.where is not None or self.hide or self.mask)


class Role(Section):
    tools: tuple[str, ...] = ()
    tables: dict[str, TableRule] = Field(default_factory=dict)
    """Keyed by source.table or source.schema.table. `*`, source.* and source.schema.* are wildcards."""
    actions: tuple[str, ...] = ()
    approves: tuple[str, ...] = ()
    resources: tuple[str, ...] = ()
    """The user's own guides that this role may read."""
    prompts: tuple[str, ...] = ()
    """The user's own prompts that this role may use."""
    limits: Limits | None = None
    """Each key given here replaces the top-level one."""
