from argparse import Namespace

from couldfail.cli.render.as_json import print_json
from couldfail.core.text import plural
from couldfail.databases import gc as databases
from couldfail.ledger.storage import is_shared
from couldfail.workspace.gc import collect, remove_logs


def run(arguments: Namespace) -> int:
    totals = collect(everything=arguments.all)
    totals.databases_dropped, totals.servers_not_reached = databases.collect(everything=arguments.all)
    if arguments.logs:
        totals.logs_removed = remove_logs(arguments.logs)
        if is_shared():
            from couldfail.ledger.shared import drop_logs

            totals.logs_removed = drop_logs(arguments.logs)
    if arguments.json:
        print_json(totals)
    else:
        freed, kept = (f"{size / 2**20:,.0f} MiB" for size in (totals.freed_bytes, totals.kept_bytes))
        print(
            f"Removed {plural(totals.removed, 'slot')} and unused snapshots ({freed}). "
            f"Kept {totals.kept} ({kept} with snapshots); {totals.in_use} in use."
        )
        if totals.databases_dropped:
            print(f"Dropped {plural(totals.databases_dropped, 'throwaway database')}.")
        for server in totals.servers_not_reached:
            print(f"Could not log in to {server}, which may still have throwaway databases.")
        if arguments.logs:
            print(f"Removed {plural(totals.logs_removed, 'log')} older than {plural(arguments.logs, 'day')}.")
    return 0
