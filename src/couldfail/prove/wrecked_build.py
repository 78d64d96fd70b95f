"""The control of `prove no-repro`: the check must notice a build in which none of the project's code works."""

from couldfail.checks.command.attempt import Runner
from couldfail.core.proofs.no_repro import NoRepro
from couldfail.prove.masked_failure import why_not_clean
from couldfail.prove.same_check import under_test
from couldfail.prove.trials import TrialKind, ask
from couldfail.workspace.trees import Tree

_STEP = "on wrecked code"
_NO_LANGUAGE = ")(\n"


def passes_when_wrecked(proof: NoRepro, runner: Runner, tree: Tree) -> bool:
    code, data = under_test(proof.run, proof.as_check(proof.run), tree)
    runner.scratch.prepare(tree, _STEP, broken=True)
    # Code keeps its text, so that a command which only looks at it still passes.
    for path, text in tree.texts(code).items():
        runner.scratch.slot.write(path, _NO_LANGUAGE + text)
    for path in tree.texts(data):
        runner.scratch.slot.write(path, _NO_LANGUAGE)
    # A setup that builds the code fails here. It is still the command that has to notice.
    runner.set_up()
    made = ask(runner, proof.run, _STEP)
    return made.kind is TrialKind.PASSED and not why_not_clean(proof.run, made.output, None)
