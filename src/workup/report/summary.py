"""A fit in a few plain lines, for a terminal."""

from textwrap import fill

from workup.evidence.analysis import Analysis
from workup.report.wording import cohort_sentence, metric_rows


def summary_text(analysis: Analysis, width: int = 100) -> str:
    results = analysis.results
    lines = [fill(cohort_sentence(results), width), fill(f"Model: {results.method}.", width)]
    if results.findings:
        lines += ["", "Assumed or found:"]
        lines += [
            fill(one.message, width, initial_indent="- ", subsequent_indent="  ") for one in results.findings
        ]
    rows = [row for row in metric_rows(results) if row.name in analysis.model.kind.headline]
    if rows:
        failed = f" ({results.validation.failed} failed)" * bool(results.validation.failed)
        lines += ["", f"Validated by {results.validation.description}{failed}:"]
        table = [("", "Estimate", "95% interval", "No information")]
        table += [(row.label, row.estimate, row.interval, row.baseline) for row in rows]
        widths = [max(map(len, column)) for column in zip(*table, strict=True)]
        lines += ["  " + "   ".join(map(str.ljust, cells, widths)).rstrip() for cells in table]
        if results.events is not None:
            lines.append(f"  A patient is called positive at a risk of {100 * results.threshold:g}% or more.")
    return "\n".join(lines).replace("−", "-")
