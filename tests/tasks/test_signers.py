import pytest
from msgspec.structs import replace
from repos import UNIT, UNIT_FIX

from couldfail.ledger import chain
from couldfail.ledger.keys import signing_key
from couldfail.ledger.store import Ledger
from couldfail.workspace.git import Repository
from couldfail.workspace.state import state_home

pytestmark = pytest.mark.on_both


@pytest.fixture
def judge(tmp_path):
    """The variables under which another key signs, and that key's public file, which this account trusts."""
    signing_key(state_home())
    signing_key(tmp_path)
    public = tmp_path / "keys/signing.pub"
    (state_home() / "keys/trusted.pub").write_bytes(public.read_bytes())
    return {"COULDFAIL_SIGNING_KEY": (tmp_path / "keys/signing.key").read_text()}, public


@pytest.fixture
def own(judge, tmp_path):
    (tmp_path / "own.pub").write_bytes((state_home() / "keys/signing.pub").read_bytes())
    return tmp_path / "own.pub"


def test_a_task_opened_for_a_signer_closes_on_no_other_receipt(repo, judge, own):
    (as_judge, public), work = judge, repo(UNIT)
    assert work.run("task", "open", "T-1", "--signer", public).code == 0
    assert work.write(UNIT_FIX).verify("--task", "T-1").code == 0
    refused = work.run("task", "close", "T-1")
    assert (refused.code, "signer that it requires" in refused.err) == (3, True), refused
    assert work.run("task", "close", "T-1", "--signer", own).code == 2
    assert work.run("task", "open", "T-2", "--after", "T-1").code == 3
    assert work.verify("--task", "T-1", "--fresh", env=as_judge).code == 0
    assert work.run("task", "close", "T-1").code == 0


def test_a_task_that_the_agent_closed_itself_does_not_pass_for_the_signers(repo, judge):
    work = repo(UNIT)
    work.run("task", "open", "T-1")
    work.write(UNIT_FIX).verify("--task", "T-1")
    assert work.run("task", "close", "T-1", "--signer", judge[1]).code == 3
    assert work.run("task", "close", "T-1").code == 0
    again = work.run("task", "close", "T-1", "--signer", judge[1])
    assert (again.code, "not on a receipt of that signer" in again.err) == (3, True), again


def test_an_entry_that_only_names_the_signer_cannot_revive_its_older_pass(repo, judge):
    (as_judge, public), work = judge, repo(UNIT)
    work.run("task", "open", "T-1")
    work.write(UNIT_FIX).verify("--task", "T-1", env=as_judge)
    repository = Repository(work.root)
    with Ledger(repository.state, repository.project) as ledger, ledger.storage.writing():
        (passed,) = ledger.storage.newest(1)
        copy = replace(passed, seq=passed.seq + 1, previous=passed.hash)
        ledger.storage.append(replace(copy, hash=chain.hash_of(copy)))
    refused = work.run("task", "close", "T-1", "--signer", public)
    assert (refused.code, "was edited" in refused.err) == (3, True), refused
