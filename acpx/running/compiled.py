"""Compiled programs: each is made once however many threads ask, and let go when many others have been used since."""

import threading
from collections.abc import Callable, Hashable
from functools import lru_cache
from typing import Any

MOST_KEPT = 64
"""Each holds some hundred mappings of memory, of which a process may have 65,530."""
_LOOKING = threading.Lock()


class _Slot:
    def __init__(self) -> None:
        self.lock, self.value = threading.Lock(), None


@lru_cache(MOST_KEPT)
def _slot(key: Hashable) -> _Slot:
    return _Slot()


def once(key: Hashable, make: Callable[[], Any]) -> Any:
    with _LOOKING:
        slot = _slot(key)
    with slot.lock:
        if slot.value is None:
            slot.value = make()
        return slot.value
