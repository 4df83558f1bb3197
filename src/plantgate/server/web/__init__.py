"""The page on which people approve actions, and see recent activity and the health of each source."""

from collections.abc import Awaitable, Callable
from functools import cache
from typing import TYPE_CHECKING

from starlette.requests import Request
from starlette.responses import Response
from starlette.routing import BaseRoute, Route

from plantgate.runtime import Runtime
from plantgate.server.signin import SignIn

if TYPE_CHECKING:
    from plantgate.server.web.pages import Pages

_ROUTES = (
    ("GET", "/", "approvals"),
    ("GET", "/approvals/{action_id}", "request"),
    ("POST", "/approvals/{action_id}", "decide"),
    ("GET", "/activity", "activity"),
    ("GET", "/sources", "sources"),
    ("GET", "/sign-in", "sign_in_form"),
    ("POST", "/sign-in", "sign_in_with_key"),
    ("GET", "/sign-in/oidc", "leave_for_provider"),
    ("GET", "/sign-in/callback", "return_from_provider"),
    ("POST", "/sign-out", "sign_out"),
    ("GET", "/page.css", "stylesheet"),
)


def routes(runtime: Runtime, sign_in: SignIn) -> list[BaseRoute]:
    @cache
    def pages() -> "Pages":
        from plantgate.server.web.pages import Pages

        return Pages(runtime, sign_in)

    def endpoint(name: str) -> Callable[[Request], Awaitable[Response]]:
        async def serve(request: Request) -> Response:
            return await pages().serve(name, request)

        return serve

    return [Route(path, endpoint(name), methods=[method], name=name) for method, path, name in _ROUTES]
