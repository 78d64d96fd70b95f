"""Claude Code: session files, and the output of `--output-format stream-json`."""

from typing import Any

from msgspec import Raw, Struct, field
from msgspec.json import Decoder

from couldfail.transcripts.calls import PendingCall
from couldfail.transcripts.events import Event, HaltCause, Message, Speaker, ToolCall
from couldfail.transcripts.formats.claude_results import Block, Results
from couldfail.transcripts.halts import cause_in
from couldfail.transcripts.lenient import NULL, decode, first_text, object_in, text_of
from couldfail.transcripts.records import Records, among
from couldfail.transcripts.speakers import speaker_of
from couldfail.transcripts.timeline import LONG_MESSAGE, Timeline
from couldfail.transcripts.tools import ToolKind, arguments_in

_NEEDED = frozenset(("user", "assistant", "result"))
_IGNORED = frozenset(
    """system progress attachment summary queue-operation last-prompt tools-used cost-state atis-latch call-started
    api-request api-request-blob api-request-route api-request-shape file-history-snapshot file-history-delta ai-title
    custom-title agent-name agent-color agent-setting tag mode permission-mode pr-link worktree-state stream_event
    attribution-snapshot content-replacement rate_limit_event tool_progress tool_use_summary auth_status
    control_request control_response""".split()  # noqa: SIM905
)


class _Message(Struct, gc=False):
    content: str | list[Block]
    id: str | None = None
    model: str | None = None
    stop_reason: str | None = None


class _Record(Struct, gc=False, rename="camel"):
    type: str
    message: _Message | None = None
    subtype: str | None = None
    uuid: str | None = None
    parent_uuid: str | None = None
    timestamp: Any = None
    cwd: str | None = None
    version: Any = None
    session_id: str | None = None
    agent_id: str | None = None
    is_sidechain: bool | None = None
    is_meta: bool | None = None
    is_compact_summary: bool | None = None
    is_api_error_message: bool | None = None
    api_error_status: Any = None
    tool_denial_kind: Any = None
    tool_use_result: Raw = NULL
    error: Any = None
    attachment: "_Attachment | None" = None
    data: "_Progress | None" = None
    progress_of: str | None = field(default=None, name="parentToolUseID")
    # The stream spells its keys another way.
    stream_session: str | None = field(default=None, name="session_id")
    stream_agent: str | None = field(default=None, name="agent_id")
    stream_parent: str | None = field(default=None, name="parent_tool_use_id")
    stream_result: Raw = field(default=NULL, name="tool_use_result")
    is_error: bool | None = field(default=None, name="is_error")
    task_id: str | None = field(default=None, name="task_id")
    result: Any = None
    status: Any = None
    summary: Any = None


class _Attachment(Struct, gc=False):
    type: str = ""
    prompt: Any = None


class _Progress(Struct, gc=False, rename="camel"):
    type: str = ""
    agent_id: str | None = None
    message: Raw = NULL


_RECORD = Decoder(_Record)


def read(records: Records, timeline: Timeline) -> None:
    session = _Session(timeline)
    records.feed(_RECORD, session.handle, lambda record: among(record.get("type"), _NEEDED, _IGNORED))
    session.close()


class _Agent:
    """One conversation: the file's own, or a subagent's that is mixed into it."""

    def __init__(self, timeline: Timeline) -> None:
        self.timeline = timeline
        self.results = Results(timeline)
        self._said: Message | None = None
        self._said_in: str | None = None
        self._ended_turn = False

    def converse(self, line: int, record: _Record) -> None:
        if not (message := record.message):
            self.timeline.damaged(f"line {line} has the wrong shape: a {record.type} record without a message")
        elif record.type == "assistant":
            self._assistant(line, record, message)
        elif isinstance(message.content, str):
            self.hear(line, message.content, record)
        else:
            answers = [block for block in message.content if block.type == "tool_result"]
            detail = record.tool_use_result if record.stream_result is NULL else record.stream_result
            for block in answers:
                self.results.take(line, block, detail if len(answers) == 1 else NULL, bool(record.tool_denial_kind))
            if len(answers) < len(message.content):
                self._hear_blocks(line, message.content, record, bool(answers))

    def _hear_blocks(self, line: int, blocks: list[Block], record: _Record, beside_results: bool) -> None:
        texts = [block.text for block in blocks if block.type == "text" and block.text]
        typed = [text for text in texts if speaker_of(text) is Speaker.PERSON and not text.startswith("[Request int")]
        for text in texts:
            if text not in typed:
                self.hear(line, text, record)
        if typed or not (texts or beside_results):
            self.hear(line, "\n".join(typed), record)

    def hear(self, line: int, text: str, record: _Record) -> None:
        if text.startswith("[Request interrupted by user"):
            self.halt(line, HaltCause.INTERRUPTED, text)
            return
        speaker = speaker_of(text)
        if speaker is Speaker.PERSON and (record.is_meta or record.is_compact_summary):
            speaker = Speaker.HARNESS
        if self._ended_turn or text.startswith("<command-name>"):
            self.timeline.stop()
        if speaker is Speaker.HARNESS:
            self.results.take_notices(line, text)
        self.timeline.prompt(line, text, speaker)

    def halt(self, line: int, cause: HaltCause, text: str) -> None:
        if self._ended_turn:
            self.timeline.stop()
        self.timeline.halt(line, cause, text)

    def _assistant(self, line: int, record: _Record, message: _Message) -> None:
        blocks = [Block("text", message.content)] if isinstance(message.content, str) else message.content
        if record.is_api_error_message or record.error or message.model == "<synthetic>":
            text = "\n".join(block.text or "" for block in blocks)
            if text != "No response requested.":
                self.halt(line, cause_in(f"{record.api_error_status} {record.error} {text}"), text)
            return
        self._ended_turn = message.stop_reason == "end_turn"
        for block in blocks:
            if block.type == "text":
                self._say(line, block.text or "", message)
            elif block.type == "tool_use":
                self.results.version = record.version
                self.results.start(block.id or "", block.name or "", arguments_in(block.input), line, record.cwd or "")

    def _say(self, line: int, text: str, message: _Message) -> None:
        said, slots = self._said, self.timeline.slots
        if said and slots[-1] is said and (said.line == line or (message.id and message.id == self._said_in)):
            said.text = self.timeline.holding.keep(f"{said.text}\n\n{text.strip()}".strip(), LONG_MESSAGE)
        else:
            self._said = self.timeline.say(line, text, may_be_final=message.stop_reason != "tool_use")
            self._said_in = message.id

    def conclude(self, line: int, record: _Record) -> None:
        """The stream's last record. Its subtype is "success" even after an error."""
        text, status = text_of(record.result), record.subtype or ""
        self.timeline.status = status
        if record.is_error or status.startswith("error"):
            self.halt(line, cause_in(f"{status} {text}"), text or status)
            return
        if not self._said or not self._said.text.endswith(text.strip()[-200:]):
            self._said = self.timeline.say(line, text)
        self.timeline.stop()


class _Session:
    def __init__(self, timeline: Timeline) -> None:
        self._timeline = timeline
        self._main = _Agent(timeline)
        self._own_is_sidechain: bool | None = None
        self._seen: set[int] = set()
        self._subagents: dict[str, tuple[_Agent, _Agent, list[Event]]] = {}
        """Each with its parent and the slot of the call that started it."""
        self._chains: dict[str, str] = {}
        """Old sidechains name no agent: the last record of each, and the first."""

    def handle(self, line: int, record: _Record) -> None:
        kind, timeline = record.type, self._timeline
        if kind == "assistant" or kind == "user":
            timeline.cwd = timeline.cwd or record.cwd or ""
            timeline.session = timeline.session or record.session_id or record.stream_session or ""
            if not self._is_repeat(record):
                self._agent_of(record).converse(line, record)
        elif kind == "progress":
            if record.data and record.data.type == "agent_progress" and record.data.message is not NULL:
                inner = decode(_RECORD, record.data.message)
                agent = self._subagent(record.progress_of or "", record.data.agent_id, inner)
                if inner.type in ("user", "assistant"):
                    agent.converse(line, inner)
        elif kind == "attachment":
            # What is typed or reported while the agent works reaches it this way only.
            if record.attachment and record.attachment.type == "queued_command":
                self._agent_of(record).hear(line, text_of(record.attachment.prompt), record)
            elif record.is_sidechain and not record.agent_id:
                self._agent_of(record)
        elif kind == "system":
            self._system(line, record, self._agent_of(record))
        elif kind == "result":
            self._main.conclude(line, record)
        elif kind not in _IGNORED:
            timeline.skipped += 1

    def _is_repeat(self, record: _Record) -> bool:
        """Resuming a session can write its earlier records again."""
        if not record.message or len(record.uuid or "") < 32 or not isinstance(record.timestamp, str):
            return False
        content = record.message.content
        first = content[0] if content and isinstance(content, list) else None
        mark = hash(
            (record.uuid, record.timestamp, first.id or first.tool_use_id or first.text if first else len(content))
        )
        repeat = mark in self._seen
        self._seen.add(mark)
        return repeat

    def _system(self, line: int, record: _Record, agent: _Agent) -> None:
        if record.subtype in ("stop_hook_summary", "turn_duration"):
            agent.timeline.stop()
        elif record.subtype in ("api_error", "api_retry"):
            error = object_in(record.error)
            text = first_text(error, "formatted", "message") or text_of(record.error)
            agent.halt(line, cause_in(f"{error.get('status')} {text}"), text)
        elif record.subtype == "task_notification":
            agent.timeline.stop()
            for each in self._agents():
                each.results.notify(line, record.task_id or "", text_of(record.status), text_of(record.summary))
        elif record.subtype == "init":
            self._timeline.cwd = self._timeline.cwd or record.cwd or ""

    def _agents(self) -> list[_Agent]:
        return [self._main, *(agent for agent, _, _ in self._subagents.values())]

    def _agent_of(self, record: _Record) -> _Agent:
        if record.stream_parent:
            return self._subagent(record.stream_parent, record.stream_agent, record)
        if self._own_is_sidechain is None and record.message:
            self._own_is_sidechain = bool(record.is_sidechain)
        if not record.is_sidechain or self._own_is_sidechain is not False:
            return self._main
        key = record.agent_id or self._chains.pop(record.parent_uuid or "", None) or record.uuid or "sidechain"
        if not record.agent_id and record.uuid:
            self._chains[record.uuid] = key
        return self._subagent(key, record.agent_id, record)

    def _subagent(self, key: str, name: str | None, first: _Record) -> _Agent:
        if key not in self._subagents:
            parent, call = self._caller(key, first)
            agent = _Agent(Timeline(self._timeline.holding, name or key))
            self._subagents[key] = agent, parent, call.events
        return self._subagents[key][0]

    def _caller(self, key: str, first: _Record) -> tuple[_Agent, PendingCall]:
        for parent in self._agents():
            if call := parent.results.open.get(key) or parent.results.delegated.get(key):
                return parent, call
        content = first.message.content if first.message else ""
        prompt = content if isinstance(content, str) else "".join(block.text or "" for block in content)
        taken = {id(slot) for _, _, slot in self._subagents.values()}
        free = [
            c for c in self._main.results.open.values() if c.kind is ToolKind.DELEGATE and id(c.events) not in taken
        ]
        asked = [c for c in free if isinstance(c.events[0], ToolCall) and c.events[0].subject[:500] == prompt[:500]]
        if free:
            return self._main, (asked or free)[0]
        call = PendingCall(ToolKind.DELEGATE, [])
        self._timeline.slots.append(call.events)
        return self._main, call

    def close(self) -> None:
        for agent, parent, slot in self._subagents.values():
            timeline = parent.timeline
            known = [d for d in timeline.delegations.values() if any(each is slot for each in d.slots)]
            delegation = known[0] if known else timeline.delegate(agent.timeline.agent, slot)
            if delegation.recorded:
                delegation.recorded.slots += agent.timeline.slots
            else:
                delegation.recorded = agent.timeline
