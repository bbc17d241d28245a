"""What can be cut from a robot, and how it does then."""

from typing import TYPE_CHECKING, Any, NamedTuple, Self

import pandas as pd

from acpx.analysis.arrays import Arrays
from acpx.analysis.lesions import SUBSTITUTES, Cuts
from acpx.core.tracing import original
from acpx.settings.errors import InputError, suggest

if TYPE_CHECKING:
    from acpx.core.agent import Agent
    from acpx.core.rollout import Occlusion

LESIONS = ("feedback", "recurrence", "sensor", "unit")


class Lesion(NamedTuple):
    what: str
    number: int | None = None
    instead: str | None = None


class Lesions:
    """Part of `Robot`."""

    if TYPE_CHECKING:
        weights: Arrays

        @property
        def success(self) -> float: ...
        @property
        def _agent(self) -> Agent: ...
        @property
        def _occlusion(self) -> Occlusion: ...
        def _changed(self, note: str, **attributes: Any) -> Self: ...

    def lesion(self, what: str, index: int | None = None, *, instead: str | None = None) -> Self:
        """Without its "feedback" or "recurrence", or with the "sensor" or hidden "unit" at `index` held at 0.

        On the occluded steps, something may stand in for the feedback. `instead` is "readings", for what it cannot see;
        "mean", for what it feeds back on that step, as a mean over the trials; or "other_trial", for another trial's.
        """
        if what not in LESIONS:
            raise InputError(f"there is no lesion {what}. {suggest(what, LESIONS)}")
        if instead is not None and instead not in SUBSTITUTES:
            raise InputError(f"instead = {instead} is not known. {suggest(instead, SUBSTITUTES)}")
        if (lesion := Lesion(what, index, instead)) not in (possible := self._possible_lesions()):
            if instead:
                raise InputError("instead is for the feedback of a robot that has both feedback and occlusion")
            choices = ", ".join(_plain_name(each) for each in possible if not each.instead)
            raise InputError(f"this robot has no {_plain_name(lesion)} to cut. It has: {choices}")
        if instead:
            return self._changed(f"with {self._lesion_name(lesion)}", _instead=instead)
        note, cuts = f"without {_plain_name(lesion)}", Cuts.of(self._agent)
        if what == "unit":
            cut = original(self._agent.controller).without_unit(self.weights, index)
            return self._changed(note, weights=Arrays({**self.weights, **cut}))
        if what == "sensor":
            live = tuple(alive and sensor != index for sensor, alive in enumerate(cuts.live_sensors))
            return self._changed(note, _cuts=cuts._replace(live_sensors=live))
        if what == "feedback":
            return self._changed(note, _cuts=cuts._replace(feeds_back=False), _instead=None)
        return self._changed(note, _cuts=cuts._replace(remembers=False))

    def lesions(self) -> pd.DataFrame:
        """Its success after each lesion that it can have, one at a time. `chance` is its success with no sensor."""
        rows = [(name, twin.success) for name, twin in self._twins().items()]
        table = pd.DataFrame([("intact", self.success), *rows], columns=["lesion", "success"])
        cuts = Cuts.of(self._agent)
        blind = self._changed("blind", _cuts=cuts._replace(live_sensors=(False,) * len(cuts.live_sensors)))
        return table.assign(loss=self.success - table["success"], chance=blind.success)

    def _twins(self) -> dict[str, Self]:
        """The robot after each lesion, by name."""
        return {
            self._lesion_name(lesion): self.lesion(lesion.what, lesion.number, instead=lesion.instead)
            for lesion in self._possible_lesions()
        }

    def _possible_lesions(self) -> list[Lesion]:
        agent, (start, stop) = self._agent, self._occlusion
        controller, found = original(agent.controller), []
        if agent.feedback != "none":
            found += [Lesion("feedback", instead=name) for name in (None, *(SUBSTITUTES if start < stop else ()))]
        if agent.has_memory:
            found.append(Lesion("recurrence"))
        found += [Lesion("sensor", index) for index in range(agent.task.sensor_count)]
        units = controller.hidden if hasattr(controller, "without_unit") else 0
        return found + [Lesion("unit", index) for index in range(units)]

    def _lesion_name(self, lesion: Lesion) -> str:
        """A sensor has the name that its task gives it."""
        if lesion.instead:
            return f"{SUBSTITUTES[lesion.instead]} for feedback"
        names = getattr(original(self._agent.task), "sensor_names", ()) if lesion.what == "sensor" else ()
        named = lesion.number is not None and lesion.number < len(names)
        return _plain_name(lesion) + (f": {names[lesion.number or 0]}" if named else "")


def _plain_name(lesion: Lesion) -> str:
    return lesion.what if lesion.number is None else f"{lesion.what} {lesion.number}"
