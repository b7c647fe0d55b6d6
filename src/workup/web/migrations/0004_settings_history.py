"""Settings get a history, a replaced table can be kept, and no model is tied to rules that it ignored."""

import django.db.models.deletion
import django.utils.timezone
from django.apps.registry import Apps
from django.conf import settings
from django.db import migrations, models
from django.db.backends.base.schema import BaseDatabaseSchemaEditor


def _guard(_: Apps, editor: BaseDatabaseSchemaEditor) -> None:
    """Append-only, as the versions of the rules are."""
    deeds = {"update": "ROW", "delete": "ROW"}
    action = "BEGIN SELECT RAISE(ABORT, 'This record is append-only.'); END"
    if editor.connection.vendor == "postgresql":
        deeds["truncate"], action = "STATEMENT", "EXECUTE FUNCTION append_only()"
    for deed, each in deeds.items():
        editor.execute(
            f"CREATE TRIGGER settingsversion_no_{deed} BEFORE {deed} ON web_settingsversion FOR EACH {each} {action}"
        )


def _untie_ignored_rules(apps: Apps, editor: BaseDatabaseSchemaEditor) -> None:
    """A fit said so in its findings. An update names its parent in its origin."""
    versions = apps.get_model("web", "ModelVersion").objects.using(editor.connection.alias)
    untied = set()
    for version in versions.exclude(knowledge=None).order_by("number"):
        ignored = any(finding.startswith("The rules did not shape") for finding in version.findings)
        if ignored or (version.study_id, version.origin.partition(",")[0]) in untied:
            untied.add((version.study_id, f"Version {version.number}"))
            versions.filter(pk=version.pk).update(knowledge=None)


class Migration(migrations.Migration):
    dependencies = [
        ("web", "0003_trails_and_barring"),
    ]

    operations = [
        migrations.CreateModel(
            name="SettingsVersion",
            fields=[
                (
                    "id",
                    models.BigAutoField(
                        auto_created=True, primary_key=True, serialize=False, verbose_name="ID"
                    ),
                ),
                ("created", models.DateTimeField(default=django.utils.timezone.now)),
                ("number", models.IntegerField()),
                ("title", models.CharField(max_length=200)),
                ("settings", models.JSONField()),
                ("outcome", models.JSONField(help_text="What the audit had last made of the outcome.")),
                ("summary", models.TextField()),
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
                        on_delete=django.db.models.deletion.PROTECT,
                        related_name="settings_versions",
                        to="web.study",
                    ),
                ),
            ],
            options={
                "ordering": ("-number",),
            },
        ),
        migrations.CreateModel(
            name="EarlierTable",
            fields=[
                (
                    "id",
                    models.BigAutoField(
                        auto_created=True, primary_key=True, serialize=False, verbose_name="ID"
                    ),
                ),
                ("name", models.CharField(max_length=255)),
                (
                    "file",
                    models.ForeignKey(
                        on_delete=django.db.models.deletion.PROTECT, related_name="+", to="web.storedfile"
                    ),
                ),
                (
                    "study",
                    models.OneToOneField(
                        on_delete=django.db.models.deletion.PROTECT, related_name="+", to="web.study"
                    ),
                ),
                (
                    "version",
                    models.ForeignKey(
                        help_text="Its last settings.",
                        on_delete=django.db.models.deletion.PROTECT,
                        related_name="+",
                        to="web.settingsversion",
                    ),
                ),
            ],
        ),
        migrations.AddConstraint(
            model_name="settingsversion",
            constraint=models.UniqueConstraint(fields=("study", "number"), name="one_settings_version"),
        ),
        migrations.RunPython(_guard),
        migrations.RunPython(_untie_ignored_rules),
    ]
