"""The explorer: one HTML file that plays recorded replays. It needs no server, network or Python."""

import base64
import html
import json
import zlib
from collections.abc import Sequence
from dataclasses import dataclass, field
from importlib.resources import files
from pathlib import Path

from acpx.plots.explorer.recording import Recorded, Recorder
from acpx.store.files import write_text


@dataclass(frozen=True)
class Explorer:
    """A notebook shows it in a frame."""

    html: str = field(repr=False)

    @classmethod
    def of(cls, title: str, runs: Sequence[Recorded], recorder: Recorder, note: str = "") -> "Explorer":
        """All text goes into the packed data, and from there into text nodes, so none of it is ever markup."""
        index = json.dumps({"title": title, "note": note, "runs": runs, "layouts": recorder.layouts}, allow_nan=False)
        page, style, *scripts = (
            files(__name__).joinpath(name).read_text("utf-8")
            for name in ("page.html", "page.css", "data.js", "drawing.js", "page.js")
        )
        data = json.dumps({"index": _text(zlib.compress(index.encode())), "arrays": list(map(_text, recorder.arrays))})
        for mark, text in {"STYLE": style, "SCRIPT": "\n".join(scripts), "DATA": data}.items():
            page = page.replace(f"/*{mark}*/", text, 1)
        return cls(page)

    def save(self, path: str | Path) -> Path:
        write_text(path := Path(path).expanduser(), self.html)
        return path

    def _repr_html_(self) -> str:
        frame = 'sandbox="allow-scripts" title="acpx explorer" style="width: 100%; height: 900px; border: 0"'
        return f'<iframe {frame} srcdoc="{html.escape(self.html)}"></iframe>'


def _text(data: bytes) -> str:
    return base64.b64encode(data).decode("ascii")
