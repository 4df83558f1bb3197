import datetime
import ipaddress
import os
import re
import signal
import socket
import ssl
import sys
from concurrent.futures import ThreadPoolExecutor
from urllib.parse import urlsplit

import pytest
from click.testing import CliRunner
from cryptography import x509
from cryptography.hazmat.primitives import hashes, serialization
from cryptography.hazmat.primitives.asymmetric import ec

from plantgate.cli import main
from plantgate.config.http import HttpSettings
from plantgate.config.load import load_config
from plantgate.core.errors import SetupError
from plantgate.server.hosts import HostRules
from plantgate.server.http import serve_http
from plantgate.server.launch import prepare
from plantgate.store.floods import FAILED_SIGN_INS_A_MINUTE
from tests.server.works import ACME, KEYS, Works, call, ids
from tests.support.serving import MODERN, PATIENCE, eventually, headers_for, http_request, http_server, request

posix_only = pytest.mark.skipif(sys.platform == "win32", reason="Needs POSIX signals.")


def refusal(works, host="127.0.0.1", port=0, no_auth=False, role=None):
    with pytest.raises(SetupError) as error:
        prepare(load_config(works.file), host, port, no_auth, role, {})
    return str(error.value)


def test_nothing_listens_beyond_loopback_without_sign_in(tmp_path):
    works = Works(tmp_path)
    assert "without sign-in" in refusal(works, "0.0.0.0")
    assert "loopback only" in refusal(works, "0.0.0.0", no_auth=True)
    works.change(auth={"keys": KEYS})
    assert "loopback only" in refusal(works, "0.0.0.0", no_auth=True)
    assert "--role" in refusal(works, role="engineer")
    works.change(http={"public_url": "https://plant.example"})
    assert "loopback only" in refusal(works, no_auth=True)


def test_a_port_in_use_is_named(tmp_path):
    with socket.create_server(("127.0.0.1", 0)) as taken:
        port = taken.getsockname()[1]
        assert f"Port {port} is in use" in refusal(Works(tmp_path), port=port)


def test_a_bad_certificate_is_named_with_its_line(tmp_path):
    works = Works(tmp_path, http={"tls": {"certificate": "procedures.py", "key": "missing.pem"}})
    assert re.match(r"plantgate.yaml:\d+: Cannot load the certificate", refusal(works))


def test_http_options_need_http():
    result = CliRunner().invoke(main, ["serve", "--port", "9"])
    assert (result.exit_code, "--port needs --http" in result.output) == (2, True)


def test_on_any_address_only_known_names_and_that_address_pass():
    rules = HostRules(HttpSettings(), "0.0.0.0")
    hosts = (b"192.0.2.7:8000", b"localhost", b"192.0.2.8:8000", b"other.example")
    assert [rules.allows_host(host, "192.0.2.7") for host in hosts] == [True, True, False, False]


def test_the_printed_token_is_the_local_caller_until_there_are_keys(tmp_path):
    works = Works(tmp_path, http={"trusted_proxies": ["127.0.0.0/8"]})
    with http_server(works.file, "--role", "customer", "--claim", "tenant=globex") as server:
        assert ids(server.ask("pumps")) == [2]
        for _ in range(FAILED_SIGN_INS_A_MINUTE + 10):
            assert server.post("tools/list", token="wrong", headers={"x-forwarded-for": "192.0.2.1"}).status_code == 401
        assert len(works.records(tool="sign_in", address="192.0.2.1")) == FAILED_SIGN_INS_A_MINUTE
        works.change(auth={"keys": KEYS})
        eventually(lambda: server.post("tools/list").status_code == 401)
        works.change(auth={})
        eventually(lambda: server.post("tools/list", token=ACME).status_code == 401)
        assert server.post("tools/list").status_code == 401
    assert any(record.get("addresses", {}).get("192.0.2.1") == 10 for record in works.records(tool="sign_in"))


def write_certificate(folder):
    key = ec.generate_private_key(ec.SECP256R1())
    name = x509.Name.from_rfc4514_string("CN=test")
    now, day = datetime.datetime.now(datetime.UTC), datetime.timedelta(days=1)
    certificate = (
        x509.CertificateBuilder(name, name, key.public_key(), 1, now - day, now + day)
        .add_extension(x509.SubjectAlternativeName([x509.IPAddress(ipaddress.ip_address("127.0.0.1"))]), False)
        .sign(key, hashes.SHA256())
    )
    pem = serialization.Encoding.PEM
    (folder / "tls.crt").write_bytes(certificate.public_bytes(pem))
    (folder / "tls.key").write_bytes(
        key.private_bytes(pem, serialization.PrivateFormat.PKCS8, serialization.NoEncryption())
    )


def test_tls_without_auth_on_loopback(tmp_path):
    write_certificate(tmp_path)
    works = Works(tmp_path, http={"tls": {"certificate": "tls.crt", "key": "tls.key"}})
    with http_server(works.file, "--no-auth", verify=ssl.create_default_context(cafile=tmp_path / "tls.crt")) as server:
        assert server.url.startswith("https://")
        assert ids(server.ask("pumps")) == [1, 2]
        works.change(http={"public_url": "https://plant.example"})
        eventually(lambda: "loopback only" in server.log)
        assert server.get("/mcp", host="plant.example").status_code == 421


@posix_only
def test_readiness_needs_the_audit_trail_but_no_source(tmp_path):
    works = Works(tmp_path)
    works.change(sources=works.settings["sources"] | {"gone": {"url": "sqlite:///gone.db"}})
    with http_server(works.file) as server:
        assert server.get("/readyz").status_code == 200
        trail = tmp_path / ".plantgate" / "audit.jsonl"
        trail.unlink()
        trail.mkdir()
        assert (server.get("/readyz").status_code, server.get("/healthz").status_code) == (503, 200)
        assert server.ask("pumps")["error"] == "internal"
        trail.rmdir()
        assert server.get("/readyz").status_code == 200


def test_idle_and_unfinished_connections_are_closed_but_not_a_busy_one(tmp_path):
    works = Works(tmp_path, modules=["procedures.py", "impatient.py"])
    (tmp_path / "impatient.py").write_text(
        "import plantgate.server.connection\nplantgate.server.connection.IDLE_SECONDS = 0.3\n"
        "@plantgate.tool\ndef nothing() -> int:\n    'Nothing.'\n    return 0\n"
    )
    with http_server(works.file, "--no-auth") as server, server.connect() as busy:
        whole = http_request(request("tools/call", call("wait_for", name="busy")))
        busy.sendall(whole)
        for start in (b"", whole[:30], whole[:-5], whole[:-5].replace(b"/mcp", b"/mcp/")):
            with server.connect() as lingering:
                lingering.sendall(start)
                assert lingering.recv(1) == b""
        works.release("busy")
        assert busy.recv(12) == b"HTTP/1.1 200"


def is_listening(server):
    with socket.socket() as probe:
        return probe.connect_ex(("127.0.0.1", urlsplit(server.address).port)) == 0


@posix_only
def test_a_shutdown_ends_listeners_and_lets_calls_finish(tmp_path):
    works = Works(tmp_path)
    listen = request("subscriptions/listen", {"notifications": {"toolsListChanged": True}})
    with http_server(works.file) as server, ThreadPoolExecutor() as threads:
        lanes = {
            "direct": ({}, MODERN),
            "new": ({"progressToken": 1}, MODERN),
            "old": ({"progressToken": 1}, "2025-11-25"),
        }
        in_flight = {
            name: threads.submit(
                server.post, "tools/call", call("wait_for", name=name) | {"_meta": meta}, version=version
            )
            for name, (meta, version) in lanes.items()
        }
        for name in lanes:
            works.await_file(f"{name}.started")
        with server.http.stream(
            "POST", server.url, json=listen, headers=headers_for(listen, token=server.token)
        ) as news:
            server.process.terminate()
            assert b'"result"' in news.read()
        eventually(lambda: not is_listening(server))
        for name in lanes:
            works.release(name)
            assert '"isError":false' in in_flight[name].result().text
        assert server.process.wait(PATIENCE) == 0
    assert "Traceback" not in server.log


@posix_only
def test_with_a_delay_a_stopping_server_is_not_ready_but_still_answers(tmp_path):
    with http_server(Works(tmp_path, http={"shutdown_delay": "5m"}).file) as server:
        server.process.terminate()
        eventually(lambda: server.get("/readyz").status_code == 503)
        response = server.post("tools/call", call("pumps"))
        assert (response.status_code, response.headers["connection"]) == (200, "close")
        assert server.get("/healthz").status_code == 200
        server.process.send_signal(signal.SIGINT)
        assert server.process.wait(PATIENCE) == 0


@posix_only
def test_workers_share_a_token_a_trail_and_metrics_and_are_replaced(tmp_path):
    works = Works(tmp_path, http={"metrics_roles": ["engineer"]})
    with http_server(works.file, "--workers", 2) as server:

        def answering_process():
            return server.post("tools/call", call("pid"), headers={"connection": "close"}).json()["result"][
                "structuredContent"
            ]["pid"]

        first = answering_process()
        os.kill(first, signal.SIGSTOP)
        second = answering_process()
        os.kill(first, signal.SIGKILL)
        eventually(lambda: "Starting another" in server.log)
        os.kill(second, signal.SIGSTOP)
        try:
            third = answering_process()
        finally:
            os.kill(second, signal.SIGCONT)
        assert len({first, second, third}) == len(works.records(tool="pid")) == 3

        def counted():
            text = server.get("/metrics", server.token).text
            return sum(map(float, re.findall(r'_count\{.*tool="pid".*\} (\S+)', text)))

        eventually(lambda: counted() >= 2)
        server.process.kill()
        eventually(lambda: not is_listening(server))


@pytest.mark.anyio
async def test_a_new_worker_does_not_start_on_a_config_that_has_lost_its_roles(tmp_path):
    works = Works(tmp_path)
    launch = prepare(load_config(works.file), "127.0.0.1", 0, False, None, {})
    works.change(roles={}, auth={})
    with launch.listener, pytest.raises(SetupError, match="no longer has `roles`"):
        await serve_http(load_config(works.file), launch, pytest.fail)


def test_a_worker_that_cannot_start_stops_the_server(tmp_path):
    works = Works(tmp_path, auth={"keys": KEYS})
    (tmp_path / "procedures.py").write_text("def broken(:")
    with pytest.raises(AssertionError, match=r"Error: .*procedures.py"), http_server(works.file, "--workers", 2):
        pass
