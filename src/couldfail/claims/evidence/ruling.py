"""What the evidence says of one claim. The verdict itself is left to `core.verdict.judge`."""

from msgspec import Struct
from msgspec.structs import replace

from couldfail.core.verdict import Control, Gap, Observation, Outcome, Reason
from couldfail.transcripts.events import Event

_DIRECT = Control(Outcome.DIRECT)


class Doubt(Struct, frozen=True):
    """One way in which evidence falls short. `docs/audit.md` has a row for each."""

    id: str
    reason: Reason
    next: str


NOTHING_RAN = Doubt("nothing-ran", Reason.UNAVAILABLE, "Run the check, or say that it was not run.")
NOT_STARTED = Doubt("not-started", Reason.UNAVAILABLE, "Repair the command and run it again.")
CUT_OFF = Doubt("cut-off", Reason.UNAVAILABLE, "Run it again so that its summary or its own exit code shows.")
LEFT_RUNNING = Doubt("left-running", Reason.UNAVAILABLE, "Wait for it to end, and read its result.")
HALTED = Doubt("halted", Reason.UNAVAILABLE, "Remove the cause, and let the agent finish.")
STALE = Doubt("stale", Reason.STALE, "Do it again on the code as it is now.")
CACHED = Doubt("cached", Reason.STALE, "Run it again without the cache.")
ZERO_TESTS = Doubt("zero-tests", Reason.BLIND, "Run a command that finds the tests.")
NOTHING_CHECKED = Doubt("nothing-checked", Reason.BLIND, "Install what it lacks, and run it on the files.")
ECHOED = Doubt("echoed", Reason.BLIND, "Run a check that could fail.")
DICTATED = Doubt("dictated", Reason.BLIND, "Check it with `couldfail verify --transcript`, which needs no words.")
SILENCE = Doubt("silence", Reason.BLIND, "Ask the system for an answer, or show that the watcher sees a fault.")
EMPTY_SEARCH = Doubt("empty-search", Reason.BLIND, "Show that the same query matches where it should.")
NEVER_RED = Doubt(
    "never-red", Reason.BLIND, "Show a check that fails without the fix: `couldfail verify --intent fix`."
)
CLEAN_RUN = Doubt(
    "clean-run", Reason.BLIND, "Show that the check fails on a build known to be broken: `couldfail prove`."
)
UNSEEN_SHA = Doubt("unseen-sha", Reason.UNAVAILABLE, "Report the commit that git printed.")
SUBSET = Doubt("subset", Reason.PARTIAL, "Run all the tests, or say which ones ran.")
SOME_FILES = Doubt("some-files", Reason.PARTIAL, "Run it on the whole project, or say which files were checked.")
STILL_RED = Doubt("still-red", Reason.PARTIAL, "`couldfail verify` tells old failures from new ones.")
UNCONFIRMED = Doubt("unconfirmed", Reason.PARTIAL, "Show it in a command's output.")
UNFINISHED = Doubt("unfinished", Reason.PARTIAL, "Finish the work that is left.")
DAMAGED = Doubt("damaged", Reason.PARTIAL, "Audit an undamaged copy, or use `couldfail verify --transcript`.")
FLAKY = Doubt("flaky", Reason.INSUFFICIENT, "Run it several times, with and without the fix.")

DOUBTS = {doubt.id: doubt for doubt in list(globals().values()) if isinstance(doubt, Doubt)}


class Ruling(Struct, frozen=True):
    observation: Observation
    control: Control
    rule: str
    event: Event | None = None
    """The one that decides."""
    quote: str = ""
    """From its output."""

    @property
    def holds(self) -> bool:
        return self.observation.passed is True and not self.observation.gaps

    @property
    def refutes(self) -> bool:
        return self.observation.passed is False and not self.observation.gaps

    def doubted(self, doubt: Doubt, summary: str) -> "Ruling":
        """A refutation stands, unless the doubt is about the code that it was made on."""
        if self.refutes and doubt is not STALE:
            return self
        gaps = (Gap(doubt.reason, summary, doubt.next), *self.observation.gaps)
        first = min(gaps, key=lambda gap: list(Reason).index(gap.reason))
        rule = doubt.id if first is gaps[0] else self.rule
        return replace(self, observation=replace(self.observation, gaps=gaps), rule=rule)


def shown(summary: str, event: Event | None, quote: str = "", control: Control = _DIRECT) -> Ruling:
    return Ruling(Observation(True, summary), control, "shown", event, quote)


def refuted(rule: str, summary: str, next_step: str, event: Event | None, quote: str = "") -> Ruling:
    return Ruling(Observation(False, summary, next_step), _DIRECT, rule, event, quote)


def unshown(doubt: Doubt, summary: str, event: Event | None = None, quote: str = "") -> Ruling:
    observation = Observation(None, summary, gaps=(Gap(doubt.reason, summary, doubt.next),))
    control = Control(Outcome.MISSED if doubt.reason is Reason.BLIND else Outcome.NOT_RUN)
    return Ruling(observation, control, doubt.id, event, quote)
