"""Replays in the form that the page reads: an index as JSON, and arrays that are unpacked only when they are shown."""

import zlib
from typing import Any

import numpy as np

from acpx.analysis.replay import Replay
from acpx.analysis.scene import Scene

Recorded = dict[str, Any]
MOST_MOMENTS, MOST_TRIALS, MOST_UNITS = 101, 400, 128
"""Of a longer trial, evenly spaced moments are kept; of more trials, evenly spaced ones; of more units, the first."""
DROPPED_BITS = 13
"""Of a float32, which leaves three digits."""
LONG = 30
"""Moments."""


def spaced(count: int, most: int) -> np.ndarray:
    """At most so many of the numbers below `count`, with the first and the last."""
    return np.unique(np.linspace(0, count - 1, min(count, most)).round().astype(int))


def packed(array: np.ndarray) -> bytes:
    """Rounded floats, deflated. Those of a long trial change slowly, so they go as differences, like bytes together."""
    with np.errstate(over="ignore"):
        bits = np.ascontiguousarray(array, "<f4").ravel().view("<u4")
    bits = (bits + np.uint32(1 << DROPPED_BITS - 1)) >> DROPPED_BITS << DROPPED_BITS
    if array.shape[-1] < LONG:
        return zlib.compress(b"=" + bits.tobytes())
    return zlib.compress(b"+" + np.diff(bits, prepend=np.uint32(0)).view(np.uint8).reshape(-1, 4).T.tobytes(), 4)


class Recorder:
    """What several replays have in common is kept once."""

    def __init__(self) -> None:
        self._arrays: dict[bytes, int] = {}
        self._layouts: dict[tuple, int] = {}
        self.size = 0  # Bytes of the arrays so far.

    @property
    def arrays(self) -> list[bytes]:
        return list(self._arrays)

    @property
    def layouts(self) -> list[tuple]:
        """What does not move in a scene: its ranges, whether it wraps, and each shape's kind, role and label."""
        return list(self._layouts)

    def record(self, name: str, replay: Replay) -> Recorded:
        count, steps = replay.occluded.shape
        trials = np.union1d(spaced(count, MOST_TRIALS), [replay.telling_trial()])
        taken = [replay.steps_taken(trial) for trial in trials]
        kept = {each: np.resize(spaced(each + 1, MOST_MOMENTS), min(steps + 1, MOST_MOMENTS)) for each in set(taken)}
        moments = np.maximum.accumulate([kept[each] for each in taken], axis=1)  # A short trial stays at its end.
        where = trials[:, None], np.minimum(moments, np.maximum(np.array(taken) - 1, 0)[:, None])
        signals = {"sensors": replay.sensors, "inputs": replay.inputs, "hidden": replay.hidden, "motors": replay.motors}
        signals |= {"readings": replay.readings} if replay.occluded.any() else {}
        signals |= {"sighted": replay.sighted_inputs, "guesses": replay.guesses} if replay.feeds_back else {}
        signals |= {"fed_back": replay.fed_back} if replay.feeds_back else {}
        arrays = {key: values[..., :MOST_UNITS][where].swapaxes(1, 2) for key, values in signals.items()}
        scenes = [replay.scene(trial) for trial in trials.tolist()]
        grid = replay.grid()
        return {
            "name": name,
            "fitness": _number(replay.fitness),
            "scores": list(map(_number, replay.score)),
            "trials": trials.tolist(),
            "telling": replay.telling_trial(),
            "taken": taken,
            "moments": moments[:1].tolist() if len(set(taken)) == 1 else moments.tolist(),
            "occluded": np.flatnonzero(replay.occluded[0])[[0, -1]].tolist() if replay.occluded.any() else None,
            "names": {"sensors": list(map(str, replay.sensor_names)), "motors": list(map(str, replay.motor_names))},
            "units": {key: values.shape[2] for key, values in signals.items()},
            "signals": {key: {"units": array.shape[1], "array": self._kept(array)} for key, array in arrays.items()},
            "grid": [grid.trials.tolist(), list(grid.row_names), list(grid.column_names), grid.column_label],
            "scenes": self._scenes([scene for scene in scenes if scene], moments, steps) if all(scenes) else None,
        }

    def _scenes(self, scenes: list[Scene], moments: np.ndarray, steps: int) -> Recorded:
        """Each shape's numbers and then its strength are rows of one array, which the trials follow each other in."""
        layouts, rows = [], []
        for scene, kept in zip(scenes, moments, strict=True):
            shapes = tuple((shape.kind, shape.role, shape.label) for shape in scene.shapes)
            layout = *(tuple(map(float, ends)) for ends in (scene.x_range, scene.y_range)), bool(scene.wraps), shapes
            layouts.append(self._layouts.setdefault(layout, len(self._layouts)))
            numbers = [number for shape in scene.shapes for number in (*shape.numbers, shape.strength)]
            block = np.empty((len(numbers), steps + 1), np.float32)
            for row, number in enumerate(numbers):
                block[row] = number
            rows.append(block[:, kept])
        captions = [scene.caption for scene in scenes]
        return {"layouts": layouts, "captions": captions, "array": self._kept(np.vstack(rows))}

    def _kept(self, array: np.ndarray) -> int:
        if (data := packed(array)) not in self._arrays:
            self._arrays[data], self.size = len(self._arrays), self.size + len(data)
        return self._arrays[data]


def _number(value: Any) -> float | None:
    return float(f"{value:.6g}") if np.isfinite(value) else None
