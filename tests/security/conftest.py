from types import SimpleNamespace

import pytest
from django.utils import timezone

from helpdesk.accounts.authentication import issue_token
from helpdesk.accounts.models import SignInRule, User
from helpdesk.delivery.channel_setup import add_channel
from helpdesk.imports import importing
from helpdesk.imports.tasks import run_imports
from helpdesk.inbox.intake import Incoming, receive_messages
from helpdesk.inbox.labelling import relabel_message
from helpdesk.inbox.languages import correct_language
from helpdesk.inbox.models import Attachment
from helpdesk.inbox.notes_and_flags import add_note
from helpdesk.inbox.replying import send_reply
from helpdesk.supervision.complaints import mark_complaint
from helpdesk.supervision.replies import review_reply
from helpdesk.surveillance.models import Alert
from helpdesk.triage.models import Withdrawal
from tests.desk_fixtures import EMERGENCY, ROUTINE, THANKS, find_label, labels
from tests.security.marks import HER_NUMBER, HER_WORD, MARKUP


@pytest.fixture
def records(desk, nurse, other_nurse, admin, gateway, catch_up):
    """One of everything that has an address, with markup and a formula wherever text can go."""
    name, now, today = f"={MARKUP}", timezone.now(), timezone.localdate()
    hers = f"{name} {HER_WORD}"
    User.objects.filter(pk=nurse.pk).update(display_name=name)
    texts = {HER_NUMBER: ROUTINE, name: EMERGENCY, "answered": ROUTINE, "thankful": THANKS}
    incoming = [
        Incoming(sender=sender, text=f"{hers} {text}", name=hers, place=name, language=name)
        for sender, text in texts.items()
    ]
    message, emergency, answered, _ = (
        each.message for each in receive_messages(incoming=incoming, posted_by=gateway)
    )
    for each, chosen in [
        (emergency, labels(urgency="emergency", syndrome="hemorrhagic")),
        (answered, labels(urgency="urgent", topic="complaint")),
    ]:
        relabel_message(message_id=each.pk, labels=chosen, nurse=nurse)
    correct_language(
        conversation_id=answered.conversation_id, nurse=nurse, message_id=answered.pk, code="zu"
    )
    add_note(conversation_id=message.conversation_id, nurse=nurse, text=hers)
    reply, _ = send_reply(
        conversation_id=answered.conversation_id, nurse=nurse, text=hers, seen=answered.pk, key="1"
    )
    review = review_reply(reply_id=reply.pk, supervisor=admin, mark="needs_a_word", note=hers)
    mark_complaint(message_id=answered.pk, supervisor=admin, step="referred", note=hers)
    job = importing.save_upload(
        name=name,
        data=f"text\tplace\t{name}\n{hers}\t{name}\tx".encode(),
        as_history=True,
        admin=admin,
    )
    importing.request_check(job_id=job.pk)
    run_imports()
    catch_up()
    SignInRule.objects.create(pk=1)
    issue_token(user=gateway, name=name)
    channel = add_channel(
        kind="turn", name=name, settings={"webhook_secret": "s", "api_token": "t"}
    )
    days = dict.fromkeys(["first_day", "last_day", "since", "until"], today)
    figures = {"detector": "adjusted", "score": 5, "count": 9, "usual_low": 0, "usual_high": 2}
    syndrome = find_label("syndrome", "hemorrhagic")
    return SimpleNamespace(
        message=message,
        reply=reply,
        review=review,
        second_look=message.conversation.second_looks.create(
            kind="unanswered", nurse=nurse, message_id=message.pk, detail=hers
        ),
        job=job,
        channel=channel,
        unparsed_webhook=channel.unparsed_webhooks.create(
            digest="1", reason="Not JSON.", body=hers.encode()
        ),
        attachment=Attachment.objects.create(
            message=message,
            description=hers,
            status=Attachment.Status.STORED,
            content_type="text/html",
            content=hers.encode(),
            size=len(hers),
        ),
        alert=Alert.objects.create(syndrome_id=syndrome.pk, place=name, **days, **figures),
        withdrawal=Withdrawal.objects.create(
            teacher=admin, first_moment=now, last_moment=now, examples=0
        ),
    )
