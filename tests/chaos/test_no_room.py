"""A state folder that is full or read-only, on a small file system that only the test's own processes see."""

import json
import os
import shlex
import subprocess

import pytest
from launching import command
from outside_tools import require
from repos import UNIT, UNIT_FIX, UNIT_RED

from couldfail.workspace.state import state_home

STEPS = int(os.environ.get("COULDFAIL_KILLS", 4))
COULDFAIL = shlex.join(command())


def confined(mount, script, work):
    argv = [require("bwrap"), "--dev-bind", "/", "/", *map(str, mount), "bash", "-c", script]
    return subprocess.run(argv, cwd=work.root, capture_output=True, text=True, timeout=1200)


@pytest.mark.parametrize(("files", "due"), [(UNIT_RED, 1), (UNIT_FIX, 0)], ids=["broken", "sound"])
def test_a_disk_that_fills_at_any_point_gives_no_wrong_verdict_and_loses_none(repo, tmp_path, files, due):
    work, home = repo(UNIT).write(files), state_home()
    before = work.state()
    # From no room at all to enough, which is some 200 KiB. Each round has new work, and then the room back.
    script = f"""
        {COULDFAIL} verify >/dev/null
        for pages in $(seq 0 {max(1, 60 // STEPS)} 60); do
            echo $pages >notes.md
            cat /dev/zero >{home}/filler 2>/dev/null
            truncate -s -$((pages * 4096)) {home}/filler
            {COULDFAIL} verify --json >{tmp_path}/$pages.json 2>{tmp_path}/$pages.err; short=$?
            rm {home}/filler
            {COULDFAIL} verify >/dev/null; echo $pages $short $?
        done
        rm notes.md
        {COULDFAIL} log --json >{tmp_path}/log; {COULDFAIL} log --check >&2
    """
    ended = confined(["--size", 16 * 2**20, "--tmpfs", home], script, work)
    assert (ended.returncode, work.state()) == (0, before), ended.stderr
    rounds = [list(map(int, line.split())) for line in ended.stdout.splitlines()]
    assert rounds[0][1] == 3
    assert "space" in (tmp_path / "0.err").read_text()
    receipts = {entry["receipt"] for entry in json.loads((tmp_path / "log").read_text())["entries"]}
    for pages, short, with_room in rounds:
        report, said = json.loads((tmp_path / f"{pages}.json").read_text()), (tmp_path / f"{pages}.err").read_text()
        assert (short in (due, 3), with_room) == (True, due), (pages, report)
        assert report["receipt"] in receipts or (short, report["receipt"]) == (3, None)
        assert "crashed" not in said + json.dumps(report), pages


def test_a_read_only_state_folder_can_be_read_and_passes_nothing(repo, tmp_path):
    work = repo(UNIT).write(UNIT_FIX)
    assert work.verify().code == 0
    before = work.write({"notes.md": "more\n"}).state()
    stop = json.dumps(
        {"hook_event_name": "Stop", "session_id": "s", "cwd": str(work.root), "last_assistant_message": "Done."}
    )
    script = f"""
        {COULDFAIL} verify >&2; echo $?
        {COULDFAIL} task open T-1 >&2; echo $?
        {COULDFAIL} log --check >&2; echo $?
        {COULDFAIL} log export {tmp_path}/copy >&2; echo $?
        echo {shlex.quote(stop)} | {COULDFAIL} hook claude >{tmp_path}/told; echo $?
    """
    ended = confined(["--ro-bind", state_home(), state_home()], script, work)
    assert (ended.stdout.split(), work.state()) == (["3", "3", "0", "0", "0"], before), ended.stderr
    assert ("Read-only" in ended.stderr, "crashed" in ended.stderr) == (True, False), ended.stderr
    told = (tmp_path / "told").read_text()
    assert ("Read-only" in told, "supported" in told) == (True, False), told
