"""Runs the official MCP conformance suite against `plantgate serve --http`. Needs Node.js 24.

Every check must succeed without a warning, unless not_offered.yaml gives a reason.
"""

import argparse
import json
import re
import shutil
import subprocess
import sys
from collections import Counter
from fnmatch import fnmatch
from pathlib import Path
from tempfile import TemporaryDirectory

from ruamel.yaml import YAML

from checks.conformance.relay import RELAYED, relay
from checks.packages import add_cache_option, npm_program
from tests.support.serving import http_server

HERE = Path(__file__).parent
SUITE = "@modelcontextprotocol/conformance@0.2.0-alpha.12"
REVISIONS = ("2026-07-28", "2025-11-25")
EXCUSED = [name for names in YAML(typ="safe").load(HERE / "not_offered.yaml").values() for name in names]


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    add_cache_option(parser)
    program = npm_program(parser.parse_args().cache, SUITE, "conformance")
    with TemporaryDirectory() as temporary:
        folder = shutil.copytree(HERE, Path(temporary) / "fixtures")
        with http_server(folder / "plantgate.yaml", "--no-auth") as server:
            passes = [_conforms(program, server.url, revision) for revision in REVISIONS]
    sys.exit(not all(passes))


def _conforms(program, url, revision):
    results = _run(program, url, "--requirements", revision)
    for scenario in results.keys() & RELAYED.keys():
        with relay(url, RELAYED[scenario]) as address:
            results |= _run(program, address, "--scenario", scenario, "--spec-version", revision)
    counts = Counter(_verdict(revision, scenario, checks) for scenario, checks in results.items())
    print(
        f"{revision}: of {len(results)} scenarios, {counts['pass']} pass, {counts['relayed']} pass through the relay, "
        f"{counts['partly']} pass but for an excused check, {counts['excused']} are not offered, {counts['fail']} fail."
    )
    return counts["pass"] and not counts["fail"]


def _run(program, url, *options):
    """Each scenario's checks."""
    with TemporaryDirectory() as results:
        subprocess.run([program, "server", "--url", url, *options, "-o", results], stdout=subprocess.DEVNULL)
        return {
            re.fullmatch(r"server-(.+)-\d{4}-\d\d-\d\dT.*", file.parent.name)[1]: json.loads(file.read_bytes())
            for file in sorted(Path(results).glob("*/checks.json"))
        }


def _verdict(revision, scenario, checks):
    held = [check for check in checks if not _is_excused(f"{scenario}:{check['id']}")]
    statuses = {check["status"] for check in held}
    if _is_excused(scenario) or (held != checks and not statuses & {"SUCCESS", "FAILURE", "WARNING"}):
        return "excused"
    faults = [check for check in held if check["status"] in ("FAILURE", "WARNING")]
    for check in faults:
        print(f"{revision} {scenario}:{check['id']}: {check.get('errorMessage', check['description'])}")
    if "SUCCESS" not in statuses:
        print(f"{revision} {scenario}: No check succeeded.")
    if faults or "SUCCESS" not in statuses:
        return "fail"
    return "partly" if held != checks else "relayed" if scenario in RELAYED else "pass"


def _is_excused(name):
    return any(fnmatch(name, pattern) for pattern in EXCUSED)


if __name__ == "__main__":
    main()
