"""Comparing the runs of one or more results folders."""

from collections.abc import Sequence
from dataclasses import replace
from functools import partial
from pathlib import Path
from typing import Any

import pandas as pd
from filelock import FileLock

from acpx.analysis.comparison import briefly, column_of, compare
from acpx.analysis.results import Results
from acpx.settings.errors import InputError
from acpx.store.files import OwnFiles
from acpx.store.folder import Folder
from acpx.store.record import Record
from acpx.store.tables import to_csv


def joint_summary(studies: Sequence[Results], by: str) -> pd.DataFrame:
    """One summary of the finished runs, with their `folder`. Unless folders are compared, a run counts once."""
    if len({type(study) for study in studies}) != 1:
        raise InputError("give one or more folders, all of one kind of study")
    kept: dict[tuple, tuple[str, Record]] = {}
    for name, study in zip(folder_names(studies), studies, strict=True):
        for record in (record for record in study._records.values() if record.finished):
            key = (name if by == "folder" else "", record.run.fingerprint, record.allowed)
            first, earlier = kept.setdefault(key, (name, record))
            if earlier.facts.get("success") != record.facts.get("success"):
                raise InputError(f"{first} and {name} have different results for {record.run.name}: compare by folder")
    if not kept:
        raise InputError("there is no finished run to compare")
    # A summary of them all tells a setting that is off from one that does not apply. Names need not be distinct.
    records = [replace(one, run=replace(one.run, name=str(n))) for n, (_, one) in enumerate(kept.values())]
    summary, sources = studies[0]._summary_of(records), list(kept.values())
    own = [sources[int(number)] for number in summary["run"]]
    return summary.assign(run=[record.run.name for _, record in own], folder=[name for name, _ in own])


def folder_names(studies: Sequence[Results]) -> list[str]:
    """As much of the end of each path as tells them apart."""
    paths = [(study.folder or Path(f"study {number}")).resolve() for number, study in enumerate(studies, 1)]
    for length in range(1, max(len(path.parts) for path in paths) + 1):
        if len(set(names := ["/".join(path.parts[-length:]) for path in paths])) == len(paths):
            return names
    raise InputError("a folder is given twice")


def compare_studies(studies: Sequence[Results], by: str, baseline: Any, out: Path | None) -> pd.DataFrame:
    """With `out`, a path without a suffix, it also writes the table as CSV and Markdown, and the figure."""
    summary, design = joint_summary(studies, by), studies[0].design()
    by = column_of(summary, by, design)
    if by == "folder" and baseline is not None:  # It may be given as the folder was.
        named = zip(studies, folder_names(studies), strict=True)
        same = (name for study, name in named if study.folder and study.folder.resolve() == Path(baseline).resolve())
        baseline = next(same, baseline)
    table = compare(summary, by, baseline, design)
    if out is not None:
        from acpx.plots.contrasts import ABOUT_CONTRASTS, comparison
        from acpx.plots.document import draw, markdown_table

        own, lock = _guards(studies, out)
        files = {suffix: out.with_name(f"{out.name}.{suffix}") for suffix in ("csv", "md", "png", "pdf")}
        own.require_free(*files.values())
        with lock:
            own.write_text(files["csv"], to_csv(table))
            own.write_text(files["md"], f"{markdown_table(briefly(table))}\n\n{ABOUT_CONTRASTS}\n")
            draw(out, partial(comparison, baseline=baseline, design=design), summary, by, write=own.write)
    return table


def _guards(studies: Sequence[Results], out: Path) -> tuple[OwnFiles, FileLock]:
    """Those of the results folder that it lies in, or else of its own folder."""
    inside = [study.folder for study in studies if study.folder and out.is_relative_to(study.folder)]
    folder = Folder(inside[0] if inside else out.parent)
    if inside:
        folder.check_writable()
    (folder.path / ".locks").mkdir(parents=True, exist_ok=True)
    return folder.own, folder.lock("comparison")
