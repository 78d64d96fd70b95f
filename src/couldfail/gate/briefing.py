"""What an agent is told as it starts."""

from collections.abc import Callable

from couldfail.core.contract import FILE_NAME
from couldfail.core.errors import UnavailableError, UsageError
from couldfail.core.text import decode, inert, one_line
from couldfail.gate.context import GateContext
from couldfail.gate.events import PREFIX, Answer, HookEvent
from couldfail.ledger.store import Ledger
from couldfail.verification.stored_tasks import tasks_in
from couldfail.workspace.known_secrets import masked_here
from couldfail.workspace.trees import read_file

Source = Callable[[HookEvent, GateContext, str], str]
"""Given the working tree's id, gives its text, or "" for nothing to say. It imports its package only once it has to."""


def _stages(_: HookEvent, context: GateContext, work: str) -> str:
    if not may_have_pipeline(context, work):
        return ""
    from couldfail.pipeline.stages.resume import as_text, stages_at_hand

    stages = stages_at_hand(context.repository, context.task, work)
    return as_text(stages) if stages else ""


def may_have_pipeline(context: GateContext, work: str) -> bool:
    """A glance at each place that the contract may come from, since the work may have dropped its [pipeline]."""
    repository, accepted = context.repository, context.owner.accepted
    in_git = read_file(repository, (work, "HEAD", "origin/HEAD", "main", "master"), FILE_NAME)
    with Ledger(repository.state, repository.project) as ledger:
        pinned = [task.contract for task in tasks_in(ledger, context.task)]
    texts = (*(data and decode(data) for data in in_git), *pinned, accepted and accepted.text)
    return any(text and "pipeline" in text for text in texts)


def _lessons(event: HookEvent, context: GateContext, _work: str) -> str:
    from couldfail.pipeline.lessons.presence import may_have_lessons

    if not may_have_lessons(context.repository):
        return ""
    from couldfail.pipeline.lessons.injection import injection_for

    return injection_for(lambda: context.repository, (event.client, event.role)).text


_SOURCES: dict[str, Source] = {"the pipeline's stages": _stages, "lessons": _lessons}
"""By the name under which a failure is told."""


def briefed(answer: Answer, event: HookEvent, context: GateContext, work: str) -> Answer:
    """A source that cannot be read says so to both, and does not silence the others."""
    agent, person = [answer.agent], [answer.person]
    for name, source in _SOURCES.items():
        try:
            agent.append(source(event, context, work))
        except (UsageError, UnavailableError, OSError) as error:
            alarm = f"{PREFIX} {name} could not be read: {inert(one_line(masked_here(str(error)), 400))}"
            agent.append(alarm)
            person.append(alarm)
    return answer._replace(agent="\n\n".join(filter(None, agent)), person="\n".join(filter(None, person)))
