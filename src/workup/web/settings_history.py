"""A study's title and settings, as a line of versions. A version's number is the study's revision."""

from dataclasses import asdict

from workup.web.models import SettingsVersion, Study
from workup.web.outcomes import Target
from workup.web.storage import model_of


def current(study: Study) -> SettingsVersion:
    """A study's first version is not stored until there is a second."""
    if stored := study.settings_versions.filter(number=study.revision).first():
        return stored
    newest = None if study.data_id else study.versions.first()
    outcome = Target.of(model_of(newest).outcome.model_dump()) if newest else Target()
    return SettingsVersion(
        study=study,
        number=study.revision,
        title=study.title,
        settings=study.settings,
        outcome=asdict(outcome.after(study.settings, study.description)),
        summary="The earliest that is kept" if study.revision else "Added the study",
        author=None if study.revision else study.author,
        created=study.created,
    )


def at(study: Study, number: int) -> SettingsVersion | None:
    return (
        current(study) if number == study.revision else study.settings_versions.filter(number=number).first()
    )


def outcome_of(version: SettingsVersion) -> Target:
    return Target(**version.outcome)
