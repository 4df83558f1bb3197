"""From a bearer token to a caller: an API key, an OIDC token, or the token printed at start."""

from collections.abc import Callable, Iterator, Mapping
from contextlib import contextmanager, suppress
from typing import Any

from starlette.types import Scope

from plantgate.config.auth import Oidc, key_digest
from plantgate.core.caller import Caller, Claim, Origin, Scalar
from plantgate.server.context import Serving
from plantgate.server.oidc import BadTokenError, Provider, ProviderDownError


class SignInError(Exception):
    """`error` is OAuth's word for it, where the request had a token."""

    def __init__(self, status: int, error: str | None, message: str, caller: str = "anonymous") -> None:
        super().__init__(message)
        self.status = status
        self.error = error
        self.caller = caller


def bearer(authorization: bytes | None) -> str | None:
    scheme, _, token = (authorization or b"").decode("latin-1").partition(" ")
    return (token.strip() or None) if scheme.lower() == "bearer" else None


class SignIn:
    """`token` stands for the local caller until the config has keys or OIDC. `anonymous` needs no token."""

    def __init__(
        self, serving: Serving, token: str | None, anonymous: bool, on_revoked: Callable[[str], None] = lambda _: None
    ) -> None:
        self.anonymous = anonymous
        self._serving = serving
        self._token_digest = token and key_digest(token)
        self._on_revoked = on_revoked
        self._keys: dict[str, Caller] = {}
        self.provider: Provider | None = None
        self._follow_config()
        serving.runtime.on_reload(self._follow_config)

    def recognise(self, token: str | None) -> Caller | None:
        """The caller, where that takes no waiting. For None, `identify` has the last word."""
        if self.anonymous:
            return self._serving.local_caller()
        if not token:
            return None
        # Digests are compared, so the time that this takes tells nothing of a key.
        digest = key_digest(token)
        if caller := self._keys.get(digest):
            return caller
        if digest == self._token_digest:
            return self._serving.local_caller()
        if self.provider and (claims := self.provider.remembered(token, self.provider.settings.audience)):
            with suppress(SignInError):
                return self._client(claims, self.provider.settings)
        return None

    async def identify(self, token: str | None, scope: Scope) -> Caller:
        if caller := self.recognise(token):
            return caller
        with self._failure_audited(scope):
            if not token:
                raise SignInError(401, None, "Sign in: send the header `Authorization: Bearer <token>`.")
            return self._client(*await self._verified(token, lambda oidc: oidc.audience))

    async def identify_person(self, id_token: str, nonce: str, scope: Scope) -> Caller:
        """Whoever the provider has just signed in to the web page."""
        with self._failure_audited(scope):
            claims, oidc = await self._verified(id_token, lambda oidc: oidc.client_id or "")
            if claims.get("nonce") != nonce:
                raise SignInError(401, "invalid_token", "The token belongs to another sign-in.")
            return self._caller(claims, oidc)

    @contextmanager
    def _failure_audited(self, scope: Scope) -> Iterator[None]:
        try:
            yield
        except SignInError as error:
            origin, address = Origin(Caller(error.caller), "http"), (scope.get("client") or ("unknown",))[0]
            self._serving.runtime.gate.record(origin, "sign_in", "refused", reason=str(error), address=address)
            raise

    async def _verified(self, token: str, audience: Callable[[Oidc], str]) -> tuple[dict[str, Any], Oidc]:
        while provider := self.provider:
            try:
                claims = await provider.claims(token, audience(provider.settings))
            except BadTokenError as error:
                raise SignInError(401, "invalid_token", str(error)) from None
            except ProviderDownError:
                raise SignInError(503, None, "The sign-in provider cannot be reached. Try again shortly.") from None
            # A reload may have changed the provider while its keys were being fetched.
            if provider is self.provider:
                return claims, provider.settings
        raise SignInError(401, "invalid_token", "The token is not known here.")

    def _client(self, claims: Mapping[str, Any], oidc: Oidc) -> Caller:
        if not set(oidc.scopes) <= _names(claims.get("scope", claims.get("scp")), " "):
            raise SignInError(403, "insufficient_scope", "The token lacks a required scope.", _name(claims))
        return self._caller(claims, oidc)

    def _caller(self, claims: Mapping[str, Any], oidc: Oidc) -> Caller:
        roles = self._serving.runtime.config.roles
        listed = _names(_nested(claims, oidc.roles_claim), None)
        role = next((role for role in roles if role in listed), None)
        if roles and role is None:
            raise SignInError(403, "insufficient_scope", "The token lists no role of this server.", _name(claims))
        return Caller(_name(claims), role, _plain(claims))

    def _follow_config(self) -> None:
        auth = self._serving.runtime.config.auth
        keys = {key.sha256: Caller(f"key:{name}", key.role, key.claims) for name, key in auth.keys.items()}
        for digest in self._keys.keys() - keys.keys():
            self._on_revoked(self._keys[digest].name)
        self._keys = keys
        if auth.signs_in:
            self._token_digest = None
        if auth.oidc != (self.provider and self.provider.settings):
            self.provider = Provider(auth.oidc) if auth.oidc else None


def _name(claims: Mapping[str, Any]) -> str:
    return f"oidc:{claims['sub']}"


def _nested(claims: Mapping[str, Any], path: str) -> object:
    if path in claims:
        return claims[path]
    first, _, rest = path.partition(".")
    return _nested(claims[first], rest) if isinstance(claims.get(first), dict) else None


def _names(claim: object, separator: str | None) -> set[str]:
    if isinstance(claim, str):
        return set(claim.split(separator)) if separator else {claim}
    return {name for name in claim if isinstance(name, str)} if isinstance(claim, list) else set()


def _plain(claims: Mapping[str, Any]) -> dict[str, Claim]:
    """The claims that a row rule can use. Any other counts as missing, which denies."""
    plain: dict[str, Claim] = {}
    for name, value in claims.items():
        if isinstance(value, Scalar):
            plain[name] = value
        elif isinstance(value, list) and all(isinstance(item, Scalar) for item in value):
            plain[name] = tuple(value)
    return plain
