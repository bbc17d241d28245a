"""From a run's settings to its learner and its box."""

from collections.abc import Mapping
from dataclasses import dataclass, field
from functools import cache
from typing import Any

import jax
import numpy as np

from acpx.models.pigeon.box import SkinnerBox
from acpx.models.pigeon.phases import phases_of
from acpx.models.pigeon.protocol import option
from acpx.models.pigeon.settings import learner_spec
from acpx.models.pigeon.traced import TracedLearner, probe_learner, traced_learner
from acpx.running.assembly import blaming
from acpx.scoring.compiler import cpu
from acpx.settings.parts import Parts, choose
from acpx.settings.registry import LEARNER
from acpx.settings.runs import Run
from acpx.settings.spec import PartSpec


@dataclass(frozen=True)
class Flock:
    """A run and all that it runs with."""

    run: Run
    learner: Any  # A `Learner`. A built-in one has its `rates` at 0, so that those which differ only in them are equal.
    rates: dict[str, np.float32] = field(default_factory=dict)
    facts: dict[str, Any] = field(default_factory=dict)  # For its record: the probe of a user's learner.

    def box(self) -> SkinnerBox:
        """Made when it is needed, since a sweep may have many large ones."""
        settings = self.run.settings
        return SkinnerBox.of(phases_of(settings), settings["box.start"], option(self.learner, "rise_reward"))

    @property
    def bytes_per_life(self) -> int:
        settings = self.run.settings
        steps, actions = settings["steps"], len(settings["box.transitions"][0])
        if isinstance(self.learner, TracedLearner):
            return 4 * steps * (actions + 4 + self.learner.observables_size) + 16 * self.learner.memory_size
        hidden = settings.get("learner.hidden", 0)
        return 4 * steps * (2 * actions + 5) + 16 * hidden * (hidden + actions)


class Assembler:
    """A user's learner is traced when it first builds one. So it serves a single call, and no longer."""

    def __init__(self, classes: Mapping[str, type]) -> None:
        """`classes` are the user's, by name. No other code of the user's is imported."""
        self.classes, self._traced = classes, cache(self._new_traced)

    def flock(self, run: Run) -> Flock:
        spec, settings = learner_spec(run.settings), run.settings
        if spec.name not in self.classes:
            learner = self._built(spec)
            rates = {name: np.float32(value) for name, value in learner if isinstance(value, float)}
            return Flock(run, learner.model_copy(update=dict.fromkeys(rates, 0.0)), rates)
        with blaming(spec), jax.enable_x64(False), jax.default_device(cpu()):
            traced = self._traced(spec, len(settings["box.transitions"]), len(settings["box.transitions"][0]))
            probe = probe_learner(traced, phases_of(settings), settings["box.start"])
        return Flock(run, traced, facts={"probes": {LEARNER: probe}})

    def _new_traced(self, spec: PartSpec, states: int, actions: int) -> TracedLearner:
        return traced_learner(self._built(spec), states, actions)

    def _built(self, spec: PartSpec) -> Any:
        return choose(LEARNER, spec.name, Parts(self.classes)).built(spec)
