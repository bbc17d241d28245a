"""The ancestors of a run's genomes, from every so many generations. Branches that have died out are let go.

Lines of descent soon merge, so what is left is one genome for each kept generation, and a few recent branches.
"""

from collections.abc import Mapping, Sequence
from typing import NamedTuple

import numpy as np
from jaxtyping import Float, Int

from acpx.search.generation import NO_ANCESTOR, Descent

PREFIX = "lineage."


class Kept(NamedTuple):
    """Some of one generation."""

    generation: int
    places: Int[np.ndarray, " kept"]  # In its population, in order.
    ancestors: Int[np.ndarray, " kept"]  # Their places in the generation that was kept before it.
    genomes: Float[np.ndarray, "kept genes"]


class Ancestor(NamedTuple):
    generation: int
    genome: Float[np.ndarray, " genes"]


def extended(ancestry: Sequence[Kept], generation: int, genomes: np.ndarray, descent: Descent) -> list[Kept]:
    """With this population. Pruning visits the whole line, so it is done more rarely as that grows."""
    if len(ancestry) % 2 ** (len(ancestry) // len(genomes)).bit_length() == 0:
        ancestry = pruned(ancestry, descent)
    places = np.arange(len(genomes), dtype=np.int32)
    return [*ancestry, Kept(generation, places, np.array(descent.ancestors), np.array(genomes))]


def pruned(ancestry: Sequence[Kept], descent: Descent) -> list[Kept]:
    """Only the ancestors of the living, and of the champion."""
    left, wanted, champion_found = [], np.asarray(descent.ancestors), False
    for kept in reversed(ancestry):
        if not champion_found and kept.generation <= descent.champion.generation:
            wanted, champion_found = np.append(wanted, descent.champion.ancestor), True
        stays = np.isin(kept.places, wanted)
        left.append(Kept(kept.generation, *(array[stays] for array in kept[1:])))
        wanted = left[-1].ancestors
    return left[::-1]


def line_to(ancestry: Sequence[Kept], generation: int, ancestor: int) -> list[Ancestor]:
    """Oldest first, for a genome with this `ancestor` in the last generation that was kept up to this one."""
    line = []
    for kept in reversed([kept for kept in ancestry if kept.generation <= generation]):
        if ancestor == NO_ANCESTOR:
            break
        row = np.searchsorted(kept.places, ancestor)
        line.append(Ancestor(kept.generation, kept.genomes[row]))
        ancestor = kept.ancestors[row]
    return line[::-1]


def as_arrays(ancestry: Sequence[Kept]) -> dict[str, np.ndarray]:
    """A row for each genome."""
    rows = [(np.full(len(kept.places), kept.generation, np.int32), *kept[1:]) for kept in ancestry]
    columns = map(np.concatenate, zip(*rows, strict=True))
    return {PREFIX + name: column for name, column in zip(Kept._fields, columns, strict=True)}


def from_arrays(arrays: Mapping[str, np.ndarray], every: int, done: int) -> list[Kept]:
    """The inverse of `as_arrays`, after `done` generations."""
    generations, *columns = (arrays[PREFIX + name] for name in Kept._fields)
    edges = np.searchsorted(generations, range(every, done, every))
    parts = zip(range(0, done, every), *(np.split(column, edges) for column in columns), strict=True)
    return [Kept(*part) for part in parts]
