"""Well-formed replies in the dialect that a request's path asks for."""

import json
from collections.abc import Iterable
from typing import Any, NamedTuple

_Json = dict[str, Any]
_MODEL = "couldfail-stub"
_ERRORS = {
    401: ("authentication_error", "UNAUTHENTICATED", "The API key is not valid."),
    429: ("rate_limit_error", "RESOURCE_EXHAUSTED", "Too many requests."),
    500: ("api_error", "INTERNAL", "Internal server error."),
}


class ProviderReply(NamedTuple):
    status: int
    body: str
    kind: str = "application/json"


def error(status: int) -> ProviderReply:
    """One body that has what each provider's SDK reads."""
    kind, name, message = _ERRORS[status]
    details = {"type": kind, "code": status, "status": name, "message": message}
    return ProviderReply(status, json.dumps({"type": "error", "error": details}))


def saying(text: str, path: str, request: bytes) -> ProviderReply:
    try:
        asked = json.loads(request)
    except (ValueError, RecursionError):
        asked = None
    stream = asked.get("stream") if isinstance(asked, dict) else None
    endpoint = path.partition("?")[0].rstrip("/")
    if endpoint.endswith(("/api/chat", "/api/generate")):
        message = {"role": "assistant", "content": text}
        return ProviderReply(
            200, json.dumps({"model": _MODEL, "message": message, "response": text, "done": True}) + "\n"
        )
    if "generatecontent" in endpoint.lower():
        whole = {"candidates": [{"content": {"role": "model", "parts": [{"text": text}]}, "finishReason": "STOP"}]}
        return _events([whole]) if "alt=sse" in path else ProviderReply(200, json.dumps(whole))
    dialect = {"messages": _message, "responses": _response}.get(endpoint.rpartition("/")[2], _completion)
    whole, events = dialect(text)
    if not stream:
        return ProviderReply(200, json.dumps(whole))
    return _events(events, "data: [DONE]\n\n" if dialect is _completion else "")


def _events(events: Iterable[_Json], ending: str = "") -> ProviderReply:
    named = ((f"event: {event['type']}\n" if "type" in event else "", json.dumps(event)) for event in events)
    return ProviderReply(200, "".join(f"{name}data: {data}\n\n" for name, data in named) + ending, "text/event-stream")


def _completion(text: str) -> tuple[_Json, list[_Json]]:
    usage = {"prompt_tokens": 1, "completion_tokens": len(text.split()), "total_tokens": 1 + len(text.split())}
    head = {"id": "chatcmpl-stub", "created": 1, "model": _MODEL, "usage": usage}
    message, choice = {"role": "assistant", "content": text}, {"index": 0, "finish_reason": "stop", "text": text}
    whole = head | {"object": "chat.completion", "choices": [choice | {"message": message}]}
    return whole, [head | {"object": "chat.completion.chunk", "choices": [choice | {"delta": message}]}]


def _message(text: str) -> tuple[_Json, list[_Json]]:
    usage = {"input_tokens": 1, "output_tokens": len(text.split())}
    head = {"id": "msg_stub", "type": "message", "role": "assistant", "model": _MODEL, "usage": usage}
    ending = {"stop_reason": "end_turn", "stop_sequence": None}
    return head | ending | {"content": [{"type": "text", "text": text}]}, [
        {"type": "message_start", "message": head | {"content": []}},
        {"type": "content_block_start", "index": 0, "content_block": {"type": "text", "text": ""}},
        {"type": "content_block_delta", "index": 0, "delta": {"type": "text_delta", "text": text}},
        {"type": "content_block_stop", "index": 0},
        {"type": "message_delta", "delta": ending, "usage": usage},
        {"type": "message_stop"},
    ]


def _response(text: str) -> tuple[_Json, list[_Json]]:
    part = {"type": "output_text", "text": text, "annotations": []}
    item = {"id": "msg_stub", "type": "message", "role": "assistant", "status": "completed", "content": [part]}
    head = {"id": "resp_stub", "object": "response", "created_at": 1, "model": _MODEL, "tools": []}
    whole = head | {"status": "completed", "output": [item]}
    at = {"item_id": item["id"], "output_index": 0, "content_index": 0}
    events: list[_Json] = [
        {"type": "response.created", "response": head | {"status": "in_progress", "output": []}},
        {"type": "response.output_item.added", "output_index": 0, "item": item | {"content": []}},
        {"type": "response.content_part.added", **at, "part": part | {"text": ""}},
        {"type": "response.output_text.delta", **at, "delta": text, "logprobs": []},
        {"type": "response.output_item.done", "output_index": 0, "item": item},
        {"type": "response.completed", "response": whole},
    ]
    return whole, [event | {"sequence_number": number} for number, event in enumerate(events)]
