from argparse import Namespace

from msgspec import to_builtins

from couldfail.agents.accept_work import accept_work
from couldfail.cli.commands.verify import question_in
from couldfail.cli.progress import progress_on_stderr
from couldfail.cli.render.as_json import print_json
from couldfail.cli.render.units import where
from couldfail.core.errors import UsageError
from couldfail.core.finding_words import place, test_name
from couldfail.core.text import inert
from couldfail.core.units import headline
from couldfail.core.verdict import Verdict


def run(arguments: Namespace) -> int:
    with progress_on_stderr() as progress:
        done = accept_work(
            question_in(arguments),
            [arguments.folder / path for path in arguments.paths],
            arguments.reason.strip(),
            progress,
        )
    report = done.report
    short = [c for c in (report.checks if report else ()) if c.required and c.verdict is not Verdict.SUPPORTED]
    if short and not done.acceptance:
        raise UsageError(f"nothing here is for a person to accept, and the work stays unverified: {short[0].summary}")
    if arguments.json:
        facts = {"accepted": done.acceptance is not None, "changes": done.units, "findings": done.findings}
        print_json(to_builtins(facts) | {"verdict": report and report.verdict, "receipt": report and report.receipt})
        return 0
    lines = ["Accepted, for as long as they stay as they are:" if done.acceptance else "Nothing is left to accept."]
    lines += (f"  {where(unit)}: {unit.why}" for unit in done.units)
    lines += (f"  {place(each)} {test_name(each)}: {each.message} [{each.rule}]" for each in done.findings)
    if report:
        lines += [f"The work is {report.verdict}: {headline(report.changes) or report.checks[0].summary}"]
    print(*map(inert, [*lines, *(f"  {check.id}: {check.summary}" for check in short)]), sep="\n")
    return 0
