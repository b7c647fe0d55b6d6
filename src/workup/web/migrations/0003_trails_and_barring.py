"""Lists join their patients' trails, tokens can expire, and barring lasts."""

from django.apps.registry import Apps
from django.db import migrations, models
from django.db.backends.base.schema import BaseDatabaseSchemaEditor
from django.utils import timezone


def _guard(_: Apps, editor: BaseDatabaseSchemaEditor) -> None:
    """Sightings are part of the audit log, and as unalterable."""
    deeds = {"update": "ROW", "delete": "ROW"}
    action = "BEGIN SELECT RAISE(ABORT, 'This record is append-only.'); END"
    if editor.connection.vendor == "postgresql":
        deeds["truncate"], action = "STATEMENT", "EXECUTE FUNCTION append_only()"
    for deed, each in deeds.items():
        editor.execute(
            f"CREATE TRIGGER sighting_no_{deed} BEFORE {deed} ON web_sighting FOR EACH {each} {action}"
        )


def _end_what_was_suspended(apps: Apps, editor: BaseDatabaseSchemaEditor) -> None:
    people, tokens = (
        apps.get_model("web", name).objects.using(editor.connection.alias) for name in ("Person", "Token")
    )
    people.filter(is_active=False).update(times_barred=1)
    tokens.filter(person__is_active=False, revoked=None).update(revoked=timezone.now(), barred=True)
    if editor.connection.vendor == "postgresql":
        # It makes no index while a check on changed rows is pending.
        editor.execute("SET CONSTRAINTS ALL IMMEDIATE")


class Migration(migrations.Migration):
    dependencies = (("web", "0002_caller_language"), ("axes", "0001_initial"))

    operations = (
        migrations.AddField(
            "person",
            "times_barred",
            models.IntegerField(default=0, help_text="A session or link from before the last is void."),
        ),
        migrations.AddField(
            "person",
            "links_made",
            models.IntegerField(default=0, help_text="Only the last password link works."),
        ),
        migrations.AddField("token", "expires", models.DateTimeField(null=True)),
        migrations.AddField(
            "token",
            "barred",
            models.BooleanField(default=False, help_text="It was revoked by barring its person."),
        ),
        migrations.AddIndex("event", models.Index(fields=["created"], name="events_by_time")),
        migrations.CreateModel(
            "Sighting",
            [
                (
                    "id",
                    models.BigAutoField(
                        auto_created=True, primary_key=True, serialize=False, verbose_name="ID"
                    ),
                ),
                ("event", models.ForeignKey("web.event", models.PROTECT, related_name="sightings")),
                ("case", models.ForeignKey("web.case", models.PROTECT, related_name="+")),
            ],
        ),
        migrations.RunPython(_guard),
        migrations.RunPython(_end_what_was_suspended),
        # Failed sign-ins were kept under the name as typed, which may have been a password.
        migrations.RunSQL("DELETE FROM axes_accessattempt"),
    )
