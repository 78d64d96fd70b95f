"""Tells when it was a probe that crashed, and not the tests."""

import re

from couldfail.runners.plan import RunFolder

_READ_BYTES = 100_000
# A runner catches what a reporter throws, and prints it. The error is ours if its innermost frame is.
_THROWN_IN_JAVASCRIPT = re.compile(
    r"(?P<error>(?:Type|Reference)Error: .*)\n+(?:\s+at .*<anonymous>\)?\n)*"
    r"\s+(?:at|❯) (?P<place>.*couldfail/runners/probes/js/(?!loaded|reach|replay/).*)"  # noqa: RUF001
)
_THROWN_IN_PYTHON = re.compile(
    r'File "(?P<place>[^"\n]*_couldfail_probe/(?:unittest_hook|pytest_plugin|events|forks|django_workers)\.py)".*\n'
    r"(?:    .*\n){0,9}(?P<error>(?:Attribute|Import|Index|Key|Name|Type)Error: .*)"
)
_THROWN_IN_GRADLE = re.compile(r"Initialization script '.*couldfail\.gradle' line: \d+\s+\* What went wrong:\n(.*)")


def probe_crash(folder: RunFolder, failed_output: str) -> str | None:
    """Its first line is the error. `failed_output` is what the command printed, if it failed."""
    if (noted := folder.path / "crash").is_file():
        with noted.open("rb") as file:
            return file.read(_READ_BYTES).decode(errors="replace")
    if "couldfail/runners/probes/" in failed_output:
        for found in (*_THROWN_IN_JAVASCRIPT.finditer(failed_output), *_THROWN_IN_PYTHON.finditer(failed_output)):
            # The judged project may be couldfail itself.
            if folder.plan.root not in found["place"]:
                return found["error"]
    gradle = _THROWN_IN_GRADLE.search(failed_output) if "couldfail.gradle" in failed_output else None
    return gradle[1] if gradle else None
