"""The HTTP application: what every request must pass, and where it goes then."""

import asyncio
from contextlib import AbstractAsyncContextManager

import mcp_types as types
import pydantic_core
from mcp.server.streamable_http_manager import StreamableHTTPSessionManager
from starlette.applications import Starlette
from starlette.requests import Request
from starlette.responses import JSONResponse, Response
from starlette.routing import Route
from starlette.types import ASGIApp, Message, Receive, Scope, Send

from plantgate.core.caller import Caller, Origin
from plantgate.core.errors import GateError
from plantgate.server import direct, web
from plantgate.server.context import ORIGIN, Serving
from plantgate.server.heads import Head, Headers, declared_length
from plantgate.server.hosts import HostRules
from plantgate.server.listeners import Listeners
from plantgate.server.protocol import build_server
from plantgate.server.signin import SignIn, SignInError, bearer

_METADATA_PATH = "/.well-known/oauth-protected-resource"
_SINGLE_HEADERS = (b"origin", b"authorization")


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
        self._sdk = StreamableHTTPSessionManager(build_server(serving, self._listeners), stateless=True)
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

    def running(self) -> AbstractAsyncContextManager[None]:
        return self._sdk.run()

    def drain(self) -> None:
        self._draining = True
        self._listeners.close()

    def plain_call(self, head: Head, body: bytes, arrived_at: str, scheme: str) -> direct.PlainCall | None:
        """The same checks as below. A request that fails one is left to be refused there."""
        try:
            self._check_addressing(head.headers, arrived_at, scheme)
            caller = self._sign_in.recognise(bearer(head.headers.get(b"authorization")))
            message = caller and pydantic_core.from_json(body)
        except (_RefusalError, ValueError):
            return None
        if caller is None:
            return None
        origin = self._origin(caller, head.version, head.headers, scheme)
        return direct.plain_call(message, self._runtime.gate, origin, head.routing)

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        try:
            respond, receive = await self._route(scope, receive)
        except _RefusalError as refusal:
            body = direct.error_response(None, types.INVALID_REQUEST, str(refusal))
            respond = Response(body, refusal.status, media_type="application/json")
        except SignInError as error:
            respond = self._challenge(error, self._site(dict(scope["headers"]), scope["scheme"]))
        await respond(scope, receive, send)

    async def _route(self, scope: Scope, receive: Receive) -> tuple[ASGIApp, Receive]:
        path = scope["path"]
        if path in ("/healthz", "/readyz"):
            # A probe names whatever host it likes, and learns nothing.
            status = "ok" if path == "/healthz" else self._readiness()
            return JSONResponse({"status": status}, 200 if status == "ok" else 503), receive
        names = [name for name, _ in scope["headers"]]
        if any(names.count(name) > 1 for name in _SINGLE_HEADERS):
            raise _RefusalError(400, "Send each of Origin and Authorization at most once.")
        headers: Headers = dict(scope["headers"])
        self._check_addressing(headers, scope["server"][0], scope["scheme"])
        if path not in ("/mcp", "/mcp/", "/metrics"):
            return self._pages, await _with_body_read(headers, receive)

        token = bearer(headers.get(b"authorization"))
        caller = await self._sign_in.identify(token, scope)
        if path == "/metrics":
            return await self._metrics(caller), receive
        config = self._runtime.config
        receive = await _with_body_read(headers, receive)
        if self._runtime.config is not config:
            # Otherwise a body sent slowly would carry a key past its revocation.
            caller = await self._sign_in.identify(token, scope)
        scope[ORIGIN] = self._origin(caller, None, headers, scope["scheme"])
        return self._sdk.handle_request, receive

    def _readiness(self) -> str:
        """A source that is down leaves the rest useful, but without the audit trail every call fails."""
        try:
            self._runtime.gate.services.audit.ensure_writable()
        except GateError:
            return "audit_unwritable"
        return "stopping" if self._draining else "ok"

    def _follow_config(self) -> None:
        self._hosts = HostRules(self._runtime.config.http, self._bind_host)
        self._public_url = self._runtime.config.http.public_url

    def _check_addressing(self, headers: Headers, arrived_at: str, scheme: str) -> None:
        host, origin = headers.get(b"host", b""), headers.get(b"origin")
        if not self._hosts.allows_host(host, arrived_at):
            raise _RefusalError(421, "This server does not answer to that Host. Set http.public_url or allowed_hosts.")
        if origin is not None and not self._hosts.allows_origin(origin, host, scheme):
            raise _RefusalError(403, "That Origin may not use this server. Set http.public_url or allowed_origins.")

    def _origin(self, caller: Caller, version: str | None, headers: Headers, scheme: str) -> Origin:
        trace = headers.get(b"traceparent")
        return Origin(caller, "http", version, self._site(headers, scheme), trace.decode("latin-1") if trace else None)

    def _site(self, headers: Headers, scheme: str) -> str:
        return self._public_url or f"{scheme}://{headers[b'host'].decode()}"

    def _challenge(self, error: SignInError, site: str) -> Response:
        if error.status == 503:
            body = {"error": "temporarily_unavailable", "error_description": str(error)}
            return JSONResponse(body, 503, {"retry-after": "5"})
        body = {"error": error.error or "unauthorized", "error_description": str(error)}
        fields = {"realm": "plantgate"} | (body if error.error else {})
        if oidc := self._runtime.config.auth.oidc:
            fields["resource_metadata"] = f"{site}{_METADATA_PATH}/mcp"
            if oidc.scopes:
                fields["scope"] = " ".join(oidc.scopes)
        challenge = "Bearer " + ", ".join(f'{name}="{value}"' for name, value in fields.items())
        return JSONResponse(body, error.status, {"www-authenticate": challenge})

    async def _resource_metadata(self, request: Request) -> Response:
        oidc = self._runtime.config.auth.oidc
        if oidc is None:
            return JSONResponse({"error": "not_found", "error_description": "This server does not use OAuth."}, 404)
        return JSONResponse(
            {
                "resource": f"{self._site(dict(request.headers.raw), request.scope['scheme'])}/mcp",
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


async def _with_body_read(headers: Headers, receive: Receive) -> Receive:
    """Reads a body of bounded size, and gives a `receive` that hands it on."""
    if declared_length(headers) > direct.MAX_MESSAGE_BYTES:
        raise _RefusalError(413, direct.TOO_LARGE)
    body, more = bytearray(), True
    while more:
        message = await receive()
        if message["type"] != "http.request":
            raise _RefusalError(400, "The request ended early.")
        body += message["body"]
        more = message["more_body"]
        if len(body) > direct.MAX_MESSAGE_BYTES:
            raise _RefusalError(413, direct.TOO_LARGE)
    unread: list[Message] = [{"type": "http.request", "body": bytes(body)}]

    async def replay() -> Message:
        return unread.pop() if unread else await receive()

    return replay
