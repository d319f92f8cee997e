import re

import pytest

from agents import Codex, Gemini
from model import Model

DECISION = "We decided to keep invoices in PostgreSQL, because they need transactions."
ABOUT_THE_FILE = "Amounts are whole cents, never floats."


@pytest.fixture(params=[Codex, Gemini])
def agent(request, tmp_path):
    with Model() as model:
        yield request.param(tmp_path, model)
        model.shutdown()


def test_a_decision_of_one_run_is_in_the_next_runs_request(agent):
    (agent.repository / "money.py").write_text("CENTS = 100\n")
    agent.annal("memory", "add", ABOUT_THE_FILE, "--path", "money.py")
    agent.annal("memory", "add", "The logo is teal.")

    first = agent.ask(f"{DECISION} Use password=hunter2hunter2 there.", "Noted.", reads="money.py")
    assert [ABOUT_THE_FILE in request for request in first] == [False, True]
    assert all("teal" not in request for request in first)

    # It is no longer where the last session stopped, so only the prompt can bring it back.
    agent.annal("session", "append", "later", "--role", "user", "Sort the imports.")
    (second,) = agent.ask("Which database holds the invoices?", "PostgreSQL.")
    assert second.count(DECISION) == 1
    assert "Sort the imports." in second
    assert "hunter2" not in second
    assert "teal" not in second

    receipts = re.findall(r"Receipt ([0-9a-f-]{36})\]", second)
    replayed = [agent.run("annal", "context", "show", receipt) for receipt in receipts]
    assert [DECISION in text for text in replayed] == [False, True]

    sessions = [
        it["id"] for it in agent.annal("session", "list")["sessions"] if it["id"] != "later"
    ]
    assert all(id.startswith(f"{agent.name}-") for id in sessions)
    newer, older = (agent.annal("session", "export", id)["messages"] for id in sessions)
    said = [it["content"] for it in newer]
    assert said == ["Which database holds the invoices?", "PostgreSQL."]
    answer = older[-1]
    assert (answer["metadata"]["branch"], answer["metadata"]["files"]) == ("main", ["money.py"])

    checks = {it["name"]: it for it in agent.annal("doctor")["checks"]}
    assert checks["hooks"]["ok"]
