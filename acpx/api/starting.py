"""From what `start=` or `--from` is given to the genomes that the searches begin with."""

from os import PathLike
from pathlib import Path
from typing import Any

import numpy as np

from acpx.api.request import own_names
from acpx.settings.config import Config
from acpx.settings.errors import InputError
from acpx.settings.parts import Parts, is_own
from acpx.settings.registry import ALGORITHM, ROBOTS
from acpx.settings.spec import FROM
from acpx.store.folder import Folder
from acpx.store.record import Record, read_record
from acpx.store.start import KIND, Start, Stock, shapes_of

POPULATION_NAMES = ("search.optimiser", "search.optimiser.genomes", "search_1")
"""Where a run's file has the population, for the optimisers of acpx and evosax. The last is for format 1."""


def start_of(given: Any, config: Config) -> Start:
    if isinstance(given, str | PathLike):
        return _of_a_path(given, config)
    from acpx.api.robot import Robot
    from acpx.api.study import Study

    if isinstance(given, Study):
        return _of_a_study(given, config)
    if not isinstance(given, Robot):
        raise InputError(f"{FROM} takes a robot, a study of robots, a run file or a folder, not {type(given).__name__}")
    if given._member and np.array_equal(given.genome, given._member.record.genome):
        return Start(given._member.record)  # As from its run's file.
    if not np.isfinite(given.genome.astype(np.float32)).all():
        raise InputError(f"{FROM}: some of this robot's weights are not finite")
    return Start.of([Stock(given.genome[None], shapes_of(given.weights), None, {})])


def _of_a_path(name: str | PathLike, config: Config) -> Start:
    places = [folder / Path(name).expanduser() for folder in config.parts.folders]
    if path := next(filter(Path.is_file, places), None):
        if (record := read_record(path)).kind not in (ROBOTS.name, KIND):
            raise InputError(f"{FROM} = {name}: it holds {record.kind}, not a robot")
        return Start(record)
    if (path := next((place for place in places if (place / "runs").is_dir()), None)) is None:
        raise InputError(f"{FROM} = {name}: there is no such run file or results folder")
    from acpx.api.study import Study

    records = (folder := Folder(path)).records()
    if others := {record.kind for record in records} - {ROBOTS.name}:
        raise InputError(f"{FROM} = {name}: it holds {others.pop()}, not robots")
    return _of_a_study(Study.of_folder(folder, records), config, path.resolve())


def _of_a_study(study: Any, config: Config, folder: Path | None = None) -> Start:
    if not (len(study) and study.finished):
        raise InputError(f"{FROM}: that study must be finished first ({study.status})")
    parts = Parts({**study._parts.classes, **config.parts.classes}, config.parts.folders)
    records = (record.whole() for _, record in sorted(study._records.items()))
    return Start.of([_stock(record, parts, own_names(config)) for record in records], folder)


def _stock(record: Record, parts: Parts, named: list[str]) -> Stock:
    """The run's last population. Its champion comes first, if a restart or a want of elites has lost it."""
    genomes = _last_population(record, parts, named)
    if not (genomes == record.genome[None]).all(axis=1).any():
        genomes = np.concatenate([record.genome[None], genomes[:-1]])
    return Stock(genomes, shapes_of(record.weights), record.run.repeat, record.run.settings)


def _last_population(record: Record, parts: Parts, named: list[str]) -> np.ndarray:
    """Only a user's optimiser has to be asked for it. So the next stage of a curriculum needs no part of the last."""
    spec = record.run.spec
    if not is_own(ALGORITHM, spec.algorithm.name):
        return next(record.arrays[name] for name in POPULATION_NAMES if name in record.arrays)
    from acpx.analysis.descent import last_population
    from acpx.running.assembly import Assembler

    names = {name.strip().replace(".py:", ":") for name in named}
    again = {part.name: parts.find(part.key, part.name) for part in spec.parts if part.name in names}
    return last_population(record, Assembler({**parts.classes, **again}))
