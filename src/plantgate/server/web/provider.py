"""Signing a person in at the OIDC provider: the authorization code flow, with PKCE."""

import asyncio
import logging
import secrets
from base64 import urlsafe_b64encode
from hashlib import sha256
from urllib.parse import quote

import httpx2

from plantgate.config.auth import secure_url
from plantgate.server.oidc import Provider, ProviderDownError
from plantgate.server.signin import SignInError

_EXCHANGE_SECONDS = 10

log = logging.getLogger(__name__)


def new_visit(back_to: str) -> dict[str, str]:
    return {name: secrets.token_urlsafe(32) for name in ("state", "nonce", "verifier")} | {"next": back_to}


async def authorization_url(provider: Provider, visit: dict[str, str], callback: str) -> str:
    challenge = urlsafe_b64encode(sha256(visit["verifier"].encode()).digest()).rstrip(b"=").decode()
    query = {
        "response_type": "code",
        "client_id": provider.settings.client_id,
        "redirect_uri": callback,
        "scope": " ".join(dict.fromkeys(["openid", "profile", *provider.settings.scopes])),
        "state": visit["state"],
        "nonce": visit["nonce"],
        "code_challenge": challenge,
        "code_challenge_method": "S256",
    }
    return str(httpx2.URL(await _endpoint(provider, "authorization_endpoint")).copy_merge_params(query))


async def id_token(provider: Provider, visit: dict[str, str], callback: str, code: str) -> str:
    settings, endpoint = provider.settings, await _endpoint(provider, "token_endpoint")
    client_id, secret = settings.client_id or "", settings.client_secret
    form = {"grant_type": "authorization_code", "code": code, "redirect_uri": callback}
    form |= {"code_verifier": visit["verifier"]} | ({} if secret else {"client_id": client_id})
    login = (quote(client_id, safe=""), quote(secret.get_secret_value(), safe="")) if secret else None
    try:
        # Making a client reads the system's certificates from disk.
        async with await asyncio.to_thread(httpx2.AsyncClient, auth=login, timeout=_EXCHANGE_SECONDS) as client:
            return str((await client.post(endpoint, data=form)).raise_for_status().json()["id_token"])
    except (httpx2.HTTPError, ValueError, LookupError, TypeError) as error:
        log.warning("The provider gave no ID token: %r. Check auth.oidc.client_id and client_secret.", error)
        raise SignInError(502, None, "The provider did not complete the sign-in. Try again.") from None


async def _endpoint(provider: Provider, name: str) -> str:
    try:
        return secure_url((await provider.metadata())[name])
    except (ProviderDownError, KeyError, ValueError):
        raise SignInError(503, None, "The sign-in provider cannot be reached. Try again shortly.") from None
