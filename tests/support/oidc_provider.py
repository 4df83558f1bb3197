"""A real OIDC provider process on loopback: oidc-provider-mock, set to issue JWT access tokens (RFC 9068)."""

import subprocess
import sys
import time
from contextlib import contextmanager


@contextmanager
def oidc_provider(audience):
    """Gives the issuer. Set a user's claims with PUT /users/<sub>, and sign in by posting `sub` to the form."""
    command = [sys.executable, "-W", "ignore", __file__, audience]
    with subprocess.Popen(command, stdout=subprocess.PIPE, text=True) as process:
        try:
            yield f"http://127.0.0.1:{int(process.stdout.readline())}"
        finally:
            process.kill()


def _serve(audience):
    import logging
    import os

    os.environ["AUTHLIB_INSECURE_TRANSPORT"] = "1"
    import flask
    import jwt
    import oidc_provider_mock
    from werkzeug.serving import make_server

    def access_token(client, grant_type, user, scope):
        key = flask.g.oidc_provider_mock_storage.jwk.as_dict(is_private=True)
        issuer = flask.request.host_url.rstrip("/")
        claims = {"iss": issuer, "aud": audience, "sub": user.sub, "exp": int(time.time()) + 600, "scope": scope or ""}
        return jwt.encode(user.claims | claims, jwt.PyJWK(key), "RS256", {"kid": key["kid"], "typ": "at+jwt"})

    app = flask.Flask("oidc_provider_mock")
    app.secret_key = os.urandom(16)
    app.config["OAUTH2_ACCESS_TOKEN_GENERATOR"] = access_token
    oidc_provider_mock.init_app(app, require_client_registration=True)
    logging.getLogger("werkzeug").setLevel(logging.ERROR)
    server = make_server("127.0.0.1", 0, app, threaded=True)
    print(server.port, flush=True)
    server.serve_forever()


if __name__ == "__main__":
    _serve(sys.argv[1])
