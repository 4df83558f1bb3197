"""The `tls` keys as OPC UA's own channel security, which takes the place of TLS there."""

from datetime import UTC, datetime
from pathlib import Path

from asyncua import ua
from asyncua.client.client import Client
from asyncua.crypto import security_policies, uacrypto
from cryptography import x509
from cryptography.exceptions import InvalidSignature
from cryptography.hazmat.primitives import serialization
from cryptography.hazmat.primitives.asymmetric.rsa import RSAPrivateKey

from plantgate.config.sources import SourceSettings
from plantgate.sources import failures, tls

# Strongest first. The two older policies rest on SHA-1, and the standard has withdrawn them.
_POLICIES = (
    security_policies.SecurityPolicyAes256Sha256RsaPss,
    security_policies.SecurityPolicyBasic256Sha256,
    security_policies.SecurityPolicyAes128Sha256RsaOaep,
)


async def secure(source: str, settings: SourceSettings, client: Client) -> None:
    """Readies the client to sign and encrypt, with a server whose certificate has been checked first."""
    if not settings.tls_cert:
        raise failures.unavailable(
            source,
            "an encrypted OPC UA connection needs a client certificate",
            f"Set `tls_cert` and `tls_key` in `sources.{source}`, and `tls_ca` to the server's certificate. "
            "`tls: off` sends everything unencrypted.",
        )
    own = _certificates(source, "tls_cert", settings.tls_cert)[0]
    key = _key(source, settings.tls_key or settings.tls_cert, own)
    offered = {
        endpoint.SecurityPolicyUri: endpoint
        for endpoint in await client.connect_and_get_server_endpoints()
        if endpoint.SecurityMode == ua.MessageSecurityMode.SignAndEncrypt
    }
    policy = next((policy for policy in _POLICIES if policy.URI in offered), None)
    if policy is None:
        raise tls.no_tls(source, "the server offers no SignAndEncrypt endpoint with a current security policy")
    server = uacrypto.x509_from_der(offered[policy.URI].ServerCertificate)  # type: ignore[no-untyped-call]
    if settings.tls_mode == "verify":
        _verify(source, settings, server)
    # A server turns away a client that does not go by the name in its certificate.
    client.application_uri = next(iter(_names(own, x509.UniformResourceIdentifier)), client.application_uri)
    await client.set_security(policy, _der(own), key, server_certificate=_der(server))


def _key(source: str, file: Path, certificate: x509.Certificate) -> bytes:
    """As DER. A server drops a client whose key is not its certificate's, and does not say why."""
    hint = f"Set `sources.{source}.tls_key` to the certificate's unencrypted RSA key, as PEM or in a .der file."
    load = serialization.load_der_private_key if file.suffix == ".der" else serialization.load_pem_private_key
    try:
        key = load(file.read_bytes(), None)
    except (OSError, ValueError, TypeError):
        raise failures.unavailable(source, f"no client key can be loaded from {file.name}", hint) from None
    if not isinstance(key, RSAPrivateKey) or key.public_key() != certificate.public_key():
        raise failures.unavailable(source, "its client key is not an RSA key that matches `tls_cert`", hint)
    return key.private_bytes(
        serialization.Encoding.DER, serialization.PrivateFormat.PKCS8, serialization.NoEncryption()
    )


def _verify(source: str, settings: SourceSettings, server: x509.Certificate) -> None:
    """Most servers sign their own certificate, so `tls_ca` may hold that very one."""
    trusted = _certificates(source, "tls_ca", settings.tls_ca) if settings.tls_ca else []
    if not server.not_valid_before_utc <= datetime.now(UTC) <= server.not_valid_after_utc:
        raise tls.untrusted(source, "it has expired, or is not yet valid")
    if server in trusted:
        return
    if not any(_issued(authority, server) for authority in trusted):
        raise tls.untrusted(source, "`tls_ca` holds neither it nor its issuer")
    if settings.address.hostname not in [name.lower() for name in _names(server, x509.DNSName, x509.IPAddress)]:
        raise tls.untrusted(source, "it is for another host")


def _issued(authority: x509.Certificate, certificate: x509.Certificate) -> bool:
    try:
        certificate.verify_directly_issued_by(authority)
        return authority.extensions.get_extension_for_class(x509.BasicConstraints).value.ca
    except (ValueError, TypeError, InvalidSignature, x509.ExtensionNotFound):
        return False


def _names(certificate: x509.Certificate, *kinds: type[x509.GeneralName]) -> list[str]:
    try:
        names = certificate.extensions.get_extension_for_class(x509.SubjectAlternativeName).value
    except x509.ExtensionNotFound:
        return []
    return [str(name.value) for name in names if isinstance(name, kinds)]


def _certificates(source: str, key: str, file: Path) -> list[x509.Certificate]:
    try:
        data = file.read_bytes()
        return (
            [x509.load_der_x509_certificate(data)] if file.suffix == ".der" else x509.load_pem_x509_certificates(data)
        )
    except (OSError, ValueError):
        hint = f"Set `sources.{source}.{key}` to a readable PEM certificate, or to a .der file."
        raise failures.unavailable(source, f"the certificate {file.name} cannot be loaded", hint) from None


def _der(certificate: x509.Certificate) -> bytes:
    return certificate.public_bytes(serialization.Encoding.DER)
