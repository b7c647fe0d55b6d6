"""Which tests can be dropped."""

from collections.abc import Iterator, Sequence
from typing import TYPE_CHECKING

from workup.evidence.metric import Interval
from workup.report.cells import count, estimates, fixed, share
from workup.report.diagrams.intervals import Row, interval_plot
from workup.report.document import Block, Cell, Heading, Label, Number, Paragraph, Picture, Table
from workup.report.subject import Subject
from workup.report.wording import in_words, percent, plain, with_interval

if TYPE_CHECKING:
    from workup.evidence.panels.panel import Panels, Point

_MOST_DRAWN, _MOST_COMPONENTS = 30, 10


def panels(subject: Subject) -> Iterator[Block]:
    if not (found := subject.panels):
        return
    from workup.report.charts.panels import against_cost

    name, best, full = subject.kind.skill_name, found.recommended, found.stepwise[-1]
    yield Paragraph(
        f"The cheapest panel within {found.margin:g} of the {subject.skill} of all tests is {in_words(best.tests)}. "
        f"Allowing for the search, the loss of {subject.skill} from choosing a panel this way is "
        f"{with_interval(name, best.loss_of_skill)}. The sections after this one are of that panel's model."
    )
    yield against_cost(found, name, subject.skill)
    yield _ladder(subject, found, found.stepwise, "stepwise", "The stepwise search, at each cost")
    chosen = sorted(best.chosen.items(), key=lambda one: -one[1])
    rows = [
        Row(test + " (kept)" * (test in best.tests), Interval(often, 0, often), percent(often))
        for test, often in chosen
        if often or test in best.tests
    ][:_MOST_DRAWN]
    caption = "A test near 50% could as well have been left out, or replaced by another."
    caption += f" The {len(rows)} most chosen of {len(chosen)}." * (len(rows) < len(chosen))
    svg = interval_plot(rows, "Share of resamples that chose it", 0, shown=percent)
    yield Picture("chosen", "How often each test was chosen", caption, svg, wide=True)
    lines: list[Sequence[Cell]] = [
        [test, share(often), "yes" if test in best.tests else "no"] for test, often in chosen
    ]
    yield Table(
        "chosen",
        "How often each test was chosen",
        ["Test", "Resamples", "Kept"],
        lines,
        in_page=False,
    )
    if strategy := found.strategy:
        yield Heading("One test at a time")
        yield Paragraph(
            "Ordering for each patient the most useful test next, and stopping when no more are likely to change the "
            f"decision, costs {plain(strategy.cost, 3)} on average: "
            f"{percent(strategy.cost / (full.cost or 1))} of the whole."
        )
        names = [name, *(one for one in ("accuracy", "sensitivity", "specificity") if one in full.metrics)]
        ways = {"One test at a time": strategy, "The recommended panel": best, "All tests": full}
        columns = [estimates(one, [way.metrics[one] for way in ways.values()]) for one in names]
        lines = [
            [title, _cost(way, found), *cells]
            for (title, way), *cells in zip(ways.items(), *columns, strict=True)
        ]
        headings = [
            "Strategy",
            "Cost" if found.priced else "Tests",
            subject.skill,
            *map(str.capitalize, names[1:]),
        ]
        yield Table(
            "strategy",
            "Three ways to order tests",
            headings,
            lines,
            "With 95% intervals, on held-out patients.",
        )
    if subject.new_patients:
        yield Heading("New patients")
        yield Paragraph(
            f"The diagnosis differs for {len(subject.disagreements):,} of the {subject.new_patients:,} new patients."
        )
    if subject.disagreements:
        lines = [[count(one.patient), one.full, one.reduced] for one in subject.disagreements]
        yield Table(
            "disagreements",
            "Diagnoses that differ",
            ["Place in the file", "With all tests", "With the panel"],
            lines,
        )


def principal_components(subject: Subject) -> Iterator[Block]:
    if not (found := subject.panels):
        return
    from workup.report.charts.panels import scree

    pca, kept = found.pca, len(found.pca.loadings[0])
    yield Paragraph(
        f"{kept} components hold {pca.cumulative_share[kept - 1]:.1%} of the variance, and "
        f"{sum(value > 1 for value in pca.eigenvalues)} have an eigenvalue above 1. Ranking by the loadings keeps "
        f"{in_words(pca.key_tests)}. PCA never looks at the outcome, so it is here only for comparison."
    )
    yield scree(pca)
    rows: list[Sequence[Cell]] = [
        [count(place), fixed(value), Number(f"{total:.1%}", {"": total})]
        for place, (value, total) in enumerate(zip(pca.eigenvalues, pca.cumulative_share, strict=True), 1)
    ]
    few, headings = len(pca.terms) <= _MOST_DRAWN, ["Component", "Eigenvalue", "Cumulative share"]
    yield Table("eigenvalues", "Eigenvalues", headings, rows, marked=[kept - 1], in_page=few)
    abreast = _MOST_COMPONENTS if few else kept
    for first in range(0, kept, abreast):
        places = range(first, min(first + abreast, kept))
        rows = [
            [term, *(fixed(own[place]) for place in places)]
            for term, own in zip(pca.terms, pca.loadings, strict=True)
        ]
        headings, note = ["Term", *(f"PC{place + 1}" for place in places)], "A component's sign is arbitrary."
        yield Table(f"loadings-{first + 1}", "Loadings", headings, rows, note, in_page=few)
    rows = [
        [test, share(weight), "yes" if test in pca.key_tests else "no"]
        for test, weight in pca.weights.items()
    ]
    yield Table(
        "pca-ranking", "Tests ranked by their loadings", ["Test", "Weight", "Key test"], rows, in_page=few
    )
    yield _ladder(subject, found, found.by_pca, "by-pca", "The PCA ranking, at each cost")


def _cost(point: "Point", found: "Panels") -> Number:
    return fixed(point.cost, 2 if found.priced else int(not float(point.cost).is_integer()))


def _ladder(subject: Subject, found: "Panels", points: Sequence["Point"], name: str, title: str) -> Table:
    skill = subject.kind.skill_name
    skills = estimates(skill, [one.metrics[skill] for one in points])
    losses = estimates(skill, [one.loss_of_skill for one in points], like=points[-1].metrics[skill])
    rows: list[Sequence[Cell]] = []
    for point, before, *cells in zip(
        points, [(), *(one.tests for one in points)], skills, losses, strict=False
    ):
        added, gone = (
            [test for test in one if test not in other]
            for one, other in ((point.tests, before), (before, point.tests))
        )
        rows.append(
            [
                Label(", ".join(added), f"in place of {', '.join(gone)}" * bool(gone)),
                _cost(point, found),
                *cells,
            ]
        )
    headings = ["Adds", "Cost" if found.priced else "Tests", subject.skill, "Loss against all tests"]
    marked = [index for index, one in enumerate(points) if one.tests == found.recommended.tests]
    note = "With 95% intervals. The tests are those chosen on all the patients; the figures allow for the choosing."
    return Table(name, title, headings, rows, note, marked)
