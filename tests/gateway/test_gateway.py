"""The official SDKs through the gateway. `.ci/gateway` runs this."""

import json
import os
import re
import subprocess
import sys
import urllib.request
from pathlib import Path

import anthropic
import openai
import pytest

import converse
from provider import KEY, TEXT, Provider

LANGUAGES = pytest.mark.parametrize("language", ["python", "typescript"])
APIS = pytest.mark.parametrize("api", ["chat", "responses", "messages"])
STREAMS = pytest.mark.parametrize("stream", [False, True])


class Gateway:
    def __init__(self, folder):
        self.mock = Provider()
        mock = f"http://127.0.0.1:{self.mock.server_port}"
        endpoints = {"mock": mock, "local": os.environ.get("ANNAL_TEST_MODEL_URL", mock)}
        (folder / "config.toml").write_text(
            "".join(
                f"[providers.{name}-{kind}]\nprovider_type = '{kind}'\n"
                f"endpoint = '{url}'\napi_key_env = '{name.upper()}_KEY'\n"
                for name, url in endpoints.items()
                for kind in ["openai", "anthropic"]
            )
        )
        self.command = [os.environ["ANNAL_BINARY"], "--store", folder, "--project", "p", "--json"]
        self.process = subprocess.Popen(
            [*self.command, "serve", "--listen", "127.0.0.1:0"],
            env={"MOCK_KEY": KEY, "LOCAL_KEY": "test"},
            cwd=folder,
            stdout=subprocess.PIPE,
        )
        self.listening = json.loads(self.process.stdout.readline())

    def get(self, path):
        headers = {"authorization": f"Bearer {self.listening['token']}"}
        request = urllib.request.Request(f"{self.listening['url']}/v1/{path}", headers=headers)
        return json.load(urllib.request.urlopen(request))

    def calls(self):
        return self.get("calls?limit=5000")["calls"][::-1]

    def job(self, provider="mock-openai", stream=False, headers=None):
        url, token = f"{self.listening['url']}/gateway/{provider}", self.listening["token"]
        return {"url": url, "token": token, "stream": stream, "headers": headers or {}}

    def converse(self, language, api, provider, stream, headers=None):
        kind = "anthropic" if api == "messages" else "openai"
        job = self.job(f"{provider}-{kind}", stream, headers)
        if language == "python":
            return list(getattr(converse, api)(job))
        command = ["node", os.environ["ANNAL_TEST_SCRIPT"], api, json.dumps(job)]
        return json.loads(subprocess.check_output(command))


@pytest.fixture
def gateway(tmp_path):
    gateway = Gateway(tmp_path)
    with gateway.process, gateway.mock:
        yield gateway
        gateway.process.terminate()
        gateway.mock.shutdown()
    assert json.loads(subprocess.check_output([*gateway.command, "verify"]))["ok"]


def check_recorded(gateway, turns):
    """Returns the one session that the newest calls are in."""
    calls = gateway.calls()[-2:]
    assert [call["status"] for call in calls] == ["completed"] * 2
    tokens = [[call["usage"]["input_tokens"], call["usage"]["output_tokens"]] for call in calls]
    assert tokens == [turn["tokens"] for turn in turns]
    assert all(gateway.get(f"receipts/{call['receipt']}")["verified"] for call in calls)
    assert calls[0]["session"] == calls[1]["session"]
    return calls[0]["session"]


@LANGUAGES
@APIS
@STREAMS
def test_a_tool_loop_is_recorded_replayed_and_managed(gateway, language, api, stream):
    turns = gateway.converse(language, api, "mock", stream)
    assert [(it["tools"], it["text"]) for it in turns] == [(["weather"], ""), ([], TEXT)]
    session = check_recorded(gateway, turns)
    assert gateway.get(f"sessions/{session}")["entries"] == 5
    sent = [gateway.get(f"calls/{call['id']}")["request"] for call in gateway.calls()]
    assert sent == [json.loads(body) for body in gateway.mock.requests]

    for replay_stream in [False, True]:
        replay = {"x-annal-replay": session}
        assert gateway.converse(language, api, "absent", replay_stream, replay) == turns
    assert len(gateway.mock.requests) == len(gateway.calls()) == 2

    memory = ["memory", "add", "The weather in Ghent is told in Celsius."]
    subprocess.check_output([*gateway.command, *memory])
    managed = gateway.converse(language, api, "mock", stream, {"x-annal-budget": "2000"})
    assert [(it["tools"], it["text"]) for it in managed] == [(["weather"], ""), ([], TEXT)]
    assert check_recorded(gateway, managed) != session
    assert all(b"Celsius" in body for body in gateway.mock.requests[2:])


@pytest.mark.parametrize(("page", "calls"), [("README.md", 1), ("docs/gateway.md", 3)])
def test_the_manual_runs(gateway, page, calls):
    text = (Path(__file__).parents[2] / page).read_text()
    blocks = re.findall(r"```python\n(?!import annal\n)(.*?)```", text, re.DOTALL)
    job = gateway.job("mock-")
    source = "\n".join(blocks).replace("http://127.0.0.1:7411/gateway/", job["url"])
    assert source.count("://") == source.count(job["url"]) > 0
    environment = {"TOKEN": job["token"], "PYTHONUTF8": "1"}
    assert TEXT in subprocess.check_output([sys.executable, "-c", source], env=environment).decode()
    assert [call["status"] for call in gateway.calls()] == ["completed"] * calls


def test_the_sdks_retry_what_they_should_and_raise_their_own_errors(gateway):
    gateway.mock.failures = 1
    gateway.converse("python", "chat", "mock", False)
    calls = gateway.calls()
    assert [call["status"] for call in calls] == ["failed", "completed", "completed"]
    assert len({call["session"] for call in calls}) == 1
    for api, sdk, provider in [
        ("chat", openai, "mock-openai"),
        ("messages", anthropic, "mock-anthropic"),
    ]:
        with pytest.raises(sdk.AuthenticationError, match="the token is unknown"):
            list(getattr(converse, api)(gateway.job(provider) | {"token": "wrong"}))
        with pytest.raises(sdk.BadRequestError, match="budget"):
            gateway.converse("python", api, "mock", True, {"x-annal-budget": "3"})
    assert len(gateway.mock.requests) == 3


@LANGUAGES
@APIS
@STREAMS
def test_evaluation_with_a_real_model(gateway, language, api, stream):
    # llama.cpp's Responses events lack the indexes that the SDKs' helpers need.
    headers = {"x-raw-events": "1"}
    assert "ANNAL_TEST_MODEL_URL" in os.environ
    turns = gateway.converse(language, api, "local", stream, headers)
    assert all(turn["text"] or turn["tools"] for turn in turns)
    replay = headers | {"x-annal-replay": check_recorded(gateway, turns)}
    assert gateway.converse(language, api, "absent", not stream, replay) == turns
    managed = gateway.converse(language, api, "local", stream, headers | {"x-annal-budget": "900"})
    check_recorded(gateway, managed)


def run_through(gateway, messages, headers, stream):
    """Sends what comes before each of the model's messages. Returns the replies' headers."""
    api, all_headers = converse.openai_client(gateway.job(headers=headers)).chat.completions, []
    for at, message in enumerate(messages):
        if message["role"] == "assistant":
            gateway.mock.script = [{"content": None} | message]
            raw = api.with_raw_response.create(model="m", messages=messages[:at], stream=stream)
            choices = (
                [c for it in raw.parse() for c in it.choices] if stream else raw.parse().choices
            )
            text = "".join((it.delta if stream else it.message).content or "" for it in choices)
            assert text == (message.get("content") or "")
            all_headers.append(raw.headers)
    return all_headers


def test_evaluation_on_the_airline_runs(gateway):
    lines = Path(os.environ["ANNAL_TEST_TRANSCRIPTS"]).read_text().splitlines()
    runs, sessions, sent = (
        [json.loads(line)["messages"] for line in lines],
        [],
        gateway.mock.requests,
    )
    for number, run in enumerate(runs):
        # No header names a session, and all runs open with the same system prompt.
        (session,) = {
            it["x-annal-session"] for it in run_through(gateway, run, {}, number % 2 == 0)
        }
        end = max(at for at, it in enumerate(run) if it["role"] == "assistant") + 1
        assert gateway.get(f"sessions/{session}")["entries"] == end
        sessions.append(session)
    assert len(set(sessions)) == len(runs)
    for call, body in zip(gateway.calls(), sent, strict=True):
        receipt = gateway.get(f"receipts/{call['receipt']}")
        assert receipt["verified"]
        assert receipt["request"] == json.loads(body)
    count, size = len(sent), sum(map(len, sent))
    print(f"\nrecorded {count} calls of {size} bytes in {gateway.get('stats')['bytes']}")

    for number, (run, session) in enumerate(zip(runs, sessions, strict=True)):
        run_through(gateway, run, {"x-annal-replay": session}, number % 2 == 1)
    assert len(sent) == count

    tokens = reused = compactions = 0
    for run in runs[::4]:
        replies = run_through(gateway, run, {"x-annal-budget": "4000"}, False)
        assert len({it["x-annal-session"] for it in replies}) == 1
        for headers, body in zip(replies, sent[-len(replies) :], strict=True):
            receipt = gateway.get(f"receipts/{headers['x-annal-receipt']}")
            assert receipt["request"]["messages"] == json.loads(body)["messages"]
            assert receipt["tokens"] <= 4000
            tokens, reused = tokens + receipt["tokens"], reused + receipt["reused_tokens"]
            compactions += receipt["prefix_break"] == "compaction"
    managed = len(sent) - count
    print(f"managed {managed} calls: {compactions} compactions, {reused / tokens:.1%} reused")
    assert compactions > 0
    assert reused / tokens > 0.7
