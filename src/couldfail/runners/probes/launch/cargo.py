"""Runs `cargo test`, keeping its build messages, its output and libtest's own record of what passed."""

import json
import os
import re
from collections.abc import Callable
from functools import partial
from pathlib import Path
from typing import Any

from couldfail.runners.probes.launch.cargo_targets import narrowed, packages_of, runs_own_harness, values
from couldfail.runners.probes.launch.marks import Marks
from couldfail.runners.probes.launch.session import Session, ask, become, relay, show

_GLOBAL_WITH_VALUE = ("--color", "--config", "-C", "-Z")


def without(words: list[str], switches: tuple[str, ...], options: tuple[str, ...]) -> list[str]:
    return [
        word
        for before, word in zip(["", *words], words, strict=False)
        if word not in switches and word.partition("=")[0] not in options and before not in options
    ]


def _subcommand(arguments: list[str]) -> int | None:
    for index, word in enumerate(arguments):
        if not word.startswith(("-", "+")) and (index == 0 or arguments[index - 1] not in _GLOBAL_WITH_VALUE):
            return index
    return None


def main(real: str, arguments: list[str]) -> int:
    position = _subcommand(arguments)
    only_looks = {"--no-run", "--list", "--help", "-h"} & set(arguments)
    if position is not None and arguments[position] == "nextest" and not only_looks:
        from couldfail.runners.probes.launch import nextest

        return nextest.main([real, *arguments[:position]], arguments[position + 1 :])
    if position is None or arguments[position] not in ("test", "t") or only_looks:
        become([real, *arguments])
    session = Session("cargo")
    rest = arguments[position + 1 :]
    split = rest.index("--") if "--" in rest else len(rest)
    cargo = [real, *arguments[:position]]
    flags = ["--no-fail-fast", *without(rest[:split], ("--no-fail-fast",), ("--target-dir",))]
    harness = without(rest[split + 1 :], ("--fail-fast",), ())
    marks = marks_for(session, flags)
    if not session.report:
        become([*cargo, "test", *flags, "--", *harness])

    session.log(event="launch")
    quiet = ("-q", "--quiet", "-v", "-vv", "--verbose")
    cargo = without(cargo, quiet, ("--color",))
    flags = [*without(flags, quiet, ("--color", "--message-format")), "--message-format=json"]
    uncaptured = ("--nocapture", "--no-capture", "--show-output")
    harness = without(harness, (*quiet, *uncaptured), ("--color", "--format", "--logfile"))
    os.environ.update(CARGO_TERM_COLOR="never", CARGO_TERM_QUIET="false", CARGO_TERM_VERBOSE="false")
    os.environ["RUST_TEST_NOCAPTURE"] = "0"

    workspace = workspace_of(cargo, flags)
    packages = packages_of(workspace, flags)
    recorded = bool(workspace) and _can_record(cargo, flags, workspace)
    session.log(event="workspace", path=workspace.get("workspace_root", os.getcwd()), recorded=recorded)
    runs: list[list[str]] = [[]]
    if session.select is not None and packages is not None:
        runs = narrowed(packages, flags, [os.path.join(session.root, path) for path in session.select])
    # One run for each selected target, as cargo runs nothing once any of them fails to compile.
    commands = [[*cargo, "test", *flags, *run, "--", *harness] for run in runs]
    code = max(
        (run_marked(session, marks, partial(_run, session, command, recorded)) for command in commands), default=0
    )
    marks.record()
    session.log(event="end")
    return code


def marks_for(session: Session, flags: list[str]) -> Marks:
    marks = Marks(session, ".rs")
    measures = "instrument-coverage" in os.environ.get("RUSTFLAGS", "") + os.environ.get("CARGO_ENCODED_RUSTFLAGS", "")
    if not session.report or measures or values(flags, "--target") or "CARGO_BUILD_TARGET" in os.environ:
        marks.drop()
    return marks


def workspace_of(cargo: list[str], flags: list[str]) -> dict[str, Any]:
    manifest = [f"--manifest-path={path}" for path in values(flags, "--manifest-path")]
    described = ask([*cargo, "metadata", "--no-deps", "--format-version=1", *manifest])
    return dict(json.loads(described)) if described else {}


def _can_record(cargo: list[str], flags: list[str], workspace: dict[str, Any]) -> bool:
    """Whether every test binary will take `--logfile` and can reach our pipe."""
    folders = [folder / ".cargo" for folder in (Path.cwd(), *Path.cwd().parents)]
    folders.append(Path(os.environ.get("CARGO_HOME") or Path.home() / ".cargo"))
    configs = [file for folder in folders for name in ("config", "config.toml") if (file := folder / name).is_file()]
    wrapped = (
        values(flags, "--target")
        or any("runner" in word for word in values(cargo + flags, "--config"))
        or any(re.fullmatch(r"CARGO_TARGET_.*_RUNNER", name) for name in os.environ)
        or any(re.search(rb"\brunner\s*=", file.read_bytes()) for file in configs)
    )
    if wrapped or any(runs_own_harness(package, flags) for package in workspace["packages"]):
        return False
    # The flag is deprecated, so ask this toolchain's libtest whether it is still there.
    toolchain = [word for word in cargo[1:2] if word.startswith("+")]
    return "--logfile" in (ask(["rustdoc", *toolchain, "--test", os.devnull, "--test-args=--help"]) or "")


def run_marked(session: Session, marks: Marks, run: Callable[[Callable[[bool], None]], int]) -> int:
    """Cargo has no overlay, so the marks stand in the copy's files until `run` says whether it has built."""
    if not marks.texts():
        return run(lambda success: None)
    built, position = False, session.position()

    def on_built(success: bool) -> None:
        nonlocal built
        built = success
        for path, text in marks.texts("original").items():
            # With its time kept, a cargo that a test starts finds the marked build fresh.
            before = path.stat()
            path.write_bytes(text)
            os.utime(path, ns=(before.st_atime_ns, before.st_mtime_ns))

    for path, text in marks.texts().items():
        path.write_bytes(text)
    try:
        code = run(on_built)
    finally:
        for path, text in marks.texts("original").items():
            path.write_bytes(text)
    if built:
        return code
    show("couldfail: building again, without the marks that show which lines the tests reach\n", error=True)
    session.rewind(position)
    marks.drop()
    return run(lambda success: None)


def _run(session: Session, command: list[str], recorded: bool, on_built: Callable[[bool], None]) -> int:
    building = True

    def on_output(line: str) -> None:
        nonlocal building
        if not (building and line.startswith('{"reason":')):
            if not line.startswith("warning: `--logfile` is deprecated"):
                session.log(event="output", text=line)
                show(line)
            return
        message = json.loads(line)
        if message["reason"] == "build-finished":
            building = False
            on_built(message["success"])
        elif message["reason"] == "compiler-artifact" and message["executable"]:
            session.log(event="binary", path=message["target"]["src_path"], text=message["executable"])
        elif message["reason"] == "compiler-message":
            show(text := message["message"]["rendered"] or "")
            if message["message"]["level"].startswith("error"):
                session.log(event="compile-error", path=message["target"]["src_path"], text=text)

    pipe = os.pipe()
    record = [f"--logfile=/dev/fd/{pipe[1]}"] if recorded else []
    code = relay([*command, *record], on_output, pipes={pipe: lambda line: session.log(event="record", text=line)})
    for end in pipe:
        os.close(end)
    session.log(event="exit", code=code)
    return code
