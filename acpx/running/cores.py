"""One run on several cores: its population is scored in pieces, by whichever cores are free.

The pieces depend on the run alone. So it gives the same bits on one core as on many.
"""

import math
from collections.abc import Callable, Sequence
from concurrent.futures import ThreadPoolExecutor
from functools import cache

import jax
import numpy as np
from jaxtyping import Float

from acpx.running.machine import core_count
from acpx.scoring.cpu import REGISTER
from acpx.scoring.tiles import even_tile

LEAST_SHARED, LEAST_PIECE = 4_000_000, 500_000
"""Genomes x trials x steps. With less, going through Python in each generation would cost more than a few percent."""
MOST_PIECES = 16


def piece_size(population: int, trials: int, steps: int) -> int | None:
    """In genomes; or None if a generation is too little work to share. With few trials, genomes fill the registers."""
    if population * trials * steps < LEAST_SHARED:
        return None
    least, multiple = (1, 1) if trials >= 4 * REGISTER else (4 * REGISTER, REGISTER)
    most = max(least, math.ceil(population / MOST_PIECES), math.ceil(LEAST_PIECE / (trials * steps)))
    return size if (size := even_tile(population, most, multiple)) < population else None


def scored_in_pieces(
    score: Callable[[np.ndarray], jax.Array], genomes: Float[np.ndarray, "genomes genes"], size: int
) -> Float[np.ndarray, "genomes trials"]:
    """`score` is compiled for `size` genomes. The last piece is filled up with the first genomes."""
    pieces: Sequence = list(np.resize(genomes, (math.ceil(len(genomes) / size), size, genomes.shape[1])))
    each = _pool(cores).map if (cores := _cores()) > 1 else map
    return np.concatenate(list(each(lambda piece: np.asarray(score(piece)), pieces)))[: len(genomes)]


_cores = cache(core_count)


@cache
def _pool(cores: int) -> ThreadPoolExecutor:
    """All runs share it, so the last of a study take up the cores that the others have left."""
    return ThreadPoolExecutor(cores, "acpx")
