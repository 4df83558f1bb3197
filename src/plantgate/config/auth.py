"""The `auth` section."""

from pydantic import Field

from plantgate.config.base import Name, Section
from plantgate.core.caller import Claim


class Identity(Section):
    role: str | None = None
    claims: dict[str, Claim] = Field(default_factory=dict)


class ApiKey(Identity):
    sha256: str = Field(pattern="^[0-9a-f]{64}$")


class Oidc(Section):
    issuer: str
    audience: str
    roles_claim: str = "roles"


class Auth(Section):
    local: Identity | None = None
    """The caller on stdio and the command line."""
    keys: dict[Name, ApiKey] = Field(default_factory=dict)
    oidc: Oidc | None = None
