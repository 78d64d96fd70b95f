from argparse import Namespace

from couldfail.cli.render.as_json import print_json
from couldfail.core.text import plural
from couldfail.workspace.gc import collect


def run(arguments: Namespace) -> int:
    totals = collect(everything=arguments.all)
    if arguments.json:
        print_json(totals)
    else:
        freed, kept = (f"{size / 2**20:,.0f} MiB" for size in (totals.freed_bytes, totals.kept_bytes))
        print(
            f"Removed {plural(totals.removed, 'slot')} ({freed}). Kept {totals.kept} ({kept}); {totals.in_use} in use."
        )
    return 0
