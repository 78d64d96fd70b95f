from argparse import Namespace

from msgspec.structs import replace

from couldfail.cli.progress import progress_on_stderr
from couldfail.cli.render import print_report
from couldfail.core.proofs import Proof
from couldfail.prove.job import prove


def run(arguments: Namespace) -> int:
    """A form's flags name `asked`, which makes the proof. `prove snapshot` judges nothing, and names `instead`."""
    if "instead" in arguments:
        code: int = arguments.instead(arguments)
        return code
    proof: Proof = arguments.asked(arguments)
    if proof.incident is not None:
        from couldfail.pipeline.incidents import attachments

        proof = replace(proof, incident=attachments.require(arguments.folder, proof.incident))
    with progress_on_stderr() as progress:
        report = prove(proof, arguments.folder, progress)
        if proof.incident is not None:
            attachments.attach(arguments.folder, proof.incident, report, progress)
    return print_report(report, arguments.format)
