"""Two turns with a tool, as a user of each SDK writes them. `converse.ts` does the same."""

from collections.abc import Iterator
from typing import Any, TypedDict

import anthropic
import openai

QUESTION = "What is the weather in Ghent?"
SCHEMA = {"type": "object", "properties": {"city": {"type": "string"}}, "required": ["city"]}


class Job(TypedDict):
    url: str
    token: str
    headers: dict[str, str]
    stream: bool


class Turn(TypedDict):
    text: str
    tools: list[str]
    tokens: list[int]


def openai_client(job: Job) -> openai.OpenAI:
    url = f"{job['url']}/v1"
    return openai.OpenAI(base_url=url, api_key=job["token"], default_headers=job["headers"])


def chat(job: Job) -> Iterator[Turn]:
    api = openai_client(job).chat.completions
    history: list[Any] = [{"role": "system", "content": "Be brief."}]
    history.append({"role": "user", "content": QUESTION})
    tools = [{"type": "function", "function": {"name": "weather", "parameters": SCHEMA}}]
    for _ in range(2):
        request: Any = {"model": "m", "messages": history, "tools": tools, "max_tokens": 40}
        if job["stream"]:
            with api.stream(**request, stream_options={"include_usage": True}) as stream:
                stream.until_done()
                reply: Any = stream.current_completion_snapshot
        else:
            reply = api.create(**request)
        message, usage = reply.choices[0].message, reply.usage
        calls = message.tool_calls or []
        tokens = [usage.prompt_tokens, usage.completion_tokens]
        yield Turn(
            text=message.content or "", tools=[it.function.name for it in calls], tokens=tokens
        )
        results = [{"role": "tool", "tool_call_id": it.id, "content": "21"} for it in calls]
        history += [message.to_dict(), *(results or [{"role": "user", "content": "Go on."}])]


def responses(job: Job) -> Iterator[Turn]:
    api = openai_client(job).responses
    history: list[Any] = [{"role": "user", "content": QUESTION}]
    tools = [{"type": "function", "name": "weather", "parameters": SCHEMA}]
    for _ in range(2):
        request: Any = {"model": "m", "input": history, "tools": tools, "max_output_tokens": 40}
        request["instructions"] = "Be brief."
        if job["stream"] and job["headers"].get("x-raw-events"):
            reply: Any = list(api.create(**request, stream=True))[-1].response
        elif job["stream"]:
            with api.stream(**request) as stream:
                reply = stream.get_final_response()
        else:
            reply = api.create(**request)
        calls = [it for it in reply.output if it.type == "function_call"]
        tokens = [reply.usage.input_tokens, reply.usage.output_tokens]
        yield Turn(text=reply.output_text, tools=[it.name for it in calls], tokens=tokens)
        results = [
            {"type": "function_call_output", "call_id": it.call_id, "output": "21"} for it in calls
        ]
        history += [*reply.output, *(results or [{"role": "user", "content": "Go on."}])]


def messages(job: Job) -> Iterator[Turn]:
    client = anthropic.Anthropic(
        base_url=job["url"], api_key=job["token"], default_headers=job["headers"]
    )
    history: list[Any] = [{"role": "user", "content": QUESTION}]
    tools = [{"name": "weather", "input_schema": SCHEMA}]
    for _ in range(2):
        request: Any = {"model": "m", "messages": history, "tools": tools, "max_tokens": 40}
        request["system"] = "Be brief."
        if job["stream"]:
            with client.messages.stream(**request) as stream:
                reply: Any = stream.get_final_message()
        else:
            reply = client.messages.create(**request)
        calls = [it for it in reply.content if it.type == "tool_use"]
        text = "".join(it.text for it in reply.content if it.type == "text")
        read = reply.usage.input_tokens + (reply.usage.cache_read_input_tokens or 0)
        yield Turn(
            text=text, tools=[it.name for it in calls], tokens=[read, reply.usage.output_tokens]
        )
        results = [{"type": "tool_result", "tool_use_id": it.id, "content": "21"} for it in calls]
        history.append({"role": "assistant", "content": reply.content})
        history.append({"role": "user", "content": results or "Go on."})
