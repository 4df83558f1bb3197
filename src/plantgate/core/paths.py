"""The files that a pattern names."""

import glob
import re
from pathlib import Path


def matching(pattern: Path) -> list[Path]:
    """With day9 before day10. Only `*` and `?` are wildcards, since folders such as `Plant [old]` are common."""
    found = glob.glob(str(pattern).replace("[", "[[]"), recursive=True)  # noqa: PTH207 - the pattern is absolute
    found.sort(key=lambda path: re.sub(r"\d+", lambda digits: digits[0].zfill(20), path))
    # Excel keeps a lock file called ~$name beside a workbook that is open.
    return [path for path in map(Path, found) if path.is_file() and not path.name.startswith("~$")]
