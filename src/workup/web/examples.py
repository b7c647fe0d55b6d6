"""The example studies, added to a site."""

import tomllib
from importlib.resources import as_file, files

from django.db import transaction

from workup import examples
from workup.web import jobs, studies
from workup.web.models import Person, Study


@transaction.atomic
def add_example(name: str, author: Person | None) -> Study:
    folder = files(examples) / name
    settings = tomllib.loads((folder / "study.toml").read_text(encoding="utf-8"))
    data, title = settings.pop("data"), settings.pop("title")
    settings.pop("rules", None)
    with as_file(folder / data) as table:
        study = studies.create(title, table, author, settings)
    text = (folder / f"{name}.rules").read_text(encoding="utf-8")
    study.knowledge.create(number=1, text=text, summary="Came with the example")
    return study


@transaction.atomic
def add_examples() -> None:
    """For a demonstration, which should have something to diagnose with. Each is added once."""
    for name in examples.NAMES:
        if not Study.objects.filter(data_name=f"{name}.csv", author=None).exists():
            jobs.order_fit(add_example(name, None), None, {}, approve=True)
