"""The sections of a report that are about van Dartel et al.: their Figure 3, their claims, and the ceilings."""

from collections.abc import Mapping

import pandas as pd

from acpx.analysis.verdicts import CANNOT_TELL
from acpx.models.falling_objects.ceilings import WITHOUT_MEMORY, ceilings, command_for, proofs_of_feedback
from acpx.models.falling_objects.claims import claims_of
from acpx.models.falling_objects.figures import success_by_occlusion
from acpx.plots.document import Document
from acpx.settings.errors import InputError
from acpx.settings.spec import Spec
from acpx.store.record import Record

ABOUT_CLAIMS = """\
Each claim of van Dartel et al. that these runs can test has one statistic, fixed in advance, or one for each of its
parts. Differences are in correct trials, pooled over the occlusion times (ot) between none and all. Intervals are 95%,
over repeats; that of 7c allows for its being the largest of many rises.
A claim holds if its whole interval passes the test, and does not hold if none of it does."""
ABOUT_TIMING = """\
Claim 7a is why `task.timing` is `act_first` by default, so it is no independent test. Compare `fall_first`."""
ABOUT_DOUBT = '"Cannot tell" means that these repeats leave the interval too wide. A larger `--repeats` adds to them.'
PAPERS_CONTROLLERS = ["p", "mlp", "rnn"]


def add_results(report: Document, label: str, runs: pd.DataFrame, records: Mapping[str, Record]) -> None:
    """The paper is named only if the runs take up its question, with its controllers."""
    spec = records[runs["run"].iloc[runs["occlusion"].argmax()]].run.spec
    try:
        limits = ceilings(spec, memoryless=True, quick_at=sorted(set(runs["occlusion"])))
    except InputError:  # A random world, or one too large.
        limits = None
    theirs = runs[runs["controller"].isin(PAPERS_CONTROLLERS)]
    of_the_paper = theirs["feedback"].nunique() > 1 or theirs["occlusion"].nunique() > 1
    caption = "Success of the champions" + (", as in Figure 3 of van Dartel et al." if of_the_paper else ".")
    report.figure("success", label, caption, success_by_occlusion, runs, limits)
    if limits is not None:
        with report.section("### Ceilings"):
            _add_ceilings(report, runs, limits, spec)
    if of_the_paper and len(claims := claims_of(runs, records)):
        report.add("### The paper's claims", ABOUT_CLAIMS)
        report.verdicts(claims)
        report.add(*([ABOUT_DOUBT] if CANNOT_TELL in set(claims["verdict"]) else []))
        report.add(*([ABOUT_TIMING] if "7a" in set(claims["claim"]) else []))


def _add_ceilings(report: Document, runs: pd.DataFrame, limits: pd.DataFrame, spec: Spec) -> None:
    if limits.shape[1] > 2:
        report.add("The most correct trials that a robot can reach.")
        report.table(limits)
    if not (runs["controller"].isin(WITHOUT_MEMORY) & (runs["feedback"] != "none")).any():
        return
    if "memoryless" not in limits:
        report.add("For the ceilings that take longer, run this and then `acpx report` again:")
        report.add(f"    {command_for(spec)}")
    elif len(proofs := proofs_of_feedback(runs, limits)):
        report.add("Here feedback is **proved** to help: without it, no `p` or `mlp` can pass the memoryless ceiling.")
        report.table(proofs)
    else:
        report.add("No `p` or `mlp` here passes the memoryless ceiling, which would prove that feedback helps.")
