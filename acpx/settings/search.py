"""The settings under [search]."""

from typing import Annotated, Any, Literal

from pydantic import Field, field_validator

from acpx.settings.errors import InputError
from acpx.settings.section import NONE_ALLOWED, Flag, Real, Section, Whole, one_of

LARGEST_PAIRWISE_POPULATION = 20_000
"""For selection whose time and memory grow with the square of the population."""


class SearchSettings(Section):
    """What holds for every optimiser. It starts from `population` genomes, uniform within `init_range` of 0.

    It starts so again after `restart_after` generations in which its best fitness has not risen. With `lineage`, it
    keeps its genomes' ancestors from every so many generations. It ends when its champion reaches the `target`.
    """

    population: Whole = Field(default=100, ge=2, le=1_000_000)
    init_range: Real = Field(default=3.0, ge=0, le=1e6)
    restart_after: Annotated[Annotated[Whole, Field(ge=1, le=10_000_000)] | None, NONE_ALLOWED] = None
    lineage: Annotated[Annotated[Whole, Field(ge=1, le=10_000_000)] | None, NONE_ALLOWED] = None
    weight_limit: Annotated[Annotated[Real, Field(gt=0, le=1e30)] | None, NONE_ALLOWED] = None
    target: Annotated[Annotated[Real, Field(ge=-1e30, le=1e30)] | Literal["ceiling"] | None, NONE_ALLOWED] = None

    @field_validator("target", mode="before")
    @classmethod
    def _in_any_case(cls, target: Any) -> Any:
        if not isinstance(target, str) or any(map(str.isdigit, target)):
            return target
        if target.lower() not in ("ceiling", "none"):
            raise ValueError('should be a number or "ceiling"')
        return target.lower()


class BreedingSettings(Section):
    elites: Whole = Field(default=1, ge=0)
    crossover_rate: Real = Field(default=0.5, ge=0, le=1)
    mutation_rate: Real = Field(default=0.1, ge=0, le=1)
    mutation_sd: Real = Field(default=3.0, ge=0, le=1e6)

    def check_within(self, spec: Any) -> None:
        if self.elites >= spec.search.population:
            raise InputError(f"search.elites = {self.elites}: should be less than search.population")


class TournamentSettings(BreedingSettings):
    tournament: Whole = Field(default=3, ge=1, le=1000)


class RouletteSettings(BreedingSettings):
    base: Real = Field(default=1.02, ge=1, le=1e6)


class LexicaseSettings(BreedingSettings):
    def check_within(self, spec: Any) -> None:
        super().check_within(spec)
        _check_pairwise(spec)


class DALexSettings(Section):
    pressure: Real = Field(default=5.0, ge=0, le=100)
    rarity: Real = Field(default=1.5, ge=0, le=10)
    keep_parents: Flag = True
    step_sd: Real = Field(default=3.0, ge=0, le=1e6)
    step_spread: Real = Field(default=0.7, ge=0, le=5)
    pair_rate: Real = Field(default=1.0, ge=0, le=1)

    def check_within(self, spec: Any) -> None:
        _check_pairwise(spec)
        if spec.search.lineage and self.keep_parents:
            raise InputError(
                "search.lineage needs search.keep_parents = false: else a parent may be of any earlier generation"
            )


def _check_pairwise(spec: Any) -> None:
    if spec.search.population > LARGEST_PAIRWISE_POPULATION:
        raise InputError(f"search.population: the limit for {spec.algorithm.name} is {LARGEST_PAIRWISE_POPULATION:,}")


Stepper = Annotated[str, one_of("adam", "sgd", "rmsprop")]


class StrategySettings(Section):
    noise_sd: Real = Field(default=1.0, gt=0, le=1e6)
    learning_rate: Real = Field(default=0.3, gt=0, le=1e6)
    optimiser: Stepper = "adam"
