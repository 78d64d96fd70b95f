"""The `file` check. One run of `verify` judges many artefacts, each under a check of its own."""

import gzip
import hashlib
import io
import json
import os
import sqlite3
import tarfile
import zipfile
import zlib
from contextlib import closing

import pytest
from gate_rig import AS_A_PERSON
from repos import Repo

from couldfail.checks.file.pin_schemas import files_to_hold
from couldfail.core.contract_text import parse_contract
from couldfail.core.errors import UsageError
from couldfail.core.kinds.file import FileSpec

ORDER = {"type": "object", "required": ["id"], "properties": {"id": {"type": "integer"}}}
SCHEMAS = {
    "schemas/order.json": json.dumps(ORDER),
    "schemas/orders.json": json.dumps(
        {"$id": "https://example.invalid/s/orders.json", "type": "array", "items": {"$ref": "order.json"}}
    ),
}
LONG_AGO = (1_500_000_000, 1_500_000_000)


def contract(checks):
    tables = ['[checks.tests]\noff = "not the subject"\n']
    for name, keys in checks.items():
        lines = "".join(f"{key} = {json.dumps(value)}\n" for key, value in ({"path": f"out/{name}"} | keys).items())
        tables.append(f'[checks."{name}"]\nkind = "file"\n{lines}')
    return "".join(tables)


def project_with(repo, checks, base=None):
    return repo({".gitignore": "/out/\n", "couldfail.toml": contract(checks), **(base or {})})


def outcomes(answer, checks):
    return {name: answer.outcome(name) for name in checks}


def zipped(members):
    with zipfile.ZipFile(buffer := io.BytesIO(), "w") as archive:
        for name, data in members.items():
            archive.writestr(name, data)
    return buffer.getvalue()


def tarred(count):
    with tarfile.open(fileobj=(buffer := io.BytesIO()), mode="w") as archive:
        for number in range(count):
            member = tarfile.TarInfo(str(number))
            member.size = 4
            archive.addfile(member, io.BytesIO(b"data"))
    return buffer.getvalue()


def png():
    chunks = [b"IHDR" + bytes([0, 0, 0, 1, 0, 0, 0, 1, 8, 0, 0, 0, 0]), b"IDAT" + zlib.compress(b"\0\0"), b"IEND"]
    return b"\x89PNG\r\n\x1a\n" + b"".join((len(c) - 4).to_bytes(4) + c + zlib.crc32(c).to_bytes(4) for c in chunks)


def database(rows):
    with closing(sqlite3.connect(":memory:")) as connection:
        connection.execute("CREATE TABLE orders (id)")
        connection.executemany("INSERT INTO orders VALUES (?)", [(number,) for number in range(rows)])
        connection.commit()
        return connection.serialize()


JPEG = b"\xff\xd8\xff\xe1\x00\x04\xff\xd9\xff\xda\x00\x02data\xff\xd9"
PDF = b"%PDF-1.4\n1 0 obj\n<<>>\nendobj\ntrailer\n<<>>\n%%EOF\n"
WHOLE = {
    "a.json": b'\xef\xbb\xbf{"id": 0}',
    "a.jsonl": b'{"id": 1}\r\n\r\n{"id": 2}\r\n',
    "a.toml": b"day = 2020-01-01\n",
    "a.yaml": b"a: !Ref b\n---\nday: 2020-01-01\n",
    "a.csv": b'id,note\r\n1,"two\r\nlines, and a comma"\r\n',
    "semicolons.csv": b"id;price\n1;2,50\n",
    "excel.csv": b"sep=;\nid;a;b\n1;2;3\n",
    "a.tsv": b'id\tnote\n1\t5" disk\n',
    "a.xml": b"<orders><order/></orders>",
    "a.zip": zipped({"a": "data"}),
    "a.tar.gz": gzip.compress(tarred(2)),
    "a.json.gz": gzip.compress(b"[1]"),
    "a.png": png(),
    "a.jpg": JPEG,
    "a.pdf": PDF,
    "a.sqlite": database(1),
    "a.bin": b"\0\1",
}
BROKEN = {
    "nothing.txt": b"",
    "blank.txt": b"\xef\xbb\xbf \r\n\t",
    "zeros.bin": bytes(100),
    "list.json": b"[ ]",
    "table.json": b"{}\n",
    "null.json": b"null",
    "cut.json": b'{"id": 1',
    "nan.json": b'{"mean": NaN}',
    "cut.jsonl": b'{"id": 1}\n{"id"',
    "comment.toml": b"# nothing\n",
    "bad.toml": b"a = \n",
    "bad.yaml": b"a: [\n",
    "header.csv": b"id,note\n,\n",
    "ragged.csv": b"id,note\n1,a\n2\n",
    "page.csv": b"<!DOCTYPE html>\n<p>Not found</p>\n",
    "bare.xml": b"<orders> </orders>",
    "cut.xml": b"<orders><order>",
    "none.zip": zipped({}),
    "bent.zip": zipped({"a": "data"}).replace(b"data", b"dada"),
    "cut.tar": tarred(2)[:1024],
    "cut.tar.gz": gzip.compress(tarred(2))[:-4],
    "cut.gz": gzip.compress(b"data")[:-4],
    "list.json.gz": gzip.compress(b"[]"),
    "cut.png": png()[:-12],
    "text.png": b"a picture of a cat",
    "cut.jpg": JPEG[:-2],
    "cut.pdf": PDF[:-7],
    "none.sqlite": database(0),
    "cut.sqlite": database(3000)[:9000],
}


def test_each_format_must_be_whole_and_hold_something(repo):
    checks = {name: {} for name in (*WHOLE, *BROKEN, "missing.json")}
    project = project_with(repo, checks).write({f"out/{name}": data for name, data in (WHOLE | BROKEN).items()})
    before = project.state()
    answer = project.verify()
    assert outcomes(answer, checks) == dict.fromkeys(checks, "contradicted") | dict.fromkeys(WHOLE, "supported")
    assert project.state() == before
    check = answer.check("a.png")
    assert check["control"]["outcome"] == "direct"
    assert (check["evidence"]["sha256"], check["evidence"]["bytes"]) == (hashlib.sha256(png()).hexdigest(), len(png()))
    assert answer.check("header.csv")["summary"] == "out/header.csv is empty: it holds only its header"


def test_what_a_contract_may_ask(repo):
    digest = hashlib.sha256(b"[1, 2]").hexdigest()
    asked = {
        "supported": [
            {"sha256": digest.upper()},
            {"contains": ["1", "2]"], "matches": r"^\[\d", "min_records": 2, "min_bytes": 6},
            {"path": "out/none.json", "allow_empty": True},
            {"path": "out/cut.json", "format": "text"},
            {"path": "out/long.txt", "contains": "needle"},
            {"path": "./out/parts/"},
            {"path": "out/*/*.csv"},
            {"path": "out/link.json"},
        ],
        "contradicted": [
            {"sha256": "0" * 64},
            {"contains": ["1", "3"]},
            {"matches": "^1"},
            {"min_records": 3},
            {"min_bytes": 7},
            {"format": "toml"},
            {"path": ["out/a.json", "out/cut.json"]},
            {"path": "out/*.xml"},
            {"path": "out/hollow"},
            {"path": "out/pipe"},
            {"path": "out/dangling"},
        ],
        "unavailable": [{"path": "out/away"}, {"path": "out/entities.svg"}, {"path": "out/vast.bin"}],
        "partial": [{"path": "out/large.yaml"}],
    }
    checks = {
        f"{outcome}-{n}": {"path": "out/a.json"} | keys for outcome in asked for n, keys in enumerate(asked[outcome])
    }
    project = project_with(repo, checks)
    files = {"a.json": "[1, 2]", "none.json": "[]", "cut.json": "[1", "long.txt": b"x" * (2**20 - 3) + b"needle"}
    files |= {"parts/1.csv": "a\n1\n", "parts/.gitkeep": "", "hollow/.gitkeep": "", "large.yaml": b"a: 1\n" * 2**20}
    files |= {"entities.svg": '<!DOCTYPE a [<!ENTITY b "c">]><a>&b;</a>', "vast.bin": "x", "../../away.txt": "x"}
    project.write({f"out/{name}": text for name, text in files.items()})
    out = project.root / "out"
    os.mkfifo(out / "pipe")
    os.truncate(out / "vast.bin", 5 * 2**30)
    for name, target in {"link.json": "a.json", "dangling": "nowhere", "away": "../../away.txt"}.items():
        (out / name).symlink_to(target)
    answer = project.verify()
    (out / "vast.bin").unlink()
    assert outcomes(answer, checks) == {name: name.partition("-")[0] for name in checks}


def test_its_schema_comes_from_the_base(repo):
    one, many = {"schema": "schemas/order.json"}, {"schema": "schemas/orders.json"}
    cases = {
        "good.json": ('[{"id": 1}]', many, "supported"),
        "good.csv": ("id,note\n1,a\n", one, "supported"),
        "good.jsonl": ('{"id": 1}\n', many, "supported"),
        "bad.json": ('[{"id": 1}, {"id": "2"}]', many, "contradicted"),
        "bad.csv": ("id,note\none,a\n", one, "contradicted"),
        "bad.yaml": ("note: a\n", one, "contradicted"),
        "own.json": ("[1]", {"schema": "schemas/own.json"}, "blind"),
        "remote.json": ("[1]", {"schema": "schemas/remote.json"}, "unavailable"),
        "invalid.json": ("[1]", {"schema": "schemas/invalid.json"}, "unavailable"),
        "missing.json": ("[1]", {"schema": "schemas/missing.json"}, "unavailable"),
    }
    others = {
        "schemas/remote.json": '{"$ref": "https://example.invalid/a.json"}',
        "schemas/invalid.json": '{"type": 1}',
    }
    project = project_with(repo, {name: case[1] for name, case in cases.items()}, SCHEMAS | others)
    project.write({f"out/{name}": case[0] for name, case in cases.items()})
    answer = project.write({"schemas/order.json": "{}", "schemas/own.json": "{}"}).verify()
    assert outcomes(answer, cases) == {name: case[2] for name, case in cases.items()}
    assert "$[1].id: '2' is not of type 'integer'" in answer.check("bad.json")["summary"]
    assert "nothing is fetched" in answer.check("remote.json")["summary"]
    assert {finding["path"] for finding in answer.findings("schema-edited")} == {"schemas/order.json"}


def test_the_schemas_that_a_task_holds(tmp_path):
    plan = Repo(tmp_path / "plan").write(SCHEMAS).root
    assert files_to_hold(FileSpec(path="a", schema="./schemas/orders.json"), tmp_path, plan) == {
        n: plan / n for n in SCHEMAS
    }
    with pytest.raises(UsageError, match="does not exist"):
        files_to_hold(FileSpec(path="a", schema="gone.json"), tmp_path, plan)


def test_an_artefact_older_than_the_task_is_stale(repo):
    checks = {
        "ignored.json": {},
        "tracked": {"path": "tracked.json"},
        "untracked": {"path": "untracked.json"},
        "wanted": {"path": "tracked.json", "produced": False},
        "pinned": {"path": "tracked.json", "sha256": hashlib.sha256(b"[1]").hexdigest()},
    }
    files = dict.fromkeys(("out/ignored.json", "tracked.json", "untracked.json"), "[1]")
    project = project_with(repo, checks, {"tracked.json": "[1]"}).write(files)
    assert set(outcomes(project.verify(), checks).values()) == {"supported"}
    assert project.run("task", "open", "t", env=AS_A_PERSON).code == 0
    old = dict.fromkeys(("ignored.json", "tracked", "untracked"), "stale")
    assert outcomes(project.verify("--task", "t"), checks) == dict.fromkeys(checks, "supported") | old
    project.git("worktree", "add", "-q", "../second")
    assert Repo(project.root.parent / "second").verify("--task", "t").outcome("tracked") == "stale"
    assert set(outcomes(project.write(files).verify("--task", "t"), checks).values()) == {"supported"}


def test_without_a_task_a_contract_can_ask_for_a_new_one(repo):
    checks = {"a.json": {"produced": True}, "tracked": {"path": "tracked.json", "produced": True}}
    project = project_with(repo, checks, {"tracked.json": "[1]"}).write({"out/a.json": "[1]", "notes.md": "More.\n"})
    os.utime(project.root / "out/a.json", LONG_AGO)
    assert set(outcomes(project.verify(), checks).values()) == {"stale"}
    project.write({"out/a.json": "[1]", "tracked.json": "[2]"})
    assert set(outcomes(project.verify(), checks).values()) == {"supported"}


def test_the_works_own_contract_reads_no_secret(repo, tmp_path):
    (tmp_path / "outside.txt").write_text("x")
    checks = {
        "dotenv": {"path": ".env"},
        "link": {"path": "out/link"},
        "outside": {"path": str(tmp_path / "outside.txt")},
    }
    project = repo({".gitignore": "/out/\n.env\n"}).write(
        {".env": "A=1", "out/a": "", "couldfail.toml": contract(checks)}
    )
    (project.root / "out/link").symlink_to("../.env")
    assert set(outcomes(project.verify(), checks).values()) == {"unavailable"}
    assert set(outcomes(project.commit().write({"a.md": "A"}).verify(), checks).values()) == {"supported"}


@pytest.mark.parametrize(
    ("keys", "cause"),
    [
        ({"sha256": "abc"}, "64 hexadecimal"),
        ({"format": "jsno"}, "format"),
        ({"path": []}, "at least one"),
        ({"schema": "https://example.invalid/a.json"}, "nothing is fetched"),
        ({"schema": "a.json", "format": "png"}, "cannot describe"),
    ],
)
def test_mistakes_in_its_keys(keys, cause):
    with pytest.raises(UsageError, match=cause):
        parse_contract(contract({"it": keys}), "couldfail.toml")
