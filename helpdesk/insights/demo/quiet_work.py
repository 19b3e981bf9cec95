"""A few model-written messages for the review page: some with a slip of a label, some with none."""

from helpdesk.accounts.models import User
from helpdesk.inbox.decisions import relabel_message
from helpdesk.inbox.intake import Incoming, receive_messages
from helpdesk.triage.serving import current_rules

SLIPS = (
    ("Which documents do they want for the birth certificate", "emergency", "clinic-visits"),
    ("Is rooibos tea allowed while breastfeeding", "urgent", "complaint"),
    ("Kindly send these on my other number from next month", "urgent", "feeding"),
)
UNLABELLED = (
    "since the injection she is not herself",
    "my back has been sore from Sunday, it comes and goes",
    "he cries every time after the bottle and pulls his legs up",
    "I got a small rash on my tummy and it itches at night",
    "my ankles look bigger than last week",
    "mwana wangu haasi kunzwa zvakanaka",
)


def leave_work_for_review() -> None:
    texts = [*(text for text, _, _ in SLIPS), *UNLABELLED]
    incoming = [Incoming(sender=f"+27003{n:06}", text=text) for n, text in enumerate(texts)]
    received = receive_messages(incoming=incoming, as_history=True)
    nurse, rules = User.objects.on_staff().latest("id"), current_rules()
    for (message, _), (_, urgency, topic) in zip(received, SLIPS, strict=False):
        slugs = {"urgency": urgency, "topic": topic}
        labels = {scheme: rules.find_label(scheme, slug) for scheme, slug in slugs.items()}
        relabel_message(message_id=message.pk, labels=labels, nurse=nurse)
