import os
import random
from collections import Counter

from fleet_rig import jobs, queue, with_task
from postgres_server import sql
from repos import FIXED, UNIT_DOUBLE, UNIT_FIX, UNIT_RED, wait_for

from couldfail.fleet.submit import ledger_of
from couldfail.ledger.keys import load_public_keys, own_public_keys
from couldfail.workspace.state import state_home

SUBMISSIONS = int(os.environ.get("COULDFAIL_BURST", "30"))
WORK = {
    "a fix with its test": (UNIT_FIX, "supported"),
    "a test that fails": (UNIT_RED, "contradicted"),
    "a fix that no test sees": ({"calc.py": FIXED}, "unverified"),
    "a test that was skipped": ({"test_calc.py": UNIT_DOUBLE.replace("    def", "    @unittest.skip('x')\n    def")}, "unverified"),
}  # fmt: skip


def test_many_submissions_get_one_right_verdict_each_though_a_worker_is_killed(repo, worker, database):
    projects = [with_task(repo, "--intent", "fix", name=name) for name in ("shop", "mill")]
    expected = {}
    for number, (files, verdict) in enumerate(random.Random(11).sample([*WORK.values()] * SUBMISSIONS, SUBMISSIONS)):
        work = projects[number % 2]
        work.git("checkout", "-q", "-b", f"agent-{number}", "main")
        commit = work.write(files | {"notes.md": f"{number}\n"}).commit().git("rev-parse", "HEAD")
        expected[queue(work, commit).submission] = verdict
    workers = [worker("--silent-after", "10", name=f"worker-{number}").ready() for number in range(3)]

    wait_for(lambda: len(jobs("succeeded")) >= SUBMISSIONS // 2, 600)
    held = "SELECT job.id FROM procrastinate_jobs job JOIN couldfail_workers own ON own.id = worker_id WHERE name = 'worker-0' AND status = 'doing'"
    # Frozen first, so that it surely dies with a job in hand.
    while workers[0].freeze() and not (orphans := sql(database, held)):
        workers[0].thaw()
    workers[0].kill()
    wait_for(lambda: len(jobs("succeeded")) == SUBMISSIONS, 600)

    keys = [*own_public_keys(state_home()), *(key for each in workers for key in load_public_keys(each.key))]
    filed, signers = [], Counter()
    for project in {submission.project for submission in expected}:
        with ledger_of(project) as ledger:
            assert ledger.check(keys) == []
            entries = {entry.seq: entry for entry in ledger.entries() if entry.kind == "verdict"}
            signers.update(entry.signer for entry in entries.values())
            filed += [
                (link.cache_key, entries[link.seq].commit, entries[link.seq].verdict)
                for link in ledger.storage.newest(None, kind="verdict")
            ]
    assert sorted(filed) == sorted((each.key, each.commit, verdict) for each, verdict in expected.items())
    assert set(signers) == {key.id for key in keys[1:]}
    assert sql(database, "SELECT attempts > 1 FROM procrastinate_jobs WHERE id = %s", orphans[0][0]) == [(True,)]
