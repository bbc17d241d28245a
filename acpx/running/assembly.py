"""From a run's spec to the objects that it describes."""

from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from dataclasses import replace
from functools import cache, lru_cache
from typing import Any

from acpx.core.agent import Agent
from acpx.core.rollout import Occlusion
from acpx.core.task import options, trial_count
from acpx.core.traced_parts import TracedController, TracedTask
from acpx.core.tracing import TracedPart
from acpx.search.protocol import Optimiser
from acpx.search.space import GeneSpace
from acpx.search.traced import TracedOptimiser
from acpx.settings.errors import InputError, ProtocolError
from acpx.settings.parts import Parts, choose, is_own
from acpx.settings.registry import PARTS
from acpx.settings.spec import PartSpec, Spec


class Assembler:
    """Parts from outside acpx are traced when it first builds them. So one serves a single call, and no longer."""

    def __init__(self, classes: Mapping[str, type]) -> None:
        """`classes` are the user's, by name. No other code of the user's is imported."""
        self.classes = classes
        self._task, self._controller = cache(self._new_task), cache(self._new_controller)
        self._optimiser = cache(self._new_optimiser)

    def agent(self, spec: Spec) -> Agent:
        task, rules = self._task(spec.task), spec.mechanisms
        controls = rules.feedback_path == "own", rules.prediction_weight or 0.0, rules.occlusion_spread or 0
        empty = Agent(task, None, rules.feedback, rules.normalise, rules.zero_sum, *controls)  # type: ignore[arg-type]
        controller = self._controller(spec.controller, empty.input_count, empty.output_count)
        own = (id(part) for part in (task, controller) if isinstance(part, TracedPart))
        return _shared(replace(empty, controller=controller), *own)

    def optimiser(self, spec: Spec) -> Optimiser:
        return self._optimiser(spec.algorithm, self.agent(spec), spec.search)

    def _new_task(self, spec: PartSpec) -> Any:
        with blaming(spec):
            return self._built(spec) if spec.name in PARTS[spec.key] else TracedTask(self._built(spec))

    def _new_controller(self, spec: PartSpec, inputs: int, outputs: int) -> Any:
        controller = self._built(spec)
        with blaming(spec):
            return controller if spec.name in PARTS[spec.key] else TracedController(controller, inputs, outputs)

    def _new_optimiser(self, spec: PartSpec, agent: Agent, search: Any) -> Any:
        if not is_own(spec.key, spec.name):
            return self._built(spec)
        space = GeneSpace.of(agent.encoding, search.init_range, search.weight_limit)
        with blaming(spec):
            sizes = search.population, trial_count(agent.task)
            return TracedOptimiser(self._built(spec), space, *sizes, options(agent.task).random)

    def _built(self, spec: PartSpec) -> Any:
        if is_own(spec.key, spec.name) and spec.name not in self.classes:
            raise InputError(
                f"this run uses {spec}, and acpx does not import code that a results folder names. Give it again: "
                f'--part {spec.name} or --config FILE; in Python, acpx.load(DIR, parts=["{spec.name}"]).'
            )
        return choose(spec.key, spec.name, Parts(self.classes)).built(spec)


@lru_cache(256)
def _shared(agent: Agent, *own_parts: int) -> Agent:
    """One object for agents that are equal, so that what it has worked out is kept.

    A user's parts must be the very same: two that compute alike can differ in their names, lesions and clamps.
    """
    return agent


def occlusion_of(spec: Spec, agent: Agent) -> Occlusion:
    occluded = spec.mechanisms.occluded_steps(agent.task.steps)
    return Occlusion(occluded.start, occluded.stop)


@contextmanager
def blaming(spec: PartSpec) -> Iterator[None]:
    try:
        yield
    except ProtocolError as error:
        raise ProtocolError(f"{spec}: {error}") from error.__cause__
