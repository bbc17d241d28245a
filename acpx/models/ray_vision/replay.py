"""A replay in Beer's world: where the agent and the object are, and what the rays reach."""

from collections.abc import Callable

import numpy as np

from acpx.analysis.replay import Replay
from acpx.analysis.scene import Scene, Shape, TrialGrid, circle, rectangle, segment
from acpx.models.ray_vision.rays import WALL
from acpx.models.ray_vision.settings import RADIUS
from acpx.models.ray_vision.task import RayVision

THICKNESS = 2.0
"""With which a level segment is drawn."""


class RayReplay(Replay):
    """`x` and `height` have one more entry than there are steps: the last is where the trial ends."""

    OF_A_TRIAL = ("shape", "size", "offset", "speed", "approach", "score")

    def __init__(self, general: Replay, world: RayVision) -> None:
        states = general.states
        own = {name: states[name][:, 0] for name in ("size", "offset", "speed", "approach")}
        own |= {"shape": np.array(world.shapes)[states["shape"][:, 0]], "x": states["x"], "height": states["height"]}
        own["category"] = np.char.add(own["shape"], np.where(own["approach"], " to approach", " to avoid"))
        super().__init__({**general, **own}, states, general.sensor_names, general.motor_names)
        self.world = world

    def concepts(self) -> dict[str, np.ndarray]:
        """The object's `class`, to approach or to avoid, and its `position`, left or right of the agent."""
        on_the_right = self["offset"][:, None] > self["x"][:, :-1]
        return {"class": np.broadcast_to(self["approach"][:, None], on_the_right.shape), "position": on_the_right}

    def caption(self, trial: int) -> str:
        aim, away = "approach" if self["approach"][trial] else "avoid", self["x"][trial, -1] - self["offset"][trial]
        return f"{self['shape'][trial]} of size {self['size'][trial]:g}, to {aim}; ends {abs(away):.1f} away"

    def scene(self, trial: int) -> Scene:
        """A ray is as long as the world makes it, and as bold as the agent senses it."""
        world, x, offset, size = self.world, self["x"][trial], self["offset"][trial], self["size"][trial]
        readings, sensors = (np.vstack([self[name][trial], self[name][trial, -1]]) for name in ("readings", "sensors"))
        ends = RADIUS + world.ray_length * (1 - readings)
        rays = [
            segment("sensor", x + RADIUS * right, RADIUS * up, x + end * right, end * up, sensed > 0, "ray")
            for right, up, end, sensed in zip(*world.fan, ends.T, sensors.T, strict=True)
        ]
        reach = max(np.abs(x).max() + RADIUS, abs(offset) + size / 2 + WALL, world.start_height / 2) + 5
        shapes = [*rays, *self._object(trial), circle("robot", x, 0, RADIUS, label="agent")]
        return Scene((-reach, reach), (-RADIUS - 5, world.start_height + size / 2 + 5), shapes, self.caption(trial))

    def _object(self, trial: int) -> list[Shape]:
        shape, x, y, size = (self[name][trial] for name in ("shape", "offset", "height", "size"))
        if shape == "circle":
            return [circle("object", x, y, size / 2)]
        if shape == "segment":
            return [rectangle("object", x, y, size, THICKNESS)]
        if shape == "aperture":
            return [rectangle("object", x + side * (size + WALL) / 2, y, WALL, THICKNESS) for side in (-1, 1)]
        return [segment("object", x + a * size / 2, y, x, y + b * size / 2) for a in (-1, 1) for b in (-1, 1)]

    def grid(self) -> TrialGrid:
        """A column for each size, and a row for each shape, offset and speed."""
        world = self.world
        numbers = np.arange(len(self["score"])).reshape(-1, len(world.sizes), len(world.speeds))
        trials = numbers.swapaxes(1, 2).reshape(-1, len(world.sizes))
        speeds = [f", speed {speed:g}" if len(world.speeds) > 1 else "" for speed in self["speed"]]
        names = [f"{self['shape'][first]} at {self['offset'][first]:.3g}{speeds[first]}" for first in trials[:, 0]]
        return TrialGrid(trials, names, [f"{size:g}" for size in world.sizes], "size")

    def drawing(self, name: str) -> Callable | None:
        from acpx.models.ray_vision import figures

        return getattr(figures, name)
