from datetime import timedelta

from django.utils import timezone

from helpdesk.accounts.models import AuditEntry
from helpdesk.inbox.models import Reply, ReplyReview
from helpdesk.inbox.notes_and_flags import add_note
from helpdesk.inbox.searching import search
from helpdesk.supervision.replies import SAMPLE, SAMPLE_SIZE, Feed, load_exchanges, review_reply
from tests.desk_fixtures import EMERGENCY
from tests.security.walking import browser_of

CURT = "Not our problem. Take aspirin 900mg"
NOTICE = "left you a note"


def mark(screen, reply, mark="needs_a_word", note="Never aspirin", **fields):
    return screen.post(f"/team/replies/{reply.pk}/", {"mark": mark, "note": note, **fields})


def test_replies_and_notes_are_found_by_their_words(screen, receive, answer, nurse):
    reply, noted = answer(receive(), CURT), receive()
    answer(receive(), "Drink water")
    add_note(conversation_id=noted.conversation_id, nurse=nurse, text="She took ASPIRIN today")
    Reply.objects.update(created_at=timezone.now() - timedelta(days=400))

    assert search("Take aspirin 900mg") == {reply.conversation_id}
    assert search("aspirin") == {reply.conversation_id, noted.conversation_id}
    page = screen.get("/team/replies/", {"q": "aspirin"}).text
    assert (CURT in page, "She took ASPIRIN" in page, "Drink water" in page) == (True, True, False)


def test_the_feed_narrows_by_nurse_and_date(receive, answer, nurse, other_nurse):
    old, new, others = answer(receive()), answer(receive()), answer(receive(), by=other_nurse)
    Reply.objects.create(conversation=old.conversation, text="We are closed")
    Reply.objects.filter(pk=old.pk).update(created_at=timezone.now() - timedelta(days=3))
    today = timezone.localdate()

    assert Feed().reply_ids() == [others.pk, new.pk, old.pk]
    assert Feed(nurse=nurse, since=today).reply_ids() == [new.pk]
    assert Feed(until=today - timedelta(days=1)).reply_ids() == [old.pk]


def test_a_reply_stands_beside_what_led_her_row_and_her_last_words(receive, answer):
    texts = [EMERGENCY, "hello", "hello?", "are you there", "ok"]
    last = [receive(text, "+27825550001") for text in texts][-1]
    first, second = load_exchanges([answer(last).pk, answer(last, "And bring your card").pk])
    assert [each.text for each in first.questions] == [EMERGENCY, *texts[-3:]]
    assert second.questions == [last]


def test_the_sample_stays_put_and_refills(receive, answer, supervisor):
    for _ in range(SAMPLE_SIZE + 2):
        answer(receive())
    marked, *rest = Feed(show=SAMPLE).reply_ids()
    review_reply(reply_id=marked, supervisor=supervisor, mark="fine")
    *same, new = Feed(show=SAMPLE).reply_ids()
    assert (same, len(same)) == (rest, SAMPLE_SIZE - 1)
    assert new != marked
    assert Feed(show="fine").reply_ids() == [marked]


def test_only_its_nurse_is_told_of_a_note_until_she_has_read_it(
    screen, receive, answer, nurse, other_nurse
):
    reply = answer(receive(), CURT)
    mark(screen, reply)
    own, colleague = browser_of(nurse), browser_of(other_nurse)
    read = f"/your-replies/{ReplyReview.objects.get().pk}/read/"
    colleague.post(read)

    assert all(NOTICE in own.get(address).text for address in ("/", "/live/", "/cases/"))
    assert "Never aspirin" in own.get("/your-replies/").text
    for address in ("/your-replies/", reply.conversation.get_absolute_url()):
        page = colleague.get(address).text
        assert NOTICE not in page
        assert "Never aspirin" not in page
    assert NOTICE not in own.post(read, follow=True).text
    assert Reply.objects.count() == 1
    assert "aspirin" not in str(list(AuditEntry.objects.values()))


def test_fine_with_no_note_does_not_interrupt_her(screen, receive, answer, nurse):
    assert mark(screen, answer(receive()), "fine", "").status_code == 302
    assert NOTICE not in browser_of(nurse).get("/").text


def test_needing_a_word_needs_a_note(screen, receive, answer):
    response = mark(screen, answer(receive()), note=" ")
    assert (response.status_code, ReplyReview.objects.count()) == (400, 0)
    assert "Write a note" in response.text


def test_a_colleagues_mark_is_replaced_only_once_seen(screen, receive, answer, admin):
    reply = answer(receive())
    first = review_reply(reply_id=reply.pk, supervisor=admin, mark="fine")
    refused = mark(screen, reply)
    assert "Admin has just marked" in refused.text
    assert ">Never aspirin</textarea>" in refused.text

    for _ in range(2):
        assert mark(screen, reply, replaces=first.pk).status_code == 302
    assert ReplyReview.objects.get().note == "Never aspirin"
