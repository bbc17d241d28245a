"""Taking functions apart into scalars changes no result, and what cannot be taken apart still runs."""

import jax
import jax.numpy as jnp
import numpy as np
import pytest
from builders import agent_of
from jax import lax

from acpx.core.rollout import Occlusion
from acpx.core.tracing import Traced
from acpx.scoring import compiler, functions
from acpx.scoring.cpu import CPUScorer
from acpx.scoring.graph import evaluate, needed
from acpx.scoring.lanes import Lanes, in_lanes, in_rows
from acpx.scoring.reference import in_float64
from acpx.scoring.scalars import REMAINDER, Limits, Scalariser

TABLE = np.arange(12.0).reshape(4, 3) ** 2
# Of a 3 x 4 matrix that varies by genome; and a vector of 4 and an index from -6 to 6, that vary by trial.
IN_PIECES = {
    "products": lambda w, x, i: (w @ x, x[:3] @ w, w.T @ w, jnp.outer(x, x), x @ x + 1, 2 + w @ x + w[:, ::-1] @ x),
    "einsum": lambda w, x, i: (jnp.einsum("ij,j,ik->ki", w, x, w), jnp.einsum("bi,bi->b", w, w * x[None])),
    "constant indices": lambda w, x, i: (
        w[1, 2],
        w[::-1, 1::2],
        x[np.array([3, 0, -1])],
        w[np.array([2, 0]), np.array([1, 1])],
    ),
    "indices from data": lambda w, x, i: (
        x[i],
        w[i],
        w[:, i],
        w[i, -i],
        jnp.asarray(TABLE)[i],
        x[jnp.stack([i, 1 - i])],
    ),
    "take": lambda w, x, i: (
        jnp.take(x, i),
        jnp.take_along_axis(w, jnp.full((3, 1), i), 1),
        lax.dynamic_slice(x, (i,), (2,)),
    ),
    "set": lambda w, x, i: (
        x.at[1].set(7),
        x.at[i].set(7),
        w.at[i].set(x),
        w.at[1:, i].set(x[:2]),
        x.at[i].set(7, mode="clip"),
    ),
    "update": lambda w, x, i: (
        x.at[jnp.stack([i, i, 0])].add(x[:3]),
        w.at[i, 1].mul(3),
        x.at[i].max(0.5),
        lax.dynamic_update_slice(x, w[0, :2], (i,)),
    ),
    "arg": lambda w, x, i: (
        x.argmax(),
        w.argmin(axis=0),
        jnp.round(x).argmax(),
        jnp.sqrt(x).argmax(),
        jax.nn.one_hot(i, 4),
    ),
    "activations": lambda w, x, i: (
        jax.nn.softmax(w @ x),
        jax.nn.relu(x),
        jax.nn.sigmoid(x),
        jax.nn.gelu(x),
        jax.nn.softplus(x),
        jnp.cos(9 * x),
    ),
    "reductions": lambda w, x, i: (
        w.sum(0),
        x.prod(),
        x.std(),
        jnp.linalg.norm(x),
        (x > 0).any(),
        jnp.cumsum(w, 1),
        lax.cummax(x, reverse=True),
    ),
    "shapes": lambda w, x, i: (
        jnp.roll(x, 1),
        jnp.pad(x, (1, 2)),
        jnp.tile(x, 2),
        *jnp.split(x, 2),
        w.reshape(2, 6).T,
        jnp.eye(3),
        jnp.repeat(x, 2),
        lax.pad(x, 9.0, [(-1, 1, 1)]),
    ),
    "cond": lambda w, x, i: (
        lax.cond(i > 0, lambda: w @ x, lambda: -x[1:]),
        lax.switch(i, [jnp.sin, jnp.abs, jnp.negative], x),
    ),
    "loops": lambda w, x, i: (
        lax.fori_loop(0, 5, lambda n, v: jnp.tanh(v + n * x), x),
        *lax.scan(lambda c, row: (c + row @ x, c * row), 1.0, w, reverse=True),
    ),
    "whole numbers": lambda w, x, i: (
        i % 3,
        i // 4,
        (i << 2) ^ 5,
        jnp.clip(i, -1, 2),
        (i > 0) & (x > 0),
        (3 * x).astype(int),
        jnp.select([i > 2, i < 0], [1, 2], 3),
    ),
    "remainders": lambda w, x, i: (7 * x % 3, 7 * x % -2.5, x[:3] % w[:, 0], jnp.floor(x), jnp.sign(x)),
}
IN_PART = {
    "sort": lambda w, x, i: (jnp.sort(x) + 1, jnp.argsort(w @ x)),
    "while": lambda w, x, i: lax.while_loop(lambda c: c[0] < i, lambda c: (c[0] + 1, c[1] * 1.1), (0, x)),
    "long loop": lambda w, x, i: lax.fori_loop(0, 50, lambda n, v: jnp.tanh(v + x), w[0]),
    "large": lambda w, x, i: jnp.tanh(jnp.tile(w, (20, 1)) @ x)[i] + jnp.arange(100.0)[i],
    "random": lambda w, x, i: x + jax.random.normal(jax.random.fold_in(jax.random.key(0), i), (4,)),
    "apply": lambda w, x, i: x.at[i].apply(jnp.sin),
    "solve": lambda w, x, i: jnp.linalg.solve(w.T @ w + 9 * jnp.eye(4), x),
}
RNG = np.random.default_rng(0)
W, X, INDEX = RNG.normal(size=(2, 3, 4)).astype("f"), RNG.normal(size=(13, 4)).astype("f"), np.arange(-6, 7, dtype="i")
SHAPES = [jax.ShapeDtypeStruct(a.shape[1:], a.dtype) for a in (W, X, INDEX)]


def each_pair(function):
    return compiler.hasty_jit(jax.vmap(jax.vmap(function, (None, 0, 0)), (0, None, None)))


@pytest.mark.parametrize("name", [*IN_PIECES, *IN_PART])
def test_a_function_in_scalars_gives_what_it_gives_under_vmap_and_in_float64(name):
    function, scalarise, lanes = (IN_PIECES | IN_PART)[name], Scalariser(Limits(16, 64, 16)), Lanes(on_a_cpu=True)
    inputs = [scalarise.graph.input(like.shape, like.dtype) for like in SHAPES]
    values, likes = scalarise(function, SHAPES, inputs)
    results = [scalarise.nodes(value, like) for value, like in zip(values, jax.tree.leaves(likes), strict=True)]
    whole = [node for nodes in results for node in needed(nodes, inputs) if node.shape or not node.elementwise]
    assert bool({node.name for node in whole} - {"element", "constant"}) == (name in IN_PART)

    def in_scalars(w, x, i):
        known = dict(zip(inputs, [in_rows(w), *in_lanes([x, i])], strict=True))
        return [
            jnp.stack([jnp.broadcast_to(v, (2, 13)) for v in evaluate(nodes, known, lanes.compute)], -1)
            for nodes in results
        ]

    expected, traced = jax.tree.leaves(each_pair(function)(W, X, INDEX)), Traced(name, function, *SHAPES)
    with in_float64():
        widened = jax.tree.leaves(each_pair(traced)(W.astype(float), X.astype(float), INDEX))
    for found, wide, wanted in zip(jax.jit(in_scalars)(W, X, INDEX), widened, expected, strict=True):
        assert (found.dtype, wide.dtype) == (wanted.dtype, np.float64 if wanted.dtype == "f" else wanted.dtype)
        np.testing.assert_allclose(found.reshape(wanted.shape), wanted, rtol=2e-5, atol=2e-5)
        np.testing.assert_allclose(wide, wanted, rtol=2e-5, atol=2e-5)


@pytest.mark.parametrize(
    ("name", "exact", "absolute", "relative"),
    [
        ("tanh", np.tanh, 0, 6e-7),
        ("logistic", lambda x: 1 / (1 + np.exp(-x)), 0, 6e-6),
        ("sin", np.sin, 3e-7, 0),
        ("cos", np.cos, 3e-7, 0),
    ],
)
def test_the_quick_functions_are_right_to_rounding(name, exact, absolute, relative):
    x = np.r_[np.linspace(-80, 80, 400_001), 1e-20, np.nan].astype("f")
    found = np.asarray(functions.ON_A_CPU[name](x))
    np.testing.assert_allclose(found, exact(x.astype(float)), atol=absolute, rtol=relative)
    assert np.nanmax(np.abs(found)) <= 1


def test_the_quick_remainder_of_whole_numbers_is_exact():
    x = np.arange(-80_000, 80_000, dtype="f")
    for width in (2, 3, 20, 49, 9973):
        quick = jax.jit(lambda x, width=width: functions.ON_A_CPU[REMAINDER](x, np.float32(width)))
        np.testing.assert_array_equal(quick(x), x % width)


@pytest.mark.optimised
def test_xla_still_does_what_the_cpu_scorer_counts_on():
    """None of this is a documented interface. If it fails, results are still right, and slower."""
    assert compiler.cpu_options() == compiler._CPU_OPTIONS
    agent = agent_of({"agent.controller": "p", "agent.feedback": "always"})
    scorer = CPUScorer.of(agent, range(2, 4))
    assert REMAINDER in {node.name for node in scorer.graph.operations}
    score = compiler.jit_for(compiler.cpu(), lambda genomes: scorer(genomes, agent.task.trials(), Occlusion(2, 4)))
    text = score.lower(np.zeros((8, 25), "f")).compile().as_text()
    assert 'xla_cpu_small_call="true"' in text
    assert text.count(" abs(") <= 16  # Two for each sensor. Copied into each unit's loop, there would be over 40.
