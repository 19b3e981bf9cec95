from django.conf import settings
from django.db import migrations, models


class Migration(migrations.Migration):
    dependencies = [
        ("triage", "0007_language"),
        migrations.swappable_dependency(settings.AUTH_USER_MODEL),
    ]

    operations = [
        migrations.AddField(
            model_name="example",
            name="is_vector_new",
            field=models.BooleanField(
                db_default=False,
                default=False,
                help_text="It has yet to be learned with its vector.",
            ),
        ),
        migrations.AddField(
            model_name="example",
            name="vector",
            field=models.BinaryField(help_text="Of the text, while meaning is on.", null=True),
        ),
        migrations.AddField(
            model_name="triagestate",
            name="encoder",
            field=models.CharField(
                blank=True,
                help_text="The digest of the one whose vectors are stored.",
                max_length=16,
            ),
        ),
        migrations.AddField(
            model_name="triagestate",
            name="encoder_name",
            field=models.TextField(blank=True),
        ),
        migrations.AddField(
            model_name="triagestate",
            name="encoder_problem",
            field=models.TextField(blank=True),
        ),
        migrations.AddField(
            model_name="triagestate",
            name="encoder_seen_at",
            field=models.DateTimeField(help_text="When it last worked in a worker.", null=True),
        ),
        migrations.AddField(
            model_name="triagestate",
            name="has_meaning",
            field=models.BooleanField(default=False, help_text="The published models hold them."),
        ),
        migrations.AddField(
            model_name="triagestate",
            name="wants_meaning",
            field=models.BooleanField(default=False, help_text="A rebuild learns the vectors."),
        ),
        # A generated column cannot be altered.
        migrations.RemoveIndex(model_name="example", name="example_pending"),
        migrations.RemoveField(model_name="example", name="is_pending"),
        migrations.AddField(
            model_name="example",
            name="is_pending",
            field=models.GeneratedField(
                db_persist=True,
                expression=models.Case(
                    models.When(label__isnull=True, then=True),
                    models.When(is_vector_new=True, then=True),
                    models.When(is_withheld=True, learned_label__isnull=True, then=False),
                    models.When(
                        is_withheld=False,
                        learned_label=models.F("label"),
                        learned_weight=models.F("weight"),
                        then=False,
                    ),
                    default=True,
                ),
                output_field=models.BooleanField(),
            ),
        ),
        migrations.AddIndex(
            model_name="example",
            index=models.Index(
                condition=models.Q(("is_pending", True)), fields=["id"], name="example_pending"
            ),
        ),
        migrations.AddIndex(
            model_name="example",
            index=models.Index(
                condition=models.Q(("vector", None)), fields=["id"], name="example_to_encode"
            ),
        ),
    ]
