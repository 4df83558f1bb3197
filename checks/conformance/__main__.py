"""Runs the official MCP conformance suite against `plantgate serve --http`. Needs Node.js 24.

Every check must succeed without a warning, unless not_offered.yaml gives a reason.
"""

import argparse
import json
import re
import shutil
import subprocess
import sys
from fnmatch import fnmatch
from pathlib import Path
from tempfile import TemporaryDirectory

from ruamel.yaml import YAML

from checks.packages import add_cache_option, npm_program
from tests.support.serving import http_server

HERE = Path(__file__).parent
SUITE = "@modelcontextprotocol/conformance@0.2.0-alpha.12"
REVISIONS = ("2026-07-28", "2025-11-25")


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    add_cache_option(parser)
    program = npm_program(parser.parse_args().cache, SUITE, "conformance")
    excused = [name for names in YAML(typ="safe").load(HERE / "not_offered.yaml").values() for name in names]
    passes = []
    with TemporaryDirectory() as temporary:
        folder = shutil.copytree(HERE, Path(temporary) / "fixtures")
        with http_server(folder / "plantgate.yaml", "--no-auth") as server:
            for revision in REVISIONS:
                command = [program, "server", "--url", server.url, "--requirements", revision, "-o", folder / revision]
                subprocess.run(command, stdout=subprocess.DEVNULL)
                passes.append(_judge(revision, folder / revision, excused))
    sys.exit(not all(passes))


def _judge(revision, results, excused):
    def is_excused(name):
        return any(fnmatch(name, pattern) for pattern in excused)

    passed, failed, not_offered, successes = [], [], [], 0
    for file in sorted(results.glob("*/checks.json")):
        scenario = re.fullmatch(r"server-(.+)-\d{4}-\d\d-\d\dT.*", file.parent.name)[1]
        checks = [check for check in json.loads(file.read_bytes()) if not is_excused(f"{scenario}:{check['id']}")]
        if is_excused(scenario) or not checks:
            not_offered.append(scenario)
            continue
        faults = [check for check in checks if check["status"] in ("FAILURE", "WARNING")]
        for check in faults:
            print(f"{revision} {scenario}:{check['id']}: {check.get('errorMessage', check['description'])}")
        (failed if faults else passed).append(scenario)
        successes += sum(check["status"] == "SUCCESS" for check in checks)
    print(
        f"{revision}: {len(passed)} scenarios pass ({successes} checks), {len(failed)} fail, "
        f"{len(not_offered)} are not offered."
    )
    return bool(passed) and not failed


if __name__ == "__main__":
    main()
