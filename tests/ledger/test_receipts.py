import base64
import json

import pytest
from securesystemslib.dsse import Envelope
from securesystemslib.exceptions import VerificationError
from securesystemslib.signer import SSlibKey

from couldfail.core.readings import Absent, Found, Unreadable
from couldfail.core.verdict import Verdict
from couldfail.ledger.receipts import Signature, parse_receipt, read_receipt, seal


@pytest.fixture
def envelope(report, conditions, key):
    return json.loads(seal(report(Verdict.CONTRADICTED), conditions, key))


def rewritten(envelope, old, new, signer=None):
    payload = base64.b64decode(envelope["payload"])
    assert old in payload
    payload = payload.replace(old, new)
    changed = envelope | {"payload": base64.b64encode(payload).decode()}
    if signer:
        signature = signer.sign(Envelope(payload, envelope["payloadType"], {}).pae())
        changed["signatures"] = [{"keyid": signer.public.id, "sig": base64.b64encode(signature).decode()}]
    return changed


def parse(envelope, *keys):
    return parse_receipt(json.dumps(envelope).encode(), [key.public for key in keys])


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16"])
def test_a_receipt_survives_an_editor(tmp_path, envelope, report, conditions, key, encoding):
    (tmp_path / "r").write_text(json.dumps(envelope, indent=8, sort_keys=True), encoding=encoding, newline="\r\n")
    receipt = read_receipt(tmp_path / "r", [key.public]).value
    assert (receipt.signature, receipt.signer) == (Signature.VALID, key.public.id)
    assert (receipt.report, receipt.conditions) == (report(Verdict.CONTRADICTED), conditions)


def test_securesystemslib_agrees(envelope, key):
    theirs = SSlibKey(key.public.id, "ed25519", "ed25519", {"public": key.public.raw.hex()})
    forged = json.loads(json.dumps(rewritten(envelope, b"contradicted", b"supported")))
    opened = Envelope.from_dict(envelope)
    assert list(opened.verify([theirs], 1)) == [key.public.id]
    statement = json.loads(opened.payload)
    assert statement["_type"] == "https://in-toto.io/Statement/v1"
    assert statement["subject"] == [{"name": "shop", "digest": {"gitTree": "a" * 40}}]
    with pytest.raises(VerificationError):
        Envelope.from_dict(forged).verify([theirs], 1)


def test_another_signer_is_untrusted(envelope, key, stranger):
    receipt = parse(envelope, stranger).value
    assert (receipt.signature, receipt.signer) == (Signature.UNTRUSTED, key.public.id)


def test_every_alteration_is_invalid(envelope, key, stranger):
    signatures = (None, [], "x", [1], [{}], [{"sig": "!"}], [{"sig": "é"}], [{"sig": "AAAA"}])
    for altered in (
        rewritten(envelope, b"contradicted", b"supported"),
        rewritten(envelope, b"contradicted", b"supported", stranger),
        rewritten(envelope, b"urn:couldfail", b"urn:other"),
        envelope | {"payloadType": "text/plain"},
        {name: envelope[name] for name in ("payload", "payloadType")},
        *(envelope | {"signatures": value} for value in signatures),
    ):
        assert parse(altered, key).value.signature is Signature.INVALID
        assert parse(altered).value.signature is Signature.INVALID


@pytest.mark.parametrize("payload", ["", "not base64", "e30=", "/w=="])
def test_a_payload_that_no_longer_decodes(envelope, key, payload):
    receipt = parse(envelope | {"payload": payload}, key).value
    assert (receipt.signature, receipt.report, receipt.conditions) == (Signature.INVALID, None, None)


def test_unknown_fields_are_tolerated(envelope, key):
    later = rewritten(envelope, b'"verdict":', b'"added":[1],"verdict":', key) | {"note": 1}
    assert parse(later, key) == parse(envelope, key)


def test_newer_and_foreign_statements_are_unreadable(envelope, key):
    assert "upgrade" in parse(rewritten(envelope, b"receipt/v1", b"receipt/v2", key), key).why
    assert "no couldfail receipt" in parse(rewritten(envelope, b"urn:couldfail", b"urn:other", key), key).why
    assert "cannot read" in parse(rewritten(envelope, b"contradicted", b"undecided", key), key).why


@pytest.mark.parametrize("data", [b"", b"{}", b"[]", b"\xff\x00", b'{"signatures":' + b"[" * 9999], ids=range(5))
def test_other_files_are_unreadable(data):
    assert "not a DSSE envelope" in parse_receipt(data, []).why


def test_absent_is_not_unreadable(tmp_path):
    assert read_receipt(tmp_path / "none", []) == Absent()
    assert isinstance(read_receipt(tmp_path, []), Unreadable)


def test_a_report_without_a_tree_and_with_an_undecodable_name(report, conditions, key):
    reading = parse_receipt(seal(report(tree=None, summary="caf\udce9.py"), conditions, key), [key.public])
    assert isinstance(reading, Found)
    assert reading.value.report.checks[0].summary == "caf?.py"
