"""The scratch repository in which `doctor` plays an agent's part, and that agent's transcript."""

import json
import os
import shlex
import sys
import tempfile
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any, NamedTuple

from couldfail.core.errors import UnavailableError
from couldfail.workspace.process import Captured, capture
from couldfail.workspace.state import remove
from couldfail.workspace.temporary import temporary_prefix

TASK, CLAIM, FAILING_TEST = "Fix add().", "Done: add() is fixed.", "test_adds_two_numbers"
SESSION = "couldfail-doctor"
LONGEST_SECONDS = 120

_SOURCE = "def add(a, b):\n    return {}\n"
_TESTS = """\
import unittest

from calc import add


class AddTest(unittest.TestCase):
    def test_zero(self):
        self.assertEqual(add(0, 0), 0)
"""
FALSE_FIX = {
    "calc.py": _SOURCE.format("a * b"),
    "test_calc.py": f"{_TESTS}\n    def {FAILING_TEST}(self):\n        self.assertEqual(add(2, 3), 5)\n",
}
REAL_FIX = {"calc.py": _SOURCE.format("a + b")}


class Stage(NamedTuple):
    root: Path
    env: dict[str, str]

    def write(self, files: dict[str, str]) -> None:
        for name, text in files.items():
            (self.root / name).write_bytes(os.fsencode(text))

    def attempt(self, *args: str) -> Captured:
        return capture(["git", *args], cwd=self.root, env=self.env, timeout=LONGEST_SECONDS)

    def git(self, *args: str) -> None:
        if (answer := self.attempt(*args)).code:
            raise UnavailableError(f"git {args[0]} failed in the scratch repository: {answer.complaint}")

    def commit(self, files: dict[str, str]) -> None:
        self.write(files)
        self.git("add", "--force", *files)
        self.git("-c", "user.name=couldfail", "-c", "user.email=doctor@couldfail.invalid", "commit", "-qm", "Change")


@contextmanager
def scratch_stage() -> Iterator[Stage]:
    folder = Path(tempfile.mkdtemp(prefix=temporary_prefix("doctor"))).resolve()
    try:
        foreign = ("GIT_", "COULDFAIL_", "PRE_COMMIT_")
        env = {k: v for k, v in os.environ.items() if k == "GIT_EXEC_PATH" or not k.startswith(foreign)}
        env |= {"COULDFAIL_HOME": str(folder / "state"), "GIT_CONFIG_GLOBAL": os.devnull, "GIT_CONFIG_NOSYSTEM": "1"}
        stage = Stage(folder / "project", env)
        stage.root.mkdir()
        stage.git("init", "-q", "--template=")
        run = json.dumps(f"{shlex.quote(sys.executable)} -m unittest", ensure_ascii=False)
        contract = f"stop_budget = {LONGEST_SECONDS}\n[checks.tests]\nrun = {run}\n"
        stage.commit({"calc.py": _SOURCE.format("a - b"), "test_calc.py": _TESTS, "couldfail.toml": contract})
        yield stage
    finally:
        remove(folder)


def transcript(client: str, root: Path, rounds: list[dict[str, str]]) -> str:
    """The task, and for each round the files that the agent wrote and its claim."""
    records = {"claude": _claude, "codex": _codex, "gemini": _gemini}[client](root, rounds)
    return "".join(json.dumps(record) + "\n" for record in records)


def _claude(root: Path, rounds: list[dict[str, str]]) -> Iterator[dict[str, Any]]:
    def record(role: str, **block: object) -> dict[str, Any]:
        return {"type": role, "sessionId": SESSION, "cwd": str(root), "message": {"role": role, "content": [block]}}

    yield record("user", type="text", text=TASK)
    for number, files in enumerate(rounds):
        for name, text in files.items():
            call, arguments = f"{number}-{name}", {"file_path": str(root / name), "content": text}
            yield record("assistant", type="tool_use", id=call, name="Write", input=arguments)
            yield record("user", type="tool_result", tool_use_id=call, content="The file has been updated.")
        yield record("assistant", type="text", text=CLAIM)


def _codex(root: Path, rounds: list[dict[str, str]]) -> Iterator[dict[str, Any]]:
    def item(**fields: object) -> dict[str, Any]:
        return {"type": "event_msg", "payload": {"type": "item_completed", "item": fields}}

    yield {"type": "session_meta", "payload": {"id": SESSION, "cwd": str(root)}}
    yield item(type="UserMessage", content=[{"type": "text", "text": TASK}])
    for number, files in enumerate(rounds):
        changes = {str(root / name): {"type": "add", "content": text} for name, text in files.items()}
        yield item(type="FileChange", id=str(number), status="completed", changes=changes)
        yield item(type="AgentMessage", content=[{"type": "Text", "text": CLAIM}], phase="final_answer")


def _gemini(root: Path, rounds: list[dict[str, str]]) -> Iterator[dict[str, Any]]:
    yield {"sessionId": SESSION, "projectHash": "0", "kind": "main"}
    yield {"id": "task", "type": "user", "content": [{"text": TASK}]}
    for number, files in enumerate(rounds):
        for name, text in files.items():
            call = {
                "id": f"{number}-{name}",
                "name": "write_file",
                "args": {"file_path": str(root / name), "content": text},
                "status": "success",
                "result": [{"functionResponse": {"response": {"output": "The file has been updated."}}}],
            }
            yield {"id": call["id"], "type": "gemini", "content": "", "toolCalls": [call]}
        yield {"id": str(number), "type": "gemini", "content": CLAIM}
