"""Runs the demo or the tests on a machine that has only Python.

    python run.py demo [DIR]
    python run.py test [PYTEST ARGUMENTS]

Both install the project into .venv first, and again when pyproject.toml changes.
"""

import subprocess
import sys
import venv
from pathlib import Path

PROJECT = Path(__file__).resolve().parent
ENVIRONMENT = PROJECT / ".venv"
PYTHON = ENVIRONMENT / ("Scripts/python.exe" if sys.platform == "win32" else "bin/python")


def install(extras: str) -> None:
    wanted = (PROJECT / "pyproject.toml").read_bytes()
    marker = ENVIRONMENT / f"installed{extras}"
    if marker.exists() and marker.read_bytes() == wanted:
        return
    print(f"Installing into {ENVIRONMENT} ...", file=sys.stderr)
    venv.create(ENVIRONMENT, with_pip=True, symlinks=sys.platform != "win32")
    if subprocess.call([str(PYTHON), "-m", "pip", "install", "--quiet", "--editable", f".{extras}"], cwd=PROJECT):
        sys.exit("The install failed. The messages above say why.")
    marker.write_bytes(wanted)


def main(job: str = "", *arguments: str) -> int:
    if sys.version_info < (3, 11):  # noqa: UP036 - this script is what an older Python meets first
        sys.exit("Plantgate needs Python 3.11 or newer.")
    if job == "demo":
        install("")
        return subprocess.call([str(PYTHON), "-m", "plantgate", "demo", *arguments])
    if job == "test":
        install("[dev]")
        return subprocess.call(
            [str(PYTHON), "-m", "pytest", "--numprocesses=auto", "--maxprocesses=4", *arguments], cwd=PROJECT
        )
    sys.exit(__doc__)


if __name__ == "__main__":
    sys.exit(main(*sys.argv[1:]))
