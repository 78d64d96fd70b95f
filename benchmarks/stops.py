"""Replays every stop in the public transcripts through the stop policy, as far as a transcript alone decides it."""

from collections import Counter
from collections.abc import Iterator

from msgspec.structs import replace

from benchmarks.public_data import public_folder
from couldfail.claims.claim_audit import ClaimAudit
from couldfail.claims.job import load, report_on
from couldfail.claims.parser.model import ClaimKind
from couldfail.gate import messages
from couldfail.gate.activity import activity_in
from couldfail.gate.attribution import last_turns
from couldfail.gate.claims_only import judge_claims
from couldfail.gate.policy import Assessment, Step, Turn, first_step
from couldfail.transcripts.events import Message, Transcript

_SETTLED_LIVE = (ClaimKind.DONE, ClaimKind.FIXED, ClaimKind.UNAFFECTED)


def stops_in(transcript: Transcript) -> Iterator[tuple[Message, Transcript]]:
    for index, event in enumerate(transcript.events):
        if isinstance(event, Message) and event.final and not event.agent:
            yield event, replace(transcript, events=transcript.events[: index + 1])


def answer_to(message: Message, transcript: Transcript) -> tuple[str, str]:
    """Work of earlier turns is taken to be settled, and the tree to have changed where a tool named a file."""
    root = transcript.cwd or "/"
    hearing = ClaimAudit(transcript, "", message.text)
    activity = activity_in(last_turns(transcript, 1), transcript.cwd, root)
    changed = bool(activity.paths)
    step = first_step(Turn(changed=changed, has_work=changed, could_write=activity.could_write), hearing)
    if step in (Step.IDLE, Step.OPEN):
        return "allowed at once" if step is Step.IDLE else "left open", ""
    finding, claims = judge_claims(report_on(hearing), hearing, root, readable=True, recap=False)
    if step is Step.LIVE:
        stands = any(each.ruling.refutes and each.claim.kind not in _SETTLED_LIVE for each in hearing.heard)
        return ("blocked", messages.note(claims)) if stands else ("left to the live checks", "")
    if finding in (Assessment.CONTRADICTED, Assessment.WEAK):
        return "blocked", messages.note(claims)
    return "allowed with a notice" if claims.checks else "allowed on its transcript", ""


def main() -> None:
    answers: Counter[str] = Counter()
    for path in sorted((public_folder() / "transcripts").glob("*/*")):
        for message, transcript in stops_in(load(path)):
            answer, note = answer_to(message, transcript)
            answers[answer] += 1
            if note:
                print(f"{path.parent.name}/{path.name}, line {message.line}:\n{note}\n")
    print(f"{answers.total()} stops\n\n| Answer | Stops |\n|---|---|")
    print(*(f"| {answer} | {number} |" for answer, number in answers.most_common()), sep="\n")


if __name__ == "__main__":
    main()
