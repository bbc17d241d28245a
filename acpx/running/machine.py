"""What this machine has: cores, memory, devices and compiler options."""

from collections.abc import Callable
from functools import cache
from typing import Any

import jax
import loky
import psutil
from jax.experimental.xla_metadata import set_xla_metadata

from acpx.running.cgroups import memory_limits
from acpx.settings.errors import InputError

_CPU_OPTIONS: dict[str, Any] = {
    # XLA would use half of each AVX-512 register.
    "xla_cpu_prefer_vector_width": 512,
    # This fusion can give wrong sums after a vmapped matrix product (jax issue 39103).
    "xla_cpu_experimental_ynn_fusion_type": "",
    # Each core has a run of its own. A program that is split over cores could also differ with their number.
    "xla_disable_hlo_passes": "cpu-parallel-task-assigner",
}


def core_count() -> int:
    """The cores that this process may use, within its affinity and its container's quota."""
    return loky.cpu_count()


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


def cpu() -> Any:
    """Champions are scored on it whatever they evolve on, so it is added to platforms that leave it out."""
    if (platforms := jax.config.values["jax_platforms"]) and "cpu" not in platforms.split(","):
        jax.config.update("jax_platforms", f"{platforms},cpu")
    try:
        return jax.local_devices(backend="cpu")[0]
    except RuntimeError as error:
        raise InputError(f"JAX_PLATFORMS should name cpu, and only what is here, as in cuda,cpu: {error}") from None


def is_one_cpu(devices: list[Any]) -> bool:
    """Whether runs go side by side on cores. Several simulated CPU devices are treated as GPUs are."""
    return len(devices) == 1 and devices[0].platform == "cpu"


def describe(devices: list[Any]) -> str:
    if is_one_cpu(devices):
        return f"the CPU, {core_count()} core{'s' * (core_count() > 1)}"
    return f"{len(devices)} x {devices[0].device_kind}"


def memory_of(device: Any) -> int:
    """Bytes."""
    return (device.memory_stats() or {}).get("bytes_limit") or _host_memory()


def _host_memory() -> int:
    return min([psutil.virtual_memory().total, *memory_limits()])


def require_memory(needed: float, device: Any, what: str) -> None:
    if needed > (available := memory_of(device)):
        raise InputError(f"{what} needs about {needed / 1e9:,.1f} GB, and there are {available / 1e9:,.1f} GB")


def jit_for(device: Any, function: Callable) -> Any:
    """`jax.jit`, with the options that suit the device."""
    return jax.jit(function, compiler_options=cpu_options() if device.platform == "cpu" else None)


def in_one_kernel(function: Callable[[jax.Array], jax.Array], argument: jax.Array) -> jax.Array:
    """`function(argument)` on a CPU, compiled whole with its loops, as XLA does by itself for the tiniest loops.

    That saves starting a kernel for each operation. The function must have no sort, scatter or call to a library.
    """
    return set_xla_metadata(jax.jit(function)(argument), xla_cpu_small_call="true", inlineable="false")


@cache
def cpu_options() -> dict[str, Any]:
    """Those of the options that this jaxlib knows. They are not a stable interface, and an unknown one is an error."""

    def known(options: dict[str, Any]) -> bool:
        try:
            with jax.default_device(cpu()):
                jax.jit(lambda: (), compiler_options=options).lower().compile()
        except jax.errors.JaxRuntimeError:
            return False
        return True

    return _CPU_OPTIONS if known(_CPU_OPTIONS) else {name: v for name, v in _CPU_OPTIONS.items() if known({name: v})}
