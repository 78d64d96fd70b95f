"""What a receipt is worth now."""

from collections.abc import Sequence
from pathlib import Path

from msgspec.structs import replace

from couldfail.core.errors import UsageError
from couldfail.core.readings import Absent, Unreadable
from couldfail.core.report import CheckResult, Evaluation, Report, amended, build_report, conclude
from couldfail.core.verdict import Control, Gap, Observation, Outcome, Reason
from couldfail.ledger import keys
from couldfail.ledger.keys import PublicKey, load_public_keys
from couldfail.ledger.receipts import Conditions, Receipt, Signature, read_receipt
from couldfail.workspace.any_folder import read_folder
from couldfail.workspace.git import Repository
from couldfail.workspace.snapshot import snapshot
from couldfail.workspace.state import state_home

VERIFY = "verify"
SCORE = "score"


def trusted_keys(files: Sequence[Path]) -> list[PublicKey]:
    """Naming keys replaces the usual ones, so that a receipt which the agent signed itself does not count."""
    return [key for file in files for key in load_public_keys(file)] if files else keys.trusted_keys(state_home())


def open_receipt(file: Path, key_files: Sequence[Path]) -> Receipt:
    reading = read_receipt(file, trusted_keys(key_files))
    if isinstance(reading, Absent):
        raise UsageError(f"there is no receipt at {file}")
    if isinstance(reading, Unreadable):
        raise UsageError(f"could not read the receipt {file}: {reading.why}")
    return reading.value


def form_of(conditions: Conditions) -> str:
    """A form of proof, or `verify` for a verdict on the work."""
    return str(conditions.proof.get("form")) if conditions.proof else VERIFY


def check_receipt(file: Path, key_files: Sequence[Path], folder: Path, expected: str | None = None) -> Report:
    """`expected` is the form that the receipt must have."""
    receipt = open_receipt(file, key_files)
    recorded, conditions = receipt.report, receipt.conditions
    if receipt.signature is Signature.INVALID or recorded is None or conditions is None:
        observation = Observation(
            False, "the signature does not match the receipt", "Do not trust it. Verify the work anew."
        )
        return build_report([_as_check(observation, receipt)], receipt=str(file))
    gaps, form = [], form_of(conditions)
    if receipt.signature is Signature.UNTRUSTED:
        summary = f"the receipt is intact, but its signer {receipt.signer} is not trusted"
        gaps.append(Gap(Reason.UNAVAILABLE, summary, "If you trust the signer, name its public key with --key."))
    if expected not in (None, form):
        summary = f"the receipt is of `{_command(form)}`, not of `{_command(str(expected))}`"
        gaps.append(Gap(Reason.PARTIAL, summary, f"Run `couldfail {_command(str(expected))}`."))
    if form == SCORE:
        subject = _scored(recorded, conditions, folder, trusted=receipt.signature is Signature.VALID)
    else:
        subject = _subject(recorded, conditions, folder)
    gaps += [subject] if isinstance(subject, Gap) else []
    kind = "a score" if form == SCORE else f"a proof by `{_command(form)}`"
    scope = "" if form == VERIFY else f"; it is {kind}, not a verdict on the work"
    about = "" if isinstance(subject, Gap) else subject
    own = _as_check(Observation(True, f"signed by {receipt.signer}, {about}{scope}", gaps=tuple(gaps)), receipt)
    if gaps:
        return replace(amended(recorded, [own], executed=False), not_run=(), receipt=str(file))
    return replace(recorded, checks=(*recorded.checks, own), receipt=str(file))


def _subject(recorded: Report, conditions: Conditions, folder: Path) -> str | Gap:
    """What the receipt holds for, or why it no longer does."""
    proof, form = conditions.proof, form_of(conditions)
    if proof and recorded.tree is None:
        return f"about no tree: it tells what was {'reported' if form == 'counts' else 'seen'} at {conditions.created}"
    repository = Repository(folder)
    now, tree = "the repository", snapshot(repository).tree
    if tree == recorded.tree:
        return "for this very tree"
    again = f"Run `couldfail {_command(form)}` again."
    if ref := proof and proof.get("ref"):
        named = repository.resolve(f"{repository.resolve(str(ref))}^{{tree}}")
        if named is None:
            return Gap(Reason.STALE, f"the receipt is for {ref}, which this repository does not have", again)
        if named == recorded.tree:
            return f"for {ref} (tree {named[:12]}), which differs from the working tree"
        now, tree = str(ref), named
    summary = f"the receipt is for tree {str(recorded.tree)[:12]}, and {now} is now at {tree[:12]}"
    return Gap(Reason.STALE, summary, again)


def _scored(recorded: Report, conditions: Conditions, folder: Path, *, trusted: bool) -> str | Gap:
    """A score is about the folder that it names or, where that has gone, about this one."""
    named = Path(str((conditions.proof or {}).get("product")))
    product = named if trusted and named.is_dir() else folder.resolve()
    if (tree := read_folder(product).tree) == recorded.tree:
        return f"for {product} as it is now"
    summary = f"the receipt is for tree {str(recorded.tree)[:12]}, and {product} is now at {tree[:12]}"
    return Gap(Reason.STALE, summary, "Run `couldfail score` again.")


def _command(form: str) -> str:
    return {VERIFY: VERIFY, SCORE: SCORE, "watch": "watch", "counts": "prove fix --counts"}.get(form, f"prove {form}")


def _as_check(observation: Observation, receipt: Receipt) -> CheckResult:
    evidence = {"signer": receipt.signer, "signature": receipt.signature.value}
    if receipt.conditions and receipt.signature is not Signature.INVALID:
        evidence["form"] = form_of(receipt.conditions)
    return conclude(
        "receipt", "receipt", Evaluation(observation, Control(Outcome.DIRECT), evidence=evidence, repeatable=False)
    )
