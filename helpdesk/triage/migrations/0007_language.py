from django.apps.registry import Apps
from django.db import migrations, models
from django.db.backends.base.schema import BaseDatabaseSchemaEditor

FIRST_LANGUAGES = {
    "en": "English",
    "af": "Afrikaans",
    "nr": "isiNdebele",
    "xh": "isiXhosa",
    "zu": "isiZulu",
    "nso": "Sepedi",
    "st": "Sesotho",
    "tn": "Setswana",
    "ss": "siSwati",
    "ve": "Tshivenda",
    "ts": "Xitsonga",
}


def keep_first_languages(apps: Apps, schema_editor: BaseDatabaseSchemaEditor) -> None:
    """Until now every desk had these. A new desk is given its languages when it is installed."""
    if apps.get_model("triage", "TriageState").objects.exists():
        language = apps.get_model("triage", "Language")
        for code, name in FIRST_LANGUAGES.items():
            language.objects.create(code=code, name=name)


class Migration(migrations.Migration):
    dependencies = [
        ("triage", "0006_sign_stages"),
    ]

    operations = [
        migrations.CreateModel(
            name="Language",
            fields=[
                (
                    "id",
                    models.BigAutoField(
                        auto_created=True, primary_key=True, serialize=False, verbose_name="ID"
                    ),
                ),
                ("code", models.CharField(max_length=35, unique=True)),
                ("name", models.CharField(max_length=60)),
                ("is_on", models.BooleanField(default=True)),
                (
                    "word_changes",
                    models.JSONField(
                        default=dict,
                        help_text="By list, each word that was added (true) or removed (false).",
                    ),
                ),
                (
                    "message_changes",
                    models.JSONField(
                        default=dict,
                        help_text="By text, a starter message's sets of labels. None if removed.",
                    ),
                ),
            ],
        ),
        migrations.RunPython(keep_first_languages, migrations.RunPython.noop),
    ]
