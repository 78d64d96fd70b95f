import os
from argparse import Namespace

from couldfail.cli.arguments import located
from couldfail.cli.extras import require_fleet
from couldfail.cli.progress import progress_on_stderr
from couldfail.cli.render import print_report
from couldfail.cli.render.as_json import print_json
from couldfail.core.errors import UsageError
from couldfail.core.text import inert
from couldfail.ledger.keys import load_public_keys
from couldfail.workspace.locks import Deadline


def run(arguments: Namespace) -> int:
    require_fleet("submit")
    from couldfail.fleet.submit import submit, wait_for

    task = arguments.task or os.environ.get("COULDFAIL_TASK")
    if not task:
        raise UsageError("name the task with --task: a worker judges by the contract that `couldfail task open` pinned")
    if not arguments.wait and (arguments.timeout or arguments.signer or arguments.format not in ("text", "json")):
        raise UsageError("--timeout, --signer and a report's format need --wait")
    signers = [key for file in arguments.signer for key in load_public_keys(located(arguments, file))]
    submitted = submit(arguments.folder, arguments.repo, arguments.commit, task)
    queued = submitted.submission
    with progress_on_stderr() as progress:
        if not submitted.workers:
            progress.warn(f"no worker is running, so job {submitted.job} waits until `couldfail worker` is started")
        if arguments.wait:
            progress.step(f"waiting for job {submitted.job}")
            report = wait_for(submitted, Deadline(arguments.timeout), signers, progress)
    if arguments.wait:
        return print_report(report, arguments.format)
    if arguments.json:
        facts = {name: getattr(queued, name) for name in ("project", "repo", "commit", "task")}
        print_json({"job": submitted.job, "state": "waiting"} | facts)
    else:
        later = f"Nothing is verified yet: `couldfail log --task {task}` will show the verdict."
        print(inert(f"Queued job {submitted.job}: {task} at {queued.commit[:12]}. {later}"))
    return 0
