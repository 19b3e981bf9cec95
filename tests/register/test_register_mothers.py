import io
import json
from datetime import timedelta
from zipfile import ZipFile

import pytest
from django.core.files.uploadedfile import SimpleUploadedFile
from django.core.management import CommandError, call_command
from django.utils import timezone

from helpdesk.accounts.models import AuditEntry
from helpdesk.delivery.models import Alias
from helpdesk.inbox.intake import Incoming, receive_messages
from helpdesk.inbox.models import Contact, Conversation, Message
from helpdesk.inbox.queue import closed
from helpdesk.inbox.searching import search
from helpdesk.inbox.views.actions import ACTIONS
from helpdesk.privacy.erasing import erase_contact
from helpdesk.privacy.exporting import export_contact
from helpdesk.privacy.retention import erase_expired, set_retention
from helpdesk.register import mothers
from helpdesk.reports.views import TABS
from helpdesk.triage.bands import Band
from tests.privacy.traces import columns_that_hold, import_history, run_workers

NUMBER = "+27825550147"
API = "/api/v1/contacts/"


def day(offset):
    return timezone.localdate() + timedelta(offset)


@pytest.fixture
def register(desk, api_as, gateway):
    def post(sender=NUMBER, **details):
        response = api_as(gateway).post(API, {"sender": sender, **details}, format="json")
        assert response.status_code in (200, 201), response.json()
        return Conversation.objects.get(pk=response.json()["conversation"])

    return post


@pytest.fixture
def run_import(desk, tmp_path):
    def run(*lines, options=()):
        path, output = tmp_path / "mothers.csv", io.StringIO()
        path.write_text("\n".join(lines), encoding="utf-8")
        call_command("import_contacts", path, *options, stdout=output, stderr=output)
        return output.getvalue()

    return run


def test_a_file_adds_mothers_and_a_blank_cell_changes_nothing(run_import):
    run_import(
        "sender,name,language,facility,due_date,baby_born_on",
        f"082 555 0147,Thandi,isiZulu,Tembisa,{day(77)},",
        f"0825550148,Lerato,st,,,{day(-6):%d/%m/%Y}",
    )
    output = run_import("Phone,Name,Clinic", "+27825550147,,Umlazi", "27825550148,,")

    thandi, lerato = Contact.objects.order_by("address")
    assert (thandi.name, thandi.language, thandi.place) == ("Thandi", "zu", "Umlazi")
    assert (thandi.weeks_pregnant, lerato.baby_born_on) == (29, day(-6))
    assert "added: 0. Updated: 1. Already up to date: 1." in output


@pytest.mark.parametrize("batch_rows", [1, 100])
def test_two_spellings_of_a_number_are_one_mother(run_import, monkeypatch, batch_rows):
    monkeypatch.setattr(mothers, "BATCH_ROWS", batch_rows)
    output = run_import(
        "phone,first name,surname,language", "0825550147,Thandi,Nkosi,en", "+27 82 555 0147,,,zu"
    )
    assert list(Contact.objects.values_list("name", "language")) == [("Thandi Nkosi", "zu")]
    assert "repeat a number: 1, from row 3" in output


def test_a_bad_file_stores_nothing_and_names_its_rows(run_import):
    with pytest.raises(CommandError) as refusal:
        run_import(
            "sender,name,due_date,baby_born_on",
            "0825550141,Fine,,",
            "unknown,Nobody,,",
            "0825550142,,soon,",
            f"0825550143,,,{day(1)}",
            f"0825550144,,{day(400)},",
            "2.78256E+10,,,",
            f"0825550145,{'n' * 151},,",
            "Total,7,,",
        )
    rows = [line.partition(":")[0] for line in str(refusal.value).splitlines()[1:]]
    assert rows == [f"Row {number}" for number in range(3, 10)]
    assert not Contact.objects.exists()


def test_a_file_with_no_number_column_names_those_it_has(run_import):
    with pytest.raises(CommandError, match=r"no column “sender”\. Its columns are: name, age"):
        run_import("name,age", "Thandi,22")


def test_a_dry_run_stores_nothing(run_import):
    assert "can be imported: 1" in run_import("sender", NUMBER, options=["--dry-run"])
    assert not Contact.objects.exists()


def test_an_admin_checks_and_imports_a_file_in_the_browser(desk, client, admin):
    client.force_login(admin)

    def upload(rows, **more):
        file = SimpleUploadedFile("register.csv", f"Phone;Name\n{rows}".encode())
        return client.post("/mothers/", {"file": file, **more}, follow=True).text

    assert "Row 3: There is no phone number" in upload("0825550147;Thandi\n;Lerato")
    assert "can be imported: 1" in upload("0825550147;Thandi", check="")
    assert not Contact.objects.exists()
    assert "Mothers added: 1." in upload("0825550147;Thandi")
    assert AuditEntry.objects.get(action="import mothers").actor == admin


def test_the_api_takes_one_or_a_list_all_or_nothing(desk, api_as, gateway):
    def post(body):
        return api_as(gateway).post(API, body, format="json")

    assert post({"sender": NUMBER, "name": "Thandi", "language": "Zulu"}).status_code == 201
    assert post({"sender": "0825550147", "name": None, "due_date": ""}).status_code == 200
    refused = post([{"sender": "b"}, {"sender": "c", "baby_born_on": str(day(1))}, None])
    assert (refused.status_code, list(refused.json())) == (400, ["1", "2"])
    assert list(Contact.objects.values_list("name", "language")) == [("Thandi", "zu")]

    both = post([{"sender": NUMBER}, {"sender": "b"}])
    assert [each["is_new"] for each in both.json()["results"]] == [False, True]
    assert "Thandi" not in both.text


def test_registering_clears_no_opt_out_even_after_an_erasure(register, receive, admin):
    stop = receive("STOP", NUMBER)
    assert register(name="Thandi").contact.opted_out_at
    erase_contact(
        conversation_id=stop.conversation_id, admin=admin, seen=stop.pk, despite_waiting=True
    )
    assert register(name="Thandi").contact.opted_out_at


def test_a_providers_id_for_a_known_mother_makes_no_second_one(register):
    her = register()
    Alias.objects.create(contact=her.contact, address="ZA.123")
    assert register("ZA.123", name="Thandi") == her


def test_a_due_date_replaces_a_birth_only_if_it_is_the_next_babys(register):
    register(baby_born_on=day(-3))
    assert register(due_date=day(20)).contact.baby_born_on == day(-3)
    register(baby_born_on=day(-400))
    assert register(due_date=day(140)).contact.weeks_pregnant == 20


def test_new_dates_have_a_waiting_row_rescored(register, receive, catch_up):
    register(due_date=day(7))
    receive("I keep getting tightenings every ten minutes", NUMBER)
    catch_up()
    assert Conversation.objects.get().band != Band.EMERGENCY

    register(due_date=day(77))
    catch_up()

    assert Conversation.objects.get().band == Band.EMERGENCY


def test_her_first_message_takes_her_details_and_keeps_her_name(register, receive):
    her = register(name="Thandi Nkosi", language="zu", facility="Tembisa")
    message = receive(sender="0825550147", name="Queen T")
    assert (message.conversation, message.language, message.place) == (her, "zu", "Tembisa")
    assert Contact.objects.get().name == "Thandi Nkosi"


def test_her_clinic_places_recent_messages_that_named_none(register):
    for days_ago, place in ((40, ""), (3, ""), (2, "Umlazi")):
        sent_at = timezone.now() - timedelta(days_ago)
        item = Incoming(text="hello", sender=NUMBER, place=place, sent_at=sent_at)
        receive_messages(incoming=[item], as_history=True)
    places = Message.objects.order_by("written_at").values_list("place", flat=True)

    register(facility="Tembsa")
    register(facility="Tembisa")

    assert list(places) == ["", "Tembisa", "Umlazi"]


@pytest.mark.parametrize("words", ["thandi", "Nko than", "0147", "555 01", "082 555", "+2782555"])
def test_search_finds_her_by_name_or_part_of_her_number(register, words):
    her = register(name="Thandi Nkosi")
    register("+27831112222", name="Nomthandi Dube")
    assert search(words) == {her.pk}


def test_she_is_among_the_closed_only_once_she_has_written(register):
    her = register()
    assert not closed().exists()
    message = import_history(5, NUMBER)
    assert list(closed().values_list("id", "last_activity_at")) == [(her.pk, message.written_at)]


def test_one_who_never_wrote_breaks_no_page_and_no_action(register, client, api_as, admin):
    pk = register(name="Thandi", facility="Tembisa", due_date=day(77)).pk
    client.force_login(admin)
    run_workers()

    assert "Thandi" in client.get("/?q=0147").text
    assert "29 weeks pregnant" in client.get(f"/conversations/{pk}/").text
    for address in (
        *("/?show=closed", "/handover/", "/cases/", "/privacy/", "/early-warning/", "/clinics/"),
        *(f"/conversations/{pk}/{page}/" for page in ("done", "answers")),
        *(f"/reports/{name}/" for name in TABS),
    ):
        assert client.get(address, follow=True).status_code == 200, address
    until = (timezone.now() + timedelta(1)).isoformat()
    values = {"seen": 0, "text": "Hello", "key": "1", "until": until, "colleague": admin.pk}
    for action in ACTIONS:
        assert client.post(f"/conversations/{pk}/do/{action}/", values).status_code < 500
    for address in (f"conversations/{pk}/", "queue/?search=thandi&status=closed"):
        assert api_as(admin).get(f"/api/v1/{address}").status_code == 200
    assert Conversation.objects.get().status == "closed"


def test_her_details_are_in_her_export_and_go_with_her_erasure(register, admin):
    her = register(name="Zibuqwathelo", facility="Kwazibuqwathelo", due_date=day(77))
    parts = export_contact(conversation_id=her.pk, admin=admin).streaming_content
    held = json.loads(ZipFile(io.BytesIO(b"".join(parts))).read("contact.json"))["contact"]
    assert (held["name"], held["place"]) == ("Zibuqwathelo", "Kwazibuqwathelo")
    assert (held["due_on"], held["registered_on"]) == (str(day(77)), str(day(0)))

    erase_contact(conversation_id=her.pk, admin=admin, seen=0)

    assert not columns_that_hold("zibuqwathelo", NUMBER[3:])


def test_retention_counts_from_her_registration_or_her_due_date(register, admin):
    register("lapsed", due_date=day(-100))
    register("expecting", due_date=day(20))
    import_history(200, "returned")
    Contact.objects.update(registered_on=day(-100))
    register("returned")
    import_history(200, "never registered")
    set_retention(days=90, admin=admin, confirmed=True)

    assert erase_expired() == 2
    assert set(Contact.objects.values_list("address", flat=True)) == {"expecting", "returned"}
