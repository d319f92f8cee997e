import random

import pytest
from agents import (
    Agent,
    Model,
    ModelResponse,
    Runner,
    SQLiteSession,
    Usage,
    function_tool,
    set_tracing_disabled,
)
from openai.types.responses import ResponseFunctionToolCall, ResponseOutputMessage

from annal.openai_agents import AnnalSession

set_tracing_disabled(True)

ITEMS = [
    {"role": "system", "content": "Be brief."},
    {"role": "developer", "content": "Use metres."},
    {"role": "user", "content": "Où? 订单"},
    {"role": "user", "content": ""},
    {
        "role": "user",
        "content": [{"type": "input_image", "image_url": "data:image/png;base64,AA=="}],
    },
    {"type": "reasoning", "id": "rs_1", "summary": [], "encrypted_content": "c2ln"},
    {"type": "function_call", "call_id": "c", "name": "look", "arguments": "{", "new": [1.5]},
    {"type": "function_call_output", "call_id": "c", "output": ""},
    {"type": "web_search_call", "id": "ws_1", "status": "completed"},
    {"type": "item_reference", "id": "msg_1"},
    {"type": "a_kind_of_next_year", "id": "x"},
    {"type": "message", "role": "assistant", "content": [{"type": "refusal", "refusal": "No."}]},
]


async def compare(engine, seed):
    sessions, rng = [AnnalSession("chat", engine), SQLiteSession("chat")], random.Random(seed)
    for _ in range(80):
        name, *arguments = rng.choice(
            [("add_items", rng.choices(ITEMS, k=rng.randint(0, 3)))] * 5
            + [("add_items", ITEMS[:1]), ("pop_item",), ("pop_item",), ("clear_session",)]
            + [("get_items", rng.choice([0, 1, 3, 99]))] * 2
        )
        ours, theirs = [
            [await getattr(it, name)(*arguments), await it.get_items()] for it in sessions
        ]
        assert ours == theirs


@pytest.mark.parametrize("seed", range(2))
async def test_it_matches_the_sdks_own_session(engine, seed):
    await compare(engine, seed)


async def test_it_does_so_without_the_right_to_erase(bound):
    await compare(bound, 2)


async def test_a_shared_session_is_not_a_users_history(embedded, bound):
    await AnnalSession("chat", embedded).add_items(ITEMS[2:4])
    assert await AnnalSession("chat", bound).get_items() == []
    limited = AnnalSession("chat", embedded, session_settings={"limit": 1})
    assert await limited.get_items() == ITEMS[3:4]


class Scripted(Model):
    """Calls the tool after each of the user's turns, and then answers."""

    def __init__(self):
        self.inputs = []

    async def get_response(self, system_instructions, input, *args, **kwargs):
        self.inputs.append(input)
        id = f"id{len(self.inputs)}"
        item = ResponseFunctionToolCall(
            type="function_call", call_id=id, name="look", arguments="{}"
        )
        if input[-1].get("type") == "function_call_output":
            content = [{"type": "output_text", "text": "Done.", "annotations": []}]
            item = ResponseOutputMessage(
                id=id, type="message", role="assistant", status="completed", content=content
            )
        return ModelResponse(output=[item], usage=Usage(), response_id=None)

    def stream_response(self, *args, **kwargs):
        raise NotImplementedError


@function_tool
def look() -> str:
    return "a long result " * 30


async def test_with_a_budget_an_agent_gets_the_managed_window(embedded):
    embedded.remember("Orders are stored in PostgreSQL")
    session, model = AnnalSession("chat", embedded, budget=700), Scripted()
    for turn in range(10):
        result = await Runner.run(
            Agent(name="a", model=model, tools=[look]), f"Turn {turn}", session=session
        )
        assert result.final_output == "Done."
        assert "PostgreSQL" in str(model.inputs[-1])
        assert embedded.show_context(session.receipt).tokens <= 700
    assert len(model.inputs[-1]) < 25
    items = await session.get_items(limit=1000)
    assert [it["content"] for it in items[::4]] == [f"Turn {turn}" for turn in range(10)]
