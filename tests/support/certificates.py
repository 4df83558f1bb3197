"""A private certificate authority, for tests of TLS."""

from dataclasses import dataclass
from datetime import UTC, datetime, timedelta
from ipaddress import ip_address
from pathlib import Path

from cryptography import x509
from cryptography.hazmat.primitives import hashes, serialization
from cryptography.hazmat.primitives.asymmetric import ec, rsa


@dataclass
class Identity:
    cert: Path
    key: Path
    ca: Path


class Authority:
    def __init__(self, folder, name="authority"):
        self._folder = folder
        self._name = name
        self._key = ec.generate_private_key(ec.SECP256R1())
        usage = x509.KeyUsage(True, False, False, False, False, True, True, False, False)
        self.ca = self._sign(name, self._key, x509.BasicConstraints(ca=True, path_length=None), usage)

    def issue(self, name, address="127.0.0.1", application=None):
        """With the URI of an `application`, it is an RSA certificate, as OPC UA needs."""
        key = rsa.generate_private_key(65537, 2048) if application else ec.generate_private_key(ec.SECP256R1())
        names = [x509.DNSName(address) if address == "localhost" else x509.IPAddress(ip_address(address))]
        if application:
            names.append(x509.UniformResourceIdentifier(application))
        cert = self._sign(name, key, x509.SubjectAlternativeName(names))
        key_file = self._folder / f"{name}.key"
        key_file.write_bytes(
            key.private_bytes(
                serialization.Encoding.PEM, serialization.PrivateFormat.PKCS8, serialization.NoEncryption()
            )
        )
        return Identity(cert, key_file, self.ca)

    def _sign(self, name, key, *extensions):
        now = datetime.now(UTC)
        builder = x509.CertificateBuilder(
            x509.Name.from_rfc4514_string(f"CN={self._name}"),
            x509.Name.from_rfc4514_string(f"CN={name}"),
            key.public_key(),
            x509.random_serial_number(),
            now - timedelta(days=1),
            now + timedelta(days=1),
        )
        for extension in (
            *extensions,
            x509.SubjectKeyIdentifier.from_public_key(key.public_key()),
            x509.AuthorityKeyIdentifier.from_issuer_public_key(self._key.public_key()),
        ):
            builder = builder.add_extension(extension, critical=isinstance(extension, x509.BasicConstraints))
        path = self._folder / f"{name}.pem"
        path.write_bytes(builder.sign(self._key, hashes.SHA256()).public_bytes(serialization.Encoding.PEM))
        return path
