"""Commands that a person is told to run next."""

import shlex
import shutil
import subprocess
import sys


def command_line(*words: str) -> str:
    """Ready to paste into this system's shell, also where `plantgate` is not on the PATH."""
    program = ["plantgate"] if shutil.which("plantgate") else [sys.executable, "-m", "plantgate"]
    return (subprocess.list2cmdline if sys.platform == "win32" else shlex.join)([*program, *words])
