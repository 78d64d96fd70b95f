"""Maven. It is set up through MAVEN_OPTS, which reaches a wrapper too, and read from Surefire's reports."""

import re
import shutil
from pathlib import Path

from msgspec.structs import replace

from couldfail.core.cases import Case, Results
from couldfail.core.readings import Absent, Found, Reading, Unreadable
from couldfail.results.reader import read_report
from couldfail.runners import jvm
from couldfail.runners.plan import RunFolder
from couldfail.runners.runner import Capability, Project

NAME = "maven"
FAMILY = jvm.FAMILY
CAPABILITIES = frozenset({Capability.IGNORES_FAILURES})

_UNCACHED = (
    "maven.build.cache.enabled=false",
    *(f"{tool}.cache.{place}.enabled=false" for tool in ("develocity", "gradle") for place in ("local", "remote")),
)
# Without the first, a failed test keeps the modules that depend on its own from being tested.
_TO_THE_END = ("maven.test.failure.ignore=true", "surefire.skipAfterFailureCount=0")
_REPEATS = 4
_REPORTS = ("*/surefire-reports*/TEST-*.xml", "*/failsafe-reports*/TEST-*.xml", "target/test-re*/**/TEST-*.xml")
_STARTED = re.compile(r"^\[INFO\] Scanning for projects|^\[ERROR\] Failed to execute goal", re.M)
_FORK_DIED = re.compile(r"^\[ERROR\] .*(forked VM terminated|There was a timeout|an error in the forked process)", re.M)
_GOAL_FAILED = re.compile(r"^\[ERROR\] (Failed to execute goal .*)", re.M)
_TESTS_FAILED = re.compile(
    r"^\[ERROR\] (There are test failures|Tests run: \d+, Failures: \d+, Errors: \d+, Skipped: \d+(, Flakes: \d+)?$)"
    r"|^\*\*\* \d+ TESTS? FAILED",
    re.M,
)
_TIME = re.compile(r"^\[?\d[\d:.,TZ +-]*\]? (?:\[main\] )?(?=\[(?:ERROR|INFO)\] )", re.M)
_MODULE_SKIPPED = re.compile(r"^\[INFO\] (.+?) \.* ?SKIPPED$", re.M)


def detect(project: Project) -> str | None:
    if not (project.has("pom.xml") and jvm.has_tests(project)):
        return None
    if project.has("gradlew") and not (project.has("mvnw") or shutil.which("mvn")):
        return None
    return f"{jvm.program(project, 'mvn', 'mvnw')} -B test"


def open_session(folder: RunFolder, project: Project, env: dict[str, str]) -> None:
    left_out = jvm.open_build(folder, project, NAME, ("pom.xml",))
    if left_out is None:
        return
    properties = [*_UNCACHED, *(_TO_THE_END if folder.plan.report else ())]
    if folder.plan.repeat and folder.plan.select:
        # To tell a failure from chance by starting Maven five times would take minutes.
        properties.append(f"surefire.rerunFailingTestsCount={_REPEATS}")
    if left_out:
        # `-Dtest` would override the project's own excludes. These add to them, but replace the default one.
        patterns = [f"{name}{ending}" for name in left_out for ending in (".class", "$*.class")]
        poms = (project.read_text(path) or "" for path in project.paths if path.endswith("pom.xml"))
        patterns += (
            [] if any(re.search(r"surefire(?:(?!</plugin>).)*<exclude", pom, re.S) for pom in poms) else ["**/*$*"]
        )
        (file := folder.path / "maven.excludes").write_text("\n".join(patterns), errors="replace")
        # The variable is split at spaces, so Maven has to look such a path up itself.
        path = "${env.COULDFAIL_RUN}/maven.excludes" if re.search(r"\s", str(file)) else file
        properties += [f"surefire.excludesFile={path}", f"failsafe.excludesFile={path}", "failIfNoTests=false"]
    env["MAVEN_OPTS"] = " ".join([jvm.QUICK_START, env.get("MAVEN_OPTS", ""), *(f"-D{each}" for each in properties)])


def read(folder: RunFolder) -> Reading[Results]:
    if not (listing := folder.path / f"{NAME}.json").exists():
        return Absent()
    try:
        build, started = jvm.Build(folder, NAME), listing.stat().st_mtime_ns
        reports = [
            (module, file)
            for module in build.modules
            for pattern in _REPORTS
            for file in sorted(Path(build.copy.root, module).glob(pattern))
            # A report that was committed or left over proves nothing.
            if file.stat().st_mtime_ns > started
        ]
    except (OSError, ValueError) as error:
        return Unreadable(f"could not read what Maven reported: {error}")
    build.output = _TIME.sub("", build.output)
    if not (reports or _STARTED.search(build.output)):
        return Absent()
    cases: list[Case] = []
    for module, file in reports:
        reading = read_report(file)
        if not isinstance(reading, Found):
            return Unreadable(f"could not read {file.name}: {getattr(reading, 'why', 'it is gone')}")
        cases += [build.located(module, _with_repeats(case)) for case in reading.value.cases]
    errors = build.compile_errors() if _GOAL_FAILED.search(build.output) else []
    incomplete = why_incomplete(build.output, compiles=not errors)
    # Maven has been told to ignore failures, so its exit code does not give away one whose report lies elsewhere.
    if _TESTS_FAILED.search(build.output) and not any(case.red for case in cases):
        incomplete = incomplete or "Maven says that tests failed, and none of Surefire's or Failsafe's reports has them"
    return Found(build.results(cases, errors, incomplete))


def _with_repeats(case: Case) -> Case:
    is_steady = case.red and case.failed_attempts >= _REPEATS
    return replace(case, alike_repeats=case.failed_attempts, failed_attempts=0) if is_steady else case


def why_incomplete(output: str, *, compiles: bool) -> str | None:
    if _FORK_DIED.search(output):
        return "the process that ran Maven's tests ended before they did"
    failed = _GOAL_FAILED.search(output)
    if failed and compiles and "There are test failures" not in failed[1]:
        return f"Maven stopped: {failed[1][:300]}"
    skipped = failed and _MODULE_SKIPPED.search(output)
    return f"Maven stopped before it had built {skipped[1]}" if skipped else None
