"""`workup rules`"""

from pathlib import Path
from typing import Annotated, Any

import typer

from workup.cli import options
from workup.cli.rules_display import show_check, show_graph, show_trace
from workup.cli.terminal import emit, progress_display, say
from workup.errors import WorkupError
from workup.overwriting import rewriting, spare
from workup.progress import tell

rules_app = typer.Typer(no_args_is_help=True, help="Check, run, draw, import and extract a doctor's rules.")

Rules = Annotated[Path, typer.Argument(help="A rules file.", show_default=False)]
MaybeData = Annotated[Path | None, typer.Argument(help="A data file, or a study.toml.", show_default=False)]


def _out(text: str) -> Any:
    return typer.Option(help=text, metavar="FILE", show_default=False)


def _flags(context: typer.Context) -> dict[str, Any]:
    own = ("rules", "data", "out", "row", "json")
    return {name: value for name, value in context.params.items() if name not in own}


@rules_app.command()
def check(
    context: typer.Context,
    rules: Rules,
    data: MaybeData = None,
    outcome: options.Outcome = None,
    kind: options.Kind = None,
    positive: options.Positive = None,
    levels: options.Levels = None,
    patient: options.Patient = None,
    ignore: options.Ignore = None,
    keep: options.Keep = None,
    missing: options.Missing = None,
    answer: options.Answer = None,
    columns: options.Columns = None,
    sheet: options.Sheet = None,
    encoding: options.Encoding = None,
    decimal: options.Decimal = None,
    header_row: options.HeaderRow = None,
    json: options.Json = False,
) -> None:
    """Look for faults in the rules and, given data, see whether the patients bear each one out."""
    with progress_display():
        from workup import api
        from workup.rules.problems import RulesError

        checked = api.check_rules(rules, data, **_flags(context))
    if json:
        emit(checked.to_json())
    if checked.errors:
        raise RulesError(checked.source, checked.errors)
    if not json:
        show_check(checked)


@rules_app.command()
def run(
    context: typer.Context,
    rules: Rules,
    data: options.Source,
    out: Annotated[Path | None, _out("A .csv, .xlsx or .parquet file to write.")] = None,
    row: Annotated[
        int | None,
        typer.Option(help="Explain the patient in this row of the spreadsheet.", show_default=False),
    ] = None,
    outcome: options.Outcome = None,
    patient: options.Patient = None,
    ignore: options.Ignore = None,
    keep: options.Keep = None,
    missing: options.Missing = None,
    answer: options.Answer = None,
    columns: options.Columns = None,
    sheet: options.Sheet = None,
    encoding: options.Encoding = None,
    decimal: options.Decimal = None,
    header_row: options.HeaderRow = None,
    json: options.Json = False,
) -> None:
    """Draw the rules' conclusions: CSV on standard output, a row for each patient."""
    with progress_display():
        from pydantic_core import to_json

        from workup import api
        from workup.study.file import load_study
        from workup.tables.write import check_table_path, csv_pieces, write_table

        if out:
            _, patients = load_study(data)
            if out.resolve() in (rules.resolve(), patients.resolve()):
                raise WorkupError(f"--out would overwrite {out}, which is being read. Choose another name.")
            check_table_path(out)
        result = api.run_rules(rules, data, **_flags(context))
        why = None if row is None else result.why(row)
        if out or not why:
            table = result.table()
        if out:
            tell("Writing")
            write_table(table, out)
    if why and json:
        emit(to_json(why, indent=1).decode() + "\n")
    elif why:
        show_trace(why)
    elif json:
        emit(table.write_json() + "\n")
    elif not out:
        for piece in csv_pieces(table):
            emit(piece)
    for finding in result.findings:
        say(finding.message, aside=True)
    for problem in result.problems:
        say(problem.told(rules.name), aside=True)


@rules_app.command()
def graph(
    context: typer.Context,
    rules: Rules,
    data: MaybeData = None,
    out: Annotated[Path | None, _out("An .svg file to draw it in.")] = None,
    outcome: options.Outcome = None,
    columns: options.Columns = None,
    sheet: options.Sheet = None,
    encoding: options.Encoding = None,
    decimal: options.Decimal = None,
    header_row: options.HeaderRow = None,
    json: options.Json = False,
) -> None:
    """Show how columns lead through facts to the diagnosis, and how far each is from it."""
    with progress_display():
        from workup import api
        from workup.expert.graph import check_graph_path

        if out:
            check_graph_path(out)
        result = api.graph_rules(rules, data, **_flags(context))
        if out:
            result.save(out)
        text, distances = (result.to_json(), {}) if json else ("", result.distances())
    if json:
        emit(text)
    else:
        show_graph(result, distances)
        say(f"\nPicture: {out}" if out else "\nTo draw it, add --out graph.svg.")


@rules_app.command()
def extract(
    model: options.ModelFile, out: Annotated[Path | None, _out("The rules file to write.")] = None
) -> None:
    """Write the rules as a trained KBANN network has revised them, on standard output."""
    if out:
        spare(out, "rules")
    with progress_display("Extracting the rules"):
        from workup import api

        extraction = api.extract_rules(model)
    if out:
        with rewriting(out, "rules") as draft:
            draft.write_text(extraction.text, encoding="utf-8", newline="\n")
    else:
        emit(extraction.text)
    say(repr(extraction), aside=not out)


@rules_app.command("import")
def import_(
    workbook: Annotated[
        Path, typer.Argument(help="With a sheet of facts and one of rules.", show_default=False)
    ],
    out: Annotated[Path | None, _out("The rules file to write.")] = None,
    facts_sheet: Annotated[str, typer.Option(help="Its name or number.", metavar="NAME")] = "facts",
    rules_sheet: Annotated[str, typer.Option(help="Its name or number.", metavar="NAME")] = "rules",
) -> None:
    """Turn a workbook into a rules file, on standard output."""
    with progress_display():
        from workup import api

        text = api.import_rules(workbook, out, facts_sheet=facts_sheet, rules_sheet=rules_sheet)
    if out:
        say(f"Wrote {out}. Check it next, with: workup rules check")
    else:
        emit(text)
