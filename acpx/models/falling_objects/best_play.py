"""The best score of any robot, by dynamic programming over the sets of trials that it cannot yet tell apart."""

from collections.abc import Iterator

import numpy as np

from acpx.models.falling_objects.world_sets import WorldSets, as_mask


class OverBudget(Exception):
    """The search met more sets than it was allowed."""


class BestPlay:
    """A set is a bit mask, with bit `offset * kinds + kind` for each trial's state. A step rotates each kind's bits."""

    def __init__(self, world: WorldSets, steps: int, occluded: range, budget: int) -> None:
        self._world, self._steps, self._occluded, self._budget = world, steps, occluded, budget
        self._kinds, self._bits = len(world.sizes), world.wins.size
        self.all_trials = (1 << self._bits) - 1
        self._wins = as_mask(world.wins.T)
        self._shows = [as_mask(np.equal(world.shows.T, index)) for index in range(len(world.inputs))]
        one_kind = sum(1 << offset * self._kinds for offset in range(world.width))
        self._turns = [
            [
                (sum(one_kind << kind for kind, own in enumerate(shifts) if own == shift), shift * self._kinds)
                for shift in set(shifts)
            ]
            for shifts in world.shift.tolist()
        ]
        self._free = len(world.moves) == world.width
        self._known: dict[tuple[int, int], int] = {}

    @property
    def sets_met(self) -> int:
        return len(self._known)

    def score(self) -> int:
        """Correct trials."""
        return self._before_sensing(0, self.all_trials)

    def narrowed(self, step: int, trials: int, shown: int) -> int:
        """Those of the trials that give the controller this row of the world's inputs."""
        return trials if step in self._occluded else trials & self._shows[shown]

    def best_move(self, step: int, trials: int) -> tuple[int, int]:
        """For trials that look alike so far: the best move, and where it takes them."""
        options = zip(self._world.moves.tolist(), self._after_each_move(trials), strict=True)
        return max(options, key=lambda option: self._before_sensing(step + 1, option[1]))

    def _before_sensing(self, step: int, trials: int) -> int:
        if step == self._steps:
            return (trials & self._wins).bit_count()
        parts = [trials] if step in self._occluded else [trials & shows for shows in self._shows]
        return sum(self._before_moving(step, part) for part in parts if part)

    def _before_moving(self, step: int, trials: int) -> int:
        # If the robot may move anywhere, a set is worth as much as any rotation of it.
        key = step, min(self._after_each_move(trials)) if self._free else trials
        if key not in self._known:
            if len(self._known) >= self._budget:
                raise OverBudget
            best, perfect = 0, trials.bit_count()
            for after in self._after_each_move(trials):
                best = max(best, self._before_sensing(step + 1, after))
                if best == perfect or (self._free and step + 1 in self._occluded):  # Its next move undoes this one.
                    break
            self._known[key] = best
        return self._known[key]

    def _after_each_move(self, trials: int) -> Iterator[int]:
        for turns in self._turns:
            moved = 0
            for kinds, shift in turns:
                moved |= (trials & kinds) << shift
            yield (moved | moved >> self._bits) & self.all_trials
