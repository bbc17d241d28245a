"""The sections of a report that are about van Dartel et al.: their Figure 3, their claims, and the ceilings."""

from collections.abc import Mapping

import pandas as pd

from acpx.models.falling_objects.ceilings import ceilings, command_for, proofs_of_feedback
from acpx.models.falling_objects.claims import claims_of
from acpx.models.falling_objects.figures import success_by_occlusion
from acpx.plots.document import Document
from acpx.settings.errors import InputError
from acpx.store.record import Record

ABOUT_CLAIMS = """\
Each claim of van Dartel et al. that these runs can test has one statistic, fixed in advance, or one for each of its
parts. Differences are in correct trials, pooled over the occlusion times (ot) between none and all. Intervals are 95%,
over repeats; that of 7c allows for its being the largest of many rises.
A claim holds if its whole interval passes the test, and does not hold if none of it does."""
ABOUT_TIMING = """\
Claim 7a is why `task.timing` is `act_first` by default, so it is no independent test. Compare `fall_first`."""


def add_results(report: Document, label: str, runs: pd.DataFrame, records: Mapping[str, Record]) -> None:
    spec = records[runs["run"].iloc[runs["occlusion"].argmax()]].run.spec
    try:
        limits = ceilings(spec, memoryless=True, quick_at=sorted(set(runs["occlusion"])))
    except InputError:  # A random world, or one too large.
        limits = None
    caption = "Success of the champions, as in Figure 3 of van Dartel et al."
    report.figure("success", label, caption, success_by_occlusion, runs, limits)
    if len(claims := claims_of(runs, records)):
        report.add("### The paper's claims", ABOUT_CLAIMS)
        report.verdicts(claims)
        if "7a" in set(claims["claim"]):
            report.add(ABOUT_TIMING)
    if limits is None:
        return
    report.add("### Ceilings")
    if limits.shape[1] > 2:
        report.add("The most correct trials that a robot can reach.")
        report.table(limits)
    if "memoryless" not in limits:
        report.add(
            "For the ceilings that take longer, run this and then `acpx report` again:", f"    {command_for(spec)}"
        )
    elif len(proofs := proofs_of_feedback(runs, limits)):
        report.add("Here feedback is **proved** to help: without it, no `p` or `mlp` can pass the memoryless ceiling.")
        report.table(proofs)
    else:
        report.add("No `p` or `mlp` here passes the memoryless ceiling, which would prove that feedback helps.")
