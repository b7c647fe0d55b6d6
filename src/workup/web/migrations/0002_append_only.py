"""The database itself refuses to alter the audit log, a saved assessment or a version of the rules."""

from django.db import migrations

_GUARDS = [
    (table, deed) for table in ("event", "assessment", "knowledgeversion") for deed in ("update", "delete")
]


class Migration(migrations.Migration):
    dependencies = (("web", "0001_initial"),)

    operations = tuple(
        migrations.RunSQL(
            [
                f"CREATE TRIGGER {table}_no_{deed} BEFORE {deed} ON web_{table} "
                "BEGIN SELECT RAISE(ABORT, 'This record is append-only.'); END"
            ],
            f"DROP TRIGGER {table}_no_{deed}",
        )
        for table, deed in _GUARDS
    )
