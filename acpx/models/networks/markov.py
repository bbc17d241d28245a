"""Markov brains: binary nodes, joined by logic gates that come and go (Albantakis et al., 2014)."""

from functools import partial, reduce
from operator import or_
from typing import NamedTuple

import jax
import jax.numpy as jnp
import numpy as np
import pandas as pd
from jaxtyping import Array, Bool, Int, PRNGKeyArray, UInt32

from acpx.core.controller import Encoding, Genome, Shapes, Weights
from acpx.core.random import bernoulli, random_words
from acpx.models.networks.settings import MarkovSettings
from acpx.models.networks.units import place_of, unit_names
from acpx.settings.errors import InputError

ARMS = 4
"""The most nodes that a gate reads, and the most that it writes."""
SLOT = (1, 1, 1, ARMS, ARMS, 2**ARMS)
"""Bytes: whether there is a gate; how many nodes it reads, and writes; which those are; and its truth table's rows."""
FULL = 128
"""A slot holds a gate if its first byte is at least this."""
MOST_READ, MOST_WRITTEN, MOST_EXPORTED = 12, 31, 20
"""Nodes."""
POINTS, DELETIONS, DUPLICATIONS, INSERTION = range(4)
"""The streams of a mutation's key."""


class Gate(NamedTuple):
    sources: Int[Array, "... arms"]  # The node that each arm reads. An unused arm reads one that is never on.
    targets: Int[Array, "... arms"]  # The bit of the node that each arm writes, or 0.
    columns: Int[Array, "... arms"]  # What each arm writes, with a bit for each row of the truth table.


def gates_of(slots: Int[Array, "bytes gates"], readable: int, writable: int) -> Gate:
    """Stacked on a leading axis. A byte chooses among so many things by its remainder."""
    full, reads, writes, sources, targets, rows = jnp.split(slots, np.cumsum(SLOT)[:-1].tolist())
    arms = _count(ARMS)[:, None]
    return Gate(
        jnp.where(arms <= reads % ARMS, sources % readable, readable).T,
        jnp.where((arms <= writes % ARMS) & (full >= FULL), 1 << targets % writable, 0).T,
        reduce(or_, ((row[None] >> arms & 1) << place for place, row in enumerate(rows))).T,
    )


class MarkovBrain(MarkovSettings):
    """A gate reads sensors and hidden nodes, and writes hidden nodes and motors. Gates that write one node are ORed.

    The one array of weights is the truth `table` that all the gates make together. It has a row for each state of the
    sensors and hidden nodes, with the first node as the lowest bit, and gives the next hidden nodes and motor nodes.
    A sensor is on if its input is above a half. Each output is one motor node minus the next.
    """

    def shapes(self, inputs: int, outputs: int) -> Shapes:
        if inputs + self.hidden > MOST_READ or self.hidden + 2 * outputs > MOST_WRITTEN:
            raise InputError(
                f"agent.controller = markov: it would have {inputs} sensors, {self.hidden} hidden nodes and "
                f"{2 * outputs} motor nodes. Sensors and hidden nodes can be {MOST_READ} in all, and hidden and motor "
                f"nodes {MOST_WRITTEN}."
            )
        return {"table": (2 ** (inputs + self.hidden), self.hidden + 2 * outputs)}

    def first_memory(self) -> Bool[Array, " hidden"]:
        return jnp.zeros(self.hidden, bool)

    def step(self, weights: Weights, hidden: Bool[Array, " hidden"], inputs: Array) -> tuple[Array, Array]:
        nodes = weights["table"][_number(jnp.concatenate([inputs > 0.5, hidden]))]
        motors = nodes[self.hidden :].astype(float).reshape(-1, 2)
        return nodes[: self.hidden], motors[:, 0] - motors[:, 1]

    def network(self, weights: Weights) -> tuple[np.ndarray, pd.DataFrame]:
        """The next value of each node in each state of them all, as PyPhi wants it; and which node affects which."""
        table = np.asarray(weights["table"], int)
        read, written = self._names(weights)
        names, rows = [*read, *written[self.hidden :]], np.arange(len(table))
        if len(names) > MOST_EXPORTED:
            raise InputError(f"this brain has {len(names)} nodes, and the limit for their table is {MOST_EXPORTED}")
        table = np.pad(table, ((0, 0), (len(read) - self.hidden, 0)))  # Nothing writes a sensor.
        affects = pd.DataFrame(0, names, names)
        affects.loc[read] = [(table != table[rows ^ 1 << node]).any(axis=0).astype(int) for node in range(len(read))]
        return np.resize(table, (2 ** len(names), len(names))), affects

    def clamped(self, weights: Weights, source: str, target: str | None, value: float) -> Weights:
        table, (read, written) = weights["table"], self._names(weights)
        if value not in (0, 1):
            raise InputError(f"a Markov brain's nodes can be clamped to 0 or 1, and not to {value:g}")
        bit, rows = 1 << place_of(source, read, "feeds others"), np.arange(len(table), dtype=np.int32)
        hears = np.arange(len(written)) == place_of(target, written, "is fed") if target else np.True_
        return {"table": jnp.where(np.atleast_2d(hears), table[rows | bit if value else rows & ~bit], table)}

    def without_unit(self, weights: Weights, unit: int) -> dict[str, np.ndarray]:
        return {"table": np.asarray(self.clamped(weights, f"h{unit}", None, 0)["table"])}

    def _names(self, weights: Weights) -> tuple[list[str], list[str]]:
        """Of the nodes that are read, and of those that are written."""
        rows, columns = weights["table"].shape
        inputs = rows.bit_length() - 1 - self.hidden
        return unit_names(s=inputs, h=self.hidden), unit_names(h=self.hidden, m=columns - self.hidden)

    def encoding(self, inputs: int, outputs: int) -> Encoding:
        """A gene is a byte, and a slot is a column of the genome. A brain begins with no gates."""
        genes = self.gates * sum(SLOT)
        decode = partial(self._table, inputs, outputs)
        return Encoding(genes, decode, 0.0, 255.0, lambda key: jnp.zeros(genes), self._mutated)

    def _table(self, inputs: int, outputs: int, genome: Genome) -> Weights:
        readable, writable = inputs + self.hidden, self.hidden + 2 * outputs
        states, slots = _count(2**readable), genome.astype(jnp.int32).reshape(sum(SLOT), self.gates)

        def with_gate(written: Int[Array, " states"], gate: Gate) -> tuple[Array, None]:
            row = sum((states >> gate.sources[arm] & 1) << arm for arm in range(ARMS))
            for arm in range(ARMS):
                written |= jnp.where(gate.columns[arm] >> row & 1, gate.targets[arm], 0)
            return written, None

        written = jax.lax.scan(with_gate, jnp.zeros_like(states), gates_of(slots, readable, writable))[0]
        return {"table": (written[:, None] >> _count(writable)[None] & 1) == 1}

    def _mutated(self, key: PRNGKeyArray, genome: Genome) -> Genome:
        """Bytes are redrawn, and gates lost. A copied gate takes the first empty slot, and a new one the last."""
        full, gates = genome[: self.gates] >= FULL, genome[self.gates :].reshape(-1, self.gates)
        full &= ~bernoulli(random_words(key, full.shape, DELETIONS), self.deletion_rate)
        copied = full & bernoulli(random_words(key, full.shape, DUPLICATIONS), self.duplication_rate)
        inserted = bernoulli(random_words(key, (), INSERTION), self.insertion_rate)
        copy = _count(self.gates) == _first(~full & copied.any())
        new = _count(self.gates)[::-1] == _first(~(full | copy)[::-1] & inserted)
        gates = jnp.where(copy[None], gates[:, jnp.argmax(copied), None], gates)
        words = random_words(key, gates.shape, POINTS)
        gates = jnp.where(new[None] | bernoulli(words, self.point_rate), (words & 255).astype(jnp.int32), gates)
        return jnp.concatenate([jnp.where(full | copy | new, 255.0, 0)[None], gates]).ravel()


def _first(flags: Bool[Array, " slots"]) -> Int[Array, ""]:
    """Where the first is true; or past the end."""
    return jnp.where(flags, _count(len(flags)), len(flags)).min()


def _count(count: int) -> Int[Array, " count"]:
    return jnp.arange(count, dtype=jnp.int32)


def _number(bits: Bool[Array, " bits"]) -> UInt32[Array, ""]:
    return jnp.where(bits, 1 << jnp.arange(len(bits), dtype=jnp.uint32), 0).sum(dtype=jnp.uint32)
