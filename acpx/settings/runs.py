"""From a config to its runs, and a run's identity."""

import hashlib
import itertools
import logging
import math
from collections.abc import Callable, Iterable, Iterator, Mapping
from dataclasses import dataclass, field, replace
from typing import Any, NamedTuple

from acpx.settings.config import MOST_RUNS, Config
from acpx.settings.errors import InputError, suggest
from acpx.settings.identity import SAME_SEARCH
from acpx.settings.parts import Parts
from acpx.settings.registry import KINDS
from acpx.settings.section import Settings, show
from acpx.settings.spec import FROM, Spec, section_of, spec_of

log = logging.getLogger("acpx")
DEFAULT_VARIANT = "default"
POINTED_OUT = {"search": "optimiser", "learner": "learner"}
"""The sections in which a setting that no run uses is probably a slip, and their parts."""


@dataclass(frozen=True)
class Run:
    """One search, or one run of another kind."""

    name: str
    identity: str  # A hash, in hex. It gives the random key.
    settings: Settings  # Every setting that applies, with the seed.
    length: int  # Generations, or whatever its kind counts.
    repeat: int = 0
    variant: str = DEFAULT_VARIANT
    parts: Mapping[str, type] = field(default_factory=dict, compare=False)  # Classes from outside acpx, by setting.

    @property
    def fingerprint(self) -> tuple:
        """What no two runs share. Runs of different size may have one identity, and names are too short."""
        return self.identity, *(self.settings.get(key) for kind in KINDS.values() for key in kind.sizes)

    @property
    def spec(self) -> Spec:
        """Of a search."""
        return spec_of(self.settings)


def named_apart(runs: Iterable[Run], earlier: Iterable[Run] = ()) -> list[Run]:
    """The runs, each under the name that it had `earlier`; one whose name another has taken gets a longer one."""
    names = {run.fingerprint: run.name for run in earlier}
    taken, renamed = set(names.values()), []
    for run in runs:
        if (name := names.get(run.fingerprint)) is None:
            name = run.name
            while name in taken:
                name += hashlib.sha256(repr(run.fingerprint).encode()).hexdigest()[:8]
        taken.add(name)
        renamed.append(run if name == run.name else replace(run, name=name))
    return renamed


class Resolved(NamedTuple):
    """What one combination of values comes to."""

    runs: list[Run]
    complete: Settings  # All that applies, defaults filled in, the number of repeats and the length included.
    known: frozenset[str]  # Every setting that could have been given, whether or not it applies.


Resolver = Callable[[Settings, Parts], Resolved]


class Request(NamedTuple):
    runs: list[Run]
    config: Config  # With the defaults filled in.
    start: Any = None  # The `Start` that the searches start from.


def points(config: Config) -> Iterator[dict[str, Any]]:
    """The config's values, at each point of its axes."""
    _refuse_above_limit(math.prod(map(len, config.axes.values())))
    for point in itertools.product(*config.axes.values()):
        yield {**config.values, **dict(zip(config.axes, point, strict=True))}


def plan(config: Config, resolve: Resolver) -> Request:
    """Validate the whole study and list its runs. Runs that come to the same are listed once."""
    variants = config.variants or {DEFAULT_VARIANT: {}}
    _refuse_above_limit(math.prod(map(len, config.axes.values())) * len(variants))
    runs: dict[tuple, Run] = {}
    resolved: list[Resolved] = []
    for (variant, changes), point in itertools.product(variants.items(), points(config)):
        resolved.append(resolve({**point, **changes}, config.parts))
        for run in resolved[-1].runs:
            _refuse_another_ending(run, runs.setdefault(run.fingerprint, replace(run, variant=variant)))
        _refuse_above_limit(len(runs))

    config = _without_left_overs(config, resolved)
    _check_that_all_is_used(config, resolved)
    return Request(named_apart(runs.values()), replace(config, values=_filled_in(config, resolved)))


def _without_left_overs(config: Config, resolved: list[Resolved]) -> Config:
    if left_over := sorted(config.spare.difference(*(each.known for each in resolved))):
        log.warning("The parts that you chose have no %s, so the config's are ignored.", ", ".join(left_over))
    return replace(config, values={key: value for key, value in config.values.items() if key not in left_over})


def _check_that_all_is_used(config: Config, resolved: list[Resolved]) -> None:
    known, variants = sorted(frozenset().union(*(each.known for each in resolved))), config.variants or {"": {}}
    for key in itertools.chain(config.values, config.axes, *variants.values()):
        if key not in known:
            raise InputError(f"{key} is not a setting. {suggest(key, known)}")
    for key, axis in config.axes.items():
        if not any(key in each.complete for each in resolved) or all(key in changes for changes in variants.values()):
            raise InputError(f"no run uses the axis {key} = {show(axis)}")
    used = {FROM}.union(*(each.complete for each in resolved))
    for key in dict.fromkeys(itertools.chain(config.values, *variants.values())):
        if key not in used and (part := POINTED_OUT.get(section_of(key))):
            log.warning("%s is ignored: no %s of this study has that setting.", key, part)


def _refuse_another_ending(run: Run, same: Run) -> None:
    differ = [key for key in SAME_SEARCH if run.settings.get(key) != same.settings.get(key)]
    if differ or run.length != same.length:
        raise InputError(
            f"{differ[0] if differ else 'generations'} cannot be an axis, nor all that sets a variant apart: "
            "the search is the same, and the run that goes furthest or keeps most contains the others"
        )


def _filled_in(config: Config, resolved: list[Resolved]) -> dict[str, Any]:
    """The config's values, with each default that is the same wherever it applies."""
    found: dict[str, set] = {}
    for each in resolved:
        for key, value in each.complete.items():
            found.setdefault(key, set()).add(value)
    common = {key: next(iter(values)) for key, values in found.items() if len(values) == 1 and None not in values}
    return {key: value for key, value in {**common, **config.values}.items() if key not in config.axes}


def _refuse_above_limit(count: int) -> None:
    if count > MOST_RUNS:
        raise InputError(f"the study has at least {count:,} runs, and the limit is {MOST_RUNS:,}")
