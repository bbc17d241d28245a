"""One robot, to watch, probe and change."""

import copy
import html
import logging
from collections.abc import Mapping
from dataclasses import fields
from functools import cached_property
from typing import Any, Self

import jax
import numpy as np
import pandas as pd
from numpy.typing import ArrayLike

from acpx.agents.agent import Agent, normalise
from acpx.agents.controllers import MLP
from acpx.agents.lesions import LesionedAgent
from acpx.agents.rollout import Occlusion
from acpx.analysis import simulation
from acpx.analysis.arrays import Arrays
from acpx.analysis.replay import Replay
from acpx.analysis.watching import replay_of
from acpx.api.request import request_robots
from acpx.running.assembly import build_agent, build_occlusion
from acpx.running.float64 import in_float64, success_of
from acpx.running.record import Record
from acpx.settings.errors import InputError, suggest
from acpx.settings.parts import Parts, source_hash
from acpx.settings.robots import CONTROLLER, FEEDBACK, OCCLUSION, TASK, in_another_world
from acpx.settings.section import Settings

log = logging.getLogger("acpx")
LESIONS = ("feedback", "recurrence", "sensor", "unit")
_normalise_all = jax.jit(jax.vmap(jax.vmap(normalise, (0, None)), (0, None)))


class Robot:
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
        run, *others = request_robots(None, {k: v for k, v in named.items() if k not in values}, values, None).runs
        if others:
            raise InputError("a robot has one controller, one kind of feedback and one occlusion time")
        self.name, self.settings = "by hand", dict(run.settings)
        self._identity, self._classes = run.identity, dict(run.parts)
        self._cuts: dict[str, Any] = {}
        self.weights = _as_weights(weights)
        self._check_shapes()

    @classmethod
    def of_record(cls, record: Record, parts: Parts) -> Self:
        """A run's champion. Its parts are not needed until it is made to act."""
        robot, run = cls.__new__(cls), record.run
        robot.name, robot.settings, robot._identity = run.name, dict(run.settings), run.identity
        given = {key: parts.classes.get(run.settings[key]) for key in (TASK, CONTROLLER)}
        robot._classes, robot._cuts = {key: part for key, part in given.items() if part}, {}
        for key, part in robot._classes.items():
            if source_hash(part) != record.facts["sources"].get(key):
                log.warning(
                    "%s has been edited since it made %s, which may now act otherwise.", run.settings[key], run.name
                )
        robot.weights = Arrays(record.weights)
        vars(robot)["success"] = record.facts["success"]
        return robot

    @cached_property
    def success(self) -> float:
        """The mean score over the trials, in float64."""
        return success_of(self._agent, self.weights, self._occlusion, self._identity)

    def replay(self) -> Replay:
        """Every trial, step by step: named arrays, and a tidy `.table`."""
        return self._replay

    def prediction(self) -> simulation.Prediction:
        """How well what its controller receives while occluded matches what sight would give it, against shuffles."""
        sighted = np.array(self._replay.readings, float)
        sighted[..., list(self._cuts.get("dead_sensors", ()))] = 0
        if self._agent.normalise:
            with in_float64():
                sighted = np.asarray(_normalise_all(sighted, self._agent.zero_sum))
        return simulation.prediction(self._replay, sighted)

    def representation(self) -> pd.DataFrame:
        """What the inner state tells of the object at each step, beyond what the sensors tell, in bits."""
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
        return self._changed("elsewhere", settings=in_another_world(self.settings, changes, self._classes))

    def evaluate(self, changes: Settings | None = None) -> float:
        """Its success with these settings changed."""
        return self.with_settings(changes or {}).success

    def lesion(self, what: str, index: int | None = None) -> Self:
        """Without its "feedback" or "recurrence", or with the "sensor" or hidden "unit" at `index` held at 0."""
        if what not in LESIONS:
            raise InputError(f"there is no lesion {what}. {suggest(what, LESIONS)}")
        if (what, index) not in (possible := self._possible_lesions()):
            choices = ", ".join(_lesion_name(*lesion) for lesion in possible)
            raise InputError(f"this robot has no {_lesion_name(what, index)} to cut. It has: {choices}")
        note = f"without {_lesion_name(what, index)}"
        if what == "unit":
            outgoing = {
                name: self.weights[name] for name in ("output_weights", "recurrent_weights") if name in self.weights
            }
            cut = {name: np.where(np.arange(array.shape[1]) == index, 0, array) for name, array in outgoing.items()}
            return self._changed(note, weights=Arrays({**self.weights, **cut}))
        if what == "sensor":
            return self._changed(
                note, _cuts=self._cuts | {"dead_sensors": frozenset({index, *self._cuts.get("dead_sensors", ())})}
            )
        return self._changed(note, _cuts=self._cuts | {"feeds_back" if what == "feedback" else "remembers": False})

    def lesions(self) -> pd.DataFrame:
        """Its success after each lesion that it can have, one at a time."""
        rows = [(_lesion_name(*lesion), self.lesion(*lesion).success) for lesion in self._possible_lesions()]
        table = pd.DataFrame([("intact", self.success), *rows], columns=["lesion", "success"])
        return table.assign(loss=self.success - table["success"])

    def _possible_lesions(self) -> list[tuple[str, int | None]]:
        agent = self._agent
        whole = {"feedback": agent.feedback != "none", "recurrence": agent.has_memory}
        counts = {
            "sensor": agent.task.sensor_count,
            "unit": agent.controller.hidden if isinstance(agent.controller, MLP) else 0,
        }
        numbered = [(what, index) for what, count in counts.items() for index in range(count)]
        return [*((what, None) for what, there in whole.items() if there), *numbered]

    @cached_property
    def _agent(self) -> Agent:
        agent = build_agent(self.settings, self._classes)
        own = {field.name: getattr(agent, field.name) for field in fields(agent)}
        return LesionedAgent(**own, **self._cuts) if self._cuts else agent

    @property
    def _occlusion(self) -> Occlusion:
        return build_occlusion(self.settings, self._agent.task.steps)

    @cached_property
    def _replay(self) -> Replay:
        return replay_of(self._agent, self.weights, self._occlusion, self._identity)

    def _changed(self, note: str, **attributes: Any) -> Self:
        robot = copy.copy(self)
        for cached in ("success", "_agent", "_replay"):
            vars(robot).pop(cached, None)
        vars(robot).update(attributes, name=self.name if self.name.endswith(note) else f"{self.name}, {note}")
        robot._check_shapes()
        return robot

    def _check_shapes(self) -> None:
        shapes = self._agent.shapes
        for name in sorted(self.weights.keys() - shapes.keys()):
            raise InputError(f"this controller has no {name}. {suggest(name, shapes)}")
        for name, shape in shapes.items():
            if name not in self.weights or self.weights[name].shape != tuple(shape):
                found = self.weights[name].shape if name in self.weights else "missing"
                raise InputError(f"{name} is {found}, and should have the shape {tuple(shape)} under these settings")

    def __repr__(self) -> str:
        condition = (
            f"{self.settings[CONTROLLER]}, feedback {self.settings[FEEDBACK]}, occlusion {self.settings[OCCLUSION]}"
        )
        return f"Robot {self.name}: {condition}; success {self.success:.4f}"

    def _repr_html_(self) -> str:
        with np.printoptions(precision=2, suppress=True, threshold=100):
            rows = "".join(
                f"<tr><th>{html.escape(name)}</th><td><pre>{array}</pre></td></tr>"
                for name, array in self.weights.items()
            )
        return f"<p>{html.escape(repr(self))}</p><table>{rows}</table>"


def _as_weights(weights: Mapping[str, ArrayLike]) -> Arrays:
    try:
        return Arrays({name: np.asarray(array, float) for name, array in weights.items()})
    except (TypeError, ValueError) as error:
        raise InputError(f"weights should be arrays of numbers: {error}") from None


def _lesion_name(what: str, index: int | None) -> str:
    return what if index is None else f"{what} {index}"
