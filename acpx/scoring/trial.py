"""A policy's whole trial as one graph, and the loops that play it on any batch."""

from collections.abc import Callable, Sequence
from functools import cache, cached_property, reduce
from operator import or_
from typing import Any, NamedTuple, Protocol

import jax
import jax.numpy as jnp
import numpy as np
from jaxtyping import PyTree

from acpx.core.rollout import Carry, Count, Occlusion, Policy, begin, final_score, step, time_loop
from acpx.core.task import options
from acpx.scoring.graph import CONSTANT, ELEMENT, INPUT, PACK, RESULT, Node, TooLarge, evaluate, needed
from acpx.scoring.scalars import Limits, Scalariser, Value

MOST_OPERATIONS = 4000
"""In a step. More would take longer to compile than they save."""


class Backend(Protocol):
    """How a graph's nodes are computed on a batch."""

    @property
    def stops_early(self) -> bool:
        """Whether a loop can end once all of its trials have."""

    def hoists(self, node: Node) -> bool:
        """Whether to compute it before a loop in which it does not change."""

    def evaluate(self, outputs: Sequence[Node], values: dict[Node, Any]) -> list:
        """As `graph.evaluate`, for all the results of a step."""

    def compute(self, node: Node, *args: Any) -> Any: ...

    def common(self, *values: Any) -> Any:
        """The batch that these values span."""

    def settled(self, node: Node, value: Any, batch: Any) -> Any:
        """The value on that batch, in the form that a loop can carry."""


class Stretch(NamedTuple):
    """Some steps of a trial. If it is known whether they are `occluded`, much of a step folds away."""

    start: Count
    stop: Count
    occluded: bool | None = None


class TrialGraph:
    """The carry is a list of slots: one for each scalar, or for each array that stays whole."""

    def __init__(self, policy: Policy, weights: PyTree, start: PyTree, limits: Limits) -> None:
        """`weights` and `start` are shapes: of one genome's weights, and of one trial's start."""
        self.policy, self._scalarise = policy, Scalariser(limits)
        whole = self._scalarise.graph.input
        self._weights, self._start = ([whole(a.shape, a.dtype) for a in jax.tree.leaves(x)] for x in (weights, start))
        first, carry = self._scalarise(
            lambda *both: begin(policy, *both), (weights, start), self._weights + self._start
        )
        self._shapes, self._carry = (weights, carry), list(map(self._scalarise.input, jax.tree.leaves(carry)))
        self._slots, self._first = self._as_slots(self._carry, carry), self._as_slots(first, carry)
        self._occluded = self._scalarise.graph.input((), np.dtype(bool))
        self._score = self._of_the_carry(lambda carry: jnp.asarray(final_score(policy, carry), jnp.float32))
        self._done = self._of_the_carry(lambda carry: options(policy.task).done(carry.world))
        self._updates = cache(self._updates_when)

    def _as_slots(self, values: Sequence[Value], shapes: PyTree) -> list[Node]:
        likes = jax.tree.leaves(shapes)
        return [node for value, like in zip(values, likes, strict=True) for node in self._scalarise.slots(value, like)]

    def _of_the_carry(self, function: Callable[[Carry], Any]) -> list[Node]:
        return self._as_slots(*self._scalarise(function, self._shapes[1:], self._carry))

    def _updates_when(self, occluded: bool | None) -> dict[Node, Node]:
        """The slots that a step changes, and what it puts in them."""
        flag = self._occluded if occluded is None else self._scalarise.graph.constant(occluded, bool)
        shapes = (*self._shapes, jax.ShapeDtypeStruct((), bool))
        after, _ = self._scalarise(
            lambda *arguments: step(self.policy, *arguments)[0], shapes, [*self._weights, *self._carry, flag]
        )
        return {
            slot: new
            for slot, new in zip(self._slots, self._as_slots(after, self._shapes[1]), strict=True)
            if new is not slot
        }

    @cached_property
    def operations(self) -> list[Node]:
        """All that a trial computes, with one step standing for the rest."""
        updates = self._updates(None)
        live = self._live(updates, _reads(self._score))
        firsts = [first for slot, first in zip(self._slots, self._first, strict=True) if slot.reads & live]
        return needed(
            [*firsts, *(new for slot, new in updates.items() if slot.reads & live), *self._score, *self._done]
        )

    @property
    def whole_operations(self) -> list[Node]:
        """Those that were not taken apart."""
        return [
            node
            for node in self.operations
            if node.name not in (INPUT, CONSTANT, ELEMENT, PACK, RESULT) and (node.shape or not node.elementwise)
        ]

    def why_whole(self) -> str | None:
        """What was not taken apart, if anything."""
        if not self._scalarise.limits.axis:
            return f"a step has more than {MOST_OPERATIONS:,} operations"
        found = {f"{node.name} {list(node.shape)}" if node.shape else node.name for node in self.whole_operations}
        if large := [list(slot.shape) for slot in self._slots if slot.shape and slot in self.operations]:
            found.add(f"an array {large[0]} that it carries")
        return f"these are too large to take apart, or not known: {', '.join(sorted(found)[:5])}" if found else None

    @property
    def has_products(self) -> bool:
        """Whether some matrix product stays whole. Its lanes must then be trials, which share the matrix."""
        return any(node.name == "dot_general" for node in self.whole_operations)

    def _live(self, updates: dict[Node, Node], wanted: int) -> int:
        """The inputs on which the `wanted` ones depend, over any number of steps."""
        wanted |= _reads(self._done)
        while (more := wanted | _reads(new for slot, new in updates.items() if slot.reads & wanted)) != wanted:
            wanted = more
        return wanted

    def play(self, backend: Backend, leaves: Sequence[Any], occlusion: Occlusion, stretches: Sequence[Stretch]) -> list:
        """The score, in slots, from the leaves of the weights and the start, in the backend's form.

        What the score does not depend on is left out.
        """
        inputs = dict(zip(self._weights + self._start, leaves, strict=True))
        loops: list[tuple[Stretch, dict[Node, Node]]] = []
        live = _reads(self._score)
        for stretch in reversed(stretches):
            live = self._live(self._updates(stretch.occluded), live)
            updates = {slot: new for slot, new in self._updates(stretch.occluded).items() if slot.reads & live}
            loops[:0] = self._peeled(stretch, updates)
        values = dict(inputs)
        for slot, first in zip(self._slots, self._first, strict=True):
            if slot.reads & live:
                (values[slot],) = evaluate([first], inputs, backend.compute)
        for stretch, updates in loops:
            values |= self._loop(backend, values, occlusion, stretch, updates)
        return backend.evaluate(self._score, values)

    def _peeled(self, stretch: Stretch, updates: dict[Node, Node]) -> list[tuple[Stretch, dict[Node, Node]]]:
        """A slot that these steps write and do not read, such as an unused prediction, is written by the last alone."""
        read = _reads([*updates.values(), *self._done])
        recurrent = {slot: new for slot, new in updates.items() if slot.reads & read}
        if stretch.occluded is None or len(recurrent) == len(updates):
            return [(stretch, updates)]
        last = jnp.maximum(stretch.stop - 1, stretch.start)
        return [(stretch._replace(stop=last), recurrent), (stretch._replace(start=last), updates)]

    def _loop(
        self,
        backend: Backend,
        values: dict[Node, Any],
        occlusion: Occlusion,
        stretch: Stretch,
        updates: dict[Node, Node],
    ) -> dict[Node, Any]:
        """The slots of `updates` after the stretch."""
        fixed = {node: value for node, value in values.items() if node not in updates}
        changing = _reads([*updates, self._occluded])
        for node in needed(updates.values()):  # What is the same on every step is computed before the first.
            if not node.reads & changing and backend.hoists(node):
                evaluate([node], fixed, backend.compute)

        def advanced(time: Count, carry: list) -> list:
            now = fixed | dict(zip(updates, carry, strict=True))
            now |= {self._occluded: occlusion.hides(time)} if stretch.occluded is None else {}
            return backend.evaluate(list(updates.values()), now)

        def ended(carry: list) -> Any:
            return jnp.all(evaluate(self._done, fixed | dict(zip(updates, carry, strict=True)), backend.compute)[0])

        carry = [values[slot] for slot in updates]
        if isinstance(stretch.start, int) and isinstance(stretch.stop, int) and stretch.stop - stretch.start == 1:
            return dict(zip(updates, advanced(stretch.start, carry), strict=True))
        sources = values | ({self._occluded: occlusion.start} if stretch.occluded is None else {})
        spans = {slot: self._live(updates, slot.reads) for slot in updates}
        batches = [
            backend.common(*(value for node, value in sources.items() if not node.args and node.reads & span))
            for span in spans.values()
        ]

        def settled(carry: list) -> list:
            return list(map(backend.settled, updates, carry, batches))

        end = time_loop(
            lambda time, carry: settled(advanced(time, carry)),
            settled(carry),
            *stretch[:2],
            ended if self._done and backend.stops_early else None,
        )
        return dict(zip(updates, end, strict=True))


def _reads(nodes: Any) -> int:
    return reduce(or_, (node.reads for node in nodes), 0)


def graph_of(policy: Policy, weights: PyTree, start: PyTree, limits: Limits) -> TrialGraph:
    """In pieces; or, if those would be too many to gain by, with every array whole, as under plain `vmap`."""
    try:
        graph = TrialGraph(policy, weights, start, limits)
        if len(graph.operations) <= MOST_OPERATIONS:
            return graph
    except TooLarge:
        pass
    return TrialGraph(policy, weights, start, Limits(0, 1, 0))
