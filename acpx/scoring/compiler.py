"""What acpx asks of XLA on a CPU."""

from collections.abc import Callable
from functools import cache, reduce
from operator import and_
from typing import Any

import jax
import jax.numpy as jnp
from jax.experimental.xla_metadata import set_xla_metadata
from jaxtyping import Array, PyTree

from acpx.core.keys import without_keys
from acpx.core.random import always_true
from acpx.scoring.trial import TrialGraph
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
_HASTY_OPTIONS = {"xla_cpu_use_fusion_emitters": False, "xla_backend_optimization_level": 0}
_SAFE_IN_A_KERNEL = {
    "dynamic_slice",
    "dynamic_update_slice",
    "slice",
    "squeeze",
    "reshape",
    "broadcast_in_dim",
    "concatenate",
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


def hasty_jit(function: Callable) -> Any:
    """For the CPU, and for what runs so seldom that compiling is most of the wait. That takes a third as long."""
    return jax.jit(function, compiler_options=cpu_options(hasty=True))


def fits_one_kernel(graph: TrialGraph) -> bool:
    """A sort, a scatter or a call to a library does not."""
    return all(node.elementwise or node.name in _SAFE_IN_A_KERNEL for node in graph.whole_operations)


def in_one_kernel(function: Callable[..., Array], *arguments: PyTree) -> Array:
    """`function(*arguments)` on a CPU, compiled whole with its loops, as XLA does by itself for the tiniest loops.

    That saves starting a kernel for each operation. XLA aborts the process if, once it has simplified the function, an
    argument is left unused. So the result is made to depend on each, in a way that only LLVM sees through, and the
    function must close over nothing that is traced. A large constant can be left unused all the same, so each argument
    is made to depend on the first, which must be no constant.
    """
    leaves, structure = jax.tree.flatten(arguments)

    def using_all(given: dict[int, Array]) -> Array:
        whole = [given[n] if n in given else jnp.zeros(leaf.shape, leaf.dtype) for n, leaf in enumerate(leaves)]
        result = function(*jax.tree.unflatten(structure, whole))
        always = reduce(and_, (always_true(leaf) for leaf in without_keys(given).values()))
        corner = jax.lax.slice(result, (0,) * result.ndim, (1,) * result.ndim)
        return jax.lax.dynamic_update_slice(result, jnp.where(always, corner, 0), (0,) * result.ndim)

    given = {number: jnp.asarray(leaf) for number, leaf in enumerate(leaves) if getattr(leaf, "size", 1)}
    first, *others = given
    always = always_true(given[first])
    given |= {number: jax.lax.select(always, given[number], jnp.zeros_like(given[number])) for number in others}
    return set_xla_metadata(jax.jit(using_all)(given), xla_cpu_small_call="true", inlineable="false")


@cache
def cpu_options(hasty: bool = False) -> dict[str, Any]:
    """Those of the options that this jaxlib knows. They are not a stable interface, and an unknown one is an error."""

    def known(options: dict[str, Any]) -> bool:
        try:
            with jax.default_device(cpu()):
                jax.jit(lambda: (), compiler_options=options).lower().compile()
        except jax.errors.JaxRuntimeError:
            return False
        return True

    wanted = _CPU_OPTIONS | (_HASTY_OPTIONS if hasty else {})
    return wanted if known(wanted) else {name: value for name, value in wanted.items() if known({name: value})}
