"""What a robot offers to the study of its dynamics and its descent."""

import math
from numbers import Real
from typing import Any

import jax
import jax.numpy as jnp
import numpy as np
import pandas as pd
from numpy.typing import ArrayLike

from acpx.analysis.arrays import Arrays
from acpx.analysis.clamps import Clamp, Clamped, ClampingAssembler, neuron_names
from acpx.analysis.descent import Member
from acpx.analysis.equilibria import PhaseSpace, phase_space
from acpx.analysis.generalisation import of_the_trials, successes_in
from acpx.core.tracing import original
from acpx.scoring.reference import in_float64, typed, weights_of, widened
from acpx.settings.config import Config
from acpx.settings.errors import InputError
from acpx.settings.registry import CONTROLLER
from acpx.settings.runs import points
from acpx.settings.section import Settings
from acpx.store.tables import cell


class Dynamics:
    """Part of `Robot`."""

    generation: int | None = None  # Counted from 0, for a robot from a lineage or a population.
    _member: Member | None = None  # Where it is in a run.

    @property
    def neurons(self: Any) -> list[str]:
        """The names of the columns of `replay().hidden`."""
        return neuron_names(self._agent.controller, self.weights, self.replay().hidden.shape[2])

    def clamp(self: Any, unit: str, value: float, *, to: str | None = None) -> Any:
        """With a unit's output held at a constant: for all the units that it feeds, or only on its connection `to` one.

        "s0" is the first input, "h0" the first hidden unit, and "m0" the first output or motor neuron.
        """
        self._own("clamped", "can be clamped")
        if not isinstance(unit, str) or not isinstance(value, Real | np.bool_) or not math.isfinite(value):
            raise InputError('clamp takes the name of a unit and a number, as in clamp("h0", 0.5)')
        assembler = ClampingAssembler(self._assembler, Clamp(unit, to, float(value)))
        robot = self._changed(f"with {unit}{f' to {to}' if to else ''} at {float(value):g}", _assembler=assembler)
        robot._acting_weights()  # It checks the names.
        return robot

    def equilibria(self, inputs: ArrayLike = 0) -> pd.DataFrame:
        """The states at which its controller's memory rests while it receives these inputs, with their stability.

        `growth` is the largest modulus of the eigenvalues of one step. The search is numerical, and may miss some.
        """
        return self.phase_space(inputs).equilibria

    def phase_space(self: Any, inputs: ArrayLike = 0) -> PhaseSpace:
        """Its `equilibria`, and paths through the states round them: what `plots.phase_portrait` draws."""
        self._require_recurrence()
        count = self._agent.input_count
        try:
            held = np.array(np.broadcast_to(np.asarray(inputs, float), count))
        except (TypeError, ValueError):
            held = np.array(np.nan)
        if not np.isfinite(held).all():
            raise InputError(f"inputs should be {count} numbers, or one for them all")
        return phase_space(self._agent, self.weights, held)

    def generalisation(self: Any, sweep: Settings) -> pd.DataFrame:
        """Its `success` at every combination of these settings' values: what `plots.generalisation` draws."""
        worlds = list(points(Config().changed(None, sweep)))
        free = set() if self._instead else of_the_trials(self._agent)
        alike: dict[tuple, dict[int, Any]] = {}
        for row, world in enumerate(worlds):
            rules = tuple(item for item in world.items() if item[0] not in free)
            alike.setdefault(rules, {})[row] = self.with_settings(world)
        found: dict[int, float] = {}
        for robots in alike.values():
            first, tasks = next(iter(robots.values())), [robot._agent.task for robot in robots.values()]
            own = successes_in(tasks, first._agent, self.weights, first._occlusion) if free else None
            found |= zip(robots, own or [first.success] * len(robots), strict=True)
        table = pd.DataFrame([{key: cell(value) for key, value in world.items()} for world in worlds])
        return table.assign(success=pd.Series(found))

    def to_pyphi(self) -> dict[str, np.ndarray]:
        """The `tpm` and `cm` of a network of binary nodes, for `pyphi.Network(**robot.to_pyphi())`."""
        tpm, wiring = self._network()
        return {"tpm": tpm, "cm": wiring.to_numpy(copy=True)}

    def wiring(self) -> pd.DataFrame:
        """1 where the row's node can make a difference to the column's: what `plots.wiring` draws."""
        return self._network()[1]

    def lineage(self: Any) -> list[Any]:
        """Its ancestors from every `search.lineage` generations, oldest first, and then itself, with `generation`s."""
        if self._member is None:
            raise InputError("only a run's champion, or one of its last population, has a lineage")
        ancestors = [
            self._relative(genome, f"ancestor in generation {generation}", generation)
            for generation, genome in self._member.ancestors()
        ]
        last = self._changed("")
        last.generation = self._member.generation
        return [*ancestors, last]

    def _relative(self: Any, genome: np.ndarray, note: str, generation: int, member: Member | None = None) -> Any:
        """Another genome of its run, in its world."""
        robot = self._changed(note, weights=Arrays(weights_of(self._agent, genome)))
        robot._genome, robot._member, robot.generation = genome, member, generation
        return robot

    def _network(self: Any) -> tuple[np.ndarray, pd.DataFrame]:
        self._require_recurrence()
        return self._own("network", "are networks of binary nodes")(self._acting_weights())

    def _acting_weights(self: Any) -> dict[str, np.ndarray]:
        controller = self._agent.controller
        with in_float64():
            weights = typed(self._agent, jax.tree.map(jnp.asarray, widened(self.weights)))
            return jax.device_get(controller.acting(weights) if isinstance(controller, Clamped) else weights)

    def _own(self: Any, method: str, such: str) -> Any:
        if not hasattr(controller := original(self._agent.controller), method):
            raise InputError(f"this is for controllers that {such}, and {self.settings[CONTROLLER]} has no {method}()")
        return getattr(controller, method)

    def _require_recurrence(self: Any) -> None:
        if self._cuts and not self._cuts.remembers:
            raise InputError("without its recurrence, this robot has no dynamics of its own")
