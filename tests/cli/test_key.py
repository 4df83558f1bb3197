import re

import pytest
from click.testing import CliRunner

from plantgate.cli import main
from plantgate.config.auth import key_digest
from plantgate.config.load import load_config

ROLES = "roles: {customer: {}, engineer: {}}\n"


@pytest.fixture
def config_file(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    return tmp_path / "plantgate.yaml"


def test_the_printed_entry_holds_the_hash_and_the_claims_as_typed(config_file):
    claims = ["--claim", 'tenant=a: "b", #温 ${HOME}', "--claim", "site=007", "--claim", "site=null"]
    output = CliRunner().invoke(main, ["key", "acme-bot", "--role", "customer", *claims]).stdout
    [key] = re.findall(r"pgk_[\w-]{43}", output)
    config_file.write_text(ROLES + output[output.index("auth:") :], encoding="utf-8")
    entry = load_config(config_file).auth.keys["acme-bot"]
    assert (entry.sha256, entry.role) == (key_digest(key), "customer")
    assert entry.claims == {"tenant": 'a: "b", #温 ${HOME}', "site": ("007", "null")}


@pytest.mark.parametrize(
    ("arguments", "advice"),
    [
        (["bot", "--role", "custmer"], "Did you mean customer?"),
        (["bot"], "needs --role"),
        (["a bot", "--role", "customer"], "letters, digits"),
    ],
)
def test_a_key_that_could_not_work_is_not_made(config_file, arguments, advice):
    config_file.write_text(ROLES)
    result = CliRunner().invoke(main, ["key", *arguments])
    assert (result.exit_code != 0, advice in result.output, "pgk_" in result.output) == (True, True, False)
