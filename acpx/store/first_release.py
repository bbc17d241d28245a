"""Which files of a results folder acpx 0.1.0 wrote. It left no receipts, so they are known by name and contents."""

import re
from collections.abc import Iterator
from pathlib import Path

_FIGURE = "success|learning-curves|final-red-by|box|probabilities|states-and-actions|entropy"
_REPLAY = r"trial-\d+|outcomes|steps|weights|network|prediction|lesions|representation|transitions"
_NAMES = re.compile(
    rf"report\.md|summary\.csv|config\.toml|asked\.json|figures/({_FIGURE})[a-z0-9-]*\.(png|pdf)"
    rf"|replays/[a-z0-9-]+-[0-9a-f]{{8}}/({_REPLAY})\.(png|pdf|gif|csv)"
    r"|evaluations/[a-z0-9-]*[0-9a-f]{8}/(evaluation\.csv|success-by-[a-z0-9-]+\.(png|pdf))"
)
_CONTENTS = {
    "report.md": rb"\A# (Evolved robots|Pigeons in the Skinner box)\r?\n",
    "summary.csv": rb"\Arun,(controller,feedback|model,pigeon),",
    "config.toml": rb"\A[^#]*\Z",
    ".png": rb"Matplotlib",
    ".pdf": rb"Matplotlib",
}


def files_of_first_release(folder: Path) -> Iterator[Path]:
    report = folder / "report.md"
    shown = report.read_bytes() if report.is_file() and _has_usual_contents(report) else b""
    for pattern in ("*", "figures/*", "replays/*/*", "evaluations/*/*"):
        for path in folder.glob(pattern):
            named = _NAMES.fullmatch(path.relative_to(folder).as_posix()) and path.is_file()
            linked = pattern != "figures/*" or f"](figures/{path.stem}.png)".encode() in shown
            if named and linked and _has_usual_contents(path):
                yield path


def _has_usual_contents(path: Path) -> bool:
    with path.open("rb") as file:
        return bool(re.search(_CONTENTS.get(path.name) or _CONTENTS.get(path.suffix, b""), file.read(10_000_000)))
