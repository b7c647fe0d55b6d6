from xml.etree import ElementTree

import pytest

import workup
from tests.rules.making import random_rules
from workup.examples import write_example
from workup.rules.parse import parse_rules
from workup.rules.syntax import names_in


@pytest.mark.parametrize("seed", range(10))
def test_distances_are_those_of_a_breadth_first_search(seed):
    knowledge = parse_rules(random_rules(seed)[1])
    links = {
        (name.text, rule.conclusion.text) for rule in knowledge.rules for name in names_in(rule.condition)
    }
    graph = workup.graph_rules(knowledge, outcome="ill")
    for start, found in graph.distances().items():
        expected, front, steps = {}, {start}, 0
        while front := {to for source, to in links if source in front} - expected.keys():
            steps += 1
            expected |= dict.fromkeys(front, steps)
        assert found == expected
        assert graph.attributes.get(start, expected.get("ill")) == expected.get("ill")
    ranked = [distance or 99 for distance in graph.attributes.values()]
    assert ranked == sorted(ranked)


@pytest.mark.parametrize("seed", range(10))
def test_no_two_boxes_overlap_or_leave_the_picture(seed):
    svg = ElementTree.fromstring(workup.graph_rules(parse_rules(random_rules(seed)[1]), outcome="ill").svg())
    boxes = [
        [float(box.get(side)) for side in ("x", "y", "width", "height")]
        for box in svg.findall("{*}g/{*}rect")
    ]
    *_, right, bottom = map(float, svg.get("viewBox").split())
    assert len(boxes) > 1
    for index, (x, y, width, height) in enumerate(boxes):
        assert 0 < x < x + width < right and 0 < y < y + height < bottom
        assert all(
            x >= a + w or a >= x + width or y >= b + h or b >= y + height for a, b, w, h in boxes[:index]
        )


def test_the_graph_of_an_example_is_no_wider_than_a_printed_figure(tmp_path):
    write_example("heart", tmp_path)
    svg = ElementTree.fromstring(workup.graph_rules(tmp_path / "heart.rules", tmp_path / "study.toml").svg())
    smallest = min(float(text.get("font-size")) for text in svg.findall(".//{*}text"))
    # A4 leaves 505 points between the margins.
    assert smallest * 505 / float(svg.get("viewBox").split()[2]) > 6


def test_names_stay_text():
    text = 'fact 高血压 "</text><script>&": `<b>` > 140\nrule R: if 高血压 then đái_đường'
    svg = ElementTree.fromstring(workup.graph_rules(parse_rules(text)).svg())
    shown = {element.text for element in svg.findall(".//{*}text")}
    assert shown >= {"高血压", "</text><script>&", "<b>", "đái_đường"}
