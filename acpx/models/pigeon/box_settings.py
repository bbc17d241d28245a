"""The settings under [box]. States and actions count from 1 here."""

import math
from collections.abc import Iterator
from typing import Annotated, Any, Self

from pydantic import Field, field_validator, model_validator

from acpx.settings.errors import InputError, suggest
from acpx.settings.section import ABOUT_NUMBERS, NONE_ALLOWED, Section, Whole, plain, show

LARGEST_BOX, MOST_CHANGES, LARGEST_REWARD = 64, 1000, 1e6
MOST_OUTCOMES = 10_000_000
"""States x actions x states, summed over the box's phases."""
SUM_TOLERANCE = 1e-4
CHANGE_KEYS = ("step", "transitions", "rewards")


class BoxSettings(Section):
    """A table has a row for each state, and in it an entry for each action.

    An entry of `transitions` is the next state, or the probability of each. `rewards` is a number for arriving in each
    state; or a table, whose entry is a number, or one for each next state. Each of `changes` has a `step`, and what
    holds from then on. `change_at` and `transitions_after` are a short way to give one.
    """

    transitions: Any = ((3, 2, 1), (3, 2, 1), (3, 2, 1))
    start: Whole = Field(default=2, ge=1)
    rewards: Annotated[Any, NONE_ALLOWED] = None
    changes: Annotated[Any, NONE_ALLOWED] = None
    change_at: Annotated[Annotated[Whole, Field(ge=1, le=1_000_000)] | None, NONE_ALLOWED] = None
    transitions_after: Annotated[Any, NONE_ALLOWED] = None

    @field_validator("transitions", "rewards", "transitions_after")
    @classmethod
    def _one_spelling(cls, value: Any) -> Any:
        return canonical(value)

    @field_validator("changes")
    @classmethod
    def _no_change_is_none(cls, value: Any) -> Any:
        return None if canonical(value) == () else canonical(value)

    @property
    def states(self) -> int:
        return len(self.transitions)

    @property
    def actions(self) -> int:
        return len(self.transitions[0])

    @property
    def all_changes(self) -> tuple[dict[str, Any], ...]:
        """In whichever way they were given."""
        if self.change_at is not None:
            return ({"step": self.change_at, "transitions": self.transitions_after},)
        return self.changes or ()

    def check_within_life(self, steps: int) -> None:
        if self.all_changes and (last := self.all_changes[-1]["step"]) > steps:
            which = f"box.change_at = {last}" if self.change_at else f"box.changes has one at step {last}"
            raise InputError(f"{which}: a life has only {steps} steps")

    @model_validator(mode="after")
    def _tables_fit(self) -> Self:
        table = self.transitions
        if not (_is_list(table) and table and _is_list(table[0])):
            raise ValueError("box.transitions should be a table: a list with a list for each state")
        if not (self.states <= LARGEST_BOX and 2 <= self.actions <= LARGEST_BOX):
            raise ValueError(f"box.transitions should have 1 to {LARGEST_BOX} rows of 2 to {LARGEST_BOX} actions")
        self._check_transitions("box.transitions", table)
        if self.start > self.states:
            raise ValueError(f"box.start = {self.start}: the box has states 1 to {self.states}")
        if self.rewards is not None:
            self._check_rewards("box.rewards", self.rewards)
        if (self.change_at is None) != (self.transitions_after is None):
            raise ValueError("box.change_at and box.transitions_after go together: give both or neither")
        if self.change_at is not None:
            self._check_transitions("box.transitions_after", self.transitions_after)
        if self.changes is not None:
            self._check_changes()
        return self

    def _check_changes(self) -> None:
        if self.change_at is not None:
            raise ValueError("box.changes cannot go with box.change_at: put every change in box.changes")
        if not _is_list(self.changes) or not all(isinstance(change, dict) for change in self.changes):
            raise ValueError("box.changes should be a list of tables: begin each with [[box.changes]]")
        most = min(MOST_CHANGES, MOST_OUTCOMES // (self.states**2 * self.actions) - 1)
        if len(self.changes) > most:
            raise ValueError(f"box.changes has {len(self.changes):,}, and the limit for a box of this size is {most:,}")
        earlier = 0
        for number, change in enumerate(self.changes, 1):
            name, step = f"box.changes, change {number}", change.get("step")
            if unknown := [key for key in change if key not in CHANGE_KEYS]:
                raise ValueError(
                    f"{name}: {unknown[0]} is not a setting of a change. {suggest(unknown[0], CHANGE_KEYS)}"
                )
            if type(step) is not int or step < 1:
                raise ValueError(f"{name}: needs a step, a whole number from 1, and has {show(step)}")
            if step <= earlier:
                raise ValueError(f"{name}: its step {step} should come after step {earlier}, that of the one before")
            if len(change) == 1:
                raise ValueError(f"{name}: changes nothing. Give it transitions, rewards or both")
            if "transitions" in change:
                self._check_transitions(f"{name}: transitions", change["transitions"])
            if "rewards" in change:
                self._check_rewards(f"{name}: rewards", change["rewards"])
            earlier = step

    def _check_transitions(self, name: str, table: Any) -> None:
        for place, entry in self._entries(name, table):
            if _is_list(entry):
                self._check_one_for_each_state(place, entry, "probabilities")
                if min(entry) < 0:
                    raise ValueError(f"{place}: {show(entry)} has a negative probability")
                if abs(sum(entry) - 1) > SUM_TOLERANCE:
                    raise ValueError(f"{place}: the probabilities {show(entry)} sum to {sum(entry):g}, and not to 1")
            elif type(entry) is not int:
                raise ValueError(f"{place}: {show(entry)} should be a state, or a list of probabilities")
            elif not 1 <= entry <= self.states:
                raise ValueError(f"{place}: names state {entry}, but the box has states 1 to {self.states}")

    def _check_rewards(self, name: str, rewards: Any) -> None:
        if not _is_list(rewards):
            raise ValueError(f"{name} = {show(rewards)}: should be a list with a reward for each state, or a table")
        entries = self._entries(name, rewards) if any(map(_is_list, rewards)) else [(name, rewards)]
        for place, entry in entries:
            numbers = entry if _is_list(entry) else (entry,) * self.states
            self._check_one_for_each_state(place, numbers, "rewards")
            if max(map(abs, numbers)) > LARGEST_REWARD:
                raise ValueError(f"{place}: a reward should be at most {LARGEST_REWARD:,.0f} in size")

    def _entries(self, name: str, table: Any) -> Iterator[tuple[str, Any]]:
        """Each entry of a table that has the box's shape, with words for where it is."""
        if not _is_list(table) or len(table) != self.states:
            raise ValueError(f"{name} should have {self.states} rows, one for each state")
        for state, row in enumerate(table, 1):
            if not _is_list(row) or len(row) != self.actions:
                raise ValueError(f"{name}, row {state}: {show(row)} should have {self.actions} entries, one an action")
            for action, entry in enumerate(row, 1):
                yield f"{name}, state {state}, action {action}", entry

    def _check_one_for_each_state(self, place: str, numbers: tuple, what: str) -> None:
        for number in numbers:
            if isinstance(number, str):
                raise ValueError(f"{place}: {number} should be a number, without quotes: {ABOUT_NUMBERS}")
            if type(number) not in (int, float) or not abs(number) < math.inf:
                raise ValueError(f"{place}: {show(number)} should be a finite number")
        if len(numbers) != self.states:
            raise ValueError(f"{place}: {show(numbers)} should be {self.states} {what}, one for each next state")


def canonical(value: Any) -> Any:
    """One spelling, so that 1 and 1.0 make the same run. What a change gives as None, it leaves as it was."""
    value = plain(value)
    if isinstance(value, dict):
        keys = sorted(value, key=lambda key: (key != "step", str(key)))
        return plain({key: canonical(value[key]) for key in keys if value[key] is not None})
    if isinstance(value, float):
        return int(value) if value.is_integer() else float(value)
    return tuple(map(canonical, value)) if _is_list(value) else value


def _is_list(value: Any) -> bool:
    return isinstance(value, tuple)
