import io
import json
from zipfile import ZipFile

from django.db import connection
from django.test.utils import CaptureQueriesContext

from helpdesk.accounts.models import AuditEntry
from helpdesk.inbox.models import Action, Contact
from helpdesk.privacy.exporting import export_contact
from helpdesk.review.models import Draw
from helpdesk.surveillance.models import Reading
from tests.privacy.traces import FORMER_NUMBER, NUMBER, PHOTO, WORD, models_that_hang_from


def export(conversation, admin):
    parts = export_contact(conversation_id=conversation.pk, admin=admin).streaming_content
    return ZipFile(io.BytesIO(b"".join(parts)))


def test_her_copy_is_readable_and_holds_her_media(her, admin, receive):
    receive("another mother's secret")
    archive = export(her, admin)
    text = archive.read("contact.json").decode()
    held = json.loads(text)
    first, photo, _ = held["messages"]

    assert "ngiyabonga 🙏" in text
    assert "secret" not in text
    assert held["contact"]["address"] == NUMBER
    assert FORMER_NUMBER in [each["address"] for each in held["contact"]["other_addresses"]]
    assert (first["text"], first["urgency"]) == (f"my {WORD} hurts", "Urgent")
    assert first["received_at"].endswith("+02:00")
    assert (first["decisions"][0]["label"], first["decisions"][0]["by"]) == ("Urgent", "Nurse One")
    assert archive.read(photo["attachments"][0]["file"]) == PHOTO
    assert held["replies"][0]["text"] == f"Rest your {WORD}"
    assert held["unread_webhook_calls"] == 1
    assert AuditEntry.objects.get(action="export contact", target_id=her.pk).actor == admin


def test_a_supervisors_note_to_a_nurse_is_only_counted(her, admin):
    archive = export(her, admin)
    assert not any(f"Ask {WORD}".encode() in archive.read(name) for name in archive.namelist())
    assert json.loads(archive.read("contact.json"))["reviews_of_replies"] == 1


def test_it_reads_every_table_that_an_erasure_empties(her, admin):
    with CaptureQueriesContext(connection) as queries:
        export(her, admin)
    read = " ".join(query["sql"] for query in queries)
    unread = {m for m in models_that_hang_from(Contact) if f'"{m._meta.db_table}"' not in read}
    # A draw says only which nurse is to label a message next. The others are working copies.
    assert unread == {Draw, Action, Reading}


def test_a_file_is_named_by_the_desk_alone(her, admin):
    attachment = her.messages.get(kind="image").attachments
    attachment.update(content_type="../../x.html", description="../../x.exe")
    assert export(her, admin).namelist() == [
        "contact.json",
        f"media/{attachment.get().pk}.bin",
    ]
