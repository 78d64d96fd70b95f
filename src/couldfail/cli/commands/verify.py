import os
from argparse import Namespace

from msgspec.structs import replace

from couldfail.cli.arguments import located
from couldfail.cli.progress import progress_on_stderr
from couldfail.cli.render import print_report
from couldfail.verification.job import verify
from couldfail.verification.request import Request


def question_in(arguments: Namespace) -> Request:
    return Request(
        folder=arguments.folder,
        base=arguments.base,
        task=arguments.task or os.environ.get("COULDFAIL_TASK") or None,
        contract=arguments.contract and located(arguments, arguments.contract),
        intent=arguments.intent,
    )


def run(arguments: Namespace) -> int:
    request = replace(
        question_in(arguments),
        fresh=arguments.fresh,
        # With no budget of its own, --detach sends everything that runs to the background.
        budget=0 if arguments.detach and arguments.budget is None else arguments.budget,
        detach=arguments.detach,
        transcript=arguments.transcript and located(arguments, arguments.transcript),
    )
    with progress_on_stderr() as progress:
        if request.transcript:
            from couldfail.claims.claim_audit import ClaimAudit
            from couldfail.claims.job import load
            from couldfail.verification.with_transcript import verify_claims

            report = verify_claims(request, ClaimAudit(load(request.transcript), str(request.transcript)), progress)
        else:
            report = verify(request, progress)
    return print_report(report, arguments.format)
