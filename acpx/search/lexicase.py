"""Lexicase selection (Spector, 2012): a parent is who is left after the trials, in random order, each drop the worse.

It rewards a genome for passing trials that others fail, even if its total is poor. It has a form for a CPU and one for
a GPU, which choose the same parents.
"""

from functools import partial
from typing import NamedTuple

import jax
import jax.numpy as jnp
from einops import rearrange, reduce
from jaxtyping import Array, Bool, Int, PRNGKeyArray, UInt32

from acpx.core.random import below, random_words
from acpx.search.genetic import SELECTION, Breeder
from acpx.search.protocol import Fitness, Scores
from acpx.settings.search import LexicaseSettings

ORDER, TIES, PAIRING = range(SELECTION, SELECTION + 3)
WORD, DIGIT = 32, 20
"""Bits."""
MOST_TRIALS_IN_PRODUCTS, MOST_GENOMES_IN_PRODUCTS = 400, 1000


class Draws(NamedTuple):
    """Random words, whose sizes give the orders."""

    orders: UInt32[Array, "orders trials"]
    pairing: UInt32[Array, " rotations"]
    ties: UInt32[Array, " selections"]


class Lexicase(Breeder, LexicaseSettings):
    """The genetic algorithm with lexicase selection.

    A genome passes a trial if it is nearer to the population's best score there than to its mean. For scores of 0
    and 1 that is plain lexicase selection.
    """

    def select(self, key: PRNGKeyArray, scores: Scores, fitness: Fitness) -> Int[Array, "2 genomes"]:
        genomes, trials = scores.shape
        wanted = genomes if self.never_crosses else 2 * genomes
        passes = scores >= (scores.max(axis=0) + scores.mean(axis=0))[None] / 2
        # Each rotation of a random order is a random order, so one order serves as many selections as there are trials.
        # Neighbouring rotations are nearly alike, so they are shuffled before they are paired.
        orders = random_words(key, (-(-wanted // trials), trials), ORDER)
        draws = Draws(orders, random_words(key, (orders.size,), PAIRING), random_words(key, (wanted,), TIES))
        on_a_gpu = (
            by_products if trials <= MOST_TRIALS_IN_PRODUCTS and genomes <= MOST_GENOMES_IN_PRODUCTS else by_sifting
        )
        parents = jax.lax.platform_dependent(passes, draws, cpu=by_sifting, default=on_a_gpu)
        return jnp.broadcast_to(parents.reshape(-1, genomes), (2, genomes))


def by_products(passes: Bool[Array, "genomes trials"], draws: Draws) -> Int[Array, " selections"]:
    """With no sort and no loop. The trials that a genome passes, in a selection's order, are the bits of a number.

    The largest number wins. Its digits, of as many bits as a float holds exactly, come from one matrix product.
    """
    trials = passes.shape[1]
    ranks = _ranks(draws.pairing)
    chosen = (jnp.arange(len(draws.ties))[:, None] == ranks[None]).astype(jnp.int32) * jnp.arange(len(ranks))[None]
    order, start = jnp.divmod(chosen.sum(axis=1), trials)
    places = (jax.vmap(_ranks)(draws.orders)[order] - start[:, None]) % trials
    digits = jnp.arange(-(-trials // DIGIT))[:, None, None]
    bits = jnp.where(places[None] // DIGIT == digits, 1 << (DIGIT - 1 - places[None] % DIGIT), 0)
    product = partial(jnp.einsum, "dst,gt->dsg", preferred_element_type=jnp.float32)  # Powers of two need no mantissa.
    left = jnp.ones((len(draws.ties), len(passes)), bool)
    for digit in product(bits.astype(jnp.bfloat16), passes.astype(jnp.bfloat16)):
        left &= digit == digit.max(axis=1, where=left, initial=0, keepdims=True)
    counts = jnp.cumsum(left, axis=1)
    return (counts <= below(draws.ties, counts[:, -1])[:, None]).sum(axis=1, dtype=jnp.int32)


def _ranks(words: UInt32[Array, " n"]) -> Int[Array, " n"]:
    """Each one's place in a sort. The words of one draw all differ."""
    return (words[None] < words[:, None]).sum(axis=1, dtype=jnp.int32)


def by_sifting(passes: Bool[Array, "genomes trials"], draws: Draws) -> Int[Array, " selections"]:
    """A set of genomes is a bit mask, so one operation filters 32 of them."""
    left = _survivors(_masks(passes)[:, jnp.argsort(draws.orders)], _masks(jnp.ones((len(passes), 1), bool)))
    return _random_member(left[:, jnp.argsort(draws.pairing)[: len(draws.ties)]], draws.ties)


def _masks(members: Bool[Array, "genomes sets"]) -> UInt32[Array, "words sets"]:
    padded = jnp.pad(members, ((0, -len(members) % WORD), (0, 0))).astype(jnp.uint32)
    bits = rearrange(padded, "(word bit) sets -> word bit sets", bit=WORD)
    return reduce(bits << jnp.arange(WORD, dtype=jnp.uint32)[None, :, None], "word bit sets -> word sets", "sum")


def _survivors(
    passes: UInt32[Array, "words orders trials"], everyone: UInt32[Array, "words 1"]
) -> UInt32[Array, "words selections"]:
    """Who is left, for each order of the trials and each trial to start it from."""
    trials = passes.shape[-1]
    twice = jnp.concatenate([passes, passes], axis=-1)

    def sift(turn: Int[Array, ""], left: Array) -> Array:
        kept = left & jax.lax.dynamic_slice_in_dim(twice, turn, trials, axis=-1)
        return jnp.where(kept.max(axis=0, keepdims=True) > 0, kept, left)

    left = jax.lax.fori_loop(0, trials, sift, jnp.broadcast_to(everyone[:, :, None], passes.shape))
    return rearrange(left, "words orders start -> words (orders start)")


def _random_member(sets: UInt32[Array, "words sets"], words: UInt32[Array, " sets"]) -> Int[Array, " sets"]:
    """A uniform choice from each set: draw a rank, find the word that holds it, then the bit."""
    counts = jax.lax.population_count(sets).astype(jnp.int32)
    rank = below(words, counts.sum(axis=0))
    passed = jnp.cumsum(counts, axis=0) <= rank[None]
    word = passed.sum(axis=0)
    rank -= (counts * passed).sum(axis=0)
    members = jnp.take_along_axis(sets, word[None], axis=0)
    up_to_bit = members << jnp.arange(WORD, dtype=jnp.uint32)[:, None]
    return WORD * word + (jax.lax.population_count(up_to_bit).astype(jnp.int32) <= rank[None]).sum(axis=0)
