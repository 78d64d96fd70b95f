"""Everyday words for the terms of a report. People read these, and the JSON keeps the terms."""

from couldfail.core.units import Evidence
from couldfail.core.verdict import Outcome, Reason, Rung

REASONS = {
    Reason.UNAVAILABLE: "could not be checked",
    Reason.STALE: "out of date",
    Reason.BLIND: "would pass either way",
    Reason.PARTIAL: "shown only in part",
    Reason.INSUFFICIENT: "too little evidence",
}
OUTCOMES = {
    Outcome.CAUGHT: "fails on a broken state",
    Outcome.MISSED: "passes on a broken state too",
    Outcome.NOT_RUN: "not tried on a broken state",
    Outcome.DIRECT: "read from the real state",
    Outcome.NOT_NEEDED: "needs no broken state",
    Outcome.WAIVED: "waived",
}
RUNGS = {
    Rung.NONE: "nothing was run",
    Rung.RAN: "checks ran",
    Rung.SUBSTANTIVE: "every required check holds",
    Rung.VERIFIED: "the acceptance checks hold too",
}
EVIDENCE = {
    Evidence.PROVED: "proved",
    Evidence.SAME: "behaves as before",
    Evidence.CHECKED: "checked",
    Evidence.ROUTINE: "needs no test",
    Evidence.ACCEPTED: "accepted",
    Evidence.RAN: "only run by tests",
    Evidence.UNSEEN: "not run by any test",
}
