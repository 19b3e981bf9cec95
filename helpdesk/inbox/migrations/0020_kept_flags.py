from django.db import migrations, models


class Migration(migrations.Migration):
    dependencies = [("inbox", "0019_search_index")]

    operations = [
        migrations.RenameModel("KeptOptOut", "KeptFlags"),
        migrations.AlterField("KeptFlags", "opted_out_at", models.DateTimeField(null=True)),
        migrations.AddField("KeptFlags", "may_be_unsafe", models.BooleanField(default=False)),
    ]
