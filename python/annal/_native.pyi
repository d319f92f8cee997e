from collections.abc import Sequence
from os import PathLike

VERSION: str

class Failure(Exception): ...

class Cancel:
    def set(self) -> None: ...

class Store:
    project: str | None
    def __new__(
        cls, folder: str | PathLike[str], workspace: str | PathLike[str] | None, caller: str
    ) -> Store: ...
    def call(
        self,
        name: str,
        request: str,
        scope: Sequence[str | None],
        file: bytes | None,
        cancel: Cancel | None,
    ) -> str: ...
    def write_state(
        self,
        request: str,
        values: Sequence[bytes | None],
        scope: Sequence[str | None],
        cancel: Cancel | None,
    ) -> str: ...
    def read_state(
        self, request: str, scope: Sequence[str | None], cancel: Cancel | None
    ) -> tuple[str, list[bytes | None]]: ...
    def close(self) -> None: ...

def run_command(arguments: list[str]) -> int: ...
