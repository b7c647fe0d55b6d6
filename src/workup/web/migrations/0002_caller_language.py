from django.db import migrations, models


class Migration(migrations.Migration):
    dependencies = (("web", "0001_initial"),)

    operations = (
        migrations.AddField(
            model_name="caller",
            name="language",
            field=models.CharField(default="en", help_text="Of the cards that it is sent.", max_length=10),
        ),
    )
