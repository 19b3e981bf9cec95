"""Three model-written cases, worked through the desk's own functions, each at a different stage."""

from datetime import timedelta

from django.db.models import DateTimeField, F

from helpdesk.accounts.models import User
from helpdesk.inbox.case_actions import record_outcome, return_due_checks
from helpdesk.inbox.intake import Incoming, receive_messages
from helpdesk.inbox.models import Case, Conversation, Decision, Message, Reply
from helpdesk.inbox.outbox import record_status
from helpdesk.inbox.replying import send_reply
from helpdesk.triage.model_cache import current_rules


class Story:
    """One mother and her nurse."""

    def __init__(self, sender: str, name: str, place: str) -> None:
        self.sender, self.name, self.place = sender, name, place
        self.nurse = User.objects.on_staff().latest("id")

    def mother_writes(self, text: str) -> None:
        incoming = Incoming(
            sender=self.sender, name=self.name, place=self.place, language="en", text=text
        )
        self.last = receive_messages(incoming=[incoming])[0].message

    def nurse_replies(self, text: str, urgency: str = "", referred_to: str = "") -> None:
        labels = {"urgency": current_rules().find_label("urgency", urgency)} if urgency else {}
        reply, _ = send_reply(
            conversation_id=self.last.conversation_id,
            nurse=self.nurse,
            text=text,
            seen=self.last.pk,
            key=str(self.last.pk),
            labels=labels,
            referred_to=referred_to,
        )
        record_status(reply_id=reply.pk, status=Reply.Status.DELIVERED)

    def time_passes(self, minutes: int) -> None:
        """Move all that has happened so far into the past."""
        pk = self.last.conversation_id
        conversation = Conversation.objects.get(pk=pk)
        for rows in (
            Conversation.objects.filter(pk=pk),
            Message.objects.filter(conversation=pk),
            Decision.objects.filter(message__conversation=pk),
            conversation.replies.all(),
            conversation.events.all(),
            conversation.waits.all(),
            conversation.cases.all(),
            conversation.second_looks.all(),
        ):
            times = [f.name for f in rows.model._meta.fields if isinstance(f, DateTimeField)]
            rows.update(**{name: F(name) - timedelta(minutes=minutes) for name in times})


def play_cases() -> None:
    _from_first_message_to_outcome()
    _answering_a_question()
    _silent_until_her_check()


def _from_first_message_to_outcome() -> None:
    story = Story("+27004000001", "Naledi", "Mamelodi")
    story.mother_writes("I am 34 weeks, my head is pounding and I keep seeing sparkles")
    story.time_passes(4)
    story.nurse_replies("That can mean high blood pressure. Is your face swollen?", "emergency")
    story.time_passes(3)
    story.mother_writes("yes")
    story.time_passes(2)
    story.nurse_replies(
        "Please go to the hospital now, with your clinic card. Write when you get there.",
        referred_to="The district hospital",
    )
    story.time_passes(70)
    story.mother_writes("We are here, they have given me a bed")
    story.time_passes(5)
    story.nurse_replies("Well done for going so quickly. You are in the right place.")
    record_outcome(
        conversation_id=story.last.conversation_id,
        nurse=story.nurse,
        outcome=Case.Outcome.REACHED_CARE,
        seen=story.last.pk,
        note="Admitted to the maternity ward",
    )
    story.time_passes(20)


def _answering_a_question() -> None:
    story = Story("+27004000002", "Zanele", "Umlazi")
    story.mother_writes("His ribs go in every time he takes a breath, he is 3 months")
    story.time_passes(3)
    story.nurse_replies("I am here with you. Are his lips blue?", "emergency")
    story.time_passes(2)
    story.mother_writes("yes")


def _silent_until_her_check() -> None:
    story = Story("+27004000003", "Refilwe", "Soweto")
    story.mother_writes("My c-section cut is red and there is yellow stuff on the dressing")
    story.time_passes(25)
    story.nurse_replies(
        "The wound may be infected. Please have it seen today.", "urgent", "her local clinic"
    )
    story.time_passes(24 * 60 + 5)
    return_due_checks()
