"""The model in a form to publish: its equation, coefficients, forest plot and nomogram."""

import math
from collections.abc import Iterator, Sequence
from itertools import groupby

from workup.evidence.equation import Term, is_intercept
from workup.evidence.metric import Interval
from workup.evidence.nomogram import nomogram
from workup.learners.linear import Discriminants, Linear
from workup.model.coefficients import Coefficient
from workup.report.cells import BLANK, fixed, number, ratio_estimate
from workup.report.diagrams.intervals import Row, interval_plot
from workup.report.diagrams.nomogram import nomogram_picture
from workup.report.document import Block, Cell, Formula, Label, Number, Paragraph, Picture, Table
from workup.report.subject import Subject
from workup.report.wording import MOST_LEVELS_NAMED, p_value, plain, significant

_MOST_TERMS, _MOST_DRAWN, _MOST_MARKS = 80, 40, 50
_DIGITS, _MOST_ABREAST = 6, 7
_EXAGGERATED = " The predictors were chosen on these patients, which exaggerates their effects."
Lines = Sequence[tuple[Coefficient, Term]]


def published(subject: Subject) -> Iterator[Block]:
    results, predictor = subject.results, subject.model.fitted.predictor
    if not subject.developed:
        return
    if not results.coefficients:
        yield Paragraph(
            "This model has no short equation. It is published by sharing model.workup, which holds every parameter "
            "and no patient. For an equation and a nomogram, fit with --model regression and no rules."
        )
        return
    lines = list(zip(results.coefficients, subject.details.equation, strict=True))
    summed = [["score = the intercept + the sum of each coefficient × its term"]]
    brief = len(lines) <= _MOST_TERMS and subject.kind.n_levels <= MOST_LEVELS_NAMED
    yield Formula([*(_equations(subject, lines) if brief else summed), [_to_prediction(subject)]])
    yield Paragraph(" ".join(_reading_notes(subject)), "note")
    yield _table(subject, lines)
    if results.knots:
        knots: list[Sequence[Cell]] = [
            [name, *(Number(plain(knot, _DIGITS), {"": knot}) for knot in own)]
            for name, own in results.knots.items()
        ]
        yield Table("knots", "The splines' knots", ["Predictor", *map(str, range(1, len(knots[0])))], knots)
    if isinstance(predictor, Linear):
        yield from _forest(subject, lines)
        marks = sum(max(len(variable.levels), 2) for variable in subject.model.variables)
        if brief and subject.kind.n_slopes == 1 and marks <= _MOST_MARKS:
            levels = subject.model.outcome.levels
            names = (
                [f"Risk of {event}" for event in subject.kind.event_names(levels)] if levels[2:] else ["Risk"]
            )
            yield nomogram_picture(
                nomogram(subject.model), names if levels else [subject.outcome], bool(levels)
            )


def _equations(subject: Subject, lines: Lines) -> Iterator[list[str]]:
    def terms(equation: str) -> list[str]:
        return [
            f"{'−' if row.coefficient < 0 else '+'} {plain(abs(row.coefficient), _DIGITS)}"
            + (
                ""
                if is_intercept(row)
                else f" × {row.term}"
                if row.term.rstrip("'") in subject.variables
                else f" × [{row.term}]"
            )
            for row, _ in lines
            if row.equation == equation
        ]

    for equation in dict.fromkeys(
        row.equation for row, _ in sorted(lines, key=lambda line: bool(line[0].equation))
    ):
        first, *rest = terms(equation)
        first = first.removeprefix("+ ").replace("− ", "−", 1)
        shared = ["+ score"] if equation and terms("") else []
        yield [f"score({equation}) =" if equation else "score =", first, *rest, *shared]


def _to_prediction(subject: Subject) -> str:
    outcome = subject.model.outcome
    if isinstance(subject.model.fitted.predictor, Discriminants):
        return "P(level) = exp(score(level)) / the sum of exp(score) over the levels"
    return {
        "binary": "risk = 1 / (1 + exp(−score))",
        "ordinal": "P(a grade or above) = 1 / (1 + exp(−score(that grade or above)))",
        "categorical": "P(level) = exp(its score) / (1 + the sum of all exp(score)); the first level's score is 0",
        "continuous": f"{subject.outcome} = score" + f", in {outcome.unit}" * bool(outcome.unit),
    }[outcome.kind]


def _reading_notes(subject: Subject) -> Iterator[str]:
    results = subject.results
    yield "Numbers are in their original units."
    if any(variable.levels for variable in subject.model.variables):
        yield "[name = level] is 1 if that holds, and otherwise 0."
    if results.knots:
        yield "Terms with primes are restricted cubic splines in Harrell's basis, scaled as in R's rms."
    if any(row.variable is None and not is_intercept(row) for row in results.coefficients):
        yield (
            "The score of the rules has soft thresholds and needs the model file, and the other coefficients are "
            "only what remains beside it. For an equation to work by hand, fit without the rules."
        )
    if subject.model.fitted.floor is not None:
        yield "The quantity was never negative, so a score below 0 is given as 0."
    if subject.study.prevalence:
        yield "The intercept allows for the stated prevalence."
    if "shrinkage" in results.training:
        yield (
            "These are the discriminant functions; correlations were shrunk by "
            f"{results.training['shrinkage'][0]:.0%}."
        )


def _table(subject: Subject, lines: Lines) -> Table:
    results, ratios = subject.results, bool(subject.kind.ratio_name)
    wald, rows = any(row.inference for row, _ in lines), list[Sequence[Cell]]()
    several = subject.kind.n_slopes > 1 or "shrinkage" in results.training
    order = list(dict.fromkeys(row.equation for row, _ in lines))
    for equation, members in groupby(
        sorted(lines, key=lambda line: order.index(line[0].equation)), lambda line: line[0].equation
    ):
        rows += [[equation]] * several
        for row, term in members:
            about = _about(subject, row) or row.equation * (not several)
            cells: list[Cell] = [
                Label(row.term, about, several),
                number(row.coefficient, 4),
                fixed(term.standardised),
            ]
            if it := row.inference:
                figure = (
                    (it.odds_ratio, it.odds_ratio_low, it.odds_ratio_high)
                    if ratios
                    else (it.estimate, it.low, it.high)
                )
                shown = ratio_estimate(Interval(*figure)) if figure[0] is not None else BLANK
                cells += [number(it.se, 2), shown, Number(p_value(it.p), {"": it.p})]
            elif wald:
                cells += [BLANK, Number("not estimable", {"": None}), BLANK]
            rows.append(cells)
    note = (
        "Standardised coefficients are for one SD of the "
        f"term{'' if ratios else ', in SDs of the outcome'}; only they can be ranked."
    )
    if penalty := results.training.get("penalty"):
        note += (
            f" A ridge penalty of {significant(penalty[0])} shrinks them, which makes predictions better but Wald "
            "intervals invalid; for those, fit with --penalty 0."
        )
    if results.imputations:
        note += f" The last three columns are pooled over {results.imputations} imputations by Rubin's rules."
    if subject.chosen_on_these:
        note += _EXAGGERATED
    if several and not wald and len(order) <= _MOST_ABREAST:
        # The equations share their terms, so they can stand side by side.
        abreast: dict[str, list[Cell]] = {}
        for row, term in lines:
            raw, scaled = number(row.coefficient, 4), fixed(term.standardised)
            cell = Number(
                raw.text + f" ({scaled.text})" * bool(scaled.text),
                {"": row.coefficient, "standardised": term.standardised},
            )
            abreast.setdefault(row.term, [Label(row.term, _about(subject, row))]).append(cell)
        return Table(
            "coefficients", "Coefficients (and standardised)", ["Term", *order], [*abreast.values()], note
        )
    inference = ["Standard error", f"{'Odds ratio' if ratios else 'Estimate'} (95% interval)", "P"]
    return Table(
        "coefficients", "Coefficients", ["Term", "Coefficient", "Standardised", *inference * wald], rows, note
    )


def _about(subject: Subject, row: Coefficient) -> str:
    if not (variable := subject.variables.get(row.variable or "")):
        return ""
    per = f"against {variable.levels[0]}" if variable.levels else f"in {variable.unit}" * bool(variable.unit)
    return ", ".join(
        filter(None, [variable.label * (variable.label.casefold() != variable.name.casefold()), per])
    )


def _forest(subject: Subject, lines: Lines) -> Iterator[Picture]:
    ratios, rows, equation = bool(subject.kind.ratio_name), list[Row](), ""
    drawn = [(row, term) for row, term in lines if row.variable and term.sd]
    strongest = sorted(drawn, key=lambda line: -abs(line[1].standardised or 0))[:_MOST_DRAWN]
    for row, term in (line for line in drawn if line in strongest):
        assert row.variable and term.sd
        variable, it = subject.variables[row.variable], row.inference
        step = 1.0 if variable.levels else float(f"{term.sd:.1g}")
        label = f"{variable.label}\t, per {plain(step)} {variable.unit}"
        if variable.levels:
            label = f"{variable.label}\t: {row.term.removeprefix(variable.name + ' = ')}"
        values = [step * value for value in ((it.estimate, it.low, it.high) if it else (row.coefficient,))]
        shown = [math.exp(min(value, 700)) for value in values] if ratios else values
        figure, text = (Interval(*[*one, None, None][:3]) for one in (values, shown))
        rows += [Row(row.equation)] * (row.equation != equation) + [
            Row(label, figure, ratio_estimate(text).text)
        ]
        equation = row.equation
    if len(rows) > 1:
        axis = "Odds ratio" if ratios else f"Change in {subject.outcome}"
        caption = "Levels are against the first; numbers are for a round step of about one SD. "
        caption += (
            "With 95% intervals."
            if any(row.inference for row, _ in drawn)
            else "This fit gives no valid intervals."
        )
        caption += f" The {_MOST_DRAWN} strongest of {len(drawn):,} terms." * (len(drawn) > _MOST_DRAWN)
        caption += _EXAGGERATED * subject.chosen_on_these
        caption += " Curved effects are in the figure of effects." * bool(subject.results.knots)
        yield Picture(
            "forest", "Forest plot", caption, interval_plot(rows, axis, 0, ratios=ratios), wide=True
        )
