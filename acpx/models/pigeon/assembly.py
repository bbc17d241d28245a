"""From a run's settings to its learner and its box."""

from collections.abc import Mapping
from dataclasses import dataclass, field, replace
from typing import Any

import jax
import numpy as np

from acpx.models.pigeon.box import SkinnerBox
from acpx.models.pigeon.phases import phases_of
from acpx.models.pigeon.protocol import Learner, option
from acpx.models.pigeon.settings import learner_spec
from acpx.models.pigeon.traced import TracedLearner, probe_learner, traced_learner
from acpx.running.assembly import blaming
from acpx.scoring.compiler import cpu
from acpx.settings.parts import Parts, choose
from acpx.settings.registry import LEARNER
from acpx.settings.runs import Run


@dataclass(frozen=True)
class Flock:
    """A run and all that it runs with."""

    run: Run
    learner: Learner  # If it is built in, with its `rates` at 0, so that learners which differ only in those are equal.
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


def assemble(run: Run, classes: Mapping[str, type]) -> Flock:
    """`classes` are the user's, by name. No other code of the user's is imported."""
    spec = learner_spec(run.settings)
    choice = choose(LEARNER, spec.name, Parts(classes))
    learner = choice.built(spec)
    if not choice.own:
        rates = {name: np.float32(value) for name, value in learner if isinstance(value, float)}
        return Flock(run, learner.model_copy(update=dict.fromkeys(rates, 0.0)), rates)
    transitions = run.settings["box.transitions"]
    with blaming(spec), jax.enable_x64(False), jax.default_device(cpu()):
        traced = traced_learner(learner, len(transitions), len(transitions[0]))
        flock = Flock(run, traced)
        return replace(flock, facts={"probes": {LEARNER: probe_learner(traced, flock.box(), run.settings["steps"])}})
