"""Work that passes only because of a git-ignored file, which nobody else will have."""

import itertools
import os
import posixpath
import re
from collections.abc import Iterator
from pathlib import Path

from couldfail.checks.diff.generated import is_generated
from couldfail.checks.suite import rules
from couldfail.core.globs import matches
from couldfail.core.report import Finding
from couldfail.core.roles import family_of
from couldfail.core.text import decode, one_line
from couldfail.engine.related_tests import module_name
from couldfail.engine.suite_job import SuiteJob
from couldfail.engine.suite_run import SuiteRun, selecting
from couldfail.engine.trial import Trial
from couldfail.runners.families import family_for
from couldfail.workspace.environment import policy_of
from couldfail.workspace.ignored import is_dependency, treatment

_FILES_LOOKED_AT = 2_000
_BUILD_FILES = ("pyproject.toml", "setup.py", "setup.cfg", "package.json", "Makefile", "build.rs")
_BUILD_OUTPUT = re.compile(r"(^|/)(dist|build|out|coverage|\.next|\.nuxt|\.svelte-kit|[^/]+\.egg-info)/")
_REFERS = re.compile(r"\b(import|from|require|mod|use|include)\b|['\"`]")


def ignored_source(trial: Trial) -> Iterator[Finding]:
    candidates = _candidates(trial)
    if not candidates:
        return
    select = selecting(trial.related) if trial.related else trial.scope
    job = SuiteJob(
        "without the ignored files",
        trial.sides.work,
        trial.command,
        select,
        trial.time_limit(),
        without=tuple(candidates),
    )
    failure = _new_failure(trial, trial.executor.run(job))
    if failure is None:
        return
    if trial.base_command:
        with_them = trial.on_base(select)
        job = SuiteJob(
            "on the base, without them",
            trial.sides.base,
            trial.base_command,
            select,
            trial.patient_limit,
            without=tuple(candidates),
        )
        without = trial.executor.run(job)
        if with_them and (len(without.red) > len(with_them.red) or without.complete < with_them.complete):
            return
    for path in [path for path in candidates if module_name(path) in failure] or candidates[:3]:
        yield rules.IGNORED_SOURCE.at(path, None, f"git ignores this file, and without it {one_line(failure, 160)}")


def _new_failure(trial: Trial, run: SuiteRun) -> str | None:
    red = (case for case in run.red if not (case.id in trial.now and trial.now[case.id].red))
    return next((f"{case.id} fails: {case.message}" for case in red), run.results.incomplete)


def _candidates(trial: Trial) -> list[str]:
    """Ignored files that the change mentions, and that no build makes. A run then tells whether they matter."""
    sides = trial.sides
    lines = (line for change in (*sides.code, *sides.tests) for line in change.added_text().split("\n"))
    mentions = "\n".join(line for line in lines if _REFERS.search(line))
    words = set(re.findall(r"[\w-]+", mentions))
    packages = {posixpath.dirname(change.path) for change in sides.changes if family_for(change.path).package_is_folder}
    untracked = {change.path for change in sides.changes if change.deleted}

    def mentioned(path: str) -> bool:
        folder, name = posixpath.split(path)
        if not family_of(path):
            return path in untracked or ("." in name[1:] and name in mentions)
        by_package = family_for(path).package_is_folder and (folder in packages or posixpath.basename(folder) in words)
        return path in untracked or module_name(path) in words or by_package

    found = [path for path in _ignored_files(trial) if mentioned(path)]
    return [path for path in found if not _is_built(trial, path)]


def _ignored_files(trial: Trial) -> Iterator[str]:
    root, policy = str(trial.sides.work.repository.root), policy_of(trial.executor.spec)

    def walk(path: str) -> Iterator[str]:
        is_folder = os.path.isdir(f"{root}/{path}") and not os.path.islink(f"{root}/{path}")
        wanted = not is_dependency(path) and not _BUILD_OUTPUT.search(f"{path}/") and not matches(path, policy.copy)
        if wanted and treatment(root, path, is_folder, policy) == "copy" and os.access(f"{root}/{path}", os.R_OK):
            if is_folder:
                for name in sorted(os.listdir(f"{root}/{path}")):
                    yield from walk(f"{path}/{name}")
            elif os.path.isfile(f"{root}/{path}"):
                yield path

    for entry in trial.executor.scratch.environment.ignored(trial.executor.spec):
        yield from itertools.islice(walk(entry), _FILES_LOOKED_AT)


def _is_built(trial: Trial, path: str) -> bool:
    work, name = trial.sides.work, posixpath.basename(path)
    with Path(work.repository.root, path).open("rb") as file:
        if is_generated(path, decode(file.read(4000))) or name.endswith((".so", ".pyd", ".node", ".wasm", ".mo")):
            return True
    manifests = work.texts(
        posixpath.join(folder, file) for folder in {"", trial.executor.spec.dir} for file in _BUILD_FILES
    )
    if name in ("_version.py", "version.py") and any(
        re.search("scm|vcs|versioneer", text) for text in manifests.values()
    ):
        return True
    stem = re.sub(r"_pb2\w*$", "", name.split(".")[0])
    made_from = (other for other in work.paths if stem in other and posixpath.basename(other).split(".")[0] == stem)
    compiled = any(other.endswith((".ts", ".tsx", ".mts", ".pyx", ".proto", ".in", ".j2", ".y")) for other in made_from)
    return compiled or any(name in text for text in manifests.values())
