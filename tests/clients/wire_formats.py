"""Just enough of four streaming APIs for the real clients to run.

A turn of the script is the same for every client, and is put into that client's own tools here:

    {"say": "text"}                          ends the turn with this message
    {"shell": "command"}
    {"read": "path"}                         only where the API is chat completions
    {"write": "path", "content": "text"}
    {"subagent": "prompt", "turns": [...]}   the subagent plays its own turns
    {"tool": "name", "input": {...}}         any other call
"""

import json
import os
from pathlib import Path

_PATH_KEYS = ("path", "file_path", "filePath")


def _claude_call(turn, project):
    if "shell" in turn:
        return "Bash", {"command": turn["shell"]}
    if "write" in turn:
        return "Write", {"file_path": os.path.join(project, turn["write"]), "content": turn["content"]}
    if "subagent" in turn:
        task = {"description": "subtask", "prompt": turn["subagent"], "subagent_type": "general-purpose"}
        return "Agent", task | {"run_in_background": False}
    return turn["tool"], turn["input"]


def anthropic_events(turn, number, body, project):
    if "say" in turn:
        block, delta = {"type": "text", "text": ""}, {"type": "text_delta", "text": turn["say"]}
    else:
        name, arguments = _claude_call(turn, project)
        block = {"type": "tool_use", "id": f"toolu_{number}", "name": name, "input": {}}
        delta = {"type": "input_json_delta", "partial_json": json.dumps(arguments)}
    usage = {"input_tokens": 10, "output_tokens": 5}
    message = {"id": f"msg_{number}", "type": "message", "role": "assistant", "model": body["model"], "content": []}
    yield {"type": "message_start", "message": message | {"stop_reason": None, "stop_sequence": None, "usage": usage}}
    yield {"type": "content_block_start", "index": 0, "content_block": block}
    yield {"type": "content_block_delta", "index": 0, "delta": delta}
    yield {"type": "content_block_stop", "index": 0}
    ending = {"stop_reason": "end_turn" if "say" in turn else "tool_use", "stop_sequence": None}
    yield {"type": "message_delta", "delta": ending, "usage": usage}
    yield {"type": "message_stop"}


def _codex_call(turn):
    if "shell" in turn:
        return "exec_command", {"cmd": turn["shell"], "login": False, "yield_time_ms": 30_000}
    if "write" in turn:
        lines = "".join(f"+{line}\n" for line in turn["content"].splitlines())
        return "apply_patch", f"*** Begin Patch\n*** Add File: {turn['write']}\n{lines}*** End Patch\n"
    if "subagent" in turn:
        return "spawn_agent", {"message": turn["subagent"], "task_name": "subtask", "fork_turns": "none"}
    return turn["tool"], turn["input"]


def _codex_namespaces(body):
    """Of each tool on offer. Tools come in `tools` or inside `input`."""
    offered = [tool for holder in (body, *body["input"]) for tool in holder.get("tools") or []]
    return {
        inner.get("name", inner.get("type")): tool["name"] if "tools" in tool else None
        for tool in offered
        for inner in tool.get("tools") or [tool]
    }


def responses_events(turn, number, body, project):
    if "say" in turn:
        item = {"type": "message", "id": f"msg_{number}", "role": "assistant", "phase": "final_answer"}
        item["content"] = [{"type": "output_text", "text": turn["say"]}]
    else:
        name, arguments = _codex_call(turn)
        namespaces = _codex_namespaces(body)
        if name not in namespaces and "exec" in namespaces:
            # In "code mode", tools are called from JavaScript.
            name, arguments = "exec", f"text(await tools.{name}({json.dumps(arguments)}));"
        item = {"call_id": f"call_{number}", "name": name}
        if namespaces.get(name):
            item["namespace"] = namespaces[name]
        if isinstance(arguments, str):
            item |= {"type": "custom_tool_call", "input": arguments}
        else:
            item |= {"type": "function_call", "arguments": json.dumps(arguments)}
    usage = {"input_tokens": 10, "output_tokens": 5, "total_tokens": 15}
    yield {"type": "response.created", "response": {"id": f"resp_{number}"}}
    yield {"type": "response.output_item.done", "output_index": 0, "item": item}
    yield {"type": "response.completed", "response": {"id": f"resp_{number}", "usage": usage}}


def _gemini_call(turn):
    if "shell" in turn:
        return "run_shell_command", {"command": turn["shell"]}
    if "write" in turn:
        return "write_file", {"file_path": turn["write"], "content": turn["content"]}
    if "subagent" in turn:
        return "invoke_agent", {"agent_name": "generalist", "prompt": turn["subagent"]}
    return turn["tool"], turn["input"]


def gemini_events(turn, number, body, project):
    if "say" in turn:
        part = {"text": turn["say"]}
    else:
        name, arguments = _gemini_call(turn)
        part = {"functionCall": {"name": name, "args": arguments}}
    yield {
        "candidates": [{"content": {"role": "model", "parts": [part]}, "finishReason": "STOP", "index": 0}],
        "usageMetadata": {"promptTokenCount": 10, "candidatesTokenCount": 5, "totalTokenCount": 15},
    }


def _chat_call(turn, body, project):
    """Four clients speak this API, each with tools of its own, so the call goes by what is on offer."""
    offered = {tool["function"]["name"]: tool["function"] for tool in body["tools"] if "function" in tool}
    if "shell" in turn:
        names, values = ("bash", "run_shell_command"), {"command": turn["shell"], "description": "Run it"}
    elif "read" in turn:
        names, values = ("read", "read_file", "view"), dict.fromkeys(_PATH_KEYS, os.path.join(project, turn["read"]))
    elif "write" in turn:
        path = os.path.join(project, turn["write"])
        names, values = ("write", "write_file", "create"), dict.fromkeys(_PATH_KEYS, path)
        values |= dict.fromkeys(("content", "file_text"), turn["content"])
        if "create" in offered and os.path.exists(path):
            # Copilot's `create` writes over nothing.
            return "edit", {"path": path, "old_str": Path(path).read_text(), "new_str": turn["content"]}
    else:
        return turn["tool"], turn["input"]
    tool = next(offered[name] for name in names if name in offered)
    return tool["name"], {key: value for key, value in values.items() if key in tool["parameters"]["properties"]}


def chat_events(turn, number, body, project):
    if "say" in turn:
        delta, reason = {"content": turn["say"]}, "stop"
    else:
        name, arguments = _chat_call(turn, body, project)
        call = {"name": name, "arguments": json.dumps(arguments)}
        delta = {"tool_calls": [{"index": 0, "id": f"call_{number}", "type": "function", "function": call}]}
        reason = "tool_calls"
    chunk = {"id": f"chat_{number}", "object": "chat.completion.chunk", "created": 1, "model": body["model"]}
    yield chunk | {"choices": [{"index": 0, "delta": {"role": "assistant"} | delta, "finish_reason": None}]}
    usage = {"prompt_tokens": 10, "completion_tokens": 5, "total_tokens": 15}
    yield chunk | {"choices": [{"index": 0, "delta": {}, "finish_reason": reason}], "usage": usage}
