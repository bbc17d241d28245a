"""Selection by randomly weighted sums, and the search that is built on it."""

import jax
import jax.numpy as jnp
import numpy as np
import pytest
import scipy.stats
from builders import evolve
from own_parts import altered

import acpx
from acpx.search.dalex import DALex, Scored
from acpx.search.space import GeneSpace

KEY = jax.random.key(0)


def shares_of(scores, **settings):
    """How often each genome is a parent, apart from the fittest's own place."""
    scores = jnp.asarray(scores, jnp.float32)
    pool = Scored(scores, scores, scores.mean(axis=1))
    select = jax.vmap(lambda key: DALex(**settings).select(key, pool, scores)[1:])
    parents = jax.jit(select)(jax.random.split(KEY, 4000))
    return np.bincount(parents.ravel(), minlength=len(scores)) / parents.size


def told(optimiser, genomes, *generations, random=False):
    """Its state after generations with these scores."""
    space = GeneSpace.of(acpx.Encoding(genomes.shape[1], None), 1)
    tell = jax.jit(lambda state, scores: optimiser.tell(KEY, state, scores, space, scores.mean(axis=1), random))
    state = optimiser.init(KEY, genomes, generations[0].shape[1])
    for scores in generations:
        state = tell(state, scores)
    return state


def test_a_specialist_breeds_as_often_as_the_normal_law_says():
    """Three pass the first trial and one the second, which it wins by when pressure x (z2 - z1) passes the handicap."""
    scores = [[1, 0], [1, 0], [1, 0], [0, 1], [0, 0]]
    handicap = 2 * np.log((0.2 + 0.05) / (0.6 + 0.05))
    specialist = scipy.stats.norm.sf(handicap / (3 * np.sqrt(2)))
    expected = [*[(1 - specialist) / 3] * 3, specialist, 0]
    np.testing.assert_allclose(shares_of(scores, pressure=3, rarity=2), expected, atol=0.015)
    np.testing.assert_allclose(shares_of(-500 + 80 * np.array(scores), pressure=1.5, rarity=1), expected, atol=0.015)


def test_without_pressure_only_the_best_total_breeds():
    assert shares_of([[0.9, 0], [0.5, 0.5], [0, 0.9]], pressure=0, rarity=0).tolist() == [0, 1, 0]


@pytest.mark.parametrize(("settings", "random"), [({}, False), ({}, True), ({"keep_parents": False}, False)])
def test_a_parent_outlives_worse_children_only_if_it_is_kept_and_its_score_was_no_luck(settings, random):
    genomes, first = jnp.arange(5.0)[:, None] * jnp.ones((1, 3)), jnp.zeros((5, 1)).at[3].set(1)
    state = told(DALex(**settings), genomes, first, jnp.zeros((5, 1)).at[2].set(0.5), random=random)
    assert (state.parents.genomes == 3).all() == (not settings and not random)
    assert (state.genomes[0] == state.parents.genomes[0]).all() == bool(settings or random)


def test_a_child_has_one_step_or_two_equal_ones_side_by_side():
    optimiser = DALex(step_sd=0.5, step_spread=0.7, pair_rate=0.6)
    changes = np.asarray(told(optimiser, jnp.zeros((4000, 10)), jnp.zeros((4000, 1))).genomes)
    place = (changes != 0).argmax(axis=1)
    step, following = (np.pad(changes, ((0, 0), (0, 1)))[range(4000), place + after] for after in (0, 1))
    np.testing.assert_array_equal((changes != 0).sum(axis=1), 1 + (following != 0))
    assert scipy.stats.chisquare(np.bincount(place)).pvalue > 0.001
    ratios, counts = np.unique((following / step)[place < 9], return_counts=True)
    assert ratios.tolist() == [-1, 0, 1]
    np.testing.assert_allclose(counts / counts.sum(), [0.3, 0.4, 0.3], atol=0.025)
    normals = np.random.default_rng(0).normal(size=(2, 20_000))
    assert scipy.stats.ks_2samp(step, 0.5 * normals[0] * np.exp(0.7 * normals[1])).pvalue > 0.001


def test_a_lineage_needs_parents_that_are_not_kept():
    with pytest.raises(acpx.InputError, match=r"needs search\.keep_parents = false"):
        evolve(algorithm="dalex", set={"search.lineage": 1})


def test_an_optimiser_of_your_own_is_told_of_the_trials():
    def init(_, key, genomes, trials, random):
        return genomes, jnp.array([trials, random])

    methods = {"ask": lambda _, state: state[0], "tell": lambda _, key, state, scores: state}
    study = evolve(algorithm=altered(object, init=init, **methods), set={"task.noise": 0.1}, generations=1)
    assert study.best()._member.record.arrays["search.optimiser.1"].tolist() == [80, 1]
