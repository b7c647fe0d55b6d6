"""`workup check`"""

from json import dumps
from pathlib import Path
from typing import Annotated, Any

import typer

from workup.cli import options
from workup.cli.folder import tell_what_was_kept, try_folder
from workup.cli.options import option
from workup.cli.terminal import emit, progress_display, say, show_table
from workup.core.questions import Unsettled
from workup.errors import WorkupError

_LEVELS_SHOWN = 8
_BARS = "_▁▂▃▄▅▆▇█"


def check(
    context: typer.Context,
    source: options.Source,
    write: Annotated[
        Path | None, typer.Option(help="Write a study file to edit.", metavar="FILE", show_default=False)
    ] = None,
    out: Annotated[
        Path | None, typer.Option(help="Write a report to this folder.", metavar="DIR", show_default=False)
    ] = None,
    outcome: options.Outcome = None,
    kind: options.Kind = None,
    positive: options.Positive = None,
    levels: options.Levels = None,
    by: Annotated[
        str | None, option("Outcome", "Show it by these columns; else by sex and age.", "LIST")
    ] = None,
    patient: options.Patient = None,
    centre: options.Centre = None,
    ignore: options.Ignore = None,
    keep: options.Keep = None,
    missing: options.Missing = None,
    answer: options.Answer = None,
    columns: options.Columns = None,
    sheet: options.Sheet = None,
    encoding: options.Encoding = None,
    decimal: options.Decimal = None,
    header_row: options.HeaderRow = None,
    png: options.Png = False,
    json: options.Json = False,
) -> None:
    """Read the data, describe them and look for what would spoil a model."""
    own = ("source", "write", "out", "png", "json")
    flags = {name: value for name, value in context.params.items() if name not in own}
    if png and not out:
        raise WorkupError("--png writes the report's figures, so it needs --out DIR.")
    with progress_display("Reading"):
        from workup import api

        kept = try_folder(out, "check", source, flags, png) if out else None
        try:
            checked = api.check(source, **flags)
        except Unsettled as unsettled:
            if json:
                emit(dumps(unsettled.to_dict(), indent=1, ensure_ascii=False) + "\n")
            raise
    if write:
        checked.write(write)
    report = out and checked.save(out, png=png)
    tell_what_was_kept(kept)
    if json:
        emit(checked.to_json())
    else:
        _show(checked.description)
    if write:
        say(f"\nStudy file: {write}", aside=json)
    if report:
        say(f"\nReport: {report}", aside=json)
    if checked.objection:
        raise WorkupError(f"A fit would stop here.\n{checked.objection}")


def _show(description: dict[str, Any]) -> None:
    from workup.tables.names import counted

    counts = [
        counted(description[name], noun) for name, noun in (("rows_read", "row"), ("patients", "patient"))
    ]
    counts.append(counted(len(description["predictors"]), "predictor"))
    say(f"{description['source']}: {', '.join(counts)}.")
    if description["outcome"] is None:
        say("Name the outcome with --outcome to check for leaks and for the size of the sample.")
    show_table(
        ["Column", "Use", "Type", "Distinct", "Missing", "Values: median (quartiles), range"],
        [
            [
                _heading(column),
                column["role"].replace("-", " "),
                column["type"],
                f"{column['distinct']:,}",
                _share(column["missing"], description["rows"]) if column["missing"] else "",
                _values(column),
            ]
            for column in description["columns"]
        ],
    )
    for breakdown in description["outcome_by"]:
        show_table(
            [breakdown["column"], "Rows", description["outcome"]],
            [
                [group["group"], f"{group['rows']:,}", _values(group["outcome"])]
                for group in breakdown["groups"]
            ],
        )
    # What stops a fit is told last, with its answers.
    if told := [
        one for one in description["findings"] if one["message"] not in (description["objection"] or "")
    ]:
        show_table(["Finding", "What was seen and done"], [[one["code"], one["message"]] for one in told])
    elif not description["objection"]:
        say("\nThe audit found nothing to report.")
    if description["outcome"]:
        say(
            "\nThe audit cannot know when a test was done: --ignore whatever is recorded after the diagnosis."
        )


def _heading(column: dict[str, Any]) -> str:
    name, label, unit = column["name"], column["label"], column["unit"]
    return f"{name}{f' ({unit})' * (unit not in name)}{f': {label}' * (label != name)}"


def _share(count: int, total: int) -> str:
    share = f"{count / total:.0%}"
    if 0 < count < total:
        share = {"0%": "<1%", "100%": ">99%"}.get(share, share)
    return f"{count:,} ({share})"


def _values(column: dict[str, Any]) -> str:
    if "levels" in column:
        total = sum(column["levels"].values())
        shown = [f"{level}: {_share(count, total)}" for level, count in column["levels"].items()]
        return "; ".join(shown[:_LEVELS_SHOWN] + ["..."] * (len(shown) > _LEVELS_SHOWN))
    if "median" not in column:
        return ""
    low, q1, median, q3, high = (
        format(column[name], ",.0f" if 1000 <= abs(column[name]) < 1e12 else ".4g")
        for name in ("min", "q1", "median", "q3", "max")
    )
    counts = column["histogram"]["counts"]
    bars = "".join(_BARS[-(-count * 8 // max(counts))] for count in counts)
    return f"{median} ({q1} to {q3}), {low} to {high} {bars}"
