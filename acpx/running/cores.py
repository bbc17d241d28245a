"""One run on several cores: its population is scored in pieces, by whichever cores are free.

The pieces depend on the run alone. So it gives the same bits on one core as on many.
"""

import math
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from functools import cache, partial
from typing import TYPE_CHECKING

import jax
import numpy as np
from jaxtyping import Array, Float, PyTree

from acpx.core.keys import as_key, with_keys, without_keys
from acpx.core.rollout import Occlusion
from acpx.core.task import start_shapes
from acpx.running.compiled import once
from acpx.running.machine import core_count
from acpx.scoring.compiler import jit_for
from acpx.scoring.cpu import REGISTER
from acpx.scoring.tiles import even_tile
from acpx.search.generation import Metrics, Search
from acpx.search.loop import LONGEST_CHUNK

if TYPE_CHECKING:
    from acpx.running.program import Chunk, Program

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


def advance_on_cores(program: "Program", chunk: "Chunk", searches: Search, size: int) -> tuple[Search, Metrics]:
    """`Program.advance`, with the generation loop in Python, where it can hand the pieces out."""
    chunk, search = jax.device_put(jax.tree.map(lambda leaf: leaf[0], (chunk, searches)), program.placement)
    ask, score, tell = once((program, "stages"), lambda: _stages(program, chunk, search, size))
    rows = np.zeros((len(Metrics._fields), 1, LONGEST_CHUNK), np.float32)
    for turn in range(int(chunk.length)):
        words, starts, genomes = ask(chunk, search)
        scores = scored_in_pieces(partial(score, starts, chunk.occlusion), np.asarray(genomes), size)
        search, rows[:, 0, turn] = tell(chunk, words, search, scores)
        if float(search.champion_fitness) >= float(chunk.target):
            break
    return jax.tree.map(lambda leaf: np.asarray(leaf)[None], search), Metrics(*rows)


def _stages(program: "Program", chunk: "Chunk", search: Search, size: int) -> tuple[Callable, Callable, Callable]:
    """A generation as three compiled programs."""
    scorer = program.scoring()

    def ask(chunk: "Chunk", search: Search) -> tuple:
        key = jax.random.fold_in(as_key(chunk.key), search.generation)
        return without_keys(program.asked(alone, key, program.with_keys(search)))

    def score(starts: PyTree, occlusion: Occlusion, genomes: Array) -> Array:
        return scorer(genomes, with_keys(starts, start_shapes(program.agent.task)), occlusion)

    def tell(chunk: "Chunk", words: Array, search: Search, scores: Array) -> tuple[Search, Metrics]:
        return without_keys(program.told(scorer, alone, chunk, as_key(words), program.with_keys(search), scores))

    def compiled(function: Callable, *arguments: PyTree) -> Callable:
        return jit_for(program.devices[0], function).lower(*arguments).compile()

    words, starts, genomes = (asking := compiled(ask, chunk, search))(chunk, search)
    piece, scores = np.asarray(genomes)[:size], np.zeros((len(genomes), program.trials), np.float32)
    return asking, compiled(score, starts, chunk.occlusion, piece), compiled(tell, chunk, words, search, scores)


def alone(function: Callable) -> Callable:
    """For one run what `jax.vmap` is for a batch of them."""
    return function


def scored_in_pieces(
    score: Callable[[np.ndarray], jax.Array], genomes: Float[np.ndarray, "genomes genes"], size: int
) -> Float[np.ndarray, "genomes trials"]:
    """`score` is compiled for `size` genomes. The last piece is filled up with the first genomes."""
    pieces = np.resize(genomes, (math.ceil(len(genomes) / size), size, genomes.shape[1]))
    each = _pool(cores).map if (cores := _cores()) > 1 else map
    return np.concatenate(list(each(lambda piece: np.asarray(score(piece)), pieces)))[: len(genomes)]


_cores = cache(core_count)


@cache
def _pool(cores: int) -> ThreadPoolExecutor:
    """All runs share it, so the last of a study take up the cores that the others have left."""
    return ThreadPoolExecutor(cores, "acpx")
