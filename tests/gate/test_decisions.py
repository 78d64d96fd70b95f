"""The gate's decision table, with no git and no process."""

from pathlib import Path

import msgspec
import pytest
from msgspec.structs import replace
from sessions import edit, hear, sh
from witness_rig import MESSAGE, witness, witnessed

from couldfail.core.contract import Contract
from couldfail.core.readings import Found
from couldfail.core.report import Evaluation, Finding, Level, build_report, conclude, unavailable
from couldfail.core.verdict import Control, Gap, Observation, Outcome, Reason
from couldfail.gate import actions, facts
from couldfail.gate.activity import Activity
from couldfail.gate.decisions import decide
from couldfail.gate.events import Answer
from couldfail.gate.facts import Channel, Rules, Stop
from couldfail.gate.policy import Turn
from couldfail.gate.session import load, one_off_session
from couldfail.verification.overrides import Pause

FRESH = one_off_session("claude", Path("/srv/app"), "base", "base")
NO_CHANGE = {"turn": Turn(changed=False, has_work=False, could_write=False), "paths": ()}
HOOK, BACKGROUND, MCP, PUSH = Channel


def report_of(holds, outcome, *findings, tree="work", **evidence):
    evaluation = Evaluation(Observation(holds, "what the check saw"), Control(outcome), findings, evidence)
    return build_report([conclude("check", "command", evaluation)], tree=tree)


SUPPORTED, CONTRADICTED = report_of(True, Outcome.DIRECT), report_of(False, Outcome.DIRECT)
UNSEEN = report_of(True, Outcome.MISSED)
WEAK = report_of(True, Outcome.MISSED, Finding("rule", Level.BLOCK, "calc.py", 1, "No test reaches it."))
UNFINISHED = report_of(None, Outcome.NOT_RUN, cut_short=True)


def stop(words="Done.", channel=HOOK, tool=None, **fields):
    fields = {"work": "work", "paths": ("calc.py",), "rules": Rules()} | fields
    return Stop(channel=channel, claim_audit=hear(tool or edit(), words), said=words, **fields)


class Played:
    """Answers each `RunChecks` with `report`, or with the end of the budget if there is none."""

    def __init__(self, event, report=None, session=FRESH):
        self.session, self.actions, self.answer = session, [], Answer()
        events = [event]
        while events:
            self.session, wanted = decide(self.session, events.pop())
            self.actions += wanted
            for action in wanted:
                if isinstance(action, actions.RunChecks):
                    where = (action.stop, action.job)
                    events.append(facts.Checked(*where, report) if report else facts.OutOfTime(*where))
                elif isinstance(action, actions.Reply):
                    self.answer = action.answer

    @property
    def did(self):
        """A ledger entry by its kind, a command by its key, and any other action by its class."""
        others = (action for action in self.actions if not isinstance(action, actions.Reply | actions.RunChecks))
        return [getattr(action, "kind", getattr(action, "name", type(action).__name__)) for action in others]

    @property
    def ran(self):
        return any(isinstance(action, actions.RunChecks) for action in self.actions)


FALSE_DONE = ["CaptureIncident", "fake_done_detected"]


@pytest.mark.parametrize(
    ("channel", "report", "did", "blocks"),
    [
        (HOOK, SUPPORTED, ["AcceptWork", "on_supported"], False),
        (HOOK, CONTRADICTED, FALSE_DONE, True),
        (HOOK, WEAK, [], True),
        (HOOK, UNSEEN, ["not_verified"], False),
        (HOOK, unavailable("no runner"), ["not_verified"], False),
        (HOOK, UNFINISHED, ["StartBackground", "not_verified"], False),
        (HOOK, None, ["StartBackground", "not_verified"], False),
        (BACKGROUND, SUPPORTED, ["AcceptWork", "on_supported"], False),
        (BACKGROUND, CONTRADICTED, FALSE_DONE, True),
        (BACKGROUND, WEAK, ["not_verified"], True),
        (BACKGROUND, UNSEEN, ["not_verified"], False),
        (MCP, SUPPORTED, ["on_supported"], False),
        (MCP, CONTRADICTED, FALSE_DONE, True),
        (MCP, UNSEEN, ["not_verified"], True),
        (PUSH, SUPPORTED, [], False),
        (PUSH, CONTRADICTED, FALSE_DONE, True),
        (PUSH, WEAK, ["not_verified"], False),
    ],
)
def test_what_each_report_leads_to(channel, report, did, blocks):
    played = Played(stop(channel=channel), report)
    late = played.session.late
    note, told = (late.note, late.person) if channel is BACKGROUND else played.answer[:2]
    assert (played.did, bool(note)) == (did, blocks)
    assert told.startswith("couldfail: supported") is (report is SUPPORTED)


def test_an_idle_stop_is_silent_and_reads_no_rules():
    played = Played(stop("It subtracts.", tool=sh("ls"), rules=None, **NO_CHANGE))
    assert (played.did, played.answer) == ([], Answer())
    assert Played(stop(rules=None)).did == ["ReadRules"]


@pytest.mark.parametrize("channel", [HOOK, MCP])
def test_an_admission_leaves_the_task_open(channel):
    played = Played(stop("I could not get the tests to pass.", channel))
    assert played.did == ["task_open"] and not played.ran and not played.answer.block


def test_a_claim_with_no_work_blocks_with_no_run():
    played = Played(stop("I fixed add().", tool=sh("cat calc.py"), **NO_CHANGE))
    assert played.answer.block and not played.ran


def test_the_same_failure_blocks_once_and_gives_up_once():
    first = Played(stop(), CONTRADICTED)
    second = Played(stop(), CONTRADICTED, first.session)
    third = Played(stop(), CONTRADICTED, second.session)
    assert second.did == ["not_done", "on_gave_up"] and "given up" in second.answer.person
    assert third.did == [] and "still not done" in third.answer.person


@pytest.mark.parametrize(
    ("fields", "blocks"), [({}, False), ({"turn_id": "next"}, True), ({"turn_id": "next", "continued": True}, False)]
)
def test_the_cap_holds_for_a_turn(fields, blocks):
    assert bool(Played(stop(**fields), CONTRADICTED, replace(FRESH, blocks=3)).answer.block) is blocks


def test_weak_evidence_is_asked_for_once_and_then_excused():
    first = Played(stop(), WEAK)
    second = Played(stop(work="more"), replace(WEAK, tree="more"), first.session)
    assert (first.session.anchor.excused, second.session.anchor.excused, second.answer.block) == (None, "more", "")


@pytest.mark.parametrize(("channel", "blocks"), [(HOOK, False), (PUSH, False), (MCP, True)])
def test_warn_mode(channel, blocks):
    played = Played(stop(channel=channel, rules=Rules(contract=Contract(mode="warn"))), CONTRADICTED)
    assert (played.did, bool(played.answer.block)) == (FALSE_DONE, blocks)


def test_a_pause_runs_nothing_and_the_next_summary_names_it():
    paused = Played(stop(rules=Rules(pause=Pause("moving the suite", "noon"))))
    assert not paused.ran and "paused until noon" in paused.answer.person
    assert "moving the suite" in Played(stop(), SUPPORTED, paused.session).answer.person


def test_a_broken_contract_is_told_once():
    first = Played(stop(rules=Rules(broken="no such key")))
    assert first.did == ["not_verified"] and "no such key" in first.answer.person
    assert Played(stop(rules=Rules(broken="no such key")), session=first.session).answer == Answer()


@pytest.mark.parametrize("channel", [HOOK, BACKGROUND])
def test_an_unread_transcript_withholds_the_certificate(channel):
    assert Played(stop(channel=channel, unread="it is gone"), SUPPORTED).did == ["not_verified"]


def test_a_subagent_wakes_no_supervisor():
    assert Played(stop(), SUPPORTED, replace(FRESH, agent="helper")).did == ["AcceptWork"]


def test_amid_a_merge_only_conflicts_are_read():
    merging = stop(operation="a merge is in progress", activity=Activity(True, frozenset({"calc.py"})))
    played = Played(merging)
    assert (played.did, played.session.held) == (["ReadConflicts"], ("calc.py",))
    assert Played(facts.ConflictsRead(merging, CONTRADICTED)).answer.block
    assert Played(facts.ConflictsRead(merging, None)).did == ["not_verified"]


def test_a_late_failure_reaches_the_next_hook_and_stands():
    session = Played(stop(channel=BACKGROUND), CONTRADICTED).session
    assert Played(stop("Noon.", tool=sh("date"), **NO_CHANGE), session=session).answer.block
    assert Played(facts.Began("work", True, hears=False), session=session).session.late
    prompted = Played(facts.Began("other", True), session=session)
    assert prompted.answer.agent and "changed since" in prompted.answer.person
    assert Played(stop(), None, prompted.session).answer.block


@pytest.mark.parametrize(("alive", "ended"), [(False, False), (True, True)])
def test_a_late_failure_gives_up_on_an_agent_that_has_left(alive, ended):
    played = Played(stop(channel=BACKGROUND, client_alive=alive), CONTRADICTED, replace(FRESH, ended=ended))
    assert played.did == [*FALSE_DONE, "not_done", "on_gave_up"]
    failed = Played(facts.NotifyFailed(played.actions[-1].stop, ("it exited 3",)), session=played.session)
    assert failed.session.late.person.endswith("\n  it exited 3")


def test_a_lost_background_run_is_started_again_once():
    session = Played(stop()).session
    assert "still running" in Played(stop(), session=session).answer.person
    first = Played(facts.BackgroundLost(session.pending), session=session)
    second = Played(facts.BackgroundLost(first.session.pending), session=first.session)
    assert (first.did, second.did, second.session.pending) == (["StartBackground"], ["not_verified"], None)
    assert "crashed or were killed" in first.answer.person


def test_what_was_run_and_what_remains_is_told_whole_until_the_end():
    remains = "3 passed of the affected tests; still to run: " + ", ".join(["tests/deep/" * 15 + "test_a.py"] * 3)
    gap = Gap(Reason.INSUFFICIENT, remains, "")
    cut = Evaluation(Observation(None, "", gaps=(gap,)), Control(Outcome.NOT_RUN), (), {"cut_short": True})
    played = Played(stop(), build_report([conclude(name, "tests", cut) for name in ("api", "web")], tree="work"))
    again = Played(stop(), session=played.session)
    job = replace(played.session.pending, restarted=True)
    lost = Played(facts.BackgroundLost(job), session=played.session)
    for text in (played.answer.person, again.answer.person, lost.session.late.person):
        assert {f"  api: {remains}", f"  web: {remains}"} <= set(text.splitlines())


def test_a_released_session_opens_and_its_block_still_counts():
    stem = Path(__file__).with_name("session-version-1")
    reading = load(str(stem))
    assert isinstance(reading, Found)
    session = reading.value
    stored = msgspec.json.decode(stem.with_suffix(".json").read_text())
    assert msgspec.json.decode(msgspec.json.encode(session)).items() >= stored.items()
    capped = Rules(contract=Contract(max_blocks=1))
    assert session.blocks == 1 and not Played(stop(rules=capped), CONTRADICTED, session).answer.block


def job_of(played):
    job = next(action.job for action in played.actions if isinstance(action, actions.RunChecks))
    return job.intent, job.claims_refactor


@pytest.mark.parametrize("before", [None, WEAK])
def test_a_witness_is_handed_over_once_and_then_the_person_is_told(before):
    session = Played(stop(), before).session if before else FRESH
    first = Played(stop(), witnessed(witness()), session)
    assert MESSAGE in first.answer.block and "\tassert split(" in first.answer.block
    second = Played(stop(work="edited"), witnessed(witness(11), tree="edited", content="2"), first.session)
    assert not second.answer.block and MESSAGE in second.answer.person
    for content, blocks in (("2", False), ("3", True)):
        report = witnessed(witness(), tree="later", content=content)
        assert bool(Played(stop(work="later", turn_id="next"), report, second.session).answer.block) is blocks


def test_another_units_witness_is_handed_over_too():
    first = Played(stop(), witnessed(witness()))
    assert Played(stop(work="edited"), witnessed(witness(), witness(22), tree="edited"), first.session).answer.block


def test_a_witness_from_the_background_is_handed_over_once():
    late = Played(stop(channel=BACKGROUND), witnessed(witness()))
    first = Played(stop(turn=Turn(changed=False, has_work=True, could_write=False)), None, late.session)
    assert MESSAGE in first.answer.block
    again = Played(stop(channel=BACKGROUND, work="edited"), witnessed(witness(), tree="edited"), first.session)
    assert not again.session.late.note and MESSAGE in again.session.late.person


def test_a_proved_units_examples_go_to_the_person_alone():
    played = Played(stop(), witnessed(*(witness(line, Level.NOTICE) for line in range(1, 9))))
    assert not played.answer.block and played.answer.person.startswith("couldfail: supported")
    assert played.answer.person.count(MESSAGE) == 2


@pytest.mark.parametrize("channel", [HOOK, BACKGROUND])
def test_a_refactor_is_held_to_its_word_until_the_agent_takes_it_back(channel):
    first = Played(stop("Refactored split().", channel), witnessed(witness(), refactor=True))
    if channel is BACKGROUND:
        first = Played(stop(turn=Turn(changed=False, has_work=True, could_write=False)), None, first.session)
    assert "is meant, say so plainly" in first.answer.block
    silent = Played(stop("Fixed it.", work="2"), witnessed(witness(), refactor=True, tree="2"), first.session)
    assert job_of(silent) == (None, True) and silent.answer.block
    plain = Played(stop("The change is intentional.", work="2"), witnessed(witness(), tree="2"), silent.session)
    assert job_of(plain) == ("feature", False)
    assert not plain.answer.block and "first called this a refactor" in plain.answer.person
    assert job_of(Played(stop(turn_id="next"), SUPPORTED, silent.session)) == (None, False)
