from django.db import models


class KeptOptOut(models.Model):
    """All that stays of an erased mother who had opted out. See `inbox.opt_outs`."""

    digest = models.CharField(max_length=64, primary_key=True, help_text="Of her address, keyed.")
    key_mark = models.CharField(max_length=64, help_text="Tells which secret key made the digest.")
    opted_out_at = models.DateTimeField()

    def __str__(self) -> str:
        return "Kept opt-out"
