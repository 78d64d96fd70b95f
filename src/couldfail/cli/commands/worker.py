import math
import sys
from argparse import Namespace
from pathlib import Path

from couldfail.cli.arguments import located
from couldfail.cli.extras import require_fleet
from couldfail.core.errors import UsageError
from couldfail.core.text import inert, spelt_out
from couldfail.ledger.keys import load_public_keys
from couldfail.ledger.times import utc

MOST_PLACES = 1024


def run(arguments: Namespace) -> int:
    require_fleet("worker")
    from couldfail.fleet.allowlist import pattern_from
    from couldfail.fleet.isolation import Isolation
    from couldfail.fleet.startup import Duties, new_worker

    if not arguments.allow:
        raise UsageError("say which repositories this worker may fetch and run, such as --allow github.com/acme")
    if arguments.concurrency > MOST_PLACES or arguments.silent_after < 1:
        raise UsageError(f"--concurrency takes up to {MOST_PLACES}, and --silent-after at least 1s")
    shared = tuple(located(arguments, Path(path).expanduser()) for path in arguments.share)
    if lacking := next((path for path in shared if not path.exists()), None):
        raise UsageError(f"--share {lacking}: there is no such file or folder")
    duties = Duties(
        allow=[pattern_from(text, arguments.folder) for text in arguments.allow],
        isolation=Isolation(
            user=arguments.user,
            unconfined=arguments.no_sandbox,
            network=arguments.network,
            shared=shared,
            variables=tuple(arguments.env),
        ),
        owners=[key for file in arguments.owner for key in load_public_keys(located(arguments, Path(file)))],
        name=arguments.name and spelt_out(arguments.name),
        places=arguments.concurrency,
        job_seconds=math.ceil(arguments.timeout),
        silent_after=arguments.silent_after,
    )
    new_worker(duties, _say).serve(until_empty=arguments.until_empty)
    return 0


def _say(line: str) -> None:
    # In one piece, as jobs end side by side.
    sys.stderr.write(f"{utc()} {inert(line)}\n")
    sys.stderr.flush()
