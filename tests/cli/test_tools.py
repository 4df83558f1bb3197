import json
from pathlib import Path

import jsonschema
import pytest
from ruamel.yaml import YAML

from tests.support.demo import plantgate

BUILT_IN = Path(__file__).parents[2] / "docs/tools.json"
AS_CUSTOMER = ("--role", "customer")


def test_the_built_in_tools_match_their_saved_copy(demo):
    """After a deliberate change, run in a demo folder: plantgate tools --role customer > docs/tools.json"""
    printed = json.loads(plantgate("tools", *AS_CUSTOMER, cwd=demo).stdout)
    assert printed["tools"] == json.loads(BUILT_IN.read_text())["tools"]
    assert printed["protocol_version"] >= "2026-07-28"
    assert printed["sdk_version"].startswith("2.")


@pytest.mark.parametrize("style", ["mcp", "openai", "anthropic"])
def test_check_tells_breaking_from_harmless(demo, style):
    (demo / "saved.json").write_text(plantgate("tools", "--format", style, cwd=demo).stdout)
    config = demo / "plantgate.yaml"
    for maximum, status, word in ((50, 0, "harmless"), (5, 1, "BREAKING")):
        original = config.read_text()
        config.write_text(original.replace("maximum: 20", f"maximum: {maximum}"))
        done = plantgate("tools", "--check", "saved.json", cwd=demo)
        assert done.returncode == status
        assert f"{word}  get_latest_registered_user input.count: maximum was 20" in done.stdout
        config.write_text(original)


def test_check_names_a_file_that_is_no_saved_copy(demo):
    assert "not a saved copy" in plantgate("tools", "--check", "plantgate.yaml", cwd=demo).stderr


def test_the_schema_takes_the_demo_and_refuses_a_misspelt_key(demo):
    validator = jsonschema.Draft202012Validator(json.loads(plantgate("schema", cwd=demo).stdout))
    config = YAML(typ="safe").load(demo / "plantgate.yaml")
    validator.validate(config)
    assert not validator.is_valid(config | {"timezon": "UTC"})
