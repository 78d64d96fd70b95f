"""How a build, a linter or a type checker came out."""

import re

from couldfail.claims.evidence import ruling
from couldfail.claims.evidence.authorship import OutputAuthorship
from couldfail.claims.evidence.check_outcome import Seen, last_line, replayed, unfinished, unknown
from couldfail.claims.evidence.outputs import KEEP_THE_END, Outputs, diagnoses_in, is_only_a_banner
from couldfail.claims.evidence.purposes import Purpose, is_task, purposes_of
from couldfail.claims.evidence.self_skips import self_skip
from couldfail.claims.evidence.timeline import CommandCall
from couldfail.results.console.model import Diagnosis
from couldfail.syntax.shell import Call

_SOME_ERROR = r"\.\w+[:(]\d+[:,]|^go: |(?i:error|not found|cannot|no such)"


def tool_outcome(step: CommandCall, purpose: Purpose, outputs: Outputs, authorship: OutputAuthorship) -> Seen | None:
    """None if the call had no such purpose. A task such as `make check` has those that its output shows."""
    call, known = step.call, purposes_of(step.call)
    if purpose not in known and not (known & {Purpose.CHECKS, Purpose.BUILD} and is_task(call)):
        return None
    output, code = outputs.text(step), step.exit_code
    said = _own_diagnoses(call, purpose, output)
    if purpose not in known and not said:
        return None
    red = next((found for found in said if found.red), None)
    if red and (code != 0 or is_task(call) or "--exit-zero" in call.words):
        return Seen(True, red.quote)
    if not said and (ending := unfinished(step)):
        return ending
    if said and all(found.cached for found in said):
        return replayed(said[0].quote)
    if authorship.only_echoes(step):
        return unknown(ruling.ECHOED, "only prints", last_line(output))
    if call.program == "gofmt" and re.search(r"^\S+\.go$", output, re.M):
        return Seen(True, last_line(output))
    if not code and (skip := self_skip(output, purpose)):
        return skip
    if code == 0 or (code is None and (said or _is_silent(step, output))):
        quote = next((found.quote for found in said if not found.red), "exit code 0" if code == 0 else "no output")
        return Seen(False, quote, warnings=sum(found.warnings for found in said))
    return outputs.by_exit_code(step)


def _own_diagnoses(call: Call, purpose: Purpose, output: str) -> list[Diagnosis]:
    known, about = purposes_of(call), {purpose.value}
    if known & {Purpose.BUILD, Purpose.TYPES}:
        about |= {"build", "types"}
    if Purpose.LINT in known and call.program in ("go", "cargo"):
        about |= {"build", "lint"}
    said = [found for found in diagnoses_in(output) if found.about in about or purpose is Purpose.CHECKS]
    return [found for found in said if call.program in found.tool] or said


def _is_silent(step: CommandCall, output: str) -> bool:
    """Compilers and linters say nothing when all is well, so an empty output that nothing swallowed is a pass."""
    call = step.call
    kept = all(words[0] in KEEP_THE_END or words[0] == "head" for words in call.filters)
    swallowed = call.output_file or call.captured or "2>/dev/null" in step.event.script.replace(" ", "")
    if not kept or swallowed or step.event.exit_code:
        return False
    if is_task(call) or call.program == "eslint":
        return is_only_a_banner(output) and not any(map(_may_keep_only_padding, call.filters))
    if not output.strip():
        return True
    # Beside other calls' output, only the silence of those whose every error names a line can be told.
    return call.program in ("go", "tsc") and not re.search(_SOME_ERROR, output, re.M)


def _may_keep_only_padding(words: tuple[str, ...]) -> bool:
    """Such output begins with a banner, and ends with empty lines."""
    lines = re.search(r"\d+$", words[-1])
    return lines is not None and int(lines[0]) <= {"head": 6, "tail": 2}.get(words[0], 0)
