"""How a command ended, from the wrapping that clients put around its output."""

import re

from msgspec import Struct

from couldfail.transcripts.events import CallState
from couldfail.transcripts.lenient import between, first_text, object_in, whole_number


class CommandOutcome(Struct, gc=False):
    output: str
    exit_code: int | None = None
    state: CallState = CallState.FINISHED
    tail_lost: bool = False
    task: str = ""
    """The name by which a command in the background is polled."""


TERMINAL = "terminal"
"""The task of an agent that has one terminal, and so one command in the background at most."""
_REFUSALS = (
    "<tool_use_error>",
    "The user doesn't want to",
    "Permission to use ",
    "Permission for this ",
    "Claude requested permissions",
    "This command requires approval",
    "PreToolUse:",
    "Hook PreToolUse",
    "Bash operation blocked by hook",
    "exec command rejected",
    "exec_command failed",
    "execution error:",
    "failed to parse function arguments",
    "unsupported call",
    "approval policy is",
    "Command rejected",
    "Tool execution denied",
    "Tool execution blocked",
)
_INTERRUPTIONS = ("[Request interrupted", "Interrupted by user", "aborted by user", "Command was cancelled by user")
_EXIT_KEYS = ("exit_code", "returncode", "exitCode", "return_code", "exit_status")


def outcome_of(text: str, failed: bool | None = None, script: str = "") -> CommandOutcome:
    """For any client's result. Where no wrapping gives an exit code there is none, unless the call `failed`."""
    outcome = (
        _codex(text)
        or _mini_swe_agent(text)
        or _json(text, script)
        or unfinished(text)
        or _gemini(text)
        or _openhands(text)
        or _labelled(text, script)
        or CommandOutcome(text)
    )
    if failed and outcome.state is CallState.FINISHED and not outcome.exit_code:
        outcome.exit_code = 1
    return outcome


def unfinished(text: str) -> CommandOutcome | None:
    """A command that the client says it refused, stopped, or left running."""
    if text.startswith(_REFUSALS):
        return CommandOutcome(text, state=CallState.REFUSED)
    if text.startswith(_INTERRUPTIONS) or (text.startswith("Wall time") and text.endswith("aborted by user")):
        return CommandOutcome(text, state=CallState.INTERRUPTED)
    if text.startswith(("Command timed out", "Command was automatically cancelled")):
        return CommandOutcome(text, state=CallState.TIMED_OUT)
    return in_background(text)


def in_background(text: str) -> CommandOutcome | None:
    if "background" not in (tail := text[-1500:]):
        return None
    notice = re.search(
        r"(?m)^Command (?:running in background with|was manually backgrounded by user with|moved to background"
        r"|is running in background\.|(?:did not complete|exceeded).{0,80} moved to the background(?: with)?)"
        r" \(?P?ID: ([\w-]+)",
        tail,
    )
    if not notice:
        return None
    output = text[: len(text) - len(tail) + notice.start()].removeprefix("<untrusted_context>")
    return CommandOutcome(output.strip("\n"), state=CallState.BACKGROUND, task=notice[1])


def _codex(text: str) -> CommandOutcome | None:
    if not text.startswith(("Chunk ID: ", "Wall time: ", "Command: ", "Exit code: ", "Process ")):
        return None
    # The header may quote the command, which may hold anything, so it is read from the client's own next line.
    start = max(text.find("\nChunk ID: "), 0) if text.startswith("Command: ") else 0
    end = text.find("\nOutput:", start)
    header, output = (text[start:end], text[end + 9 :]) if end >= 0 else text.partition("\n")[::2]
    if "\nDirectory: " in header:
        return None
    status = re.search(
        r"(?m)^(Process exited with code|Process running with session ID|Exit code:) (-?\d{1,18})$", header
    )
    if not status or (status[1] == "Exit code:" and end < 0):
        return None
    if status[1].endswith("ID"):
        return CommandOutcome(output, state=CallState.BACKGROUND, task=status[2])
    return ended(output, int(status[2]))


def ended(output: str, exit_code: int | None) -> CommandOutcome:
    if exit_code and output.startswith("command timed out"):
        return CommandOutcome(output, state=CallState.TIMED_OUT)
    # Clients write -1 where they have no exit code to give.
    return CommandOutcome(output, state=CallState.INTERRUPTED) if exit_code == -1 else CommandOutcome(output, exit_code)


def _mini_swe_agent(text: str) -> CommandOutcome | None:
    if text.startswith("The last command <command>") and "</command> timed out" in text:
        output = text.partition("</command> timed out")[2].partition("<output>\n")[2]
        return CommandOutcome(output.rpartition("</output>")[0], state=CallState.TIMED_OUT)
    if not text.lstrip().startswith(("<returncode>", "<exception>")):
        return None
    before, _, rest = text.partition("</returncode>")
    if rest.lstrip().startswith("<output>"):
        output = rest.partition("<output>")[2].removeprefix("\n").rsplit("</output>", 1)[0]
    elif "<output_tail>" in rest:
        tail = rest.partition("<output_tail>")[2].rsplit("</output_tail>", 1)[0]
        output = _with_gap(between(rest, "<output_head>", "</output_head>").strip("\n"), tail.removeprefix("\n"))
    else:
        output = rest.strip()
    return returned(output, whole_number(before.rpartition("<returncode>")[2].strip()), before)


def returned(output: str, exit_code: int | None, exception: str) -> CommandOutcome:
    """mini-swe-agent's -1 is for a command that raised or was never run."""
    if exit_code != -1:
        return CommandOutcome(output, exit_code)
    if "timed out" in exception:
        return CommandOutcome(output, state=CallState.TIMED_OUT)
    return CommandOutcome(output, state=CallState.REFUSED if "not executed" in exception else CallState.INTERRUPTED)


def _with_gap(head: str, tail: str) -> str:
    return f"{head}\n[... left out ...]\n{tail}"


def _json(text: str, script: str) -> CommandOutcome | None:
    fields = object_in(text) if text.startswith("{") else {}
    numbers = fields | object_in(fields.get("metadata"))
    codes = [code for key in _EXIT_KEYS if (code := whole_number(numbers.get(key))) is not None]
    streams = [first_text(fields, "output", "stdout", "content", "result"), first_text(fields, "stderr")]
    output = "\n".join(filter(None, streams))
    if "output_tail" in fields:
        output = _with_gap(first_text(fields, "output_head"), first_text(fields, "output_tail"))
    if fields.get("timed_out") is True or fields.get("timeout") is True:
        return CommandOutcome(output, state=CallState.TIMED_OUT)
    if codes and text.strip() not in script:
        exception = first_text(fields, "exception_info")
        return returned(output, codes[0], exception) if exception else ended(output, codes[0])
    if "session_id" in fields and "wall_time_seconds" in fields:
        return CommandOutcome(output, state=CallState.BACKGROUND, task=str(fields["session_id"]))
    return None


def _gemini(text: str) -> CommandOutcome | None:
    return gemini_outcome(text, None) if "\nProcess Group PGID: " in text[-100:] else None


def gemini_outcome(text: str, shown: str | None) -> CommandOutcome | None:
    """`shown` is the output alone, as the person saw it. It tells the client's last lines from the command's."""
    body = text.rstrip().removesuffix("</untrusted_context>").rstrip("\n")
    start = re.search(r"(?m)^(?:Output|Stdout): ", body)
    if not start:
        return None
    body = body[start.end() :]
    if shown is not None and ("Process Group PGID: " in shown[-100:] or shown.strip() == text.strip()):
        shown = None
    # Lines of the same look that the command printed itself come first, and are in what was shown too.
    labels = _last_labels(body)[len(_last_labels((shown or "").rstrip("\n"))) :]
    output = body[: len(body) - sum(len(line) + 1 for line in labels)]
    output = "" if output == "(empty)" else output if not shown or len(shown) < len(output) else shown
    told = {label: value for label, _, value in (line.partition(": ") for line in labels) if value != "(none)"}
    if "Signal" in told and told["Signal"] != "0":
        return CommandOutcome(output, state=CallState.INTERRUPTED)
    if "Exit Code" in told:
        return CommandOutcome(output, whole_number(told["Exit Code"]))
    return CommandOutcome(output, None if "Exit Code: (none)" in labels else 0)


def _last_labels(text: str) -> list[str]:
    """The closing lines that look like Gemini's own. The first line is never one."""
    lines = text[-2000:].split("\n")[1:]
    count = 0
    for line in reversed(lines):
        own = line.startswith(("Exit Code: ", "Signal: ", "Background PIDs: ", "Process Group PGID: "))
        if not own and line != "Error: (none)":
            break
        count += 1
    return lines[len(lines) - count :]


def _openhands(text: str) -> CommandOutcome | None:
    if not text.rstrip().endswith("]"):
        return None
    tail = text[-1000:]
    closing = re.search(
        r"(?:\n?\[(?:The command |Command finished|Current working directory|Python interpreter)[^\n]*\])+\s*$", tail
    )
    if not closing:
        return None
    output = text[: len(text) - len(tail) + closing.start()]
    code = re.search(r"with exit code (-?\d{1,9})", closing[0])
    if code and code[1] != "-1":
        return CommandOutcome(output, int(code[1]))
    return (
        CommandOutcome(output, state=CallState.BACKGROUND, task=TERMINAL)
        if code or "[The command " in closing[0]
        else None
    )


def _labelled(text: str, script: str) -> CommandOutcome | None:
    """A first or last line such as "Exit code 1", unless the script may have printed it."""
    label = r"(?i)[\[(<]?(?:Error: )?(?:(?:process |command )?(?:exited|failed) with (?:exit )?(?:code|status)"
    label += r"|exit[ _](?:code|status)|return ?code)[:= ] *(-?\d{1,9})\.?[\])>]?\s*"
    first, _, after = text.partition("\n")
    before, _, last = text.rstrip().rpartition("\n")
    for line, output in ((first, after), (last, before)):
        found = re.fullmatch(label, line[:100])
        if found and line[: found.start(1)].strip().lower() not in script.lower():
            return ended(output, int(found[1]))
    return None
