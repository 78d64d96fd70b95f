from argparse import Namespace

from couldfail.agents.owner_commands import pause
from couldfail.cli.render.as_json import print_json
from couldfail.core.errors import UsageError


def run(arguments: Namespace) -> int:
    reason = (arguments.reason or " ".join(arguments.words)).strip()
    if not reason and not arguments.off:
        raise UsageError('a pause needs a reason: couldfail pause --reason "the suite is being moved"')
    made = pause(arguments.folder, reason, 0 if arguments.off else arguments.duration)
    if arguments.json:
        print_json({"paused": not arguments.off, "until": made.until, "reason": made.reason})
    elif arguments.off:
        print("The gate is on.")
    else:
        print(f"The gate is paused until {made.until}. `couldfail pause --off` ends that.")
    return 0
