"""What a receipt is worth now."""

from collections.abc import Sequence
from pathlib import Path

from msgspec.structs import replace

from couldfail.core.errors import UsageError
from couldfail.core.readings import Absent, Unreadable
from couldfail.core.report import CheckResult, Evaluation, Report, conclude
from couldfail.core.verdict import Control, Gap, Observation, Outcome, Reason, Rung, Verdict
from couldfail.ledger.keys import PublicKey, load_public_keys, own_public_keys
from couldfail.ledger.receipts import Receipt, Signature, read_receipt
from couldfail.workspace.git import Repository
from couldfail.workspace.snapshot import snapshot
from couldfail.workspace.state import state_home


def trusted_keys(files: Sequence[Path]) -> list[PublicKey]:
    """Naming keys replaces this account's own, so that a receipt which the agent signed itself does not count."""
    return [key for file in files for key in load_public_keys(file)] if files else own_public_keys(state_home())


def open_receipt(file: Path, key_files: Sequence[Path]) -> Receipt:
    reading = read_receipt(file, trusted_keys(key_files))
    if isinstance(reading, Absent):
        raise UsageError(f"there is no receipt at {file}")
    if isinstance(reading, Unreadable):
        raise UsageError(f"could not read the receipt {file}: {reading.why}")
    return reading.value


def check_receipt(file: Path, key_files: Sequence[Path], folder: Path) -> Report:
    receipt = open_receipt(file, key_files)
    recorded = receipt.report
    if receipt.signature is Signature.INVALID or recorded is None:
        observation = Observation(
            False, "the signature does not match the receipt", "Do not trust it. Verify the work anew."
        )
        return Report(
            verdict=Verdict.CONTRADICTED, rung=Rung.NONE, checks=(_as_check(observation, receipt),), receipt=str(file)
        )
    gaps = []
    if receipt.signature is Signature.UNTRUSTED:
        summary = f"the receipt is intact, but its signer {receipt.signer} is not trusted"
        gaps.append(Gap(Reason.UNAVAILABLE, summary, "If you trust the signer, name its public key with --key."))
    tree = snapshot(Repository(folder)).tree
    if tree != recorded.tree:
        summary = f"the receipt is for tree {str(recorded.tree)[:12]}, and the repository is now at {tree[:12]}"
        gaps.append(Gap(Reason.STALE, summary, "Run `couldfail verify` again."))
    own = _as_check(Observation(True, f"signed by {receipt.signer}, for this very tree", gaps=tuple(gaps)), receipt)
    if gaps:
        return replace(recorded, verdict=own.verdict, rung=Rung.NONE, checks=(own,), not_run=(), receipt=str(file))
    return replace(recorded, checks=(*recorded.checks, own), receipt=str(file))


def _as_check(observation: Observation, receipt: Receipt) -> CheckResult:
    evidence = {"signer": receipt.signer, "signature": receipt.signature.value}
    return conclude(
        "receipt", "receipt", Evaluation(observation, Control(Outcome.DIRECT), evidence=evidence, repeatable=False)
    )
