"""A study's programs, outside a study."""

from collections.abc import Callable
from typing import Any

from acpx.api.request import Source, request
from acpx.running.batch import chunk_of, first_searches
from acpx.running.checkpoint import ActiveRun
from acpx.running.evolution import Evolution
from acpx.scoring.compiler import cpu
from acpx.settings.registry import ROBOTS


def batches_of(config: Source, settings: dict[str, Any], devices: list[Any]) -> list[list[ActiveRun]]:
    """The study's runs, by program."""
    return list(Evolution(request(ROBOTS, config, {}, settings, None), devices).batches.values())


def compiled(settings: dict[str, Any], generations: int, after: int = 1, config: Source = None) -> Callable[[], object]:
    """A function that runs this many generations of one run on the CPU, `after` so many. Each is 1,024 at most."""
    batch = batches_of(config, settings, [cpu()])[0][:1]
    searches = batch[0].program.advance(chunk_of(batch, after), first_searches(batch))[0]
    return lambda: batch[0].program.advance(chunk_of(batch, generations), searches)
