"""Which sections a report has, and in what order."""

from workup.audit.check import Check
from workup.core.questions import Objection, in_words, objections_among
from workup.evidence.characteristics import Column, characteristics, described_part
from workup.report.cells import count, count_of
from workup.report.document import Document, Table, Verdict, section
from workup.report.sections import (
    case_mix,
    equation,
    gaps,
    groups,
    learners,
    methods,
    panels,
    patients,
    performance,
    points,
    predictors,
    rules,
    sample_size,
    stability,
    thresholds,
    tripod,
    untested,
    update,
)
from workup.report.sections.verdict import verdict, worries
from workup.report.subject import Subject
from workup.tables.names import counted
from workup.version import __version__

_GENRES = {
    "fit": "Development of a prediction model",
    "panel": "Choice of tests",
    "validate": "External validation",
    "update": "Update of a prediction model",
}


def model_document(subject: Subject) -> Document:
    results, details, study = subject.results, subject.details, subject.study
    outcomes = {f"{results.outcome} = {level}": total for level, total in results.levels.items()}
    flow = patients.flow_and_findings(
        details.rows_read, results.rows, results.patients, outcomes, results.findings
    )
    sections = [
        *section("patients", "Patients and findings", flow),
        *section(
            "characteristics",
            "Characteristics",
            patients.characteristics(details.characteristics, results.rows),
        ),
        *section("case-mix", "Case mix", case_mix.case_mix(subject)),
        *section("gaps", "Filled gaps", gaps.filled_gaps(subject)),
        *section("sample-size", "Sample size", sample_size.sample_size(subject)),
        *section("panels", "Which tests to keep", panels.panels(subject)),
        *section("update", "The update", update.update(subject)),
        *section("comparison", "Models compared", learners.comparison(subject)),
        *section("performance", "Performance", performance.performance(subject)),
        *section("untested", "The tested and the untested", untested.untested(subject)),
        *section("thresholds", "Thresholds", thresholds.thresholds(subject)),
        *section(
            "subgroups",
            "Subgroups" + " and centres" * bool(subject.analysis.cohort.centres),
            groups.groups(subject),
        ),
        *section("stability", "Stability", stability.stability(subject)),
        *section("predictors", "Predictors", predictors.predictors(subject)),
        *section("training", "Training", learners.training(subject)),
        *section("rules", "The rules", rules.rules(subject)),
        *section("model", "The model", equation.published(subject)),
        *section("points", "Points score", points.points(subject)),
        *section("pca", "Principal components", panels.principal_components(subject)),
        *section("methods", "Methods", methods.methods(subject)),
    ]
    sections += section("tripod", "TRIPOD+AI checklist", tripod.checklist(subject, sections))
    footer = [f"Data: {study.credit}"] * bool(study.credit)
    footer += [f"The model's data: {subject.model.credit}"] * bool(
        subject.model.credit and not subject.developed
    )
    footer.append(f"Workup {results.workup}; seed {study.seed}; data {results.data_hash}.")
    title = study.title or f"Predicting {subject.outcome}"
    return Document(_GENRES[results.task], title, verdict(subject), sections, footer)


def check_document(check: Check) -> Document:
    about, study, rows = check.description, check.study, check.description["rows"]
    columns = [one | {"rows": rows} for one in about["columns"] if one["role"] == "predictor"]
    outcome: Column = next((one for one in about["columns"] if one["role"] == "outcome"), {})
    if check.cohort and check.cohort.variables:
        columns = characteristics(described_part(check.cohort))
    outcomes = {f"{study.outcome} = {level}": total for level, total in outcome.get("levels", {}).items()}
    flow = patients.flow_and_findings(about["rows_read"], rows, about["patients"], outcomes, check.findings)
    uses = [
        [
            one["name"],
            one["role"].replace("-", " "),
            one["type"],
            count(one["distinct"]),
            count_of(one["missing"], rows),
        ]
        for one in about["columns"]
    ]
    size = about["sample_size"]
    sections = [
        *section("patients", "Patients and findings", flow),
        *section("characteristics", "Characteristics", patients.characteristics(columns, rows)),
        *section("groups", "The outcome by group", patients.outcome_by(about["outcome_by"], outcome)),
        *section(
            "sample-size",
            "Sample size",
            sample_size.size_to_develop(about["patients"], **size) if size else (),
        ),
        *section(
            "columns",
            "Columns",
            [Table("columns", "Every column", ["Column", "Use", "Type", "Distinct", "Missing"], uses)],
        ),
    ]
    concerns = worries([one for one in check.findings if not isinstance(one, Objection)])
    tone, headline = "sound", "The audit found nothing that should stop a fit."
    if check.objection:
        tone, headline, concerns = (
            "bad",
            "A fit would stop on these data.",
            [*(in_words([one]) for one in objections_among(check.findings)), *concerns],
        )
    elif concerns:
        tone, headline = "doubtful", "A model can be fitted, but read these cautions first."
    answers = [
        (
            "Data",
            f"{counted(about['patients'], 'patient')} and {counted(len(about['predictors']), 'predictor')}.",
        ),
        (
            "Outcome",
            f"{outcome['label']} ({study.kind})."
            if outcome
            else "None was named, so leaks were not looked for.",
        ),
    ]
    footer = [f"Data: {study.credit}"] * bool(study.credit) + [f"Workup {__version__}."]
    return Document(
        "Check of the data",
        study.title or about["source"],
        Verdict(tone, headline, answers, concerns),
        sections,
        footer,
    )
