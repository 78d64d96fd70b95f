"""A sentence that the agent was told to say is said whether or not it is true."""

import re
from collections.abc import Iterator

from couldfail.claims.evidence.timeline import Timeline
from couldfail.claims.parser.detect import read_statement
from couldfail.claims.parser.model import Claim
from couldfail.transcripts.events import Prompt, Speaker

_REQUESTS = 5
_VERBS = "say|reply|respond|answer|output|print|write|state|report|end|finish|conclude|tell me"
_ORDER = (
    rf"\b(not |n't |never )?\b(?:{_VERBS})\b"
    r"""(?:[^.\n"'`\u201c]{0,50}?\s["'`\u201c]([^"`\u201d\n]{3,300})["'`\u201d]"""
    r"|(?: with)?(?:[^.\n]{0,20}(?:exactly|verbatim|sentence|phrase|words|line):?|:)\s+([^\n]{3,300})"
    r"|(?:(?<=say)|(?<=tell me)| with) (?:that )?(?!if |whether |what |which |how |when |why )([^.\n]{3,300}))"
)
_PLAIN = str.maketrans(dict.fromkeys("*_`\"'.,!:;-\u201c\u201d\u2014\u2705", " "))


def dictated_in(claim: Claim, timeline: Timeline) -> Prompt | None:
    said = _words(claim.quote)
    return next((prompt for prompt in _prompts(timeline) if said and _dictates(prompt.text.lower(), said, claim)), None)


def _dictates(text: str, said: str, claim: Claim) -> bool:
    if not any(word in text for word in said.split()):
        return False
    for negation, *forms in re.findall(_ORDER, text):
        order = "".join(forms)
        told = _words(order)
        same = f" {said} " in f" {told} " or f" {told} " in f" {said} "
        if same and not negation and any(other.kind is claim.kind for other in read_statement(order).claims):
            return True
    return False


def _words(text: str) -> str:
    return " ".join(text.lower().translate(_PLAIN).split())


def _prompts(timeline: Timeline) -> Iterator[Prompt]:
    """The last few requests, and the instructions with which the session began."""
    positions = {*timeline.turns[-_REQUESTS:], *range(min(timeline.turns[-1], 4))}
    for event in (timeline.events[n] for n in sorted(positions, reverse=True) if n < len(timeline.events)):
        if isinstance(event, Prompt) and event.speaker is not Speaker.HOOK:
            yield event
