"""What an MCP client may ask, and what the server and its workers tell each other."""

from typing import Annotated, Any, Literal

from msgspec import Meta, Struct

from couldfail.gate.session import Anchor

_Text = Annotated[str, Meta(max_length=4096)]
_Task = Annotated[_Text, Meta(description="The task's id. By default, the one that the server was given.")]
_Directory = Annotated[_Text, Meta(description="The checkout. By default, the one that the server was started in.")]
_Base = Annotated[_Text, Meta(description="A commit to compare with as well as the usual base. Seldom needed.")]
_Intent = Annotated[Literal["fix", "feature", "refactor"], Meta(description="What the work is meant to be.")]


class _Call(Struct, frozen=True, kw_only=True, forbid_unknown_fields=True, tag_field="tool"):
    """No call has a field for a contract or a command, and unknown fields are refused."""


class _OfWork(_Call, frozen=True, kw_only=True):
    task: _Task = ""
    directory: _Directory = ""


class _ToJudge(_OfWork, frozen=True, kw_only=True):
    base: _Base = ""
    intent: _Intent | None = None


class Done(_ToJudge, frozen=True, kw_only=True, tag="done"):
    """Call this when you believe that your work is finished, before you say so.

    It runs the project's checks, shows that they could have failed, and holds your report against them. You get a
    certificate, or a rejection that says what to put right. Only `certified: true` means that the work is done.
    """

    report: Annotated[str, Meta(max_length=2**20, description="Your final report, as you would give it to the person.")]
    transcript: Annotated[_Text, Meta(description="The path of this session's transcript, if you know it.")] = ""


class Verify(_ToJudge, frozen=True, kw_only=True, tag="verify"):
    """Judge the work in the checkout as it stands: supported, contradicted or unverified. It certifies nothing."""


class Audit(_Call, frozen=True, kw_only=True, tag="audit"):
    """Hold an agent's final report against its own transcript. It runs nothing."""

    file: Annotated[_Text, Meta(description="The path of the transcript.")]


class TaskStatus(_OfWork, frozen=True, kw_only=True, tag="task_status"):
    """The newest verdict on a task or a checkout, whether it still holds, and its stages. It runs nothing."""


Call = Done | Verify | Audit | TaskStatus


class ServerSetup(Struct, frozen=True, kw_only=True):
    """What whoever started the server has settled."""

    folder: str
    task: str | None
    base: str | None
    intent: str | None
    supervisor: bool
    """Whether the caller judges others' work, and so may choose what is judged."""
    start: Anchor | None
    """HEAD when the server started. None outside a repository, or before its first commit."""


class WorkerRequest(Struct, frozen=True):
    setup: ServerSetup
    call: Call
    server: int
    """The server's process id."""


class WorkerReply(Struct, frozen=True):
    text: str
    content: dict[str, Any] | None = None
    """None for an error."""


REQUEST_FILE, STEP_FILE, REPLY_FILE, LOG_FILE = "job.json", "step.txt", "reply.json", "log.txt"
"""In a call's own temporary folder."""
