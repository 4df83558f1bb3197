"""Runs the files under `modules` afresh, and finds the functions that they declare."""

import inspect
import sys
import traceback
from collections.abc import Callable
from dataclasses import dataclass
from hashlib import sha256
from importlib import invalidate_caches
from pathlib import Path
from types import ModuleType
from typing import Any

from plantgate.config.settings import Config
from plantgate.core.errors import SetupError
from plantgate.tools.procedures.declare import DECLARATION, Declaration

# The folders that the last load put on sys.path, and what it imported from them. The next load starts afresh.
_folders: set[str] = set()
_neighbours: set[str] = set()


@dataclass(frozen=True, slots=True)
class Declared:
    function: Callable[..., Any]
    declaration: Declaration
    place: str


def load_modules(config: Config) -> tuple[list[Declared], str]:
    """The functions, and a digest of all the code that they came with."""
    while _neighbours:
        sys.modules.pop(_neighbours.pop(), None)
    sys.path[:] = [entry for entry in sys.path if entry not in _folders]
    _folders.clear()
    invalidate_caches()
    functions: dict[Callable[..., Any], None] = {}
    sources = []
    before = set(sys.modules)
    try:
        for index, file in enumerate(config.modules):
            place = config.place("modules", index)
            try:
                sources.append(file.read_bytes())
            except OSError as error:
                raise SetupError(
                    f"{place}: Cannot read {file}: {error.strerror}. Paths are relative to the config."
                ) from None
            found = [each for each in vars(_run(file, sources[-1])).values() if _is_declared(each)]
            if not found:
                raise SetupError(f"{place}: {file.name} declares nothing. Mark a function with @plantgate.tool.")
            functions |= dict.fromkeys(found)
    finally:
        folders = {file.parent for file in config.modules}
        files = {name: path for name in sorted(set(sys.modules) - before) if (path := _file_beside(name, folders))}
        _neighbours.update(files)
    sources += [file.read_bytes() for file in files.values()]
    # Two checkouts of one file may differ in their line ends.
    code = sha256(b"\0".join(sources).replace(b"\r\n", b"\n")).hexdigest()
    return [Declared(each, getattr(each, DECLARATION), _place(each)) for each in functions], code


def _run(file: Path, source: bytes) -> ModuleType:
    """From the very bytes that are digested, never from a cached compilation."""
    module = ModuleType(f"plantgate_module_{file.stem}")
    module.__file__ = str(file)
    sys.modules[module.__name__] = module
    if str(file.parent) not in sys.path:
        sys.path.append(str(file.parent))
        _folders.add(str(file.parent))
    try:
        exec(compile(source, str(file), "exec", dont_inherit=True), vars(module))
    except SyntaxError as error:
        raise SetupError(f"{Path(error.filename or file).name}:{error.lineno}: SyntaxError: {error.msg}.") from None
    except (Exception, SystemExit) as error:
        lines = [frame.lineno for frame in traceback.extract_tb(error.__traceback__) if frame.filename == str(file)]
        fix = " Install it where Plantgate is installed." if isinstance(error, ModuleNotFoundError) else ""
        raise SetupError(f"{file.name}:{lines[-1] if lines else 1}: {type(error).__name__}: {error}.{fix}") from None
    return module


def _is_declared(value: object) -> bool:
    return callable(value) and isinstance(inspect.getattr_static(value, DECLARATION, None), Declaration)


def _file_beside(name: str, folders: set[Path]) -> Path | None:
    """A module's file, if it was imported from one of the folders."""
    file, top = getattr(sys.modules.get(name), "__file__", None), name.partition(".")[0]
    beside = file and any(Path(file) == at / f"{top}.py" or Path(file).is_relative_to(at / top) for at in folders)
    return Path(file) if file and beside and top != "plantgate" else None


def _place(function: Callable[..., Any]) -> str:
    code = getattr(inspect.unwrap(function), "__code__", None)
    return f"{Path(code.co_filename).name}:{code.co_firstlineno}" if code else repr(function)
