import keyring.core
import pytest
from click.testing import CliRunner
from keyring.backend import KeyringBackend
from keyring.backends import fail, null
from keyring.errors import PasswordDeleteError

from plantgate.cli import main
from plantgate.config.expand import expand


class MemoryKeyring(KeyringBackend):
    priority = -10

    def __init__(self):
        self.secrets = {}

    def get_password(self, service, username):
        return self.secrets.get((service, username))

    def set_password(self, service, username, password):
        self.secrets[service, username] = password

    def delete_password(self, service, username):
        if self.secrets.pop((service, username), None) is None:
            raise PasswordDeleteError


@pytest.fixture(autouse=True)
def memory(monkeypatch):
    monkeypatch.setattr(keyring.core, "_keyring_backend", MemoryKeyring())
    return keyring.get_keyring()


def secret(*arguments, typed=""):
    return CliRunner().invoke(main, ["secret", *arguments], input=typed)


def test_what_is_stored_is_what_a_config_reads(memory, tmp_path):
    result = secret("erp", typed=" a@b#c/d%41;e}$f g\r\n")
    assert expand("${keyring:erp}", tmp_path) == " a@b#c/d%41;e}$f g"
    assert "${keyring:erp}" in result.output and "a@b" not in result.output
    assert (secret("erp", "--delete").exit_code, memory.secrets) == (0, {})
    assert "no secret called erp" in secret("erp", "--delete").output


@pytest.mark.parametrize(("name", "typed", "advice"), [("erp", "\n", "empty"), ("a}b", "x", "letters, digits")])
def test_what_could_not_be_read_back_is_not_stored(memory, name, typed, advice):
    assert (advice in secret(name, typed=typed).output, memory.secrets) == (True, {})


@pytest.mark.parametrize("backend", [fail.Keyring, null.Keyring])
def test_a_system_without_a_keyring_is_told_the_other_ways(monkeypatch, backend):
    monkeypatch.setattr(keyring.core, "_keyring_backend", backend())
    result = secret("erp", typed="x")
    assert (result.exit_code, "${file:path}" in result.output) == (1, True)
