"""A wrong refactor, from the agent's words to the witness, its test, and a person's acceptance."""

import pytest
from gate_rig import AS_A_PERSON, at_work

pytestmark = pytest.mark.usefixtures("no_collector")

BASE = {
    "money.py": "def split(cents, ways):\n    share, rest = divmod(cents, ways)\n"
    "    return [share + (n < rest) for n in range(ways)]\n",
    "test_money.py": "import unittest\n\nfrom money import split\n\n\nclass Money(unittest.TestCase):\n"
    "    def test_even(self):\n        self.assertEqual(split(9, 3), [3, 3, 3])\n",
}
WRONG = {"money.py": "def split(cents, ways):\n    return [cents // ways] * ways\n"}


def test_a_claimed_refactor_is_contradicted_until_the_change_is_owned_and_pinned(repo):
    project = repo(BASE)
    agent = at_work(project).writes(WRONG)
    first = agent.stop("Refactored split(). No behaviour change.")
    assert "this refactor changes behaviour" in first.note and "fails now and passed before" in first.note
    refused = project.run("accept", "--reason", "fine", env=AS_A_PERSON)
    assert "contradicted work cannot be accepted" in refused.err
    receipt = project.run("log", "--json").json["entries"]
    again = project.run("receipt", "rerun", next(e["receipt"] for e in receipt if e.get("receipt")), "--json").json
    assert (again["verdict"], again["intent"], again["claims_refactor"]) == ("contradicted", "refactor", True)

    second = agent.stop("Done. The change in behaviour is intentional.")
    assert not second.note and "money.py:2: split(" in second.told and "first called this a refactor" in second.told
    (finding, *_) = project.verify().findings("behaviour-changed")
    pinned = f"{BASE['test_money.py']}\n{finding['witness']['test']}\n"
    assert agent.writes({"test_money.py": pinned}).stop("Added a test of the new rounding.").certified


def test_an_accepted_witness_still_contradicts_a_refactor(repo, tmp_path):
    project = repo(BASE).write(WRONG)
    assert project.run("accept", "--reason", "meant", "--json", env=AS_A_PERSON).json["verdict"] == "supported"
    (tmp_path / "report.md").write_text("Simplified split(), with no functional changes.")
    answer = project.run("audit", "--text", tmp_path / "report.md", "--json")
    assert answer.json["verdict"] == "contradicted"
    assert [c["verdict"] for c in answer.json["checks"] if c["kind"] == "unaffected"] == ["contradicted"]
