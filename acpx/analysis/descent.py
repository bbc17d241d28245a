"""A stored run's last population, and the lines of descent that lead to its genomes."""

from typing import NamedTuple

import jax
import numpy as np

from acpx.running.ancestry import Ancestor, from_arrays, line_to
from acpx.running.assembly import Assembler, occlusion_of
from acpx.running.batch import stacked
from acpx.running.checkpoint import ActiveRun
from acpx.running.program import Program, split_rates
from acpx.scoring.compiler import cpu
from acpx.settings.errors import InputError
from acpx.store.record import Record


class Member(NamedTuple):
    """The genome at a `place` in a run's last population; without one, its champion."""

    record: Record
    place: int | None = None

    @property
    def generation(self) -> int:
        """Counted from 0. A champion's is known only if the run kept its lineage."""
        return int(self.record.arrays["search.descent.champion.generation"]) if self.place is None else self.record.done

    def ancestors(self) -> list[Ancestor]:
        """Oldest first."""
        record, arrays = self.record, self.record.arrays
        if not (every := record.run.spec.search.lineage):
            raise InputError(f"{record.run.name} kept no line of descent: evolve it with search.lineage set")
        ancestry = from_arrays(arrays, every, record.done)
        if self.place is not None:
            return line_to(ancestry, record.done, int(arrays["search.descent.ancestors"][self.place]))
        line = line_to(ancestry, self.generation, int(arrays["search.descent.champion.ancestor"]))
        return [ancestor for ancestor in line if ancestor.generation < self.generation]


def last_population(record: Record, assembler: Assembler) -> np.ndarray:
    """The genomes that the run would score next."""
    spec = record.run.spec
    with jax.enable_x64(False), jax.default_device(cpu()):
        agent, (optimiser, rates) = assembler.agent(spec), split_rates(assembler.optimiser(spec))
        program = Program(agent, optimiser, spec.search, (cpu(),))
        active = ActiveRun(record.run, program, occlusion_of(spec, agent), rates, {}).resumed(record)
        return program.populations(stacked([active.search], 1))[0]
