"""`couldfail pr --after-run`: writes what a fork's run could not. It needs no checkout, and runs nothing."""

from argparse import Namespace

from couldfail.cli.render.as_json import print_json
from couldfail.cli.render.comment import Links, as_comment
from couldfail.core.errors import UnavailableError, UsageError
from couldfail.core.kinds.delivery import ForgeSpec
from couldfail.core.text import inert
from couldfail.forges.api import ForgeError
from couldfail.forges.conversation import Conversation
from couldfail.forges.github_reruns import WorkflowRun
from couldfail.pull_requests.connection import connect, explained, the_one
from couldfail.pull_requests.posting import keep_comment
from couldfail.pull_requests.reviewed_report import ReviewedReport, read_outcome


def follow_up(arguments: Namespace, spec: ForgeSpec) -> int:
    try:
        done = _steps(arguments, spec)
    except ForgeError as error:
        raise UnavailableError(explained(error)) from error
    if arguments.json:
        print_json({"done": done})
    else:
        print(*map(inert, done or ["there was nothing to do"]), sep="\n")
    return 0


def _steps(arguments: Namespace, spec: ForgeSpec) -> list[str]:
    connection = connect(spec, None)
    if connection.runs is None:
        raise UsageError("--after-run is for GitHub's workflow runs")
    # The commit, the pull request and the result come from the forge. The file gives only words.
    run, done = connection.runs.run(arguments.after_run), []
    if run.event not in ("pull_request", "pull_request_review"):
        return []
    if arguments.reviews and run.conclusion in ("success", "failure"):
        restarted = connection.runs.restart_outdated(run, passed=run.conclusion == "success")
        done += [f"run {restarted} ended before this review, and was started again"] if restarted else []
    left = arguments.left and arguments.folder / arguments.left
    if arguments.comment and left and left.exists():
        done.append(_comment(connection.conversation, run, read_outcome(left), arguments.name))
    return done


def _comment(conversation: Conversation, run: WorkflowRun, outcome: ReviewedReport, name: str) -> str:
    found = conversation.open_at(run.head_sha)
    if not found:
        return f"no comment, as no open pull request is at {run.head_sha[:12]} any more"
    proposal = the_one(found, run.head_sha, run.head_branch)
    text = as_comment(outcome, run.head_sha, Links(proposal.files_url, run.head_sha), name, is_relayed=True)
    return keep_comment(conversation, proposal.number, run.head_sha, text, name)
