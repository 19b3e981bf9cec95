import pytest
from django.utils import timezone

from helpdesk.review.models import Review
from helpdesk.triage.bands import Band
from helpdesk.triage.label_stats import Tally, count_examples
from helpdesk.triage.model_cache import current_rules
from helpdesk.triage.models import Example, Withdrawal
from tests.desk_fixtures import EMERGENCY, EXAMPLES, ROUTINE, find_label

MODEL_PAGES = [
    f"/model/{rest}"
    for rest in (
        *("", "accuracy/", "missed/", "controls/"),
        *("controls/withdraw/", "controls/starter/", "controls/rebuild/progress/"),
    )
]
REVIEW_PAGES = [f"/review/{rest}" for rest in ("", "doubtful/", "doubtful/topic/", "hard/")]
MARKUP = "<script>alert(1)</script>"


def test_nurses_review_but_only_admins_see_the_model(browse, nurse, admin, client):
    as_nurse, as_admin = browse(nurse), browse(admin)
    for address in MODEL_PAGES + REVIEW_PAGES:
        assert client.get(address).status_code == 302
        assert as_admin.get(address).status_code == 200
        assert as_nurse.get(address).status_code == (403 if address in MODEL_PAGES else 200)
    for action in ("withdraw", "restore/1", "starter", "rebuild"):
        assert as_nurse.post(f"/model/controls/{action}/").status_code == 403


@pytest.mark.parametrize(
    "query",
    [
        "since=soon&teacher=x&before=x",
        "since=2026-02-02&until=2026-01-01",
        "since=2000-01-01&until=2099-12-31&source=queue",
        f"language=%00{MARKUP}&source=x&before={10**30}&teacher={10**30}",
    ],
)
def test_a_strange_address_breaks_no_page(query, answered, browse, admin):
    answered(MARKUP, language="<b>", urgency="urgent", topic="spam")
    client = browse(admin)
    for address in MODEL_PAGES + REVIEW_PAGES:
        response = client.get(f"{address}?{query}")
        assert response.status_code == 200
        assert MARKUP not in response.text


def test_a_share_is_given_only_once_the_sample_has_enough(answered, browse, admin):
    client = browse(admin)
    for text in [ROUTINE] * 5 + [EMERGENCY] * 14:
        answered(text, language="zu", urgency="urgent", blind=True)
    answered(EMERGENCY, urgency="emergency")
    assert "26%" not in client.get("/model/").text

    answered(EMERGENCY, language="zu", urgency="emergency", blind=True)
    page = " ".join(client.get("/model/").text.split())
    assert "No: it misses too many" in page
    assert "<b>25%</b> 5 of 20, likely 11% to 47%" in page
    assert "simulated" not in page
    page = client.get("/model/accuracy/?language=zu").text
    assert page.index("15 of 20") < page.index("Everyday labels")
    assert "In detail: isiZulu" in page


def test_everyday_labels_never_earn_trust(answered, browse, admin):
    for _ in range(40):
        answered(EMERGENCY, urgency="emergency")
    assert "<h2>Too early to say</h2>" in browse(admin).get("/model/").text


def test_new_dates_keep_the_chosen_source_and_language(desk, browse, admin):
    page = browse(admin).get("/model/accuracy/?source=queue&language=fr&since=2026-01-01").text
    assert '<input type="hidden" name="source" value="queue">' in page
    assert '<input type="hidden" name="language" value="fr">' in page
    assert page.count('name="since"') == 1
    assert "In detail: French" in page


def test_the_demo_says_that_its_history_is_simulated(browse, admin, settings):
    settings.DEMO = True
    assert "are simulated" in browse(admin).get("/model/").text


def test_a_missed_message_opens_with_a_click(answered, browse, admin):
    message, client = answered(urgency="urgent"), browse(admin)
    link = f"/conversations/{message.conversation_id}/?message={message.pk}"
    assert link in client.get("/model/missed/").text
    assert client.get(link).status_code == 200


def test_examples_are_counted_with_the_starter_ones_apart(answered):
    answered(language="zu", urgency="routine", topic="spam")
    taught = count_examples(current_rules())
    assert taught.by_language == {
        "zu": Tally(own=1),
        "": Tally(starter=len(EXAMPLES)),
    }
    assert taught.by_label[find_label("urgency", "routine").pk] == Tally(own=1, starter=10)


def test_a_review_is_answered_and_undone_without_scripts(answered, browse, nurse):
    message, client = answered(), browse(nurse)
    client.get("/review/")
    answer = {"message": message.pk, "label": find_label("urgency", "urgent").pk}
    assert "open her conversation" in client.post("/review/", answer, follow=True).text
    assert "already done" in client.post("/review/", answer, follow=True).text
    assert ROUTINE in client.post("/review/", {"undo": Review.objects.get().pk}, follow=True).text
    message.refresh_from_db()
    assert message.urgency is None


def test_a_bad_answer_saves_nothing_and_says_so(answered, browse, nurse):
    message, client = answered(), browse(nurse)
    for answer, words in [
        ({"message": message.pk, "label": find_label("topic", "spam").pk}, "nothing was saved"),
        ({"message": "x"}, "nothing was saved"),
        ({"message": message.pk + 1}, "erased"),
        ({"undo": 7}, "already been undone"),
    ]:
        assert words in client.post("/review/hard/", answer, follow=True).text
    assert not Review.objects.exists()


def test_a_withdrawal_is_previewed_confirmed_and_restored(answered, browse, nurse, admin):
    answered(urgency="urgent", topic="spam")
    client, today = browse(admin), timezone.localdate()
    address = f"/model/controls/withdraw/?teacher={nurse.pk}&since={today}&until={today}"
    assert "Withdraw 2 labels" in client.get(address).text
    assert not Withdrawal.objects.exists()
    assert "were withdrawn" in client.post(address, follow=True).text
    assert Example.objects.filter(is_withheld=True).count() == 2
    client.post(f"/model/controls/restore/{Withdrawal.objects.get().pk}/")
    assert not Example.objects.filter(is_withheld=True).exists()


def test_without_starter_examples_a_new_desk_does_as_it_was_warned(
    browse, admin, receive, catch_up
):
    client = browse(admin)
    assert "few labels of its own" in client.get("/model/controls/starter/").text
    for action, band in [("withdraw", Band.REVIEW), ("restore", Band.ROUTINE)]:
        client.post("/model/controls/starter/", {"action": action})
        catch_up()
        assert [receive(ROUTINE).band, receive(EMERGENCY).band] == [band, Band.EMERGENCY]


def test_the_old_model_serves_until_the_rebuild_is_done(browse, admin, receive, catch_up):
    client, progress = browse(admin), "/model/controls/rebuild/progress/"
    assert "<progress" in client.post("/model/controls/rebuild/", follow=True).text
    during = client.get(progress).json()
    assert (during["rebuild_percent"], receive(ROUTINE).band) == (0, Band.ROUTINE)
    catch_up()
    assert client.get(progress).json() == {
        "rebuild_percent": None,
        "version": during["version"] + 1,
    }
