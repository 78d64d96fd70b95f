"""Ed25519 keys: this user's own, and those named as trusted."""

import hashlib
import os
import re
from pathlib import Path

from cryptography.exceptions import InvalidSignature, UnsupportedAlgorithm
from cryptography.hazmat.primitives.asymmetric.ed25519 import Ed25519PrivateKey, Ed25519PublicKey
from msgspec import Struct

from couldfail.core.errors import UnavailableError, UsageError
from couldfail.core.limits import past_limit
from couldfail.core.text import decode
from couldfail.ledger.encoding import from_base64, to_base64
from couldfail.ledger.files import locked, read_if_present, trying_to, write_durably

KEY_VARIABLE = "COULDFAIL_SIGNING_KEY"
PRIVATE_FILE = Path("keys", "signing.key")
PUBLIC_FILE = Path("keys", "signing.pub")
TRUSTED_VARIABLE = "COULDFAIL_TRUSTED_KEYS"
TRUSTED_FILE = Path("keys", "trusted.pub")
MAX_KEY_FILE_BYTES = 2**20

# In DER, an Ed25519 key is a fixed prefix and 32 bytes (RFC 8410). That spares every agent stop the PEM library.
_PRIVATE_PREFIX = bytes.fromhex("302e020100300506032b657004220420")
_PUBLIC_PREFIX = bytes.fromhex("302a300506032b6570032100")
_KEY_SIZE = 32


class PublicKey(Struct, frozen=True):
    raw: bytes

    @property
    def id(self) -> str:
        """The SHA-256 of the key's DER form."""
        return hashlib.sha256(_PUBLIC_PREFIX + self.raw).hexdigest()

    @property
    def pem(self) -> str:
        return _to_pem("PUBLIC KEY", _PUBLIC_PREFIX + self.raw)

    def signed(self, message: bytes, signature: bytes | None) -> bool:
        try:
            Ed25519PublicKey.from_public_bytes(self.raw).verify(signature or b"", message)
        except (InvalidSignature, ValueError):
            return False
        return True


class SigningKey:
    def __init__(self, private: Ed25519PrivateKey) -> None:
        self._private = private
        self.public = PublicKey(private.public_key().public_bytes_raw())

    def sign(self, message: bytes) -> bytes:
        return self._private.sign(message)


def signing_key(home: Path) -> SigningKey:
    key = _read_private(home)
    if key and key.public in _published(home):
        return key
    with locked(home / PRIVATE_FILE.with_name("lock")):
        key = _read_private(home) or _create_private(home)
        # Earlier public keys stay, so that losing the private key does not disown what it signed.
        published = dict.fromkeys([key.public, *_published(home)])
        write_durably(home / PUBLIC_FILE, "".join(public.pem for public in published).encode())
    return key


def own_public_keys(home: Path) -> list[PublicKey]:
    key = _read_private(home)
    return list(dict.fromkeys([*([key.public] if key else []), *_published(home)]))


def trusted_keys(home: Path) -> list[PublicKey]:
    """Whose entries and receipts are believed. What this account signs anew rests on `own_public_keys` alone."""
    with trying_to(f"read {home / TRUSTED_FILE}"):
        has_list = (home / TRUSTED_FILE).exists() and (home / TRUSTED_FILE).stat().st_size
    listed = load_public_keys(home / TRUSTED_FILE) if has_list else []
    if named := os.environ.get(TRUSTED_VARIABLE, "").strip():
        try:
            listed += load_public_keys(Path(named).expanduser())
        except UsageError as error:
            raise UsageError(f"{TRUSTED_VARIABLE}: {error}") from error
    return list(dict.fromkeys([*own_public_keys(home), *listed]))


def load_public_keys(path: Path) -> list[PublicKey]:
    from cryptography.hazmat.primitives import serialization

    try:
        with path.open("rb") as file:
            data = file.read(MAX_KEY_FILE_BYTES + 1)
    except OSError as error:
        raise UsageError(f"cannot read the key file {path}: {error.strerror}") from error
    if len(data) > MAX_KEY_FILE_BYTES:
        raise UsageError(past_limit(f"the key file {path}", MAX_KEY_FILE_BYTES))
    text = decode(data)
    if "PRIVATE KEY-----" in text:
        raise UsageError(f"{path} holds a private key: name the public one")
    text = re.sub(r"(?m)^[^\S\n]*#.*", "", text)
    blocks = re.findall(r"-----BEGIN ([A-Z ]+)-----([^-]*)", text)
    lines = re.findall(r"\b(?:ssh|ecdsa)-[\w-]+[ \t]+AAAA\S*", text)
    try:
        loaded: list[object] = [
            serialization.load_der_public_key(from_base64("".join(body.split())) or b"") for _, body in blocks
        ]
        loaded += [serialization.load_ssh_public_key(line.encode()) for line in lines]
    except (ValueError, UnsupportedAlgorithm) as error:
        raise UsageError(f"{path} holds something that is damaged or is not a public key") from error
    keys = [PublicKey(key.public_bytes_raw()) for key in loaded if isinstance(key, Ed25519PublicKey)]
    if not keys:
        raise UsageError(f"{path} holds no Ed25519 public key in PEM or OpenSSH form")
    return keys


def _read_private(home: Path) -> SigningKey | None:
    if given := os.environ.get(KEY_VARIABLE, "").strip():
        return _given_key(given)
    path = home / PRIVATE_FILE
    data = read_if_present(path)
    if data is None:
        return None
    seeds = _from_pem("PRIVATE KEY", _PRIVATE_PREFIX, data)
    if not seeds:
        raise UnavailableError(
            f"the signing key {path} is damaged or not Ed25519: restore it, or delete it for a new one"
        )
    return SigningKey(Ed25519PrivateKey.from_private_bytes(seeds[0]))


def _given_key(text: str) -> SigningKey:
    """From a CI secret, and never written to disk. Secret stores often flatten a PEM block, or take only base64."""
    pem = text.replace("\\n", "\n").encode() if "-----" in text else from_base64("".join(text.split())) or b""
    if seeds := _from_pem("PRIVATE KEY", _PRIVATE_PREFIX, pem):
        return SigningKey(Ed25519PrivateKey.from_private_bytes(seeds[0]))
    raise UsageError(
        f"{KEY_VARIABLE} is not an Ed25519 key in PEM form: `openssl genpkey -algorithm ed25519` makes one"
    )


def _create_private(home: Path) -> SigningKey:
    private = Ed25519PrivateKey.generate()
    pem = _to_pem("PRIVATE KEY", _PRIVATE_PREFIX + private.private_bytes_raw())
    write_durably(home / PRIVATE_FILE, pem.encode(), mode=0o600)
    return SigningKey(private)


def _published(home: Path) -> list[PublicKey]:
    data = read_if_present(home / PUBLIC_FILE) or b""
    return [PublicKey(raw) for raw in _from_pem("PUBLIC KEY", _PUBLIC_PREFIX, data)]


def _to_pem(label: str, der: bytes) -> str:
    return f"-----BEGIN {label}-----\n{to_base64(der)}\n-----END {label}-----\n"


def _from_pem(label: str, prefix: bytes, data: bytes) -> list[bytes]:
    bodies = (part.partition("-")[0] for part in decode(data).split(f"-----BEGIN {label}-----")[1:])
    ders = (from_base64("".join(body.split())) for body in bodies)
    return [der[-_KEY_SIZE:] for der in ders if der and der[:-_KEY_SIZE] == prefix]
