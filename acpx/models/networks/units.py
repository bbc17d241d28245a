"""Units by name: s0 is the first input, h0 the first hidden unit, and m0 the first output."""

from collections.abc import Mapping, Sequence

import jax.numpy as jnp

from acpx.core.controller import Weights
from acpx.settings.errors import InputError

Synapses = Mapping[str, tuple[str, str]]
"""For a pair of layers such as "sh", the names of its matrix and of the constant drive of its targets."""


def unit_names(**layers: int) -> list[str]:
    return [f"{layer}{unit}" for layer, count in layers.items() for unit in range(count)]


def place_of(name: str, names: Sequence[str], role: str) -> int:
    if name not in names:
        layers = {each[0]: [other for other in names if other[0] == each[0]] for each in names}
        known = ", ".join(own[0] if len(own) == 1 else f"{own[0]} to {own[-1]}" for own in layers.values())
        raise InputError(f"{name} is not a unit that {role}. Those are: {known}")
    return names.index(name)


def clamp_synapses(synapses: Synapses, weights: Weights, source: str, target: str | None, value: float) -> Weights:
    """The weights with which the target, or every unit, gets `value` in place of the source's output."""
    sources = {pair[0]: weights[matrix].shape[1] for pair, (matrix, _) in synapses.items()}
    place_of(source, unit_names(**sources), "feeds others")
    leaving = {pair[1]: names for pair, names in synapses.items() if pair[0] == source[0]}
    if target is not None:
        targets = {layer: len(weights[matrix]) for layer, (matrix, _) in leaving.items()}
        place_of(target, unit_names(**targets), f"{source} feeds")
    weights = dict(weights)
    for layer, (matrix, drive) in leaving.items():
        hears = jnp.array([target in (None, name) for name in unit_names(**{layer: len(weights[matrix])})])
        cut = jnp.where(hears, weights[matrix][:, int(source[1:])], 0)
        weights[matrix] = jnp.asarray(weights[matrix]).at[:, int(source[1:])].add(-cut)
        weights[drive] = weights.get(drive, 0) + value * cut
    return weights
