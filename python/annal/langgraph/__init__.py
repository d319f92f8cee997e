"""A checkpointer and a store for LangGraph: `pip install 'annal[langgraph]'`."""

from ._saver import AnnalSaver
from ._store import AnnalStore

__all__ = ["AnnalSaver", "AnnalStore"]
