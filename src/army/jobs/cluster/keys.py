"""The cluster's certificates: an authority on the dispatcher's machine, and a key of its making for each member."""

import json
import ssl
from dataclasses import asdict, dataclass
from datetime import UTC, datetime, timedelta
from pathlib import Path

from cryptography import x509
from cryptography.hazmat.primitives.asymmetric import ec
from cryptography.hazmat.primitives.hashes import SHA256
from cryptography.hazmat.primitives.serialization import Encoding, NoEncryption, PrivateFormat, load_pem_private_key
from cryptography.x509.oid import NameOID

from army.core.errors import ConfigError
from army.home import Home, replace_file

VALID_DAYS = 3650
MOST_BYTES = 100_000


@dataclass(frozen=True)
class Keys:
    """What a member needs to connect. As JSON, it is a join file."""

    address: str
    authority: str
    certificate: str
    key: str

    def as_text(self) -> str:
        return json.dumps(asdict(self), indent=2)

    @classmethod
    def read(cls, file: Path) -> "Keys":
        with file.open("rb") as opened:
            content = opened.read(MOST_BYTES)
        try:
            keys = cls(**json.loads(content))
            ssl.create_default_context(cadata=keys.authority)
            certificate = x509.load_pem_x509_certificate(keys.certificate.encode())
            is_pair = certificate.public_key() == load_pem_private_key(keys.key.encode(), None).public_key()
            if is_pair and keys.authority and keys.address.startswith("tls://"):
                return keys
        except (ValueError, TypeError, AttributeError, ssl.SSLError):
            pass
        raise ConfigError("cluster.bad_join_file", file=file)


def ensure_authority(home: Home, *, anew: bool = False) -> None:
    """A new authority voids every key that the old one made."""
    if anew or not _authority_file(home).exists():
        key = ec.generate_private_key(ec.SECP256R1())
        replace_file(_authority_file(home), _certify(key, key) + _pem(key))


def issue(home: Home, address: str) -> Keys:
    """New keys for one member of the cluster at `address`."""
    try:
        stored = _authority_file(home).read_bytes()
        authority, signer = x509.load_pem_x509_certificate(stored), load_pem_private_key(stored, None)
    except (FileNotFoundError, ValueError):
        raise ConfigError("cluster.no_authority", file=_authority_file(home)) from None
    assert isinstance(signer, ec.EllipticCurvePrivateKey)
    key = ec.generate_private_key(ec.SECP256R1())
    return Keys(address, authority.public_bytes(Encoding.PEM).decode(), _certify(key, signer), _pem(key))


def _authority_file(home: Home) -> Path:
    return home.data / "cluster" / "authority.pem"


def _certify(key: ec.EllipticCurvePrivateKey, signer: ec.EllipticCurvePrivateKey) -> str:
    is_authority, now = key is signer, datetime.now(UTC)
    builder = x509.CertificateBuilder(
        issuer_name=_name("army cluster"),
        subject_name=_name("army cluster" if is_authority else "army machine"),
        public_key=key.public_key(),
        serial_number=x509.random_serial_number(),
        not_valid_before=now - timedelta(days=1),  # Another machine's clock may be behind.
        not_valid_after=now + timedelta(days=VALID_DAYS),
    )
    builder = builder.add_extension(x509.BasicConstraints(ca=is_authority, path_length=None), critical=True)
    return builder.sign(signer, SHA256()).public_bytes(Encoding.PEM).decode()


def _name(name: str) -> x509.Name:
    return x509.Name([x509.NameAttribute(NameOID.COMMON_NAME, name)])


def _pem(key: ec.EllipticCurvePrivateKey) -> str:
    return key.private_bytes(Encoding.PEM, PrivateFormat.PKCS8, NoEncryption()).decode()
