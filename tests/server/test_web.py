"""The page, in headless Chromium and over plain HTTP.

Set PLANTGATE_TEST_SCREENSHOTS to a folder to keep pictures of it.
"""

import os
import re
from contextlib import ExitStack, contextmanager
from pathlib import Path

import httpx2
import pytest
from playwright.async_api import async_playwright, expect

from tests.support.actions import key_of
from tests.support.oidc_provider import oidc_provider
from tests.support.processes import find_program, free_port
from tests.support.serving import eventually, http_server

pytestmark = pytest.mark.anyio

QUIET = ["--disable-quic", "--no-first-run", "--disable-background-networking", "--disable-component-update"]


@pytest.fixture
async def page():
    chromium = find_program("chromium")
    async with async_playwright() as playwright:
        browser = await playwright.chromium.launch(executable_path=chromium, args=[*QUIET, "--disable-sync"])
        yield await browser.new_page(viewport={"width": 1100, "height": 720})
        await browser.close()


async def look(page, name):
    """Nothing may stick out of a phone's screen."""
    folder = os.environ.get("PLANTGATE_TEST_SCREENSHOTS")
    for device, width, scheme in (("phone", 360, "dark"), ("desk", 1100, "light")):
        await page.set_viewport_size({"width": width, "height": 720})
        await page.emulate_media(color_scheme=scheme)
        assert await page.evaluate("document.documentElement.scrollWidth") <= width
        if folder:
            await page.screenshot(path=Path(folder, f"{name}-{device}.png"), full_page=True, caret="initial")


class Browser:
    """Keeps its cookie whichever replica it talks to."""

    def __init__(self, http, server):
        self.http, self.server = http, server

    def get(self, path):
        return self.http.get(self.server.address + path)

    def csrf(self, path="/"):
        return re.search(r'name="csrf" value="([^"]+)"', self.get(path).text)[1]

    def post(self, path, headers=None, **form):
        return self.http.post(self.server.address + path, data=form, headers=headers)

    def sign_in(self, key, **form):
        return self.post("/sign-in", csrf=self.csrf("/sign-in"), key=key, **form)


@contextmanager
def browsing(server, person=None):
    with httpx2.Client(trust_env=False, timeout=90) as http:
        browser = Browser(http, server)
        assert person is None or browser.sign_in(key_of(person)).status_code == 303
        yield browser


async def test_a_person_signs_in_approves_and_denies(site, page):
    site.config["sources"]["historian"] = {"url": f"http://127.0.0.1:{free_port()}"}
    await site.open()
    await site.carry_out("restart_gateway", "earlier", gateway_id="GW-7")
    complaints = []
    page.on("console", lambda message: complaints.append(message.text))
    with http_server(site.file) as server:
        first = server.ask("restart_gateway", key_of("acme-bot"), gateway_id="GW-7", idempotency_key="k1")
        second = await site.restart(
            "GW-8", "k2", "acme-bot", reason="</dd><script>document.title=1</script>" + "W" * 90
        )

        await page.goto(first["approval_url"])
        await look(page, "sign-in")
        await page.get_by_label("API key").fill("a wrong key")
        await page.get_by_role("button", name="Sign in").click()
        await expect(page.get_by_role("alert")).to_have_text("That key is not known here.")
        await page.get_by_label("API key").fill(key_of("supervisor"))
        await page.get_by_role("button", name="Sign in").click()
        await expect(page).to_have_url(first["approval_url"])
        await expect(page.get_by_role("heading", level=2)).to_have_text(first["effect"])
        await expect(page.get_by_text("already ran on this target")).to_be_visible()

        await page.get_by_role("link", name="Approvals").click()
        await expect(page.locator("article")).to_have_count(2)
        await look(page, "approvals")
        marked = page.locator(f"#request-{second['action_id']}")
        await expect(marked).to_contain_text('<img src=x onerror="document.title=1"><b>North</b> & ')
        assert await page.locator("img, b, script").count() == 0
        assert await page.title() == "(2) Approvals · Plantgate"

        await page.locator(f"#request-{first['action_id']}").get_by_role("button", name="Approve").click()
        await expect(page.get_by_role("status")).to_contain_text("It runs once")
        await look(page, "approved")
        await page.get_by_role("link", name="Approvals").click()
        await marked.get_by_role("button", name="Deny").click()
        await expect(page.locator(".badge")).to_have_text("Denied")
        assert (await site.restart(by="acme-bot"))["status"] == "done"
        assert site.steps(second["action_id"]) == ["pending_approval", "denied"]
        assert len(site.api.writes) == 2

        await page.get_by_role("link", name="Approvals").click()
        await expect(page.get_by_text("Nothing is waiting.")).to_be_visible()
        await look(page, "empty")
        await page.get_by_role("link", name="Activity").click()
        await expect(page.locator(".badge.done")).to_have_count(2)
        await look(page, "activity")
        await page.get_by_role("link", name="Sources").click()
        await expect(page.locator("li", has_text="historian").locator(".badge")).to_have_text("Down")
        await expect(page.locator(".badge.up")).to_have_count(3)
        await look(page, "sources")

        await page.get_by_role("button", name="Sign out").click()
        await page.goto(f"{server.address}/activity")
        await expect(page.get_by_role("heading", name="Sign in")).to_be_visible()
    assert [text for text in complaints if "Content Security Policy" in text] == []


async def test_a_person_signs_in_through_the_provider(site, page):
    port = free_port()
    address = f"http://127.0.0.1:{port}"
    with oidc_provider("plant") as issuer, httpx2.Client(trust_env=False) as http:
        client = http.post(f"{issuer}/oauth2/clients", json={"redirect_uris": [f"{address}/sign-in/callback"]}).json()
        http.put(f"{issuer}/users/lead", json={"roles": ["lead"], "tenant": "acme"})
        registration = {name: client[name] for name in ("client_id", "client_secret")}
        site.config["auth"]["oidc"] = {"issuer": issuer, "audience": "plant", **registration}
        await site.open()
        action_id = (await site.restart(by="acme-bot"))["action_id"]
        await site.restart("GW-9", by="globex-bot")
        # The provider's own form asks a CDN for its styles.
        await page.route(lambda url: not url.startswith("http://127.0.0.1:"), lambda route: route.abort())
        with http_server(site.file, "--port", port) as server:

            async def sign_in_as(subject):
                await page.get_by_role("link", name="single sign-on").click()
                await page.locator("input[name=sub]").first.fill(subject)
                await page.get_by_role("button", name="Authorize").click()

            await page.goto(address)
            await look(page, "sign-in-oidc")
            await sign_in_as("stranger")
            await expect(page.get_by_role("alert")).to_contain_text("no role")
            await sign_in_as("lead")
            await expect(page.locator("article")).to_have_count(1)
            await page.get_by_role("button", name="Approve").click()
            await expect(page.locator("dd").last).to_have_text("oidc:lead")
            assert site.steps(action_id)[-1] == "approved"

            with browsing(server) as other:
                other.get("/sign-in/oidc")
                assert other.get("/sign-in/callback?code=x&state=someone-elses").status_code == 400


async def test_only_the_pages_own_form_decides_and_any_replica_takes_it(site):
    await site.open()
    action_id = (await site.restart())["action_id"]
    path = f"/approvals/{action_id}"
    with ExitStack() as stack:
        one, two = (stack.enter_context(http_server(site.file)) for _ in range(2))
        person, stranger = stack.enter_context(browsing(one, "supervisor")), stack.enter_context(browsing(one))
        csrf, bearer = person.csrf(), {"authorization": f"Bearer {key_of('supervisor')}"}
        assert [
            attempt.status_code
            for attempt in (
                person.post(path, decision="approve"),
                person.post(path, decision="approve", csrf=stranger.csrf("/sign-in")),
                person.post(path, {"origin": "https://other.example"}, decision="approve", csrf=csrf),
                person.post(path, {"sec-fetch-site": "same-site"}, decision="approve", csrf=csrf),
                person.post(path, decision="é", csrf=csrf),
                stranger.post("/sign-in", key=key_of("supervisor")),
            )
        ] == [403] * 6
        unsigned = stranger.post(path, bearer, decision="approve", csrf=stranger.csrf("/sign-in"))
        assert unsigned.headers["location"].startswith("/sign-in")
        shown = person.get(f"{path}?decision=approve&csrf={csrf}")
        assert site.steps(action_id) == ["pending_approval"]
        assert "default-src 'none'" in shown.headers["content-security-policy"]
        assert "frame-ancestors 'none'" in shown.headers["content-security-policy"]

        person.server = two
        assert person.post(path, decision="approve", csrf=csrf).status_code == 303
        assert person.post(path, decision="approve", csrf=csrf).status_code == 409

        entered = stranger.sign_in(key_of("operator"), next="//other.example")
        assert entered.headers["location"] == "/"
        assert "HttpOnly" in entered.headers["set-cookie"]
        assert key_of("operator") not in entered.headers["set-cookie"]

        del site.config["auth"]["keys"]["supervisor"]
        site.write()
        eventually(lambda: person.get("/").status_code == 303)


async def test_a_viewer_sees_only_what_is_within_their_rights(site):
    site.config["sources"]["historian"] = {"url": f"http://127.0.0.1:{free_port()}"}
    site.config["sources"]["cmms"]["url"] = f"http://127.0.0.1:{free_port()}"
    await site.open()
    own, other = await site.approved(by="acme-bot"), await site.approved("GW-9", by="globex-bot")
    await site.ask("find_assets", "acme-bot")
    with http_server(site.write()) as server, browsing(server, "acme-lead") as lead:
        seen = "".join(lead.get(path).text for path in ("/", "/activity", "/sources"))
        assert all(text in seen for text in (own, "GW-7", "erp", "cmms", "Down"))
        assert not any(text in seen for text in (other, "GW-9", "globex", "find_assets", "historian", "unavailable"))
        assert lead.get(f"/approvals/{other}").status_code == 404
        assert lead.post(f"/approvals/{other}", decision="deny", csrf=lead.csrf()).status_code == 404

        with browsing(server, "acme-bot") as assistant:
            action_id = (await site.restart(key="k2", by="acme-bot"))["action_id"]
            assert 'value="approve"' not in assistant.get("/").text
            assert (
                assistant.post(f"/approvals/{action_id}", decision="approve", csrf=assistant.csrf()).status_code == 403
            )


@pytest.mark.parametrize("options", [(), ("--no-auth",)])
async def test_the_printed_token_or_none_signs_in_the_local_caller(site, options):
    del site.config["auth"]["keys"]
    action_id = (await (await site.open()).restart())["action_id"]
    with http_server(site.file, *options) as server, browsing(server) as person:
        if server.token:
            assert person.get("/").status_code == 303
            assert person.sign_in(server.token).status_code == 303
        assert person.post(f"/approvals/{action_id}", decision="approve").status_code == 403
        assert person.post(f"/approvals/{action_id}", decision="approve", csrf=person.csrf()).status_code == 303
    assert (await site.restart())["status"] == "done"
