"""A methods paragraph, written from what was run, and what is needed to run it again."""

import json
from collections.abc import Iterator

import numpy as np

from workup.report.document import Block, Paragraph, Table
from workup.report.sections.performance import repeated
from workup.report.subject import Subject
from workup.report.wording import in_words, percent, significant, who
from workup.tables.names import counted

_REPAIRS = {
    "missing-code": "codes for missing values were read as missing",
    "impossible-value": "impossible values were read as missing",
    "pooled-levels": "rare levels were pooled",
    "copied-rows": "rows that seemed to be copies were counted as one patient",
    "repeated-patients": "rows that seemed to be of one patient were grouped",
    "answered": "what the data left in doubt was settled by the investigators",
    "identifier": "identifiers were kept out of the model",
    "outcome-leak": "signs that the outcome had leaked into predictors were found",
    "no-outcome": "rows without an outcome were left out",
    "no-predictors": "rows in which every predictor was blank were left out",
    "refused-rows": "rows that could not be read were left out",
}
_DEVELOPED_UNSEEN = (
    "Workup sees only the table that it was given. State how its patients and columns were chosen, and whether "
    "values were filled in, classes rebalanced or other models tried beforehand. Any choice that was made by looking "
    "at these patients' outcomes escapes the validation, and the figures would flatter the model."
)
_ELSEWHERE_UNSEEN = (
    "Workup sees only the table that it was given. State how its patients were chosen, and whether values were "
    "filled in beforehand. Confirm that none of them helped to make the model: a small overlap goes unnoticed."
)
_RULES_UNSEEN = (
    "Confirm, and state, that the rules were written before these data were seen. Rules that were adjusted "
    "after looking at these patients escape the validation, and the figures would flatter the model."
)


def methods(subject: Subject) -> Iterator[Block]:
    parts = {"Data": _data(subject), "Model": _model(subject), "Validation": _validation(subject)}
    yield from (Paragraph(" ".join(sentences), lead=f"{name}.") for name, sentences in parts.items())
    yield Paragraph(_DEVELOPED_UNSEEN if subject.developed else _ELSEWHERE_UNSEEN, "ask", "For the authors.")
    if subject.model.rules and subject.developed and not subject.study.rules_saw_data:
        yield Paragraph(_RULES_UNSEEN, "ask", "For the authors.")
    results, study = subject.results, subject.study
    settings = "; ".join(
        f"{key} = {json.dumps(value)}" for key, value in study.model.model_dump(exclude_none=True).items()
    )
    rows = [["Seed", str(study.seed)], ["Data analysed (SHA-256, first 16 digits)", results.data_hash]]
    rows += [["Model settings", settings]] * subject.developed
    rows.append(
        ["Software", ", ".join(f"{name} {version}" for name, version in subject.details.versions.items())]
    )
    yield Table("provenance", "To run it again", ["Item", "Value"], rows)


def _data(subject: Subject) -> Iterator[str]:
    results, cohort, codes = (
        subject.results,
        subject.analysis.cohort,
        {one.code for one in subject.results.findings},
    )
    yield (
        f"We analysed {who(results)}"
        + f", from {len(cohort.centres)} centres" * (len(cohort.centres) > 1)
        + "."
    )
    if (
        standard := subject.model.use.reference_standard
        if subject.developed
        else subject.study.reference_standard
    ):
        yield f"The reference standard was: {standard.rstrip('.')}."
    if repairs := [words for code, words in _REPAIRS.items() if code in codes]:
        yield f"In an audit before any fitting, {in_words(repairs)}."
    if not any(np.isnan(values).any() for values in cohort.values):
        yield "In the rows analysed, no value of the model's predictors was missing."
    else:
        if subject.developed:
            yield from _imputation(subject)
        yield (
            "The prediction for an incomplete patient was averaged over the distribution of the missing values, given "
            "the known ones and not the outcome. Whether a value was missing was not a predictor."
        )


def _imputation(subject: Subject) -> Iterator[str]:
    results = subject.results
    yield "Rows that lacked only some predictors were kept."
    copula = "a Gaussian copula for each level of the outcome" if results.levels else "a Gaussian copula"
    too_many = subject.study.model.impute is None and any(
        one.code == "no-standard-errors" for one in results.findings
    )
    if (subject.study.model.impute == "mean" or too_many) and not results.imputations:
        yield f"In fitting, missing values were replaced by their conditional means under {copula}."
    else:
        yield f"In fitting, missing values were drawn from {copula}, given the other predictors and the outcome."
    yield "It was estimated by EM on the rows being fitted, and assumes that values are missing at random given those."
    if any(row.inference for row in results.coefficients):
        yield f"Coefficients and standard errors were pooled over {results.imputations} imputations by Rubin's rules."
    elif results.imputations:
        yield f"Coefficients were averaged over {results.imputations} imputations."


def _model(subject: Subject) -> Iterator[str]:
    results, study, record = subject.results, subject.study, subject.results.training
    if not subject.developed:
        yield f"The model was {results.method}, and had been developed earlier."
        yield (
            "It was applied with no refit."
            if results.change is None
            else "By a closed test at the 5% level we chose the least change that these patients support: none, the "
            "intercept, the intercept and slope, or a revision shrunk toward the old model. The "
            f"choice was “{results.change}”."
        )
        if study.prevalence:
            yield f"Patients were weighted to a prevalence of {percent(study.prevalence)}."
        return
    yield (
        f"We fitted {results.method}, to predict {subject.outcome} from "
        f"{counted(len(results.predictors), 'predictor')}."
    )
    if subject.panels:
        yield (
            f"These were chosen from {counted(len(subject.panels.stepwise[-1].tests), 'test')} by a "
            "forward search on the evidence "
            f"that each adds{' for its price' * subject.panels.priced}, keeping the cheapest panel within "
            f"{subject.panels.margin:g} of the {subject.skill} of all tests."
        )
    elif study.preselected:
        yield "The predictors had been chosen on these same patients."
    elif study.within:
        yield f"Only predictors within {counted(study.within, 'link')} of the diagnosis in the rules were used."
    else:
        yield "Workup made no selection among the predictors that it was given and that passed its audit."
    if any(finding.code == "rules-saw-data" for finding in results.findings):
        yield "The rules had been edited after seeing these same patients, which the validation does not allow for."
    if penalty := record.get("penalty"):
        yield f"The penalty in the final fit was {significant(penalty[0])}."
    if study.model.name == "auto" and "weights" in record:
        yield "The learners were tuned, and weighted in the blend, within each fit."
    if not penalty and any(one.code == "separation" for one in results.findings):
        yield "The outcomes were separated, so Firth's method was used."
    if study.prevalence:
        yield f"Risks were corrected to a prevalence of {percent(study.prevalence)}."
    elif results.levels:
        yield "Workup did not rebalance the classes."


def _validation(subject: Subject) -> Iterator[str]:
    results, validation = subject.results, subject.results.validation
    if not results.metrics:
        yield "The model was not validated."
    else:
        yield f"Performance was estimated by {validation.description}."
        if validation.resamples:
            together = ", and each patient's rows were kept together" * (results.rows > results.patients)
            yield f"{repeated(subject)}{together}."
        if validation.failed:
            yield f"{validation.failed:,} of {validation.resamples:,} resamples gave no model."
        measures = "R², the root mean squared and mean absolute errors, and calibration"
        if results.levels:
            within = " within folds" * (validation.method in ("cv", "centres"))
            measures = (
                f"the AUC{within}, calibration (slope, in the large, and by lowess), proper scoring rules "
                "and net benefit"
            )
        yield f"We report {measures}, against a prediction that uses no information."
        widened = f", widened {results.widening:g} times for the overlap between resamples" * (
            results.widening > 1
        )
        yield f"95% intervals are from influence functions with the patient as the unit{widened}."
        if results.levels:
            yield "Those of proportions are Wilson's, for the effective number of patients."
    if results.untested and results.untested.metrics:
        yield "Since the tested and untested differed, every patient was also predicted from the history alone."
    if groups := list(dict.fromkeys(subject.label(group.by) for group in results.groups)):
        yield f"Results are also given by {in_words(groups)}."
    if results.rival:
        yield f"The model was compared with {results.rival.column} on the same patients."
    if thorough := results.thorough:
        if thorough.instability:
            yield f"Instability was measured over {thorough.instability.refits} bootstrap refits."
        if thorough.points:
            yield f"A points score was derived by Sullivan's method, and validated by {thorough.validation}."
    yield f"The analysis used Workup {results.workup}."
