"""Calling an operation on a server."""

from __future__ import annotations

import http.client
import json
import os
import selectors
from collections.abc import Sequence
from functools import cached_property
from typing import Any
from urllib.parse import parse_qs, quote, urlencode, urlsplit

from . import errors
from ._threads import CANCEL, Cancel
from ._values import encode, error_of


def _parameters(fields: dict[str, Any]) -> list[tuple[str, str]]:
    pairs = []
    for name, value in fields.items():
        is_list = isinstance(value, list) and all(isinstance(it, str) for it in value)
        for item in value if is_list else [value]:
            pairs.append((name, item if isinstance(item, str) else json.dumps(item)))
    return pairs


def _is_closed(connection: http.client.HTTPConnection) -> bool:
    if connection.sock is None:
        return True
    with selectors.DefaultSelector() as selector:
        selector.register(connection.sock, selectors.EVENT_READ)
        return bool(selector.select(0))


class Remote:
    def __init__(self, url: str, token: str | None, timeout: float) -> None:
        self._url, self._timeout, self._is_closed = urlsplit(url), timeout, False
        token = (token or parse_qs(self._url.fragment).get("token", [""])[0]).strip()
        if self._url.scheme not in ("http", "https") or not self._url.hostname:
            raise errors.InvalidInput(
                "the URL is not a server's", "give one such as http://127.0.0.1:7411"
            )
        if not (token and token.isascii() and token.isprintable()):
            raise errors.InvalidInput(
                "no usable token was given", "give the one that `annal serve` printed"
            )
        self._authorization = f"Bearer {token}"
        # By process, since a fork must not share its parent's.
        self._idle: dict[int, list[http.client.HTTPConnection]] = {}

    def _connection(self) -> http.client.HTTPConnection:
        while True:
            try:
                connection = self._idle[os.getpid()].pop()
            except LookupError:
                break
            if not _is_closed(connection):
                return connection
            connection.close()
        is_plain = self._url.scheme == "http"
        kind = http.client.HTTPConnection if is_plain else http.client.HTTPSConnection
        connection = kind(self._url.netloc, timeout=self._timeout)
        try:
            connection.connect()
        except OSError as error:
            hint = "nothing was written; check the URL, and that `annal serve` is running"
            raise errors.Unavailable(f"cannot reach {self._url.netloc}: {error}", hint) from error
        return connection

    def call(
        self,
        route: str,
        request: str,
        scope: Sequence[str | None],
        file: bytes | None,
        cancel: Cancel | None,
    ) -> bytes:
        if self._is_closed:
            raise errors.Closed("the engine has been closed", "connect again")
        (method, path), fields, (project, user, key) = route.split(), json.loads(request), scope
        if fields.get("keys") == []:
            # A URL cannot tell no keys from any key.
            return b'{"values": []}'
        for name in [name for name in fields if f"{{{name}}}" in path]:
            if not (isinstance(fields[name], str) and fields[name]):
                raise errors.InvalidInput(f"{name}: expected a text", "give one that is not empty")
            path = path.replace(f"{{{name}}}", quote(fields.pop(name), safe=""))
        body = file
        if file is None and method not in ("GET", "DELETE"):
            body, fields = encode(fields).encode(), {}
        fields |= {
            name: it for name, it in [("project", project), ("user_id", user)] if it is not None
        }
        target = f"{self._url.path.rstrip('/')}{path}?{urlencode(_parameters(fields))}"
        headers = {"authorization": self._authorization.encode(), "x-annal-hints": b"python"}
        if key is not None:
            headers["idempotency-key"] = key.encode()
        connection, cancel = self._connection(), cancel or Cancel()
        try:
            cancel.waits_on = connection.sock
            if cancel.is_set:
                raise ConnectionAbortedError("the call was cancelled")
            connection.request(method, target, body, headers)
            response = connection.getresponse()
            reply = response.read()
        except (OSError, http.client.HTTPException) as error:
            connection.close()
            message = f"no answer came from {self._url.netloc}: {error}"
            if method == "GET":
                raise errors.Unavailable(message, "try again") from error
            hint = "see whether the write was made, or repeat it under an idempotency key"
            raise errors.OutcomeUnknown(message, hint) from error
        cancel.waits_on = None
        # A server that refuses a request before it has read the body hangs up afterwards.
        if cancel.is_set or (body is not None and response.status != 200):
            connection.close()
        else:
            self._idle.setdefault(os.getpid(), []).append(connection)
        if response.status == 200:
            return reply
        try:
            refusal = error_of(reply)
        except (ValueError, KeyError, TypeError):
            message = f"{self._url.netloc} answered {response.status} {response.reason}"
            refusal = errors.Unavailable(message, "check that the URL is an annal server's")
        raise refusal

    @cached_property
    def rights(self) -> Any:
        return json.loads(self.call("GET /v1/token", "{}", [None] * 3, None, CANCEL.get()))

    def close(self) -> None:
        self._is_closed = True
        for connection in self._idle.pop(os.getpid(), []):
            connection.close()
