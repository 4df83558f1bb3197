"""Refusals that no rate limit holds back, kept from filling the disk."""

import asyncio
from collections import Counter
from collections.abc import Mapping
from contextlib import suppress
from pathlib import Path

from plantgate.core.errors import Code, GateError
from plantgate.store.audit import AuditTrail

REFUSALS_A_MINUTE = 600
FAILED_SIGN_INS_A_MINUTE = 60
_ADDRESSES_IN_A_SUMMARY = 20
_BEFORE_THE_RATE_LIMIT = frozenset({"(unknown)", "(malformed)", "sign_in"})
_SUMMED_BY = ("caller", "role", "tool", "outcome", "transport")


class FloodProofTrail(AuditTrail):
    """Past a number for each caller, the rest of a minute's refusals are counted, and written as one record a kind."""

    def __init__(self, path: Path) -> None:
        super().__init__(path)
        self._written: Counter[object] = Counter()
        self._counted: dict[tuple[object, ...], Counter[object]] = {}
        self._minute: asyncio.TimerHandle | None = None

    def write(self, record: Mapping[str, object]) -> None:
        if record["outcome"] == "ok" or not self._counts_instead(record):
            super().write(record)

    def close(self) -> None:
        self._summarise()
        super().close()

    def _counts_instead(self, record: Mapping[str, object]) -> bool:
        if record["outcome"] != Code.RATE_LIMITED and record["tool"] not in _BEFORE_THE_RATE_LIMIT:
            return False
        if self._minute is None:
            self._minute = asyncio.get_running_loop().call_later(60, self._summarise)
        caller, address = record["caller"], record.get("address")
        if self._written[caller] < (FAILED_SIGN_INS_A_MINUTE if address else REFUSALS_A_MINUTE):
            self._written[caller] += 1
            return False
        addresses = self._counted.setdefault(tuple(record[field] for field in _SUMMED_BY), Counter())
        addresses[address if address in addresses or len(addresses) < _ADDRESSES_IN_A_SUMMARY else "others"] += 1
        return True

    def _summarise(self) -> None:
        if self._minute is not None:
            self._minute.cancel()
        counted, self._counted, self._written, self._minute = self._counted, {}, Counter(), None
        for kind, addresses in counted.items():
            summary = dict(zip(_SUMMED_BY, kind, strict=True))
            summary |= {"duration_ms": 0.0, "rows": 0, "protocol_version": None, "count": addresses.total()}
            # No call waits on this record, and the next one that does reports a trail that cannot be written.
            with suppress(GateError):
                super().write(summary if None in addresses else summary | {"addresses": dict(addresses)})
