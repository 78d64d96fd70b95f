"""Gradle. Its probe is an init script in a Gradle home of couldfail's own, which reaches a wrapper too."""

import re
from pathlib import Path

import msgspec

from couldfail.core.cases import Case, Results, Status
from couldfail.core.readings import Absent, Found, Reading, Unreadable
from couldfail.runners import jvm
from couldfail.runners.plan import RunFolder
from couldfail.runners.runner import Capability, Project
from couldfail.workspace.process import MAX_LOG_BYTES
from couldfail.workspace.reading import read_limited
from couldfail.workspace.state import remove

NAME = "gradle"
FAMILY = jvm.FAMILY
CAPABILITIES: frozenset[Capability] = frozenset()

_PROBE = Path(__file__).parent / "probes" / "couldfail.gradle"
_MANIFESTS = ("build.gradle", "build.gradle.kts", "settings.gradle", "settings.gradle.kts")
_DOWNLOADS = ("caches", "wrapper")
_SETTINGS = ("gradle.properties", "init.gradle", "init.gradle.kts", "jdks")
# A daemon of the user's would run the tests outside the sandbox, and a cached configuration would skip the probe.
_PROPERTIES = ("daemon=false", "configuration-cache=false", "unsafe.configuration-cache=false", "caching=true")
_TASK_FAILED = re.compile(r"^\* What went wrong:\n(.*(?:\n *> .*)*)", re.M)


class GradleEvent(msgspec.Struct):
    module: str
    case: Case
    ended: bool


def detect(project: Project) -> str | None:
    if not (any(map(project.has, _MANIFESTS)) and jvm.has_tests(project)):
        return None
    return f"{jvm.program(project, 'gradle', 'gradlew')} test"


def open_session(folder: RunFolder, project: Project, env: dict[str, str]) -> None:
    if jvm.open_build(folder, project, NAME, _MANIFESTS) is None:
        return
    theirs = Path(env.get("GRADLE_USER_HOME") or Path(env.get("HOME") or Path.home(), ".gradle"))
    ours = Path(folder.plan.cache, "gradle-home")
    remove(ours / "init.d")
    (ours / "init.d").mkdir(parents=True)
    for script in (*theirs.glob("init.d/*"), _PROBE):
        remove(ours / "init.d" / script.name)
        (ours / "init.d" / script.name).symlink_to(script)
    for name in (*_DOWNLOADS, *_SETTINGS):
        if (theirs / name).exists():
            remove(ours / name)
            (ours / name).symlink_to(theirs / name)
        elif (ours / name).is_symlink():
            (ours / name).unlink()
    env["GRADLE_USER_HOME"] = str(ours)
    properties = (f"-Dorg.gradle.{each}" for each in _PROPERTIES)
    env["GRADLE_OPTS"] = " ".join([jvm.QUICK_START, env.get("GRADLE_OPTS", ""), *properties])


def read(folder: RunFolder) -> Reading[Results]:
    if not (logs := folder.outputs(NAME)):
        return Absent()
    try:
        build = jvm.Build(folder, NAME)
        lines = [line for log in logs for line in read_limited(log, MAX_LOG_BYTES).split(b"\n")[:-1]]
        events = [msgspec.json.decode(line, type=GradleEvent) for line in lines]
    except (OSError, ValueError) as error:
        return Unreadable(f"could not read what Gradle reported: {error}")
    cases = [(build.located(build.copy.relative(each.module), each.case), each.ended) for each in events]
    # Gradle calls a test skipped if its process died under it.
    died = "finished with non-zero exit value" in build.output and not build.compile_errors()
    ended = {case.id for case, has_ended in cases if has_ended and not (died and case.status is Status.SKIPPED)}
    problems = _TASK_FAILED.findall(build.output)
    errors = build.compile_errors() if problems else []
    others = [text for text in problems if "failing tests" not in text and not (errors and "ompil" in text)]
    incomplete = f"Gradle stopped: {' '.join(others[0].split())[:300]}" if others else None
    results = build.results((case for case, has_ended in cases if has_ended and case.id in ended), errors, incomplete)
    unfinished = tuple(case for case, has_ended in cases if not has_ended and case.id not in ended)
    return Found(msgspec.structs.replace(results, unfinished=unfinished))
