"""A YAML file as plain values, with the line of every key."""

import re
from pathlib import Path
from typing import Any

from ruamel.yaml import YAML
from ruamel.yaml.constructor import DuplicateKeyError, SafeConstructor
from ruamel.yaml.error import MarkedYAMLError, YAMLError
from ruamel.yaml.nodes import MappingNode, Node, ScalarNode, SequenceNode

from plantgate.config.settings import KeyPath
from plantgate.core.errors import SetupError

_LARGEST_FILE = 5_000_000
_MOST_VALUES = 500_000


class _Constructor(SafeConstructor):
    """Keeps as text what YAML would silently change: the asset `007`, the password `1_000`, a date."""

    def construct_whole_number(self, node: ScalarNode) -> object:
        number = self.construct_yaml_int(node)
        return number if str(number) == node.value else node.value


_Constructor.add_constructor("tag:yaml.org,2002:int", _Constructor.construct_whole_number)
_Constructor.add_constructor("tag:yaml.org,2002:timestamp", SafeConstructor.construct_yaml_str)


def read_document(file: Path) -> tuple[Any, dict[KeyPath, int]]:
    yaml = YAML(typ="safe", pure=True)
    yaml.Constructor = _Constructor
    try:
        if file.stat().st_size > _LARGEST_FILE:
            raise SetupError(f"{file.name}: A config is at most 5 MB. Is this the right file?")
        content = file.read_bytes()
        _refuse_no_break_spaces(content, file)
        root = yaml.compose(content)
        if root is None:
            return None, {}
        lines: dict[KeyPath, int] = {}
        _note_lines(root, (), lines, file)
        return yaml.constructor.construct_document(root), lines
    except FileNotFoundError:
        raise SetupError(
            f"{file}: No such file. Write one with `plantgate init`, or try `plantgate demo` for a sample."
        ) from None
    except OSError as error:
        raise SetupError(f"{file}: {error.strerror}. Name a config file that this user can read.") from None
    except MarkedYAMLError as error:
        raise SetupError(f"{file.name}:{error.problem_mark.line + 1}: {_explain(error)}") from None
    except (YAMLError, ValueError, TypeError):
        raise SetupError(f"{file.name}: This is not YAML text. Save it as UTF-8, with no control characters.") from None
    except RecursionError:
        raise SetupError(f"{file.name}: The values are nested too deeply, or an anchor holds itself.") from None


def _refuse_no_break_spaces(content: bytes, file: Path) -> None:
    """Text copied from a web page has them. They look like spaces, and to YAML they are letters."""
    if found := re.search(rb"(?m)^[ -]*(\w+:)?\xc2\xa0", content):
        line = content.count(b"\n", 0, found.start()) + 1
        raise SetupError(f"{file.name}:{line}: This line has a no-break space. Type its spaces again.")


def _note_lines(node: Node, keys: KeyPath, lines: dict[KeyPath, int], file: Path) -> None:
    if len(lines) > _MOST_VALUES:
        raise SetupError(f"{file.name}: Its anchors expand to over {_MOST_VALUES:,} values. Use fewer.")
    children: list[tuple[str | int, Node, Node]] = []
    if isinstance(node, MappingNode):
        children = [(str(key.value), key, value) for key, value in node.value]
    elif isinstance(node, SequenceNode):
        children = [(index, item, item) for index, item in enumerate(node.value)]
    for key, start, child in children:
        lines[(*keys, key)] = start.start_mark.line + 1
        _note_lines(child, (*keys, key), lines, file)


def _explain(error: MarkedYAMLError) -> str:
    """The parser's own text may quote a password, so only its kind is passed on."""
    problem = str(error.problem)
    if isinstance(error, DuplicateKeyError):
        return "This key appears twice in its section. Keep one."
    if "'\\t'" in problem:
        return "YAML does not allow a tab here. Indent with spaces."
    if "escape" in problem:
        return "In double quotes a backslash starts an escape. Use single quotes, as in 'C:\\data'."
    return (
        "This is not valid YAML, here or just above. Check the indentation and the brackets, "
        "and quote any value that holds `: `, ` #`, `{` or `}`, or starts with one of * & ! % @."
    )
