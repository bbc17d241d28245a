"""What all groups of settings share: the kinds of value, and how a refusal is worded."""

import json
import re
from collections.abc import Mapping
from typing import Annotated, Any, TypeVar

from pydantic import BaseModel, BeforeValidator, ConfigDict, Strict, ValidationError

from acpx.settings.errors import InputError, suggest

Settings = Mapping[str, Any]
"""Values under dotted names, such as `{"agent.hidden": 8}`."""


class HashableDict(dict):
    """A table within a setting, such as one of a TOML array of tables."""

    def __hash__(self) -> int:  # type: ignore[override]
        return hash(frozenset(self.items()))


def plain(value: Any) -> Any:
    """The value as hashable built-in types: NumPy numbers become Python's, and any sequence a tuple."""
    if isinstance(value, dict):
        return HashableDict({name: plain(item) for name, item in value.items()})
    if hasattr(value, "tolist"):
        value = value.tolist()
    return tuple(plain(item) for item in value) if isinstance(value, list | tuple | range) else value


def show(value: Any) -> str:
    """The value as a user would type it."""
    return value if isinstance(value, str) else "none" if value is None else json.dumps(value, default=repr)


class ThreePlaces(float):
    """A number typed like 20.000, which is twenty to TOML and twenty thousand in much of the world."""


def typed_float(text: str) -> float:
    return ThreePlaces(text) if re.fullmatch(r"[1-9]\d{0,2}\.\d{3}", text) else float(text)


ABOUT_NUMBERS = "write a decimal with a point, as 0.5, and thousands with no comma, point or space, as 20000"


def _number(value: Any) -> Any:
    if isinstance(value, str) and re.fullmatch(r"-?\d+(,\d+|\s\d{3}|\.\d{3}(?=\.))+(\.\d+)?|0\d\d", value):
        raise ValueError(ABOUT_NUMBERS)
    if isinstance(value, bool | str):
        raise ValueError("should be a number" + (", without quotes" if isinstance(value, str) else ""))
    return float(value) if isinstance(value, ThreePlaces) else plain(value)


def _whole(value: Any) -> Any:
    if isinstance(value, ThreePlaces):
        raise ValueError(f"{value:.3f} has a decimal point. For thousands, write {round(value * 1000)}")
    return _number(value)


def one_of(*choices: str) -> BeforeValidator:
    """Accept these names, in any case and with hyphens or spaces for underscores."""

    def check(value: Any) -> str:
        name = show(value).strip().lower().replace("-", "_").replace(" ", "_")
        if name not in choices:
            raise ValueError(f"is not known. {suggest(name, choices)}")
        return name

    return BeforeValidator(check)


Whole = Annotated[int, BeforeValidator(_whole)]
Real = Annotated[float, BeforeValidator(_number)]
Flag = Annotated[bool, Strict()]
Wholes = Annotated[tuple[Whole, ...], BeforeValidator(lambda v: plain(v) if isinstance(plain(v), tuple) else (v,))]
NONE_ALLOWED = BeforeValidator(lambda value: None if show(value).lower() == "none" else value)  # TOML has no null


class Section(BaseModel):
    """A validated, immutable group of settings."""

    model_config = ConfigDict(frozen=True, extra="forbid", allow_inf_nan=False, defer_build=True)

    def check_within(self, spec: Any) -> None:
        """Refuse, as a built-in part's settings, what cannot work with the rest of the run's `Spec`."""


SectionT = TypeVar("SectionT", bound=BaseModel)


def within(settings: Settings, section: str) -> dict[str, Any]:
    """The settings of one section, under their short names. Section "" is the top of a config."""
    return {key.rpartition(".")[2]: value for key, value in settings.items() if key.rpartition(".")[0] == section}


def dotted(section: str, values: Mapping[str, Any]) -> dict[str, Any]:
    """The inverse of `within`."""
    return {f"{section}.{name}".lstrip("."): plain(value) for name, value in values.items()}


def read_section(model: type[SectionT], section: str, settings: Settings) -> SectionT:
    """Validate the settings that `model` knows, and name the first that is wrong."""
    values = {name: value for name, value in within(settings, section).items() if name in model.model_fields}
    try:
        return model(**values)
    except ValidationError as failure:
        error = failure.errors()[0]
        reason = error["msg"].removeprefix("Value error, ").removeprefix("Input ")
        if not error["loc"]:  # A rule between settings, whose message names them.
            raise InputError(reason) from None
        name = str(error["loc"][0])
        key = f"{section}.{name}".lstrip(".")
        raise InputError(f"{key} = {show(values[name])}: {reason}" if name in values else f"{key} is needed") from None


def defaults_of(model: type[BaseModel], section: str) -> dict[str, Any]:
    """Every setting of the model with its default; one that has no default gets a value equal to none."""
    return dotted(section, {name: field.default for name, field in model.model_fields.items()})
