"""`prove cause`: the fault is possible, it happened then, and without it the incident does not."""

import re

from couldfail.core.proofs import Cause
from couldfail.core.report import Evaluation, not_made
from couldfail.core.verdict import Control, Gap, Observation, Outcome, Reason
from couldfail.engine.failures import NO_PROGRAM
from couldfail.engine.missing_names import ControlSide, name_lacking
from couldfail.prove.context import ProofContext
from couldfail.prove.fix import compare
from couldfail.prove.masked_failure import LET_THROUGH, constant_notice, dropped_by
from couldfail.prove.same_check import pair_for
from couldfail.prove.trials import REPAIR, Trial, TrialKind, trial
from couldfail.workspace.trees import Tree

HARDENING = "hardening; the incident stays open"

_MECHANISM_TRIES = 5
_NEGATES = re.compile(r"(^|[\s;&|(])! |\|\|")
_NO_RECORDS = re.compile(r"No such file|FileNotFoundError|ENOENT|Permission denied|unable to open")


def prove(proof: Cause, context: ProofContext) -> dict[str, Evaluation]:
    # An unknown ref is refused before anything runs.
    _ = context.judged, context.broken
    return {
        "mechanism": _mechanism(proof, context),
        "reached": _reached(proof, context),
        "outcome": _outcome(proof, context),
    }


def _mechanism(proof: Cause, context: ProofContext) -> Evaluation:
    command = proof.mechanism
    if command is None:
        return _missing("nothing shows that the suspected fault can be triggered", "--mechanism")
    build = context.broken or context.judged
    pair = pair_for(command, proof, context, build)
    with context.runner(proof.as_check(command)) as runner:
        # "At all" allows for a race that does not come off the first time.
        for number in range(1, min(proof.attempts or _MECHANISM_TRIES, _MECHANISM_TRIES) + 1):
            made = trial(runner, pair.broken, f"mechanism {number}", command, broken=context.broken is not None)
            if made.kind is not TrialKind.FAILED or made.hung or made.lacks:
                break
        if made.kind is not TrialKind.PASSED and (refused := [each for each in runner.scratch.doubts if each.target]):
            made = Trial(TrialKind.NOT_STARTED, f"needs {refused[0].what}")
    if trouble := _no_answer(made, command, "--mechanism"):
        observation = trouble
    elif _is_red(made, command) and (
        name := name_lacking(made.output, ControlSide(pair.broken, pair.sides, pair.own), proof.signature)
    ):
        why = f"--mechanism shows only that {build.name} lacks {name}"
        observation = _blind(why, "Trigger the fault through what that build has.")
    elif made.kind is TrialKind.PASSED:
        observation = Observation(True, f"the suspected fault can be triggered on {build.name}")
    elif context.broken is None:
        why = f"the fault was not triggered on {build.name}, which may have the fix already"
        observation = _partial(why, "Name the build that had the incident with --broken.")
    else:
        why = f"the suspected fault was not triggered on {build.name} in {number} tries: it {made.why}"
        observation = Observation(False, why, "Look for another cause. The incident stays open.")
    return _read_directly(observation, made, command, runner.runs)


def _reached(proof: Cause, context: ProofContext) -> Evaluation:
    command = proof.reached
    if command is None:
        return _missing("nothing shows that the fault was triggered in this incident", "--reached")
    with context.runner(proof.as_check(command)) as runner:
        # Records were gathered after both builds were made, so they are in the working tree.
        made = trial(runner, Tree(context.repository, context.checkout.content), "records", command)
    if trouble := _no_answer(made, command, "--reached"):
        observation = trouble
    elif _is_unread(made, command):
        observation = Observation(None, f"the records cannot be read: --reached {made.why}", "Provide the records.")
    elif made.kind is TrialKind.PASSED:
        observation = Observation(True, "the incident's own records show that it was triggered then")
    else:
        # Records may be incomplete, so their silence refutes nothing.
        why = f"the incident's records do not show the fault, as --reached {made.why}"
        observation = _partial(why, "Find it in the records, or look for another cause.")
    return _read_directly(observation, made, command, runner.runs)


def _outcome(proof: Cause, context: ProofContext) -> Evaluation:
    if proof.outcome is None:
        return _missing("nothing replays the incident", "--outcome" if context.broken else "--outcome and --broken")
    if context.broken is None:
        return _missing("there is no broken build to replay the incident on", "--broken")
    return compare(proof.outcome, None, proof, context)


def _missing(why: str, flags: str) -> Evaluation:
    return not_made(_partial(why, f"Give {flags}.").gaps[0])


def _partial(why: str, step: str) -> Observation:
    gap = Gap(Reason.PARTIAL, f"{HARDENING}: {why}", step)
    return Observation(None, gap.summary, gaps=(gap,))


def _is_red(made: Trial, command: str) -> bool:
    """Whether something in it may have failed: `! check` exits 0 also where the check cannot start."""
    return made.kind is not TrialKind.PASSED or bool(_NEGATES.search(command))


def _is_unread(made: Trial, command: str) -> bool:
    # A record that was found may itself speak of a missing file.
    return (made.kind is not TrialKind.PASSED or "! " in command) and bool(_NO_RECORDS.search(made.output))


def _no_answer(made: Trial, command: str, flag: str) -> Observation | None:
    if made.kind is TrialKind.NOT_STARTED or made.hung or made.lacks:
        return Observation(None, f"{flag} {made.why}", REPAIR)
    if _is_red(made, command) and (found := NO_PROGRAM.search(made.output[-20_000:])):
        return Observation(None, f"{flag} cannot find {next(filter(None, found.groups()))}", REPAIR)
    if made.kind is TrialKind.PASSED and (ending := dropped_by(command)):
        return _blind(f"{flag} ends in `{ending}`, and so exits 0 whatever happened", LET_THROUGH)
    return None


def _blind(why: str, step: str) -> Observation:
    return Observation(None, why, gaps=(Gap(Reason.BLIND, why, step),))


def _read_directly(observation: Observation, made: Trial, command: str, runs: list[dict[str, object]]) -> Evaluation:
    notices = constant_notice(command) if observation.passed else ()
    return Evaluation(observation, Control(Outcome.DIRECT), notices, {"runs": runs}, executed=made.started)
