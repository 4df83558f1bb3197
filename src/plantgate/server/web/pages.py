"""What each address of the page does."""

import asyncio
from dataclasses import replace
from functools import partial
from hmac import compare_digest
from time import time
from urllib.parse import urlencode

from starlette.requests import Request
from starlette.responses import Response

from plantgate.actions.scope import claims_in_rules
from plantgate.approver import Approver
from plantgate.core.caller import Caller, Origin
from plantgate.core.errors import Code, GateError
from plantgate.runtime import Runtime
from plantgate.server.oidc import Provider
from plantgate.server.signin import SignIn, SignInError
from plantgate.server.web import overview, provider
from plantgate.server.web.session import Cookies, Session
from plantgate.server.web.visit import Visit, own_page, redirect, templates
from plantgate.tools.actions import Desk

# The provider is not asked again until then, so this is how long a role taken away there can last here.
PERSON_SECONDS = 3600

_HEADERS = {
    "content-security-policy": (
        "default-src 'none'; style-src 'self'; img-src data:; "
        "form-action 'self'; frame-ancestors 'none'; base-uri 'none'"
    ),
    "x-content-type-options": "nosniff",
    "referrer-policy": "same-origin",
    "cross-origin-opener-policy": "same-origin",
    "cache-control": "no-store",
}
_STATUS = {Code.NOT_FOUND: 404, Code.REFUSED: 403, Code.CONFLICT: 409, Code.RATE_LIMITED: 429, Code.INTERNAL: 500}


class _NotSignedInError(Exception):
    pass


class Pages:
    def __init__(self, runtime: Runtime, sign_in: SignIn) -> None:
        self._runtime = runtime
        self._sign_in = sign_in
        self._secret: tuple[object, str] | None = None

    async def serve(self, name: str, request: Request) -> Response:
        visit = Visit(request, self._runtime.config, Session())
        try:
            response = self.stylesheet() if name == "stylesheet" else await self._with_session(name, visit)
        except GateError as error:
            response = visit.page("problem", _STATUS.get(error.code, 503), error=error)
        response.headers.update(_HEADERS)
        return response

    def stylesheet(self) -> Response:
        return Response(templates.get_template("page.css").render(), media_type="text/css")

    async def approvals(self, visit: Visit) -> Response:
        return visit.page("approvals", reviews=await (await self._approver(visit)).waiting())

    async def request(self, visit: Visit) -> Response:
        approver = await self._approver(visit)
        return visit.page("request", review=await approver.review(visit.request.path_params["action_id"]))

    async def decide(self, visit: Visit) -> Response:
        approver, form = await self._approver(visit), await visit.form()
        decide = {"approve": approver.approve, "deny": approver.deny}.get(form.get("decision", ""))
        if decide is None:
            raise GateError(Code.REFUSED, "The form holds no decision.", "Press Approve or Deny.")
        return redirect(f"/approvals/{(await decide(visit.request.path_params['action_id'])).id}")

    async def activity(self, visit: Visit) -> Response:
        approver, services = await self._approver(visit), self._runtime.gate.services
        records = await approver.perform("page/activity", partial(overview.recent_activity, services))
        return visit.page("activity", records=records)

    async def sources(self, visit: Visit) -> Response:
        approver, services = await self._approver(visit), self._runtime.gate.services
        return visit.page("sources", sources=await approver.perform("page/sources", partial(overview.health, services)))

    async def sign_in_form(self, visit: Visit) -> Response:
        back_to = own_page(visit.request.query_params.get("next"))
        return redirect(back_to) if self._sign_in.anonymous else self._form(visit, back_to)

    async def sign_in_with_key(self, visit: Visit) -> Response:
        form = await visit.form()
        key, back_to = form.get("key", "").strip().removeprefix("Bearer "), own_page(form.get("next"))
        try:
            caller = await self._sign_in.identify(key, visit.request.scope)
        except SignInError:
            caller = None
        # An OIDC access token is what an assistant holds. People sign in at the provider itself.
        if caller is None or caller.name.startswith("oidc:"):
            return self._form(visit, back_to, "That key is not known here.", 401)
        return await self._enter(visit, caller, Session(key=key), back_to)

    async def leave_for_provider(self, visit: Visit) -> Response:
        leaving = provider.new_visit(own_page(visit.request.query_params.get("next")))
        visit.session = Session(visit.session.csrf, leaving=leaving)
        return redirect(await provider.authorization_url(self._provider(), leaving, _callback(visit)))

    async def return_from_provider(self, visit: Visit) -> Response:
        leaving, query = visit.session.leaving, visit.request.query_params
        if leaving is None or not compare_digest(query.get("state", "").encode(), leaving["state"].encode()):
            raise SignInError(400, None, "That sign-in was not started in this browser. Try again.")
        visit.session = replace(visit.session, leaving=None)
        if "code" not in query:
            raise SignInError(403, None, "The provider did not sign you in.")
        token = await provider.id_token(self._provider(), leaving, _callback(visit), query["code"])
        caller = await self._sign_in.identify_person(token, leaving["nonce"], visit.request.scope)
        # A cookie is small, so it keeps only the claims that rules use.
        gate = self._runtime.gate
        used = claims_in_rules(gate.services.databases, gate.access(caller))
        person = {
            "name": caller.name,
            "role": caller.role,
            "claims": {name: claim for name, claim in caller.claims.items() if name in used},
            "provider": self._registration(),
            "until": time() + PERSON_SECONDS,
        }
        return await self._enter(visit, caller, Session(person=person), leaving["next"])

    async def sign_out(self, visit: Visit) -> Response:
        await visit.form()
        visit.session = Session()
        return redirect("/sign-in")

    async def _with_session(self, name: str, visit: Visit) -> Response:
        cookies = Cookies(await self._shared_secret(), secure=_site(visit).startswith("https:"))
        stored = cookies.read(visit.request)
        visit.session = stored or visit.session
        try:
            response: Response = await getattr(self, name)(visit)
        except _NotSignedInError:
            response = redirect(f"/sign-in?{urlencode({'next': own_page(visit.request.url.path)})}")
        except SignInError as error:
            response = self._form(visit, "/", str(error), error.status)
        # Another site's form arrives without the cookie, and must not be able to replace it.
        if visit.session is not stored and (stored or visit.request.method == "GET"):
            cookies.write(response, visit.session)
        return response

    async def _shared_secret(self) -> str:
        """Kept across reloads, so that the page still shows the sources' health while the ledger is down."""
        state = self._runtime.config.state
        if self._secret is None or self._secret[0] != state:
            self._secret = state, await self._runtime.gate.services.shared(Desk).ledger.secret()
        return self._secret[1]

    async def _approver(self, visit: Visit) -> Approver:
        visit.caller = await self._caller(visit)
        return Approver(self._runtime.gate, Origin(visit.caller, "web"))

    async def _caller(self, visit: Visit) -> Caller:
        key, person = visit.session.key, visit.session.person
        if key or self._sign_in.anonymous:
            try:
                return await self._sign_in.identify(key, visit.request.scope)
            except SignInError:
                visit.session = Session()
        elif person and time() < person["until"] and person["provider"] == self._registration():
            claims = {name: tuple(each) if isinstance(each, list) else each for name, each in person["claims"].items()}
            return Caller(person["name"], person["role"], claims)
        raise _NotSignedInError

    async def _enter(self, visit: Visit, caller: Caller, session: Session, back_to: str) -> Response:
        # As a call, so that it is audited and counts against the caller's rate.
        await Approver(self._runtime.gate, Origin(caller, "web")).perform("sign_in", lambda _: asyncio.sleep(0))
        visit.session = session
        return redirect(back_to)

    def _form(self, visit: Visit, back_to: str, problem: str | None = None, status: int = 200) -> Response:
        auth = visit.config.auth
        return visit.page(
            "sign_in",
            status,
            next=back_to,
            problem=problem,
            oidc=bool(auth.oidc and auth.oidc.client_id),
            keys=bool(auth.keys),
            token=not auth.signs_in,
        )

    def _provider(self) -> Provider:
        found = self._sign_in.provider
        if found is None or not found.settings.client_id:
            raise SignInError(404, None, "Single sign-on is not set up. The operator can set auth.oidc.client_id.")
        return found

    def _registration(self) -> list[str | None]:
        oidc = self._runtime.config.auth.oidc
        return [oidc.issuer, oidc.client_id, oidc.roles_claim] if oidc else []


def _site(visit: Visit) -> str:
    return visit.config.http.public_url or str(visit.request.base_url).rstrip("/")


def _callback(visit: Visit) -> str:
    return f"{_site(visit)}/sign-in/callback"
