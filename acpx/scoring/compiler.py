"""What acpx asks of XLA on a CPU."""

from collections.abc import Callable
from functools import cache
from typing import Any

import jax
from jax.experimental.xla_metadata import set_xla_metadata
from jaxtyping import Array, PyTree

from acpx.settings.errors import InputError

_CPU_OPTIONS: dict[str, Any] = {
    # XLA would use half of each AVX-512 register.
    "xla_cpu_prefer_vector_width": 512,
    # This fusion can give wrong sums after a vmapped matrix product (jax issue 39103).
    "xla_cpu_experimental_ynn_fusion_type": "",
    # Each core has work of its own. A program that is split over cores could also differ with their number.
    "xla_disable_hlo_passes": "cpu-parallel-task-assigner",
    "xla_cpu_multi_thread_eigen": False,
}


def cpu() -> Any:
    """Champions are scored on it whatever they evolve on, so it is added to platforms that leave it out."""
    if (platforms := jax.config.values["jax_platforms"]) and "cpu" not in platforms.split(","):
        jax.config.update("jax_platforms", f"{platforms},cpu")
    try:
        return jax.local_devices(backend="cpu")[0]
    except RuntimeError as error:
        raise InputError(f"JAX_PLATFORMS should name cpu, and only what is here, as in cuda,cpu: {error}") from None


def jit_for(device: Any, function: Callable) -> Any:
    """`jax.jit`, with the options that suit the device."""
    return jax.jit(function, compiler_options=cpu_options() if device.platform == "cpu" else None)


def in_one_kernel(function: Callable[..., Array], *arguments: Any) -> Array:
    """`function(*arguments)` on a CPU, compiled whole with its loops, as XLA does by itself for the tiniest loops.

    That saves starting a kernel for each operation. The function must have no sort, scatter or call to a library,
    and no large constant among its arguments, or XLA aborts: see `as_data`.
    """
    return set_xla_metadata(jax.jit(function)(*arguments), xla_cpu_small_call="true", inlineable="false")


def as_data(tree: PyTree, data: Array) -> PyTree:
    """The same arrays, which XLA can no longer take for constants. `data` is any float32 array that is none."""
    always = jax.lax.population_count(jax.lax.bitcast_convert_type(data.ravel()[0], "uint32")) <= 32
    return jax.tree.map(lambda leaf: jax.lax.select(always, leaf, leaf[::-1]), tree)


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
