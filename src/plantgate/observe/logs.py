"""One JSON object a line on stderr. JSON keeps text from data from forging a line."""

import json
import logging
import os
import sys
from datetime import UTC, datetime

from plantgate.core.secrets import redact
from plantgate.observe.events import CallEnded, ConfigReloaded, Event, listen

log = logging.getLogger("plantgate")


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
    match event:
        case CallEnded():
            level = logging.WARNING if event.outcome in ("timeout", "source_unavailable", "internal") else logging.DEBUG
            if log.isEnabledFor(level):
                log.log(level, "%s: %s", event.tool, event.outcome, extra={"fields": event.as_record()})
        case ConfigReloaded(problem=None):
            log.info("The config was reloaded.")
        case ConfigReloaded(problem=problem):
            log.error("The changed config was refused, and the old one stays in force. %s", problem)
