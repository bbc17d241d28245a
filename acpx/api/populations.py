"""What a study offers of its runs' populations."""

from typing import TYPE_CHECKING, Any

from acpx.settings.errors import InputError

if TYPE_CHECKING:
    from acpx.api.robot import Robot


class Populations:
    """Part of `Study`."""

    def population(self: Any, run: str | None = None) -> list["Robot"]:
        """The last population of the run with this name, which a study of one run does not need."""
        from acpx.analysis.descent import Member, last_population

        if run is None and len(self._records) > 1:
            raise InputError(f"say which run's population, such as {next(iter(self._records))}")
        champion = self.named(run)
        record = champion._member.record
        return [
            champion._relative(genome, f"genome {place} of the last population", record.done, Member(record, place))
            for place, genome in enumerate(last_population(record, champion._assembler))
        ]
