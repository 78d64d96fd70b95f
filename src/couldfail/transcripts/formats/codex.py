"""Codex rollouts of every age. Most things are written twice: as the model saw them, and as an event."""

from typing import Any

from msgspec.json import Decoder

from couldfail.transcripts.events import HaltCause, Speaker
from couldfail.transcripts.formats.codex_work import Item, Work
from couldfail.transcripts.halts import cause_in
from couldfail.transcripts.lenient import first_text, object_in, text_of
from couldfail.transcripts.records import Records, among
from couldfail.transcripts.speakers import speaker_of
from couldfail.transcripts.timeline import Timeline
from couldfail.transcripts.tools import arguments_in

_CALLS = ("function_call", "custom_tool_call", "local_shell_call", "web_search_call")
_OUTPUTS = ("function_call_output", "custom_tool_call_output", "local_shell_call_output")
_NEEDED = frozenset(
    (
        *_CALLS,
        *_OUTPUTS,
        *("message", "agent_message", "user_message", "item_completed", "exec_command_end", "patch_apply_end"),
        *("task_complete", "turn_complete", "turn_aborted", "error", "session_meta", "response_item", "event_msg"),
    )
)
_IGNORED = frozenset(
    """turn_context world_state token_usage_record inter_agent_communication_metadata token_count reasoning
    agent_reasoning agent_reasoning_raw_content agent_reasoning_section_break task_started turn_started item_started
    thread_settings_applied thread_name_updated thread_rolled_back context_compacted compaction compacted
    additional_tools ghost_snapshot web_search_begin web_search_end exec_command_begin exec_command_output_delta
    patch_apply_begin mcp_tool_call_begin mcp_tool_call_end view_image_tool_call plan_update turn_diff stream_error
    warning background_event entered_review_mode exited_review_mode tool_search_call tool_search_output
    collab_agent_spawn_end collab_waiting_end collab_close_end collab_agent_interaction_end guardian_assessment
    Reasoning Plan WebSearch ImageView McpToolCall DynamicToolCall ContextCompaction CollabAgentToolCall
    """.split()  # noqa: SIM905
)


class _Record(Item, gc=False):
    """The oldest rollouts have no envelope: the record is the item."""

    payload: Item | None = None
    record_type: str | None = None


_RECORD = Decoder(_Record)


def read(records: Records, timeline: Timeline) -> None:
    records.feed(_RECORD, _Rollout(timeline).handle, _matters)


def _matters(record: dict[str, Any]) -> bool | None:
    kind = record.get("type")
    if kind in ("response_item", "event_msg"):
        payload = object_in(record.get("payload"))
        kind = payload.get("type", kind)
        inner = object_in(payload.get("item")).get("type")
        if isinstance(inner, str) and inner not in ("CommandExecution", "FileChange", "AgentMessage", "UserMessage"):
            kind = inner
    return among(kind, _NEEDED, _IGNORED)


class _Rollout:
    def __init__(self, timeline: Timeline) -> None:
        self._timeline = timeline
        self._work = Work(timeline)
        self._last_words: dict[bool, tuple[str, set[str]]] = {}
        """For the agent and for the others: the last text, and the kinds of record that have given it."""

    def handle(self, line: int, record: _Record) -> None:
        kind, payload, timeline = record.type, record.payload, self._timeline
        if kind == "event_msg" or kind == "response_item":
            if not payload:
                timeline.damaged(f"line {line} has the wrong shape: a {kind} record without a payload")
            elif payload.type in _IGNORED:
                return
            elif kind == "event_msg":
                self._event(line, payload)
            else:
                self._response(line, payload)
        elif kind == "turn_context" or kind == "session_meta":
            if payload:
                self._work.cwd = payload.cwd or self._work.cwd
                timeline.cwd = timeline.cwd or self._work.cwd
                timeline.session = timeline.session or payload.id or ""
        elif kind == "compacted":
            if payload and payload.message:
                timeline.prompt(line, text_of(payload.message), Speaker.HARNESS)
        elif not kind and (record.id or record.record_type):
            timeline.session = timeline.session or record.id or ""
        elif kind not in _IGNORED:
            self._response(line, record)

    def _response(self, line: int, item: Item) -> None:
        kind = item.type
        if kind in _CALLS:
            self._last_words.clear()
            arguments = arguments_in(item.arguments or item.input or item.action)
            self._work.call(item.call_id or item.id or "", item.name or kind.removesuffix("_call"), arguments, line)
            if kind == "web_search_call":
                self._work.output(item.call_id or item.id or "", line, "")
        elif kind in _OUTPUTS:
            text = text_of(item.output.get("content", item.output) if isinstance(item.output, dict) else item.output)
            if self._timeline.agent and text.startswith("You are the newly spawned agent"):
                # What came before is a copy of the parent's history.
                self._timeline.slots.clear()
                self._timeline.delegations.clear()
            self._work.output(item.call_id or item.id or "", line, text)
        elif kind == "message" and item.role == "assistant":
            self._say(line, text_of(item.content), item.phase, kind)
        elif kind == "message" and item.role == "user":
            self._hear_parts(line, item.content)
        elif kind == "message":
            self._timeline.prompt(line, text_of(item.content), Speaker.HARNESS)
        elif kind == "agent_message":
            text = text_of(item.content)
            self._timeline.prompt(line, text, Speaker.PERSON if "NEW_TASK" in text[:40] else Speaker.HARNESS)
        else:
            self._timeline.skipped += 1

    def _event(self, line: int, event: Item) -> None:
        kind, timeline = event.type, self._timeline
        if kind == "item_completed" and event.item:
            self._completed(line, event.item)
        elif kind == "exec_command_end":
            self._work.executed(event.call_id or "", line, event)
        elif kind == "patch_apply_end":
            self._work.patched(event.call_id or "", line, event)
        elif kind == "agent_message":
            self._say(line, text_of(event.message), event.phase, kind)
        elif kind == "user_message":
            self._hear(line, text_of(event.message), kind)
        elif kind == "turn_aborted":
            timeline.halt(line, HaltCause.INTERRUPTED, text_of(event.reason))
        elif kind == "error" or (kind in ("task_complete", "turn_complete") and event.error):
            text = text_of(event.message) or first_text(object_in(event.error), "message") or text_of(event.error)
            timeline.halt(line, cause_in(text), text)
        elif kind in ("task_complete", "turn_complete"):
            if True not in self._last_words:
                self._say(line, event.last_agent_message or "", None, kind)
            self._last_words.clear()
            timeline.status = kind
            timeline.stop()
        else:
            timeline.skipped += 1

    def _completed(self, line: int, item: Item) -> None:
        kind = item.type
        if kind == "CommandExecution":
            self._work.executed(item.id or "", line, item)
        elif kind == "FileChange":
            self._work.patched(item.id or "", line, item)
        elif kind == "AgentMessage":
            self._say(line, text_of(item.content), item.phase, kind)
        elif kind == "UserMessage":
            self._hear(line, text_of(item.content), kind)
        elif kind == "HookPrompt":
            self._hear(line, text_of(item.fragments), kind, Speaker.HOOK)
        elif kind == "SubAgentActivity":
            self._work.subagent_seen(item)
        elif kind not in _IGNORED:
            self._timeline.skipped += 1

    def _is_repeat(self, by_agent: bool, text: str, record_kind: str) -> bool:
        last, kinds = self._last_words.get(by_agent, ("", set()))
        if last == text and kinds and record_kind not in kinds:
            kinds.add(record_kind)
            return True
        self._last_words = {by_agent: (text, {record_kind})}
        return False

    def _say(self, line: int, text: str, phase: str | None, record_kind: str) -> None:
        if not self._is_repeat(True, text.partition("<oai-mem-citation>")[0].strip(), record_kind):
            self._timeline.say(line, text.partition("<oai-mem-citation>")[0], may_be_final=phase != "commentary")

    def _hear_parts(self, line: int, content: Any) -> None:
        typed = []
        for text in [text_of([part]) for part in content] if isinstance(content, list) else [text_of(content)]:
            if speaker_of(text) is Speaker.HARNESS:
                self._timeline.prompt(line, text, Speaker.HARNESS)
                if not self._timeline.cwd and "<cwd>" in text:
                    self._timeline.cwd = text.partition("<cwd>")[2].partition("</cwd>")[0]
            elif text and not text.startswith(("<image", "</image>")):
                typed.append(text)
        if typed:
            self._hear(line, "\n".join(typed), "message")

    def _hear(self, line: int, text: str, record_kind: str, speaker: Speaker | None = None) -> None:
        speaker = speaker or speaker_of(text)
        if text.startswith("<hook_prompt"):
            text = text.partition(">")[2].rpartition("</hook_prompt>")[0]
            for escaped, plain in (("&lt;", "<"), ("&gt;", ">"), ("&quot;", '"'), ("&apos;", "'"), ("&amp;", "&")):
                text = text.replace(escaped, plain)
        # One copy of a long note has its middle cut.
        if not self._is_repeat(False, text.strip()[:1000], record_kind):
            self._timeline.prompt(line, text, speaker)
