"""What the encoder made of each text, kept so that every process can score it alike.

They have tables of their own so that no query on messages has to carry them.
"""

from django.db import models

from helpdesk.inbox.models.conversations import Conversation
from helpdesk.inbox.models.messages import Message
from helpdesk.inbox.models.replies import SavedAnswer


class Vector(models.Model):
    encoder = models.CharField(max_length=16)
    numbers = models.BinaryField()

    class Meta:
        abstract = True

    def __str__(self) -> str:
        return f"{self._meta.verbose_name} {self.pk}"


class MessageVector(Vector):
    message = models.OneToOneField(Message, models.CASCADE, primary_key=True, related_name="vector")


class JoinedVector(Vector):
    """Of a mother's waiting messages read together, as they last were."""

    conversation = models.OneToOneField(
        Conversation, models.CASCADE, primary_key=True, related_name="joined_vector"
    )
    digest = models.CharField(max_length=32, help_text="Of the text, which changes as she writes.")


class AnswerVector(Vector):
    answer = models.OneToOneField(
        SavedAnswer, models.CASCADE, primary_key=True, related_name="vector"
    )
    saved_at = models.DateTimeField(help_text="The answer's own, so that an edit outdates this.")
    made_at = models.DateTimeField(auto_now=True, db_index=True)
