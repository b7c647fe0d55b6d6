"""Facts and rules: the lists, the forms, the text, the graph and the history."""

from collections import defaultdict
from collections.abc import Callable
from functools import wraps
from itertools import count
from typing import Any

from django.contrib import messages
from django.http import Http404, HttpResponse, HttpResponseBase
from django.shortcuts import get_object_or_404, redirect, render
from django.views.decorators.http import require_POST

from workup import api
from workup.errors import WorkupError
from workup.rules.parse import read_rules
from workup.rules.problems import Problem, RulesError
from workup.rules.syntax import Fact, Rule
from workup.rules.write import rules_text
from workup.tables.names import name_key
from workup.web import knowledge
from workup.web.access import Request
from workup.web.forms.fields import uploaded
from workup.web.forms.files import RulesFile
from workup.web.forms.statements import FactForm, RuleForm, Terms
from workup.web.knowledge import Disputed, Faulty, Part, parsed
from workup.web.merging import retried
from workup.web.models import Study
from workup.web.outcomes import REWORDED
from workup.web.sentences import Sentences
from workup.web.studies import Vocabulary, vocabulary
from workup.web.views.common import document, download, newest, posted, telling_faults, whole


def _with_outcome(view: Callable[..., HttpResponse]) -> Callable[..., HttpResponse]:
    """Rules conclude an outcome, so these pages wait for the study to have one."""

    @wraps(view)
    def found(request: Request, study_id: int, **arguments: Any) -> HttpResponse:
        study = get_object_or_404(Study, pk=study_id)
        if vocabulary(study) is None:
            return render(request, "knowledge/no_outcome.html", {"study": study})
        return view(request, study, **arguments)

    return found


def _vocabulary(study: Study) -> Vocabulary:
    known = vocabulary(study)
    assert known
    return known


def _lines(statement: Fact | Rule) -> range:
    return range(statement.place.line, statement.place.end_line + 1)


@_with_outcome
def listing(request: Request, study: Study, part: Part) -> HttpResponse:
    version = knowledge.current(study)
    base, checked = parsed(version.text), knowledge.check(study, version.text)
    words = Sentences(base, *_vocabulary(study))
    counts = {one.name: one for one in checked.rules if one.is_fact == (part == "facts")}
    by_line = defaultdict(list)
    for problem in checked.problems:
        by_line[problem.place.line].append(problem)
    rows = [
        {
            "statement": one,
            "words": words.rule(one)
            if isinstance(one, Rule)
            else one.condition and words.condition(one.condition),
            "counts": counts.get(one.name.text),
            "problems": [problem for line in _lines(one) for problem in by_line[line]],
        }
        for one in getattr(base, part)
    ]
    # An error anywhere hides every count, so it must be seen from here.
    shown = {line for one in getattr(base, part) for line in _lines(one)}
    elsewhere = [problem for problem in checked.errors if version.text and problem.place.line not in shown]
    context = {"study": study, "part": part, "version": version, "rows": rows, "checked": checked}
    return render(request, "knowledge/list.html", context | {"elsewhere": elsewhere})


@_with_outcome
def statement(request: Request, study: Study, part: Part) -> HttpResponse:
    version, name = knowledge.current(study), request.GET.get("name", "")
    data, base = posted(request), whole(request.POST.get("base")) or 0
    now = parsed(version.text)
    old = knowledge.statement_named(now, part, name)
    if name and not old and data is None:
        raise Http404
    taken = {name_key(rule.name.text) for rule in now.rules}
    fresh = next(f"R{n}" for n in count(1) if name_key(f"R{n}") not in taken)
    initial = {"base": version.number, "name": fresh if part == "rules" else ""}
    kind: Any = RuleForm if part == "rules" else FactForm
    terms = Terms(now, *_vocabulary(study))
    form = kind(terms, old, initial, data)
    context: dict[str, Any] = {
        "study": study,
        "part": part,
        "old": old,
        "base": version.number if data is None else base,
    }
    if (new := form.statement()) or "remove" in request.POST:
        try:
            added = retried(lambda: knowledge.change(study, base, part, name, new, request.user))
        except Disputed as dispute:
            context |= {"clashes": dispute.clashes, "base": dispute.base}
            shown = knowledge.statement_named(dispute.merged, part, new.name.text) if new else old
            form = kind(terms, shown, initial, None) if shown else form
        except RulesError as error:
            context["faults"] = [problem.message for problem in error.problems]
        except WorkupError as error:
            context["faults"] = [str(error)]
        else:
            _tell_saved(request, added, base != version.number)
            return redirect(part, study.pk)
    return render(request, "knowledge/statement.html", context | {"form": form})


def _tell_saved(request: Request, added: bool, merged: bool) -> None:
    said = (
        "Saved as a new version."
        if added
        else "The rules are saved. This added nothing to the latest version."
    )
    if added and merged:
        said += " Changes made since you opened the page were kept."
    messages.success(request, f"{said} The live model is unchanged until you fit and approve.")


@_with_outcome
def text(request: Request, study: Study) -> HttpResponse:
    version = knowledge.current(study)
    context: dict[str, Any] = {"study": study, "part": "text", "text": version.text, "base": version.number}
    if request.method == "POST":
        typed = request.POST.get("text", version.text).replace("\r\n", "\n")
        base = whole(request.POST.get("base")) or 0
        context |= {"text": typed, "base": base}
        with telling_faults(request):
            try:
                added = retried(lambda: knowledge.save_text(study, base, typed, request.user))
            except Disputed as dispute:
                context |= {
                    "clashes": dispute.clashes,
                    "text": rules_text(dispute.merged),
                    "base": dispute.base,
                }
            except Faulty as faulty:
                context |= {"text": faulty.text, "base": faulty.base}
                context["problems"] = [_marked(problem, faulty.text) for problem in faulty.problems]
            except RulesError as error:
                context["problems"] = [_marked(problem, typed) for problem in error.problems]
            else:
                _tell_saved(request, added, base != version.number)
                return redirect("rules", study.pk)
    return render(
        request, "knowledge/text.html", context | {"form": RulesFile(initial={"base": version.number})}
    )


def _marked(problem: Problem, text: str) -> tuple[Problem, str, str, str]:
    """The problem, and its line before, at and after the fault."""
    place = problem.place
    line = text.split("\n")[place.line - 1] if place.line else ""
    start, end = max(place.column - 1, 0), place.end_column - 1 if place.end_line == place.line else len(line)
    return problem, line[:start], line[start:end], line[end:]


@require_POST
@_with_outcome
def upload(request: Request, study: Study) -> HttpResponse:
    form = RulesFile(request.POST, request.FILES)
    with telling_faults(request), uploaded(form) as path:
        is_workbook = path.suffix in (".xlsx", ".xls", ".ods")
        read = api.import_rules(path) if is_workbook else rules_text(read_rules(path))
        added = knowledge.save(
            study, form.cleaned_data["base"], read, request.user, f"Imported {path.name}", imported=True
        )
        messages.success(request, "Imported as a new version." if added else "These are the rules already.")
        return redirect("rules", study.pk)
    return redirect("text", study.pk)


def export(request: Request, study_id: int) -> HttpResponseBase:
    version = knowledge.current(get_object_or_404(Study, pk=study_id))
    return download([version.text], f"knowledge-{version.number}.rules")


@_with_outcome
def graph(request: Request, study: Study) -> HttpResponse:
    context: dict[str, Any] = {"study": study, "part": "graph"}
    if parsed(knowledge.current(study).text).rules:
        with telling_faults(request):
            labels = {variable.name: variable.label for variable in _vocabulary(study)[0]}
            context["distances"] = [
                (labels.get(name, name), far) for name, far in knowledge.graph(study).attributes.items()
            ]
    return render(request, "knowledge/graph.html", context)


@_with_outcome
def drawing(request: Request, study: Study) -> HttpResponse:
    try:
        return document(knowledge.graph(study).svg(), "image/svg+xml")
    except WorkupError:
        raise Http404 from None


def history(request: Request, study_id: int) -> HttpResponse:
    study = get_object_or_404(Study, pk=study_id)
    if request.method == "POST":
        old = get_object_or_404(study.knowledge, number=whole(request.POST.get("version")))
        with telling_faults(request):
            base = whole(request.POST.get("base")) or 0
            knowledge.save(study, base, old.text, request.user, f"Restored version {old.number}")
            messages.success(request, f"The rules are again those of version {old.number}.")
            if study.knowledge.filter(number__gt=old.number, summary=REWORDED).count() % 2:
                messages.warning(
                    request,
                    "The outcome has been reversed since that version. Its rules that name no level now argue "
                    "for the opposite patients.",
                )
        return redirect("history", study.pk)
    page, older = newest(study.knowledge.select_related("author"), "number", request.GET.get("before"))
    rows = [(one, knowledge.difference(knowledge.text_at(study, one.number - 1), one.text)) for one in page]
    context = {"study": study, "part": "history", "rows": rows, "older": older}
    return render(request, "knowledge/history.html", context | {"latest": knowledge.current(study)})
