"""What this machine has: cores, memory and devices."""

import importlib
from contextlib import AbstractContextManager
from typing import Any

import jax
import loky
import psutil
from threadpoolctl import threadpool_limits

from acpx.running.cgroups import memory_limits
from acpx.scoring.compiler import cpu
from acpx.settings.errors import InputError


def core_count() -> int:
    """The cores that this process may use, within its affinity and its container's quota."""
    return loky.cpu_count()


def lapack_on_one_core() -> AbstractContextManager:
    """JAX takes LAPACK from SciPy, as for the eigenvectors in CMA-ES.

    Its last bits depend on the number of its threads, and those spin on cores that have other work.
    """
    importlib.import_module("scipy.linalg.cython_lapack")  # Only a library that is loaded can be limited.
    return threadpool_limits(1, "blas")


def find_devices(kind: str | None) -> list[Any]:
    """Every local GPU, or the CPU. Without a `kind`, GPUs if there are any."""
    kind = kind and kind.lower()
    if kind not in (None, "cpu", "gpu"):
        raise InputError(f"device = {kind}: should be cpu or gpu")
    host = cpu()
    if kind != "cpu":
        try:
            return jax.local_devices(backend="gpu")
        except RuntimeError:
            if kind == "gpu":
                raise InputError(
                    'JAX finds no GPU. For an NVIDIA card, install acpx[cuda]: in the checkout, pip install ".[cuda]"'
                ) from None
    return [host]


def is_one_cpu(devices: list[Any]) -> bool:
    """Whether runs go side by side on cores. Several simulated CPU devices are treated as GPUs are."""
    return len(devices) == 1 and devices[0].platform == "cpu"


def describe(devices: list[Any]) -> str:
    if is_one_cpu(devices):
        return f"the CPU, {core_count()} {'core' if core_count() == 1 else 'cores'}"
    return f"{len(devices)} x {devices[0].device_kind}"


def memory_of(device: Any) -> int:
    """Bytes."""
    return (device.memory_stats() or {}).get("bytes_limit") or _host_memory()


def _host_memory() -> int:
    return min([psutil.virtual_memory().total, *memory_limits()])


def require_memory(needed: float, device: Any, what: str) -> None:
    if needed > (available := memory_of(device)):
        raise InputError(f"{what} needs about {needed / 1e9:,.1f} GB, and there are {available / 1e9:,.1f} GB")
