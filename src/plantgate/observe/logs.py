"""One JSON object a line on stderr. JSON keeps text from data from forging a line."""

import json
import logging
import os
import sys
from datetime import UTC, datetime

from plantgate.core.secrets import redact
from plantgate.observe.events import CallEnded, Event, listen

log = logging.getLogger("plantgate")

_TROUBLE = frozenset({"timeout", "source_unavailable", "internal"})


class _JsonFormatter(logging.Formatter):
    def format(self, record: logging.LogRecord) -> str:
        line = {
            "time": datetime.fromtimestamp(record.created, UTC).isoformat(timespec="milliseconds"),
            "level": record.levelname.lower(),
            "logger": record.name,
            "message": redact(record.getMessage()),
            **getattr(record, "fields", {}),
        }
        if record.exc_info:
            line["traceback"] = redact(self.formatException(record.exc_info))
        return json.dumps(line, default=str)


def start_logging(*, calls: bool = True) -> None:
    """Other libraries stay at `warning`: their debug lines quote queries, rows and tokens."""
    handler = logging.StreamHandler(sys.stderr)
    handler.setFormatter(_JsonFormatter())
    logging.basicConfig(handlers=[handler], level=logging.WARNING, force=True)
    logging.captureWarnings(True)
    # Its warnings quote the SQL that it could not parse, literals and all.
    logging.getLogger("sqlglot").setLevel(logging.CRITICAL)
    log.setLevel(logging.getLevelNamesMapping().get(os.environ.get("PLANTGATE_LOG", "").upper(), logging.INFO))
    if calls:
        listen(_log_event)


def _log_event(event: Event) -> None:
    if isinstance(event, CallEnded):
        level = logging.WARNING if event.outcome in _TROUBLE else logging.DEBUG
        if level >= log.level:
            log.log(level, "%s: %s", event.tool, event.outcome, extra={"fields": event.as_record()})
    elif event.problem:
        log.error("The changed config was refused, and the old one stays in force. %s", event.problem)
    else:
        log.info("The config was reloaded.")
