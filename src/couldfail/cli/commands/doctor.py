from argparse import Namespace

from couldfail.agents.doctor import diagnose
from couldfail.cli.progress import progress_on_stderr
from couldfail.cli.render.as_json import print_json
from couldfail.cli.render.diagnostics import print_diagnostics

_ENDINGS = {"healthy": (0, "HEALTHY"), "fault": (1, "FAULT"), "unknown": (3, "COULD NOT TELL")}


def run(arguments: Namespace) -> int:
    with progress_on_stderr() as progress:
        diagnosis = diagnose(arguments.folder, arguments.agent, arguments.budget, progress)
    code, last_line = _ENDINGS[diagnosis.status]
    if arguments.json:
        print_json(diagnosis)
        return code
    for subject, findings in (*diagnosis.agents.items(), ("project", diagnosis.project)):
        if findings:
            print(subject)
            print_diagnostics(findings)
    print(last_line)
    return code
