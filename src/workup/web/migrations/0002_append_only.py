"""The database itself refuses to alter the audit log, a saved assessment or a version of the rules."""

from django.apps.registry import Apps
from django.db import migrations
from django.db.backends.base.schema import BaseDatabaseSchemaEditor

_REFUSAL = "'This record is append-only.'"


def _guard(_: Apps, editor: BaseDatabaseSchemaEditor) -> None:
    if editor.connection.vendor == "sqlite":
        actions = dict.fromkeys(("update", "delete"), f"BEGIN SELECT RAISE(ABORT, {_REFUSAL}); END")
    else:
        editor.execute(
            "CREATE FUNCTION append_only() RETURNS trigger LANGUAGE plpgsql AS "
            f"$$ BEGIN RAISE integrity_constraint_violation USING MESSAGE = {_REFUSAL}; END $$"
        )
        actions = {
            deed: f"FOR EACH {each} EXECUTE FUNCTION append_only()"
            for deed, each in (("update", "ROW"), ("delete", "ROW"), ("truncate", "STATEMENT"))
        }
    for table in ("event", "assessment", "knowledgeversion"):
        for deed, action in actions.items():
            editor.execute(f"CREATE TRIGGER {table}_no_{deed} BEFORE {deed} ON web_{table} {action}")


class Migration(migrations.Migration):
    dependencies = (("web", "0001_initial"),)

    operations = (migrations.RunPython(_guard),)
