"""From a proof that is asked for to a recorded report."""

import os
import sys
from collections.abc import Callable, Iterator, Mapping
from contextlib import contextmanager
from importlib import import_module
from pathlib import Path
from typing import Any

import msgspec
from msgspec.structs import replace

import couldfail
from couldfail.core.progress import Progress
from couldfail.core.proofs import Proof
from couldfail.core.report import Evaluation, Report, build_report, conclude
from couldfail.core.secrets import MASK, is_secret_name, mask
from couldfail.core.text import spelt_out
from couldfail.ledger.keys import signing_key
from couldfail.ledger.receipts import Conditions
from couldfail.ledger.store import Ledger
from couldfail.ledger.times import utc
from couldfail.prove.context import ProofContext
from couldfail.workspace.known_secrets import known_secrets
from couldfail.workspace.masked_report import presentable
from couldfail.workspace.project import project_at
from couldfail.workspace.state import state_home

Form = Callable[[Any, ProofContext], Mapping[str, Evaluation]]
"""A module of this package, named after the form, has one of these as `prove`. It gives the checks by id."""


def prove(proof: Proof, folder: Path, progress: Progress) -> Report:
    form: Form = import_module(f"couldfail.prove.{proof.form.replace('-', '_')}").prove
    with context_for(proof, folder, progress) as context:
        return record(form(context.proof, context), context)


@contextmanager
def context_for(proof: Proof, folder: Path, progress: Progress) -> Iterator[ProofContext]:
    project = project_at(folder)
    if proof.dir is None and project.repository:
        inner = os.path.relpath(folder.resolve(), project.repository.root.resolve())
        proof = replace(proof, dir="" if inner == "." or inner.split("/")[0] == ".." else inner)
    with Ledger(project.state, project.name) as ledger:
        yield ProofContext(proof, folder, project.repository, ledger, progress)


def record(evaluations: Mapping[str, Evaluation], context: ProofContext) -> Report:
    proof, (judged, broken) = context.proof, context.builds_used
    checks = tuple(conclude(name, proof.form, replace(each, repeatable=False)) for name, each in evaluations.items())
    report = build_report(
        checks,
        executed=any(each.executed for each in evaluations.values()),
        changed=bool(judged and broken),
        base=(broken.commit or broken.tree) if broken else None,
        base_source=f"--broken {broken.name}" if broken else None,
        commit=judged.commit if judged else None,
        tree=judged.tree if judged else None,
    )
    secrets = known_secrets(context.checkout_root, proof.env)
    report = presentable(report, secrets)
    system = os.uname()
    machine = {"platform": f"{system.sysname} {system.release} {system.machine}", "python": sys.version.split()[0]}
    machine |= {"confinement": " and ".join(sorted(context.confinements))} if context.confinements else {}
    conditions = Conditions(
        project=context.ledger.project,
        contract_digest=None,
        contract_source="flags",
        contract_text=None,
        environment=context.for_checks.environment.for_receipt() if judged else machine,
        waivers=(),
        version=couldfail.__version__,
        created=utc(),
        proof=_masked(msgspec.to_builtins(proof), secrets),
    )
    receipt = context.ledger.record(report, conditions, signing_key(state_home()), cache_key=context.series)
    return replace(report, receipt=str(receipt))


def _masked(value: Any, secrets: list[str], name: str = "") -> Any:
    if isinstance(value, str):
        text = spelt_out(value)
        return MASK if text and is_secret_name(name) else mask(text, secrets)
    if isinstance(value, dict):
        return {key: _masked(item, secrets, key) for key, item in value.items()}
    return [_masked(item, secrets) for item in value] if isinstance(value, list | tuple) else value
