import pytest

from helpdesk.imports import exporting
from helpdesk.inbox.models import Contact, Message, PastReply, Reply
from helpdesk.inbox.replying import send_reply
from tests.imports.test_export_messages import read

HER = "+27825550001"
PAST = f"""sender,text,direction,sent_at,external_id
{HER},Welcome,out,2020-01-01,
{HER},Welcome,out,2020-01-01,
{HER},hello,in,2020-01-02 09:00,
{HER},=A tip,out,2020-01-03 10:00,SM1
"""


def counts():
    return [model.objects.count() for model in (Contact, Message, PastReply, Reply)]


@pytest.fixture(autouse=True)
def both_ways(import_file, receive, nurse, monkeypatch):
    monkeypatch.setattr(exporting, "PAGE", 2)
    import_file(PAST, "--history")
    message = receive("my head", HER)
    for key, text in enumerate(["8pm", "Rest", "Rest", "This one failed"]):
        hers = {"conversation_id": message.conversation_id, "seen": message.pk}
        send_reply(**hers, nurse=nurse, text=text, key=str(key))
    Reply.objects.filter(text="This one failed").update(status="failed")
    receive("ok", HER)


def test_replies_take_their_place_among_her_messages(run):
    rows = read(run("export_messages", "--with-replies")[0])
    assert " ".join(row["direction"] for row in rows) == "out out in out in out out out out in"
    assert (rows[-2]["reply_author"], rows[-2]["reply_status"]) == ("nurse", "failed")
    assert len(read(run("export_messages", "--with-replies", "--until=2020-01-02")[0])) == 3
    assert "direction" not in read(run("export_messages")[0])[0]


def test_an_anonymous_export_names_nobody(run):
    export, _ = run("export_messages", "--with-replies", "--anonymous")
    assert not [name for name in (HER[3:], "SM1", '"nurse"') if name in export]


@pytest.mark.parametrize("file_format", ["csv", "xlsx"])
@pytest.mark.parametrize("anonymous", ["", "on"])
def test_the_pages_export_adds_nothing_to_its_own_desk(
    client, admin, import_file, file_format, anonymous
):
    client.force_login(admin)
    choices = {"with_replies": "on", "file_format": file_format, "anonymous": anonymous}
    export, before = client.post("/files/export/", choices).getvalue(), counts()
    Reply.objects.update(external_id="given since")
    _, notices = import_file(export)
    assert counts() == before
    assert "held or failed, and are left out: 1" in notices
    assert "ignored" not in notices


def test_another_desk_takes_those_that_went_as_past_replies_once(run, import_file):
    export, _ = run("export_messages", "--with-replies")
    Contact.objects.all().delete()
    import_file(export)
    import_file(export)
    import_file(export.rsplit("\r\n", 2)[0])
    import_file(run("export_messages", "--with-replies")[0])
    assert counts() == [1, 3, 6, 0]
