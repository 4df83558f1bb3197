"""One request to the page: its session, its form, and the HTML that answers it."""

import re
from dataclasses import dataclass
from datetime import datetime
from hmac import compare_digest
from time import time
from urllib.parse import parse_qsl

from jinja2 import Environment, PackageLoader, StrictUndefined
from starlette.requests import Request
from starlette.responses import HTMLResponse, RedirectResponse, Response

from plantgate.actions.approvals import span
from plantgate.config.settings import Config
from plantgate.core.caller import Caller
from plantgate.core.errors import Code, GateError
from plantgate.core.text import printable
from plantgate.server.web.session import Session

_OWN_PAGE = re.compile(r"/(approvals/[0-9a-f]+|activity|sources)?")

templates = Environment(
    loader=PackageLoader(__package__), autoescape=True, undefined=StrictUndefined, trim_blocks=True, lstrip_blocks=True
)
templates.filters["printable"] = lambda value: printable(str(value))
templates.filters["ago"] = lambda moment: span(time() - moment)
templates.filters["from_now"] = lambda moment: span(moment - time())
templates.filters["local"] = lambda stamp, zone: datetime.fromisoformat(stamp).astimezone(zone)


@dataclass(slots=True)
class Visit:
    """Replace `session` to have the cookie written."""

    request: Request
    config: Config
    session: Session
    caller: Caller | None = None

    async def form(self) -> dict[str, str]:
        """Only if this browser's own page sent it."""
        form = dict(parse_qsl((await self.request.body()).decode(errors="replace")))
        from_here = self.request.headers.get("sec-fetch-site", "same-origin") == "same-origin"
        if not from_here or not compare_digest(form.get("csrf", "").encode(), self.session.csrf.encode()):
            raise GateError(Code.REFUSED, "This form is out of date, or came from another site.", "Open the page anew.")
        return form

    def page(self, template: str, status: int = 200, **values: object) -> Response:
        html = templates.get_template(f"{template}.html").render(
            section=template, caller=self.caller, session=self.session, zone=self.config.zone, **values
        )
        return HTMLResponse(html, status)


def own_page(path: str | None) -> str:
    """Where to go after signing in. Never another site."""
    return path if path and _OWN_PAGE.fullmatch(path) else "/"


def redirect(location: str) -> Response:
    return RedirectResponse(location, 303)
