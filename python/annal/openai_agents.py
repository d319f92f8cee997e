"""A session for the OpenAI Agents SDK: `pip install 'annal[openai-agents]'`."""

from __future__ import annotations

import contextlib
from typing import Any

from agents.items import TResponseInputItem
from agents.memory import SessionABC, SessionSettings

from . import errors
from ._engine import AsyncEngine, Engine, blocking
from ._threads import in_thread


class AnnalSession(SessionABC):
    """A conversation, as an annal session of the engine's project and user.

    Args:
        budget: Give the model annal's managed window, with memories, within this many tokens.
    """

    def __init__(
        self,
        session_id: str,
        engine: Engine | AsyncEngine,
        *,
        budget: int | None = None,
        session_settings: SessionSettings | dict[str, Any] | None = None,
    ) -> None:
        self.session_id, self.engine, self.budget = session_id, blocking(engine).aio, budget
        self.session_settings = SessionSettings().resolve(session_settings)
        self.receipt: str | None = None
        """With a budget, the receipt of the window that was given last."""

    async def _count(self) -> int:
        with contextlib.suppress(errors.NotFound):
            # A lookup also finds a shared session, which is not the one that is written to.
            session = await self.engine.get_session(self.session_id)
            return session.entries if await in_thread(self.engine._owns, session) else 0
        return 0

    async def get_items(self, limit: int | None = None) -> list[TResponseInputItem]:
        """The newest `limit` items as they were given. Without a limit, all, or the window."""
        if limit is None and self.session_settings is not None:
            limit = self.session_settings.limit
        count = await self._count()
        if limit is None and self.budget is not None:
            session = self.session_id if count else None
            context = await self.engine.build_context(
                session=session, form="responses", budget=self.budget, no_code=True
            )
            self.receipt = context.receipt
            is_empty = all(item.kind == "nudge" for item in context.included)
            return [] if is_empty else list(context.request["input"])
        first = 0 if limit is None or limit < 0 else max(count - limit, 0)
        if first == count:
            return []
        try:
            found = await self.engine.get_entries(self.session_id, f"{first}-{count - 1}")
        except errors.NotFound:
            # Items were taken back meanwhile.
            return await self.get_items(limit)
        return [entry.message for entry in found.entries]

    async def add_items(self, items: list[TResponseInputItem]) -> None:
        """Append items, in one commit."""
        if items:
            await self.engine.append_entries(self.session_id, items, keep_repeats=True)

    async def pop_item(self) -> TResponseInputItem | None:
        """Take back the newest item."""
        with contextlib.suppress(errors.NotFound):
            popped = await self.engine.pop_entries(self.session_id)
            return popped.entries[0].message if popped.entries else None
        return None

    async def clear_session(self) -> None:
        """Erase the session. A token that may not only takes its items back, which hides them."""
        with contextlib.suppress(errors.NotFound):
            try:
                await self.engine.erase_session(self.session_id)
            except errors.Forbidden:
                await self.engine.pop_entries(self.session_id, through=0)
                await self.engine.pop_entries(self.session_id)
