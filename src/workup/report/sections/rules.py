"""The doctor's rules, and what the data made of them."""

from collections import Counter
from collections.abc import Iterator, Sequence

from workup.learners.informed.layered import RuleNetwork
from workup.report.cells import count
from workup.report.document import Block, Bullets, Cell, Heading, Label, Number, Paragraph, Picture, Table
from workup.report.sections.learners import OF_RULES, compared_with, side_by_side
from workup.report.sections.performance import uncorrected
from workup.report.subject import Subject
from workup.report.wording import in_words, percent, support_texts

_MOST_DRAWN = 60


def rules(subject: Subject) -> Iterator[Block]:
    if not (knowledge := subject.analysis.knowledge):
        return
    from workup.report.diagrams.graph import graph_svg
    from workup.rules.graph import precedence_graph

    for finding in subject.results.findings:
        if finding.code in ("rules-unused", "rules-saw-data"):
            yield Paragraph(finding.message)
    yield from _against_data(subject)
    yield from _each_rule(subject)
    if len((graph := precedence_graph(knowledge.bound)).vertices) <= _MOST_DRAWN:
        caption = "From the columns, through the facts, to the diagnosis, as the rules were written."
        yield Picture("rules", "The rules as a graph", caption, graph_svg(graph), wide=True)
    else:
        yield Paragraph("The rules' graph is too large for a page. `workup rules graph` draws it.", "note")
    if isinstance(subject.model.fitted.predictor, RuleNetwork):
        from workup.model.extraction import extract_rules
        from workup.report.diagrams.network import network_picture

        yield from network_picture(subject.model)
        *changes, agreement = repr(extract_rules(subject.model)).split("\n")
        if len(changes) > _MOST_DRAWN:
            rest = f" `workup rules extract` lists the other {len(changes) - _MOST_DRAWN:,} changes."
            changes, agreement = changes[:_MOST_DRAWN], agreement + rest
        yield from (Heading("How training revised the rules"), Bullets(changes), Paragraph(agreement, "note"))


def _against_data(subject: Subject) -> Iterator[Block]:
    results = subject.results
    if others := [one for one in results.comparison if one.name in OF_RULES[1:]]:
        judged = in_words([f"{compared_with(one.excess_loss)} the {one.name}" for one in others])
        yield Paragraph(f"Rules and data together are {judged}.")
        # A regression's headline figures may be corrected for optimism, as those beside them are not.
        together = next((one.metrics for one in results.comparison if one.name == OF_RULES[0]), None)
        headings, rows = side_by_side(subject, "Rules and data", others, together)
        note = "With 95% intervals, on the same resamples. The rules alone are calibrated into predictions."
        note += uncorrected(subject)
        yield Table(
            "rules-and-data", "Rules alone, data alone and both", ["Model", *headings], rows, note, [0]
        )
    if belief := results.training.get("belief_in_rules"):
        yield Paragraph(
            "A regression that follows the rules and one that ignores them start out equally likely. Given the "
            f"data, the chance of the first is {percent(belief[0])}."
        )


def _each_rule(subject: Subject) -> Iterator[Block]:
    rows, verdicts, contradicted = list[Sequence[Cell]](), Counter[str](), []
    for rule in subject.details.rules:
        for test in rule.support:
            fired, rest, difference = support_texts(test)
            cells = [
                Number(fired, {"": test.among_fired}),
                Number(rest, {"": test.among_rest}),
                Number(difference, {"": test.difference, "low": test.low, "high": test.high}),
            ]
            of = f"Judged on {test.outcome}" * (len(rule.support) > 1)
            contradicted += [len(rows)] * (test.verdict == "contradicted")
            rows.append([Label(rule.text.removeprefix("rule "), of), count(rule.fires), *cells, test.verdict])
            verdicts[test.verdict] += 1
    if rows:
        measure = {
            "continuous": "the mean outcome",
            "ordinal": "the mean rank of the grade, or the share with one grade",
        }
        yield Table(
            "rules",
            "Each rule against the data: "
            f"{in_words([f'{total} {verdict}' for verdict, total in verdicts.most_common()])}",
            ["Rule", "Fires for", "Where it fires", "Where not", "Difference (95% interval)", "Verdict"],
            rows,
            f"The figures are {measure.get(subject.results.kind, 'the share with the diagnosis')}, unadjusted, in the "
            f"{subject.details.characteristics[0]['rows']:,} rows of Table 1. Among many rules, a few "
            "verdicts will be chance.",
            contradicted,
        )
