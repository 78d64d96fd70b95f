"""What one poll saw, from the text of its answer."""

import re
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

from msgspec import Struct

from couldfail.core.secrets import mask
from couldfail.core.text import one_line
from couldfail.core.verdict import Gap
from couldfail.prove.polls.words import Tone, objection


class Poll(Struct, frozen=True):
    healthy: bool | None
    """None where no answer came, or one that says neither."""
    saw: str
    next: str = ""
    doubt: Gap | None = None
    """Keeps a watch that ends on this poll from being supported. A later poll may lift it."""
    evidence: dict[str, Any] = {}


REPAIR = "Repair what is watched, then watch again."
REACH = "Find out whether it is down or only out of reach. Until it answers, nothing is known of its health."


_IF_HEALTHY = "If that is a healthy answer, give an --expect REGEX that matches all of it."


@dataclass(frozen=True)
class Reader:
    expect: str | None
    secrets: Sequence[str]

    def quote(self, text: str) -> str:
        """Masks first, as a secret that is cut in two escapes its mask."""
        return f"`{one_line(mask(text.strip()[:8000], self.secrets), 120)}`"

    def is_expected(self, text: str) -> bool:
        return self.expect is not None and re.search(self.expect, text, re.M) is not None

    def objection(self, lead: str, text: str) -> Poll | None:
        """`lead` is how the answer came, such as "the command exits 0"."""
        if not (remark := objection(text, self.expect)):
            return None
        saw = f"{lead}, but says {self.quote(remark.quote)}"
        if remark.tone is Tone.UNREACHABLE:
            return Poll(None, f"{saw}: the backend is unreachable", REACH)
        if remark.tone is Tone.UNSURE:
            return Poll(None, f"{saw}, which affirms nothing", f"Watch again once it is up. {_IF_HEALTHY}")
        return Poll(False, saw, f"{REPAIR} {_IF_HEALTHY}")

    def accepted(self, lead: str, text: str) -> Poll:
        """For an answer that is not empty, and has no objection."""
        if self.expect and not self.is_expected(text):
            return Poll(False, f"{lead}, but {self.quote(text)} does not match /{self.expect}/", REPAIR)
        return Poll(True, f"{lead} and says {self.quote(text)}")


def is_silence(text: str) -> bool:
    return re.fullmatch(r"(?i)[\s\0{}\[\]\"']*+(null|none|undefined)?\s*", text) is not None
