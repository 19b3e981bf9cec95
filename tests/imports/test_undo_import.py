from datetime import timedelta

import pytest
from django.core.management import CommandError
from django.db import connection
from django.utils import timezone

from helpdesk.delivery.models import OutgoingWebhook, WebhookEndpoint
from helpdesk.imports import storing, undoing
from helpdesk.imports.models import Import
from helpdesk.inbox.closing import close_conversation
from helpdesk.inbox.labelling import relabel_message
from helpdesk.inbox.models import Contact, Decision, Message, PastReply, SecondLook, Wait
from helpdesk.inbox.queue import waiting
from helpdesk.inbox.replying import send_reply
from helpdesk.register.mothers import Registration, register_mothers
from helpdesk.supervision.complaints import mark_complaint
from helpdesk.triage.bands import Band
from helpdesk.triage.model_cache import current_assessor
from helpdesk.triage.models import Example, Label
from helpdesk.triage.prediction import predict
from tests.desk_fixtures import EMERGENCY, ROUTINE, labels

MOTHER = "+27820001001"
FILE = f"""sender,text,direction,urgency,topic,place
{MOTHER},zorblat {EMERGENCY},in,emergency,Transport,Soweto
0820001002,zorblat,in,urgent,,Umlazi
0820001003,a tip,out,,,
"""


@pytest.fixture
def undo(run):
    return lambda: run("undo_import", Import.objects.latest("id").pk)[0]


def test_the_desk_and_its_model_are_as_before(import_file, undo, receive, catch_up):
    live = receive(ROUTINE, sender=MOTHER)
    catch_up()
    before = predict(["zorblat"], current_assessor())
    import_file(FILE, "--create-labels")
    assert predict(["zorblat"], current_assessor()) != before
    undo()
    assert predict(["zorblat"], current_assessor()) == before
    assert list(Message.objects.all()) == [live]
    assert list(Contact.objects.values_list("address", "place")) == [(MOTHER, "")]
    assert not PastReply.objects.exists()
    assert not Decision.objects.exists()
    assert not Example.objects.filter(text__contains="zorblat").exists()
    row = waiting().get()
    assert (row.band, row.waiting_count, row.last_message_id) == (Band.ROUTINE, 1, live.pk)
    assert Label.objects.get(name="Transport").is_retired

    import_file(FILE, "--create-labels")
    assert Message.objects.count() == 3
    assert not Label.objects.get(name="Transport").is_retired


def test_labels_on_messages_that_were_here_go_unless_a_nurse_has_decided(import_file, undo, nurse):
    import_file("text\none\ntwo\n")
    import_file("text,urgency\none,urgent\ntwo,urgent\n")
    two = Message.objects.get(text="two")
    relabel_message(message_id=two.pk, labels=labels(urgency="emergency"), nurse=nurse)
    undo()
    decided = Message.objects.order_by("text").values_list("urgency__slug", flat=True)
    assert list(decided) == [None, "emergency"]
    assert Example.objects.get(source_id__isnull=False, label__isnull=False).text == "two"


def test_a_message_that_a_nurse_has_answered_stays(import_file, undo, nurse):
    import_file(f"sender,text\na,{ROUTINE}\nb,{ROUTINE}\n")
    answered, closed = Message.objects.order_by("id")
    send_reply(
        conversation_id=answered.conversation_id, nurse=nurse, text="Hi", seen=answered.pk, key="1"
    )
    close_conversation(conversation_id=closed.conversation_id, nurse=nurse, seen=closed.pk)
    assert undo().endswith("acted on them: 1.\n")
    assert list(Message.objects.all()) == [answered]
    assert Wait.objects.get().conversation == answered.conversation


def test_an_opt_out_outlasts_the_undo(import_file, undo, receive):
    import_file(f"sender,text\n{MOTHER},STOP\n")
    undo()
    assert receive(sender=MOTHER).conversation.contact.opted_out_at


def test_a_command_that_fails_midway_leaves_nothing(import_file, monkeypatch):
    def fail_later(updates):
        if Message.objects.count() > 1:
            raise OSError

    monkeypatch.setattr(storing, "BATCH_ROWS", 1)
    monkeypatch.setattr(storing, "teach", fail_later)
    with pytest.raises(OSError):  # noqa: PT011
        import_file(FILE, "--create-labels")
    assert not Contact.objects.exists()
    assert Import.objects.get().status == "failed"


def test_an_import_by_the_first_version_cannot_be_undone(import_file, undo):
    import_file("text\nhello\n")
    Import.objects.update(is_tracked=False)
    with pytest.raises(CommandError, match="can be undone"):
        undo()


def test_an_opt_out_that_the_file_lifted_comes_back(import_file, undo, receive):
    WebhookEndpoint.objects.create()
    receive("STOP", sender=MOTHER, sent_at=timezone.now() - timedelta(days=2))
    import_file(f"sender,text,sent_at\n{MOTHER},START,{timezone.now() - timedelta(days=1)}\n")
    assert not Contact.objects.get().opted_out_at
    undo()
    assert Contact.objects.get().opted_out_at
    told = OutgoingWebhook.objects.order_by("id").values_list("type", flat=True)
    assert list(told) == ["contact.opted_out", "contact.opted_in", "contact.opted_out"]


def test_a_large_import_is_undone_in_steps(import_file, undo, monkeypatch):
    monkeypatch.setattr(undoing, "CONVERSATIONS_PER_STEP", 15)
    rows = (f"m{n},hello,{way},Soweto\n" for n in range(20) for way in ("in", "out"))
    import_file(f"sender,text,direction,place\n{''.join(rows)}")
    assert PastReply.objects.count() == 20
    undo()
    assert not Contact.objects.exists()


def test_a_detail_that_the_register_gave_too_stays(import_file, undo, admin):
    import_file(f"sender,text,name,place,language\n{MOTHER},hello,Thandi,Soweto,zu\n")
    register_mothers(registrations=[Registration(MOTHER, "Thandi", place="Soweto")], actor=admin)
    undo()
    assert Contact.objects.values_list("name", "place", "language").get() == (
        "Thandi",
        "Soweto",
        "",
    )


def test_a_complaint_that_a_supervisor_has_taken_up_stays(import_file, undo, admin):
    import_file("sender,text,topic\na,they were rude,complaint\nb,rude,complaint\n", "--history")
    referred = Message.objects.get(text="they were rude")
    mark_complaint(message_id=referred.pk, supervisor=admin, step="referred", note="Matron")
    assert undo().endswith("acted on them: 1.\n")
    assert Message.objects.get().complaint_record.referred_to == "Matron"


def test_a_second_look_goes_with_its_message(import_file, undo, receive, nurse):
    receive(ROUTINE, sender=MOTHER)
    import_file(f"sender,text\n{MOTHER},{EMERGENCY}\n")
    imported = Message.objects.get(text=EMERGENCY)
    relabel_message(message_id=imported.pk, labels=labels(urgency="routine"), nurse=nurse)
    assert SecondLook.objects.get().message_id == imported.pk
    undo()
    assert not SecondLook.objects.exists()


@pytest.mark.skipif(connection.vendor != "sqlite", reason="PostgreSQL's index follows its rows")
def test_its_letters_leave_the_search_index(import_file, undo, index_words):
    def find_listed():
        return (
            connection.cursor().execute("SELECT rowid FROM inbox_message_words('zor')").fetchall()
        )

    import_file("sender,text\na,zorblat\n")
    index_words()
    assert find_listed()
    undo()
    assert not find_listed()
