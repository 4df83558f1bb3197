"""Bearer tokens from an OpenID Connect or OAuth provider, checked against its published keys."""

import asyncio
import logging
import math
import time
from typing import Any

import httpx2
import jwt

from plantgate.config.auth import Oidc, secure_url

log = logging.getLogger(__name__)

# Asymmetric only: with HS256, anyone could sign with the provider's public key.
ALGORITHMS = ("RS256", "RS384", "RS512", "PS256", "PS384", "PS512", "ES256", "ES384", "ES512", "EdDSA")
LEEWAY_SECONDS = 10
REFRESH_SECONDS = 300.0
RETRY_SECONDS = 5.0
TRUST_SECONDS = 3600.0
_FETCH_SECONDS = 5.0
_REMEMBERED_TOKENS = 4096

_FAULTS: dict[type[Exception], str] = {
    jwt.ExpiredSignatureError: "The token has expired.",
    jwt.ImmatureSignatureError: "The token is not valid yet.",
    jwt.InvalidAudienceError: "The token is for another audience.",
    jwt.InvalidIssuerError: "The token is from another issuer.",
    jwt.MissingRequiredClaimError: "The token lacks one of iss, aud, sub and exp.",
}


class BadTokenError(Exception):
    """The text is ours, never the token's: it goes into a header and the audit trail."""


class ProviderDownError(Exception):
    pass


class Provider:
    def __init__(self, settings: Oidc) -> None:
        self.settings = settings
        self._metadata: dict[str, Any] = {}
        self._keys: list[dict[str, Any]] = []
        self._fetched = self._tried = -math.inf
        self._fetching: asyncio.Task[None] | None = None
        self._verified: dict[tuple[str, str], dict[str, Any]] = {}

    async def metadata(self) -> dict[str, Any]:
        """The provider's discovery document."""
        if time.monotonic() - self._fetched >= TRUST_SECONDS:
            await self._fetch_now()
            if time.monotonic() - self._fetched >= TRUST_SECONDS:
                raise ProviderDownError
        return self._metadata

    def remembered(self, token: str, audience: str) -> dict[str, Any] | None:
        """The claims of a token that was verified earlier, with the same keys, and has not expired since."""
        age = time.monotonic() - self._fetched
        if age > REFRESH_SECONDS:
            self._start_fetch()
        known = self._verified.get((token, audience))
        return known if known and age < TRUST_SECONDS and time.time() < float(known["exp"]) else None

    async def claims(self, token: str, audience: str) -> dict[str, Any]:
        if known := self.remembered(token, audience):
            return known
        header = _header(token)
        await self.metadata()
        claims = self._decode(token, header, audience)
        if claims is None:
            # The provider may have begun to sign with a new key.
            await self._fetch_now()
            claims = self._decode(token, header, audience)
        if claims is None:
            raise BadTokenError("The token is not signed by a key of the provider.")
        if len(self._verified) >= _REMEMBERED_TOKENS:
            self._verified.clear()
        self._verified[token, audience] = claims
        return claims

    def _decode(self, token: str, header: dict[str, Any], audience: str) -> dict[str, Any] | None:
        """The claims, or None if no known key signed the token."""
        for published in self._keys:
            is_named = header.get("kid") in (None, published.get("kid"))
            if not is_named or published.get("alg") not in (None, header["alg"]):
                continue
            try:
                return jwt.decode(
                    token,
                    jwt.PyJWK(published, header["alg"]),
                    algorithms=ALGORITHMS,
                    audience=audience,
                    issuer=self.settings.issuer,
                    leeway=LEEWAY_SECONDS,
                    options={"require": ["exp", "iss", "aud", "sub"]},
                )
            except (jwt.InvalidSignatureError, jwt.InvalidKeyError, jwt.PyJWKError):
                continue
            except (jwt.PyJWTError, ValueError, TypeError, OverflowError) as error:
                raise BadTokenError(_FAULTS.get(type(error), "The token is malformed.")) from None
        return None

    def _start_fetch(self) -> None:
        """One fetch at a time, and few: a flood of forged tokens must not reach the provider."""
        if self._fetching is None and time.monotonic() - self._tried >= RETRY_SECONDS:
            self._fetching = asyncio.create_task(self._fetch())

    async def _fetch_now(self) -> None:
        self._start_fetch()
        if self._fetching is not None:
            await asyncio.shield(self._fetching)

    async def _fetch(self) -> None:
        try:
            async with asyncio.timeout(_FETCH_SECONDS):
                self._metadata, keys = await _discover(self.settings.issuer)
        except (httpx2.HTTPError, httpx2.InvalidURL, OSError, ValueError, LookupError, TypeError, AttributeError) as e:
            log.warning("Could not fetch the signing keys of %s: %r. Check auth.oidc.issuer.", self.settings.issuer, e)
        else:
            if keys != self._keys:
                self._keys, self._verified = keys, {}
            self._fetched = time.monotonic()
        finally:
            self._fetching, self._tried = None, time.monotonic()


def _header(token: str) -> dict[str, Any]:
    try:
        header = jwt.get_unverified_header(token)
    except jwt.PyJWTError:
        raise BadTokenError("The token is neither a known key nor a JWT.") from None
    if header.get("alg") not in ALGORITHMS:
        raise BadTokenError("The token is unsigned, or signed with an algorithm that is not accepted.")
    return header


async def _discover(issuer: str) -> tuple[dict[str, Any], list[dict[str, Any]]]:
    """The provider's metadata and signing keys."""
    base = httpx2.URL(issuer.rstrip("/"))
    places = (
        f"{base}/.well-known/openid-configuration",
        str(base.copy_with(path="/.well-known/oauth-authorization-server" + base.path.rstrip("/"))),
    )
    # Making a client reads the system's certificates from disk.
    async with await asyncio.to_thread(httpx2.AsyncClient) as client:
        for place in places:
            if (found := await client.get(place)).is_success:
                break
        metadata = found.raise_for_status().json()
        if metadata["issuer"] != issuer:
            raise ValueError(f"the provider calls itself {metadata['issuer']}")
        keys = (await client.get(secure_url(metadata["jwks_uri"]))).raise_for_status().json()["keys"]
    return metadata, [key for key in keys if key.get("use", "sig") == "sig"]
