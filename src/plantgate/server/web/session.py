"""A browser's session: one encrypted cookie, which any process that shares the ledger can open."""

import secrets
from base64 import urlsafe_b64encode
from dataclasses import dataclass, field
from hashlib import sha256
from typing import Any

import orjson
from cryptography.fernet import Fernet, InvalidToken
from starlette.requests import Request
from starlette.responses import Response

LIFETIME_SECONDS = 8 * 3600


@dataclass(slots=True)
class Session:
    """`key` is checked against the live config on every request, so that revoking it ends the session.

    `person` is whoever the OIDC provider signed in, and `leaving` is a visit to it that has not returned.
    """

    csrf: str = field(default_factory=lambda: secrets.token_urlsafe(24))
    key: str | None = None
    person: dict[str, Any] | None = None
    leaving: dict[str, str] | None = None


class Cookies:
    def __init__(self, secret: str, *, secure: bool) -> None:
        self._cipher = Fernet(urlsafe_b64encode(sha256(f"session key {secret}".encode()).digest()))
        self._secure = secure
        # Browsers share cookies between ports, so two servers on one host need two names.
        suffix = sha256(f"cookie name {secret}".encode()).hexdigest()[:8]
        self._name = f"{'__Host-' if secure else ''}plantgate-{suffix}"

    def read(self, request: Request) -> Session | None:
        sealed = request.cookies.get(self._name, "").encode(errors="replace")
        try:
            return Session(**orjson.loads(self._cipher.decrypt(sealed, LIFETIME_SECONDS)))
        except InvalidToken:
            return None

    def write(self, response: Response, session: Session) -> None:
        sealed = self._cipher.encrypt(orjson.dumps(session)).decode()
        # Lax, so that the link in a pending answer opens signed in.
        response.set_cookie(self._name, sealed, secure=self._secure, httponly=True, samesite="lax")
