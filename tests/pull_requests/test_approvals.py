"""Which approval counts."""

import pytest
from forge_stand_in import TOKEN, Reply

from couldfail.pull_requests import approvals
from couldfail.pull_requests.approvals import Approvals, read_approvals

OLD, NEW = "1" * 40, "2" * 40


@pytest.fixture
def read(talk_to):
    def approvals_on(stand_in):
        conversation = talk_to(stand_in)
        return read_approvals(conversation, conversation.proposal(1))

    return approvals_on


def test_with_no_review_none_counts(forge, read):
    assert read(forge) == Approvals()


@pytest.mark.parametrize("name", ["maria", "olga"])
def test_a_writers_approval_counts_until_it_is_withdrawn(forge, read, name):
    forge.page_size = 1
    forge.review("stranger")
    forge.review(name)
    assert read(forge).counts.by.name == name
    forge.withdraw()
    assert read(forge).counts is None


@pytest.mark.parametrize(
    ("name", "why"),
    [
        ("author", "is the author"),
        ("tom", "has no write access"),
        ("stranger", "has no write access"),
        ("helper[bot]", "is a bot"),
    ],
)
def test_whose_approval_does_not_count(forge, read, name, why):
    forge.review(name)
    assert read(forge) == Approvals(set_aside=((name, why),))


def test_the_job_cannot_approve_with_its_own_token(forge, read):
    forge.me = "maria"
    forge.review("maria")
    assert read(forge) == Approvals(set_aside=(("maria", "owns the token that this job uses"),))


def test_an_approval_of_an_earlier_commit_does_not_count(forge, read):
    forge.push(OLD)
    forge.review("maria")
    forge.push(NEW)
    assert read(forge) == Approvals(set_aside=(("maria", "approved an earlier commit"),))
    forge.review("maria")
    assert read(forge).counts


@pytest.mark.parametrize("change", ["forced there and back", "another target"])
def test_nor_does_one_from_before_a_rewrite(forge, read, change):
    forge.push(OLD)
    forge.review("maria")
    if change == "another target":
        forge.retarget()
    else:
        forge.push(NEW, forced=True)
        assert read(forge).counts is None
        forge.push(OLD, forced=True)
    assert "before the branch was rewritten" in read(forge).set_aside[0][1]
    forge.review("maria")
    assert read(forge).counts


@pytest.mark.parametrize(
    ("words", "counts"),
    [
        ("APPROVED COMMENTED", True),
        ("APPROVED PENDING", True),
        ("CHANGES_REQUESTED APPROVED", True),
        ("APPROVED CHANGES_REQUESTED", False),
        ("APPROVED DISMISSED", False),
        ("COMMENTED", False),
    ],
)
def test_a_reviewers_last_word_decides(github, read, words, counts):
    for state in words.split():
        github.review("maria", state)
    assert bool(read(github).counts) is counts
    github.reviews.reverse()
    assert bool(read(github).counts) is counts


def test_an_older_gitlab_tells_the_time_by_its_own_note_alone(gitlab, read):
    gitlab.tells_times = False
    gitlab.review("maria")
    assert read(gitlab).counts
    gitlab.push(NEW)
    gitlab.say("maria", "approved this merge request")
    assert read(gitlab).set_aside == (("maria", "approved an earlier commit"),)
    gitlab.comments.clear()
    assert "does not tell" in read(gitlab).set_aside[0][1]


def test_a_version_that_changes_nothing_keeps_an_approval_and_a_blocked_member_has_none(gitlab, read):
    gitlab.review("maria")
    gitlab.push(gitlab.head)
    assert read(gitlab).counts
    gitlab.member_state = "blocked"
    assert read(gitlab).counts is None


@pytest.mark.parametrize("status", [403, 500])
def test_any_failed_read_is_neither_an_approval_nor_the_lack_of_one(forge, read, status):
    forge.review("maria")
    assert read(forge).counts
    for path in {request.path for request in forge.requests[1:]}:
        forge.intercept = lambda request, path=path: request.path == path and Reply(status, {"message": f"No {TOKEN}"})
        found = read(forge)
        assert not found.counts and not found.set_aside and str(status) in found.unread, path
        assert TOKEN not in found.unread


def test_one_failed_look_up_does_not_hide_the_next_approver(github, read):
    github.intercept = lambda request: "/maria/" in request.path and Reply(404, {})
    github.review("maria")
    assert "`maria` is unknown" in read(github).unread
    github.review("olga")
    assert read(github).counts.by.name == "olga"


def test_approvers_past_the_limit_are_said_to_be_unread(github, read, monkeypatch):
    monkeypatch.setattr(approvals, "MAX_APPROVERS", 1)
    github.review("tom")
    github.review("maria")
    assert "only the first 1" in read(github).unread
