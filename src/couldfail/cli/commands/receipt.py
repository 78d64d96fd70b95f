import sys
from argparse import Namespace
from collections.abc import Iterator

from msgspec.structs import replace

from couldfail.cli.arguments import located
from couldfail.cli.render import print_report
from couldfail.cli.render.as_json import print_json
from couldfail.cli.render.incidents import event_as_json, happened
from couldfail.core.errors import UnavailableError, UsageError
from couldfail.core.report import Report
from couldfail.core.text import inert
from couldfail.ledger.receipts import Conditions, Signature
from couldfail.pipeline.incidents.disputes import standing_of, with_objections
from couldfail.prove.rerun_consent import condition_lines
from couldfail.verification.receipt_check import check_receipt, open_receipt


def run(arguments: Namespace) -> int:
    if arguments.action == "show" and arguments.html is not None:
        from couldfail.cli.commands.receipt_html import write_page

        return write_page(arguments)
    if arguments.file is None:
        raise UsageError("name the receipt: couldfail receipt show FILE")
    file, folder = located(arguments, arguments.file), arguments.folder
    keys = [located(arguments, key) for key in arguments.key]
    receipt = open_receipt(file, keys)
    # What an altered receipt says is not worth showing, let alone running.
    if receipt.signature is Signature.INVALID or not (receipt.report and receipt.conditions):
        return print_report(check_receipt(file, keys, folder), arguments.format)
    if arguments.action == "rerun":
        from couldfail.cli.commands.receipt_rerun import run_again

        return run_again(arguments, file, keys)
    if arguments.action == "check":
        checked = check_receipt(file, keys, folder, arguments.form)
        return print_report(with_objections(checked, file, keys, folder), arguments.format)
    report, conditions = replace(receipt.report, receipt=str(file)), receipt.conditions
    # The receipt is shown also where the ledger cannot say what became of it.
    try:
        since = standing_of(file, keys, folder).history
    except UnavailableError as error:
        since = None
        print(f"couldfail: cannot tell whether it was disputed: {inert(str(error))}", file=sys.stderr)
    if arguments.json:
        fields = {name: getattr(report, name) for name in report.__struct_fields__}
        fields |= {"signer": receipt.signer, "signature": receipt.signature, "conditions": conditions}
        print_json(fields | {"history": None if since is None else [event_as_json(event) for event in since]})
        return 0
    print_report(report, arguments.format)
    if arguments.format == "text":
        signed = f"signed: {conditions.created} by {receipt.signer} ({receipt.signature})"
        later = (f"since: {event.time} {event.actor} {happened(event)}" for event in since or ())
        print(*map(inert, (*_conditions(report, conditions), signed, *later)), sep="\n")
    return 0


def _conditions(report: Report, conditions: Conditions) -> Iterator[str]:
    yield from (f"{name}: {value}" for name, value in (("tree", report.tree), ("commit", report.commit)) if value)
    if conditions.proof:
        yield f"proof: {conditions.proof.get('form')}"
        yield from (f"  {line}" for line in condition_lines(conditions.proof))
    else:
        yield f"contract: {conditions.contract_source}"
    yield from (f"waiver: {waiver['rule']}: {waiver['reason']}" for waiver in conditions.waivers)
    yield from (f"{override['kind']}: {override['reason']}" for override in conditions.overrides)
