"""An acceptance check: with the files that were fixed beforehand, it fails on the base and passes on the work."""

import os
import re
import tempfile
from pathlib import Path

from msgspec.structs import replace

from couldfail.checks.command import early_exit
from couldfail.checks.command.attempt import Attempt, Runner
from couldfail.checks.command.pin_files import files_to_hold as files_to_hold
from couldfail.checks.command.restore_files import PinnedFiles
from couldfail.checks.context import CheckContext
from couldfail.core import controls
from couldfail.core.contract import as_tuple
from couldfail.core.controls import Ending, Seen, catches
from couldfail.core.globs import matches
from couldfail.core.kinds.command import CommandSpec
from couldfail.core.report import Finding, Level
from couldfail.core.roles import Role, role_of
from couldfail.core.text import some_of
from couldfail.engine.missing_names import ControlSide, name_lacking, new_name_in
from couldfail.engine.sides import Sides
from couldfail.sandbox.refusals import ALLOW_IT
from couldfail.workspace.ignored import is_dependency
from couldfail.workspace.temporary import temporary_prefix
from couldfail.workspace.trees import Tree

_MAX_NOTICES = 20


def before_the_work(check_id: str, spec: CommandSpec, context: CheckContext, tree: Tree) -> Attempt:
    """`passed` is False only for a failure that would count as a catch. `why` reads on from the check's name."""
    fixed = PinnedFiles(spec, context)
    if fixed.check_files.missing:
        return Attempt(Ending.NOT_STARTED, f"names {some_of(fixed.check_files.missing)}, which does not exist")
    with context.scratch(check_id, spec) as scratch:
        return _as_a_control(attempt_on(tree, "before the work", Runner(spec, context, scratch), fixed), fixed)


def on_work(runner: Runner, fixed: PinnedFiles) -> Attempt:
    attempt = attempt_on(runner.context.work, "work", runner, fixed)
    if attempt.passed and early_exit.is_possible(runner, fixed):
        with tempfile.TemporaryDirectory(prefix=temporary_prefix(), ignore_cleanup_errors=True) as folder:
            private = Path(folder)
            if failed := _made_ready(runner.context.work, "watched for an early exit", runner, fixed, private):
                return failed
            command, check_files = fixed.pointed(runner.spec.run, private), fixed.places(runner.scratch, private)
            if place := early_exit.place_in(runner, command, import_paths(runner), check_files):
                return Attempt(
                    Ending.NOT_STARTED, f"exits 0 only because {place} ends it before its last check", ended_by=place
                )
    return attempt


def attempt_on(tree: Tree, step: str, runner: Runner, fixed: PinnedFiles) -> Attempt:
    with tempfile.TemporaryDirectory(prefix=temporary_prefix(), ignore_cleanup_errors=True) as folder:
        failed = _made_ready(tree, step, runner, fixed, Path(folder))
        return failed or runner.attempt(step, fixed.pointed(runner.spec.run, Path(folder)), import_paths(runner))


def _made_ready(tree: Tree, step: str, runner: Runner, fixed: PinnedFiles, private: Path) -> Attempt | None:
    """Gives what went wrong in `setup`, if anything did."""
    scratch, spec = runner.scratch, runner.spec
    scratch.prepare(fixed.tree_for(tree), step, broken=tree is not runner.context.work, lent=[private])
    fixed.put_in(scratch, tree, private)
    if not os.path.lexists(scratch.root / spec.dir) and tree is not runner.context.work:
        # The work may be the first to have this folder.
        (scratch.root / spec.dir).mkdir(parents=True)
    return runner.set_up(tuple(fixed.pointed(command, private) for command in as_tuple(spec.setup)))


def import_paths(runner: Runner) -> dict[str, str]:
    """Wherever a script lies, it imports the project as if it lay in the folder that it is run from."""
    home, env = runner.scratch.root / runner.spec.dir, runner.scratch.env
    added = {"PYTHONPATH": [home, home / "src"], "NODE_PATH": [home, home / "node_modules"]}
    if (home / "src" / "__init__.py").exists():
        added["PYTHONPATH"] = [home]
    return {name: os.pathsep.join(filter(None, [env.get(name), *map(str, added[name])])) for name in added}


def _as_a_control(attempt: Attempt, fixed: PinnedFiles) -> Attempt:
    ending = _ending(attempt, fixed)
    if ending is Ending.PASSED or catches(ending, controls.FEATURE_ON_BASE):
        return replace(attempt, ending=Ending.ASSERTION if attempt.timed_out else attempt.ending)
    return Attempt(Ending.NOT_STARTED, attempt.why, attempt.lines, attempt.missing)


def _ending(attempt: Attempt, fixed: PinnedFiles) -> Ending:
    if lacks_only_the_feature(attempt, fixed):
        return Ending.MISSING_NAME
    return Ending.MISSING_PROGRAM if attempt.missing else Ending.NOT_STARTED if attempt.in_setup else attempt.ending


def lacks_only_the_feature(attempt: Attempt, fixed: PinnedFiles) -> bool:
    """What is missing is the contract's `subject`, or a file that the check's own script tried to run."""
    if attempt.missing is None or attempt.passed is None:
        return False
    name = attempt.missing.removeprefix("./")
    module, subjects = name.replace(".", "/"), fixed.check_files.spared
    patterns = [*subjects, *(pattern.rpartition("/")[2] for pattern in subjects)]
    if any(matches(path, patterns) for path in (name, module, f"{module}.py")):
        return True
    is_a_file = re.search(r"[./]", attempt.missing) or f"No module named {name}" in attempt.output
    return bool(is_a_file) and name not in fixed.spec.run and not is_dependency(name) and not name.startswith("/")


def on_base(runner: Runner, fixed: PinnedFiles) -> Seen:
    context = runner.context
    attempt = attempt_on(context.base, "base", runner, fixed)
    ending, missing = _ending(attempt, fixed), attempt.missing
    if ending is Ending.ASSERTION and context.intent == "fix":
        build = ControlSide(
            context.base, Sides(context.base, context.work, context.changes, ()), frozenset(fixed.paths)
        )
        missing = name_lacking(attempt.output, build, None)
        missing = missing or (None if attempt.output.strip() else new_name_in(runner.spec.run, build.sides))
        ending = Ending.MISSING_NAME if missing else ending
    if ending is Ending.PASSED:
        advice = "Write a check that fails without the work. If it runs build output, rebuild that in `setup`."
        return Seen(ending, "it passes on the base too", advice)
    if ending is Ending.MISSING_NAME and context.intent == "fix":
        advice = "Have it check behaviour that the base has too, so that it fails there on the bug."
        return Seen(ending, f"the base only lacks {missing}, and that shows no fix", advice)
    if ending is Ending.MISSING_PROGRAM:
        advice = f"Fix the check before the work. If the task was to make {missing}, name it in `subject`."
        return Seen(ending, f"on the base it only {attempt.why}", advice)
    if ending in (Ending.NOT_STARTED, Ending.REFUSED):
        return Seen(
            ending,
            f"on the base, {attempt.why}",
            ALLOW_IT if attempt.refused else "Make it possible to try on the base.",
        )
    return Seen(ending, f"on the base it {attempt.why}")


def edit_notices(fixed: PinnedFiles, work: Tree) -> list[Finding]:
    """New tests of the work's own, in a folder of tests, are no edit of the exam."""
    notices = []
    for path, edit in sorted(fixed.edits_in(work).items(), key=lambda item: item[0] not in fixed.check_files.named):
        was_run = edit != "added" and (path in fixed.check_files.named or not fixed.check_files.named)
        if was_run or role_of(path) is not Role.TEST:
            used = "it was left out" if edit == "added" else "its version from before the work was used"
            message = f"the work {edit} this file of an acceptance check; {used}"
            notices.append(Finding("acceptance-edited", Level.NOTICE, path, None, message))
    return notices[:_MAX_NOTICES]
