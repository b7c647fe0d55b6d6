"""Every address, under the least role that may open it. None holds anything of a patient but a record number."""

from functools import partial

from django.contrib.auth.views import LoginView, LogoutView
from django.urls import path
from django.views.i18n import set_language

from workup.web.access import View, only_for
from workup.web.hooks.routes import services
from workup.web.models import Role
from workup.web.presses import once, revisitable
from workup.web.rest.routes import api
from workup.web.views import (
    audit,
    common,
    diagnose,
    hooks,
    knowledge,
    learning,
    passwords,
    patients,
    people,
    scoring,
    session,
    studies,
    tokens,
    versions,
)

_STUDY = "studies/<int:study_id>"

_PAGES: dict[Role | None, list[tuple[str, View, str]]] = {
    None: [
        ("sign-in/", LoginView.as_view(template_name="people/sign_in.html"), "sign-in"),
        ("sign-out/", LogoutView.as_view(), "sign-out"),
        ("session/", session.state, "session"),
        ("language/", set_language, "language"),
        ("first-start/<token>/", people.first_start, "first-start"),
        ("password/<uidb64>/<token>/", passwords.SetPassword.as_view(), "set-password"),
    ],
    Role.CLINICIAN: [
        ("", diagnose.home, "home"),
        ("password/", passwords.ChangePassword.as_view(), "password"),
        ("diagnose/<int:study_id>/", diagnose.new_patient, "diagnose"),
        ("diagnose/<int:study_id>/result/", diagnose.preview, "preview"),
        ("diagnose/<int:study_id>/file/", scoring.score, "score"),
        ("patients/", revisitable(patients.patients), "patients"),
        ("patients/<int:case_id>/", patients.case, "case"),
        ("patients/<int:case_id>/diagnosis/", patients.confirm, "confirm"),
        ("assessments/<int:assessment_id>/", patients.assessment, "assessment"),
        ("tokens/", tokens.tokens, "tokens"),
    ],
    Role.EXPERT: [
        ("studies/", studies.listing, "studies"),
        ("studies/example/", studies.example, "example"),
        (f"{_STUDY}/", studies.study, "study"),
        (f"{_STUDY}/data/", studies.replace_data, "replace-data"),
        (f"{_STUDY}/history/", studies.history, "settings-history"),
        (f"{_STUDY}/fit/", studies.fit, "fit"),
        (f"{_STUDY}/progress/", studies.progress, "progress"),
        (f"{_STUDY}/cancel/", studies.cancel, "cancel"),
        (f"{_STUDY}/facts/", partial(knowledge.listing, part="facts"), "facts"),
        (f"{_STUDY}/facts/edit/", partial(knowledge.statement, part="facts"), "edit-facts"),
        (f"{_STUDY}/rules/", partial(knowledge.listing, part="rules"), "rules"),
        (f"{_STUDY}/rules/edit/", partial(knowledge.statement, part="rules"), "edit-rules"),
        (f"{_STUDY}/rules/text/", knowledge.text, "text"),
        (f"{_STUDY}/rules/import/", knowledge.upload, "import"),
        (f"{_STUDY}/rules/export/", knowledge.export, "export"),
        (f"{_STUDY}/rules/graph/", knowledge.graph, "graph"),
        (f"{_STUDY}/rules/graph.svg", knowledge.drawing, "drawing"),
        (f"{_STUDY}/rules/history/", knowledge.history, "history"),
        (f"{_STUDY}/models/", versions.models, "models"),
        (f"{_STUDY}/models/new-cases/", versions.on_new_cases, "new-cases"),
        (f"{_STUDY}/models/approve/", versions.approve, "approve"),
        (f"{_STUDY}/learning/", learning.track_record, "learning"),
        (f"{_STUDY}/learning/update/", learning.update, "update"),
        ("models/", versions.upload, "upload-model"),
        ("models/<int:version_id>/report/", versions.report, "report"),
        ("models/<int:version_id>/file/", versions.file, "model-file"),
    ],
    Role.ADMINISTRATOR: [
        ("patients/<int:case_id>/erase/", patients.erase, "erase"),
        ("people/", people.people, "people"),
        ("people/<int:person_id>/", people.person, "person"),
        ("audit/", audit.audit, "audit"),
        ("hooks/", hooks.callers, "callers"),
        ("hooks/<int:study_id>/", hooks.input_codes, "input-codes"),
    ],
}


def _guarded(role: Role | None, view: View, name: str) -> View:
    if role:
        return only_for(role, once(view), keeps_awake=name != "progress")
    # Signing in works by its cookies, which a repeated answer would lack.
    return view if name == "sign-in" else once(view)


PAGES = [
    path(route, _guarded(role, view, name), name=name)
    for role, pages in _PAGES.items()
    for route, view, name in pages
]
# Programs prove themselves at each call, and have no session.
urlpatterns = [*PAGES, path("api/v1/", api.urls), path("", services.urls)]
handler404 = common.not_found
