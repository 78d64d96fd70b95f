"""A project's lessons, through the command line."""

import pytest
from proof_rig import in_process

from couldfail.agents.owner_commands import AGENT_VARIABLES

SYMPTOM, FIX = "The export hangs on an empty cart", "Return early when the cart is empty"


@pytest.fixture(autouse=True)
def as_a_person(monkeypatch):
    """These tests may themselves be run by an agent."""
    for name in AGENT_VARIABLES:
        monkeypatch.delenv(name, raising=False)


def sides(without, with_lesson):
    """An eval that does one thing without the lesson and another with it."""
    return f'if grep -q "Return early" "$COULDFAIL_LESSONS_FILE"; then {with_lesson}; else {without}; fi'


class Lessons:
    def __init__(self, root):
        self.root = root

    def __call__(self, *args):
        return in_process(self.root, "lesson", *args)

    def add(self, *flags, symptom=SYMPTOM, fix=FIX):
        added = self("add", "--json", "--symptom", symptom, "--fix", fix, *flags)
        assert added.code == 0, added
        return added.json["id"]

    def activate(self, *flags, **words):
        name = self.add(*flags, **words)
        assert self("approve", name, "--no-eval", "seen twice in review").code == 0
        return name

    def status(self, name="L-1"):
        return self("show", name, "--json").json["status"]

    def injected(self, *flags):
        answer = self("inject", *flags)
        assert answer.code == 0, answer
        return answer.out
