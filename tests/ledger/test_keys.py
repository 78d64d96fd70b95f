import pytest
from cryptography.hazmat.primitives import serialization
from cryptography.hazmat.primitives.asymmetric import ec

from couldfail.core.errors import UnavailableError, UsageError
from couldfail.ledger.keys import PRIVATE_FILE, PUBLIC_FILE, load_public_keys, own_public_keys, signing_key

OPENSSH = (serialization.Encoding.OpenSSH, serialization.PublicFormat.OpenSSH)


def test_the_key_is_private_standard_and_made_once(tmp_path):
    key = signing_key(tmp_path)
    assert signing_key(tmp_path).public == key.public
    assert (tmp_path / PRIVATE_FILE).stat().st_mode & 0o777 == 0o600
    private = serialization.load_pem_private_key((tmp_path / PRIVATE_FILE).read_bytes(), None)
    assert private.public_key().public_bytes_raw() == key.public.raw
    assert load_public_keys(tmp_path / PUBLIC_FILE) == own_public_keys(tmp_path) == [key.public]


def test_asking_for_public_keys_creates_nothing(tmp_path):
    assert own_public_keys(tmp_path / "home") == []
    assert not list(tmp_path.iterdir())


def test_a_damaged_key_is_reported_and_kept(tmp_path):
    signing_key(tmp_path)
    (tmp_path / PRIVATE_FILE).write_text("garbage")
    with pytest.raises(UnavailableError, match="damaged"):
        signing_key(tmp_path)
    assert (tmp_path / PRIVATE_FILE).read_text() == "garbage"


def test_a_lost_key_stays_trusted(tmp_path):
    old = signing_key(tmp_path)
    (tmp_path / PRIVATE_FILE).unlink()
    new = signing_key(tmp_path)
    assert own_public_keys(tmp_path) == [new.public, old.public]


def test_a_home_that_cannot_be_made(tmp_path):
    (tmp_path / "file").touch()
    with pytest.raises(UnavailableError, match="Not a directory"):
        signing_key(tmp_path / "file")


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16"])
def test_several_keys_in_both_forms(tmp_path, key, stranger, encoding):
    ssh = serialization.load_pem_public_key(stranger.public.pem.encode()).public_bytes(*OPENSSH).decode()
    text = f"{key.public.pem}\n# {ssh} retired\n{ssh} ci@example\n"
    (tmp_path / "keys").write_text(text, encoding=encoding, newline="\r\n")
    assert load_public_keys(tmp_path / "keys") == [key.public, stranger.public]


def test_files_that_hold_no_usable_key(tmp_path, key):
    other_kind = ec.generate_private_key(ec.SECP256R1()).public_key().public_bytes(*OPENSSH).decode()
    private = (tmp_path / "home" / PRIVATE_FILE).read_text()
    causes = {"": "no Ed25519", other_kind: "no Ed25519", key.public.pem[:50]: "damaged", private: "private key"}
    for text, cause in causes.items():
        (tmp_path / "keys").write_text(text)
        with pytest.raises(UsageError, match=cause):
            load_public_keys(tmp_path / "keys")
    with pytest.raises(UsageError, match="No such file"):
        load_public_keys(tmp_path / "absent")
