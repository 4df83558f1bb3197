"""Other people's programs that the checks run, installed once into a cache folder."""

import shutil
import subprocess
import sys
from pathlib import Path

import platformdirs


def add_cache_option(parser):
    parser.add_argument("--cache", type=Path, default=platformdirs.user_cache_path("plantgate-checks"))


def npm_program(cache, package, program):
    node = shutil.which("node")
    if not node or int(subprocess.check_output([node, "--version"], text=True)[1:].split(".")[0]) < 24:
        sys.exit("This check needs Node.js 24 or newer on PATH.")
    home = cache / package.replace("/", "-")
    if not shutil.which(program, path=home / "node_modules/.bin"):
        subprocess.run([shutil.which("npm"), "install", "--silent", "--prefix", home, package], check=True)
    return shutil.which(program, path=home / "node_modules/.bin")


def python_with(cache, *requirements):
    """The command for a Python that sees only these packages."""
    home = cache / requirements[0]
    if not home.exists():
        subprocess.run(
            [sys.executable, "-m", "pip", "install", "--quiet", "--no-warn-conflicts", "--target", home, *requirements],
            check=True,
        )
    return [sys.executable, "-S"], {"PYTHONPATH": str(home)}
