"""The `auth` section."""

import hashlib
from typing import Annotated
from urllib.parse import urlsplit

from pydantic import AfterValidator, Field, SecretStr, StringConstraints, field_validator

from plantgate.config.base import Name, Section
from plantgate.config.http import is_loopback
from plantgate.core.caller import Claim


def key_digest(key: str) -> str:
    """What a config holds of an API key. A key is 256 random bits, so a slow hash would add nothing."""
    return hashlib.sha256(key.encode(errors="replace")).hexdigest()


def secure_url(url: str) -> str:
    parts = urlsplit(url)
    if not (parts.scheme == "https" and parts.hostname) and not (
        parts.scheme == "http" and is_loopback(parts.hostname)
    ):
        raise ValueError("Signing keys must be fetched over TLS. Use an https:// address.")
    return url


def _digest(text: str) -> str:
    if len(text) != 64 or text.strip("0123456789abcdefABCDEF"):
        raise ValueError("This must be the 64 hex digits of a key's SHA-256, not the key. `plantgate key` makes both.")
    return text.lower()


class Identity(Section):
    role: str | None = None
    claims: dict[str, Claim] = Field(default_factory=dict)


class ApiKey(Identity):
    sha256: Annotated[str, AfterValidator(_digest)]
    """The hex digest of the key."""


class Oidc(Section):
    issuer: Annotated[str, AfterValidator(secure_url)]
    """Exactly as tokens give it in `iss`."""
    audience: str = Field(min_length=1)
    """What a token for this server has in `aud`."""
    roles_claim: str = "roles"
    """The claim that lists the caller's roles. Dots reach into nested claims."""
    scopes: tuple[Annotated[str, StringConstraints(pattern=r"^[!#-\[\]-~]+$")], ...] = ()
    """Scopes that clients are told to ask for, and that a token must have."""
    client_id: str | None = None
    """This server's registration with the provider, by which people sign in to its web page."""
    client_secret: SecretStr | None = None


class Auth(Section):
    local: Identity | None = None
    """The caller on stdio and the command line."""
    keys: dict[Name, ApiKey] = Field(default_factory=dict)
    oidc: Oidc | None = None

    @property
    def signs_in(self) -> bool:
        """Whether callers over HTTP have credentials of their own."""
        return bool(self.keys or self.oidc)

    @field_validator("keys")
    @classmethod
    def _one_name_a_key(cls, keys: dict[str, ApiKey]) -> dict[str, ApiKey]:
        names: dict[str, str] = {}
        for name, key in keys.items():
            if (first := names.setdefault(key.sha256, name)) != name:
                raise ValueError(f"{first} and {name} are the same key. Make one for each with `plantgate key`.")
        return keys
