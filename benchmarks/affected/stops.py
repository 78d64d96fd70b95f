"""Times stops through the hook, each beside the peer's run on the same edit in a checkout of its own."""

import json
import subprocess
import time
from base64 import b64decode
from collections.abc import Iterator
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

import psutil
from msgspec.structs import replace

from benchmarks.speed.measure import COULDFAIL, GIT, Cost, cost
from couldfail.gate.idle import sessions_folder
from couldfail.gate.session import lane_of, save, sessions_in
from couldfail.syntax.mutants import Mutant, apply
from couldfail.verification import background
from couldfail.workspace.git import Repository

_NOTHING_SELECTED = 5


@dataclass(frozen=True)
class Pair:
    ours: float | None
    """None where the stop ended with no decision on the affected tests."""
    peer: float


@dataclass
class Bench:
    root: Path
    peer_root: Path
    peer: str
    bail: str
    """The peer's option to end at the first failure."""
    turn: int = 0
    session: int = field(default_factory=time.time_ns)
    """An id from an earlier run would resume that session, with its base."""

    def hook(self, event: str, said: str = "") -> Cost:
        self.turn += 1
        payload = {
            "session_id": f"bench{self.session}",
            "cwd": str(self.root),
            "hook_event_name": event,
            "source": "startup",
        }
        payload |= {"prompt_id": str(self.turn), "last_assistant_message": said}
        (file := self.root.parent / f"{self.root.name}.json").write_text(json.dumps(payload))
        return cost([*COULDFAIL, "hook", "claude"], self.root, stdin=file)

    def run_peer(self, *, bails: bool = False) -> Cost:
        return cost(["/bin/sh", "-c", f"{self.peer} {self.bail}" if bails else self.peer], self.peer_root)

    def wait_until_idle(self, seconds: float) -> None:
        """For what works ahead, as an agent's own thinking would."""
        end = time.monotonic() + seconds
        while time.monotonic() < end:
            before = self._cpu_seconds()
            time.sleep(2)
            if 0 <= self._cpu_seconds() - before < 0.25:
                return

    def _cpu_seconds(self) -> float:
        # One listing, as any of them may end meanwhile.
        processes = [each.info for each in psutil.process_iter(["pid", "ppid", "cmdline", "cpu_times"])]
        family = {each["pid"] for each in processes if str(self.root) in (each["cmdline"] or ())}
        while children := {each["pid"] for each in processes if each["ppid"] in family} - family:
            family |= children
        return float(sum(sum(each["cpu_times"][:2]) for each in processes if each["pid"] in family))

    def regressions(self, faults: Iterator[Mutant], wanted: int) -> Iterator[tuple[Mutant, Pair]]:
        """The stop follows the edit at once. A fault on which the peer's run passes is left out."""
        old_code = self.run_peer().code
        while wanted:
            fault = next(faults)
            text = (self.root / fault.path).read_text()
            (self.peer_root / fault.path).write_text(apply(text, fault))
            peer = self.run_peer(bails=True)
            (self.peer_root / fault.path).write_text(text)
            self.run_peer()
            if peer.code == 1 and old_code in (0, _NOTHING_SELECTED):
                self.wait_until_idle(60)
                (self.root / fault.path).write_text(apply(text, fault))
                stop = self.hook("Stop", "Done.")
                (self.root / fault.path).write_text(text)
                background.stop_if_outdated(Repository(self.root), "")
                checks = self.last_report()["checks"] if '"block"' in stop.output else []
                is_decided = any(each["kind"] == "tests" and each["verdict"] == "contradicted" for each in checks)
                self.new_session()
                wanted -= 1
                yield fault, Pair(stop.wall if is_decided else None, peer.wall)

    def fix(self, fault: Mutant, patience: float) -> Pair:
        """The fault is committed first, so that taking it out is a fix which old tests show."""
        text = (self.root / fault.path).read_text()
        self._write(fault.path, apply(text, fault))
        self._commit()
        self.new_session()
        self.run_peer()
        self.wait_until_idle(patience)
        self._write(fault.path, text)
        started = time.time()
        stop = self.hook("Stop", "Fixed it.")
        report = self.last_report()
        suites = [each["evidence"] for each in report["checks"] if each["kind"] == "tests" and each["id"] != "browser"]
        ends = [each.get("affected_ended", None if each.get("cut_short") else started + stop.wall) for each in suites]
        ours = max(ends) - started if all(ends) and min(ends) > started else None
        background.stop_if_outdated(Repository(self.root), "")
        peer = self.run_peer()
        self._commit()
        return Pair(ours, peer.wall)

    def new_session(self) -> None:
        """It starts before the last one goes, so that the warm runners stay."""
        last, self.session = self.session, self.session + 1
        for stem, session in sessions_in(str(self.root), within_seconds=86_400):
            # Or the next session would take its job over.
            background.stop(Repository(self.root), lane_of(session, subagents=False))
            save(stem, replace(session, pending=None))
        self.hook("SessionStart")
        for file in Path(sessions_folder(str(self.root))).glob(f"bench{last}-*"):
            file.unlink()

    def _write(self, path: str, text: str) -> None:
        for root in (self.root, self.peer_root):
            (root / path).write_text(text)

    def _commit(self) -> None:
        for root in (self.root, self.peer_root):
            subprocess.run([*GIT, "commit", "-qam", "bench"], cwd=root, check=True)

    def last_report(self) -> dict[str, Any]:
        entries = cost([*COULDFAIL, "log", "--json", "--limit=9"], self.root).report["entries"]
        receipt = next(entry["receipt"] for entry in entries if entry["kind"] == "verdict")
        return dict(json.loads(b64decode(json.loads(Path(receipt).read_text())["payload"]))["predicate"]["report"])
