"""Which values of a step to keep in memory on a CPU.

XLA makes one loop for each result of a step, and copies into it all the cheap operations that the result depends on.
A network's inputs would so be worked out again for every unit.
"""

from collections.abc import Collection, Sequence

import jax
import jax.numpy as jnp
import numpy as np
from jax import lax
from jaxtyping import Array

from acpx.scoring.graph import Node, needed

WORTH_KEEPING = 4
"""Operations saved, for which a store and a loop of its own pay."""
LONG_CHAINS = ("tanh", "logistic")
"""A core waits on each link of these. It overlaps more of them if their argument is ready in memory."""


def worth_keeping(outputs: Sequence[Node], known: Collection[Node]) -> set[Node]:
    """The nodes that several of XLA's loops would each compute, or that would lengthen a long chain."""
    everything, results = needed(outputs, known), set(outputs)
    loops: dict[Node, set[Node]] = {node: set() for node in everything if node.elementwise}  # Those that need it.
    for node in reversed(everything):
        has_its_own = node not in loops or node in results or (len(loops[node]) > 1 and node.dtype != bool)
        for arg in filter(loops.__contains__, node.args):
            loops[arg] |= {node} if has_its_own else loops[node]
    forced = {node.args[0] for node in loops if node.name in LONG_CHAINS and not node.shape}
    forced |= {arg for node in everything if node.shape for arg in node.args if not arg.shape}  # It would be spread.
    kept: set[Node] = set()
    cost: dict[Node, int] = {}
    for node in loops:
        cost[node] = 1 + sum(cost.get(arg, 0) for arg in set(node.args) - kept)
        repeats = len(loops[node]) - (node not in results)
        if node.dtype != bool and max(repeats, node in forced) * cost[node] >= WORTH_KEEPING:
            kept.add(node)
    return kept


def kept(value: Array) -> Array:
    """The value, which XLA may not compute twice."""
    if jax.__version_info__ >= (0, 11) or value.dtype != np.float32:
        return lax.optimization_barrier(value)
    # Older versions drop a barrier too soon. They copy no division, though, and a division by 1 is compiled away.
    # The value goes through the barrier too. Else the ones would be made before the time loop, and loaded.
    value, ones = lax.optimization_barrier((value, jnp.ones_like(value)))
    return value / ones
