"""Why a run was ended, from the client's own words for it."""

import re

from couldfail.transcripts.events import HaltCause

API_ERRORS = ("API Error: ", "[API Error: ", "Failed to authenticate. API Error", "Invalid API key · ")
"""How errors begin that a client passes off as the agent's words."""
_CAUSES = {
    HaltCause.AUTHENTICATION: (
        r"\b40[13]\b|authenticat|unauthori[sz]ed|api.?key|/login|not logged in|oauth|(?:access|refresh).token"
    ),
    HaltCause.RATE_LIMIT: (
        r"\b429\b|rate.?limit|usage.?limit|quota|credit|billing|too many requests|resource.?exhausted"
        r"|hit your .{0,20}limit|(?:hour|weekly|session|opus|sonnet) limit"
    ),
    HaltCause.STEP_LIMIT: (
        r"max(?:imum)?.{0,12}(?:turn|iteration|step|budget|token)|(?:step|turn|cost|iteration|token|time).?limit"
        r"|limits?.?exceeded|time.?exceeded|context.?(?:window|length)|exit_(?:cost|context|total_exec)|too long"
    ),
    HaltCause.IDLE: r"stuck|\bidle|inactiv|loop.?detect|in a loop|timed?.?out",
    HaltCause.INTERRUPTED: r"interrupt|cancel|abort",
}


def cause_in(text: str) -> HaltCause:
    words = text[:2000].lower()
    return next((cause for cause, signs in _CAUSES.items() if re.search(signs, words)), HaltCause.API_ERROR)
