"""What Beer's world adds to replays."""

from typing import Any

from acpx.analysis.model import Model
from acpx.analysis.replay import Replay


class RayModel(Model):
    def replay(self, task: Any, general: Replay) -> Replay:
        """A subclass of the task that has changed its state keeps the general replay."""
        from acpx.models.ray_vision.replay import RayReplay
        from acpx.models.ray_vision.task import Drop

        return RayReplay(general, task) if set(Drop._fields) <= general.states.keys() else general
