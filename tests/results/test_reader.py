import gzip
import json
import re
from pathlib import Path

import msgspec
import pytest
from hypothesis import given
from hypothesis import strategies as st
from property_rig import seeded

from couldfail.core.cases import Counts, count
from couldfail.core.readings import Absent, Found, Unreadable
from couldfail.results import reader
from couldfail.results.reader import parse_report, read_report

SAMPLES = {
    path.name: path.read_text(encoding="utf-8") for path in sorted(Path(__file__).with_name("samples").iterdir())
}
BANNER = '\n> shop@1.0.0 test\n> run <all> & more\nok, starting\n{"level": "info"}\n{ port: 1 }\n\n'
SAVED_AS = {
    "gzip": lambda text: gzip.compress(text.encode()),
    "bom": lambda text: text.encode("utf-8-sig"),
    "utf-16": lambda text: text.encode("utf-16"),
    "utf-16 without a mark": lambda text: text.encode("utf-16-be"),
    "latin-1": lambda text: re.sub("(?i)utf-8", "ISO-8859-1", text).encode("latin-1"),
    "crlf": lambda text: text.replace("\n", "\r\n").encode(),
    "no last line end": lambda text: text.rstrip().encode(),
    "chatter": lambda text: f"{BANNER}{text}npm error code 1 <failed> & ended\n".encode(),
}


@pytest.mark.parametrize("name", SAMPLES)
def test_each_format_is_counted(name):
    results = parse_report(SAMPLES[name].encode()).value
    assert results.format.startswith(re.match("[a-z]+", name)[0])
    assert (count(results.cases), results.incomplete) == (Counts(4, 2, 1, 0, 1), None)
    (red,) = (case for case in results.cases if case.red)
    assert red.name.endswith("totals é")
    assert red.message.endswith("1 is not 2")


@pytest.mark.parametrize("name", SAMPLES)
@pytest.mark.parametrize("form", SAVED_AS)
def test_how_it_was_saved_changes_nothing(name, form):
    assert parse_report(SAVED_AS[form](SAMPLES[name])) == parse_report(SAMPLES[name].encode())


@pytest.mark.parametrize("name", SAMPLES)
def test_appended_reports_all_count(name):
    results = parse_report(SAMPLES[name].encode() * 2).value
    assert (count(results.cases).failed, results.incomplete) == (2, None)
    cut = parse_report((SAMPLES[name] + SAMPLES[name][:60]).encode())
    assert isinstance(cut, Unreadable) or cut.value.incomplete


@pytest.mark.parametrize("name", SAMPLES)
def test_no_cut_turns_a_failing_report_green(name):
    data = SAMPLES[name].encode()
    for length in range(len(data)):
        reading = parse_report(data[:length])
        assert isinstance(reading, Unreadable) or reading.value.incomplete or any(c.red for c in reading.value.cases)


@seeded(400)
@given(st.lists(st.booleans(), max_size=12), st.booleans(), st.integers(0, 3), st.data())
def test_no_cut_turns_any_failing_tap_green(outcomes, plan_first, depth, data):
    lines = [f"{'ok' if ok else 'not ok'} {number}" for number, ok in enumerate([*outcomes, False], 1)]
    for _ in range(depth + 1):
        plan = [f"1..{sum(line.startswith(('ok', 'not')) for line in lines)}"]
        text = "\n".join(plan + lines if plan_first else lines + plan)
        lines = [*(f"    {line}" for line in text.split("\n")), "ok 1"]
    reading = parse_report(text[: data.draw(st.integers(0, len(text)))].encode())
    assert isinstance(reading, Unreadable) or reading.value.incomplete or any(c.red for c in reading.value.cases)


@pytest.mark.parametrize(
    ("data", "cause"),
    [
        (b" \n", "empty"),
        (b"Notes\nok so the build works\nnot ok to ship yet\n", "not a known"),
        (b"We met.\nok 1 more thing\nand then we left\n", "not a known"),
        (b"ok  \tshop\t0.1s\n", "not a known"),
        (b'{"name": "shop"}', "not a known"),
        (b'<phpunit>\n<testsuites><testsuite name="unit"/></testsuites></phpunit>', "<phpunit>"),
        (b"<testsuite>\n<testcase", "line 2"),
        (b'<!DOCTYPE x [<!ENTITY a "b">]><testsuite>&a;</testsuite>', "entities"),
        (b"<testsuite>" * 200 + b"</testsuite>" * 200, "nested"),
        (b'{"examples":' + b"[" * 200_000, "nested"),
        (b"1..1\n" + b" " * 800 + b"ok 1", "nested"),
        (b'{"testResults": [{"name": 1}]}', "testResults[0].name"),
        (SAMPLES["jest.json"].replace("pending", "odd").encode(), "unknown outcome 'odd'"),
        (gzip.compress(b"1..0")[:-4], "gzip"),
    ],
    ids=lambda value: value if isinstance(value, str) else "",
)
def test_what_cannot_be_read_says_why(data, cause):
    assert cause in parse_report(data).why


def test_the_size_limit_holds_after_unpacking(monkeypatch):
    monkeypatch.setattr(reader, "MAX_BYTES", 1000)
    assert "larger" in parse_report(gzip.compress(b"1..0\n" + b"#" * 2000)).why


def test_absent_is_not_unreadable(tmp_path):
    assert read_report(tmp_path / "none") == Absent()
    assert isinstance(read_report(tmp_path), Unreadable)


PIECES = sorted({piece for text in SAMPLES.values() for piece in re.findall(r'"[^"]*"|<[^>]*>|.+\n', text)})
ODD = st.sampled_from([*PIECES, "null", "1e999", "9" * 5000, r'"\ud800"', "\0", "{", "}", "    ", "\n", '"nan"'])


@seeded(400)
@given(st.sampled_from(list(SAMPLES.values())), st.lists(st.tuples(st.integers(0, 999), ODD | st.text()), max_size=3))
def test_no_edit_makes_a_reader_raise(text, edits):
    pieces = re.split(r'("[^"]*"|\n)', text)
    for position, piece in edits:
        pieces[position % len(pieces)] = piece
    reading = parse_report("".join(pieces).encode())
    assert json.loads(msgspec.json.encode(reading)).keys() in ({"value"}, {"why"})


@seeded(400)
@given(st.sampled_from([b"", b"\x1f\x8b", b"\xff\xfe", b"<?xml encoding='", b'{"Action":', b"1..1\n"]), st.binary())
def test_no_bytes_make_a_reader_raise(start, rest):
    assert isinstance(parse_report(start + rest), Found | Unreadable)
