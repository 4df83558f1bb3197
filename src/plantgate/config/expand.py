"""`${NAME}`, `${file:path}` and `${keyring:name}`: values that are kept out of the config file."""

import os
import re
from pathlib import Path

KEYRING_SERVICE = "plantgate"

_REFERENCE = re.compile(r"\$(\$?)\{([^{}]*)\}")


def expand(text: str, folder: Path) -> str:
    """`$${` stands for a literal `${`. What a reference yields is never expanded again."""
    return _REFERENCE.sub(lambda match: match[0][1:] if match[1] else _look_up(match[2], folder), text)


def _look_up(reference: str, folder: Path) -> str:
    match reference.split(":", 1):
        case ["file", path]:
            return _from_file(folder / Path(path).expanduser())
        case ["keyring", name]:
            return _from_keyring(name)
        case [name] if name in os.environ:
            return os.environ[name]
        case [name] if name.isidentifier():
            raise ValueError(f"The environment variable {name} is not set. Set it where the server starts.")
        case _:
            raise ValueError("Write a reference as ${NAME}, ${file:path} or ${keyring:name}, and a literal ${ as $${.")


def _from_file(path: Path) -> str:
    try:
        secret = re.sub(r"\n\s*\Z", "", path.read_text("utf-8-sig"))
    except OSError as error:
        raise ValueError(f"Cannot read {path}: {error.strerror}. Check the path and its permissions.") from None
    except UnicodeError:
        raise ValueError(f"{path} is not UTF-8 text. Save it as UTF-8.") from None
    if not secret:
        raise ValueError(f"{path} is empty. Write the secret into it.")
    return secret


def _from_keyring(name: str) -> str:
    import keyring
    from keyring.errors import KeyringError

    try:
        secret = keyring.get_password(KEYRING_SERVICE, name)
    except KeyringError:
        raise ValueError("This system has no keyring that can be opened. Use ${NAME} or ${file:path}.") from None
    if secret is None:
        raise ValueError(f"The keyring has no secret called {name}. Store it with: plantgate secret {name}")
    return secret
