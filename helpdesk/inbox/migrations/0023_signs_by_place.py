from django.conf import settings
from django.db import migrations, models


class Migration(migrations.Migration):
    dependencies = [
        ("inbox", "0022_report_indexes"),
        ("triage", "0010_encoder_baselines"),
        migrations.swappable_dependency(settings.AUTH_USER_MODEL),
    ]

    operations = [
        migrations.RemoveIndex(
            model_name="message",
            name="message_with_signs",
        ),
        migrations.AddIndex(
            model_name="message",
            index=models.Index(
                condition=models.Q(("signs", []), _negated=True),
                fields=["written_at", "signs", "place"],
                name="message_with_signs",
            ),
        ),
    ]
