"""Fails if a test was skipped for any reason but those named here."""

import sys
from xml.etree import ElementTree

# No package of SQL Server exists for CI, and Trino's is too large for every run.
EXPECTED = ("PLANTGATE_TEST_SQLSERVER_URL", "PLANTGATE_TEST_TRINO")

unexpected = [
    f"{case.get('classname')}::{case.get('name')} was skipped: {skip.get('message')}"
    for case in ElementTree.parse(sys.argv[1]).iter("testcase")
    for skip in case.iter("skipped")
    if not any(reason in skip.get("message", "") for reason in EXPECTED)
]
sys.exit("\n".join(unexpected) or 0)
