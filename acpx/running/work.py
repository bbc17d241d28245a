"""What a kind of study provides in order to be run."""

from collections.abc import Sequence
from typing import Any, Protocol

from acpx.running.progress import Progress
from acpx.settings.runs import Request
from acpx.store.folder import Store
from acpx.store.record import Record


class Work(Protocol):
    def __init__(self, request: Request, devices: list[Any], in_memory: bool) -> None:
        """Refuse all that can be foreseen to fail. The runs are kept `in_memory` if there is no folder."""

    @property
    def method(self) -> str | None:
        """How it computes, for the first line of output."""

    def check_against(self, stored: Sequence[Record]) -> None:
        """Refuse to go on from runs that other code made."""

    def run(self, store: Store, progress: Progress) -> None:
        """Bring every run to its length, from wherever the store has it."""
