"""What people save is read rightly, and junk is unreadable."""

import codecs
import random
import subprocess
import sys

import pytest

from couldfail.board.sources.files import read_document
from couldfail.core.errors import UnavailableError, UsageError
from couldfail.core.readings import Found, Unreadable
from couldfail.core.text import decode, is_binary, toml_text
from couldfail.prove.polls.beats import TAIL_BYTES, sight
from couldfail.results.reader import parse_report

NOISE = random.Random(1).randbytes(400)
JUNK = [NOISE, NOISE.replace(b"\0", b""), codecs.BOM_UTF16_LE + NOISE, bytes(range(1, 256)), b"\0" * 40]


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16", "utf-32", "cp1252"])
@pytest.mark.parametrize(
    "text", ["é", "Café", "5 €", "año señor", "Größe “now”", "\x1b[31mnot ok: é\x1b[0m", "# ©\n" * 3]
)
def test_short_western_text_is_not_taken_for_another_script(text, encoding):
    assert (decode(text.encode(encoding)), is_binary(text.encode(encoding))) == (text, False)


@pytest.mark.parametrize(("comment", "encoding"), [("注文を処理する。", "shift_jis"), ("Привет, мир", "cp1251")])
def test_code_is_read_whatever_its_comments_are_in(comment, encoding):
    data = f"# {comment}\nx = 1\n".encode(encoding) * 30
    assert not is_binary(data) and decode(data).count("\nx = 1\n") == 30


@pytest.mark.parametrize("junk", JUNK, ids=range(len(JUNK)))
def test_junk_is_unreadable(junk, tmp_path):
    assert is_binary(junk)
    assert parse_report(junk) == Unreadable("the report is not text")
    (tmp_path / "tasks.md").write_bytes(junk)
    with pytest.raises(UnavailableError, match="is not text"):
        read_document(tmp_path / "tasks.md", "tasks.md")
    with pytest.raises(UsageError, match="save it as UTF-8"):
        toml_text(junk, "couldfail.toml")


def test_a_report_may_quote_binary_output():
    assert isinstance(parse_report(b"1..1\nnot ok 1 - a\n# got \0\x01\xff\n"), Found)


@pytest.mark.parametrize(("encoding", "line"), [("cp1252", 2), ("utf-16", 1), ("utf-16-le", 1)])
def test_toml_is_utf_8(encoding, line):
    assert toml_text("a = 1\r\n# é\r\n".encode("utf-8-sig"), "x") == "a = 1\n# é\n"
    with pytest.raises(UsageError, match=f"x, line {line}: .*save it as UTF-8"):
        toml_text("a = 1\n# é\n".encode(encoding), "x")


@pytest.mark.parametrize("encoding", ["utf-16-le", "utf-16-be", "utf-32-le"])
def test_the_tail_of_a_wide_heartbeat(tmp_path, encoding):
    (tmp_path / "beat").write_bytes(("\ufeff" + "alive\n" * (TAIL_BYTES // 10) + "worker died\n").encode(encoding))
    assert sight(tmp_path / "beat", 60).value.records[-1] == "worker died"


def test_plain_utf_8_does_not_load_the_library():
    script = "import sys, couldfail.core.text as t; t.decode('é'.encode()); t.decode(bytes(1)); print(*sys.modules)"
    assert "charset_normalizer" not in subprocess.check_output([sys.executable, "-c", script], text=True)
