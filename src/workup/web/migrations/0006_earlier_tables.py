from django.db import migrations, models


class Migration(migrations.Migration):
    dependencies = (("web", "0005_what_models_learned"),)

    operations = (
        migrations.AlterField(
            model_name="earliertable",
            name="study",
            field=models.ForeignKey(on_delete=models.PROTECT, related_name="+", to="web.study"),
        ),
    )
