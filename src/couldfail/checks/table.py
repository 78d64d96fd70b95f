"""The check behind each kind. Its module is imported only when it is to run."""

from collections.abc import Mapping
from importlib import import_module
from typing import Any

import msgspec

from couldfail.checks.context import CheckContext
from couldfail.core.contract import OutsideSpec
from couldfail.core.errors import UnavailableError
from couldfail.core.report import Evaluation
from couldfail.workspace.plugins import plugins

MODULES = {
    "tests": "suite.all_suites",
    "diff": "diff.check",
    "git": "delivery.pushed",
    "pr": "delivery.pull_request",
    "ci": "delivery.ci",
    "http": "http.check",
    "file": "file.check",
    "command": "command.check",
}
"""Each has `check(check_id, spec, context)`, or `check_together(specs, context)` if its checks vouch for each other."""


def evaluate(kind: str, specs: Mapping[str, Any], context: CheckContext) -> dict[str, Evaluation]:
    """By id."""
    if kind not in MODULES:
        return {check_id: _by_plugin(check_id, spec, context) for check_id, spec in specs.items()}
    module = import_module(f"couldfail.checks.{MODULES[kind]}")
    if hasattr(module, "check_together"):
        return dict(module.check_together(specs, context))
    return {check_id: module.check(check_id, spec, context) for check_id, spec in specs.items()}


def _by_plugin(check_id: str, spec: OutsideSpec, context: CheckContext) -> Evaluation:
    """A plug-in hands in an evaluation of its own check, like any other, and never sees a verdict."""
    check = plugins("couldfail.checks").get(spec.kind)
    if check is None:
        raise UnavailableError(f"no installed package provides the kind {spec.kind}")
    evaluation = check(check_id, spec.options, context)
    if not isinstance(evaluation, Evaluation):
        raise UnavailableError(f"the kind {spec.kind} gave {type(evaluation).__name__}, and no Evaluation")
    # A report that could not be stored would take the other checks' verdicts with it.
    return msgspec.json.decode(msgspec.json.encode(evaluation), type=Evaluation)
