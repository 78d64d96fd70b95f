"""A scripted model on loopback. Each request takes one turn of the script; see `wire_formats` for what a turn is."""

import json
import threading
import time
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

from wire_formats import anthropic_events, chat_events, gemini_events, responses_events

ASIDE = {"say": "ok"}
"""For titles, routing and other requests that are no part of the conversation."""
OUT_OF_TURNS = {"say": "I have nothing to add."}


class MockModel(ThreadingHTTPServer):
    def __init__(self, prompt, turns, project):
        super().__init__(("127.0.0.1", 0), _Handler)
        self.url, self.project = f"http://127.0.0.1:{self.server_port}", project
        self.requests = []
        self._scripts, self._lock = {prompt: list(turns)}, threading.Lock()
        threading.Thread(target=self.serve_forever, daemon=True).start()

    def next_turn(self, history):
        """A conversation is known by its prompt. The main one may quote a subagent's, so it is tried first."""
        inbound = json.dumps([m for m in history if m.get("role") == "user" or m.get("type") == "agent_message"])
        with self._lock:
            for position, (prompt, script) in enumerate(self._scripts.items()):
                if json.dumps(prompt)[1:-1] in inbound:
                    turn = script.pop(0) if script else OUT_OF_TURNS
                    if "subagent" in turn:
                        self._scripts[turn["subagent"]] = list(turn["turns"])
                    self.requests.append({"of": "subagent" if position else "main", "history": history, "turn": turn})
                    return turn
        return ASIDE


class _Handler(BaseHTTPRequestHandler):
    def log_message(self, *_):
        pass

    def do_GET(self):
        self._send(404, "{}")

    do_HEAD = do_GET

    def do_POST(self):
        body = json.loads(self.rfile.read(int(self.headers.get("Content-Length", 0))) or "{}")
        path = self.path.partition("?")[0]
        if path.endswith("/messages"):
            self._stream(anthropic_events, body, body["messages"] if body.get("tools") else [])
        elif path.endswith("/responses"):
            self._stream(responses_events, body, body["input"])
        elif path.endswith("/chat/completions"):
            self._stream(chat_events, body, body["messages"] if body.get("tools") else [])
        elif path.endswith(":streamGenerateContent"):
            self._stream(gemini_events, body, body["contents"] if body.get("tools") else [])
        elif path.endswith(":generateContent"):
            self._send(200, json.dumps(next(gemini_events({"say": "{}"}, 0, body, ""))))
        elif path.endswith(("count_tokens", ":countTokens")):
            self._send(200, json.dumps({"input_tokens": 10, "totalTokens": 10}))
        else:
            self._send(404, "{}")

    def _stream(self, render, body, history):
        # Numbered by the clock, so that a resumed session's ids do not repeat those that it already has.
        events = render(self.server.next_turn(history), time.time_ns(), body, self.server.project)
        frames = ((f"event: {e['type']}\n" if "type" in e else "") + f"data: {json.dumps(e)}\n\n" for e in events)
        self._send(200, "".join(frames), "text/event-stream")

    def _send(self, status, text, content_type="application/json"):
        data = text.encode()
        self.send_response(status)
        self.send_header("Content-Type", content_type)
        self.send_header("Content-Length", str(len(data)))
        self.end_headers()
        self.wfile.write(data)
