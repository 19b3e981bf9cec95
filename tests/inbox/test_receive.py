import uuid
from datetime import UTC, datetime, timedelta

import pytest
from django.db.models import CharField
from django.utils import timezone
from hypothesis import HealthCheck, example, given, settings
from hypothesis import strategies as st

from helpdesk.inbox.cleaning import LONGEST_TEXT, clean_sender
from helpdesk.inbox.intake import Incoming, receive_messages
from helpdesk.inbox.models import Contact, Conversation, Message
from helpdesk.inbox.queue import waiting
from helpdesk.prepared import Param, PreparedFilter, PreparedQuery
from helpdesk.triage.bands import Band
from helpdesk.triage.label_editing import changing_rules
from helpdesk.triage.models import Label
from tests.desk_fixtures import EMERGENCY, ROUTINE

pytestmark = pytest.mark.usefixtures("desk")


@pytest.mark.parametrize(
    "typed",
    [
        "+27 82 000 1001",
        "082 000 1001",
        "(082) 000-1001",
        "27820001001",
        "0027820001001",
        "820001001",
        "+27 (0)82 000 1001",
        "whatsapp:+27820001001",
        " tel:+27820001001 ",
        "\u202a+27 82 000 1001\u202c",
    ],
)
def test_one_number_typed_two_ways_is_one_contact(receive, typed):
    assert receive(sender=typed).conversation_id == receive(sender="+27820001001").conversation_id


@given(st.from_regex(r"\A(\+|00|\+27|\+270)?[0-9]{7,12}\Z"))
@example("+27000123456")
def test_cleaning_a_sender_twice_changes_nothing(sender):
    assert clean_sender(clean_sender(sender)) == clean_sender(sender)


def test_a_foreign_number_without_its_plus_is_recognised():
    assert clean_sender("254712345678") == "+254712345678"


@pytest.mark.parametrize("sender", ["ZA.1000000000000009", "MomConnect", "31234", "1-800-FLOWERS"])
def test_a_sender_that_is_no_number_is_kept_as_it_came(receive, sender):
    assert receive(sender=sender).conversation.contact.address == sender


@settings(max_examples=40, suppress_health_check=[HealthCheck.function_scoped_fixture])
@given(st.text(st.characters()), st.text(st.characters(), min_size=1))
def test_no_content_loses_a_message(receive, text, sender):
    message = Message.objects.get(pk=receive(text + "\0\ud83d", sender, place=text).pk)
    assert message.text.endswith("\ufffd")
    assert waiting().filter(pk=message.conversation_id).exists()


def test_a_batch_is_stored_just_as_single_messages_are():
    text, sent_at = '"quoted" \\ 100%s \n 🩸 bleeding', timezone.now() - timedelta(hours=1)
    items = [Incoming(sender=f"m{n}", text=text, sent_at=sent_at) for n in range(21)]
    receive_messages(incoming=items[:1])
    batch = receive_messages(incoming=items[1:])
    assert [Message.objects.get(pk=m.pk).conversation.contact.address for m, _ in batch] == [
        item.sender for item in items[1:]
    ]
    messages = Message.objects.values("text", "sent_at", "band", "signs", "topic", "is_waiting")
    rows = waiting().values("waiting_since", "band", "signs", "undecided_text", "snoozed_until")
    assert list(messages) == [messages[0]] * 21
    assert list(rows) == [rows[0]] * 21
    assert messages[0]["text"] == text


def test_a_repeat_gives_back_the_first_message():
    item = Incoming(sender="0820001001", text=ROUTINE, external_id="a")
    first, within = receive_messages(incoming=[item, item])
    [later] = receive_messages(incoming=[item])
    assert [first.is_new, within.is_new, later.is_new] == [True, False, False]
    assert first.message == within.message == later.message == Message.objects.get()


@pytest.mark.parametrize("together", [True, False])
def test_an_id_reused_for_other_words_is_a_new_message(together):
    texts = ["thanks", EMERGENCY, "thanks ", EMERGENCY, "BP 120/80", "BP 180/120"]
    items = [Incoming(sender="her", text=text, external_id="1") for text in texts]
    batches = [items] if together else [[item] for item in items]
    received = [each for batch in batches for each in receive_messages(incoming=batch)]
    assert [each.is_new for each in received] == [True, True, False, False, True, True]
    assert received[3].message == received[1].message
    assert not any(each.is_new for each in receive_messages(incoming=items))
    assert (waiting().get().band, waiting().get().waiting_count) == (Band.EMERGENCY, 4)


def test_a_repeat_of_what_an_earlier_version_stored_is_recognised(receive):
    stored = receive(ROUTINE, "her")
    Message.objects.update(fingerprint="ed21d9c25bb82544bf4a7a4396b94746")
    assert receive(ROUTINE, "her", external_id="1") == stored


def test_a_text_cut_at_the_limit_needs_a_look(receive):
    padding = f"{ROUTINE:<{LONGEST_TEXT}}"
    assert receive(padding[:-1]).band == Band.ROUTINE
    assert receive(padding + EMERGENCY).conversation.band == Band.REVIEW


@pytest.mark.parametrize("letter", ["İ", "ß", "\ufdfa"])
def test_nothing_stored_is_longer_than_its_column(receive, letter):
    fields = ("sender", "external_id", "quoted_id", "language", "place", "name")
    message = receive(**dict.fromkeys(fields, letter * 300))
    for record in (message, message.conversation.contact):
        for field in record._meta.fields:
            if isinstance(field, CharField):
                assert len(getattr(record, field.name)) <= field.max_length, field


def test_the_same_id_from_another_sender_or_source_is_not_a_repeat(gateway):
    for sender, poster in [("0820001001", None), ("0820001002", None), ("0820001001", gateway)]:
        item = Incoming(sender=sender, text=ROUTINE, external_id="1")
        assert receive_messages(incoming=[item], posted_by=poster)[0].is_new


def test_rows_with_no_sender_are_each_their_own_contact():
    receive_messages(incoming=[Incoming(text=ROUTINE), Incoming(text=ROUTINE)])
    assert Contact.objects.count() == waiting().count() == 2


@pytest.mark.parametrize("year", [1970, 2999])
def test_a_doubtful_clock_is_kept_but_does_not_set_her_wait(receive, year):
    sent_at = datetime(year, 1, 1, tzinfo=UTC)
    message = receive(sent_at=sent_at)
    assert message.sent_at == sent_at
    assert Conversation.objects.get().waiting_since == message.received_at


def test_her_wait_starts_with_the_first_message_sent_even_if_it_arrives_last(receive):
    earlier = timezone.now() - timedelta(hours=3)
    receive(sender="her")
    receive(sender="her", sent_at=earlier)
    receive(sender="her")
    assert Conversation.objects.get().waiting_since == earlier


def test_history_never_enters_the_queue_or_opts_her_out():
    history = [Incoming(sender="her", text=EMERGENCY), Incoming(sender="her", text="STOP")]
    receive_messages(incoming=history, as_history=True)
    assert not waiting().exists()
    assert Contact.objects.get().opted_out_at is None


@pytest.mark.parametrize(
    ("kind", "text", "band"),
    [
        ("voice", "", Band.REVIEW),
        ("image", ROUTINE, Band.REVIEW),
        ("image", EMERGENCY, Band.EMERGENCY),
        ("unsupported", "", Band.REVIEW),
        ("reaction", "👍", Band.ROUTINE),
        ("sticker", "", Band.ROUTINE),
    ],
)
def test_media_needs_a_look_but_a_gesture_does_not(receive, kind, text, band):
    assert receive(text, kind=kind).conversation.band == band


@pytest.mark.parametrize(
    ("text", "opts_out"),
    [("STOP", True), (" stop. ", True), ("the bleeding won't stop", False), ("stop it", False)],
)
def test_only_an_exact_keyword_opts_her_out(receive, text, opts_out):
    receive(text)
    assert (Contact.objects.get().opted_out_at is not None) == opts_out


@pytest.mark.parametrize("text", ["Stop.", "stopall!"])
def test_her_row_shows_an_opt_out_whatever_the_model_makes_of_the_word(
    receive, client, nurse, text
):
    assert receive(text).suggested_topic.slug == "opt-out"
    client.force_login(nurse)
    assert client.get("/").context["rows"][0].states == ("Opted out",)


def test_an_opt_out_word_is_taken_in_after_its_topic_is_retired(receive):
    with changing_rules():
        Label.objects.filter(slug="opt-out").update(is_retired=True)
    message = receive("STOP")
    assert message.conversation.contact.opted_out_at
    assert not Message.objects.filter(suggested_topic__slug="opt-out").exists()


def test_what_she_writes_after_opting_out_is_still_shown(receive):
    receive("STOP", "her")
    receive(EMERGENCY, "her")
    assert waiting().get().band == Band.EMERGENCY
    receive("Start", "her")
    assert Contact.objects.get().opted_out_at is None


def test_scoring_on_arrival_needs_no_broker(
    receive, django_capture_on_commit_callbacks, monkeypatch
):
    monkeypatch.setattr("helpdesk.background._publisher", None)
    with django_capture_on_commit_callbacks(execute=True):
        assert receive(EMERGENCY).band == Band.EMERGENCY


@pytest.mark.parametrize("size", [1, 300])
def test_new_mothers_take_the_same_few_queries_however_many(
    receive, django_assert_max_num_queries, size
):
    receive(ROUTINE)
    incoming = [Incoming(sender=f"her {n}", text=ROUTINE, external_id="1") for n in range(size)]
    with django_assert_max_num_queries(10):
        receive_messages(incoming=incoming)


def test_a_prepared_filter_finds_what_the_orm_finds(receive):
    messages = [receive(text, "her") for text in (EMERGENCY, ROUTINE, "hello")]
    Message.objects.filter(pk=messages[1].pk).update(fingerprint=uuid.uuid4())
    Message.objects.filter(pk=messages[2].pk).update(kind="sticker")
    rows = Message.objects.filter(kind="text").order_by("-id")
    find = PreparedFilter(rows, "conversation__contact__address__in")

    def columns(found):
        return [[getattr(m, f.attname) for f in Message._meta.concrete_fields] for m in found]

    assert len(rows) == 2
    assert columns(find(["%s", "her"])) == columns(rows)
    assert find(["him"]) == find([]) == []
    assert PreparedFilter(rows, "fingerprint__in")([rows[0].fingerprint]) == [messages[1]]


def test_a_prepared_query_takes_new_values_at_each_run(receive):
    older = receive(ROUTINE, sent_at=timezone.now() - timedelta(hours=2))
    newer = receive(EMERGENCY)
    rows = Message.objects.filter(kind=Param("kind"), written_at__gt=Param("since"))
    find = PreparedQuery(rows.order_by("id"))

    assert find(kind="text", since=older.written_at - timedelta(seconds=1)) == [older, newer]
    assert find(kind="text", since=timezone.localtime(older.written_at)) == [newer]
    assert find(kind="%s", since=older.written_at) == []
