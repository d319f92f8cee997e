"""A memory and context engine for AI agents that can prove what it served.

with annal.open("store", project="shop") as engine:
    engine.remember("Orders are stored in PostgreSQL")
    print(engine.search("where are orders").memories[0].content)
"""

from . import results as results
from ._engine import AsyncEngine as AsyncEngine
from ._engine import Engine as Engine
from ._engine import connect as connect
from ._engine import connect_async as connect_async
from ._engine import open as open
from ._engine import open_async as open_async
from ._native import VERSION
from .errors import *  # noqa: F403

__version__ = VERSION
