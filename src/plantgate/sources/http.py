"""An HTTP API at one fixed address.

Requests go straight to the transport, so there is no redirect, retry, cookie or proxy: nothing that
could send one elsewhere or twice, or carry one caller's session to another.
"""

import asyncio
from base64 import b64encode
from collections.abc import Mapping
from contextlib import aclosing
from dataclasses import dataclass
from typing import Any
from urllib.parse import quote

import httpx2

from plantgate.config.settings import Config
from plantgate.core.answer import Body
from plantgate.core.errors import Code, GateError
from plantgate.sources.base import OutcomeUnknownError, Source
from plantgate.sources.failures import sentence, unavailable
from plantgate.sources.pool import CONNECT_SECONDS
from plantgate.sources.tls import connect_failure, ssl_context
from plantgate.sources.values import parse_json

MOST_RESPONSE_BYTES = 4_000_000
_QUOTED_CHARACTERS = 300
# A shorter one would match ordinary data.
_SHORTEST_CREDENTIAL = 8
_BROKEN = (httpx2.HTTPError, OSError, TimeoutError)


@dataclass(slots=True)
class _Exchange:
    """How far one request got."""

    sent: bool = False
    status: int = 0
    text: str | None = None
    links_to_more: bool = False

    async def trace(self, event: str, _details: object) -> None:
        self.sent = self.sent or event.endswith("send_request_headers.started")


@dataclass(frozen=True, slots=True)
class Document:
    """A response's JSON, or its text if it is not JSON. `more` is set if a Link header names a next page."""

    content: Any
    more: bool


class HttpSource(Source):
    def __init__(self, name: str, config: Config) -> None:
        super().__init__(name, config)
        self._transports: dict[bool, httpx2.AsyncHTTPTransport] = {}
        self._headers = {key.lower(): value.get_secret_value().strip() for key, value in self.settings.headers.items()}
        username, password = self.settings.login
        credentials = self.settings.credentials
        if username:
            credentials.append(b64encode(f"{username}:{password or ''}".encode()).decode())
            self._headers["authorization"] = f"Basic {credentials[-1]}"
        self._credentials = [
            spelling
            for text in credentials
            if len(text) >= _SHORTEST_CREDENTIAL
            for spelling in (text, quote(text, safe=""), text.replace("/", "\\/"))
        ]

    async def get(self, path: str, query: Mapping[str, str], deadline: float) -> Document:
        exchange = _Exchange()
        try:
            try:
                await self._exchange(exchange, "GET", path, query, deadline)
            except (httpx2.ReadError, httpx2.WriteError, httpx2.RemoteProtocolError):
                # A kept connection may have been closed just as it was used.
                await self._exchange(exchange, "GET", path, query, deadline)
        except TimeoutError:
            raise GateError(Code.TIMEOUT, f"Source {self.name} did not answer in time.", "Try again shortly.") from None
        except _BROKEN as error:
            raise connect_failure(self.name, error) from None
        if not 200 <= exchange.status < 300:
            raise self._refusal(exchange)
        if exchange.text is None:
            raise GateError(
                Code.QUERY_FAILED,
                f"Source {self.name} answered with more than {MOST_RESPONSE_BYTES} bytes.",
                "Narrow the arguments, or have the operator ask the API for a smaller page.",
            )
        return Document(await asyncio.to_thread(parse_json, exchange.text), exchange.links_to_more)

    async def send(
        self,
        method: str,
        path: str,
        query: Mapping[str, str],
        content: bytes | None,
        deadline: float,
        *,
        idempotency_key: str,
    ) -> Body:
        """Sends once. Raises `OutcomeUnknownError` unless the API accepted it, turned it down, or never got it."""
        exchange = _Exchange()
        headers = {"idempotency-key": idempotency_key} | ({"content-type": "application/json"} if content else {})
        try:
            await self._exchange(exchange, method, path, query, deadline, content, headers)
        except _BROKEN as error:
            if not exchange.sent:
                raise connect_failure(self.name, error) from None
            if not exchange.status:
                cause = "the time limit passed." if isinstance(error, TimeoutError) else sentence(error)
                raise OutcomeUnknownError(f"Source {self.name} got the request and gave no answer: {cause}") from None
        if 200 <= exchange.status < 300:
            body = await asyncio.to_thread(parse_json, exchange.text) if exchange.text else None
            return {"http_status": exchange.status, "body": body}
        # A 302 or 303 often follows a success, and a server or its proxy can fail after the work is done.
        if exchange.status in (302, 303) or (exchange.status >= 500 and exchange.status not in (501, 503)):
            raise OutcomeUnknownError(self._refusal(exchange).message)
        raise self._refusal(exchange)

    async def ping(self) -> None:
        exchange = _Exchange()
        try:
            await self._exchange(exchange, "HEAD", "", {}, asyncio.get_running_loop().time() + CONNECT_SECONDS)
        except _BROKEN as error:
            raise connect_failure(self.name, error) from None
        # An API's root need not be a resource, so any other answer shows that it is there.
        if exchange.status in (401, 502, 503, 504):
            raise self._refusal(exchange)

    async def close(self) -> None:
        while self._transports:
            await self._transports.popitem()[1].aclose()

    async def _exchange(
        self,
        exchange: _Exchange,
        method: str,
        path: str,
        query: Mapping[str, str],
        deadline: float,
        content: bytes | None = None,
        headers: Mapping[str, str] | None = None,
    ) -> None:
        request = httpx2.Request(
            method,
            self._url(path, query),
            headers={"accept": "application/json", "user-agent": "plantgate", **(headers or {}), **self._headers},
            content=content,
            extensions={"trace": exchange.trace, "timeout": {"connect": CONNECT_SECONDS}},
        )
        async with asyncio.timeout_at(deadline):
            transport = await self._transport(keeps_connections=method in ("GET", "HEAD"))
            async with aclosing(await transport.handle_async_request(request)) as response:
                exchange.status, exchange.links_to_more = response.status_code, "next" in response.links
                exchange.text = await self._text(response)

    def _url(self, path: str, query: Mapping[str, str]) -> httpx2.URL:
        address = self.settings.address
        below = address.path.rstrip("/") + path
        try:
            url = httpx2.URL(address._replace(netloc=address.netloc.rpartition("@")[2], path=below).geturl())
            return url.copy_merge_params(query) if query else url
        except httpx2.InvalidURL as error:
            raise GateError(Code.INVALID_ARGUMENTS, f"No URL can be made: {error}.", "Use shorter values.") from None

    async def _transport(self, *, keeps_connections: bool) -> httpx2.AsyncHTTPTransport:
        """A write gets a new connection: on a stale one, its outcome would be unknown for no reason."""
        if keeps_connections not in self._transports:
            context = await asyncio.to_thread(ssl_context, self.name, self.settings)
            if (context is None) != (self.settings.address.scheme == "http"):
                raise unavailable(self.name, "its `tls` settings disagree with its URL", "Use https:// for TLS.")
            most = self.settings.connections
            limits = httpx2.Limits(max_connections=most, max_keepalive_connections=most if keeps_connections else 0)
            transport = httpx2.AsyncHTTPTransport(verify=context or False, limits=limits)
            self._transports.setdefault(keeps_connections, transport)
        return self._transports[keeps_connections]

    async def _text(self, response: httpx2.Response) -> str | None:
        """None if it is too long."""
        content = bytearray()
        async with aclosing(response.aiter_bytes()) as chunks:
            async for chunk in chunks:
                content += chunk
                if len(content) > MOST_RESPONSE_BYTES:
                    return None
        text = content.decode(response.encoding or "utf-8", errors="replace").removeprefix("\ufeff")
        for credential in self._credentials:
            text = text.replace(credential, "***")
        return text

    def _refusal(self, exchange: _Exchange) -> GateError:
        status = exchange.status
        quoted = " ".join((exchange.text or "")[:_QUOTED_CHARACTERS].split())
        said = f"Source {self.name} answered HTTP {status}" + (f": {sentence(quoted)}" if quoted else ".")
        if 300 <= status < 400:
            said = f"Source {self.name} answered with a redirect (HTTP {status}), and redirects are not followed."
            return GateError(Code.QUERY_FAILED, said, "The operator must put the final address in the config.")
        if status == 401:
            return GateError(Code.SOURCE_UNAVAILABLE, said, f"Check the credentials of `sources.{self.name}`.")
        if status >= 500 or status == 429:
            return GateError(Code.RATE_LIMITED if status == 429 else Code.SOURCE_UNAVAILABLE, said, "Try again later.")
        code = {403: Code.REFUSED, 404: Code.NOT_FOUND, 410: Code.NOT_FOUND}.get(status, Code.QUERY_FAILED)
        return GateError(code, said, "Check the arguments.")
