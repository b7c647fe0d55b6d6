"""The tables of the first release, and the guards on their history."""

import django.contrib.auth.validators
import django.db.models.deletion
import django.utils.timezone
from django.apps.registry import Apps
from django.conf import settings
from django.db import migrations, models
from django.db.backends.base.schema import BaseDatabaseSchemaEditor

_REFUSAL = "'This record is append-only.'"
_ERASING = (
    "(NEW.id, NEW.case_id, NEW.version_id, NEW.created, coalesce(NEW.author_id, 0)) = "
    "(OLD.id, OLD.case_id, OLD.version_id, OLD.created, coalesce(OLD.author_id, 0)) AND "
    "NEW.entries = '{}' AND NEW.inputs = '{}' AND NEW.unavailable = '[]' AND NEW.level = '' AND "
    "NEW.prediction IS NULL AND NEW.predicted IS NULL AND NOT NEW.unlike"
)


def _guard(_: Apps, editor: BaseDatabaseSchemaEditor) -> None:
    """The database itself refuses to alter the audit log, a version of the rules or, but to erase it, an assessment.

    SQLite drops a table's triggers when Django rebuilds it, so a migration that alters one must put them back.
    """
    deeds = {"update": "ROW", "delete": "ROW"}
    action = f"BEGIN SELECT RAISE(ABORT, {_REFUSAL}); END"
    if editor.connection.vendor == "postgresql":
        editor.execute(
            "CREATE FUNCTION append_only() RETURNS trigger LANGUAGE plpgsql AS "
            f"$$ BEGIN RAISE integrity_constraint_violation USING MESSAGE = {_REFUSAL}; END $$"
        )
        deeds["truncate"], action = "STATEMENT", "EXECUTE FUNCTION append_only()"
    for table in ("event", "assessment", "knowledgeversion"):
        for deed, each in deeds.items():
            unless = f"WHEN (NOT ({_ERASING}))" * ((table, deed) == ("assessment", "update"))
            editor.execute(
                f"CREATE TRIGGER {table}_no_{deed} BEFORE {deed} ON web_{table} FOR EACH {each} {unless} {action}"
            )


class Migration(migrations.Migration):
    initial = True

    dependencies = []

    operations = [
        migrations.CreateModel(
            name="Person",
            fields=[
                (
                    "id",
                    models.BigAutoField(
                        auto_created=True, primary_key=True, serialize=False, verbose_name="ID"
                    ),
                ),
                ("password", models.CharField(max_length=128, verbose_name="password")),
                ("last_login", models.DateTimeField(blank=True, null=True, verbose_name="last login")),
                (
                    "username",
                    models.CharField(
                        max_length=150,
                        unique=True,
                        validators=[django.contrib.auth.validators.UnicodeUsernameValidator()],
                        verbose_name="User name",
                    ),
                ),
                ("name", models.CharField(blank=True, max_length=150, verbose_name="Full name")),
                (
                    "role",
                    models.IntegerField(
                        choices=[(1, "Clinician"), (2, "Expert"), (3, "Administrator")], default=1
                    ),
                ),
                ("is_active", models.BooleanField(default=True, verbose_name="May sign in")),
            ],
            options={
                "abstract": False,
            },
        ),
        migrations.CreateModel(
            name="Secret",
            fields=[
                (
                    "id",
                    models.BigAutoField(
                        auto_created=True, primary_key=True, serialize=False, verbose_name="ID"
                    ),
                ),
                ("key", models.TextField()),
            ],
        ),
        migrations.CreateModel(
            name="SpentJwt",
            fields=[
                ("digest", models.CharField(max_length=64, primary_key=True, serialize=False)),
                ("expires", models.DateTimeField(db_index=True)),
            ],
        ),
        migrations.CreateModel(
            name="StoredFile",
            fields=[
                ("digest", models.CharField(max_length=64, primary_key=True, serialize=False)),
                ("content", models.BinaryField()),
            ],
        ),
        migrations.CreateModel(
            name="Assessment",
            fields=[
                (
                    "id",
                    models.BigAutoField(
                        auto_created=True, primary_key=True, serialize=False, verbose_name="ID"
                    ),
                ),
                ("created", models.DateTimeField(default=django.utils.timezone.now)),
                ("entries", models.JSONField(help_text="Each column's text and unit, as typed.")),
                ("unavailable", models.JSONField(default=list)),
                ("inputs", models.JSONField(help_text="What the model was given.")),
                (
                    "prediction",
                    models.JSONField(
                        help_text="What it answered; null if a required input was lacking.", null=True
                    ),
                ),
                (
                    "predicted",
                    models.FloatField(help_text="The probability of `level`, or the quantity.", null=True),
                ),
                ("level", models.TextField(blank=True)),
                ("unlike", models.BooleanField(default=False)),
                (
                    "author",
                    models.ForeignKey(
                        null=True,
                        on_delete=django.db.models.deletion.PROTECT,
                        related_name="+",
                        to=settings.AUTH_USER_MODEL,
                    ),
                ),
            ],
            options={
                "ordering": ("-id",),
            },
        ),
        migrations.CreateModel(
            name="Caller",
            fields=[
                (
                    "id",
                    models.BigAutoField(
                        auto_created=True, primary_key=True, serialize=False, verbose_name="ID"
                    ),
                ),
                ("created", models.DateTimeField(default=django.utils.timezone.now)),
                ("name", models.CharField(max_length=100)),
                ("issuer", models.CharField(help_text="The iss claim of its JWTs.", max_length=500)),
                (
                    "tenant",
                    models.CharField(
                        blank=True, help_text="Their tenant claim, if they have one.", max_length=200
                    ),
                ),
                (
                    "keys",
                    models.JSONField(
                        help_text="A JSON Web Key Set. Each key needs a kid.", verbose_name="Public keys"
                    ),
                ),
                ("revoked", models.DateTimeField(null=True)),
                (
                    "author",
                    models.ForeignKey(
                        null=True,
                        on_delete=django.db.models.deletion.PROTECT,
                        related_name="+",
                        to=settings.AUTH_USER_MODEL,
                    ),
                ),
            ],
            options={
                "ordering": ("-id",),
            },
        ),
        migrations.CreateModel(
            name="Case",
            fields=[
                (
                    "id",
                    models.BigAutoField(
                        auto_created=True, primary_key=True, serialize=False, verbose_name="ID"
                    ),
                ),
                ("reference", models.CharField(max_length=100)),
                (
                    "reference_key",
                    models.TextField(help_text="The same however the reference is typed.", null=True),
                ),
                ("outcome", models.TextField(blank=True)),
                (
                    "question",
                    models.TextField(
                        blank=True, help_text="What the outcome answers; a study's may be changed."
                    ),
                ),
                ("confirmed", models.DateTimeField(null=True)),
                (
                    "erased",
                    models.BooleanField(
                        default=False, help_text="Only its number is left, for the audit log."
                    ),
                ),
                (
                    "confirmed_by",
                    models.ForeignKey(
                        null=True,
                        on_delete=django.db.models.deletion.PROTECT,
                        related_name="+",
                        to=settings.AUTH_USER_MODEL,
                    ),
                ),
                (
                    "latest",
                    models.ForeignKey(
                        null=True,
                        on_delete=django.db.models.deletion.PROTECT,
                        related_name="+",
                        to="web.assessment",
                    ),
                ),
            ],
        ),
        migrations.AddField(
            model_name="assessment",
            name="case",
            field=models.ForeignKey(
                on_delete=django.db.models.deletion.PROTECT, related_name="assessments", to="web.case"
            ),
        ),
        migrations.CreateModel(
            name="KnowledgeVersion",
            fields=[
                (
                    "id",
                    models.BigAutoField(
                        auto_created=True, primary_key=True, serialize=False, verbose_name="ID"
                    ),
                ),
                ("created", models.DateTimeField(default=django.utils.timezone.now)),
                ("number", models.IntegerField()),
                ("text", models.TextField()),
                ("summary", models.TextField()),
                (
                    "saw_data",
                    models.BooleanField(
                        default=False, help_text="Its authors could see the cohort's figures."
                    ),
                ),
                (
                    "author",
                    models.ForeignKey(
                        null=True,
                        on_delete=django.db.models.deletion.PROTECT,
                        related_name="+",
                        to=settings.AUTH_USER_MODEL,
                    ),
                ),
            ],
            options={
                "ordering": ("-number",),
            },
        ),
        migrations.CreateModel(
            name="ModelVersion",
            fields=[
                (
                    "id",
                    models.BigAutoField(
                        auto_created=True, primary_key=True, serialize=False, verbose_name="ID"
                    ),
                ),
                ("created", models.DateTimeField(default=django.utils.timezone.now)),
                ("number", models.IntegerField()),
                ("origin", models.TextField()),
                ("metrics", models.JSONField(default=dict)),
                ("findings", models.JSONField(default=list)),
                ("approved", models.DateTimeField(null=True)),
                (
                    "author",
                    models.ForeignKey(
                        null=True,
                        on_delete=django.db.models.deletion.PROTECT,
                        related_name="+",
                        to=settings.AUTH_USER_MODEL,
                    ),
                ),
                (
                    "cases",
                    models.ManyToManyField(
                        help_text="Those that it learned from.", related_name="taught", to="web.case"
                    ),
                ),
                (
                    "knowledge",
                    models.ForeignKey(
                        null=True,
                        on_delete=django.db.models.deletion.PROTECT,
                        related_name="+",
                        to="web.knowledgeversion",
                    ),
                ),
                (
                    "file",
                    models.ForeignKey(
                        on_delete=django.db.models.deletion.PROTECT, related_name="+", to="web.storedfile"
                    ),
                ),
                (
                    "report",
                    models.ForeignKey(
                        null=True,
                        on_delete=django.db.models.deletion.PROTECT,
                        related_name="+",
                        to="web.storedfile",
                    ),
                ),
            ],
            options={
                "ordering": ("-number",),
            },
        ),
        migrations.AddField(
            model_name="assessment",
            name="version",
            field=models.ForeignKey(
                on_delete=django.db.models.deletion.PROTECT, related_name="+", to="web.modelversion"
            ),
        ),
        migrations.CreateModel(
            name="Study",
            fields=[
                (
                    "id",
                    models.BigAutoField(
                        auto_created=True, primary_key=True, serialize=False, verbose_name="ID"
                    ),
                ),
                ("created", models.DateTimeField(default=django.utils.timezone.now)),
                ("title", models.CharField(max_length=200)),
                ("data_name", models.CharField(blank=True, max_length=255)),
                ("settings", models.JSONField(default=dict, help_text="The keys of a study file.")),
                ("revision", models.IntegerField(default=0)),
                (
                    "description",
                    models.JSONField(default=dict, help_text="What the audit found with these settings."),
                ),
                (
                    "author",
                    models.ForeignKey(
                        null=True,
                        on_delete=django.db.models.deletion.PROTECT,
                        related_name="+",
                        to=settings.AUTH_USER_MODEL,
                    ),
                ),
                (
                    "data",
                    models.ForeignKey(
                        null=True,
                        on_delete=django.db.models.deletion.PROTECT,
                        related_name="+",
                        to="web.storedfile",
                    ),
                ),
                (
                    "live",
                    models.ForeignKey(
                        null=True,
                        on_delete=django.db.models.deletion.PROTECT,
                        related_name="+",
                        to="web.modelversion",
                    ),
                ),
                (
                    "previous",
                    models.ForeignKey(
                        null=True,
                        on_delete=django.db.models.deletion.PROTECT,
                        related_name="+",
                        to="web.modelversion",
                    ),
                ),
            ],
            options={
                "abstract": False,
            },
        ),
        migrations.AddField(
            model_name="modelversion",
            name="study",
            field=models.ForeignKey(
                on_delete=django.db.models.deletion.PROTECT, related_name="versions", to="web.study"
            ),
        ),
        migrations.AddField(
            model_name="knowledgeversion",
            name="study",
            field=models.ForeignKey(
                on_delete=django.db.models.deletion.PROTECT, related_name="knowledge", to="web.study"
            ),
        ),
        migrations.CreateModel(
            name="Job",
            fields=[
                (
                    "id",
                    models.BigAutoField(
                        auto_created=True, primary_key=True, serialize=False, verbose_name="ID"
                    ),
                ),
                ("created", models.DateTimeField(default=django.utils.timezone.now)),
                ("kind", models.CharField(max_length=20)),
                (
                    "order",
                    models.JSONField(help_text="All that it needs, as it stood when it was asked for."),
                ),
                (
                    "state",
                    models.CharField(
                        choices=[
                            ("waiting", "Waiting"),
                            ("running", "Running"),
                            ("done", "Done"),
                            ("failed", "Failed"),
                            ("cancelled", "Cancelled"),
                        ],
                        db_index=True,
                        default="waiting",
                        max_length=20,
                    ),
                ),
                ("attempt", models.IntegerField(default=0)),
                ("heartbeat", models.DateTimeField(null=True)),
                ("task", models.TextField(blank=True)),
                ("done", models.IntegerField(default=0)),
                ("total", models.IntegerField(default=0)),
                ("failure", models.TextField(blank=True)),
                (
                    "author",
                    models.ForeignKey(
                        null=True,
                        on_delete=django.db.models.deletion.PROTECT,
                        related_name="+",
                        to=settings.AUTH_USER_MODEL,
                    ),
                ),
                (
                    "study",
                    models.ForeignKey(
                        on_delete=django.db.models.deletion.PROTECT, related_name="jobs", to="web.study"
                    ),
                ),
            ],
            options={
                "ordering": ("-id",),
            },
        ),
        migrations.CreateModel(
            name="InputCodes",
            fields=[
                (
                    "id",
                    models.BigAutoField(
                        auto_created=True, primary_key=True, serialize=False, verbose_name="ID"
                    ),
                ),
                ("column", models.TextField()),
                (
                    "codes",
                    models.JSONField(help_text="Each is system|code. With none, the input is never read."),
                ),
                ("days", models.IntegerField(help_text="An older result is stale.")),
                (
                    "study",
                    models.ForeignKey(
                        on_delete=django.db.models.deletion.PROTECT,
                        related_name="input_codes",
                        to="web.study",
                    ),
                ),
            ],
        ),
        migrations.CreateModel(
            name="Event",
            fields=[
                (
                    "id",
                    models.BigAutoField(
                        auto_created=True, primary_key=True, serialize=False, verbose_name="ID"
                    ),
                ),
                ("created", models.DateTimeField(default=django.utils.timezone.now)),
                ("action", models.CharField(max_length=60)),
                ("detail", models.TextField(blank=True)),
                (
                    "author",
                    models.ForeignKey(
                        null=True,
                        on_delete=django.db.models.deletion.PROTECT,
                        related_name="+",
                        to=settings.AUTH_USER_MODEL,
                    ),
                ),
                (
                    "case",
                    models.ForeignKey(
                        null=True,
                        on_delete=django.db.models.deletion.PROTECT,
                        related_name="+",
                        to="web.case",
                    ),
                ),
                (
                    "study",
                    models.ForeignKey(
                        null=True,
                        on_delete=django.db.models.deletion.PROTECT,
                        related_name="+",
                        to="web.study",
                    ),
                ),
            ],
            options={
                "ordering": ("-id",),
            },
        ),
        migrations.AddField(
            model_name="case",
            name="study",
            field=models.ForeignKey(
                on_delete=django.db.models.deletion.PROTECT, related_name="cases", to="web.study"
            ),
        ),
        migrations.CreateModel(
            name="Token",
            fields=[
                (
                    "id",
                    models.BigAutoField(
                        auto_created=True, primary_key=True, serialize=False, verbose_name="ID"
                    ),
                ),
                ("created", models.DateTimeField(default=django.utils.timezone.now)),
                (
                    "name",
                    models.CharField(
                        help_text="The program that will hold it.", max_length=100, verbose_name="Used by"
                    ),
                ),
                (
                    "role",
                    models.IntegerField(
                        choices=[(1, "Clinician"), (2, "Expert"), (3, "Administrator")], default=1
                    ),
                ),
                ("digest", models.CharField(max_length=64, unique=True)),
                ("revoked", models.DateTimeField(null=True)),
                (
                    "author",
                    models.ForeignKey(
                        null=True,
                        on_delete=django.db.models.deletion.PROTECT,
                        related_name="+",
                        to=settings.AUTH_USER_MODEL,
                    ),
                ),
                (
                    "person",
                    models.ForeignKey(
                        on_delete=django.db.models.deletion.PROTECT,
                        related_name="tokens",
                        to=settings.AUTH_USER_MODEL,
                    ),
                ),
            ],
            options={
                "ordering": ("-id",),
            },
        ),
        migrations.AddConstraint(
            model_name="modelversion",
            constraint=models.UniqueConstraint(fields=("study", "number"), name="one_model_version"),
        ),
        migrations.AddConstraint(
            model_name="knowledgeversion",
            constraint=models.UniqueConstraint(fields=("study", "number"), name="one_knowledge_version"),
        ),
        migrations.AddConstraint(
            model_name="inputcodes",
            constraint=models.UniqueConstraint(fields=("study", "column"), name="one_set_of_codes"),
        ),
        migrations.AddIndex(
            model_name="case",
            index=models.Index(fields=["study", "question"], name="confirmed_cases"),
        ),
        migrations.AddConstraint(
            model_name="case",
            constraint=models.UniqueConstraint(fields=("study", "reference_key"), name="one_case"),
        ),
        migrations.RunPython(_guard),
    ]
