"""An optimiser from outside acpx, traced once and held to its protocol."""

import jax
import jax.numpy as jnp
from jaxtyping import Array, PRNGKeyArray, PyTree

from acpx.core.traced_parts import key_shape, vector
from acpx.core.tracing import TracedPart, require_same_form, require_shape
from acpx.search.protocol import Fitness, Optimiser, Scores, told
from acpx.search.space import GeneSpace


class TracedOptimiser(TracedPart):
    """For one size of population and number of trials, in one space."""

    def __init__(
        self, optimiser: Optimiser, space: GeneSpace, population: int, trials: int, random: bool = False
    ) -> None:
        super().__init__(optimiser)
        extras = {"space": space, "trials": trials, "random": random}
        genomes, scores = (jax.ShapeDtypeStruct((population, size), jnp.float32) for size in (len(space.low), trials))
        self.init = self._trace("init(key, genomes)", told(optimiser.init, **extras), key_shape(), genomes)
        state = jax.tree.map(lambda like: jax.ShapeDtypeStruct(like.shape, like.dtype), self.init.result)
        self.ask = self._trace("ask(state)", optimiser.ask, state)

        def tell(key: PRNGKeyArray, state: PyTree, scores: Scores, fitness: Fitness) -> PyTree:
            return told(optimiser.tell, **extras, fitness=fitness)(key, state, scores)

        self._tell = self._trace("tell(key, state, scores)", tell, key_shape(), state, scores, vector(population))
        if hasattr(optimiser, "parents"):

            def parents(key: PRNGKeyArray, state: PyTree, scores: Scores, fitness: Fitness) -> Array:
                found = told(optimiser.parents, **extras, fitness=fitness)(key, state, scores)
                return jnp.asarray(found, jnp.int32)

            traced = self._trace("parents(key, state, scores)", parents, key_shape(), state, scores, vector(population))
            require_shape("parents(key, state, scores)", traced.result, (population,))
            self.parents = lambda key, state, scores, fitness: traced(key, state, scores, fitness)
        require_shape("ask(state)", self.ask.result, genomes.shape)
        require_same_form("tell(key, state, scores)", self._tell.result, state)

    def tell(self, key: PRNGKeyArray, state: PyTree, scores: Scores, fitness: Fitness | None = None) -> PyTree:
        return self._tell(key, state, scores, scores.mean(axis=1) if fitness is None else fitness)
