"""A mock model for Codex and Gemini CLI. It may read one file, and then gives a set answer."""

import json
import threading
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from typing import Any

Json = dict[str, Any]


class Model(ThreadingHTTPServer):
    def __init__(self) -> None:
        super().__init__(("127.0.0.1", 0), Handler)
        self.url = f"http://127.0.0.1:{self.server_port}"
        self.requests: list[str] = []
        self.answer = ""
        self.reads: str | None = None
        threading.Thread(target=self.serve_forever, daemon=True).start()

    def for_codex(self, request: Json) -> list[Json]:
        item: Json = {"type": "message", "role": "assistant", "id": "m"}
        item["content"] = [{"type": "output_text", "text": self.answer}]
        if self.reads and all(it.get("type") != "function_call_output" for it in request["input"]):
            item = {"type": "function_call", "call_id": "c", "name": "exec_command"}
            item["arguments"] = json.dumps({"cmd": f"cat {self.reads}"})
        usage = {"input_tokens": 1, "output_tokens": 1, "total_tokens": 2}
        return [
            {"type": "response.created", "response": {"id": "r"}},
            {"type": "response.output_item.done", "item": item},
            {"type": "response.completed", "response": {"id": "r", "usage": usage}},
        ]

    def for_gemini(self, request: Json) -> list[Json]:
        part: Json = {"text": self.answer}
        parts = (it for content in request["contents"] for it in content["parts"])
        if self.reads and all("functionResponse" not in it for it in parts):
            part = {"functionCall": {"name": "read_file", "args": {"file_path": self.reads}}}
        content = {"role": "model", "parts": [part]}
        return [{"candidates": [{"content": content, "finishReason": "STOP"}]}]


class Handler(BaseHTTPRequestHandler):
    server: Model

    def log_message(self, format: str, *args: object) -> None:
        pass

    def reply(self, content_type: str, text: str) -> None:
        self.send_response(200)
        self.send_header("content-type", content_type)
        self.send_header("content-length", str(len(text.encode())))
        self.end_headers()
        self.wfile.write(text.encode())

    def do_GET(self) -> None:
        self.reply("application/json", '{"data": [], "models": []}')

    def do_POST(self) -> None:
        request = json.loads(self.rfile.read(int(self.headers["content-length"])))
        if ":countTokens" in self.path:
            return self.reply("application/json", '{"totalTokens": 1}')
        self.server.requests.append(json.dumps(request, ensure_ascii=False))
        is_codex = self.path.endswith("/responses")
        events = self.server.for_codex(request) if is_codex else self.server.for_gemini(request)
        self.reply("text/event-stream", "".join(f"data: {json.dumps(it)}\n\n" for it in events))
