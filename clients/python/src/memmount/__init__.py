"""A client for memmount. The tools are in `memmount.anthropic` and `memmount.shipit`."""

from ._client import Client
from ._wire import Hit, MemmountError, Reply

__all__ = ["Client", "Hit", "MemmountError", "Reply"]
