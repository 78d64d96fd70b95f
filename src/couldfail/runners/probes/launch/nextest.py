"""Runs `cargo nextest run`, and logs the cases of its JUnit report as cargo's."""

import json
import os
import re
import time
from collections.abc import Callable
from functools import partial
from pathlib import Path
from typing import Any
from xml.etree import ElementTree

from couldfail.runners.probes.launch.cargo import marks_for, run_marked, without, workspace_of
from couldfail.runners.probes.launch.cargo_targets import narrowed, packages_of
from couldfail.runners.probes.launch.session import Session, become, relay, show

_SWITCHES = ("--no-fail-fast", "--nff", "--fail-fast", "--ff", "--no-capture", "--nocapture", "--cargo-quiet")
_OPTIONS = ("--max-fail", "--target-dir", "--color", "--status-level")
_STARTING = re.compile(r" *Starting (\d+) tests? across")
_SKIPPED = re.compile(r"^ *SKIP \[.*?\] (?:\(.*?\) )?(\S+) +(\S+)$", re.M)
_COMPILE_ERROR = re.compile(r"^error(?:\[\w+\])?: .*\n +--> (?:.+\n)+", re.M)
_NOT_COMPILED = re.compile(r'^error: could not compile `(\S+)`(?: \((\w+)(?: "(.+?)")?)?', re.M)


def main(cargo: list[str], arguments: list[str]) -> int:
    split = arguments.index("--") if "--" in arguments else len(arguments)
    if not {"run", "r"} & set(arguments[:split]):
        become([*cargo, "nextest", *arguments])
    session = Session("cargo")
    flags = [*without(arguments[:split], _SWITCHES, _OPTIONS), "--no-fail-fast", "--color=never", "--status-level=skip"]
    marks = marks_for(session, flags)
    if not session.report:
        become([*cargo, "nextest", *flags, *arguments[split:]])
    session.log(event="launch")
    workspace = workspace_of(cargo, flags)
    session.log(event="workspace", path=workspace.get("workspace_root", os.getcwd()))
    settings = Path(session.folder, "nextest.toml")
    report = json.dumps(os.path.join(session.folder, "nextest.xml"), ensure_ascii=False)
    settings.write_text(f"[profile.default.junit]\npath = {report}\n")
    runs: list[list[str]] = [[]]
    if session.select is not None and (packages := packages_of(workspace, flags)) is not None:
        os.environ["NEXTEST_NO_TESTS"] = "pass"
        files = [os.path.join(session.root, path) for path in session.select]
        runs = [run for run in narrowed(packages, flags, files) if run != ["--doc"]]
    flags.append(f"--tool-config-file=couldfail:{settings}")
    commands = [[*cargo, "nextest", *flags, *run, *arguments[split:]] for run in runs]
    code = max((run_marked(session, marks, partial(_run, session, each, workspace)) for each in commands), default=0)
    marks.record()
    session.log(event="end")
    return code


def _binary(package: str, kind: str, name: str) -> str:
    """As nextest names it."""
    if kind == "test":
        return f"{package}::{name}"
    return f"{package}::{kind}/{name}" if kind in ("bin", "bench", "example") else package


def _run(session: Session, command: list[str], workspace: dict[str, Any], on_built: Callable[[bool], None]) -> int:
    roots = {
        _binary(package["name"], target["kind"][0], target["name"]): target["src_path"]
        for package in workspace.get("packages", ())
        for target in package["targets"]
        if target["kind"] != ["custom-build"]
    }
    lines: list[str] = []
    announced, started = None, time.time()

    def on_output(line: str) -> None:
        nonlocal announced
        if announced is None and (starting := _STARTING.match(line)):
            announced = int(starting[1])
            on_built(True)
        lines.append(line)
        show(line)

    code = relay(command, on_output)
    output = "".join(lines)
    if announced is None:
        session.log(event="output", text=output)
        for found in _NOT_COMPILED.finditer(output) if (errors := "".join(_COMPILE_ERROR.findall(output))) else ():
            session.log(event="compile-error", path=roots.get(_binary(*found.groups("")), ""), text=errors)
    elif (logged := _log_report(session, workspace, roots, started)) < announced:
        session.log(event="short", text=f"nextest reported {logged} of its {announced} tests")
    for binary, name in dict.fromkeys(_SKIPPED.findall(output)):
        session.log(event="case", path=roots.get(binary, binary), name=name, status="skipped", text="ignored")
    session.log(event="exit", code=code)
    return code


def _log_report(session: Session, workspace: dict[str, Any], roots: dict[str, str], started: float) -> int:
    """The project's own place for the report counts before ours."""
    stores = (Path(workspace.get("workspace_root", ""), "target"), Path(workspace.get("target_directory", "")))
    files = [*Path(session.folder).glob("nextest.xml"), *(file for s in stores for file in s.glob("nextest/**/*.xml"))]
    fresh = next((file for file in files if file.stat().st_mtime > started), None)
    cases = (
        [case for case in ElementTree.parse(fresh).iter("testcase") if case.find("skipped") is None] if fresh else []
    )
    for case in cases:
        failure = next((each for each in case if each.tag in ("failure", "error")), None)
        printed = "\n".join(case.findtext(stream) or "" for stream in ("system-out", "system-err")).strip()
        session.log(
            event="case",
            path=roots.get(case.get("classname", ""), case.get("classname")),
            name=case.get("name"),
            status="passed" if failure is None else "failed",
            text="" if failure is None else _with_cause(failure, printed),
            seconds=float(case.get("time") or 0),
            attempts=sum(each.tag.startswith(("flaky", "rerun")) for each in case),
        )
    return len(cases)


def _with_cause(failure: ElementTree.Element, printed: str) -> str:
    """A test that was ended by a signal or a time limit has printed nothing of that."""
    text = printed or failure.text or ""
    return text if "panic" in text else f"Error: {failure.get('type')}\n{text}"
