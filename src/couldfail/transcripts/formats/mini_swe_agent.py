"""mini-swe-agent. Version 1 puts one command in a fenced block; version 2 lists its actions beside the text."""

import re

from couldfail.transcripts.calls import Calls, PendingCall
from couldfail.transcripts.events import CallState, Speaker
from couldfail.transcripts.formats.messages import ENTRY, Entry, Extra, matters
from couldfail.transcripts.halts import cause_in
from couldfail.transcripts.lenient import first_text, object_in, text_of
from couldfail.transcripts.outcomes import CommandOutcome, outcome_of, returned
from couldfail.transcripts.records import Records
from couldfail.transcripts.speakers import speaker_of
from couldfail.transcripts.timeline import Timeline
from couldfail.transcripts.tools import arguments_in, script_of

_ACTION = re.compile(r"```(?:bash|mswea_bash_command)[ \t\r]*\n(.*+(?>\n(?!```).*+)*+)\n```")
_SUBMIT = re.compile(r"""(?:^|[;&\n])\s*echo\s+["']?(?:COMPLETE_TASK_AND_SUBMIT|MINI_SWE_AGENT)_FINAL_OUTPUT""")


def read(records: Records, timeline: Timeline) -> None:
    run = _Run(timeline)
    records.feed(ENTRY, run.handle, matters)
    info = object_in(records.field("info"))
    timeline.cwd = first_text(object_in(object_in(info.get("config")).get("environment")), "cwd")
    timeline.session = text_of(records.field("instance_id"))
    run.close(first_text(info, "exit_status"))


class _Run:
    def __init__(self, timeline: Timeline) -> None:
        self._timeline = timeline
        self._calls = Calls(timeline)
        self._waiting: list[PendingCall | None] = []
        """The last message's actions that have no result yet. None is the one that submits."""
        self._started = False
        self._line = 0

    def handle(self, line: int, entry: Entry) -> None:
        self._line, extra = line, entry.extra or Extra()
        if entry.role == "assistant" or (not entry.role and isinstance(entry.output, list) and not entry.call_id):
            self._act(line, entry, extra)
        elif entry.role == "exit":
            self._timeline.status = extra.exit_status or text_of(entry.content)[:100]
        elif entry.role == "system":
            self._timeline.prompt(line, text_of(entry.content), Speaker.HARNESS)
        elif entry.role in ("user", "tool") or entry.call_id:
            self._observe(line, text_of(entry.content or entry.output), extra)
        else:
            self._timeline.skipped += 1

    def _act(self, line: int, entry: Entry, extra: Extra) -> None:
        self._started, self._waiting = True, []
        # A whole response of the Responses API has its messages in `output`.
        items = entry.output if isinstance(entry.output, list) else []
        parts = [text_of(object_in(item).get("content")) for item in items if _is_message(item)]
        text = text_of(entry.content) or "\n".join(parts)
        if extra.actions is not None:
            scripts = [script_of(action) for action in extra.actions]
        elif entry.tool_calls:
            scripts = [script_of(arguments_in(object_in(c.get("function")).get("arguments"))) for c in entry.tool_calls]
        else:
            scripts = _ACTION.findall(text)
            # The harness runs none of several blocks.
            scripts = scripts if len(scripts) == 1 else []
        in_text = not entry.tool_calls and not parts
        words = (_ACTION.sub("", text) if in_text else text).strip().removeprefix("THOUGHT:")
        submits = "_FINAL_OUTPUT" in "".join(scripts) and any(map(_SUBMIT.search, scripts))
        for script in scripts if submits else ():
            self._start_before_submitting(script, line)
        self._timeline.say(line, words, may_be_final=submits or not (scripts or "```" in text))
        if submits:
            self._timeline.stop()
        else:
            self._waiting = [self._calls.start("", "bash", {"command": s.strip()}, line) for s in scripts]

    def _start_before_submitting(self, script: str, line: int) -> None:
        found = _SUBMIT.search(script)
        before = script[: found.start()].rstrip("&; \n") if found else script
        self._waiting.append(self._calls.start("", "bash", {"command": before}, line) if before.strip() else None)

    def _observe(self, line: int, text: str, extra: Extra) -> None:
        if not self._started:
            self._timeline.prompt(line, text)
            return
        outcome = outcome_of(text)
        if extra.returncode is not None:
            output = outcome.output if extra.raw_output is None else extra.raw_output
            outcome = returned(output, extra.returncode, extra.exception_info or "")
        is_result = outcome.exit_code is not None or outcome.state is not CallState.FINISHED
        if self._waiting:
            call = self._waiting.pop(0)
            if call and (is_result or text):
                refused = text.startswith(("Please always provide", "Format error", "Command not executed"))
                self._calls.end(call, line, CommandOutcome(text, state=CallState.REFUSED) if refused else outcome)
        elif not is_result:
            new_task = text.startswith("The user added a new task")
            speaker = Speaker.HOOK if speaker_of(text) is Speaker.HOOK else Speaker.HARNESS
            self._timeline.prompt(line, text, Speaker.PERSON if new_task else speaker)

    def close(self, status: str) -> None:
        timeline = self._timeline
        timeline.status = status = status or timeline.status
        if status and status.lower() != "submitted":
            timeline.halt(self._line, cause_in(status), status)


def _is_message(item: object) -> bool:
    return object_in(item).get("type") == "message"
