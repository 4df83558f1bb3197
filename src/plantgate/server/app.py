"""The HTTP application: what every request must pass, and where it goes then."""

import asyncio
from collections.abc import AsyncIterator
from contextlib import asynccontextmanager

import mcp_types as types
import orjson
from starlette.applications import Starlette
from starlette.requests import Request
from starlette.responses import JSONResponse, Response
from starlette.routing import Route
from starlette.types import Receive, Scope, Send

from plantgate.core.caller import Caller
from plantgate.server import direct, web
from plantgate.server.context import Serving
from plantgate.server.endpoint import Endpoint, Headers, replaying, send_json
from plantgate.server.hosts import HostRules
from plantgate.server.listeners import Listeners
from plantgate.server.protocol import build_server
from plantgate.server.signin import SignIn, SignInError, bearer

_METADATA_PATH = "/.well-known/oauth-protected-resource"
_SINGLE_HEADERS = (b"host", b"origin", b"authorization")


class _RefusalError(Exception):
    def __init__(self, status: int, message: str) -> None:
        super().__init__(message)
        self.status = status


class App:
    def __init__(self, serving: Serving, bind_host: str, token: str | None, anonymous: bool) -> None:
        self._runtime = runtime = serving.runtime
        self._bind_host = bind_host
        self._listeners = Listeners(runtime)
        self._sign_in = SignIn(serving, token, anonymous, self._listeners.dismiss)
        self._endpoint = Endpoint(runtime, build_server(serving, self._listeners))
        self._pages = Starlette(
            routes=[
                Route(_METADATA_PATH, self._resource_metadata),
                Route(f"{_METADATA_PATH}/mcp", self._resource_metadata),
                *web.routes(runtime, self._sign_in),
            ]
        )
        self._draining = False
        self._follow_config()
        runtime.on_reload(self._follow_config)

    @asynccontextmanager
    async def running(self) -> AsyncIterator[None]:
        try:
            async with self._endpoint.sdk.run():
                yield
        finally:
            self._sign_in.close()

    def drain(self) -> None:
        self._draining = True
        self._listeners.close()

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        path = scope["path"]
        headers: Headers = dict(scope["headers"])
        try:
            if path in ("/healthz", "/readyz"):
                # A probe names whatever host it likes, and learns nothing.
                ready = path == "/healthz" or not self._draining
                await send_json(send, 200 if ready else 503, b'{"status":"%b"}' % (b"ok" if ready else b"stopping"))
                return
            self._check_addressing(headers, scope)
            if path in ("/mcp", "/mcp/"):
                caller = await self._sign_in.identify(bearer(headers.get(b"authorization")), scope)
                body = await _body(headers, receive)
                await self._endpoint.serve(caller, self._site(headers, scope), headers, body, scope, receive, send)
            elif path == "/metrics":
                caller = await self._sign_in.identify(bearer(headers.get(b"authorization")), scope)
                await (await self._metrics(caller))(scope, receive, send)
            else:
                await self._pages(scope, replaying(await _body(headers, receive), receive), send)
        except _RefusalError as refusal:
            await send_json(send, refusal.status, direct.error_response(None, types.INVALID_REQUEST, str(refusal)))
        except SignInError as error:
            body = orjson.dumps({"error": error.error or "unauthorized", "error_description": str(error)})
            await send_json(send, error.status, body, self._challenge(error, self._site(headers, scope)))

    def _follow_config(self) -> None:
        self._hosts = HostRules(self._runtime.config.http, self._bind_host)
        self._public_url = self._runtime.config.http.public_url

    def _check_addressing(self, headers: Headers, scope: Scope) -> None:
        if len(headers) != len(scope["headers"]):
            names = [name for name, _ in scope["headers"]]
            if any(names.count(name) > 1 for name in _SINGLE_HEADERS):
                raise _RefusalError(400, "Send each of Host, Origin and Authorization at most once.")
        host, origin = headers.get(b"host", b""), headers.get(b"origin")
        if not self._hosts.allows_host(host, scope["server"][0]):
            raise _RefusalError(421, "This server does not answer to that Host. Set http.public_url or allowed_hosts.")
        if origin is not None and not self._hosts.allows_origin(origin, host, scope["scheme"]):
            raise _RefusalError(403, "That Origin may not use this server. Set http.public_url or allowed_origins.")

    def _site(self, headers: Headers, scope: Scope) -> str:
        return self._public_url or f"{scope['scheme']}://{headers[b'host'].decode()}"

    def _challenge(self, error: SignInError, site: str) -> tuple[bytes, bytes]:
        if error.status == 503:
            return b"retry-after", b"5"
        fields = {"realm": "plantgate"}
        if error.error:
            fields |= {"error": error.error, "error_description": str(error)}
        if oidc := self._runtime.config.auth.oidc:
            fields["resource_metadata"] = f"{site}{_METADATA_PATH}/mcp"
            if oidc.scopes:
                fields["scope"] = " ".join(oidc.scopes)
        return b"www-authenticate", (
            "Bearer " + ", ".join(f'{key}="{value}"' for key, value in fields.items())
        ).encode()

    async def _resource_metadata(self, request: Request) -> Response:
        oidc = self._runtime.config.auth.oidc
        if oidc is None:
            return JSONResponse({"error": "not_found", "error_description": "This server does not use OAuth."}, 404)
        return JSONResponse(
            {
                "resource": f"{self._site(dict(request.headers.raw), request.scope)}/mcp",
                "resource_name": "Plantgate",
                "authorization_servers": [oidc.issuer],
                "bearer_methods_supported": ["header"],
                **({"scopes_supported": oidc.scopes} if oidc.scopes else {}),
            }
        )

    async def _metrics(self, caller: Caller) -> Response:
        config = self._runtime.config
        if config.roles and caller.role not in config.http.metrics_roles:
            raise _RefusalError(403, "Metrics count every caller's calls. Add this role to http.metrics_roles.")
        from plantgate.observe.metrics import exposition

        return Response(await asyncio.to_thread(exposition), media_type="text/plain; version=0.0.4")


async def _body(headers: Headers, receive: Receive) -> bytes:
    if int(headers.get(b"content-length", 0)) > direct.MAX_MESSAGE_BYTES:
        raise _RefusalError(413, direct.TOO_LARGE)
    parts, size = [], 0
    while True:
        message = await receive()
        if message["type"] != "http.request":
            raise _RefusalError(400, "The request ended early.")
        parts.append(message["body"])
        size += len(message["body"])
        if size > direct.MAX_MESSAGE_BYTES:
            raise _RefusalError(413, direct.TOO_LARGE)
        if not message["more_body"]:
            return b"".join(parts)
