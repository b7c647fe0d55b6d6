"""The records. Files are records too, so that one database holds all that there is to share or back up."""

from django.contrib.auth.base_user import AbstractBaseUser, BaseUserManager
from django.contrib.auth.validators import UnicodeUsernameValidator
from django.db import models
from django.db.models import PROTECT
from django.utils import timezone
from django.utils.translation import gettext_lazy as _

LONGEST_REFERENCE = 100


class Role(models.IntegerChoices):
    """Each may do all that those before it may."""

    CLINICIAN = 1, _("Clinician")
    EXPERT = 2, _("Expert")
    ADMINISTRATOR = 3, _("Administrator")


class Person(AbstractBaseUser):
    username = models.CharField(
        _("User name"), max_length=150, unique=True, validators=[UnicodeUsernameValidator()]
    )
    name = models.CharField(_("Full name"), max_length=150, blank=True)
    role = models.IntegerField(choices=Role, default=Role.CLINICIAN)
    is_active = models.BooleanField("May sign in", default=True)
    times_barred = models.IntegerField(default=0, help_text="A session or link from before the last is void.")
    links_made = models.IntegerField(default=0, help_text="Only the last password link works.")

    USERNAME_FIELD = "username"
    objects = BaseUserManager()

    def __str__(self) -> str:
        return self.name or self.username

    def get_session_auth_hash(self) -> str:
        """Django ends a session when this changes."""
        return f"{super().get_session_auth_hash()}{self.times_barred or ''}"

    @property
    def is_expert(self) -> bool:
        return self.role >= Role.EXPERT

    @property
    def is_administrator(self) -> bool:
        return self.role >= Role.ADMINISTRATOR


class Signed(models.Model):
    """Without an author, it was done from the server's command line."""

    author = models.ForeignKey(Person, PROTECT, null=True, related_name="+")
    created = models.DateTimeField(default=timezone.now)

    class Meta:
        abstract = True


class Secret(models.Model):
    """The one key with which every server signs sessions and links. No backup holds it."""

    key = models.TextField()


class StoredFile(models.Model):
    digest = models.CharField(primary_key=True, max_length=64)
    content = models.BinaryField()


class Study(Signed):
    """One clinical question, with its cohort, its rules, its models and its saved patients."""

    title = models.CharField(max_length=200)
    data = models.ForeignKey(StoredFile, PROTECT, null=True, related_name="+")
    data_name = models.CharField(max_length=255, blank=True)
    settings = models.JSONField(default=dict, help_text="The keys of a study file.")
    revision = models.IntegerField(default=0)
    description = models.JSONField(default=dict, help_text="What the audit found with these settings.")
    live = models.ForeignKey("ModelVersion", PROTECT, null=True, related_name="+")
    previous = models.ForeignKey("ModelVersion", PROTECT, null=True, related_name="+")


class SettingsVersion(Signed):
    """A study as it stood at one revision."""

    study = models.ForeignKey(Study, PROTECT, related_name="settings_versions")
    number = models.IntegerField()
    title = models.CharField(max_length=200)
    settings = models.JSONField()
    outcome = models.JSONField(help_text="What the audit had last made of the outcome.")
    summary = models.TextField()

    class Meta:
        ordering = ("-number",)
        constraints = (models.UniqueConstraint(fields=("study", "number"), name="one_settings_version"),)


class EarlierTable(models.Model):
    """A table that was replaced, kept until someone deletes it."""

    study = models.ForeignKey(Study, PROTECT, related_name="+")
    file = models.ForeignKey(StoredFile, PROTECT, related_name="+")
    name = models.CharField(max_length=255)
    version = models.ForeignKey(SettingsVersion, PROTECT, related_name="+", help_text="Its last settings.")


class KnowledgeVersion(Signed):
    study = models.ForeignKey(Study, PROTECT, related_name="knowledge")
    number = models.IntegerField()
    text = models.TextField()
    summary = models.TextField()
    saw_data = models.BooleanField(default=False, help_text="Its authors could see the cohort's figures.")

    class Meta:
        ordering = ("-number",)
        constraints = (models.UniqueConstraint(fields=("study", "number"), name="one_knowledge_version"),)


class ModelVersion(Signed):
    study = models.ForeignKey(Study, PROTECT, related_name="versions")
    number = models.IntegerField()
    origin = models.TextField()
    file = models.ForeignKey(StoredFile, PROTECT, related_name="+")
    report = models.ForeignKey(StoredFile, PROTECT, null=True, related_name="+")
    metrics = models.JSONField(default=dict)
    findings = models.JSONField(default=list)
    knowledge = models.ForeignKey(KnowledgeVersion, PROTECT, null=True, related_name="+")
    cases = models.ManyToManyField("Case", related_name="taught", help_text="Those that it learned from.")
    in_table = models.ManyToManyField("Case", related_name="+", help_text="Those that its table held.")
    sought = models.DateTimeField(null=True, help_text="When cases were last looked for in its table.")
    job = models.ForeignKey(
        "Job", PROTECT, null=True, related_name="+", help_text="Null if it came as a file."
    )
    before = models.JSONField(null=True, help_text="An update's figures on its cases, before it was updated.")
    approved = models.DateTimeField(null=True)

    class Meta:
        ordering = ("-number",)
        constraints = (models.UniqueConstraint(fields=("study", "number"), name="one_model_version"),)

    @property
    def standing(self) -> str:
        return "Live" if self.study.live_id == self.pk else "Retired" if self.approved else "Candidate"


class _NotErased(models.Manager["Case"]):
    def get_queryset(self) -> models.QuerySet["Case"]:
        return super().get_queryset().filter(erased=False)


class Case(models.Model):
    """One patient's work-up for one question, and the diagnosis once it is confirmed."""

    study = models.ForeignKey(Study, PROTECT, related_name="cases")
    reference = models.CharField(max_length=LONGEST_REFERENCE)
    reference_key = models.TextField(null=True, help_text="The same however the reference is typed.")
    latest = models.ForeignKey("Assessment", PROTECT, null=True, related_name="+")
    outcome = models.TextField(blank=True)
    question = models.TextField(blank=True, help_text="What the outcome answers; a study's may be changed.")
    confirmed = models.DateTimeField(null=True)
    confirmed_by = models.ForeignKey(Person, PROTECT, null=True, related_name="+")
    erased = models.BooleanField(default=False, help_text="Only its number is left, for the audit log.")

    objects = _NotErased()
    with_erased = models.Manager["Case"]()

    class Meta:
        constraints = (models.UniqueConstraint(fields=("study", "reference_key"), name="one_case"),)
        indexes = (models.Index(fields=("study", "question"), name="confirmed_cases"),)


class Assessment(Signed):
    case = models.ForeignKey(Case, PROTECT, related_name="assessments")
    version = models.ForeignKey(ModelVersion, PROTECT, related_name="+")
    entries = models.JSONField(help_text="Each column's text and unit, as typed.")
    unavailable = models.JSONField(default=list)
    inputs = models.JSONField(help_text="What the model was given.")
    prediction = models.JSONField(
        null=True, help_text="What it answered; null if a required input was lacking."
    )
    predicted = models.FloatField(null=True, help_text="The probability of `level`, or the quantity.")
    level = models.TextField(blank=True)
    unlike = models.BooleanField(default=False)

    class Meta:
        ordering = ("-id",)


class Job(Signed):
    class State(models.TextChoices):
        WAITING = "waiting"
        RUNNING = "running"
        DONE = "done"
        FAILED = "failed"
        CANCELLED = "cancelled"

    study = models.ForeignKey(Study, PROTECT, related_name="jobs")
    kind = models.CharField(max_length=20)
    order = models.JSONField(help_text="All that it needs, as it stood when it was asked for.")
    state = models.CharField(max_length=20, choices=State, default=State.WAITING, db_index=True)
    attempt = models.IntegerField(default=0)
    heartbeat = models.DateTimeField(null=True)
    task = models.TextField(blank=True)
    done = models.IntegerField(default=0)
    total = models.IntegerField(default=0)
    failure = models.TextField(blank=True)

    class Meta:
        ordering = ("-id",)

    @property
    def is_open(self) -> bool:
        return self.state in (self.State.WAITING, self.State.RUNNING)


class Event(Signed):
    """A line of the audit log. It points to a patient's record, and quotes nothing from it."""

    action = models.CharField(max_length=60)
    study = models.ForeignKey(Study, PROTECT, null=True, related_name="+")
    case = models.ForeignKey(Case, PROTECT, null=True, related_name="+")
    detail = models.TextField(blank=True)

    class Meta:
        ordering = ("-id",)
        indexes = (models.Index(fields=("created",), name="events_by_time"),)


class Sighting(models.Model):
    """One of the patients in a list that someone was shown. The list is one line of the audit log."""

    event = models.ForeignKey(Event, PROTECT, related_name="sightings")
    case = models.ForeignKey(Case, PROTECT, related_name="+")


class Token(Signed):
    """With it a program acts for a person, in no higher role than theirs."""

    person = models.ForeignKey(Person, PROTECT, related_name="tokens")
    name = models.CharField("Used by", max_length=100, help_text="The program that will hold it.")
    role = models.IntegerField(choices=Role, default=Role.CLINICIAN)
    digest = models.CharField(max_length=64, unique=True)
    expires = models.DateTimeField(null=True)
    revoked = models.DateTimeField(null=True)
    barred = models.BooleanField(default=False, help_text="It was revoked by barring its person.")

    class Meta:
        ordering = ("-id",)


class Caller(Signed):
    """A health record system that may call the CDS Hooks services."""

    name = models.CharField(max_length=100)
    issuer = models.CharField(max_length=500, help_text="The iss claim of its JWTs.")
    tenant = models.CharField(max_length=200, blank=True, help_text="Their tenant claim, if they have one.")
    keys = models.JSONField("Public keys", help_text="A JSON Web Key Set. Each key needs a kid.")
    language = models.CharField(max_length=10, default="en", help_text="Of the cards that it is sent.")
    revoked = models.DateTimeField(null=True)

    class Meta:
        ordering = ("-id",)


class SpentJwt(models.Model):
    """Kept here, so that a JWT which one server has taken is refused by every other."""

    digest = models.CharField(primary_key=True, max_length=64)
    expires = models.DateTimeField(db_index=True)


class InputCodes(models.Model):
    """Where a health record keeps one of a study's inputs, in place of what the dictionary says."""

    study = models.ForeignKey(Study, PROTECT, related_name="input_codes")
    column = models.TextField()
    codes = models.JSONField(help_text="Each is system|code. With none, the input is never read.")
    days = models.IntegerField(help_text="An older result is stale.")

    class Meta:
        constraints = (models.UniqueConstraint(fields=("study", "column"), name="one_set_of_codes"),)
