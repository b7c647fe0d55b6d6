import django.db.models.deletion
import django.utils.timezone
from django.conf import settings
from django.db import migrations, models


class Migration(migrations.Migration):
    dependencies = [
        ("web", "0002_append_only"),
    ]

    operations = [
        migrations.CreateModel(
            name="SpentJwt",
            fields=[
                ("digest", models.CharField(max_length=64, primary_key=True, serialize=False)),
                ("expires", models.DateTimeField(db_index=True)),
            ],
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
            options={
                "constraints": [models.UniqueConstraint(fields=("study", "column"), name="one_set_of_codes")],
            },
        ),
    ]
