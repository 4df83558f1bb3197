import asyncio
import base64
import json
import threading
import time
from concurrent.futures import ThreadPoolExecutor
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

import httpx2
import jwt
import pytest
from cryptography.hazmat.primitives.asymmetric import ec, rsa
from mcp.client.oauth import BrowserAuth, ServerSettings

from plantgate.config.auth import Oidc
from plantgate.server import oidc
from tests.server.works import ACME, KEYS, Works, ids
from tests.support.oidc_provider import oidc_provider
from tests.support.serving import PATIENCE, http_server

AUDIENCE = "https://plant.example/mcp"
RSA = rsa.generate_private_key(65537, 2048)
CURVE = ec.generate_private_key(ec.SECP256R1())
STRANGER = ec.generate_private_key(ec.SECP256R1())


class Issuer(ThreadingHTTPServer):
    """Publishes keys whose private halves the tests hold, so that they can sign what no provider would."""

    def __init__(self):
        super().__init__(("127.0.0.1", 0), _Documents)
        self.url = f"http://127.0.0.1:{self.server_port}/realm"
        self.discovery_path = "/realm/.well-known/openid-configuration"
        self.name, self.up, self.fetches = self.url, True, 0
        self.keys = {"rsa": (RSA, "RS256"), "curve": (CURVE, "ES256")}
        threading.Thread(target=self.serve_forever, args=[0.01], daemon=True).start()

    def __exit__(self, *_):
        self.shutdown()
        self.server_close()

    def token(self, key=RSA, algorithm="RS256", kid="rsa", **changes):
        claims = {"iss": self.url, "aud": AUDIENCE, "sub": "42", "exp": time.time() + 600, "scope": "openid plant"}
        claims |= {"realm": {"groups": ["customer"]}, "tenant": "globex"} | changes
        claims = {name: value for name, value in claims.items() if value is not None}
        return jwt.encode(claims, key and jwt.Key.load(key, algorithm), algorithm, {"kid": kid} if kid else None)


class _Documents(BaseHTTPRequestHandler):
    def do_GET(self):
        issuer, document = self.server, None
        if self.path == issuer.discovery_path:
            document = {"issuer": issuer.name, "jwks_uri": f"{issuer.url}/keys"}
        elif self.path == "/realm/keys":
            issuer.fetches += 1
            keys = [
                jwt.get_algorithm_by_name(algorithm).to_jwk(key.public_key(), as_dict=True) | {"kid": kid}
                for kid, (key, algorithm) in issuer.keys.items()
            ]
            document = {"keys": keys}
        self.send_response(200 if document and issuer.up else 404)
        self.end_headers()
        self.wfile.write(json.dumps(document).encode())

    def log_message(self, *_):
        pass


@pytest.fixture(scope="module")
def server(tmp_path_factory):
    with Issuer() as issuer:
        settings = {"issuer": issuer.url, "audience": AUDIENCE, "roles_claim": "realm.groups", "scopes": ["plant"]}
        works = Works(tmp_path_factory.mktemp("oidc"), auth={"oidc": settings, "keys": KEYS})
        with http_server(works.file) as server:
            server.issuer, server.works = issuer, works
            yield server
    assert "Traceback" not in server.log


def test_a_token_gives_the_role_and_the_claims(server):
    token = server.issuer.token
    assert ids(server.ask("pumps", token())) == [2]
    assert ids(server.ask("pumps", token(CURVE, "ES256", None, tenant="acme", aud=["other", AUDIENCE]))) == [1]
    assert ids(server.ask("pumps", token(realm={"groups": ["other", "customer", "engineer"]}))) == [1, 2]
    assert server.ask("pumps", token(tenant={"nested": "acme"}))["error"] == "refused"
    assert ids(server.ask("pumps", ACME)) == [1]
    assert server.works.records(caller="oidc:42", role="customer", outcome="ok")


def with_header(token, **header):
    return base64.urlsafe_b64encode(json.dumps(header).encode()).decode().rstrip("=") + token[token.index(".") :]


BAD_TOKENS = {
    "expired": lambda token: token(exp=time.time() - 60),
    "early": lambda token: token(nbf=time.time() + 600),
    "endless": lambda token: token(exp=None),
    "odd expiry": lambda token: token(exp=[1]),
    "other audience": lambda token: token(aud="https://other.example/mcp"),
    "no audience": lambda token: token(aud=None),
    "other issuer": lambda token: token(iss="https://other.example"),
    "no subject": lambda token: token(sub=None),
    "unsigned": lambda token: token(None, "none"),
    "symmetric": lambda token: token("k" * 64, "HS256"),
    "other key": lambda token: token(STRANGER, "ES256", "curve"),
    "other key, unnamed": lambda token: token(STRANGER, "ES256", None),
    "other kind of key": lambda token: token(CURVE, "ES256", "rsa"),
    "other curve": lambda token: with_header(token(), alg="ES384", kid="curve"),
    "odd algorithm": lambda token: with_header(token(), alg=["RS256"]),
    "odd key id": lambda token: with_header(token(), alg="RS256", kid={}),
    "altered": lambda token: token(tenant="acme").rpartition(".")[0] + "." + token().rpartition(".")[2],
    "not a token": lambda token: "a.b.c",
}


@pytest.mark.parametrize("fault", BAD_TOKENS)
def test_a_bad_token_gets_401_and_the_way_to_a_good_one(server, fault):
    token = BAD_TOKENS[fault](server.issuer.token)
    response = server.post("tools/list", token=token)
    challenge = response.headers["www-authenticate"]
    assert (response.status_code, 'error="invalid_token"' in challenge) == (401, True)
    assert f'resource_metadata="{server.address}/.well-known/oauth-protected-resource/mcp"' in challenge
    assert server.works.records(tool="sign_in")[-1]["reason"] == response.json()["error_description"]


@pytest.mark.parametrize("claims", [{"scope": "openid"}, {"realm": {"groups": ["other"]}}, {"realm": None}], ids=str)
def test_a_good_token_without_a_role_or_a_scope_gets_403(server, claims):
    response = server.post("tools/list", token=server.issuer.token(**claims))
    assert response.status_code == 403
    assert 'error="insufficient_scope"' in response.headers["www-authenticate"]
    assert 'scope="plant"' in response.headers["www-authenticate"]
    assert server.works.records(tool="sign_in")[-1]["caller"] == "oidc:42"


@pytest.mark.parametrize("suffix", ["", "/mcp"])
def test_the_metadata_names_the_resource_and_its_provider(server, suffix):
    metadata = server.get(f"/.well-known/oauth-protected-resource{suffix}").json()
    assert (metadata["resource"], metadata["authorization_servers"]) == (server.url, [server.issuer.url])


class Clock:
    def __init__(self):
        self.ahead = 0

    def monotonic(self):
        return time.monotonic() + self.ahead

    def time(self):
        return time.time()


@pytest.fixture
def rig(monkeypatch):
    monkeypatch.setattr(oidc, "time", clock := Clock())
    with Issuer() as issuer:
        yield issuer, oidc.Provider(Oidc(issuer=issuer.url, audience=AUDIENCE)), clock


@pytest.mark.anyio
async def test_keys_are_cached_and_follow_rotation(rig):
    issuer, provider, clock = rig
    old, new = issuer.token(), issuer.token(STRANGER, "ES256", "new")
    await provider.claims(old, AUDIENCE)
    for _ in range(20):
        with pytest.raises(oidc.BadTokenError):
            await provider.claims(new, AUDIENCE)
    assert issuer.fetches == 1

    issuer.keys = {"new": (STRANGER, "ES256")}
    clock.ahead += oidc.RETRY_SECONDS
    assert (await provider.claims(new, AUDIENCE))["sub"] == "42"
    with pytest.raises(oidc.BadTokenError):
        await provider.claims(old, AUDIENCE)
    with pytest.raises(oidc.BadTokenError):
        await provider.claims(new, "another audience")


@pytest.mark.anyio
async def test_an_outage_of_the_provider_is_ridden_out_for_a_while(rig):
    issuer, provider, clock = rig
    await provider.claims(issuer.token(), AUDIENCE)
    issuer.up = False
    clock.ahead += oidc.REFRESH_SECONDS
    assert await provider.claims(issuer.token(sub="43"), AUDIENCE)
    clock.ahead += oidc.TRUST_SECONDS
    with pytest.raises(oidc.ProviderDownError):
        await provider.claims(issuer.token(), AUDIENCE)
    issuer.up = True
    clock.ahead += oidc.RETRY_SECONDS
    assert await provider.claims(issuer.token(), AUDIENCE)


@pytest.mark.anyio
async def test_discovery_finds_a_plain_oauth_server_and_checks_its_name(rig):
    issuer, provider, clock = rig
    issuer.discovery_path, issuer.name = "/.well-known/oauth-authorization-server/realm", "https://other.example"
    with pytest.raises(oidc.ProviderDownError):
        await provider.claims(issuer.token(), AUDIENCE)
    issuer.name = issuer.url
    clock.ahead += oidc.RETRY_SECONDS
    assert await provider.claims(issuer.token(), AUDIENCE)


@pytest.mark.anyio
async def test_the_sdk_client_signs_in_through_a_real_provider(tmp_path):
    def sign_in_as_a_person(url):
        with httpx2.Client(follow_redirects=True, trust_env=False, timeout=60) as browser:
            form = browser.get(url).raise_for_status()
            browser.post(form.url, data={"sub": "planner"})

    with oidc_provider(AUDIENCE) as issuer, ThreadPoolExecutor() as threads:
        httpx2.put(f"{issuer}/users/planner", json={"groups": ["customer"], "tenant": "acme"}, trust_env=False)
        works = Works(
            tmp_path,
            auth={"oidc": {"issuer": issuer, "audience": AUDIENCE, "roles_claim": "groups", "scopes": ["profile"]}},
        )

        async def open_url(url):
            threads.submit(sign_in_as_a_person, url)

        with http_server(works.file) as server:
            # This provider's metadata does not mention PKCE.
            settings = {server.url: ServerSettings(assume_pkce_support=True)}
            auth = BrowserAuth("test", open_url=open_url, server_settings=settings)
            async with asyncio.timeout(PATIENCE), server.client(auth=auth) as client:
                assert ids((await client.call_tool("pumps")).structured_content) == [1]
    assert works.records(caller="oidc:planner", role="customer", tool="pumps", outcome="ok")
