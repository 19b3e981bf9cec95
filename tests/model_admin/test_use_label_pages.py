import pytest
from playwright.sync_api import expect

from helpdesk.accounts.models import AuditEntry
from helpdesk.inbox.labelling import relabel_message
from helpdesk.model_admin.previews import TOPIC_EFFECTS
from helpdesk.triage.bands import Band
from helpdesk.triage.label_stats import Tally
from helpdesk.triage.models import Example, Label
from tests.desk_fixtures import find_label, labels
from tests.support.accessibility import assert_accessible
from tests.support.pages import unwrapped
from tests.support.services import wait_until


def url(slug, action=""):
    return f"/labels/{Label.objects.get(slug=slug).pk}/{action}"


def test_nurses_can_neither_look_nor_change(desk, client, nurse):
    client.force_login(nurse)
    pages = [f"/labels/{rest}" for rest in ("", "new-topic/")]
    pages += [url("hiv", action) for action in ("", "edit/", "retire/", "merge/")]
    pages += ["/miss-cost/"]
    assert {client.get(page).status_code for page in pages} == {403}
    pages += [url("hiv", "move/"), url("hiv", "restore/")]
    assert {client.post(page).status_code for page in pages} == {403}


def test_a_label_shows_counts_words_and_examples(as_admin, receive, nurse, catch_up):
    for text in ("<b>formula</b> tin", "formula is finished", "which formula " + "x" * 5000):
        message = receive(text)
        relabel_message(message_id=message.pk, labels=labels(topic="feeding"), nurse=nurse)
    Example.objects.filter(text="can my baby drink water").update(is_withheld=True)
    catch_up()
    response = as_admin.get(url("feeding"))
    assert response.context["tally"] == Tally(own=3, starter=2, withdrawn=1)
    assert "formula" in response.context["words"][:3]
    assert "tin" not in response.context["words"]
    assert "&lt;b&gt;formula" in response.text
    assert "which formula…" in response.text
    assert "drink water" not in response.text
    assert f"?message={message.pk}" in response.text
    assert AuditEntry.objects.filter(action="view label examples").exists()


def test_a_minimum_is_tagged_with_the_name_this_desk_gives_it(as_admin):
    names = as_admin.get("/labels/").context["form"].initial
    as_admin.post("/labels/", names | {"urgent_name": "<Today>"})
    for address in ("/labels/", url("abuse")):
        assert '"tag urgent">At least &lt;Today&gt;<' in as_admin.get(address).text


def test_restoring_a_merged_topic_is_refused_with_the_reason(as_admin):
    as_admin.post(url("hiv", "merge/"), {"into": find_label("topic", "spam").pk})
    answer = as_admin.post(url("hiv", "restore/"), follow=True)
    assert [each.level_tag for each in answer.context["messages"]][-1] == "error"
    assert Label.objects.get(slug="hiv").is_retired


def test_a_label_with_no_examples_says_so(as_admin):
    assert "No examples yet" in as_admin.get(url("hiv")).text


def test_a_taken_name_is_shown_beside_the_field_with_what_was_typed(as_admin):
    response = as_admin.post("/labels/new-topic/", {"name": "hiv", "description": "Typed"})
    assert "already called “HIV”" in response.context["form"].errors["name"][0]
    assert "Typed" in response.text


def test_a_new_minimum_is_previewed_before_it_is_saved(as_admin, receive):
    receive("what can my baby eat")
    data = {"name": "Feeding", "minimum_band": Band.EMERGENCY.value}
    page = as_admin.post(url("feeding", "edit/"), data | {"previewed": "1"}).text
    assert "1 waiting message has this topic" in unwrapped(page)
    assert find_label("topic", "feeding").minimum_band is None
    as_admin.post(url("feeding", "edit/"), data | {"previewed": "0"})
    assert find_label("topic", "feeding").minimum_band == Band.EMERGENCY


@pytest.mark.parametrize("slug", TOPIC_EFFECTS)
def test_previews_warn_about_topics_the_desk_relies_on(as_admin, slug):
    into = find_label("topic", "spam").pk
    for action in ("retire/", f"merge/?into={into}"):
        assert TOPIC_EFFECTS[slug] in as_admin.get(url(slug, action)).text
    assert not find_label("topic", slug).is_retired


def test_previews_warn_that_a_minimum_would_be_lost(as_admin):
    into = find_label("topic", "spam").pk
    assert "may drop to Routine" in as_admin.get(url("abuse", f"merge/?into={into}")).text
    assert "could drop to Routine" in as_admin.get(url("abuse", "retire/")).text


def test_merging_into_a_topic_retired_since_the_preview_is_refused(as_admin):
    into = find_label("topic", "spam").pk
    as_admin.post(url("spam", "retire/"))
    assert "still in use" in as_admin.post(url("hiv", "merge/"), {"into": into}).text
    assert find_label("topic", "hiv").merged_into is None


def test_urgencies_have_no_pages_for_retiring_or_merging(as_admin):
    assert as_admin.post(url("urgent", "retire/")).status_code == 404
    assert as_admin.get(url("urgent")).status_code == 200


def test_a_clash_of_urgency_names_is_explained(as_admin):
    data = as_admin.get("/labels/").context["form"].initial
    page = as_admin.post("/labels/", data | {"urgent_name": "routine"}).text
    assert "already called" in page


def test_a_target_out_of_order_is_named(as_admin):
    data = as_admin.get("/labels/").context["form"].initial
    page = as_admin.post("/labels/", data | {"urgent_minutes": 40_000})
    assert list(page.context["form"].errors) == ["urgent_minutes"]


def test_an_admin_adds_orders_and_merges_through_a_real_worker(running_desk, page):
    running_desk.sign_in(page, "admin", role="admin")
    for path in ("miss-cost/", "labels/"):
        page.goto(f"{running_desk.url}/{path}")
        assert_accessible(page)
    page.get_by_role("link", name="Add a topic").click()
    page.get_by_label("Name").fill("Junk")
    page.get_by_role("button", name="Add topic").click()
    page.get_by_role("button", name="Move Junk up").click()
    expect(page.locator("#topic").get_by_role("rowheader").last).to_contain_text("Spam")
    expect(page.get_by_role("button", name="Move Junk up")).to_be_focused()

    page.get_by_role("link", name="Spam").click()
    assert_accessible(page)
    page.get_by_role("link", name="Merge…").click()
    page.get_by_label("Merge into").select_option(label="Junk")
    page.get_by_role("button", name="Preview the merge").click()
    assert_accessible(page)
    page.get_by_role("button", name="Merge for good").click()

    def is_suggested():
        body = {"texts": ["congratulations you have won a prize click this link to claim"]}
        prediction = running_desk.api().post("predict/", json=body).json()["results"][0]
        return prediction["topic"]["label"] == "junk"

    wait_until(is_suggested)
