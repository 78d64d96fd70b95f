"""Whether a check's good news was written by the agent itself."""

import re

from couldfail.claims.evidence.changes import Changes
from couldfail.claims.evidence.purposes import Purpose, is_task, purposes_of, script_of
from couldfail.claims.evidence.timeline import CommandCall, Timeline
from couldfail.claims.evidence.writes import code_of
from couldfail.syntax.shell import calls_in

_CAN_FAIL = r"assert|raise |throw |expect\(|panic|exit\(\s*[^0)\s]|exit +[^0\s]|set -\w*e|\bif |unittest|pytest"
_TASK_FILES = ("package.json", "Makefile", "justfile", "mise.toml", "Taskfile.yml")


class OutputAuthorship:
    def __init__(self, timeline: Timeline, changes: Changes) -> None:
        self._timeline, self._changes = timeline, changes

    def code(self, step: CommandCall) -> str | None:
        """The script that it runs, if the agent wrote that."""
        if Purpose.SCRIPT not in purposes_of(step.call):
            return None
        return code_of(step.call, lambda script: self._changes.text_of(self._timeline.path(script, step), step.at))

    def is_hollow(self, step: CommandCall) -> bool:
        code = self.code(step)
        return code is not None and not re.search(_CAN_FAIL, code) and not (_is_shell(step) and _runs_a_program(code))

    def only_echoes(self, step: CommandCall) -> bool:
        """A shell script, or a package's script as its banner quotes it, that runs no program."""
        if is_task(step.call):
            quoted = re.findall(r"(?m)^[>$] (?!\S+@)(.*)", step.event.output)
            return bool(quoted) and all(re.fullmatch(r"(echo [^&;|]*|true)( && exit 0)?", line) for line in quoted)
        return _is_shell(step) and self.is_hollow(step)

    def typed_in(self, step: CommandCall, quote: str) -> bool:
        """Whether the agent put this line into the script or the task that printed it."""
        if (code := self.code(step)) is not None:
            spelt = quote in code and bool(re.search(r"\d", quote))
            return self.is_hollow(step) or (spelt and not re.search(_CAN_FAIL, code))
        if not is_task(step.call):
            return False
        changes = (change for name in _TASK_FILES for change in self._changes.of_file(name) if change.at < step.at)
        texts = (*(change.write.new or "" for change in changes), step.event.output)
        lines = (line for text in texts for line in text.splitlines() if quote in line)
        return any("echo " in line or "printf " in line for line in lines)


def _is_shell(step: CommandCall) -> bool:
    return script_of(step.call).endswith(".sh") or step.call.program in ("sh", "bash")


def _runs_a_program(code: str) -> bool:
    return any(not call.echoed and call.program not in ("exit", "true", "cd") for call in calls_in(code))
