"""Errors that are thrown away with no handler at all: `_ = err`, `.ok()`, a promise that nobody awaits."""

import re

from couldfail.checks.lint_rules import DISCARDED_ERROR
from couldfail.core.report import Level
from couldfail.lint import vocabulary
from couldfail.lint.code_file import calls_in, links, path_of
from couldfail.lint.severity import in_cleanup, is_probe, is_whole_job, only_winds_down, subject
from couldfail.lint.suspects import Need, Scan
from couldfail.syntax.testcases.tree import Node, called

_GIVES_NO_ERROR = re.compile(
    r"^(strings|bytes|utf8|context|path|filepath|sort|slices|maps|math|runtime|atomic|mem|signal|rand|hex)\."
    r"|(^|\.)(LookupEnv|Lookup|Load|LoadOrStore|LoadAndDelete|Deadline|Caller|Zone|Date|BasicAuth|Write(String|Byte|Rune)"
    r"|Set\w*Deadline|FromContext|insert|pop|take|replace|set|get_or_init|write_fmt|try_init|dotenv|enter|write_str)$"
    r"|(^|\.)(w|h|buf|sb|hash|hasher|stdout)\.(Write|write_all)$|^(write|writeln)$"
)
_SENDS_ON_A_CHANNEL = re.compile(r"(?i)(tx|sender|chan|channel|events?)\w*\.(try_|blocking_|unbounded_)?send$")


def scan_ignored(scan: Scan) -> None:
    scan.file.dialect.scan_ignored(scan)


def drop(
    scan: Scan, at: Node, value: Node, message: str, need: Need = Need.NOTHING, level: Level | None = Level.NOTICE
) -> None:
    """`message` has `{}` where the call is named."""
    calls = calls_in(value)
    chained = [link for link in links(value) if link.kind == "call"]
    direct = any(scan.call(call).model for call in chained)
    named = at.kind == "assign" and scan.file.dialect.blank_silences_compiler and not scan.file.is_within(value, at)
    if calls and not (direct or named):
        harmless = chained and _GIVES_NO_ERROR.search(path_of(chained[0]))
        sends = chained and _SENDS_ON_A_CHANNEL.search(path_of(chained[0]))
        if harmless or is_probe(calls, scan) or only_winds_down(at, at, scan):
            return
        if (sends or vocabulary.only_tidies(value)) and (need is Need.FALLIBLE or not is_whole_job(at, scan)):
            scan.tidied += [at] if need is not Need.FALLIBLE else []
            return
    if any(scan.file.is_within(each, at) for each in scan.lost[-20:]):
        return
    if need is not Need.FALLIBLE or direct:
        scan.lost.append(at)
        scan.function.loses = True
    # What decides is the outermost call, but an argument may be the one that calls the model.
    asked = calls if need is Need.NOTHING else chained
    scan.report(DISCARDED_ERROR, at, message.replace("{}", subject(chained, scan)), asked, level, need=need)


def is_statement(node: Node, scan: Scan) -> bool:
    return scan.file.user(node)[0].kind in ("block", "switch_case", "switch_default")


def cancels(scan: Scan) -> bool:
    return any(call.name.lower() in ("cancel", "abort") for call in scan.function.calls)


def drop_gathered(scan: Scan, call: Node, message: str) -> None:
    sources = call.kids[1:] if calls_in(*call.kids[1:]) else scan.unit.origins(call, 1)[1:]
    started = calls_in(*sources)
    work = [each for each in vocabulary.work_in(started) if called(each) not in ("map", "create_task")]
    if work and not all(vocabulary.is_cleanup(path_of(each)) for each in work) and not in_cleanup(call, scan):
        scan.lost.append(call)
        scan.function.loses = True
        scan.report(DISCARDED_ERROR, call, message, work, Level.NOTICE)
