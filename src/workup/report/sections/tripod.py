"""The TRIPOD+AI checklist: where each item is answered, or that it is the authors' to supply."""

import tomllib
from collections.abc import Iterator, Sequence
from importlib.resources import files

from workup.report.document import Block, Cell, Label, Paragraph, Section, Table
from workup.report.subject import Subject

_AUTHORS = "Authors to supply"


def checklist(subject: Subject, sections: Sequence[Section]) -> Iterator[Block]:
    places = {one.name: (one.name, one.title) for one in sections} | {"verdict": ("verdict", "Verdict")}
    if any(group.by == "centre" for group in subject.results.groups):
        places["centres"] = places["subgroups"]
    rows: list[Sequence[Cell]] = []
    for item in tomllib.loads(files(__package__).joinpath("tripod.toml").read_text("utf-8"))["items"]:
        where: Cell = _AUTHORS
        if item.get("only") == ("evaluation" if subject.developed else "development"):
            where = f"Only for {item['only']}"
        elif found := [places[name] for name in item.get("in", ()) if name in places]:
            where = Label(
                found[0][1], f"Authors add: {item['also']}" if "also" in item else "", link=found[0][0]
            )
        rows.append([item["no"], item["topic"], where])
    yield Paragraph(
        "The items are in our own words. A journal will want the statement's form (Collins et al., "
        "BMJ 2024;385:e078378)."
    )
    yield Table("tripod", "TRIPOD+AI items", ["Item", "Topic", "Where"], rows)
