"""A provider of all three forms. Offered a tool, it calls that once, and then says a fixed text."""

import json
import threading
from collections.abc import Iterator
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from typing import Any

Json = dict[str, Any]

KEY = "sk-mock-0123456789"
TEXT = "Il fait 21 °C à Gand."
ARGUMENTS = '{"city": "Gand", "at": "noon"}'


def halves(text: str) -> list[str]:
    return [text[: len(text) // 2], text[len(text) // 2 :]]


def chat(message: Json) -> tuple[Json, Iterator[Json]]:
    head = {"id": "chatcmpl-1", "created": 1, "model": "mock-1"}
    usage = {"prompt_tokens": 0, "completion_tokens": 7, "total_tokens": 7}
    reason = "tool_calls" if message.get("tool_calls") else "stop"

    def chunks() -> Iterator[Json]:
        deltas: list[Json] = [{"role": "assistant"}]
        deltas += [{"content": half} for half in halves(message["content"] or "") if half]
        for index, call in enumerate(message.get("tool_calls") or []):
            first = {**call, "function": {"name": call["function"]["name"], "arguments": ""}}
            rest = [{"function": {"arguments": it}} for it in halves(call["function"]["arguments"])]
            deltas += [{"tool_calls": [{"index": index, **it}]} for it in [first, *rest]]
        choices = [[{"index": 0, "delta": delta}] for delta in deltas]
        for choice in [*choices, [{"index": 0, "delta": {}, "finish_reason": reason}], []]:
            last = None if choice else usage
            yield {**head, "object": "chat.completion.chunk", "choices": choice, "usage": last}

    choice = {"index": 0, "message": message, "finish_reason": reason}
    return {**head, "object": "chat.completion", "choices": [choice], "usage": usage}, chunks()


def responses(calls: bool, number: int) -> tuple[Json, Iterator[Json]]:
    part = {"type": "output_text", "text": TEXT, "annotations": []}
    item: Json = {"type": "message", "role": "assistant", "content": [part]}
    if calls:
        item = {"type": "function_call", "call_id": "c1", "name": "weather", "arguments": ARGUMENTS}
    item |= {"id": f"item_{number}", "status": "completed"}
    usage = {"input_tokens": 0, "output_tokens": 7, "total_tokens": 7}
    reply: Json = {"id": f"resp_{number}", "object": "response", "model": "mock-1", "usage": usage}
    reply |= {"status": "completed", "output": [item]}

    def events() -> Iterator[Json]:
        place = {"output_index": 0, "item_id": item["id"], "content_index": 0}
        start: Json = {**reply, "status": "in_progress", "output": [], "usage": None}
        yield {"type": "response.created", "response": start}
        blank: Json = {"arguments": ""} if calls else {"content": []}
        empty = item | blank
        yield {"type": "response.output_item.added", "item": empty, **place}
        if not calls:
            yield {"type": "response.content_part.added", "part": part | {"text": ""}, **place}
        kind = "function_call_arguments" if calls else "output_text"
        for half in halves(ARGUMENTS if calls else TEXT):
            yield {"type": f"response.{kind}.delta", "delta": half, **place}
        yield {"type": "response.output_item.done", "item": item, **place}
        yield {"type": "response.completed", "response": reply}

    return reply, events()


def messages(calls: bool) -> tuple[Json, Iterator[Json]]:
    thinking: Json = {"type": "thinking", "thinking": "Let me see.", "signature": "c2ln"}
    block: Json = {"type": "text", "text": TEXT}
    if calls:
        block = {"type": "tool_use", "id": "c1", "name": "weather", "input": json.loads(ARGUMENTS)}
    usage = {"input_tokens": 0, "output_tokens": 7}
    stop = {"stop_reason": "tool_use" if calls else "end_turn", "stop_sequence": None}
    reply: Json = {"id": "msg_1", "type": "message", "role": "assistant", "model": "mock-1"}

    def events() -> Iterator[Json]:
        start: Json = {"content": [], "stop_reason": None, "usage": usage | {"output_tokens": 1}}
        yield {"type": "message_start", "message": reply | start}
        kind, name = ("input_json_delta", "partial_json") if calls else ("text_delta", "text")
        thoughts = [{"type": f"{it}_delta", it: thinking[it]} for it in ["thinking", "signature"]]
        pieces = [{"type": kind, name: half} for half in halves(ARGUMENTS if calls else TEXT)]
        blank: Json = {"input": {}} if calls else {"text": ""}
        blocks: list[tuple[Json, list[Json]]] = [
            (thinking | {"thinking": "", "signature": ""}, thoughts),
            (block | blank, pieces),
        ]
        for index, (empty, deltas) in enumerate(blocks):
            yield {"type": "content_block_start", "index": index, "content_block": empty}
            for delta in deltas:
                yield {"type": "content_block_delta", "index": index, "delta": delta}
            yield {"type": "content_block_stop", "index": index}
        yield {"type": "message_delta", "delta": stop, "usage": {"output_tokens": 7}}
        yield {"type": "message_stop"}

    return {**reply, **stop, "content": [thinking, block], "usage": usage}, events()


class Provider(ThreadingHTTPServer):
    def __init__(self) -> None:
        super().__init__(("127.0.0.1", 0), Handler)
        self.requests: list[bytes] = []
        self.script: list[Json] = []
        """Chat messages to answer with first."""
        self.failures = 0
        """How many of the next requests get 429."""
        threading.Thread(target=self.serve_forever, daemon=True).start()

    def answer(self, path: str, body: bytes) -> tuple[Json, Iterator[Json]]:
        calls = b'"weather"' in body and b'"c1"' not in body
        if path.endswith("/responses"):
            reply, events = responses(calls, len(self.requests))
        elif path.endswith("/messages"):
            reply, events = messages(calls)
        else:
            message: Json = {"role": "assistant", "content": None if calls else TEXT}
            function = {"name": "weather", "arguments": ARGUMENTS}
            if calls:
                message["tool_calls"] = [{"id": "c1", "type": "function", "function": function}]
            reply, events = chat(self.script.pop(0) if self.script else message)
        name = "prompt_tokens" if "choices" in reply else "input_tokens"
        reply["usage"][name] = len(body) // 4
        return reply, events


class Handler(BaseHTTPRequestHandler):
    server: Provider

    def do_POST(self) -> None:
        body = self.rfile.read(int(self.headers["content-length"]))
        self.server.requests.append(body)
        kind, status = "application/json", 200
        if KEY not in str(self.headers) or self.server.failures:
            status, text = 429 if self.server.failures else 401, '{"error": {"message": "no"}}'
            self.server.failures = max(self.server.failures - 1, 0)
        else:
            reply, events = self.server.answer(self.path, body)
            text = json.dumps(reply)
            if json.loads(body).get("stream"):
                kind, text = "text/event-stream", ""
                for event in events:
                    text += f"event: {event['type']}\n" if "type" in event else ""
                    text += f"data: {json.dumps(event, ensure_ascii=False)}\n\n"
                text += "data: [DONE]\n\n" if "choices" in reply else ""
        self.send_response(status)
        self.send_header("content-type", kind)
        self.send_header("retry-after-ms", "10")
        self.end_headers()
        self.wfile.write(text.encode())

    def log_message(self, format: str, *args: Any) -> None:
        pass
