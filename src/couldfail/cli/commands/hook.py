"""Git's pre-push hook. Agent clients' hooks take a shorter way, past the argument parser."""

import sys
from argparse import Namespace

from couldfail.agents.hook import MAX_PAYLOAD_BYTES, run_hook
from couldfail.cli.progress import progress_on_stderr
from couldfail.core.errors import UnavailableError, UsageError
from couldfail.core.limits import refuse_past
from couldfail.gate.messages import told
from couldfail.gate.push import before_push


def run(arguments: Namespace) -> int:
    if arguments.client != "git":
        return run_hook([arguments.client, "-C", str(arguments.folder), "--event", arguments.event])
    refused = False
    listing = b"" if sys.stdin.isatty() else sys.stdin.buffer.read(MAX_PAYLOAD_BYTES + 1)
    try:
        refuse_past("the hook's input", len(listing), MAX_PAYLOAD_BYTES)
        with progress_on_stderr() as progress:
            answers = list(before_push(arguments.folder, listing.decode(errors="replace"), progress))
    except (UsageError, UnavailableError) as error:
        print(told(f"not verified: {error}"), file=sys.stderr)
        return 0
    for answer in answers:
        print(answer.block or answer.person, file=sys.stderr)
        refused |= bool(answer.block)
    return int(refused)
