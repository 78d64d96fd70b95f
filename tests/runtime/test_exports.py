"""What `import couldfail` gives, to programs and to type checkers."""

import gc
import inspect
import os
import pickle
import re
import shutil
import signal
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor

import msgspec
import pytest
from outside_tools import ROOT
from proof_rig import in_process
from repos import CALC, CALC_FIX

import couldfail

SESSION = ROOT / "examples/shop/session.json"


def python(code):
    done = subprocess.run([sys.executable, "-c", code], capture_output=True, text=True)
    assert done.returncode == 0, done.stderr
    return done.stdout


def test_importing_it_loads_nothing_else():
    code = "import sys; before = set(sys.modules); import couldfail; dir(couldfail); print(*set(sys.modules) - before)"
    assert python(code) == "couldfail\n"


def test_the_names_are_few_and_the_stub_has_the_same():
    typed = (ROOT / "src/couldfail/__init__.pyi").read_text()
    stub = {name: home for home, name in re.findall(r"from (\S+) import (\w+) as", typed)}
    assert sorted(stub) == couldfail.__all__ == [name for name in dir(couldfail) if name[0] != "_"]
    assert len(stub) <= 30
    for name, home in stub.items():
        exported = getattr(couldfail, name)
        assert (exported.__wrapped__ if inspect.ismodule(exported) else exported) is getattr(sys.modules[home], name)
    with pytest.raises(AttributeError, match="'Runn'"):
        couldfail.Runn  # noqa: B018


def test_verify_and_audit_are_functions():
    said = python(
        "import couldfail; from couldfail import verify, audit\n"
        "for call in (verify, couldfail.verify, audit, couldfail.audit):\n"
        "    try: call('/no/such/place')\n"
        "    except couldfail.UsageError as error: print(error)"
    )
    assert said.count("/no/such/place") == 4


def test_they_can_be_patched_inspected_and_pickled(monkeypatch):
    monkeypatch.setattr("couldfail.verification.job.verify", lambda request, progress: request.base)
    assert couldfail.verify(base="main") == "main"
    assert list(inspect.signature(couldfail.verify).parameters)[:2] == ["folder", "base"]
    assert pickle.loads(pickle.dumps(couldfail.audit)) is couldfail.audit


def test_verify_from_a_thread_is_silent_and_gives_the_commands_report(repo, capfd):
    def settings():
        return dict(os.environ), os.getcwd(), gc.get_threshold(), [*map(signal.getsignal, signal.valid_signals())]

    project, before = repo(CALC).write(CALC_FIX), settings()
    with ThreadPoolExecutor(1) as pool:
        report = pool.submit(couldfail.verify, str(project.root), intent="fix").result()
    assert (report.verdict, settings(), tuple(capfd.readouterr())) == ("supported", before, ("", ""))
    printed = in_process(project.root, "verify", "--json", "--intent=fix").json
    assert printed == msgspec.json.decode(msgspec.json.encode(report)) | {"cached": True}
    assert couldfail.verify(project.root, intent="fix", transcript=SESSION).transcripts


@pytest.mark.parametrize(
    "wrong", [{"intent": "fixx"}, {"budget": -1}, {"base": "no-such-ref"}, {"contract": "no.toml"}]
)
def test_wrong_use_raises(repo, wrong):
    with pytest.raises(couldfail.UsageError, match=str(*wrong.values())):
        couldfail.verify(repo(CALC).root, **wrong)


def test_audit_gives_the_commands_report_and_forks_nothing(tmp_path, monkeypatch):
    assert (
        msgspec.json.decode(msgspec.json.encode(couldfail.audit(SESSION)))
        == in_process(ROOT, "audit", "--json", SESSION).json
    )
    for number in range(8):
        shutil.copy(SESSION, tmp_path / f"{number}.json")
    monkeypatch.setattr("concurrent.futures.ProcessPoolExecutor", None)
    assert len(couldfail.audit(tmp_path).transcripts) == 8
    (tmp_path / "junk").write_bytes(b"\0\1\2")
    assert couldfail.audit(tmp_path / "junk").verdict == "unverified"


USERS_FILE = """
from typing import assert_type
import couldfail.verification.job
import couldfail
from couldfail import Report, Run, RunStatus, ToolResult, audit, file_written, postcondition, verify

assert_type(verify("."), Report)
assert_type(couldfail.verify(base="main"), Report)
assert_type(audit("a.json"), Report)

@postcondition(file_written("{name}.txt", size=lambda name: len(name)))
def save(name: str) -> int: return 1

class Shop:
    @postcondition(lambda: True)
    async def sell(self, count: int) -> str: return ""

async def draft(rejection: str | None) -> str: return ""

async def main() -> None:
    assert_type(save("a"), ToolResult[int])
    assert_type((await Shop().sell(1)).value, str)
    async with Run("a", goal=lambda: True) as run:
        assert_type(await run.model(draft, None), str)
        assert_type(await run.until_verified(draft), ToolResult[str | None])
        assert_type(run.until_verified(lambda: 1), ToolResult[int | None])
    save(1)  # wrong
    run.step(save, 1)  # wrong
    run.status = RunStatus.VERIFIED  # wrong
    save("a").status = couldfail.Verdict.SUPPORTED  # wrong
    couldfail.verify(intent="fixx")  # wrong
    couldfail.Runn  # wrong
"""


def test_a_users_file_is_typed(tmp_path):
    (tmp_path / "user.py").write_text(USERS_FILE)
    # From the root, so that the cache which `make test` has just filled is used.
    done = subprocess.run(
        [sys.executable, "-m", "mypy", "--strict", tmp_path / "user.py"], cwd=ROOT, capture_output=True, text=True
    )
    wrong = [number for number, line in enumerate(USERS_FILE.split("\n"), 1) if line.endswith("# wrong")]
    assert [int(number) for number in re.findall(r"user\.py:(\d+): error", done.stdout)] == wrong, done.stdout
