"""The parsers of what agents, their clients and couldfail itself write."""

import io
from contextlib import suppress

import msgspec

from couldfail.agents.json_text import JsonText
from couldfail.board.sources.tracked import read_tracked
from couldfail.claims.claim_audit import ClaimAudit
from couldfail.claims.job import report_on
from couldfail.claims.parser.reader import read_report
from couldfail.core.errors import UnavailableError, UsageError
from couldfail.core.readings import Found
from couldfail.core.text import decode
from couldfail.fleet.allowlist import allows
from couldfail.ledger.export import read_export
from couldfail.ledger.keys import load_public_keys
from couldfail.ledger.receipts import Signature, parse_receipt
from couldfail.pipeline.fixtures.case import decoded
from couldfail.pipeline.lessons.results import result_of
from couldfail.pipeline.stages.choice import pipeline_in
from couldfail.pipeline.stages.log_lines import MalformedError, parse_line
from couldfail.prove.conditions.reporter import parse_conditions
from couldfail.prove.polls.words import objection
from couldfail.syntax.shell import calls_in
from couldfail.transcripts.patches import patches_in_script
from couldfail.transcripts.reader import read_transcript
from couldfail.workspace.addresses import canonical
from fuzz.target import Target, files, saved, texts

PIPELINE = pipeline_in('[pipeline]\nstages = ["build", "qa"]\n', "it")
TASKS = """# Plan
- [x] TASK-1: Export orders [senior-dev] [~40min]
  A description.
  1. [ ] GATE-ship: **gate:** ship it <!-- later -->
```
| id | title | status |
|---|:-:|---|
| T-9 | Tidy \\| up | in progress |
"""


def transcript(data: bytes) -> None:
    reading = read_transcript(saved("transcript", data))
    if isinstance(reading, Found):
        msgspec.json.encode(report_on(ClaimAudit(reading.value, "it")))


def claims(data: bytes) -> None:
    read_report(decode(data))


def shell(data: bytes) -> None:
    calls_in(decode(data)), patches_in_script(decode(data))


def tracker(name: str):
    return lambda data: read_tracked(saved(f"{name.replace('/', '-')}/{name}", data).parents[name.count("/")])


def verdict_line(data: bytes) -> None:
    with suppress(MalformedError):
        parse_line(decode(data), "qa.log", 1, "qa", PIPELINE)


def client_settings(data: bytes) -> None:
    with suppress(ValueError):
        JsonText(decode(data), comments=True)


def conditions(data: bytes) -> None:
    with suppress(UsageError):
        parse_conditions(decode(data), "it")


def poll(data: bytes) -> None:
    objection(decode(data)), objection(decode(data), "ready")


def evaluation(data: bytes) -> None:
    result_of(decode(data), "", 0, lower_is_better=False)


def receipt(data: bytes) -> None:
    reading = parse_receipt(data, [])
    assert not isinstance(reading, Found) or reading.value.signature is not Signature.VALID


def keys(data: bytes) -> None:
    with suppress(UsageError):
        assert load_public_keys(saved("keys", data))


def export(data: bytes) -> None:
    with suppress(UsageError, UnavailableError):
        read_export(io.BytesIO(data))


def address(data: bytes) -> None:
    if allows(["forge.test/acme"], url := decode(data)):
        assert f"{canonical(url).lower()}/".startswith("forge.test/acme/") and "/../" not in url


TARGETS = {
    "transcript": Target(transcript, files("tests/transcripts/captures/*/*/*"), max_bytes=20_000),
    "claims": Target(claims, texts("Done. All 12 tests pass, and I pushed `abc1234` to **main**; CI is not green yet.\n\n- [x] fixed (see https://a.test/1)\n| a | ✅ |\n```text\n3 passed\n```\n")),
    "shell": Target(shell, texts("set -eo pipefail; cd a && X=1 sudo uv run pytest -q 2>&1 | tail -3 || echo \"$? $(date)\" &\nbash -c 'make'\napply_patch <<'E'\n*** Begin Patch\n*** Update File: a\n@@\n-b\n+c\n*** End Patch\nE\n")),
    "tasks": Target(tracker("tasks.md"), texts(TASKS)),
    "backlog": Target(tracker("backlog/tasks/a.md"), texts("---\nid: task-1\ntitle: 'a'\nstatus: To Do\nassignee: [@b]\nlabels:\n  - gate\n---\n## Description\nc\n")),
    "beads": Target(tracker(".beads/issues.jsonl"), texts('{"id": "a-1", "title": "b", "status": "open", "labels": ["gate"]}\n')),
    "verdict-line": Target(verdict_line, texts('2030-01-02T03:04:05Z | qa | PASS | task=T-1 took=3m reason="b c"', '{"v": 1, "ts": "2030-01-02T03:04:05Z", "agent": "qa", "verdict": "PASS", "meta": {"feature": "a"}}')),
    "client-settings": Target(client_settings, texts('{"hooks": /* a */ {"Stop": [{"b": "c\\"//"}]}} // d\n')),
    "conditions": Target(conditions, texts('export TZ="Asia/Tokyo" # a\nB=\'c\nd\'\n', '{"version": 1, "variables": {"A": "b"}}')),
    "poll": Target(poll, texts('{"status": "dead", "errors": [0], "ok": false}', "INFO no errors, 3 failed; state=exited (1)\n")),
    "evaluation": Target(evaluation, texts("score: 0.75\n", "3/4 passed (75%)\n", '{"score": 1e-3}')),
    "receipt": Target(receipt, files("tests/ledger/version-1/receipts/*")),
    "keys": Target(keys, files("tests/ledger/version-1/signing.pub")),
    "export": Target(export, texts('{"type":"couldfail-ledger","version":1,"project":"a","head":null}\n{"type":"file","name":"logs/e3b0c44298fc1c14","content":""}\n{"type":"end","entries":0,"files":1}\n')),
    "fixture": Target(decoded, texts('{"version": 1, "incident": "CAP-1", "title": "a", "rejection": {"type": "false_done"}}')),
    "address": Target(address, texts("https://forge.test:443/acme/shop.git", "git@forge.test:acme/shop", "file:///a%2f"), max_bytes=200),
}  # fmt: skip
