"""A replay on the ring: where the robot and the object are, and what the robot sees one step after another."""

from collections.abc import Callable, Mapping
from functools import lru_cache, partial

import jax
import jax.numpy as jnp
import numpy as np
import pandas as pd
from jaxtyping import Array, Float

from acpx.analysis.replay import Replay
from acpx.analysis.scene import Scene, TrialGrid, circle, rectangle
from acpx.models.falling_objects.settings import FallingWorld
from acpx.models.falling_objects.task import Fall, FallingObjects
from acpx.scoring.compiler import hasty_jit
from acpx.scoring.reference import in_float64


class FallingReplay(Replay):
    """Positions have one more entry than there are steps: the last is where the trial ends."""

    OF_A_TRIAL = ("size", "drift", "wanted", "caught", "score")
    OF_A_STEP = ("occluded", "robot_position", "object_position", "moves")

    def __init__(self, arrays: Mapping[str, np.ndarray], states: Mapping[str, np.ndarray], world: FallingWorld) -> None:
        super().__init__(arrays, states, motor_names=["move"])
        self.world = world

    def concepts(self) -> dict[str, np.ndarray]:
        """The object's `class`, its `direction`, and its `position`, left or right of the robot."""
        world, shape = self.world, self["occluded"].shape
        gap = self["object_position"] + (self["size"][:, None] - 1) / 2 - self["robot_position"]
        gap -= (min(world.sensors) + max(world.sensors)) / 2
        fixed = {"class": self["wanted"], "direction": self["drift"] > 0}
        on_the_right = gap[:, :-1] % world.width < world.width / 2
        return {name: np.broadcast_to(fact[:, None], shape) for name, fact in fixed.items()} | {
            "position": on_the_right
        }

    def caption(self, trial: int) -> str:
        aim, end = "catch" if self["wanted"][trial] else "avoid", "caught" if self["caught"][trial] else "avoided"
        return f"size {self['size'][trial]}, to {aim}; {end}"

    def catch_zone(self, trial: int) -> tuple[np.ndarray, float]:
        """Its middle at each moment, and its width. The object is caught if its centre ends within it."""
        world = self.world
        left, right = min(world.sensors), max(world.sensors)
        reach = (right - left + self["size"][trial] - 1) / 2 if world.reach == "overlap" else int(2 * world.reach) / 2
        return self["robot_position"][trial] + (left + right) / 2, min(2 * reach, world.width)

    def scene(self, trial: int) -> Scene:
        """The object falls a row a step, and ends just above the robot."""
        world, size, (middle, zone) = self.world, self["size"][trial], self.catch_zone(trial)
        centre, height = self["object_position"][trial] + (size - 1) / 2, np.arange(world.steps, -1, -1) + 1
        lit = np.vstack([self["sensors"][trial], np.zeros(world.sensor_count)])
        robot = self["robot_position"][trial]
        shapes = [
            rectangle("zone", middle, 1, zone, 1.4, label="catch zone"),
            rectangle("object", centre, height, size, 0.9),
            circle("zone", centre, height, 0.12, label="object's centre"),
            *(circle("sensor", robot + at, -0.3, 0.42, lit[:, n]) for n, at in enumerate(world.sensors)),
        ]
        return Scene((-0.5, world.width - 0.5), (-1, world.steps + 2), shapes, self.caption(trial), wraps=True)

    def grid(self) -> TrialGrid:
        """A row for each size and direction, and a column for each place where the object starts."""
        count, width = len(self["score"]), self.world.width
        kinds = count // width
        trials = np.full((kinds, width), -1)
        trials[np.arange(count) % kinds, self["object_position"][:, 0]] = np.arange(count)
        names = [
            f"{'catch' if self['wanted'][kind] else 'avoid'} size {self['size'][kind]}, {'→' if kind % 2 else '←'}"
            for kind in range(kinds)
        ]
        return TrialGrid(trials, names, [str(n) for n in range(width)], "column of the object's left cell on step 1")

    def drawing(self, name: str) -> Callable | None:
        from acpx.models.falling_objects import drawings

        return getattr(drawings, name)

    def own_tables(self) -> dict[str, pd.DataFrame]:
        return {"transitions": self.transitions()}

    def transitions(self) -> pd.DataFrame:
        """How often each reading follows each other, for objects to catch and to avoid, while the robot can see."""
        patterns = np.array([["".join(f"{bit:.0f}" for bit in step) for step in trial] for trial in self["sensors"]])
        sighted = ~self["occluded"][:, :-1] & ~self["occluded"][:, 1:]
        kind = np.where(self["wanted"], "catch", "avoid")
        steps = {"object": kind[:, None], "reading": patterns[:, :-1], "next_reading": patterns[:, 1:]}
        table = pd.DataFrame({name: np.broadcast_to(values, sighted.shape)[sighted] for name, values in steps.items()})
        return table.groupby(list(steps), as_index=False).agg(count=("object", "size"))


def on_the_ring(task: FallingObjects, general: Replay) -> Replay:
    """A subclass of the task that has changed its state keeps the general replay."""
    if not set(Fall._fields[:3]) <= general.states.keys():
        return general
    states = Fall._make([*(general.states[name] for name in Fall._fields[:3]), None])
    with in_float64():
        own = _positions_of(task)(states, general["motors"])
    return FallingReplay({**general, **jax.device_get(own)}, general.states, task)


@lru_cache(32)
def _positions_of(task: FallingObjects) -> Callable:
    return hasty_jit(jax.vmap(partial(_positions, task)))


def _positions(task: FallingObjects, states: Fall, motors: Float[Array, "steps 1"]) -> dict[str, Array]:
    """The robot starts in the middle. Its position is the column of sensor offset 0; the object's is its left cell."""
    moves, end = jax.vmap(task.move)(motors), jax.tree.map(lambda leaf: leaf[-1], states)
    middle = (task.width - max(task.sensors) - min(task.sensors) - 1) // 2
    robot = middle + jnp.cumulative_sum(moves, include_initial=True)
    offsets = states.offset.at[-1].add(-task.head_start(end.drift))
    whole = {
        "size": end.size,
        "drift": end.drift,
        "moves": moves,
        "robot_position": robot % task.width,
        "object_position": (robot + offsets) % task.width,
    }
    return {name: values.astype(int) for name, values in whole.items()} | {
        "wanted": task.wanted(end),
        "caught": task.caught(end),
    }
