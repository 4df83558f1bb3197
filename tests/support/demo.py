"""The sample plant, and the installed command."""

import os
import shutil
import subprocess
import sys

import pytest

from plantgate.demo.build import build_plant


def plantgate(*words, cwd, env=None):
    command = [sys.executable, "-m", "plantgate", *map(str, words)]
    environment = {**os.environ, **(env or {})}
    return subprocess.run(
        command, cwd=cwd, env=environment, stdin=subprocess.DEVNULL, capture_output=True, encoding="utf-8"
    )


@pytest.fixture(scope="session")
def built_demo(tmp_path_factory):
    return build_plant(tmp_path_factory.mktemp("demo")).parent


@pytest.fixture
def demo(built_demo, tmp_path):
    """A folder with a copy of its own."""
    return shutil.copytree(built_demo, tmp_path / "plantgate-demo")
