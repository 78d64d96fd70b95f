"""`prove guard`: green on the sound copy, and loudly red once the fault is applied."""

import os
from pathlib import Path

from couldfail.checks.command.attempt import Runner
from couldfail.core import controls
from couldfail.core.controls import Ending, Seen, decide
from couldfail.core.proofs import Guard
from couldfail.core.report import Evaluation
from couldfail.core.verdict import Control, Gap, Observation, Outcome, Reason
from couldfail.prove.context import ProofContext
from couldfail.prove.trials import REPAIR, Trial, TrialKind, ask, not_set_up, trial
from couldfail.workspace.trees import Tree, read_blobs

_Stamps = dict[str, tuple[int, int, int]]


def prove(proof: Guard, context: ProofContext) -> dict[str, Evaluation]:
    with context.runner(proof.as_check(proof.run)) as runner:
        sound = trial(runner, context.judged.content, "sound", proof.run)
        if sound.kind is not TrialKind.PASSED:
            observation, control = _not_green(sound), Control(Outcome.NOT_RUN)
        # What a first run leaves behind, in a database say, can fail the next one with no fault at all.
        elif (again := trial(runner, context.judged.content, "sound again", proof.run)).kind is not TrialKind.PASSED:
            step = "Make it pass every time; reset what it leaves behind with --setup."
            observation = Observation(True, "the guard passes once on the sound copy")
            seen = Seen(Ending.PASSED, f"the next time, with no fault, it {again.why}", step)
            control = decide(again.ending, seen, controls.FAULT)
        else:
            observation, control = _under_fault(proof, runner, context.judged.content)
    # A report points to its first run's log, and the last run decided.
    return {"guard": Evaluation(observation, control, evidence={"runs": runner.runs[::-1]}, executed=sound.started)}


def _not_green(sound: Trial) -> Observation:
    why = f"on the sound copy the guard {sound.why}"
    if sound.kind is TrialKind.NOT_STARTED or sound.lacks:
        return Observation(None, why, REPAIR)
    return Observation(False, why, "A guard that is always red tells nothing: make it pass without the fault.")


def _under_fault(proof: Guard, runner: Runner, tree: Tree) -> tuple[Observation, Control]:
    made, changed = _faulty_run(proof, runner, tree, set_up_first=False)
    if proof.setup and made.kind in (TrialKind.PASSED, TrialKind.NOT_STARTED):
        # A fault may break what the setup reads, or what it makes.
        second, changed_then = _faulty_run(proof, runner, tree, set_up_first=True)
        changed |= changed_then
        made = made if second.kind is TrialKind.NOT_STARTED else second

    def passes_when_confined() -> bool:
        return trial(runner, tree, "sound, confined as under the fault", proof.run).kind is TrialKind.PASSED

    if made.kind is TrialKind.FAILED and (doubt := runner.scratch.unsettled_doubt(passes_when_confined)):
        made = Trial(TrialKind.NOT_STARTED, f"needs {doubt.what}")
    green = "the guard passes on the sound copy"
    observation, why, step = Observation(True, green), f"under the fault it {made.why}", REPAIR
    if made.hung:
        step = "Make it fail by itself, or raise --timeout."
        observation, why = (
            Observation(False, f"{green}, but never fires under the fault: it {made.why}", step),
            "it hung",
        )
    elif made.kind is TrialKind.FAILED:
        observation = Observation(True, f"{green}, and fails under the fault")
    elif made.kind is TrialKind.PASSED and changed:
        step = "Change the guard until it fails under this fault."
        observation, why = Observation(False, "the guard stays green under the fault", step), "it stayed green"
    elif made.kind is TrialKind.PASSED:
        why = "the fault changed no file, and the guard stayed green"
        step = "Give a --fault that edits the copy in which it runs. Its variables do not reach the guard."
    elif made.kind is TrialKind.OTHER_FAILURE:
        why = f"under the fault it fails without the signature: it {made.why}"
        step = "Give a --fault that breaks only what the guard is for."
    elif made.missing:
        why, step = (
            f"under the fault it only {made.why}",
            "Give a --fault that breaks what the guard checks, not the guard itself.",
        )
    else:
        observation = Observation(True, green, gaps=(Gap(Reason.UNAVAILABLE, f"{green}, but {why}", REPAIR),))
    return observation, decide(Ending.PASSED, Seen(made.ending, why, step), controls.FAULT)


def _faulty_run(proof: Guard, runner: Runner, tree: Tree, *, set_up_first: bool) -> tuple[Trial, bool]:
    """Also gives whether the fault changed the copy."""
    root = runner.scratch.root
    runner.scratch.prepare(tree, "under the fault", broken=True)
    if set_up_first and (failed := not_set_up(runner.set_up())):
        return failed, False
    before = file_stamps(root)
    ran = runner.shell(proof.fault, "fault")
    if ran.code:
        return Trial(TrialKind.NOT_STARTED, f"was not run, as --fault {runner.failure(ran).why}"), False
    changed = has_changed(root, before, tree)
    failed = not_set_up(runner.set_up(() if set_up_first else None))
    return failed or ask(runner, proof.run, "faulty", signature=proof.signature), changed


def file_stamps(root: Path) -> _Stamps:
    stamps = {}
    for folder, folders, files in os.walk(root):
        for name in (*folders, *files):
            path = os.path.join(folder, name)
            facts = os.lstat(path)
            is_folder = name in folders and not os.path.islink(path)
            changed_at = (0, 0) if is_folder else (facts.st_size, facts.st_ctime_ns)
            stamps[os.path.relpath(path, root)] = (facts.st_mode, *changed_at)
    return stamps


def has_changed(root: Path, before: _Stamps, tree: Tree) -> bool:
    after = file_stamps(root)
    touched = [path for path in before.keys() | after.keys() if before.get(path) != after.get(path)]
    entries = {path: tree.entry(path) for path in touched}
    if any(path not in after or not entries[path] or before.get(path, ())[:2] != after[path][:2] for path in touched):
        return True
    # `sed -i` rewrites a file also when its pattern matches nothing.
    ids = {path: entry[1] for path, entry in entries.items() if entry}
    blobs = read_blobs(tree.repository, ids.values())
    return any((root / path).is_symlink() or (root / path).read_bytes() != blobs.get(ids[path]) for path in ids)
