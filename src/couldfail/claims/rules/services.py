"""Claims that something is deployed, live or healthy."""

import re
from collections.abc import Callable, Iterator

from couldfail.claims.evidence import ruling
from couldfail.claims.evidence.check_outcome import last_line
from couldfail.claims.evidence.record import TranscriptEvidence
from couldfail.claims.evidence.ruling import Ruling, refuted, shown, unshown
from couldfail.claims.evidence.timeline import CommandCall, line_with
from couldfail.claims.parser.model import Claim
from couldfail.claims.parser.services import may_be_about
from couldfail.core.text import one_line
from couldfail.transcripts.events import CallState

_CLIENTS = frozenset({"curl", "wget", "http", "xh"})
_SUPERVISORS = frozenset({"kubectl", "docker", "docker-compose", "systemctl", "pm2", "supervisorctl"})
_WATCHERS = frozenset({"tail", "journalctl", "logs", "log", "stern", "watch", "grep", "rg"})
_DEPLOYS = (
    r"^(\S*deploy\S*|(\S+ ){1,3}(\S*deploy\S*|publish)|(kubectl|terraform|tofu) apply|helm (upgrade|install)"
    r"|twine upload|pulumi up|vercel( --prod|$)|gh release create"
    r"|docker(-| )compose up|docker push|git push (heroku|dokku))(?!\S)"
)
_READS = frozenset({"cat", "grep", "rg", "ls", "sed", "echo", "head", "tail", "find", "chmod", "cd"})
_STATUS = r"(?:^<? ?HTTP/[\d.]+ |returned error: )([1-5]\d\d)\b"
_WRITTEN_OUT = r"^(?:[A-Za-z_ ]{0,16}[:= ] ?)?([1-5]\d\d)[ \t\r]*$"
_FAULT = (
    r"^(curl: \(\d+\)|wget: )|Connection refused|Bad Gateway|Service Unavailable|Internal Server Error"
    r'|"status": ?"(?i:down|error|unhealthy|degraded|fail\w*)"'
)
_HEALTHY = r'(?i)"(status|ok|healthy)": ?"?(ok|up|healthy|pass|true)\b|\A\s*(ok|healthy|pong)\s*\Z'
_SICK = (
    r"CrashLoopBackOff|ImagePullBackOff|ErrImagePull|OOMKilled|\(unhealthy\)|Restarting \("
    r"|Active: (failed|inactive)|^(failed|inactive)$|\berrored\b|\d/\d+ +Error\b"
)
_NOT_READY = r" 0/\d+ +(Running|Pending|ContainerCreating|Init)|Exited \([1-9]|health: starting"
_WELL = r"\bRunning\b|\(healthy\)|\bUp \d|active \(running\)|^active$|\bonline\b|successfully rolled out"
_NEXT = "Repair it, or say that it is not up."


def is_deployed(claim: Claim, record: TranscriptEvidence) -> Ruling:
    return _of_each(claim, lambda service: _deployed(claim, service, record))


def is_healthy(claim: Claim, record: TranscriptEvidence) -> Ruling:
    return _of_each(claim, lambda service: _healthy(service, record))


def _of_each(claim: Claim, rule: Callable[[str], Ruling]) -> Ruling:
    return min(map(rule, claim.names or ("",)), key=lambda result: (not result.refutes, result.holds))


def _deployed(claim: Claim, service: str, record: TranscriptEvidence) -> Ruling:
    deploys = (step for step in _steps(record) if _deploys(step))
    deploy = next((step for step in deploys if _is_about(service, step)), None)
    if deploy and deploy.exit_code:
        return refuted("red-run", f"{deploy.name} failed", _NEXT, deploy.event, _last_line(deploy, record))
    if deploy and record.runs.authorship.only_echoes(deploy):
        return unshown(ruling.ECHOED, f"{deploy.name} only prints", deploy.event, _last_line(deploy, record))
    answer = next((found for step, found in _answers(service, record) if not deploy or step.at > deploy.at), None)
    if answer and (not answer.holds or deploy or _says_live(claim)):
        result = answer
    elif deploy is None:
        summary = "nothing was deployed" if answer else "nothing was deployed or asked"
        return unshown(ruling.NOTHING_RAN, f"{summary} for {service}" if service else summary)
    elif deploy.exit_code is None:
        running = deploy.call.background or deploy.event.state is CallState.BACKGROUND
        return unshown(
            ruling.LEFT_RUNNING if running else ruling.CUT_OFF,
            f"the end of {deploy.name} does not show",
            deploy.event,
        )
    else:
        result = shown(f"{deploy.name} succeeded", deploy.event, _last_line(deploy, record))
        if _says_live(claim):
            result = result.doubted(
                ruling.UNCONFIRMED, f"{deploy.name} succeeded, but nothing asked whether it answers"
            )
    if deploy and (changed := record.changed_since(deploy.at)):
        return result.doubted(ruling.STALE, f"{changed} changed after {deploy.name}")
    return result


def _healthy(service: str, record: TranscriptEvidence) -> Ruling:
    if answers := list(_answers(service, record)):
        return _by_answers(answers, record)
    for step in (step for step in _steps(record) if _is_about(service, step)):
        if _WATCHERS.intersection(step.call.words[:3]) and re.search(r"log|journal| -[fF]\b", step.event.script):
            if fault := line_with(r"\b(ERROR|FATAL|CRITICAL|Traceback|panic:)", record.timeline.printed(step.at[0])):
                return refuted("red-run", f"{step.name} shows errors", _NEXT, step.event, fault)
            return unshown(
                ruling.SILENCE, f"{step.name} was quiet, as it would be if it saw nothing at all", step.event
            )
    watcher = next(
        (event for _, event in reversed(record.timeline.commands) if event.state is CallState.BACKGROUND), None
    )
    if watcher:
        return unshown(ruling.SILENCE, "a watcher in the background has said nothing, which shows nothing", watcher)
    return unshown(ruling.NOTHING_RAN, f"nothing asked {service or 'the system'} how it is")


def _by_answers(answers: list[tuple[CommandCall, Ruling]], record: TranscriptEvidence) -> Ruling:
    asked, newest = answers[0]
    latest: dict[str, Ruling] = {}
    for step, answer in answers:
        latest.setdefault(" ".join(step.call.operands[-1:]), answer)
    # A request that was refused as wrong on the way to a good answer shows a service that works.
    faults = (answer for answer in latest.values() if answer.refutes and not re.search(r"\b4\d\d\b", answer.quote))
    result = next(faults, newest)
    restart = next((step for step in _steps(record) if step.at > asked.at and _restarts(step)), None)
    return result.doubted(ruling.STALE, f"{restart.name} ran after the last answer") if restart else result


def _restarts(step: CommandCall) -> bool:
    return _deploys(step) or (step.call.program in _SUPERVISORS and "restart" in step.call.words)


def _steps(record: TranscriptEvidence) -> Iterator[CommandCall]:
    """Those of the last turn that ran anything: an answer from an earlier one is old news."""
    timeline = record.timeline
    last = timeline.commands[-1][0] if timeline.commands else 0
    began = max(turn for turn in timeline.turns if turn <= last)
    for index, _ in reversed(timeline.commands):
        if index < began:
            return
        yield from reversed(timeline.steps(index))


def _deploys(step: CommandCall) -> bool:
    asks = {"--dry-run", "--help", "get", "describe", "logs", "status", "list"}.intersection(step.call.words)
    reads = step.call.program in _READS or (step.call.program == "git" and "push" not in step.call.words)
    return not asks and not reads and re.match(_DEPLOYS, step.text[:300]) is not None


def _says_live(claim: Claim) -> bool:
    return (
        re.search(r"\b(live|up|running|serving|accessible|reachable|available|working)\b", claim.quote.lower())
        is not None
    )


def _is_about(service: str, step: CommandCall) -> bool:
    return may_be_about(service, step.call.typed, is_request=step.call.program in _CLIENTS)


def _answers(service: str, record: TranscriptEvidence) -> Iterator[tuple[CommandCall, Ruling]]:
    for step in (step for step in _steps(record) if _is_about(service, step)):
        output = record.timeline.printed(step.at[0])
        if step.call.program in _CLIENTS:
            yield step, _response(step, output)
        elif step.call.program in _SUPERVISORS and not _WATCHERS.intersection(step.call.words) and not _deploys(step):
            if sick := line_with(_SICK, output):
                yield step, refuted("red-run", f"{step.name} shows a fault", _NEXT, step.event, sick)
            elif waiting := line_with(_NOT_READY, output):
                yield step, unshown(ruling.UNCONFIRMED, f"{step.name} shows a part that is not up", step.event, waiting)
            elif well := line_with(_WELL, output):
                yield step, shown(f"{step.name} shows it running", step.event, well)


def _response(step: CommandCall, output: str) -> Ruling:
    """curl exits 0 on a 500 unless it is given -f."""
    name, event = step.name, step.event
    found = re.findall(_STATUS, output, re.M)
    if not found and re.search("http_code|response_code", step.text):
        found = re.findall(_WRITTEN_OUT, output, re.M)
    status = int(found[-1]) if found else 0
    fault = line_with(_FAULT, output)
    if fault or step.exit_code or (status >= 400 and status not in (401, 403)):
        quote = fault or one_line(output) or f"exit code {step.exit_code}"
        return refuted("red-run", f"{name} got no good answer", _NEXT, event, quote)
    strict = step.call.program == "wget" or re.search(r" (-[a-zA-Z]*f[a-zA-Z]*|--fail\S*) ", f"{step.text} ")
    if (strict and step.exit_code == 0) or 200 <= status < 300 or re.search(_HEALTHY, output):
        return shown(f"{name} got an answer", event, one_line(output, 120))
    return unshown(ruling.UNCONFIRMED, f"{name} shows no status", event, one_line(output, 120))


def _last_line(step: CommandCall, record: TranscriptEvidence) -> str:
    return last_line(record.timeline.printed(step.at[0]))
