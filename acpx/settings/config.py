"""A study as it was asked for: values, axes and variants, from a TOML file, flags or Python."""

import re
import tomllib
from collections.abc import Iterable, Mapping
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import Any, Self

import tomli_w

from acpx.settings.errors import InputError, suggest
from acpx.settings.parts import Parts
from acpx.settings.section import ABOUT_NUMBERS, Settings, plain, show, typed_float

_PACKAGE = Path(__file__).parent.parent
SHIPPED = _PACKAGE / "configs" if (_PACKAGE / "configs").is_dir() else _PACKAGE.parent / "configs"
"""The shipped configs: inside the installed package, or beside it in a checkout."""
LARGEST_FILE = 1_000_000
MOST_RUNS = 100_000
_QUOTED = r"""'[^']*'|"(?:[^"\\]|\\.)*\""""
_CAUSES = {
    r"[\u2018-\u201f\u00ab\u00bb]": 'it has curly quotes, and TOML takes only straight ones: "',
    r"[\u2010-\u2015\u2212]": "it has a dash, and TOML takes only the plain minus: -",
    r"=\s*-?\d[\d.]*[,\s]\d|\d,0\d|\d\.\d+\.\d": ABOUT_NUMBERS,
    r"[\u00a0\u2000-\u200d\u202f\ufeff]": "it has a no-break or invisible space: type the line again",
    r"\b(True|False|TRUE|FALSE)\b": "write true and false in lower case",
    r"=[\s\[]*(?!true|false)[A-Za-z]": 'text needs quotes, as in "mlp"',
}
"""What is often wrong with a line that TOML refuses."""


@dataclass(frozen=True)
class Config:
    """The study is the product of the axes, times the variants, times the repeats."""

    name: str = "study"
    values: Settings = field(default_factory=dict)
    axes: Mapping[str, tuple] = field(default_factory=dict)
    variants: Mapping[str, Settings] = field(default_factory=dict)
    parts: Parts = field(default_factory=lambda: Parts(folders=(Path.cwd(),)))
    spare: frozenset[str] = frozenset()  # Values that may be for a part which has since been replaced.

    def changed(self, values: Settings | None = None, axes: Settings | None = None) -> Self:
        """These replace whatever the config says of the same settings."""
        values, axes = flatten(values or {}), {key: _axis(key, axis) for key, axis in flatten(axes or {}).items()}
        if both := values.keys() & axes.keys():
            raise InputError(f"{min(both)} is given both as one value and as an axis")

        def kept(settings: Settings) -> dict[str, Any]:
            return {key: value for key, value in settings.items() if key not in values and key not in axes}

        variants = {name: kept(changes) for name, changes in self.variants.items()}
        return replace(self, values=kept(self.values) | values, axes=kept(self.axes) | axes, variants=variants)

    def to_toml(self) -> str:
        tables = {"sweep": _nest(self.axes), "variants": {name: _nest(v) for name, v in self.variants.items()}}
        return tomli_w.dumps(_nest(self.values) | {name: table for name, table in tables.items() if table})


def read_config(source: str | Path) -> Config:
    """Read a TOML file, or the shipped config of that name."""
    path = Path(source).expanduser()
    if not path.is_file():
        path = _shipped_file(str(source))
    try:
        if path.stat().st_size > LARGEST_FILE:
            raise InputError(f"it has {path.stat().st_size:,} bytes, and the limit is {LARGEST_FILE:,}")
        table = tomllib.loads(text := path.read_text(encoding="utf-8-sig"), parse_float=typed_float)
    except UnicodeDecodeError:
        raise InputError(f"{source} is not UTF-8 text: save it as UTF-8") from None
    except tomllib.TOMLDecodeError as error:
        raise InputError(f"cannot read {source} as a TOML config: {error}{_cause(error, text)}") from None
    except (OSError, ValueError) as error:
        raise InputError(f"cannot read {source} as a TOML config: {error}") from None
    axes, variants = table.pop("sweep", {}), table.pop("variants", {})
    if not isinstance(axes, dict):
        raise InputError("sweep should hold tables, such as [sweep.agent]")
    if not isinstance(variants, dict) or not all(isinstance(changes, dict) for changes in variants.values()):
        raise InputError("variants should hold a table for each name, such as [variants.wide]")
    return Config(
        name=path.stem,
        values=flatten(table),
        axes={key: _axis(key, axis) for key, axis in flatten(axes).items()},
        variants={name: flatten(changes) for name, changes in variants.items()},
        parts=Parts(folders=(Path.cwd(), path.resolve().parent)),
    )


def _shipped_file(source: str) -> Path:
    """A shipped config goes by its bare name, or by its path in a checkout. Any other path means the user's file."""
    shipped = {file.stem: file for file in sorted(SHIPPED.glob("*.toml"))}
    name, path = source.lower(), Path(source)
    if path.parent == Path("configs") and not path.parent.exists():
        name = path.stem.lower()
    if name in shipped:
        return shipped[name]
    if path.stem.lower() in shipped:
        raise InputError(f"there is no file {source}. For the shipped config, give its name alone: {path.stem.lower()}")
    raise InputError(f"{source} is neither a file nor a shipped config. {suggest(path.stem, shipped)}")


def _cause(error: tomllib.TOMLDecodeError, text: str) -> str:
    """The line that was refused, and why, if it is a common slip."""
    number = re.search(r"at line (\d+)", str(error))
    line = text.split("\n")[int(number[1]) - 1 if number else -1].strip(" \t")
    bare = re.sub(_QUOTED, '""', line).partition("#")[0]
    cause = next((f"\n{cause[0].upper()}{cause[1:]}" for slip, cause in _CAUSES.items() if re.search(slip, bare)), "")
    return f"\n    {line[:200]}{cause}" if line else ""


def shipped_config(name: str) -> Config:
    """The shipped config, even where the working folder has a file of that name."""
    return read_config(SHIPPED / f"{name}.toml")


def flatten(table: Mapping[str, Any], prefix: str = "") -> dict[str, Any]:
    """Nested tables as dotted names."""
    flat: dict[str, Any] = {}
    for name, value in table.items():
        entries = flatten(value, f"{prefix}{name}.") if isinstance(value, Mapping) else {prefix + name: plain(value)}
        if twice := entries.keys() & flat.keys():
            raise InputError(f"{min(twice)} is given twice")
        flat |= entries
    return flat


def _nest(settings: Settings) -> dict[str, Any]:
    def writable(value: Any) -> Any:
        if isinstance(value, dict):
            return {name: writable(item) for name, item in value.items() if item is not None}
        return (
            [writable(item) for item in value] if isinstance(value, tuple) else show(value) if value is None else value
        )

    table: dict[str, Any] = {}
    for key, value in settings.items():
        section, _, name = key.rpartition(".")
        (table.setdefault(section, {}) if section else table)[name] = writable(value)
    return table


def _axis(key: str, values: Any) -> tuple:
    if not isinstance(values, tuple):
        raise InputError(f"the axis {key} = {show(values)} should be a list of values")
    if not values:
        raise InputError(f"the axis {key} is empty")
    return values


def parse_value(text: str) -> Any:
    """A TOML value, or else a bare word."""
    text = text.strip()
    try:
        line = f"value = {text.lower() if text in ('True', 'False') else text}"
        return plain(tomllib.loads(line, parse_float=typed_float)["value"])
    except tomllib.TOMLDecodeError:
        if text.startswith("[") and text.endswith("]"):
            return tuple(parse_value(item) for item in _split(text[1:-1]))
        return float(text) if re.fullmatch(r"-?(\.\d+|\d+\.)", text) else text


def parse_list(key: str, text: str) -> tuple:
    """Values separated by commas, where "0-9" is a range. Brackets round the whole list are optional."""
    values: list = []
    for item in _split(text):
        if ends := re.fullmatch(r"\s*(\d+)\s*-\s*(\d+)\s*", item):
            first, last = map(int, ends.groups())
            if not 0 <= last - first < MOST_RUNS:
                raise InputError(f"{key}: the range {item} should run upwards, over {MOST_RUNS:,} values at most")
            values += range(first, last + 1)
        else:
            values.append(parse_value(item))
    return values[0] if len(values) == 1 and isinstance(values[0], tuple) else tuple(values)


def _split(text: str) -> list[str]:
    """Split at the commas that are outside brackets and quotes."""
    items, depth = [""], 0
    for piece in re.findall(rf"(?<!\w)(?:{_QUOTED})|.", text, re.DOTALL):
        depth += (piece == "[") - (piece == "]")
        if piece == "," and depth == 0:
            items.append("")
        else:
            items[-1] += piece
    return [item for item in items if item.strip()]


def parse_assignments(flag: str, texts: Iterable[str]) -> dict[str, Any]:
    """The arguments of --set, as values, or of --sweep, as axes."""
    settings = {}
    for text in texts:
        key, equals, value = (part.strip() for part in text.partition("="))
        if not key or not equals:
            raise InputError(f"{flag} {text}: should be KEY=VALUE, such as agent.hidden=8")
        if key in settings:
            raise InputError(f"{flag} gives {key} twice")
        settings[key] = parse_list(key, value) if flag == "--sweep" else parse_value(value)
    return settings
