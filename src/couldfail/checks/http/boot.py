"""The `start` key: from the work's tree to a server that listens, or to whose fault it is that none does."""

import posixpath
import re
from collections.abc import Callable
from typing import Any

from msgspec.structs import replace

from couldfail.checks.context import CheckContext
from couldfail.checks.http.cleanup import closed_even_at_exit
from couldfail.checks.http.server import Server, tail_of, telling_line, turn_on
from couldfail.checks.http.variables import Variables
from couldfail.core.errors import UnavailableError
from couldfail.core.kinds.http import HttpSpec
from couldfail.core.report import Evaluation, Finding, Level
from couldfail.core.text import one_line
from couldfail.core.verdict import Control, Observation, Outcome
from couldfail.engine.scratch import Scratch
from couldfail.runners.infrastructure import missing_in
from couldfail.sandbox.refusals import Refusal
from couldfail.workspace.ports import answers, free_port
from couldfail.workspace.web import is_loopback, origin_of

START_SECONDS = 60
SETUP_SECONDS = 1200
_KILLED = (-9, 137)
_MANIFEST = re.compile(r"(^|/)(requirements[^/]*\.(txt|in)|pyproject\.toml|setup\.(py|cfg)|Pipfile|package\.json)$")
_PORT_TAKEN = re.compile(r"(?i)address already in use|EADDRINUSE|port is already (in use|allocated)")


def with_server(
    check_id: str, spec: HttpSpec, context: CheckContext, ask: Callable[[Variables], Evaluation]
) -> Evaluation:
    if not context.trusted and spec.variables_passed_on():
        spec = replace(spec, env=())
    with context.scratch(check_id, spec) as scratch, closed_even_at_exit() as held:
        scratch.prepare(context.work, "booting the server", broken=False)
        own = {name: scratch.env[name] for name in (*spec.variables_set(), "COULDFAIL_SLOT")}
        spare = held.enter_context(free_port())
        # Through `env`, a contract that only the work has could put any variable into a request.
        indirect = [name for name, value in spec.variables_set().items() if "${" in value and not context.trusted]
        readable = {name: value for name, value in own.items() if name not in indirect and value != "{port}"}
        variables = Variables({"PORT": str(spare)} | readable, trusted=context.trusted)
        host, port = _address(spec, variables)
        scratch.env |= {"PORT": own.get("PORT", str(port)), "COULDFAIL_COMMIT": context.commit or ""}
        scratch.env.setdefault("PYTHONUNBUFFERED", "1")
        scratch.env |= {name: value.replace("{port}", str(port)) for name, value in own.items()}
        if port != spare:
            held.enter_context(turn_on(port, scratch))
        _require_free(host, port)
        if failed := scratch.set_up(SETUP_SECONDS):
            command, ran = failed
            _require_unrefused(ran.refusal)
            how = f"hit its limit of {ran.stopped}" if ran.stopped else f"failed with exit code {ran.code}"
            what = f"the setup command `{one_line(command, 60)}` {how}"
            return _not_up(what, ran.output, None if ran.stopped else ran.code, scratch, context, command)
        _require_free(host, port)
        command = re.sub(r"(?<!\$)\{port\}", str(port), spec.start or "")
        server = Server(scratch, command, host, port)
        held.callback(server.end)
        seconds = spec.start_timeout or spec.timeout or START_SECONDS
        if server.listens_within(seconds):
            evaluation = ask(variables)
            if not evaluation.observation.passed:
                _require_unrefused(scratch.refusal_behind(server.output()))
            # Something else may have taken the port while the server was booting.
            if not (server.exit_code and _PORT_TAKEN.search(server.output())):
                return _with_log(evaluation, server.output(), scratch)
        _require_unrefused(scratch.refusal_behind(server.output()))
        code = server.exit_code
        what = f"the server {'crashed on boot' if code else 'ended before it listened'} (exit code {code})"
        if server.crashed_under_reloader:
            what, code = "the server crashed on boot", 1
        elif code is None:
            what = f"the server did not listen on {host}:{port} within the limit of {seconds:g} s"
        return _not_up(what, server.output(), code, scratch, context, command)


def _address(spec: HttpSpec, variables: Variables) -> tuple[str, int]:
    addresses = {origin_of(variables.filled(route.url or ""))[1:] for route in spec.all_routes()}
    if len({port for _, port in addresses}) > 1 or not all(is_loopback(host) for host, _ in addresses):
        raise UnavailableError("with start, all routes must be on one loopback port")
    return min(addresses)


def _require_unrefused(refusal: Refusal | None) -> None:
    if refusal:
        raise UnavailableError(f"the server needs {refusal.what}")


def _require_free(host: str, port: int) -> None:
    if answers(host, port):
        raise UnavailableError(
            f"port {port} is in use by something else, whose answers would not be this work's:"
            " stop it, or use {port} in url and start"
        )


def _not_up(
    what: str, output: str, code: int | None, scratch: Scratch, context: CheckContext, command: str
) -> Evaluation:
    tail = tail_of(output, scratch)
    said = one_line(telling_line(tail), 140)
    if code is None:
        step = "Make it listen on the port in url ($PORT), or raise start_timeout."
        observation = Observation(None, f"{what}: {said}" if tail else what, step)
    elif code in _KILLED:
        observation = Observation(None, "the server was killed before it listened", "See to memory, then verify again.")
    elif lacking := _lacking("\n".join(tail), code, context, scratch.spec.dir, command):
        observation = Observation(None, f"the server cannot boot without {lacking}", "Provide it, then verify again.")
    else:
        observation = Observation(False, f"{what}: {said}", f"Make `{one_line(command, 80)}` work on a clean copy.")
    evidence: dict[str, Any] = {"routes_passed": 0, "routes_tried": 0}
    evaluation = Evaluation(observation, Control(Outcome.NOT_RUN), evidence=evidence, executed=code not in (126, 127))
    return _with_log(evaluation, output, scratch)


def _lacking(tail: str, code: int, context: CheckContext, folder: str, command: str) -> str | None:
    """What the machine lacks, as opposed to what the work lacks."""
    if _PORT_TAKEN.search(tail):
        return "a free port (address already in use)"
    missing = missing_in(tail)
    if not missing:
        return f"a program: {one_line(telling_line(tail.splitlines()), 100)}" if code == 127 else None
    if missing.package:
        # A package that nothing declares would be missing on every machine.
        manifests = context.work.texts(filter(_MANIFEST.search, context.work.paths)).values()
        name = re.escape(missing.package).replace("_", "[-_]")
        is_declared = any(re.search(rf"(?i)(?<![\w-])(py|python-)?{name}(?![a-z])", text) for text in manifests)
        own = {posixpath.splitext(part)[0] for path in context.base.paths for part in path.split("/")}
        is_run = re.search(rf"-m +{name}\b", command)
        return missing.what if (is_declared or is_run) and missing.package not in own else None
    program = missing.what.removeprefix("the program ")
    was_the_projects = "/" in program and posixpath.normpath(posixpath.join(folder, program)) in context.base
    return None if was_the_projects else missing.what


def _with_log(evaluation: Evaluation, output: str, scratch: Scratch) -> Evaluation:
    log, digest = scratch.keep(output)
    evidence, findings = evaluation.evidence | {"log": log, "log_sha256": digest}, evaluation.findings
    if not evaluation.observation.passed and (tail := tail_of(output, scratch)):
        evidence["log_tail"] = tail
        shown = " | ".join(one_line(line, 160) for line in tail[-8:])
        level = Level.BLOCK if evaluation.observation.passed is False else Level.NOTICE
        findings += (Finding("server-log", level, None, None, f"the log ends: {shown}"),)
    return replace(evaluation, evidence=evidence, findings=findings)
