import pytest

from plantgate.config.load import load_config
from plantgate.core.errors import SetupError

DIGEST = "a" * 64


@pytest.mark.parametrize(
    ("yaml", "advice"),
    [
        ("auth: {keys: {bot: {sha256: pgk_secret}}}", "not the key"),
        (f"auth: {{keys: {{a: {{sha256: {DIGEST}}}, b: {{sha256: {DIGEST.upper()}}}}}}}", "a and b are the same key"),
        ("auth: {oidc: {issuer: 'http://login.example', audience: x}}", "https://"),
        ("http: {public_url: plant.example}", "like https://plant.example"),
        ("http: {public_url: 'https://plant.example/mcp'}", "/mcp is added"),
        ("http: {allowed_hosts: ['*']}", "wildcard"),
        ("http: {allowed_hosts: ['plant.example:80']}", "port"),
        ("http: {allowed_origins: [app.example]}", "not an origin"),
    ],
)
def test_an_unsafe_or_mistaken_setting_is_refused_with_its_fix(tmp_path, yaml, advice):
    file = tmp_path / "plantgate.yaml"
    file.write_text(yaml)
    with pytest.raises(SetupError, match=r"plantgate.yaml:1") as error:
        load_config(file)
    assert advice in str(error.value)
    assert "pgk_secret" not in str(error.value)
