"""One turn of an agent, over annal's HTTP API.

Start `annal serve`, then run, with the token that it printed:

    ANNAL_TOKEN=TOKEN python3 examples/agent_turn.py http://127.0.0.1:7411
"""

import json
import os
import sys
import uuid
from dataclasses import dataclass
from typing import Any
from urllib.error import HTTPError
from urllib.request import Request, urlopen

Json = dict[str, Any]


@dataclass(frozen=True)
class Annal:
    url: str
    token: str

    def call(self, method: str, path: str, body: Json | None = None) -> Json:
        headers = {
            "Authorization": f"Bearer {self.token}",
            "Content-Type": "application/json",
            # A retry that sends the same key cannot write twice.
            "Idempotency-Key": str(uuid.uuid4()),
        }
        data = None if body is None else json.dumps(body).encode()
        request = Request(self.url.rstrip("/") + path, data, headers, method=method)
        try:
            with urlopen(request, timeout=60) as response:
                reply: Json = json.load(response)
        except HTTPError as refusal:
            sys.exit("error: {error}\nhint: {hint}".format_map(json.load(refusal)))
        return reply


def ask_model(request: Json) -> Json:
    """Stands in for a model. Add `model` to `request`, and it is a body for /chat/completions."""
    knows = "PostgreSQL" in json.dumps(request["messages"])
    return {"role": "assistant", "content": "In PostgreSQL." if knows else "I do not know."}


def main() -> None:
    if len(sys.argv) != 2 or "ANNAL_TOKEN" not in os.environ:
        sys.exit(__doc__)
    annal = Annal(sys.argv[1], os.environ["ANNAL_TOKEN"])
    annal.call("POST", "/v1/memories", {"content": "Orders are stored in PostgreSQL."})

    question = {"role": "user", "content": "Where are orders stored?"}
    annal.call("POST", "/v1/sessions/chat/entries", {"messages": [question]})
    wanted = {"session": "chat", "query": question["content"], "form": "openai", "budget": 2000}
    context = annal.call("POST", "/v1/contexts", wanted)
    answer = ask_model(context["request"])
    annal.call("POST", "/v1/sessions/chat/entries", {"messages": [answer]})
    print(answer["content"])

    # At any later time, the receipt gives what the model saw.
    shown = annal.call("GET", f"/v1/receipts/{context['receipt']}")
    same = shown["verified"] and shown["request"] == context["request"]
    print(f"receipt {shown['receipt']}: {shown['tokens']} tokens, verified: {same}")


if __name__ == "__main__":
    main()
