"""What an update changed, and what that gained."""

from collections.abc import Iterator, Sequence

from workup.model.updating import CHANGES
from workup.report.cells import number
from workup.report.document import Block, Cell, Paragraph, Table
from workup.report.sections.learners import compared_with, side_by_side
from workup.report.subject import Subject


def update(subject: Subject) -> Iterator[Block]:
    results, model, kind = subject.results, subject.model, subject.kind
    if results.change is None:
        return
    yield from (Paragraph(one.message) for one in results.findings if one.code == "update")
    if before := results.comparison[1:]:
        headings, rows = side_by_side(subject, "Updated", before)
        yield Paragraph(
            f"On held-out patients, updating is {compared_with(before[0].excess_loss)} leaving the model alone."
        )
        note = (
            "With 95% intervals. Each resample chose its own change. The old model is not refitted, so its figures "
            "are from all the patients at once."
        )
        yield Table("update", "Before and after updating", ["Model", *headings], rows, note, [0])
    if not (step := CHANGES.index(results.change)):
        return
    revision, (equations, contrast) = model.fitted.revisions[-1], kind.contrasts(model.outcome.levels)
    intercepts = contrast @ revision.intercepts[0]
    lines: list[Sequence[Cell]] = [
        ["Intercept" + f" ({name})" * bool(name), number(value, 4)]
        for name, value in zip(equations, intercepts.tolist(), strict=True)
    ]
    if kind.n_slopes == 1:
        stretch, *slopes = revision.slopes[0, 0].tolist()
        old = "The old score" if kind.n_scores == 1 else "The mean of the old scores"
        lines += [[old, number(stretch, 4)]] * (step > 1)
        lines += [
            [name, number(slope, 4)]
            for name, slope in zip(model.encoding.names, slopes, strict=True)
            if step > 2
        ]
    note = (
        "The new score is the old one, plus the intercept, plus each other line times its term. Scores "
        f"are {'log odds' if kind.n_levels else 'the predicted value'}."
    )
    note += " The changes of slope are in the model file." * (kind.n_slopes > 1 and step > 1)
    yield Table("change", "What was added to the old model", ["Term", "Added"], lines, note)
