"""Fails if a test was skipped for any reason but those named here."""

import sys
from xml.etree import ElementTree

EXPECTED = (
    "PLANTGATE_TEST_SQLSERVER_URL is not set",  # No package of SQL Server installs in CI.
    "PLANTGATE_TEST_TRINO_HOME is not set",  # Trino is too large for every run.
    "MySQL only warns of a bad cast",
    "every ClickHouse stamp is an instant",
)

unexpected = [
    f"{case.get('classname')}::{case.get('name')} was skipped: {skip.get('message')}"
    for case in ElementTree.parse(sys.argv[1]).iter("testcase")
    for skip in case.iter("skipped")
    if not any(reason in skip.get("message", "") for reason in EXPECTED)
]
sys.exit("\n".join(unexpected) or 0)
