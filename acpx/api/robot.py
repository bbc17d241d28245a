"""One robot, to watch, probe and change."""

import copy
import html
import logging
from collections.abc import Mapping
from functools import cached_property
from typing import TYPE_CHECKING, Any, Self

import numpy as np
import pandas as pd
from numpy.typing import ArrayLike

from acpx.analysis import simulation
from acpx.analysis.arrays import Arrays
from acpx.analysis.descent import Member
from acpx.analysis.lesions import Cuts, with_cuts
from acpx.analysis.replay import Replay
from acpx.analysis.watching import replay_of, substituted_success
from acpx.api.dynamics import Dynamics
from acpx.api.lesions import Lesions
from acpx.api.request import Source, request
from acpx.core.agent import Agent
from acpx.core.controller import pack
from acpx.core.rollout import Occlusion
from acpx.core.tracing import original
from acpx.running.assembly import Assembler, occlusion_of
from acpx.running.probes import probes_of
from acpx.scoring.reference import success_of, weights_of
from acpx.settings.errors import InputError, suggest
from acpx.settings.registry import CONTROLLER, ROBOTS, TASK
from acpx.settings.robots import in_another_world
from acpx.settings.runs import Run
from acpx.settings.section import Settings
from acpx.settings.spec import FEEDBACK, OCCLUSION, spec_of
from acpx.store.evidence import differing_parts
from acpx.store.record import Record

if TYPE_CHECKING:
    from acpx.plots.explorer import Explorer

log = logging.getLogger("acpx")


class Robot(Lesions, Dynamics):
    """Weights in a world. It never changes: each method that alters something gives a new robot."""

    def __init__(
        self,
        weights: Mapping[str, ArrayLike],
        controller: Any = "mlp",
        feedback: str = "none",
        occlusion: int = 0,
        task: Any = None,
        set: Settings | None = None,
    ) -> None:
        """A robot with weights written by hand. The keywords are as in `evolve`; `agent.hidden` is inferred."""
        named = {CONTROLLER: controller, FEEDBACK: feedback, OCCLUSION: occlusion, TASK: task, "repeats": 1}
        values = dict(set or {})
        if isinstance(controller, str) and np.ndim(weights.get("hidden_weights", ())) == 2:
            values.setdefault("agent.hidden", np.shape(weights["hidden_weights"])[0])
        self._place(_only_run(None, named, values), "by hand")
        self.weights = _as_weights(weights)
        self._check_shapes()

    @classmethod
    def from_genome(
        cls, genome: ArrayLike, config: Source = None, *, set: Settings | None = None, **named: Any
    ) -> Self:
        """The robot that a genome stands for, in a config's world. The keywords are as in `evolve`."""
        keys = {"controller": CONTROLLER, "feedback": FEEDBACK, "occlusion": OCCLUSION, "task": TASK}
        if unknown := named.keys() - keys.keys():
            raise InputError(f"from_genome has no keyword {min(unknown)}. {suggest(min(unknown), keys)}")
        given = {keys[name]: value for name, value in named.items()} | {"repeats": 1}
        robot = cls.__new__(cls)
        robot._place(_only_run(config, given, dict(set or {})), "from a genome")
        robot._genome = _as_weights({"genome": genome})["genome"]
        if robot._genome.shape != (genes := robot._agent.encoding.genes,):
            raise InputError(f"the genome has the shape {robot._genome.shape}, and should be a row of {genes} genes")
        robot.weights = Arrays(weights_of(robot._agent, robot._genome))
        return robot

    @classmethod
    def of_record(cls, record: Record, assembler: Assembler) -> Self:
        """A run's champion. Its parts are not needed until it is made to act."""
        robot = cls.__new__(cls)
        robot._place(record.run, record.run.name, assembler)
        robot.weights, robot._genome, robot._probes = Arrays(record.weights), record.genome, record.facts.get("probes")
        robot._member = Member(record)
        if record.facts.get("confirmed", True):
            vars(robot)["success"] = record.success
        return robot

    def _place(self, run: Run, name: str, assembler: Assembler | None = None) -> None:
        self.name, self.settings, self._identity = name, dict(run.settings), run.identity
        self._assembler = assembler or Assembler({run.settings[key]: part for key, part in run.parts.items()})
        self._cuts: Cuts | None = None
        self._instead: str | None = None  # What stands in for its feedback.
        self._genome: np.ndarray | None = None
        self._probes: dict | None = None  # Of the parts that it evolved with.

    @property
    def genome(self) -> np.ndarray:
        """The genes that its weights come from."""
        if self._genome is not None:
            return self._genome.copy()
        if hasattr(original(self._agent.controller), "encoding"):
            raise InputError("these weights were set by hand, and this controller's genome is not simply its weights")
        return pack(self.weights, self._agent.shapes)

    @cached_property
    def success(self) -> float:
        """Its fitness, in float64: the mean score over the trials, unless the task has a rule of its own."""
        if self._instead:
            return substituted_success(self._agent, self.weights, self._occlusion, self._identity, self._instead)
        return success_of(self._agent, self.weights, self._occlusion, self._identity)

    def replay(self) -> Replay:
        """Every trial, step by step: named arrays, and a tidy `.table`."""
        return self._replay

    def prediction(self) -> simulation.Prediction:
        """How well what its controller receives while occluded matches what sight would give it, against shuffles."""
        return simulation.prediction(self._replay)

    def representation(self) -> pd.DataFrame:
        """What the inner state tells of the world at each step, beyond what the sensors tell, in bits."""
        return simulation.representation(self._replay)

    def with_weights(self, **weights: ArrayLike) -> Self:
        """With these arrays in place of its own. One number fills the whole array."""
        for name, new in weights.items():
            if name in self.weights and np.ndim(new) == 0:
                weights[name] = np.full(self.weights[name].shape, new)
        return self._changed("edited", weights=_as_weights({**self.weights, **weights}))

    def with_settings(self, changes: Settings) -> Self:
        """The same weights in another world, or under another occlusion, feedback or normalisation."""
        self._check_shapes()  # It also asks for parts that have not been given.
        settings = in_another_world(self.settings, changes, self._assembler.classes)
        return self._changed("elsewhere", settings=settings)

    def evaluate(self, changes: Settings | None = None) -> float:
        """Its success with these settings changed."""
        return self.with_settings(changes or {}).success

    def explore(self) -> "Explorer":
        """A page on which to play its trials, and those of its lesioned twins. A notebook shows it; `save` keeps it."""
        from acpx.api.exploring import explorer_of

        return explorer_of([self], self.name)

    @cached_property
    def _agent(self) -> Agent:
        agent = self._assembler.agent(spec_of(self.settings))
        for key in differing_parts({"probes": self._probes}, {"probes": probes_of(agent)}) if self._probes else ():
            log.warning("%s has been edited since it made %s, and now acts otherwise.", self.settings[key], self.name)
        if self._cuts and len(self._cuts.live_sensors) != agent.task.sensor_count:
            raise InputError("a lesioned robot must keep its number of sensors")
        return with_cuts(agent, self._cuts) if self._cuts else agent

    @property
    def _occlusion(self) -> Occlusion:
        return occlusion_of(spec_of(self.settings), self._agent)

    @cached_property
    def _replay(self) -> Replay:
        return replay_of(self._agent, self.weights, self._occlusion, self._identity, self._instead)

    def _changed(self, note: str, **attributes: Any) -> Self:
        robot = copy.copy(self)
        for cached in ("success", "_agent", "_replay"):
            vars(robot).pop(cached, None)
        robot._probes, robot._genome = None, None if "weights" in attributes else self._genome
        vars(robot).update(attributes, name=self.name if self.name.endswith(note) else f"{self.name}, {note}")
        robot._check_shapes()
        return robot

    def _check_shapes(self) -> None:
        shapes = self._agent.shapes
        if unknown := self.weights.keys() - shapes.keys():
            raise InputError(f"this controller has no {min(unknown)}. {suggest(min(unknown), shapes)}")
        for name, shape in shapes.items():
            if name not in self.weights or self.weights[name].shape != tuple(shape):
                found = self.weights[name].shape if name in self.weights else "missing"
                raise InputError(f"{name} is {found}, and should have the shape {tuple(shape)} under these settings")

    def __repr__(self) -> str:
        spec = spec_of(self.settings)
        condition = (
            f"{spec.controller.name}, feedback {spec.mechanisms.feedback}, occlusion {spec.mechanisms.occlusion}"
        )
        return f"Robot {self.name}: {condition}; success {self.success:.4f}"

    def _repr_html_(self) -> str:
        with np.printoptions(precision=2, suppress=True, threshold=100):
            rows = "".join(
                f"<tr><th>{html.escape(name)}</th><td><pre>{array}</pre></td></tr>"
                for name, array in self.weights.items()
            )
        return f"<p>{html.escape(repr(self))}</p><table>{rows}</table>"


def _only_run(config: Source, named: Settings, values: Settings) -> Run:
    run, *others = request(
        ROBOTS, config, {key: value for key, value in named.items() if key not in values}, values, None
    ).runs
    if differ := [key for other in others for key in run.settings if other.settings.get(key) != run.settings[key]]:
        raise InputError(f"a robot has one value of each setting, and these have several of {differ[0]}: choose one")
    return run


def _as_weights(weights: Mapping[str, ArrayLike]) -> Arrays:
    try:
        return Arrays({name: np.asarray(array, float) for name, array in weights.items()})
    except (TypeError, ValueError) as error:
        raise InputError(f"weights should be arrays of numbers: {error}") from None
