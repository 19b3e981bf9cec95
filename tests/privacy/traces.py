"""A mother with one of everything, and ways to look for what is left of her."""

from datetime import timedelta
from pathlib import Path
from uuid import uuid4

from django.apps import apps
from django.db import connection, models
from django.utils import timezone

from classifier import TextClassifier
from helpdesk.channels.messages import InboundAttachment, InboundMessage, ReturnPath
from helpdesk.delivery.models import MessageAlias, PendingReport
from helpdesk.delivery.storing import store_items
from helpdesk.imports.models import Import
from helpdesk.inbox import case_actions, claims, notes_and_flags, replying, snoozing
from helpdesk.inbox import tasks as inbox_tasks
from helpdesk.inbox.intake import Incoming, receive_messages
from helpdesk.inbox.labelling import relabel_message
from helpdesk.inbox.models import (
    Attachment,
    Contact,
    JoinedVector,
    Message,
    MessageVector,
    Reply,
    SavedAnswer,
)
from helpdesk.privacy.tasks import wipe_erased
from helpdesk.reports import tasks as report_tasks
from helpdesk.review.models import Draw, Review
from helpdesk.supervision.complaints import mark_complaint
from helpdesk.supervision.replies import review_reply
from helpdesk.surveillance import tasks as surveillance_tasks
from helpdesk.triage.models import ModelVersion
from tests.desk_fixtures import labels

NUMBER, FORMER_NUMBER, USER_ID = "+27825550147", "+27825550148", "ZA.9081726354"
WORD = "zibuqwathelo"
PHOTO = b"\xff\xd8\x00" + WORD.encode()
MARKS = (NUMBER[3:], FORMER_NUMBER[3:], USER_ID, WORD)


def write_by_channel(channel, text, number=NUMBER, user_id=USER_ID, **fields):
    external_id = f"wamid.{number}.{timezone.now().timestamp()}"
    sender = ReturnPath(number=number, user_id=user_id)
    store_items(
        channel, [InboundMessage(external_id=external_id, sender=sender, text=text, **fields)]
    )
    return Message.objects.get(external_id=external_id)


def import_history(days_ago, sender="", text="hello"):
    item = Incoming(text=text, sender=sender, sent_at=timezone.now() - timedelta(days=days_ago))
    return receive_messages(incoming=[item], as_history=True)[0].message


def give_her_everything(channel, nurse, colleague):
    """Leaves her waiting. Whatever holds text holds her word or her number."""
    first = write_by_channel(channel, f"my {WORD} hurts", FORMER_NUMBER, name=WORD)
    attachment = InboundAttachment(source=WORD, content_type="image/jpeg", description=WORD)
    photo = write_by_channel(
        channel, f"{WORD} ngiyabonga 🙏", kind="image", attachments=(attachment,)
    )
    photo.attachments.update(status=Attachment.Status.STORED, content=PHOTO, size=len(PHOTO))
    MessageVector.objects.create(message=first, encoder="any", numbers=WORD.encode())
    JoinedVector.objects.create(pk=first.conversation_id, encoder="any", numbers=WORD.encode())
    hers = {"conversation_id": first.conversation_id, "nurse": nurse}

    decided = labels(urgency="urgent", topic="pregnancy", syndrome="other")
    relabel_message(message_id=first.pk, labels=decided, nurse=nurse)
    notes_and_flags.edit_contact(**hers, details={"place": WORD})
    notes_and_flags.add_note(**hers, text=f"Phoned {NUMBER} about {WORD}")
    claims.hand_over(**hers, colleague=colleague, reason=WORD)
    claims.claim(**hers, take_over=True)
    snoozing.snooze(**hers, seen=photo.pk, until=timezone.now() + timedelta(1), reason=WORD)
    answer = SavedAnswer.objects.first()
    reply, _ = replying.send_reply(
        **hers,
        text=f"Rest your {WORD}",
        seen=photo.pk,
        key="1",
        saved_answer=answer,
        referred_to=WORD,
    )
    Reply.objects.filter(pk=reply.pk).update(status="sent", external_id=f"wamid.{NUMBER}")
    review_reply(reply_id=reply.pk, supervisor=colleague, mark="needs_a_word", note=f"Ask {WORD}")
    mark_complaint(message_id=first.pk, supervisor=colleague, step="referred", note=WORD)
    first.conversation.second_looks.create(kind="unanswered", nurse=nurse, detail=WORD)
    MessageAlias.objects.create(message=photo, external_id=f"listed-{NUMBER}")
    PendingReport.objects.create(channel=channel, external_id=f"wamid.{NUMBER}", status="read")
    first.conversation.outgoing_webhooks.create(type="loss.cleared", status="delivered")
    Draw.objects.create(message=photo)
    Review.objects.create(message=first, kind="unsure", scheme="topic", nurse=nurse)
    channel.unparsed_webhooks.create(
        digest="hers", body=f"From=%2B{NUMBER[1:]}&Body={WORD}".encode()
    )

    job = Import.objects.create(file_name=f"{WORD}.csv", size=1, as_history=True, status="done")
    job.contact_changes.create(
        contact=first.conversation.contact, is_new=False, fields={"name": ["", WORD]}
    )
    first.conversation.past_replies.create(
        text=f"Hello {WORD}", created_at=timezone.now(), fingerprint=uuid4(), import_id=job.pk
    )

    write_by_channel(channel, f"still {WORD}")
    replying.save_draft(**hers, text=f"Dear {WORD}")
    case_actions.change_case(
        **hers, seen=Message.objects.latest("id").pk, referred_to=f"{WORD} clinic"
    )
    sweep()
    return Contact.objects.get(address=NUMBER).conversation


def sweep():
    inbox_tasks.sweep()
    wipe_erased()


def run_workers():
    sweep()
    report_tasks.store_reply_times()
    surveillance_tasks.watch_syndromes()
    surveillance_tasks.count_older_syndromes()


def models_that_hang_from(model):
    """Every model whose rows go when one of this model's does."""
    found = {model}
    for relation in model._meta.get_fields(include_hidden=True):
        if getattr(relation, "on_delete", None) is models.CASCADE:
            found |= models_that_hang_from(relation.related_model)
    return found


def columns_that_hold(*marks):
    """Looks in every column of every table, whichever app it belongs to."""
    found = set()
    with connection.cursor() as cursor:
        for table in connection.introspection.table_names():
            cursor.execute(f'SELECT * FROM "{table}"')
            names = [column[0] for column in cursor.description]
            for row in cursor.fetchall():
                for name, value in zip(names, row, strict=True):
                    text = str(bytes(value) if isinstance(value, memoryview) else value).lower()
                    if any(mark.lower() in text for mark in marks):
                        found.add(f"{table}.{name}")
    return found


def marks_on_disk(*marks):
    database = Path(connection.settings_dict["NAME"])
    # Not the -shm file: closing it here would drop this process's locks on it.
    stored = database.read_bytes() + Path(f"{database}-wal").read_bytes()
    return {mark for mark in marks if mark.encode() in stored}


def versions_that_know(text):
    """Stored versions hold hashes, not words, so they are searched for the text's own."""
    alone = TextClassifier().learn([text], ["hers"]).counts
    features = alone.table.cells().features()
    return [
        version
        for version in ModelVersion.objects.all()
        for stored in (version.added, version.removed)
        if stored and TextClassifier.from_bytes(bytes(stored)).counts.are_known(features).all()
    ]


def count_rows():
    return {model: model._default_manager.count() for model in apps.get_models()}
