from typing import Any

from django.db import migrations, models


def _link_jobs(apps: Any, schema_editor: Any) -> None:
    """A study runs one job at a time, and each that is done has left the one version with a report."""
    alias = schema_editor.connection.alias
    versions = apps.get_model("web", "ModelVersion").objects.using(alias).exclude(report=None)
    jobs = apps.get_model("web", "Job").objects.using(alias).filter(state="done")
    if schema_editor.connection.vendor == "postgresql":
        # A table with checks still to run could not be given its indexes.
        schema_editor.execute("SET CONSTRAINTS ALL IMMEDIATE")
    for study in set(jobs.values_list("study", flat=True)):
        made = versions.filter(study=study).order_by("number")
        for version, job in zip(made, jobs.filter(study=study).order_by("pk"), strict=False):
            versions.filter(pk=version.pk).update(job=job)


class Migration(migrations.Migration):
    dependencies = (("web", "0004_settings_history"),)

    operations = (
        migrations.AddField(
            "modelversion",
            "job",
            models.ForeignKey(
                "web.job", models.PROTECT, null=True, related_name="+", help_text="Null if it came as a file."
            ),
        ),
        migrations.AddField(
            "modelversion",
            "in_table",
            models.ManyToManyField("web.case", related_name="+", help_text="Those that its table held."),
        ),
        migrations.AddField(
            "modelversion",
            "sought",
            models.DateTimeField(null=True, help_text="When cases were last looked for in its table."),
        ),
        migrations.AddField(
            "modelversion",
            "before",
            models.JSONField(null=True, help_text="An update's figures on its cases, before it was updated."),
        ),
        migrations.RunPython(_link_jobs),
    )
