"""The older copies have a shorter fingerprint, so none is read before the worker remakes it."""

from django.db import migrations, models


class Migration(migrations.Migration):
    dependencies = (("reports", "0001_move_in_models"),)

    operations = (
        migrations.AddField(
            model_name="waitday",
            name="places",
            field=models.JSONField(default=list, help_text="Likewise, as they were typed."),
        ),
    )
