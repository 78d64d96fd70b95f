from argparse import Namespace

from couldfail.agents.owner_commands import accept_contract
from couldfail.cli.render.as_json import print_json
from couldfail.core.contract import FILE_NAME
from couldfail.verification.overrides import contract_digest


def run(arguments: Namespace) -> int:
    accepted = accept_contract(arguments.folder, arguments.reason.strip())
    digest = contract_digest(accepted.text.encode())
    if arguments.json:
        print_json({"accepted": True, "sha256": digest, "time": accepted.time, "reason": accepted.reason})
    else:
        print(f"Accepted {FILE_NAME} ({digest[:12]}). It holds from the next verdict on.")
    return 0
