"""A certificate authority for one run, which only that run's bot trusts."""

import ipaddress
import ssl
from collections.abc import Iterable
from datetime import UTC, datetime
from pathlib import Path

from cryptography import x509
from cryptography.hazmat.primitives import hashes, serialization
from cryptography.hazmat.primitives.asymmetric import ec

_PEM = serialization.Encoding.PEM
# OpenSSL keeps the real date, and some libraries ask Python for the simulated one.
_FROM, _UNTIL = datetime(1990, 1, 1, tzinfo=UTC), datetime(2200, 1, 1, tzinfo=UTC)


def issue(hosts: Iterable[str], scratch: Path) -> tuple[bytes, ssl.SSLContext]:
    """The authority's certificate, and a server's context for these hosts."""
    own_key, key = (ec.generate_private_key(ec.SECP256R1()) for _ in range(2))

    def signed(name: str, of: ec.EllipticCurvePrivateKey, *more: x509.ExtensionType) -> bytes:
        builder = x509.CertificateBuilder(
            _name("roughtape"),
            _name(name),
            of.public_key(),
            x509.random_serial_number(),
            _FROM,
            _UNTIL,
        )
        for extension in (
            x509.SubjectKeyIdentifier.from_public_key(of.public_key()),
            x509.AuthorityKeyIdentifier.from_issuer_public_key(own_key.public_key()),
            *more,
        ):
            critical = isinstance(extension, x509.BasicConstraints | x509.KeyUsage)
            builder = builder.add_extension(extension, critical)
        return builder.sign(own_key, hashes.SHA256()).public_bytes(_PEM)

    signs_certificates = x509.KeyUsage(False, False, False, False, False, True, True, False, False)
    authority = signed("roughtape", own_key, x509.BasicConstraints(True, 0), signs_certificates)
    names = x509.SubjectAlternativeName(list(map(_subject, hosts)))
    secret = key.private_bytes(
        _PEM, serialization.PrivateFormat.PKCS8, serialization.NoEncryption()
    )
    path = scratch / "server.pem"
    path.write_bytes(signed("roughtape server", key, names) + secret)
    context = ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER)
    context.load_cert_chain(path)
    context.num_tickets = 0
    path.unlink()
    return authority, context


def _name(text: str) -> x509.Name:
    return x509.Name([x509.NameAttribute(x509.NameOID.COMMON_NAME, text)])


def _subject(host: str) -> x509.GeneralName:
    try:
        return x509.IPAddress(ipaddress.ip_address(host))
    except ValueError:
        return x509.DNSName(host)
