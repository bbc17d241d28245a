"""Keeping a command off the GPUs."""

import os
from collections.abc import Iterator
from contextlib import contextmanager


@contextmanager
def only_cpu(wanted: bool = True) -> Iterator[None]:
    """JAX starts every GPU that it finds, unless it is told otherwise before it is imported."""
    before = os.environ.get("JAX_PLATFORMS")
    if wanted:
        os.environ["JAX_PLATFORMS"] = "cpu"
    try:
        yield
    finally:
        os.environ.pop("JAX_PLATFORMS", None)
        os.environ.update({} if before is None else {"JAX_PLATFORMS": before})
