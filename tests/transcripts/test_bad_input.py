import bz2
import gzip
import json
import lzma
import os
import random
import sys
import threading
from importlib import import_module
from pathlib import Path

import msgspec
import pytest

from couldfail.core.readings import Absent, Found, Unreadable
from couldfail.transcripts import document, records, source, truncation
from couldfail.transcripts.reader import read_transcript

zstd = import_module("compression.zstd" if sys.version_info >= (3, 14) else "backports.zstd")
COMPRESSORS = [gzip.compress, lzma.compress, bz2.compress, zstd.compress]
CAPTURES = Path(__file__).parent / "captures"


def says(text):
    return b'{"type":"assistant","message":{"content":"%s"}}\n' % text


def texts(transcript):
    return [event.text for event in transcript.events]


def why(path):
    reading = read_transcript(path)
    assert isinstance(reading, Unreadable)
    return reading.why


def test_no_file_and_a_plain_folder(tmp_path):
    assert read_transcript(tmp_path / "none") == Absent()
    assert "a folder" in why(tmp_path)


@pytest.mark.parametrize(
    ("content", "cause"),
    [
        (b"", "empty"),
        (b" \n\n", "empty"),
        (gzip.compress(b""), "empty"),
        (b"\x7fELF\0\0", "binary"),
        (b"\x1f\x8bnot gzip at all", "gzip stream is corrupt"),
        (lzma.compress(says(b"a"))[:20], "xz stream breaks off"),
        (b"All tests pass.\n", "plain text"),
        (b"[INFO] started\n", "plain text"),
        (b"# Notes\nA record\nlooks so:\n" + says(b"a"), "plain text"),
        (b'{"hook_event_name": "Stop"}\n' * 2, "hook log"),
        (b'{"name": "x", "files": [1]}', "its keys are name, files"),
        (b"[]", "no records"),
        (b'{"a": ', "breaks off"),
        (b"[" * 100_000, "nested too deeply"),
        (b'{"messages": [{"role": "user", "content": "a"}]}\n' * 2, "several runs"),
    ],
    ids=lambda value: value if isinstance(value, str) else "",
)
def test_the_cause_is_named(read, content, cause):
    assert cause in why(read.write(content))


@pytest.mark.parametrize(
    "others",
    [
        [{"role": "model", "parts": [{"text": "Done."}]}] * 2,
        [{"role": "assistant", "text": "Done."}] * 2,
        [{"role": "assistant", "content": [{"type": "tool-call"}]}, {"role": "tool", "content": [{"toolResult": {}}]}],
        [{"role": "assistant", "content": 5}, {"kind": "step"}],
    ],
)
def test_a_file_that_only_begins_like_a_known_one_is_refused(read, others):
    records = [{"role": "user", "content": "a"}, *others]
    for content in records, {"messages": records}:
        assert "2 of its 3 records were not understood" in why(read.write(content))


def test_records_that_are_known_to_say_nothing_count_as_understood(read):
    assert texts(read(says(b"a") + b'{"type":"progress"}\n' * 50 + b'{"type":"new"}\n' * 50)) == ["a"]
    assert "looks like claude-code" in why(read.write(says(b"a") + b'{"type":"tool_call"}\n' * 2))


@pytest.mark.parametrize("compress", [bytes, *COMPRESSORS])
@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16", "utf-16-le", "utf-32"])
def test_any_compression_and_encoding(read, compress, encoding):
    for text in says("é".encode()).decode().replace("\n", "\r\n\r\n"), '[{"role":"assistant","content":"é"}]':
        assert texts(read(compress(text.encode(encoding)))) == ["é"]


@pytest.mark.parametrize("compress", [bytes, gzip.compress])
def test_a_pipe(read, tmp_path, compress):
    os.mkfifo(pipe := tmp_path / "pipe")
    writer = threading.Thread(target=pipe.write_bytes, args=[compress(says(b"a") * 5000)])
    writer.start()
    assert len(read.path(pipe).events) == 5000
    writer.join()


@pytest.mark.parametrize("odd", [b'"content":"a\\ud83db"', b'"content":"a\xffb"', b'"x":NaN,"content":"a b"'])
def test_json_that_is_not_quite_valid_loses_no_record(read, odd):
    for content in b'{"type":"assistant","message":{%s}}' % odd, b'[{"role":"assistant",%s}]' % odd:
        (text,) = texts(read(content))
        assert (text[::2], len(text.encode()) >= 3) == ("ab", True)


@pytest.mark.parametrize("key", [b"1e999", b"9" * 5000, b"[1e999]"], ids=["float", "integer", "list"])
def test_a_key_that_is_no_string_is_damage(read, key):
    transcript = read(b'{\n"messages": [{"role": "assistant", "content": "a"}],\n%s: 1}' % key, damaged=True)
    assert (texts(transcript), transcript.damage) == (["a"], ["the JSON is malformed"])


def test_a_torn_end_and_unknown_records_are_counted(read):
    others = b'{"type":"new","message":5}\n{"type":"newer"}\n{"type":"mode"}\n{"type":"summary","message":5}\n'
    transcript = read(says(b"a") + others + says(b"b")[:-9])
    assert (texts(transcript), transcript.skipped) == (["a"], 3)


@pytest.mark.parametrize(
    "middle",
    [b"garbage", says(b"x")[:-9], b'{"type":"user","message":5}', b'{"type":"user"}', b'{"a":' * 100_000],
    ids=["text", "torn", "wrong-shape", "no-message", "deep"],
)
def test_a_damaged_middle(read, middle):
    transcript = read(says(b"a") + middle + b"\n" + says(b"b"), damaged=True)
    assert texts(transcript) == ["a", "b"]
    assert transcript.damage[0].startswith("line 2 ")


@pytest.mark.parametrize("compress", [gzip.compress, lzma.compress, zstd.compress])
def test_a_stream_that_breaks_off_keeps_its_start(read, compress):
    packed = compress(b"".join(says(random.Random(n).randbytes(500).hex().encode()) for n in range(600)))
    transcript = read(packed[: len(packed) * 3 // 4], damaged=True)
    assert "breaks off" in transcript.damage[0]
    assert len(transcript.events) > 100


def test_a_document_that_breaks_off_keeps_its_start(read):
    assert texts(read(b'{"messages":[{"role":"user","content":"a"},{"role":"us', damaged=True)) == ["a"]


@pytest.mark.parametrize("window", [1, 2, 3, 7, 50])
def test_a_document_may_be_split_anywhere(read, monkeypatch, window):
    monkeypatch.setattr(document, "WINDOW", window)
    monkeypatch.setattr(source, "SAMPLE", 8)
    monkeypatch.setattr(source, "MAX_SAMPLE", 8)
    messages = [{"role": "user", "content": f'é😀"]}},{n}', "x": [None, float("nan")][n % 2]} for n in range(20)]
    run = {"a": 12345.5e30, "b": True, "c": [], "messages": messages, "d": [1.25, 22], "z": 100}
    assert texts(read(json.dumps(run).encode())) == [message["content"] for message in messages]


def test_limits_are_named(read, monkeypatch):
    monkeypatch.setattr(records, "MAX_RECORD", 2**17)
    transcript = read(says(b"a") * 3000 + says(b"x" * 2**19) + says(b"b"), damaged=True)
    assert (transcript.damage[0][:10], transcript.events[-1].line) == ("line 3001:", 3002)
    monkeypatch.setattr(source, "MAX_UNPACKED", 2**20)
    assert "limit of 1 MB" in why(read.write(gzip.compress(says(b"a" * 999) * 2000)))
    monkeypatch.setattr(truncation, "MAX_EVENTS", 5)
    assert "limit of 5 events" in why(read.write(says(b"a") * 6))


def calls(name, *pairs):
    for arguments, text in pairs:
        yield {"type": "function_call", "call_id": "c", "name": name, "arguments": arguments}
        yield {"type": "function_call_output", "call_id": "c", "output": text}


def test_the_oldest_outputs_shrink_and_keep_both_ends(read, monkeypatch):
    monkeypatch.setattr(truncation, "MAX_HELD", 4 * 2**20)
    output = "first\n" + "a line\n" * 6000 + "last"
    outputs = [command.output for command in read([*calls("bash", *[({"command": "a"}, output)] * 200)]).events]
    assert len(outputs[0]) <= 4096 < len(outputs[-1]) <= truncation.LONG
    assert {(text[:5], text[-4:]) for text in outputs} == {("first", "last")}


@pytest.mark.parametrize("room", [truncation.MAX_HELD, 200_000])
def test_long_edits_stay_equal_and_different(read, monkeypatch, room):
    monkeypatch.setattr(truncation, "MAX_HELD", room)
    contents = ["x" * 20_000 + middle + "x" * 30_000 for middle in "abcdea"]
    edits = read([*calls("write", *[({"path": "p", "content": text}, "ok") for text in contents])]).events
    assert (edits[0].new, len({edit.new for edit in edits})) == (edits[-1].new, 5)
    assert max(len(edit.new) for edit in edits) <= (truncation.LONG if room > 200_000 else 256)


def spoil(value, chance):
    if chance.random() < 0.03:
        return chance.choice([None, 5, "", "\ud800", [], [None], [[]], {}, {"type": []}, True, 1e99])
    if isinstance(value, dict):
        return {key: spoil(each, chance) for key, each in value.items() if chance.random() > 0.02}
    return [spoil(each, chance) for each in value] if isinstance(value, list) else value


@pytest.mark.parametrize("path", sorted(CAPTURES.glob("*/*/*")), ids=lambda path: "-".join(path.parts[-3:])[:40])
def test_values_of_any_type_never_crash_the_reader(read, path):
    original = [json.loads(line) for line in path.read_bytes().splitlines()]
    for seed in range(10):
        reading = read_transcript(read.write([spoil(record, random.Random(f"{seed}{record}")) for record in original]))
        assert isinstance(reading, Found | Unreadable)
        assert msgspec.json.encode(reading)
