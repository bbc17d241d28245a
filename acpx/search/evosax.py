"""Any algorithm of evosax as an acpx optimiser."""

import dataclasses
import inspect
import sys
from functools import cache
from typing import Annotated, Any, NamedTuple

import jax
import jax.numpy as jnp
import optax
from evosax.algorithms import algorithms
from evosax.algorithms.population_based.base import PopulationBasedAlgorithm
from jaxtyping import Array, Bool, Float, PRNGKeyArray, PyTree
from pydantic import BaseModel, create_model

from acpx.search.protocol import Scores, mean_score, newest_best
from acpx.search.space import GeneSpace, Genomes
from acpx.settings.errors import InputError, suggest
from acpx.settings.parts import Choice
from acpx.settings.search import Stepper, StrategySettings
from acpx.settings.section import NONE_ALLOWED, Flag, Real, Section, Whole, plain

POPULATIONS = 2
"""By default, for the algorithms that keep several."""
PENALTY = 0.01
"""On the mean square by which a genome's genes overshoot their ranges. Beyond a limit, fitness itself is flat."""


def find(name: str) -> Choice:
    classes = {algorithm.__name__: algorithm for algorithm in algorithms.values()}
    for known, algorithm in classes.items():
        if known.lower() == name.lower():
            return Choice(
                f"evosax:{known}", _settings(algorithm), lambda found=algorithm, **given: Evosax.of(found, given)
            )
    raise InputError(f"search.algorithm = evosax:{name}: evosax has no such algorithm. {suggest(name, classes)}")


def _params(algorithm: type) -> dict[str, Any]:
    return {
        p.name: Whole if p.type is int else Real for p in dataclasses.fields(sys.modules[algorithm.__module__].Params)
    }


def _spread(algorithm: type) -> str:
    """The setting that stands for a constant `std_schedule`."""
    return "mutation_sd" if issubclass(algorithm, PopulationBasedAlgorithm) else "noise_sd"


@cache
def _settings(algorithm: type) -> type[BaseModel]:
    """The numbers among its `Params` and its constructor's arguments. One that is not given keeps evosax's default."""
    arguments = inspect.signature(algorithm).parameters
    plain_types = {int: Whole, int | None: Whole, float: Real, bool: Flag}
    kinds = {name: plain_types[each.annotation] for name, each in arguments.items() if each.annotation in plain_types}
    kinds |= {"elite_ratio": Real} | ({_spread(algorithm): Real} if "std_schedule" in arguments else {})
    kinds |= {"optimiser": Stepper, "learning_rate": Real} if "optimizer" in arguments else {}
    del kinds["population_size"]
    fields: dict[str, Any] = {
        name: (Annotated[kind | None, NONE_ALLOWED], None) for name, kind in (kinds | _params(algorithm)).items()
    }
    return create_model(algorithm.__name__, __base__=Section, **fields)


class EvosaxState(NamedTuple):
    genomes: Genomes
    inner: PyTree
    started: Bool[Array, ""]


@dataclasses.dataclass(frozen=True)
class Evosax:
    """evosax minimises, so it is told minus the fitness. It starts once the first generation has been scored:
    a population-based algorithm from that generation, a distribution-based one from its best genome."""

    algorithm: type
    settings: tuple[tuple[str, Any], ...] = ()

    @classmethod
    def of(cls, algorithm: type, settings: dict[str, Any]) -> "Evosax":
        return cls(algorithm, tuple((name, value) for name, value in settings.items() if value is not None))

    def init(self, key: PRNGKeyArray, genomes: Genomes, space: GeneSpace) -> EvosaxState:
        inner = self._start(key, genomes, jnp.zeros(len(genomes), jnp.float32), space)  # Only its shapes are used.
        return EvosaxState(genomes, jax.tree.map(_settled, inner), jnp.bool_(False))

    def ask(self, state: EvosaxState) -> Genomes:
        return state.genomes

    def tell(self, key: PRNGKeyArray, state: EvosaxState, scores: Scores, space: GeneSpace) -> EvosaxState:
        algorithm, params = self._build(state.genomes, space)
        tell_key, ask_key = jax.random.split(key)
        losses = -mean_score(scores)
        if space.bounded:
            losses += PENALTY * ((state.genomes - space.clip(state.genomes)) ** 2).mean(axis=1)

        def same_types(inner: PyTree) -> PyTree:
            return jax.tree.map(lambda new, old: jnp.asarray(new, old.dtype), inner, state.inner)

        inner = jax.lax.cond(
            state.started,
            lambda: same_types(algorithm.tell(tell_key, state.genomes, losses, state.inner, params)[0]),
            lambda: same_types(self._start(tell_key, state.genomes, losses, space)),
        )
        genomes, inner = algorithm.ask(ask_key, inner, params)
        return EvosaxState(genomes.astype(jnp.float32), same_types(inner), jnp.bool_(True))

    def _start(self, key: PRNGKeyArray, genomes: Genomes, losses: Float[Array, " genomes"], space: GeneSpace) -> PyTree:
        algorithm, params = self._build(genomes, space)
        if isinstance(algorithm, PopulationBasedAlgorithm):
            return algorithm.init(key, genomes, losses, params)
        if hasattr(algorithm, "num_populations"):
            return algorithm.init(key, genomes[jnp.argsort(losses)[: algorithm.num_populations]], params)
        return algorithm.init(key, genomes[newest_best(-losses)], params)

    def _build(self, genomes: Genomes, space: GeneSpace) -> tuple[Any, Any]:
        name, settings = self.algorithm.__name__, dict(self.settings)
        given = {key: value for key, value in settings.items() if key in _params(self.algorithm)}
        with jax.ensure_compile_time_eval():  # Some algorithms work their defaults out in plain Python.
            algorithm = self.algorithm(solution=jnp.zeros(genomes.shape[1]), **self._arguments(len(genomes), space))
            if "elite_ratio" in settings.keys() - given.keys():
                if not hasattr(algorithm, "elite_ratio"):
                    raise InputError(f"search.elite_ratio: {name} has no elites")
                algorithm.elite_ratio = settings["elite_ratio"]
            params = algorithm.default_params
        if wrong := [key for key in given if not isinstance(plain(getattr(params, key)), int | float)]:
            raise InputError(f"search.{wrong[0]} is not a number among the parameters of {name}")
        return algorithm, params.replace(**given)

    def _arguments(self, population: int, space: GeneSpace) -> dict[str, Any]:
        needs, settings = inspect.signature(self.algorithm).parameters, dict(self.settings)
        arguments = {"population_size": population} | {key: value for key, value in settings.items() if key in needs}
        if "sampling_fn" in needs:  # Random search.
            arguments["sampling_fn"] = lambda key: space.init(key, 1)[0]
        if "num_populations" in needs:  # The Stein variational strategies.
            arguments["population_size"] //= arguments.setdefault("num_populations", POPULATIONS)
        if "std_schedule" in needs and _spread(self.algorithm) in settings:
            arguments["std_schedule"] = optax.constant_schedule(settings[_spread(self.algorithm)])
        if "optimizer" in needs and (
            stepping := {key: settings[key] for key in ("optimiser", "learning_rate") if key in settings}
        ):
            stepper = StrategySettings(**stepping)  # What is not given is as for `es`.
            arguments["optimizer"] = getattr(optax, stepper.optimiser)(stepper.learning_rate)
        return arguments


def _settled(leaf: Array) -> Array:
    """With a fixed type: evosax starts some fields as Python numbers, which would compile the loop twice."""
    return jnp.asarray(leaf).astype(jnp.asarray(leaf).dtype)
