"""An exception for each error code."""
# `generate.py` writes this file.


class Error(Exception):
    """Why an operation was refused or failed, and in `hint` what to do about it."""

    def __init__(self, message: str, hint: str) -> None:
        super().__init__(message, hint)
        self.message, self.hint, self.code = message, hint, type(self).__name__

    def __str__(self) -> str:
        return f"{self.message}\nhint: {self.hint}"


class InvalidInput(Error):
    """The request or a file is malformed."""


class LimitExceeded(Error):
    """The request is past a size limit."""


class SecretDetected(Error):
    """The text holds what looks like a credential."""


class NotFound(Error):
    """There is no such thing, or none that the caller may see."""


class PathNotInTree(Error):
    """The path is outside the workspace, or not in its scanned tree."""


class NodeNotFound(Error):
    """The project has no node with this NodeID."""


class ProviderNotConfigured(Error):
    """The writer has no provider, or one that is not configured."""


class MissingPrompts(Error):
    """The writer lacks a prompt that the request needs."""


class Unauthorized(Error):
    """The provider refused the key, and is paused."""


class RateLimited(Error):
    """The provider went on throttling, or its quota is spent."""


class ProviderFailed(Error):
    """The provider gave no usable answer."""


class AlreadyExists(Error):
    """The id is taken."""


class Conflict(Error):
    """The thing is not in the state or at the revision that the request expects."""


class KeyReused(Error):
    """The idempotency key was used for another request."""


class Erased(Error):
    """What the request needs has been erased."""


class Forbidden(Error):
    """The caller may not do this."""


class CannotFit(Error):
    """The parts that a context cannot do without are over its budget."""


class Busy(Error):
    """Another process holds the store's lock, or too much work is waiting. Nothing was written."""


class Timeout(Error):
    """The request took longer than it allowed."""


class OutcomeUnknown(Error):
    """A commit failed, and the write may or may not be in the log."""


class Damaged(Error):
    """The store's file is damaged."""


class NewerStore(Error):
    """The store was written by a newer release."""


class Unavailable(Error):
    """The upstream cannot be reached, or refuses this node. Nothing was written."""


class Diverged(Error):
    """The upstream's history is not this replica's. The replica neither follows nor writes."""


class WrongUpstream(Error):
    """The store is a replica of something other than the upstream that is set, or of nothing."""


class Io(Error):
    """A file could not be read or written."""


class Closed(Error):
    """The engine has been closed."""
