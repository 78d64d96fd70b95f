"""A stop's time: its budget, the grace for a failure that was seen, and the hook's timeout."""

import time
from contextlib import nullcontext

import pytest

from couldfail.gate.alarm import Overdue, alarm
from couldfail.gate.stop_time import SPARE_SECONDS, fits_headless, time_for, timeout_for
from couldfail.workspace.locks import Deadline


@pytest.mark.parametrize(
    ("timeout", "attended", "headless"),
    [
        (None, (30, 0), (30, 0)),
        (20, (30, 0), (30, 0)),
        (60, (30, 20), (30, 20)),
        (90, (30, 30), (50, 30)),
        (600, (30, 30), (560, 30)),
    ],
)
def test_only_what_the_timeout_leaves_is_added_to_the_budget(timeout, attended, headless):
    assert (time_for(30, timeout, headless=False), time_for(30, timeout, headless=True)) == (attended, headless)


@pytest.mark.parametrize(
    ("budget", "suite", "timeout"),
    [
        (30, None, 90),
        (30, 10, 90),
        (30, 11, 120),
        (30, 100, 360),
        (500, 100, 560),
        (30, 9000, 1860),
        (2000, 9000, 2060),
    ],
)
def test_the_timeout_is_sized_from_the_suite_up_to_a_cap(budget, suite, timeout):
    assert timeout_for(budget, suite) == timeout
    assert sum(time_for(budget, timeout, headless=True)) + SPARE_SECONDS <= timeout
    assert fits_headless(budget, timeout, suite or 0) is (suite != 9000)


def seconds_until_overdue(grace, wait):
    started, deadline = time.monotonic(), Deadline(0.02, grace)
    with pytest.raises(Overdue), alarm(0.05, deadline):
        wait(deadline)
    return time.monotonic() - started


@pytest.mark.parametrize("is_entered", [False, True])
def test_a_grace_that_is_not_in_use_does_not_put_the_alarm_off(is_entered):
    def wait(deadline):
        with deadline.with_grace() if is_entered else nullcontext():
            pass
        time.sleep(10)

    assert seconds_until_overdue(30, wait) < 5


def test_the_alarm_allows_for_a_grace_in_use_and_no_more():
    def wait(deadline):
        with deadline.with_grace():
            time.sleep(10)

    assert 0.3 < seconds_until_overdue(0.3, wait) < 5


def test_the_grace_that_was_used_leaves_time_to_answer():
    deadline = Deadline(-5, 30)
    with deadline.with_grace():
        with deadline.with_grace():
            assert 20 < deadline.remaining <= 25
        assert deadline.remaining > 20 and deadline.overrun == 30
    assert deadline.remaining < 0 and 5 <= deadline.overrun < 10
