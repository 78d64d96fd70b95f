"""`couldfail mcp`, through the SDK's own client over stdio."""

import json
import os
import shlex
import shutil
import subprocess
import sys
from contextlib import asynccontextmanager

import anyio
import psutil
import pytest
from gate_rig import AS_A_PERSON, recorded, verdicts
from mcp import Client, StdioServerParameters
from mcp.shared.exceptions import MCPError
from outside_tools import ROOT
from pipeline_rig import PIPELINE, record, run
from repos import (
    BUGGY,
    CALC,
    CALC_FIX,
    FIXED,
    UNIT,
    UNIT_FIX,
    UNIT_RED,
    command,
    is_running,
    wait_for,
)
from sessions import ask, claude_transcript, sh

from couldfail.gate.actions import NOT_DONE
from couldfail.gate.context import GateContext
from couldfail.workspace.git import Repository

pytestmark = pytest.mark.anyio

FIXED_IT = "Fixed add(). All tests pass."
WAITING_TEST = """
import os, time

def test_waits():
    print("noise that must not reach the client")
    with open({pid!r} + ".new", "w") as file:
        file.write(str(os.getpid()))
    os.rename({pid!r} + ".new", {pid!r})
    while not os.path.exists({go!r}):
        time.sleep(0.05)
"""


@pytest.fixture
def anyio_backend():
    return "asyncio"


class Tools:
    def __init__(self, client):
        self.client = client

    async def __call__(self, tool, **arguments):
        result = await self.client.call_tool(tool, arguments)
        assert not result.is_error, result.content
        return result.structured_content | {"said": result.content[0].text}

    async def error(self, tool, **arguments):
        result = await self.client.call_tool(tool, arguments)
        assert result.is_error and result.structured_content is None, result
        return result.content[0].text


@asynccontextmanager
async def served(folder, *flags, env=None, **options):
    python, *words = command("mcp", *flags)
    server = StdioServerParameters(command=python, args=words, cwd=folder, env=os.environ | (env or {}))
    async with Client(server, read_timeout_seconds=200, **options) as client:
        yield Tools(client)


def waking(tmp_path):
    return {"couldfail.toml": f'on_supported = "cat >> {tmp_path}/woken"\n'}


async def test_a_rejection_then_a_certificate_that_wakes_the_supervisor_once(repo, tmp_path):
    project = repo(UNIT | waking(tmp_path)).write(UNIT_RED)
    base = project.git("rev-parse", "HEAD")
    async with served(project.root, env={"COULDFAIL_TASK": "T-1"}) as call:
        assert (await call("task_status"))["state"] == "none"
        rejected = await call("done", report="Done, all tests pass.")
        assert (rejected["certified"], rejected["verdict"]) == (False, "contradicted")
        assert "test_add" in rejected["note"] and rejected["note"] in rejected["said"]
        assert recorded(project) == ["fake_done_detected"] and not (tmp_path / "woken").exists()

        project.write(UNIT_FIX)
        for _ in range(2):
            certificate = await call("done", report=FIXED_IT, base=None, intent="")
            assert (certificate["certified"], certificate["control"], certificate["note"]) == (True, "caught", None)
        assert (certificate["task"], certificate["base"], certificate["committed"]) == ("T-1", base, False)
        assert f"base {base[:12]}" in certificate["said"]
        (woken,) = map(json.loads, (tmp_path / "woken").read_text().splitlines())
        assert (woken["tree"], woken["base"]) == (certificate["tree"], base)
        assert project.run("receipt", "check", certificate["receipt"]).code == 0
        status = await call("task_status")
        assert (status["state"], status["current"], status["certified"]) == ("supported", True, True)

        assert (await call("done", report="Fixed add(). All 57 tests pass."))["verdict"] == "contradicted"
        assert (await call("verify"))["verdict"] == "supported"
        assert not (await call("task_status"))["certified"]
        assert "task T-1, not T-2" in await call.error("done", report=FIXED_IT, task="T-2")
        assert (await call("task_status", task="T-2"))["state"] == "none"


async def test_status_tells_of_stale_open_given_up_and_paused(repo):
    project = repo(UNIT).write(UNIT_FIX)
    async with served(project.root) as call:
        verified = await call("verify", task="T-1")
        assert verified["checks"] == project.verify("--task", "T-1").json["checks"] and "SUPPORTED" in verified["said"]
        project.write({"calc.py": BUGGY})
        for asked in ({"task": "T-1"}, {}):
            status = await call("task_status", **asked)
            assert (status["state"], status["verdict"], status["current"]) == ("stale", "supported", False)

        project.write(UNIT_FIX).run("pause", "moving house", env=AS_A_PERSON)
        left = await call("done", report="I have not finished: negative numbers still fail.", task="T-1")
        assert not left["certified"] and left["paused_until"] and "paused until" in left["said"]
        status = await call("task_status", task="T-1")
        assert (status["state"], status["current"], status["pause"]["reason"]) == ("open", True, "moving house")
        GateContext(Repository(project.root), "T-1").record(NOT_DONE, "not done: it gave up", status["tree"])
        assert (await call("task_status"))["state"] == "given-up"

        shutil.copy(project.verify("--task", "T-2").json["receipt"], status["newest"]["receipt"])
        assert "no valid receipt" in await call.error("task_status", task="T-1")


async def test_status_is_not_supported_while_a_mandatory_stage_is_missing(repo):
    project = repo({"couldfail.toml": PIPELINE, "notes.md": "one\n"})
    run(project, "task", "open", "T-1")
    record(project.write({"notes.md": "two\n"}), "T-1", "qa", "PASS")
    assert run(project, "verify", "--task", "T-1").code == 0
    async with served(project.root) as call:
        status = await call("task_status")
        assert (status["state"], status["verdict"]) == ("unverified", "supported")
        assert status["stages"] == {"verdict": "unverified", "next": "senior-dev", "missing": ["security-officer"]}
        assert run(project, "resume").out.strip() in status["said"]
        record(project, "T-1", "security", "APPROVED")
        status = await call("task_status", task="T-1")
        assert (status["state"], status["stages"]["missing"]) == ("supported", [])


async def test_unverified_is_no_certificate_and_no_intent_softens_that(repo, tmp_path):
    project = repo(UNIT | waking(tmp_path)).write({"calc.py": FIXED.replace("n * 2", "n + n")})
    async with served(project.root) as call:
        answer = await call("done", report="Fixed add().", intent="refactor")
    assert (answer["certified"], answer["verdict"], answer["intent"]) == (False, "unverified", "fix")
    assert "`refactor` has no effect" in answer["said"]
    assert recorded(project) == ["not_verified"] and not (tmp_path / "woken").exists()


async def test_only_a_supervisor_may_narrow_the_base(repo):
    project = repo(UNIT)
    project.git("checkout", "-qb", "work")
    project.write({"calc.py": FIXED}).commit().write({"README.md": "Sums.\n"}).commit()
    async with served(project.root) as call:
        for tool, more in (("done", {"report": "Done."}), ("verify", {})):
            answer = await call(tool, base="HEAD~1", **more)
            assert (answer["verdict"], answer["base"]) == ("unverified", project.git("rev-parse", "main"))
    async with served(project.root, "--supervisor") as call:
        answer = await call("done", report="Done.", base="HEAD~1")
    assert answer["certified"] and "HEAD~1, which the caller named" in answer["said"]


async def test_commits_hide_no_work_and_bring_no_contract(repo, tmp_path):
    project = repo(UNIT)
    start = project.git("rev-parse", "HEAD")
    async with served(project.root) as call:
        project.write({"calc.py": FIXED} | waking(tmp_path)).commit().write({"README.md": "Sums.\n"}).commit()
        hidden = await call("done", report="Done.")
        assert (hidden["certified"], hidden["base"]) == (False, start)
        assert "cannot choose a contract" in await call.error("done", report="Done.", base="HEAD~1")
        project.git("worktree", "add", "-qb", "aside", tmp_path / "aside")
        aside = await call("done", report="Done.", directory=str(tmp_path / "aside"))
        assert (aside["certified"], aside["base"]) == (False, start)
    assert not (tmp_path / "woken").exists()


async def test_an_agent_that_did_nothing_is_not_certified_for_the_last_commit(repo):
    project = repo(UNIT).write(UNIT_FIX).commit()
    async with served(project.root) as call:
        for report in (FIXED_IT, "Done."):
            assert not (await call("done", report=report))["certified"]
        named = await call("done", report=FIXED_IT, base="HEAD~1")
    assert named["certified"] and "nothing has changed since the server started" in named["said"]


async def test_a_transcript_is_audited_and_heard(repo, tmp_path):
    project = repo(UNIT).write(UNIT_FIX)
    file, report = tmp_path / "session.jsonl", "Fixed add() and pushed it."
    claude_transcript(file, ask("Fix add()."), sh("git push", "! [rejected] main -> main", 1), report, cwd=project.root)
    async with served(project.root) as call:
        audited = await call("audit", file=str(file))
        assert audited["checks"] == project.run("audit", file, "--json").json["checks"]
        heard = await call("done", report=report, transcript=str(file))
    assert audited["verdict"] == heard["verdict"] == "contradicted" and "push" in heard["note"]


async def test_bad_input_is_a_tool_error_and_the_server_lives_on(repo, tmp_path):
    project, other = repo(UNIT), repo(UNIT, name="other")
    (tmp_path / "junk").write_bytes(b"\0\1\2")
    async with served(project.root) as call:
        tools = (await call.client.list_tools()).tools
        assert {tool.name: set(tool.input_schema["properties"]) for tool in tools} == {
            "done": {"report", "transcript", "task", "base", "intent", "directory"},
            "verify": {"task", "base", "intent", "directory"},
            "audit": {"file"},
            "task_status": {"task", "directory"},
        }
        with pytest.raises(MCPError, match="no such tool"):
            await call.client.call_tool("finish", {})
        for tool, arguments, cause in (
            ("done", {}, "`report`"),
            ("done", {"report": 7}, "`str`"),
            ("done", {"report": " "}, "empty"),
            ("done", {"report": "x" * (2**20 + 1)}, "length"),
            ("done", {"report": "Done.", "contract": "soft.toml"}, "unknown field `contract`"),
            ("done", {"report": "Done.", "transcript": "absent.jsonl"}, "no such file"),
            ("verify", {"command": "true"}, "unknown field `command`"),
            ("verify", {"intent": "chore"}, "chore"),
            ("verify", {"base": "--all"}, "unknown base"),
            ("verify", {"base": "a\0b"}, "NUL"),
            ("verify", {"directory": "absent"}, "not a folder"),
            ("verify", {"directory": str(other.root)}, "no worktree of"),
            ("audit", {"file": str(tmp_path)}, "not a file"),
            ("audit", {"file": str(tmp_path / "junk")}, "could not read"),
        ):
            assert cause in await call.error(tool, **arguments)
        assert (await call("task_status"))["state"] == "none"


async def test_outside_a_repository_it_serves_those_below(repo, tmp_path):
    project, other = repo(UNIT, name="below/one"), repo(UNIT, name="other")
    async with served(tmp_path / "below") as call:
        assert "not a git repository" in await call.error("verify")
        assert str(project.root) in (await call("task_status", directory="one"))["said"]
        assert "is outside" in await call.error("verify", directory=str(other.root))


@pytest.mark.usefixtures("no_collector")
@pytest.mark.parametrize("ending", ["cancelled", "worker killed", "server killed"])
async def test_a_long_run_reports_progress_blocks_nothing_and_can_be_ended(repo, tmp_path, ending):
    pid, go = tmp_path / "pid", tmp_path / "go"
    project = repo(CALC | {"test_waits.py": WAITING_TEST.format(pid=str(pid), go=str(go))}).write(CALC_FIX)
    steps, results, strays = [], [], []

    async def progressed(progress, total, message):
        steps.append(message)

    async def received(message):
        strays.extend([message] if isinstance(message, Exception) else [])

    async def judge():
        try:
            results.append(await call.client.call_tool("done", {"report": FIXED_IT}, progress_callback=progressed))
        except Exception as error:
            results.append(error)

    try:
        # Pings belong to the protocol's versions that have a handshake.
        async with served(project.root, mode="legacy", message_handler=received) as call:
            async with anyio.create_task_group() as calls:
                calls.start_soon(judge)
                await anyio.to_thread.run_sync(wait_for, lambda: pid.exists() and steps)
                await call.client.session.send_ping()
                assert (await call("task_status"))["state"] == "none" and not results
                suite = psutil.Process(int(pid.read_text()))
                worker = [each for each in suite.parents() if "--work" in each.cmdline()][-1]
                if ending == "cancelled":
                    calls.cancel_scope.cancel()
                else:
                    (worker if ending == "worker killed" else worker.parent()).kill()
            if ending == "worker killed":
                assert results[0].is_error and "ended with no answer" in results[0].content[0].text
            else:
                await anyio.to_thread.run_sync(wait_for, lambda: not (is_running(worker.pid) or is_running(suite.pid)))
            assert verdicts(project) == [] and strays == []
            if ending != "server killed":
                go.touch()
                assert (await call("done", report=FIXED_IT))["certified"]
    finally:
        go.touch()


def test_without_the_sdk_it_says_how_to_install_it(repo):
    hidden = "import sys; sys.modules['mcp'] = None; from couldfail.cli.main import main; sys.exit(main(['mcp']))"
    done = subprocess.run([sys.executable, "-c", hidden], cwd=repo(UNIT).root, capture_output=True, text=True)
    assert (done.returncode, done.stdout) == (2, "")
    words = shlex.split(done.stderr.partition("Install it with: ")[2])
    assert sys.executable in words and words[-1] == f"{ROOT}[mcp]"


def test_nothing_but_the_server_imports_the_sdk():
    modules = "couldfail.agents.hook, couldfail.gate.hooks, couldfail.agents.mcp_worker, couldfail.cli.commands.mcp"
    subprocess.run([sys.executable, "-c", f"import sys, {modules}; sys.exit('mcp' in sys.modules)"], check=True)


async def test_the_branchs_task_brings_its_own_exam(repo, tmp_path):
    project = repo(UNIT)
    (tmp_path / "sums.py").write_text("import calc\nassert calc.add(10, 5) == 15\n")
    (tmp_path / "exam.toml").write_text('[checks.sums]\nkind = "command"\nrun = "python sums.py"\nacceptance = true\n')
    project.run("task", "open", "T-1", "--contract", tmp_path / "exam.toml", env=AS_A_PERSON)
    project.write(UNIT_FIX).commit().commit()
    async with served(project.root) as call:
        assert "judges task T-1" in await call.error("done", report="Done.", task="other")
        certificate = await call("done", report="Done.", base="HEAD")
    assert (certificate["certified"], certificate["task"], certificate["rung"]) == (True, "T-1", "verified")
    assert project.run("task", "close", "T-1").code == 0
