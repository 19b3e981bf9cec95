from django.db import migrations, models


class Migration(migrations.Migration):
    initial = True

    dependencies = []

    operations = [
        migrations.CreateModel(
            name="WaitDay",
            fields=[
                ("day", models.DateField(primary_key=True, serialize=False)),
                ("fingerprint", models.CharField(max_length=40)),
                (
                    "languages",
                    models.JSONField(
                        help_text="The codes that the packed rows refer to by position."
                    ),
                ),
                ("packed", models.BinaryField()),
            ],
        ),
    ]
